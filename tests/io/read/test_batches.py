"""An input that is read and shrunk in batches gives what it gives when it is read whole."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from orework.engine import Threads
from orework.engine.local import LocalEngine
from orework.engine.run import Run
from orework.io.read import Column, Role, open_source
from orework.tables.encoders import HashEncoder, RunEncoder
from orework.tables.ids import decoded

BATCHED = LocalEngine(Threads(2), block_bytes=1)
WHOLE = LocalEngine(Threads(2))
ROLES = {name: name for name in ("customer", "item", "label", "time", "quantity", "price")}


def save(table, folder, batches=4, ending="csv"):
    """Each partition is a batch of its own."""
    for number, rows in enumerate(table.iter_slices(-(-len(table) // batches))):
        path = folder / f"batch={number}" / f"rows.{ending}"
        path.parent.mkdir()
        getattr(rows, f"write_{ending}")(path)
    return folder


def read(path, columns, engine):
    tables, dictionaries = open_source(path, Run.start(path, engine, None), {}).read_encoded(
        columns
    )
    [table] = tables.collect()
    return pl.DataFrame([decoded(cells, dictionaries.get(cells.name)) for cells in table])


def order_lines(rows=3000):
    random = np.random.default_rng(5)
    order = np.sort(random.integers(0, rows // 5, rows))
    item = (order % 6 * 5 + random.integers(0, 5, rows)).astype(str)
    table = pl.DataFrame(
        {
            "basket": "a long name of order " + pl.Series(order.astype(str)),
            "customer": "C" + pl.Series((order * 7 % 90).astype(str)),
            "item": item,
            "label": "product " + pl.Series(item),
            "time": pl.Series(19_000 + order // 3).cast(pl.Date),
            "quantity": random.integers(0, 9, rows),
            "price": random.integers(1, 900, rows) / 100,
            "shop": np.where(order % 2, "north", "south"),
            "left": np.where(random.random(rows) < 0.2 + 0.5 * (order % 2), "yes", "no"),
        }
    )
    # Only a return has an id that is no number, so the others still order as numbers.
    item = pl.when(pl.col("quantity") == 0).then(pl.lit("POST")).otherwise("item")
    is_filled = pl.int_range(pl.len()) % 97 > 0
    return table.with_columns(item=pl.when(is_filled).then(item))


CALLS = {
    "rules": lambda path, **engine: ow.association_rules(
        path, basket="basket", **ROLES, by="shop", min_count=5, **engine
    ),
    "offers": lambda path, **engine: ow.association_rules(
        path, basket="basket", item="item", min_count=5
    ).apply(ow.read_orders(path, basket="basket", **ROLES, **engine)),
    "recommender": lambda path, **engine: ow.fit_recommender(
        path, user="customer", item="item", label="label", method="cosine", **engine
    ).recommend(),
    "graph": lambda path, **engine: ow.find_communities(
        path, source="customer", target="item", weight="quantity", layout="edges", **engine
    ),
    "families": lambda path, **engine: ow.find_communities(
        path, basket="basket", item="item", label="label", **engine
    ),
    "buyers": lambda path, **engine: ow.find_segments(path, basket="basket", **ROLES, **engine),
    "segments": lambda path, **engine: ow.find_segments(
        path, columns=["time", "price", "shop", "label"], k=3, **engine
    ),
    "actions": lambda path, **engine: ow.action_rules(
        path,
        target="left",
        undesired="yes",
        desired="no",
        stable="price",
        flexible="shop",
        **engine,
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(("ending", "is_sorted"), [("csv", True), ("parquet", False)])
def test_every_miner_gives_the_same(tmp_path, call, ending, is_sorted):
    lines = order_lines()
    path = save(
        lines if is_sorted else lines.sample(fraction=1, shuffle=True, seed=1), tmp_path, 4, ending
    )
    batched, whole = call(path, engine=BATCHED), call(path, engine=WHOLE)
    assert len(whole.table)
    assert_frame_equal(batched.table, whole.table)
    assert batched.summary.notes == whole.summary.notes
    assert batched.summary.left_out == whole.summary.left_out


def test_ids_come_as_codes_and_few_words_as_categories(tmp_path):
    path = save(order_lines(), tmp_path)
    columns = {name: Column(name, Role.ID, dictionary=name) for name in ("basket", "customer")}
    columns["shop"] = Column("shop", Role.RAW, may_be_encoded=True)
    tables, dictionaries = open_source(path, Run.start(path, BATCHED, None), {}).read_encoded(
        columns
    )
    assert tables.collect()[0].dtypes == [pl.UInt32, pl.UInt32, pl.Categorical]
    assert len(dictionaries["customer"]) == 90


@pytest.mark.parametrize(
    ("role", "early", "late"),
    [
        (Role.ANY, ["1", "2"], ["007", "3"]),
        (Role.ANY, ["1", "2"], ["many", "few"]),
        (Role.ANY, ["true", "false"], ["maybe", "true"]),
        (Role.ANY, ["1", "2"], ["NA", "2.5"]),
        (Role.ANY, ["2020-01-01", "2020-01-02"], ["soon", "later"]),
        (Role.ANY, [None, None], ["1.5", "2"]),
        (Role.ANY, ["1.234", "2.500"], ["3,5", "1"]),
        (Role.NUMBER, ["1", "2"], ["2.5", "NA"]),
        (Role.TIME, ["01/02/2020", "03/04/2020"], ["25/12/2020", "01/01/2021"]),
        (Role.TIME, ["19971231", "19980101"], ["19980102", None]),
        (Role.TIME, ["19971231", "19980101"], ["19989999", "5"]),
        (Role.TIME, ["1", "2"], ["2.5", "3"]),
        (Role.TIME, [None, None], ["2020-01-01 10:00", "2020-01-02 11:00"]),
        (Role.LEVEL, ["tea", "Tea"], ["Tea", "jam"]),
        (Role.ID, ["1", "2"], ["NA", "1"]),
        (Role.ID, ["a1", None], ["b2", "a1"]),
    ],
)
def test_a_late_batch_decides_for_the_early_ones(tmp_path, role, early, late):
    cells = pl.Series(early * 20 + late * 20, dtype=pl.String)
    path = save(pl.DataFrame({"row": range(80), "cell": cells}), tmp_path, 2)
    columns = {
        "cell": Column("cell", role, may_be_blank=True, dictionary="ids" * (role is Role.ID))
    }
    assert_frame_equal(read(path, columns, BATCHED), read(path, columns, WHOLE))


def test_a_fault_in_a_late_batch_names_its_row(tmp_path):
    path = save(pl.DataFrame({"row": range(80), "cell": ["1"] * 79 + ["x"]}), tmp_path, 2)
    with pytest.raises(ow.InputError, match=r"batch=1/rows.csv, row 41, column 'cell'"):
        read(path, {"cell": Column("cell", Role.NUMBER)}, BATCHED)


@pytest.mark.parametrize("kind", [HashEncoder, RunEncoder])
def test_an_encoder_gives_equal_ids_one_code(kind):
    """The ids are too many for the first table, and some are too long to lie in their views."""
    numbers = pl.Series(np.random.default_rng(0).integers(0, 10**6, 200_000).repeat(2))
    ids = pl.select(pl.when(numbers % 2 == 0).then(pl.lit("long and long ")).otherwise(pl.lit("")))
    ids, encoder = ids.to_series() + numbers.cast(pl.String), kind(Threads(2))
    codes = np.concatenate(
        [encoder.encode(ids[at : at + 33_333] + "") for at in range(0, len(ids), 33_333)]
    )
    distinct, merged = encoder.finish()
    assert distinct.is_unique().all()
    assert distinct.gather(codes if merged is None else merged[codes]).equals(ids)
