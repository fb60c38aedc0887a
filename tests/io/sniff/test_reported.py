"""Cases that the users of other tools have reported, for each miner where they apply."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from tests.io.sniff.samples import TABLES, answer, mine

IDS = {"orders": "order_id", "ratings": "user_id", "edges": "source", "customers": "customer_id"}
NUMBERS = {"orders": "quantity", "ratings": "rating", "customers": "income", "decisions": "fee"}
GOAL = {"target": "y", "undesired": "no", "desired": "yes", "flexible": ["x"]}


def test_seven_of_25_passes_028(engine):
    baskets = [["tea", "jam"]] * 7 + [["oil"]] * 18
    assert len(ow.frequent_itemsets(baskets, min_support=0.28, min_size=2, engine=engine)) == 1
    assert len(ow.association_rules(baskets, min_support=0.28, engine=engine)) == 2
    table = {"x": ["a"] * 7 + ["b"] * 18, "y": ["no"] * 7 + ["yes"] * 18}
    found = [len(ow.action_rules(table, **GOAL, min_support=share)) for share in (0.28, 0.281)]
    assert found == [1, 0]


@pytest.mark.parametrize(("least", "rules"), [(0.8, 1), (np.float32(0.8), 1), (0.8001, 0)])
def test_four_of_five_passes_08(local_engine, least, rules):
    limits = {"min_count": 1, "min_confidence": least, "engine": local_engine}
    assert len(ow.association_rules([["tea", "jam"]] * 4 + [["tea"]], **limits)) == 1 + rules
    table = {"x": ["a"] * 5 + ["b"] * 5, "y": ["no"] * 4 + ["yes"] * 6}
    assert len(ow.action_rules(table, **GOAL, **limits)) == rules


def rules(**limits):
    return ow.association_rules(TABLES["orders"], basket="order_id", item="item", **limits)


def model():
    return ow.fit_recommender({"user": [1, 1, 2], "item": ["tea", "jam", "tea"]})


EMPTY_AND_FULL = {
    "itemsets": lambda full: mine("orders", TABLES["orders"], min_size=1 if full else 9),
    "rules": lambda full: rules(min_count=1 if full else 99),
    "offers": lambda full: rules(min_count=1 if full else 99).apply([["tea"]]),
    "recommendations": lambda full: model().recommend([2 if full else 1]),
    "edges": lambda full: ow.find_communities([(1, 2 if full else 1)]).edges(),
    "actions": lambda full: mine("decisions", TABLES["decisions"], min_count=2 if full else 59),
    "validation": lambda full: EMPTY_AND_FULL["actions"](full).validate(TABLES["decisions"]),
}


@pytest.mark.parametrize("kind", EMPTY_AND_FULL)
def test_an_empty_result_keeps_its_columns_and_can_be_written(tmp_path, kind):
    empty, full = map(EMPTY_AND_FULL[kind], (False, True))
    assert (len(empty), empty.table.columns) == (0, full.table.columns)
    assert len(full)
    assert empty.headline in repr(empty).replace("\n", " ")
    for ending in ("csv", "tsv", "parquet", "jsonl", "xlsx"):
        empty.write(tmp_path / f"empty.{ending}")
    assert pl.read_csv(tmp_path / "empty.csv").columns == full.table.columns
    full.write(tmp_path / "full.parquet")
    assert pl.read_parquet(tmp_path / "*.parquet").height == len(full)


@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize(("kind", "rows"), [("rules", [["tea"]]), ("actions", TABLES["decisions"])])
def test_saved_rules_are_read_back_and_applied(tmp_path, kind, rows, full):
    found = EMPTY_AND_FULL[kind](full)
    found.save(tmp_path / "model")
    loaded = ow.load(tmp_path / "model")
    assert loaded.table.equals(found.table)
    assert loaded.apply(rows).table.equals(found.apply(rows).table)
    applied = loaded.apply(rows).table
    assert bool(applied["action"].count() if kind == "actions" else len(applied)) == full


def test_written_itemsets_can_be_read_as_baskets(tmp_path):
    mine("baskets", [["a, b", 'c"'], ["=d"]]).write(tmp_path / "sets.csv")
    found = ow.frequent_itemsets(tmp_path / "sets.csv", item="items", min_count=1, max_size=1)
    assert sorted(found.table["items", "count"].rows()) == [(["=d"], 1), (["a, b"], 2), (['c"'], 2)]


def with_ids(kind, spell):
    """The table with other ids, made from the rank of each and the number of its row."""
    table = TABLES[kind]
    names = ["source", "target"] if kind == "edges" else [IDS[kind]]
    ranks = {id: rank for rank, id in enumerate(sorted({*pl.concat(table[names].get_columns())}))}
    return table.with_columns(
        pl.Series(name, [spell(ranks[id], row) for row, id in enumerate(table[name])])
        for name in names
    )


@pytest.mark.parametrize("kind", IDS)
def test_ids_with_a_point_are_the_same_and_blank_ones_are_none(save, local_engine, kind):
    clean = with_ids(kind, lambda rank, _: 17850 + rank)
    export = with_ids(kind, lambda rank, row: f"{17850 + rank}{'.0' * (row % 2)}")
    blank = export.head(2).with_columns(pl.Series(IDS[kind], ["", " "]))
    path = save(pl.concat([export, blank]).write_csv())
    assert answer(kind, path, engine=local_engine) == answer(kind, clean)
    found = ow.fit_recommender(path) if kind == "ratings" else mine(kind, path)
    assert found.summary.left_out[f"blank {IDS[kind]}"] == 2
    floats = pd.read_csv(path, keep_default_na=False, na_values=["", " "], dtype={"item": str})
    assert answer(kind, floats) == answer(kind, clean)


@pytest.mark.parametrize("first", [2**63 - 50, -(2**63), -20])
@pytest.mark.parametrize("kind", IDS)
def test_long_and_negative_ids(save, local_engine, kind, first):
    table = with_ids(kind, lambda rank, _: first + rank)
    expected = answer(kind, table)
    if kind == "orders":
        assert expected == answer(kind, TABLES[kind])
    else:
        ids = {int(row[0]) for row in expected}
        assert ids == set(range(first, first + (40 if kind == "customers" else 10)))
    for data in save(table.write_csv()), save(table.write_ndjson(), "input.jsonl"):
        assert answer(kind, data, engine=local_engine) == expected


def test_long_ids_in_advice_and_in_a_column_that_is_not_named(save):
    ids = [str(10**19 + row) for row in range(60)]
    path = save(TABLES["decisions"].with_columns(card=pl.Series(ids)).write_csv())
    assert {*mine("decisions", path).advise(path, id="card").table["id"]} <= {*ids}
    assert ow.find_segments({"card": ids, "x": range(60)}, k=2).table["id"].to_list() == ids


@pytest.fixture(scope="module")
def million(tmp_path_factory):
    """A million rows of numbers, with a word in the last."""
    rows = pl.int_range(999_999, eager=True)
    table = pl.DataFrame({"a": rows // 2, "b": rows % 50, "y": rows % 2})
    path = tmp_path_factory.mktemp("million") / "input.csv"
    path.write_text(table.write_csv() + "7,lots,1\n")
    return path


@pytest.mark.parametrize(
    "call",
    [
        lambda path: ow.frequent_itemsets(path, basket="a", item="y", quantity="b"),
        lambda path: ow.fit_recommender(path, user="a", item="y", rating="b"),
        lambda path: ow.find_segments(path, columns=["b"], k=2),
        lambda path: ow.action_rules(path, target="y", undesired=0, desired=1, flexible=["b"]),
    ],
    ids=["baskets", "recommender", "segments", "actions"],
)
def test_a_word_among_numbers_in_row_one_million_is_named(million, call):
    with pytest.raises(ow.InputError, match="row 1,000,001, column 'b': 'lots' is not a number"):
        call(million)


def test_a_word_among_ids_in_row_one_million_is_an_id(million):
    found = ow.frequent_itemsets(million, basket="a", item="b", min_count=1, max_size=1)
    assert (["lots"], 1) in found.table["items", "count"].rows()
    assert "lots" in ow.find_communities(million, source="b", target="y").table["vertex"]


def test_a_category_with_hundreds_of_levels(engine):
    shops = [f"shop {row % 600}" for row in range(3600)]
    table = pl.DataFrame({"shop": shops, "x": ["a"] * 1800 + ["b"] * 1800})
    table = table.with_columns(y=pl.col("x").replace({"a": "no", "b": "yes"}))
    found = ow.find_segments(table, columns=["shop", "x"], k=2, engine=engine)
    assert found.table["segment"].n_unique() == 2
    assert found.shares["level"].n_unique() == 602
    assert found.predict(table).table["segment"].equals(found.table["segment"])
    actions = ow.action_rules(
        table, **GOAL, stable=["shop"], min_count=3, adjust=False, engine=engine
    )
    assert actions.table["count"].max() == 1800


def with_cell(kind, value):
    table = TABLES[kind].clone()
    return table.with_columns(table[NUMBERS[kind]].clone().scatter(2, value))


@pytest.mark.parametrize("kind", NUMBERS)
def test_null_and_nan_are_missing_and_infinity_is_refused(save, local_engine, kind):
    def forms(table):
        as_json = table.to_pandas().to_json(orient="records", date_format="iso")
        return table, table.to_pandas(), save(table.write_csv()), save(as_json, "input.json")

    expected = answer(kind, with_cell(kind, None))
    for data in forms(with_cell(kind, np.nan)):
        assert answer(kind, data, engine=local_engine) == expected
    for data in forms(with_cell(kind, -np.inf))[:3]:
        with pytest.raises(ow.InputError, match=f"row [34], column '{NUMBERS[kind]}': '-inf'"):
            answer(kind, data, engine=local_engine)


def test_null_nan_and_infinite_vertices():
    found = ow.find_communities({"a": [1.0, None, np.nan], "b": [2, 3, 4]})
    assert (found.table["vertex"].to_list(), found.summary.left_out) == ([1, 2], {"blank a": 2})
    with pytest.raises(ow.InputError, match="row 2, column 'a': 'inf'"):
        ow.find_communities({"a": [1.0, np.inf], "b": [2, 3]})


def categorical(frame):
    texts = frame.select_dtypes("str")
    return frame.assign(
        **{name: pd.Categorical(frame[name], ["unused", *frame[name].unique()]) for name in texts}
    )


PANDAS = {
    "categoricals": categorical,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "index": lambda frame: frame.set_axis([row % 7 for row in range(len(frame))][::-1]),
    "named index": lambda frame: frame.set_axis(pd.Index(map(str, frame.index), name="row")),
}


@pytest.mark.parametrize("form", PANDAS)
@pytest.mark.parametrize("kind", TABLES)
def test_pandas_types_and_indexes(kind, form):
    table = with_cell(kind, None) if kind in NUMBERS else TABLES[kind]
    assert answer(kind, PANDAS[form](table.to_pandas())) == answer(kind, table)


def test_one_of_everything(save, engine):
    assert mine("baskets", save("tea\n"), engine=engine).table.rows() == [(["tea"], 1, 1.0)]
    assert not len(ow.association_rules([["tea"]], engine=engine))
    alone = ow.fit_recommender(save("user,item\n1,tea\n"), engine=engine)
    assert (len(alone.recommend()), len(alone.similar())) == (0, 0)
    assert alone.recommend([2]).table["item", "source"].rows() == [("tea", "popular")]
    vertex = ow.find_communities(save("7 7\n"), engine=engine)
    assert vertex.table.rows() == [("7", None, "outlier")]
    customer = ow.find_segments(save("id,age\n7,30\n"), engine=engine)
    assert customer.table.rows() == [("7", 0, 0.0)]
    with pytest.raises(ow.OreworkError, match="'yes'"):
        ow.action_rules(save("x,y\na,no\n"), **GOAL, engine=engine)


def test_one_user_or_one_item():
    assert not len(ow.fit_recommender({"user": [1, 1], "item": ["tea", "jam"]}).recommend())
    assert not len(ow.fit_recommender({"user": [1, 2], "item": ["tea", "tea"]}).similar())


def large(kind, rows=60_000):
    """A table that is long enough to be shared between threads."""
    random = np.random.default_rng(0)
    table = TABLES[kind].sample(rows, with_replacement=True, seed=0)
    ids = {
        "orders": {"order_id": 15_000},
        "ratings": {"user_id": 3000, "item_id": 500},
        "edges": {"source": 1500, "target": 1500},
    }
    drawn = {name: random.integers(count, size=rows) for name, count in ids.get(kind, {}).items()}
    if kind == "customers":
        drawn = {"customer_id": np.arange(rows), "income": random.normal(size=rows)}
    return table.with_columns(**drawn)


@pytest.mark.parametrize("kind", TABLES)
def test_the_same_seed_on_one_and_two_threads(kind):
    table, seed = large(kind), {"seed": 7} if kind == "customers" else {}
    one, two = (mine(kind, table, threads=threads, **seed).table for threads in (1, 2))
    assert len(one)
    assert_frame_equal(one, two, rel_tol=1e-9)


def test_the_same_seed_holds_out_the_same_rows_on_one_and_two_threads():
    columns = {"user": "user_id", "item": "item_id", "seed": 7}
    one, two = (ow.evaluate_recommender(large("ratings"), **columns, threads=n) for n in (1, 2))
    assert_frame_equal(one.table, two.table, rel_tol=1e-9)
