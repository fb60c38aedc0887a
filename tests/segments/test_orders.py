"""Segments straight from order lines: the customer table, names, products and new lines."""

import os
import pickle
import shutil
from contextlib import suppress
from datetime import date, timedelta
from random import Random

import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import orework as ow
from tests.models.damage import damage
from tests.segments import oracle
from tests.segments.samples import BUYERS, LINES, order_lines

SHOP = order_lines()
DAYS = st.integers(0, 30).map(lambda days: date(2024, 2, 15) + timedelta(days))
LINE = st.tuples(
    st.none() | st.integers(1, 12),
    st.integers(0, 3),
    DAYS,
    st.integers(-2, 4),
    st.sampled_from([0.0, 0.1, 2.5]),
)
NAMES = ["who", "order", "when", "units", "each"]


@pytest.fixture(scope="module")
def found():
    return ow.find_segments(SHOP, **LINES, item="item", k=4)


@settings(max_examples=25)
@given(st.lists(LINE, min_size=1, max_size=40), st.none() | DAYS, st.booleans())
def test_the_customer_table_matches_brute_force(local_engine, lines, as_of, has_orders):
    known = [line for line in lines if line[0] is not None]
    keyed = [(who, order if has_orders else day, day, *rest) for who, order, day, *rest in known]
    assume(known and (expected := oracle.customers(keyed, as_of or max(x[2] for x in known))))
    roles = LINES | {"basket": "order" if has_orders else None}
    table = pl.DataFrame(lines, NAMES, orient="row")
    result = ow.find_segments(table, **roles, as_of=as_of, k=1, engine=local_engine)
    rows = result.table
    assert rows["id"].to_list() == sorted(expected)
    for who, *figures in rows["id", "recency", "frequency", "spend", "tenure"].rows():
        assert figures == pytest.approx(expected[who])
    assert (6 - rows["recency_score"]).to_list() == oracle.scores(rows["recency"])
    for name in ("frequency", "spend"):
        assert rows[f"{name}_score"].to_list() == oracle.scores(rows[name])
    in_use = [x for x in known if x[0] in expected and (as_of is None or x[2] <= as_of)]
    assert (result.summary.rows_read, result.summary.rows_kept) == (len(lines), len(in_use))


@pytest.mark.parametrize("money", [{"price": "each"}, {"amount": "total"}, {"amount": "unsigned"}])
def test_a_cancelled_order_is_worth_nothing(money):
    lines = pl.DataFrame({"who": 1, "when": date(2024, 1, 1), "units": [2, 80995, -80995]})
    lines = lines.with_columns(each=pl.Series([1.45, 2.08, 2.08]))
    lines = lines.with_columns(total=pl.col("units") * pl.col("each"))
    lines = lines.with_columns(unsigned=pl.col("total").abs())
    result = ow.find_segments(lines, customer="who", time="when", quantity="units", **money)
    assert result.table["spend"].to_list() == [2.9]


def test_planted_kinds_get_their_names_revenue_and_products(found):
    kinds = found.table["id"].str.split(":").list.first()
    assert found.table["name"].to_list() == kinds.to_list()
    paid = SHOP.select(
        name=pl.col("who").str.split(":").list.first(), paid=pl.col("units") * pl.col("each")
    )
    for row in found.segments.to_dicts():
        revenue = paid.filter(name=row["name"])["paid"].sum()
        assert (row["revenue"], row["revenue_share"]) == pytest.approx(
            (revenue, revenue / paid["paid"].sum())
        )
        assert row["median_spend"] == found.table.filter(name=row["name"])["spend"].median()
        assert row["products"] == [BUYERS[row["name"]][3] or "bread"]
    bought = SHOP.filter(pl.col("units") > 0)
    caviar = found.products.filter(item="caviar")["customers", "lift"].row(0)
    assert caviar == pytest.approx((30, 1 / 3 / (bought["item"] == "caviar").mean()))


def test_shuffled_products_set_nobody_apart():
    shuffled = SHOP.with_columns(pl.col("item").shuffle(0))
    assert ow.find_segments(shuffled, **LINES, item="item", k=4).products.is_empty()


def test_one_customer_who_repeats_a_product_sets_no_segment_apart():
    habit = pl.concat(
        [SHOP.filter(who="new customers:0").with_columns(item=pl.lit("gum"), each=0.0)] * 90
    )
    result = ow.find_segments(pl.concat([SHOP, habit]), **LINES, item="item", k=4)
    assert "gum" not in result.products["item"]


def test_names_differ_however_many_segments_there_are():
    assert ow.find_segments(SHOP, **LINES, k=12).segments["name"].n_unique() == 12


def test_every_engine_gives_the_same_from_orders(found, engine):
    shop = ow.read_orders(SHOP.reverse(), **LINES, item="item", engine=engine)
    other = ow.find_segments(shop, k=4)
    for name in ("table", "segments", "products"):
        assert_frame_equal(getattr(other, name), getattr(found, name))
    moves = other.moves(other.predict(shop, as_of="2024-04-15"))
    assert_frame_equal(moves.table, found.moves(found.predict(SHOP, as_of="2024-04-15")).table)
    assert len(shop) == len(SHOP)


def test_a_saved_model_takes_order_lines_or_their_table(found, tmp_path):
    found.save(tmp_path / "model")
    model = ow.load(tmp_path / "model")
    for name in ("table", "segments", "products", "means"):
        assert_frame_equal(getattr(model, name), getattr(found, name))
    assert model.as_of == SHOP["when"].max().date()
    assert_frame_equal(model.apply(SHOP).table.drop("description"), found.table)
    renamed = SHOP.select(
        "order", "when", "units", buyer="who", paid=pl.col("units") * pl.col("each")
    )
    again = model.apply(renamed, customer="buyer", amount="paid")
    assert again.table["name"].equals(found.table["name"])
    rolled_up = model.apply(found.table)
    assert_frame_equal(rolled_up.table[:, :4], found.table[:, :4])
    assert any("another scale" in x for x in model.apply(SHOP, as_of="2024-02-01").summary.notes)


@pytest.mark.parametrize(
    "times", [[20240131, 20240301], [1706700000, 1709280000], [1706700000000.0, 1709280000000.0]]
)
def test_dates_that_are_stored_as_numbers(times):
    result = ow.find_segments({"who": [1, 2], "when": times}, customer="who", time="when")
    assert result.table["recency"].to_list() == [30, 0]


@pytest.mark.parametrize("year", [1900, 2099])
def test_a_stray_date_makes_nobody_new_or_lapsed(found, local_engine, year):
    stray = SHOP.head(1).with_columns(pl.col("when").dt.replace(year=year, day=1), units=0)
    lines = pl.concat([SHOP, stray], how="vertical_relaxed")
    result = ow.find_segments(lines, **LINES, k=4, engine=local_engine)
    assert result.as_of == found.as_of
    assert set(result.segments["name"]) == set(found.segments["name"])
    assert result.summary.left_out == ({f"after {found.as_of}": 1} if year == 2099 else {})


def test_negative_prices_are_refused_and_blank_ones_counted():
    purchases = SHOP.filter(pl.col("units") > 0)
    with pytest.raises(ow.InputError, match="'each' gives only negative amounts"):
        ow.find_segments(purchases.with_columns(-pl.col("each")), **LINES)
    result = ow.find_segments(purchases.with_columns(pl.col("each").shift(3)), **LINES, k=2)
    assert "Lines without an amount add nothing to spend: 3." in result.summary.notes


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(SHOP["who"].unique().sort())])
def test_customers_that_are_categories(found, local_engine, dtype):
    lines = SHOP.cast({"who": dtype})
    result = ow.find_segments(lines, **LINES, item="item", k=4, engine=local_engine)
    assert_frame_equal(result.segments, found.segments)


def test_ids_from_text_merge_with_what_pandas_reads(tmp_path):
    (path := tmp_path / "lines.csv").write_text("who,day\n7,2024-01-01\n12,2024-03-01\n")
    result = ow.find_segments(path, customer="who", time="day")
    for each in (result, result.predict(path), result.moves(result)):
        assert each.to_pandas()["id"].tolist() == [7, 12]


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_model_works_or_is_refused(found, tmp_path):
    found.save(tmp_path / "sound")
    for seed in range(int(os.environ.get("OREWORK_FUZZ", 30))):
        folder = shutil.copytree(tmp_path / "sound", tmp_path / str(seed))
        damage(folder, Random(seed))
        with suppress(ow.OreworkError):
            model = ow.load(folder)
            assert len(model.segments) == len(model.means) == model.k
            assert model.dump()
            assert model.moves(model.apply(SHOP[:200])).headline


def test_lines_without_money_or_dates():
    lines = {"who": [1, 1, 2], "week": [3, 9, 5]}
    result = ow.find_segments(lines, customer="who", time="week", as_of=10, k=2)
    assert result.table["recency", "frequency", "tenure"].rows() == [(1, 2, 7), (5, 1, 5)]
    assert "revenue" not in result.segments


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": None}, "need customer= and time="),
        ({"as_of": "last week"}, "as_of is a day such as 2024-12-31"),
        ({"as_of": "2020-01-01"}, "before the first order line.\nPass a day from 2024-01-01"),
        ({"as_of": 7}, "not a time like those in column 'when'"),
        ({"id": "who"}, "customer= names the id"),
        ({"where": "units < 0"}, "only returns"),
        ({"columns": ["age"]}, "no column 'age'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ow.OreworkError, match=message):
        ow.find_segments(SHOP, **LINES | options)


def test_segments_of_a_table_take_no_lines_and_know_no_products():
    plain = ow.find_segments({"x": [1, 2, 9]}, k=2)
    with pytest.raises(ow.ParameterError, match="not found from order lines"):
        plain.predict(SHOP, customer="who")
    with pytest.raises(ow.ParameterError, match="item="):
        _ = plain.products


def test_a_recipe_rolls_lines_up_in_the_same_way(found):
    people = {"who": [*found.table["id"], "nobody"], "age": range(len(found) + 1)}
    orders = {role: name for role, name in LINES.items() if role != "customer"}
    recipe = {
        "sources": {"people": {"data": people}, "lines": {"data": SHOP}},
        "customers": {"source": "people", "id": "who"},
        "join": [{"source": "lines", "orders": orders}],
    }
    [means] = ow.run_recipe(recipe, k=1).means.to_dicts()
    assert means["spend"] == pytest.approx(found.table["spend"].sum() / (len(found) + 1))
    assert means["recency"] == pytest.approx(found.table["recency"].mean())


@pytest.mark.parametrize(("rows", "price"), [(1, 2.0), (9, 2.0), (400, 0.0)])
def test_every_output_of_a_tiny_or_hostile_shop(rows, price, tmp_path):
    lines = SHOP[:rows].with_columns(item="<script>" + pl.col("item"), each=price)
    result = pickle.loads(pickle.dumps(ow.find_segments(lines, **LINES, item="item")))
    predicted = result.predict(lines)
    ow.report(
        [result, predicted, result.moves(predicted), result.profile()], tmp_path / "page.html"
    )
    page = (tmp_path / "page.html").read_text()
    assert "<script>" not in page
    assert lines["who"][0] not in page
    result.write_files(tmp_path / "files")
    assert pl.read_csv(tmp_path / "files/segments.csv")["name"].equals(result.segments["name"])
    result.save(tmp_path / "model")
    assert ow.load(tmp_path / "model").dump() == result.dump()
