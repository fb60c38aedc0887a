"""Money, customers, groups, periods and levels."""

import math
from datetime import date, timedelta
from fractions import Fraction

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import orework as ow
from tests.baskets import oracle
from tests.baskets.samples import SHOP, counts_of, noise, plant, shop_lines, shops
from tests.lattice.engines import Cramped

COUNTS = ["count", "antecedent_count", "consequent_count"]
SEGMENTS = pl.DataFrame({"who": list("abcde"), "kind": ["x", "y", "x", "y", "y"]})
SCOPES = {
    "store": ({"by": "store"}, lambda line: line["store"]),
    "shelf": ({"by": "shelf"}, lambda line: line["shelf"]),
    "quarter": ({"every": "quarter"}, lambda line: f"2024-Q{(line['when'].month + 2) // 3}"),
    "both": (
        {"by": "store", "every": "quarter"},
        lambda line: f"{line['store']}, {SCOPES['quarter'][1](line)}",
    ),
    "table": ({"by": SEGMENTS}, lambda line: dict(SEGMENTS.rows()).get(line["who"])),
}
scopes = st.sampled_from(list(SCOPES))


def split(shop, scope):
    groups = {}
    for line in shop.rows(named=True):
        groups.setdefault(SCOPES[scope][1](line), []).append(line)
    return {name: lines for name, lines in groups.items() if name is not None}


def check_rules(shop, scope, engine, **options):
    found = ow.association_rules(
        shop, **SHOP, **SCOPES[scope][0], min_support=0.15, **options, engine=engine
    )
    expected = []
    for name, lines in split(shop, scope).items():
        baskets = oracle.contents(lines)
        least, most = math.ceil(Fraction(15, 100) * len(baskets)), options.get("max_consequent", 1)
        rules = oracle.rules(baskets, least, 0.5, most)
        for (left, right), counts in (
            oracle.pruned(rules) if options.get("prune") else rules
        ).items():
            figures = *counts, counts[0] / len(baskets), *oracle.totals(lines, left + right)[1:]
            expected.append((name, list(left), list(right), *figures))
    columns = ["group", "antecedent", "consequent", *COUNTS, "support", "revenue", "customers"]
    assert sorted(found.table[columns].rows()) == sorted(expected)
    return found


@settings(max_examples=10)
@given(shops)
def test_revenue_and_customers_match_brute_force(local_engine, shop):
    found = ow.frequent_itemsets(shop, **SHOP, min_count=2, engine=local_engine)
    assert counts_of(found) == oracle.itemsets(oracle.contents(shop.rows(named=True)), 2)
    for items, *figures in found.table["items", "count", "revenue", "customers"].rows():
        assert tuple(figures) == oracle.totals(shop.rows(named=True), items)
    assert found.preview(1)["revenue"][0] == found.table["revenue"].max()
    ordered = ow.frequent_itemsets(shop, **SHOP, min_count=2, sort=True, engine=local_engine)
    assert ordered.table["revenue"].is_sorted(descending=True)


def test_threads_share_no_customer_and_returns_earn_nothing():
    shop = shop_lines(0, orders=5000, items=3).with_columns(n=2 - 3 * pl.col("shelf"))
    found = ow.frequent_itemsets(
        shop, **SHOP | {"amount": None}, price="paid", quantity="n", top=7, threads=2
    )
    sold = shop.filter(shelf=0).with_columns(pl.col("paid") * 2).rows(named=True)
    for items, *figures in found.table["items", "count", "revenue", "customers"].rows():
        assert tuple(figures) == oracle.totals(sold, items)


@settings(max_examples=12)
@given(shops, scopes, st.integers(1, 2), st.booleans())
def test_each_groups_rules_match_brute_force(local_engine, shop, scope, most, prune):
    check_rules(shop, scope, local_engine, max_consequent=most, prune=prune)


@pytest.mark.parametrize("scope", ["table", "both"])
def test_groups_give_the_same_rows_on_spark(spark, scope):
    found = check_rules(shop_lines(1), scope, spark)
    local = check_rules(shop_lines(1), scope, "local")
    assert_frame_equal(found.table, local.table, check_exact=True)
    assert_frame_equal(found.compare().table, local.compare().table, check_exact=True)
    assert_frame_equal(found.validate(shop_lines(2)).table, local.validate(shop_lines(2)).table)


@pytest.mark.parametrize("room", [1, 2500])
def test_groups_too_large_for_a_shard_keep_their_thresholds(room):
    shop = shop_lines(3, orders=100)
    found = check_rules(shop, "store", Cramped(room=room))
    assert_frame_equal(found.table, check_rules(shop, "store", "local").table)


@settings(max_examples=12)
@given(
    shops,
    st.sampled_from(["all", "closed", "maximal"]),
    st.sampled_from([{}, {"top": 4}, {"algorithm": "apriori"}]),
)
def test_each_groups_itemsets_are_those_of_its_lines(local_engine, shop, kind, more):
    options = SHOP | {"min_support": 0.2, "kind": kind, "sort": True, **more}
    found = ow.frequent_itemsets(shop, **options, by="store", engine=local_engine).table
    for (store,), lines in shop.group_by("store"):
        own = found.filter(group=store).drop("group")
        assert_frame_equal(own, ow.frequent_itemsets(lines, **options).table, check_exact=True)


def test_min_count_keeps_small_groups_out():
    lines = pl.DataFrame({"order": [0] * 40 + [1, 1, 2, 2], "sku": [*range(40), 0, 1, 0, 1]})
    options = {"basket": "order", "item": "sku", "by": "big", "min_support": 0.5}
    lines = lines.with_columns(big=pl.col("order") > 0)
    with pytest.raises(ow.LimitError, match="Add min_count"):
        ow.association_rules(lines, **options)
    assert (
        ow.association_rules(lines, **options, min_count=2).table["group"].to_list() == [True] * 2
    )
    assert not len(ow.frequent_itemsets(lines, **options | {"min_support": None}))


@settings(max_examples=10)
@given(shops, scopes)
def test_a_comparison_counts_each_rule_in_every_group(local_engine, shop, scope):
    rules = ow.association_rules(shop, **SHOP, **SCOPES[scope][0], min_count=3, engine=local_engine)
    table, groups = rules.compare().table, dict(sorted(split(shop, scope).items()))
    distinct = {(*left, *right) for left, right in rules.table["antecedent", "consequent"].rows()}
    assert len(table) == len(distinct) * len(groups)
    for row in table.rows(named=True):
        items, lines = row["antecedent"] + row["consequent"], groups[row["group"]]
        assert (row["count"], row["revenue"], row["customers"]) == oracle.totals(lines, items)
        covered = oracle.totals(lines, row["antecedent"])[0]
        assert row["confidence"] == (row["count"] / covered if covered else None)
        others = [x for name, x in groups.items() if name != row["group"]]
        if scope in ("quarter", "both"):
            own = row["group"]
            others = [x for name, x in groups.items() if name < own and name[:-7] == own[:-7]][-1:]
        hits, total = (sum(oracle.totals(x, y)[0] for x in others) for y in (items, []))
        assert row["reference_support"] == (hits / total if total else None)


def stores(first, second, third):
    """Three stores, each in a quarter of its own."""
    baskets = pl.DataFrame({"sku": map(sorted, first + second + third)}).with_row_index("order")
    store = pl.Series([0] * len(first) + [1] * len(second) + [2] * len(third))
    when = pl.Series([date(2024, 1, 1) + timedelta(100 * each) for each in store])
    return baskets.with_columns(store=store, when=when).explode("sku", empty_as_null=False)


def test_only_real_differences_are_marked():
    same = [
        plant(noise(seed, count), [9], 100, 0.7) for seed, count in enumerate([2000, 2000, 700])
    ]
    shop = ow.read_orders(
        stores(*same[:2], plant(same[2], [8], 101, 0.8)), basket="order", item="sku", time="when"
    )
    marked = {}
    for name, options in {"by": {"by": "store"}, "every": {"every": "quarter"}}.items():
        comparison = ow.association_rules(shop, **options).compare()
        clear = comparison.table.filter(pl.col("antecedent") == [8]).drop_nulls("difference")
        marked[name] = clear["group", "difference"].rows()
        assert all(101 in x + y for x, y in comparison.table.drop_nulls("difference")[:, :2].rows())
    assert (2, "higher") in marked["by"]
    assert marked["every"] == [("2024-Q3", "rising")]
    assert "2 clearly rose in 2024-Q3 and 0 fell" in comparison.headline
    assert comparison._story().finding.startswith("In “2024-Q3”")
    row = clear.row(0, named=True)
    exact = oracle.fisher(row["count"], 700, row["count"], 2700)
    assert row["p_value"] == pytest.approx(2 * exact * 2 * 3 * 2 * 61 * 60)


def test_a_sliver_of_a_last_period_does_not_lead():
    lines = stores(
        noise(0, 900), plant(noise(1, 900), [8], 101, 0.8), [{102, 103}] * 60 + noise(2, 90)
    )
    rules = ow.association_rules(lines, basket="order", item="sku", time="when", every="quarter")
    comparison = rules.compare()
    assert "2 clearly rose in 2024-Q2 and 0 fell" in comparison.headline
    assert comparison.headline.endswith("2024-Q3 has only 150 baskets.")
    assert comparison.preview(1)["group"].to_list() == ["2024-Q2"]
    assert "2 clearly rose in 2024-Q3" in rules.compare("2024-Q3").headline
    assert rules.compare("2024-Q1").headline == "There is no earlier quarter to compare with."


def test_periods_within_groups_are_picked_and_validated(tmp_path):
    shop, other = shop_lines(0, orders=80), shop_lines(1)
    rules = ow.association_rules(shop, **SHOP, by="store", every="quarter", min_count=3)
    everything = rules.compare().table
    for name in "north", "2024-Q2", "north, 2024-Q2":
        expected = everything.filter(pl.col("group").str.contains(name))
        assert_frame_equal(rules.compare(name.upper()).table, expected)
    rules.save(tmp_path / "model")
    for row in ow.load(tmp_path / "model").validate(other).table.rows(named=True):
        lines = other.filter(store=row["group"].partition(",")[0]).rows(named=True)
        assert row["count"] == oracle.totals(lines, row["antecedent"] + row["consequent"])[0]


def test_one_customers_habit_is_no_clear_difference():
    lines = stores(noise(0, 500), noise(1, 500), noise(2, 500) + [{100, 101}] * 60)
    who = pl.when(pl.col("sku") >= 100).then(-1).otherwise("order")
    options = {"basket": "order", "item": "sku", "by": "store"}
    assert ow.association_rules(lines, **options).compare(2).table["difference"].count() == 2
    rules = ow.association_rules(lines.with_columns(who=who), **options, customer="who")
    assert rules.table["customers"].to_list() == [1, 1]
    assert rules.compare().headline == "None of 2 rules differs clearly between the groups."


def test_many_groups_of_noise_give_nothing():
    lines = stores(noise(0), noise(1), noise(2)).with_columns(store=pl.col("order") % 60)
    assert not len(ow.association_rules(lines, basket="order", item="sku", by="store"))


def test_segments_are_groups():
    shop = shop_lines(0)
    people = pl.DataFrame({"who": list("abcdef"), "age": [20, 21, 22, 70, 71, 72]})
    segments = ow.find_segments(people, id="who", k=2)
    found, expected = (
        ow.frequent_itemsets(shop, **SHOP, by=by, min_count=2)
        for by in (segments, segments.table["id", "segment"])
    )
    assert_frame_equal(found.table, expected.table)
    assert found.table["group"].n_unique() == 2
    assert found.summary.left_out == {"blank segment": shop["who"].null_count()}


def test_a_groups_rules_are_saved_and_applied(tmp_path):
    shop = shop_lines(0)
    rules = ow.association_rules(shop, **SHOP, by="store", min_count=2)
    rules.save(tmp_path / "model")
    loaded = ow.load(tmp_path / "model")
    assert_frame_equal(loaded.table, rules.table)
    assert_frame_equal(loaded.validate(shop).table, rules.table)
    own = ow.association_rules(shop.filter(store="south"), **SHOP, min_count=2)
    assert_frame_equal(
        loaded.apply([[0], [1, 2]], group="South").table, own.apply([[0], [1, 2]]).table
    )
    for call, message in [
        (lambda: rules.apply([0]), "as in group='north'"),
        (lambda: rules.compare("east"), "no group 'east'"),
        (loaded.compare, "needs the baskets"),
        (own.compare, "have no groups"),
    ]:
        with pytest.raises(ow.ParameterError, match=message):
            call()


def test_a_page_does_not_name_groups_that_are_customers(tmp_path):
    shop = shop_lines(0).with_columns(pl.col("who") + "@shop.example")
    for mine in ow.frequent_itemsets, ow.association_rules:
        found = mine(shop, **SHOP, by="who", min_count=2)
        for is_shown in True, False:
            ow.report(found, tmp_path / "page.html", show_customers=is_shown)
            assert ("@shop" in (tmp_path / "page.html").read_text()) == is_shown


PRODUCTS = pl.DataFrame(
    {"sku": range(5), "name": list("vwxyz"), "aisle": ["tea", "tea", "jam", "oil", None]}
)


@settings(max_examples=10)
@given(shops)
def test_a_level_is_mined_as_if_it_were_the_item(local_engine, shop):
    found = ow.frequent_itemsets(
        shop, **SHOP, labels=PRODUCTS, level="aisle", min_count=1, engine=local_engine
    )
    aisles = dict(PRODUCTS["sku", "aisle"].rows())
    lines = [line | {"sku": aisles.get(line["sku"])} for line in shop.rows(named=True)]
    assert counts_of(found) == oracle.itemsets([x - {None} for x in oracle.contents(lines)], 1)
    for items, *figures in found.table["items", "count", "revenue", "customers"].rows():
        assert tuple(figures) == oracle.totals(lines, items)
    assert found.summary.counts["baskets"] == 40


def test_labels_suit_every_form_and_rules_of_a_level_take_products(tmp_path):
    baskets = [[0, 2], [1, 2], [3]]
    named = ow.association_rules(baskets, labels=PRODUCTS, min_count=1, antecedent="v")
    assert named.table["consequent_labels"].to_list() == [["x"]]
    rules = ow.association_rules(baskets, labels=PRODUCTS, level="aisle", min_count=2)
    rules.save(tmp_path / "model")
    assert ow.load(tmp_path / "model").apply([[1], [2]]).table["item"].to_list() == ["jam", "tea"]
    assert rules.validate([[1, 2], [0]]).table["count"].to_list() == [1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": ["store", "shelf"]}, "one column"),
        ({"by": "shop"}, "'store'"),
        ({"every": "year", "time": None}, "need time="),
        ({"every": "year", "time": "shelf"}, "plain numbers"),
        ({"by": SEGMENTS, "customer": None}, "need customer="),
        ({"by": {"who": ["q"], "kind": [1]}}, "none of the customers"),
        ({"by": {"who": ["a", "a"], "kind": [1, 2]}}, "in two"),
        ({"level": "aisle"}, "labels="),
        ({"level": "isle", "labels": PRODUCTS}, "'aisle'"),
        ({"significant": True, "max_consequent": 2}, "one consequent"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ow.OreworkError, match=message):
        ow.association_rules(shop_lines(0), **SHOP | options)
