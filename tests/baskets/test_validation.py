"""Rules that are counted on other rows."""

import polars as pl
from hypothesis import given, settings
from polars.testing import assert_frame_equal

import orework as ow
from tests.baskets import oracle
from tests.baskets.samples import SHOP, noise, plant, shop_lines, shops


@settings(max_examples=5)
@given(shops, shops)
def test_the_counts_match_brute_force(local_engine, shop, other):
    other = other.filter(pl.col("sku") != 2, pl.col("store") != "west")
    for scope in {}, {"by": "store"}, {"every": "quarter"}:
        rules = ow.association_rules(
            shop, **SHOP, **scope, min_count=3, max_consequent=2, engine=local_engine
        )
        table = rules.validate(other).table
        assert table.schema == rules.table.schema
        assert_frame_equal(table.select(pl.col(pl.List)), rules.table.select(pl.col(pl.List)))
        for row in table.rows(named=True):
            lines = (other.filter(store=row["group"]) if "by" in scope else other).rows(named=True)
            left, right = row["antecedent"], row["consequent"]
            assert (row["count"], row["revenue"], row["customers"]) == oracle.totals(
                lines, left + right
            )
            covered, ends, total = (oracle.totals(lines, items)[0] for items in (left, right, []))
            assert (row["antecedent_count"], row["consequent_count"]) == (covered, ends)
            assert row["confidence"] == (row["count"] / covered if covered else None)
            assert row["support"] == (row["count"] / total if total else None)


def test_the_headline_counts_the_rules_that_last(tmp_path):
    rules = ow.association_rules(plant(plant(noise(0), [9], 100, 0.7), [8], 101, 0.7))
    later = rules.validate(plant(noise(1), [9], 100, 0.7))
    assert later.headline == "2 of 4 rules stand out from chance in 3,000 other baskets."
    assert later.table.columns == rules.table.columns
    assert "“100”" in later._story().finding
    later.save(tmp_path / "model")
    assert_frame_equal(ow.load(tmp_path / "model").table, later.table)
    assert later.apply([8, 9]).table["item"].to_list() == [100]


def test_order_lines_that_were_read_once_serve_every_call():
    shop, other = shop_lines(0), shop_lines(1)
    direct = ow.association_rules(shop, **SHOP, min_count=3)
    rules = ow.association_rules(ow.read_orders(shop, **SHOP), min_count=3)
    assert_frame_equal(rules.table, direct.table)
    for rows in other, ow.read_orders(other, **SHOP):
        assert_frame_equal(rules.validate(rows).table, direct.validate(other).table)
    offers = direct.apply(other, basket="order", item="sku").table
    assert_frame_equal(rules.apply(ow.read_orders(other, **SHOP)).table, offers)
