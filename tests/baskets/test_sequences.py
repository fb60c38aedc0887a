"""Rules from one order to the same customer's later orders."""

import random
from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import orework as ow
from tests.baskets import oracle
from tests.baskets.samples import SHOP, noise, shop_lines, shops
from tests.lattice.engines import Cramped

FIGURES = ["count", "antecedent_count", "consequent_count", "customers"]
EVERY_RULE = SHOP | {"min_count": 2, "min_confidence": 0}


def figures_of(table):
    rows = table["antecedent", "consequent", *FIGURES].rows()
    return {(tuple(left), tuple(right)): tuple(counts) for left, right, *counts in rows}


@settings(max_examples=10)
@given(shops, st.sampled_from([5, 30, 60]), st.booleans())
def test_rules_match_brute_force(local_engine, shop, days, first):
    found = ow.association_rules(
        shop, **EVERY_RULE, within=f"{days}d", first_order=first, engine=local_engine
    )
    orders = oracle.sequences(shop.rows(named=True), days, first)
    assert figures_of(found.table) == oracle.next_rules(orders, 2)
    assert found.table["baseline"].to_list() == [
        n / len(orders) for n in found.table["consequent_count"]
    ]


def test_a_group_is_that_of_the_earlier_order(engine):
    shop = shop_lines(0, orders=80)
    found = ow.association_rules(shop, **EVERY_RULE, within="30d", by="store", engine=engine)
    orders = oracle.sequences(shop.rows(named=True), 30)
    for (store,), table in found.table.group_by("group"):
        own = [order for order in orders if order[0]["store"] == store]
        assert figures_of(table) == oracle.next_rules(own, 2)
    assert_frame_equal(found.validate(shop).table, found.table)
    keys = ["group", "antecedent", "consequent"]
    assert found.table.join(found.compare().table, on=[*keys, "count"], how="anti").is_empty()


def test_all_spellings_of_a_span_and_all_plans_agree():
    shop = shop_lines(0)
    expected = ow.association_rules(shop, **EVERY_RULE, within="35d").table
    numbered = shop.with_columns(pl.col("when").cast(pl.Int32))
    for lines, within in (shop, "5w"), (shop, timedelta(35)), (numbered, 35):
        found = ow.association_rules(lines, **EVERY_RULE, within=within, engine=Cramped())
        assert_frame_equal(found.table, expected)


def visits(seed, follows):
    """Customers who come very unequally often. Some who bought 100 come back for 101."""
    chance, baskets, rows = random.Random(seed), iter(noise(seed, 20_000)), []
    for who in range(400):
        for day in chance.sample(range(300), min(int(chance.paretovariate(1) * 2), 250)):
            items = next(baskets) | ({100} if chance.random() < 0.05 else set())
            rows.append((who, day, sorted(items)))
            if 100 in items and chance.random() < follows:
                rows.append((who, day + 10, [101]))
    table = pl.DataFrame(rows, ["who", "day", "sku"], orient="row").explode(
        "sku", empty_as_null=False
    )
    return table.with_columns(day=date(2024, 1, 1) + pl.duration(days="day"))


@pytest.mark.parametrize("seed", range(3))
def test_only_what_really_follows_stands_out(seed):
    options = {"customer": "who", "item": "sku", "time": "day", "within": "30d"}
    assert not len(ow.association_rules(visits(seed, 0), **options))
    found = ow.association_rules(visits(seed, 0.9), **options)
    assert list(figures_of(found.table)) == [((100,), (101,))]
    assert "with “100” are followed by “101” within 30 days" in found._story().finding
    assert found.apply([100]).table["item"].to_list() == [101]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": "soon"}, 'such as "60d"'),
        ({"within": "0d"}, 'such as "60d"'),
        ({"within": 60}, 'Pass within="60d"'),
        ({"within": "2y"}, "shorter span"),
        ({"within": "9d", "customer": None}, "need customer="),
        ({"within": "9d", "max_consequent": 2}, "one consequent"),
        ({"first_order": True}, "Add within="),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ow.ParameterError, match=message):
        ow.association_rules(shop_lines(0), **SHOP | options)
