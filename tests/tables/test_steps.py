import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from orework.engine import Threads
from orework.tables import steps
from orework.tables.ids import encode_ids

SCHEMA = {"key": pl.Int64, "value": pl.Int64}
blocks_of_rows = st.lists(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 99))), min_size=1, max_size=4
)


def spread(engine, blocks):
    return engine.spread([pl.DataFrame(rows, SCHEMA, orient="row") for rows in blocks])


def rows_of(tables):
    return pl.concat(tables.collect()).rows()


@given(blocks_of_rows, st.integers(1, 4))
def test_sort_is_stable_across_blocks(local_engine, blocks, shards):
    rows = [row for block in blocks for row in block]
    tables = steps.sort(spread(local_engine, blocks), ["key"], shards)
    assert rows_of(tables) == sorted(rows, key=lambda row: row[0])


@given(blocks_of_rows, blocks_of_rows, st.integers(1, 4))
def test_join_pairs_every_match(local_engine, left, right, shards):
    joined = steps.join(spread(local_engine, left), spread(local_engine, right), "key", shards)
    lefts, rights = ([row for block in side for row in block] for side in (left, right))
    assert sorted(rows_of(joined)) == sorted(
        (k, a, b) for k, a in lefts for j, b in rights if k == j
    )


def test_rows_are_numbered_in_order_across_blocks(engine):
    tables = spread(engine, [[(7, 0), (8, 0)], [], [(9, 0)]]).flat_map(
        lambda table: [table[:1], table[1:]]
    )
    assert rows_of(steps.number_rows(tables, "row")) == [(0, 7, 0), (1, 8, 0), (2, 9, 0)]


@given(
    st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)),
    st.sampled_from([pl.Int64, pl.String, pl.Categorical]),
)
def test_codes_are_the_ranks_of_the_ids(numbers, dtype):
    ids = pl.Series(numbers, dtype=pl.Int64)
    codes, vocabulary = encode_ids(
        ids if dtype == pl.Int64 else ids.cast(pl.String).cast(dtype), Threads(2)
    )
    assert vocabulary.ids.cast(pl.Int64).to_list() == sorted(set(numbers))
    assert codes.tolist() == [sorted(set(numbers)).index(number) for number in numbers]
