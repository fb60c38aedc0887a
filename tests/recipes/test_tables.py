"""Joins, look-ups and roll-ups, against loops over plain rows."""

import datetime as dt
from collections import Counter
from statistics import mean

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orework as ow
from orework.engine.run import Run
from orework.io.read import open_source
from orework.recipes.joining import build_customers
from orework.recipes.recipe import Recipe

PEOPLE = {"id": [3, 1, 2, 4], "postcode": ["ab1 2cd", " AB12CD", "ZZ9", None]}
ROLL_UPS = {
    "rows": {"count": "*"},
    "priced": {"count": "price"},
    "items": {"distinct": "item"},
    "spend": {"sum": "price", "times": "units"},
    "usual_price": {"mean": "price"},
    "least": {"min": "price"},
    "last_day": {"max": "day"},
    "favourite": {"commonest": "item"},
    "last_item": {"latest": "item", "by": "day"},
    "recency": {"days_since": "day", "until": dt.date(2024, 1, 31)},
}


def build(engine, people, other=None, head=None, **join):
    """The customer table as rows, and the summary."""
    recipe = Recipe.of(
        {
            "sources": {"people": {"data": people}, "other": {"data": other}},
            "customers": {"source": "people", "id": "id", **(head or {})},
            "join": [] if other is None else [{"source": "other", **join}],
        }
    )
    run = Run(engine)
    sources = {name: open_source(each.data, run, {}) for name, each in recipe.sources.items()}
    customers, _ = build_customers(recipe, sources, run)
    return pl.concat(customers.tables.collect()).rows(), run.summary


def rolled_up(lines):
    prices = [price for _, _, price, _, _ in lines if price is not None]
    items = Counter(item for _, item, _, _, _ in lines if item)
    last = max((day for *_, day in lines), default=None)
    bought = sorted((-day.toordinal(), item) for _, item, _, _, day in lines if item)
    return (
        len(lines),
        len(prices),
        len(items),
        sum(price * units for _, _, price, units, _ in lines if price is not None),
        pytest.approx(mean(prices)) if prices else None,
        min(prices, default=None),
        last,
        min(items, key=lambda item: (-items[item], item), default=None),
        bought[0][1] if bought else None,
        last and 31 - last.day,
    )


def check_roll_ups(engine, lines):
    types = {"id": int, "item": str, "price": float, "units": int, "day": pl.Datetime}
    table = pl.DataFrame(lines, types, orient="row")
    of = {id: rolled_up([line for line in lines if line[0] == id]) for id in range(12)}
    joined, _ = build(engine, {"id": [11, *range(11)]}, table, roll_up=ROLL_UPS)
    assert joined == [(id, *of[id]) for id in [11, *range(11)]]
    alone, _ = build(engine, table.cast({"id": str}), head={"roll_up": ROLL_UPS})
    assert alone == [(str(id), *of[id]) for id in range(12) if of[id][0]]


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 2, 10]),
            st.sampled_from(["tea", "jam", "oats", None]),
            st.sampled_from([0.5, 2.0, -1.0, None]),
            st.integers(1, 3),
            st.integers(1, 3).map(lambda day: dt.datetime(2024, 1, day)),
        ),
        min_size=1,
    )
)
def test_roll_ups_match_plain_loops(local_engine, lines):
    check_roll_ups(local_engine, lines)


def test_roll_ups_on_spark(spark_engine):
    lines = [
        (n % 11, ["tea", "jam", None][n % 3], n % 5 / 2, n % 4, dt.datetime(2024, 1, 1 + n % 7))
        for n in range(60)
    ]
    check_roll_ups(spark_engine, lines)


def test_recency_counts_calendar_days_to_the_last_day_in_the_data(local_engine):
    lines = {"id": [1, 2, 1], "at": ["2024-03-01 23:00", "2024-03-04 01:00", "2024-02-01 09:00"]}
    rows, _ = build(local_engine, lines, head={"roll_up": {"recency": {"days_since": "AT"}}})
    assert rows == [(1, 3), (2, 0)]


def test_a_look_up_keeps_all_in_order_ignores_spelling_and_counts_the_rest(engine):
    places = {"code": ["AB1 2CD", "ab1  2cd", "X", "X"], "north": ["57.1", "57.1", "1", "2"]}
    rows, summary = build(engine, PEOPLE, places, key="Postcode", on="code", look_up=True)
    assert rows == [(3, "ab1 2cd", 57.1), (1, "AB12CD", 57.1), (2, "ZZ9", None), (4, None, None)]
    assert summary.counts["customers not in other"] == 2
    assert "kept: 2, such as 'ZZ9'" in summary.notes[0]


def test_a_plain_join_matches_numbers_with_text_and_nothing_looser(local_engine):
    other = {"id": ["1.0", "02", " 3", None], "size": [10, 20, 30, 40], "unused": [0] * 4}
    rows, summary = build(local_engine, {"id": [1, 2, 3]}, other, columns={"staff": "Size"})
    assert rows == [(1, 10), (2, None), (3, 30)]
    assert (summary.rows_read, summary.left_out) == (3, {"other: blank id": 1})


def test_long_keys_keep_all_their_digits(local_engine):
    keys = ["1234567890123456788", "1234567890123456789"]
    other = {"account": [int(keys[1])], "size": [5]}
    rows, _ = build(local_engine, {"id": [1, 2], "account": keys}, other, key="account")
    assert rows == [(1, keys[0], None), (2, keys[1], 5)]


def test_a_join_that_would_repeat_customers_is_refused(engine):
    quotes = {"id": [4, 2, 4, 2, 2], "premium": [1, 1, 1, 1, 1]}
    message = r"\[join 1\]: the join would repeat customers, as 'other' has 3 rows for '2'"
    with pytest.raises(ow.InputError, match=f"{message}.\n.*roll_up"):
        build(engine, PEOPLE, quotes)


@pytest.mark.parametrize(
    ("other", "join", "message"),
    [
        ({"id": [7], "a": [1]}, {}, "no customer's 'id', such as '1', is in the column 'id' of"),
        ({"id": [1], "postcode": ["A"]}, {}, "have a column 'postcode' already"),
        ({"id": [1]}, {"key": "post", "on": "id"}, "no column 'post'.\nThe closest: 'postcode'"),
        ({"ids": [1]}, {}, r"no column 'id'.\n.*\nThe source is in .*\[sources.other\]"),
        ({"id": [1], "a": [5]}, {"roll_up": {"b": {"days_since": "a"}}}, "'a' holds no dates"),
        ({"id": [1], "a": ["x"]}, {"roll_up": {"b": {"sum": "a"}}}, "'x' is not a number"),
        (
            {"postcode": ["zz9", "ZZ 9"], "north": [1, 2]},
            {"key": "postcode", "look_up": True},
            "2 rows for 'ZZ9'",
        ),
    ],
)
def test_other_joins_that_cannot_work(local_engine, other, join, message):
    with pytest.raises(ow.OreworkError, match=message):
        build(local_engine, PEOPLE, other, **join)
