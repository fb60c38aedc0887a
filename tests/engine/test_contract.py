"""What every engine must do. Miners rely on nothing else."""

import gc

import numpy as np
import polars as pl
import pytest

import orework as ow
from orework.engine import Threads, choose_engine
from orework.engine.local import LocalEngine


@pytest.fixture(
    params=["local", "sharded", "spark", pytest.param("frames", marks=pytest.mark.spark)]
)
def engine(request):
    """Each engine, and Spark also with the DataFrames that it uses over Spark Connect."""
    if request.param in ("local", "sharded"):
        return LocalEngine(Threads(2), shards=1 if request.param == "local" else 3)
    from orework.engine.spark.transports import FrameTransport

    engine = choose_engine(request.getfixturevalue("spark"))
    if request.param == "frames":
        engine.transport = FrameTransport
    return engine


def test_steps_keep_the_order_of_blocks(engine):
    offset = 100
    blocks = engine.spread([3, 1, 2]).flat_map(range).map(lambda number: number + offset)
    assert blocks.collect() == [100, 101, 102, 100, 100, 101]


def test_enumerate_counts_the_blocks_whatever_was_collected_before(engine):
    sizes = engine.spread([2, 1])
    assert sizes.collect() == [2, 1]
    numbers = sizes.flat_map(range)
    assert numbers.reduce(sum) == 1
    assert numbers.enumerate().collect() == [(0, 0), (1, 1), (2, 0)]
    gathered = numbers.shuffle(2, lambda number: [number, 5]).map(sum)
    assert gathered.enumerate().collect() == [(0, 1), (1, 15)]


def test_chain_puts_the_other_blocks_last(engine):
    first = engine.spread(["a", "b"]).flat_map(lambda text: [text, text.upper()])
    assert first.chain(engine.spread(["c"])).collect() == ["a", "A", "b", "B", "c"]


def test_shuffle_gives_each_shard_its_pieces_in_order(engine):
    blocks = engine.spread(["a", "b", "c"]).shuffle(2, lambda text: [text, text.upper()])
    assert blocks.collect() == [["a", "b", "c"], ["A", "B", "C"]]


@pytest.mark.parametrize("block_count", [1, 33])
def test_reduce_takes_every_block_once(engine, block_count):
    assert engine.spread([1 << n for n in range(block_count)]).reduce(sum) == (1 << block_count) - 1


def test_a_block_of_many_cells_arrives_whole(engine):
    numbers = np.arange(3_000_000)
    halves = engine.spread([numbers]).shuffle(2, lambda block: np.split(block, 2)).persist()
    assert np.array_equal(np.concatenate([pieces[0] for pieces in halves.collect()]), numbers)


def test_a_table_arrives_with_its_types_and_nulls(engine):
    numbers = pl.int_range(50_000, eager=True)
    table = pl.DataFrame({"*": numbers.cast(pl.UInt32), "a": numbers / 0, "b": numbers.shift()})
    table = pl.concat([table[7:], table], rechunk=False).with_columns(c=pl.lit("text"))
    [arrived] = engine.spread([table]).map(lambda block: block[1:]).collect()
    assert arrived.equals(table[1:])
    assert arrived.schema == table.schema


@pytest.mark.parametrize("keep", ["persist", "checkpoint"])
def test_kept_blocks_are_computed_once(engine, keep):
    blocks = getattr(engine.spread([0, 1]).map(lambda _: np.random.default_rng().random()), keep)()
    assert blocks.collect() == blocks.collect()


def test_the_same_steps_on_a_changed_file_are_not_served_from_the_cache(engine, tmp_path):
    path, kept = tmp_path / "note", []
    for text in ["old", "new"]:
        path.write_text(text)
        kept.append(engine.spread([path]).map(type(path).read_text).persist())
        assert kept[-1].collect() == [text]


def test_an_error_in_a_block_arrives_as_itself(engine):
    def fail(_):
        raise ow.InputError("Row 3 of 'größe.csv' is bad.\nMend it.")

    with pytest.raises(ow.InputError) as raised:
        engine.spread([0]).map(fail).collect()
    assert str(raised.value) == "Row 3 of 'größe.csv' is bad.\nMend it."


def test_blocks_can_use_the_threads(engine):
    threads = engine.threads
    assert engine.spread([4]).map(lambda n: threads.map(str, range(n))).collect() == [list("0123")]


def test_tables_become_a_spark_frame_of_plain_types(engine, spark):
    schema = pl.Schema({"a.b": pl.List(pl.Enum(["x", "y"])), "n": pl.UInt32})
    table = pl.DataFrame({"a.b": [["y", "x"], []], "n": [1, 2]}, schema=schema)
    frame = engine.to_spark(engine.spread([table, table.clear()]), schema)
    assert frame.dtypes == [("a.b", "array<string>"), ("n", "bigint")]
    assert [tuple(row) for row in frame.collect()] == [(["y", "x"], 1), ([], 2)]


@pytest.mark.parametrize("rows", [0, 10])
def test_a_spark_frame_becomes_tables_in_order(spark, rows):
    frame = spark.range(0, rows, numPartitions=3)
    tables = choose_engine(None, data=frame).from_spark(frame).collect()
    assert pl.concat(tables)["id"].to_list() == list(range(rows))


def cached(spark):
    return {rdd.id() for rdd in spark.sparkContext._jsc.sc().getRDDStorageInfo()}


@pytest.mark.parametrize("keep", ["persist", "checkpoint"])
def test_nothing_stays_cached_once_blocks_are_dropped(spark_engine, spark, keep):
    before = cached(spark)
    derived = getattr(spark_engine.spread([1]).map(str), keep)().map(len)
    derived.collect()
    assert cached(spark) - before
    del derived
    gc.collect()
    assert not cached(spark) - before


def test_what_kept_blocks_were_made_from_is_released(spark_engine, spark):
    before = cached(spark)
    last = spark_engine.spread([1]).map(str).persist().map(len).persist()
    assert last.collect() == [1]
    assert len(cached(spark) - before) == 1


def test_blocks_that_are_kept_twice_outlive_the_second_user(spark_engine):
    blocks = spark_engine.spread([0]).map(lambda _: np.random.default_rng().random()).persist()
    assert blocks.persist().collect() == blocks.collect()


def test_a_session_that_we_start_listens_on_loopback_without_a_ui(spark):
    assert spark.conf.get("spark.driver.bindAddress") == "127.0.0.1"
    assert spark.sparkContext.uiWebUrl is None


def test_an_unknown_engine_lists_the_known_ones():
    with pytest.raises(ow.ParameterError, match="engine is one of local, spark, but got 'dask'"):
        choose_engine("dask")
