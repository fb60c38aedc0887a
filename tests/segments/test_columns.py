"""Which columns are used, how they are scaled, and what is refused."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from tests.segments import oracle
from tests.segments.samples import blobs, customers


def test_ids_constants_and_free_text_are_left_out_and_named(local_engine):
    table = customers(60).with_columns(
        ShopID=pl.col("claims"),
        policy_no=pl.col("id") + 1,
        country=pl.lit("UK"),
        nothing=None,
        name=pl.format("Customer {}", "id"),
        tags=pl.concat_list("claims"),
    )
    found = ow.find_segments(table, k=2, engine=local_engine)
    assert found.centers.columns[1:] == customers(60).columns[1:]
    assert found.summary.notes == [
        "Column 'id' is taken as the id. To choose another, pass id=.",
        "Columns left out (ids): 'ShopID', 'policy_no'.",
        "Columns left out (not single values): 'tags'.",
        "Columns left out (constant): 'country', 'nothing'.",
        "Columns left out (free text): 'name'.",
    ]


@pytest.mark.parametrize(
    ("name", "cells", "ids"),
    [
        ("CustomerID", [float(n) for n in range(50, 20, -1)], range(50, 20, -1)),
        ("who", [f"C{n}" for n in range(30)], [f"C{n}" for n in range(30)]),
        ("Unnamed: 0", range(1, 31), range(1, 31)),
        ("shop_id", [1, 2, 3] * 10, range(30)),
        ("shop_id", [None, *range(5, 34)], range(30)),
    ],
)
def test_the_id_is_found_or_rows_are_numbered(local_engine, name, cells, ids):
    table = pl.DataFrame({name: cells, "x": np.arange(30) ** 2})
    found = ow.find_segments(table, k=2, engine=local_engine)
    assert found.table["id"].to_list() == list(ids)
    assert found.centers.columns == ["segment", "x"]
    assert found._schema == found.table.schema


def test_centres_are_in_the_columns_own_units():
    table = {
        "joined": [date(2020, 1, 1), date(2020, 1, 3), None, date(2023, 1, 1)],
        "spend": [0, 99, 9, 9999],
        "active": [True, False, True, False],
        "zone": [1, 1, 2, 3],
        "segment": ["a", "a", "a", "b"],
    }
    found = ow.find_segments(table, k=2, log="spend", categories="zone", weights={"segment": 9})
    assert found.centers.columns[-1] == "segment (input)"
    assert found.centers.row(1) == (1, datetime(2023, 1, 1), pytest.approx(9999), 0, "3", "b")
    assert found.centers.row(0)[2:] == (pytest.approx(9), pytest.approx(2 / 3), "1", "a")
    assert found.shares.filter(column="zone", segment=0)["share"].to_list() == [2 / 3, 1 / 3, 0]
    again = ow.find_segments(table, init=found.centers, log="spend", categories="zone")
    assert again.table["segment"].to_list() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("cells", "variance"),
    [
        ([3, 900, 14, 7], 1),
        (["a", "b", "c", "c", None], 1),
        ([0, 1], 1),
        ([1] + [0] * 99, 4 * 0.01 * 0.99),
        (["rare"] + ["usual"] * 99, 4 * 0.01 * 0.99),
    ],
)
def test_columns_get_equal_variance_but_rare_flags_are_not_stretched(cells, variance):
    found = ow.find_segments({"x": cells}, k=1, columns="x")
    assert found.inertia / len(cells) == pytest.approx(variance)


def test_robust_scaling_tames_an_outlier(local_engine):
    table, group = blobs(400, 1, 2, apart=40)
    table = table.with_columns(income=np.append(np.random.default_rng(0).normal(size=399), 1e9))
    assert ow.find_segments(table, k=3, scale="standard").segments["size"][-1] == 1
    found = ow.find_segments(table, k=2, scale="robust", weights={"x0": 2}, engine=local_engine)
    assert oracle.same_groups(found.table["segment"], group)
    assert found.table["distance"].max() < 4.2
    assert found.segments["description"].str.contains("x0").all()


def test_weights_have_two_spellings_and_zero_drops_a_column():
    table = customers(200).rename({"channel": "by:way"})
    flat = ow.find_segments(table, k=3, weights={"BY:WAY:Phone": 4, "age": 0})
    nested = ow.find_segments(table.drop("age"), k=3, weights={"by:way": {"phone": 4}})
    assert_frame_equal(flat.table, nested.table)


def test_names_that_polars_reads_as_patterns():
    table = customers(100).rename({"age": "^a.*$", "trade": "*", "claims": "count", "vip": "value"})
    found, usual = (ow.find_segments(each, k=3, scale="robust") for each in (table, customers(100)))
    assert_frame_equal(found.table, usual.table)
    assert found.profile().table["*_count"].sum() == 80
    assert_frame_equal(found.predict(table).table[:, :3], usual.table)


def test_pandas_types():
    table = customers(200)
    frame = table.to_pandas().astype({"trade": "category", "claims": "Int32"})[::-1]
    found = ow.find_segments(frame, k=3).table.reverse()
    assert_frame_equal(found, ow.find_segments(table, k=3).table)


def test_descriptions_name_what_sets_a_segment_apart():
    table = {
        "spend": [10] * 6 + [20] * 6 + [500] * 4,
        "trade": ["Baker", "Cook"] * 6 + ["Roofer"] * 4,
        "age": [30, 40, 50, 60] * 4,
    }
    assert ow.find_segments(table, k=2).segments["description"].to_list() == [
        "low spend (15), trade never Roofer",
        "trade Roofer (100%), high spend (500)",
    ]
    assert ow.find_segments(table, k=1).segments["description"][0] == "close to the average"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k is a whole number of at least 1"),
        ({"k": 101}, "101 segments were asked for, but the data has only 100 rows.\nPass k=100"),
        ({"k": 3, "columns": ["vip"]}, "only 2 distinct rows.\nPass k=2 or less"),
        ({"init": {"vip": [0, 1, 2]}, "columns": "vip"}, "only 2 distinct rows"),
        ({"weights": {"turnovr": 2}}, "no column 'turnovr'.\nThe closest: 'turnover'"),
        ({"weights": {"trade:Backer": 2}}, "no level 'Backer'.*\nThe closest: 'Baker'"),
        ({"weights": {"age:old": 2}}, "'age' is not a category"),
        ({"weights": {"age": -1}}, "weight of 'age' is a number of at least 0"),
        ({"weights": {"age": float("inf")}}, "is a finite number"),
        ({"weights": {"age": 2}, "columns": ["vip"]}, "'age', which is not among the columns"),
        ({"weights": {"age": 0}, "columns": ["age"]}, "Every column has a weight of 0"),
        ({"weights": [1, 2]}, "weights is a mapping"),
        ({"id": "claims"}, "In column 'claims', the id '0' is repeated"),
        ({"log": "trade"}, "holds text"),
        ({"columns": []}, "one or more names"),
        ({"scale": "minmax"}, "scale is one of auto, standard, robust, none"),
        ({"init": "k-means++"}, "init is one of auto, canopy"),
        ({"init": "canopy"}, "Pass both t1= and t2="),
        ({"init": "canopy", "t1": 1, "t2": 2}, "no larger than t1"),
        ({"init": "canopy", "t1": 2, "t2": 1, "k": 2}, "Leave out k="),
        ({"t1": 2, "t2": 1}, 'Pass init="canopy"'),
        ({"init": {"age": [1, 2]}}, "has no column 'turnover'"),
        ({"init": {"age": [1, 2]}, "columns": "age", "k": 3}, "has 2 centres, but k=3"),
    ],
)
def test_bad_options(local_engine, options, message):
    with pytest.raises(ow.OreworkError, match=message):
        ow.find_segments(customers(100), **options, engine=local_engine)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"id": [1, 2], "user_id": [3, 4]}, {}, "only ids and free text"),
        ({"x": [1.0, float("inf")]}, {}, "row 2, column 'x'.*not a finite number"),
        ({"x": [1e200, -1e200, 0]}, {}, "too large to square"),
        ({"x": [f"n{n}" for n in range(10_001)]}, {"columns": "x"}, "too many for a category"),
    ],
)
def test_bad_tables(table, options, message):
    with pytest.raises(ow.InputError, match=message):
        ow.find_segments(table, **options)


def test_a_repeated_id_is_found_across_blocks(engine):
    table = {"who": [*range(50), 3], "x": range(51)}
    with pytest.raises(ow.InputError, match="the id '3' is repeated"):
        ow.find_segments(table, id="who", engine=engine)


@pytest.mark.parametrize("name", ["id", "CustomerID", "client_id"])
def test_row_numbers_never_stand_in_for_the_customers_own_id(local_engine, name):
    with pytest.raises(ow.InputError, match="the id '7' is repeated"):
        ow.find_segments({name: [7, 7, 1], "x": [1, 2, 9]}, engine=local_engine)
    found = ow.find_segments({name: [7, None, 1], "x": [1, 2, 9]}, engine=local_engine)
    assert found.table["id"].to_list() == [7, 1]
    assert found.summary.left_out == {f"blank {name}": 1}
