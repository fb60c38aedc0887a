import math
from fractions import Fraction
from itertools import product

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import orework as ow
from tests.baskets import oracle
from tests.baskets.samples import SIX, dense, lines, random_baskets, rules_of, sparse, tiny

percents = st.sampled_from([0, 25, 50, 60, 80, 100])


@settings(max_examples=200)
@given(
    tiny,
    st.integers(1, 3),
    percents,
    st.integers(1, 3),
    st.none() | st.integers(2, 4),
    st.booleans(),
)
def test_rules_match_brute_force(local_engine, baskets, min_count, percent, most, max_size, prune):
    options = {"min_count": min_count, "max_consequent": most, "max_size": max_size}
    found = ow.association_rules(
        **lines(baskets), **options, min_confidence=percent / 100, prune=prune, engine=local_engine
    )
    expected = oracle.rules(baskets, **options, min_confidence=Fraction(percent, 100))
    assert rules_of(found) == (oracle.pruned(expected) if prune else expected)


@settings(max_examples=10)
@given(sparse | dense, st.integers(2, 5), percents)
def test_larger_inputs_match_brute_force(local_engine, baskets, min_count, percent):
    found = ow.association_rules(
        baskets, min_count=min_count, min_confidence=percent / 100, engine=local_engine
    )
    assert rules_of(found) == oracle.rules(baskets, min_count, Fraction(percent, 100))


@pytest.mark.parametrize(("most", "prune"), [(1, False), (2, True)])
@settings(max_examples=2)
@given(sparse | dense, st.integers(3, 5), percents)
def test_spark_matches_brute_force_and_the_local_rows(
    spark, most, prune, baskets, min_count, percent
):
    options = {"min_count": min_count, "min_confidence": percent / 100, "max_consequent": most}
    found = ow.association_rules(**lines(baskets), **options, prune=prune, engine=spark)
    expected = oracle.rules(baskets, min_count, Fraction(percent, 100), most)
    assert rules_of(found) == (oracle.pruned(expected) if prune else expected)
    local = ow.association_rules(**lines(baskets), **options, prune=prune)
    assert_frame_equal(found.table, local.table, check_exact=True)


@settings(max_examples=100)
@given(tiny | sparse, st.data(), st.integers(1, 2))
def test_constraints_keep_exactly_the_rules_that_meet_them(local_engine, baskets, data, most):
    items = st.sampled_from(sorted({item for basket in baskets[:12] for item in basket}))
    wanted, excluded = (
        data.draw(st.sets(items, min_size=1, max_size=3)),
        data.draw(st.sets(items, max_size=2)),
    )
    options = {"min_count": 2, "min_confidence": 0.25, "max_consequent": most}
    found = ow.association_rules(
        baskets, **options, consequent=wanted, exclude=excluded, engine=local_engine
    )
    assert rules_of(found) == {
        (left, right): counts
        for (left, right), counts in oracle.rules(baskets, **options).items()
        if set(right) <= wanted and not excluded & {*left, *right}
    }
    assert found.summary.counts["baskets"] == len(baskets)


@settings(max_examples=30)
@given(tiny | dense, st.data(), st.integers(1, 2))
def test_antecedent_keeps_exactly_the_rules_that_start_from_it(local_engine, baskets, data, most):
    baskets = baskets[:200]
    items = st.sets(st.sampled_from(sorted({x for basket in baskets for x in basket})), min_size=1)
    starts, ends = data.draw(items), data.draw(st.none() | items)
    options = {"min_count": 2, "min_confidence": 0.25, "max_consequent": most}
    found = ow.association_rules(
        baskets, **options, antecedent=starts, consequent=ends, engine=local_engine
    )
    assert rules_of(found) == {
        (left, right): counts
        for (left, right), counts in oracle.rules(baskets, **options).items()
        if set(left) <= starts and set(right) <= (ends or set(right))
    }


@pytest.mark.parametrize("ignore_case", [False, True])
def test_one_cart_gets_the_offers_that_it_gets_among_others(ignore_case):
    baskets = [["Tea" if item == 3 else str(item) for item in basket] for basket in SIX]
    rules = ow.association_rules(baskets, min_count=1, ignore_case=ignore_case)
    carts = [["1"], ["2", "6", "2"], [" 1"], ["1.0"], [1], ["1", "new"], ["new"], ["TEA"]]
    for cart, exclude in product([*carts, list("12456")], [["2", "tea"], None]):
        alone, among_others = (rules.apply(x, n=3, exclude=exclude) for x in (cart, [cart, cart]))
        assert_frame_equal(alone.table, among_others.table.filter(basket=0))
        assert alone.summary.notes == among_others.summary.notes


def test_an_excluded_offer_makes_room_for_the_next():
    rules, carts = ow.association_rules(SIX, min_count=1, min_confidence=0), [[2], [1], [1, 6]]
    offers = rules.apply(carts, n=2, exclude=[2, 5]).table["basket", "item"].rows()
    assert offers == [
        (number, item)
        for number, cart in enumerate(carts)
        for item in [x for x, _ in oracle.offers(rules_of(rules), cart) if x not in (2, 5)][:2]
    ]


def test_a_consequent_keeps_the_search_out_of_what_cannot_lead_to_it():
    others = [[item for item in range(60) if item != missing] for missing in range(60)]
    found = ow.association_rules([*others, [98, 99]], min_count=1, consequent=99)
    assert list(rules_of(found)) == [((98,), (99,))]


@settings(max_examples=50)
@given(tiny | dense)
def test_measures_follow_their_definitions(baskets):
    baskets = baskets[:300]
    table = ow.association_rules(
        baskets, min_count=1, min_confidence=0, max_size=2, p_value=True
    ).table
    total = len(baskets)
    for rule in table.iter_rows(named=True):
        counts = rule["count"], rule["antecedent_count"], rule["consequent_count"]
        both, left, right = (Fraction(count, total) for count in counts)
        assert rule["support"] == float(both)
        assert rule["confidence"] == float(both / left)
        assert rule["lift"] == float(both / left / right)
        assert rule["leverage"] == float(both - left * right)
        assert rule["conviction"] == (
            float((1 - right) / (1 - both / left)) if both < left else math.inf
        )
        items = len({item for basket in baskets for item in basket})
        least = min(1, oracle.fisher(*counts, total) * 2 * items * (items - 1))
        assert least * (1 - 1e-9) <= rule["p_value"] <= 1


def test_confidence_and_lift_exactly_on_their_thresholds_pass():
    baskets = [["a", "b"]] * 4 + [["a"]] + [["b"]] * 4 + [["c"]] * 2
    found = ow.association_rules(baskets, min_count=1, min_confidence=0.8, min_lift=1.1)
    assert found.table["antecedent", "confidence", "lift"].rows() == [(["a"], 0.8, 1.1)]
    assert len(ow.association_rules(baskets, min_count=1, min_confidence=0.8, min_lift=1.1001)) == 0


def test_min_lift_counts_towards_the_chosen_threshold_and_max_results():
    baskets = random_baskets(5, 3000, 40, 8)
    found = ow.association_rules(baskets, min_lift=3)
    assert len(found) >= 500
    every = ow.association_rules(baskets, min_count=found.summary.settings["min_count"]).table
    assert_frame_equal(found.table, every.filter(pl.col("lift") >= 3))
    assert len(ow.association_rules(baskets, min_lift=3, max_results=len(found))) == len(found)


def test_the_preview_is_the_pruned_rules_by_falling_leverage(engine):
    baskets = random_baskets(2, 300, 12, 6)
    preview = ow.association_rules(baskets, min_count=5, engine=engine).preview(8)
    best = ow.association_rules(baskets, min_count=5, prune=True).table
    assert best["leverage"].is_sorted(descending=True)
    assert_frame_equal(preview, best.head(8).select(preview.columns))


def test_with_only_a_confidence_a_readable_support_is_chosen(local_engine):
    baskets = random_baskets(5, 3000, 40, 8)
    found = ow.association_rules(baskets, min_confidence=0.5, engine=local_engine)
    chosen = found.summary.settings["min_count"]
    assert len(oracle.rules(baskets, chosen + 1, 0.5)) < 500 <= len(found)
    assert rules_of(found) == oracle.rules(baskets, chosen, 0.5)


@settings(max_examples=100)
@given(
    tiny,
    st.lists(st.lists(st.integers(0, 9), max_size=6), min_size=1, max_size=5),
    st.integers(1, 4),
)
def test_offers_match_brute_force(local_engine, baskets, carts, n):
    carts.append([1])
    rules = ow.association_rules(baskets, min_count=1, min_confidence=0.25, engine=local_engine)
    expected = [
        (number, item, rank, confidence)
        for number, cart in enumerate(carts)
        for rank, (item, confidence) in enumerate(oracle.offers(rules_of(rules), cart)[:n], 1)
    ]
    assert rules.apply(carts, n=n).table["basket", "item", "rank", "confidence"].rows() == expected


def test_offers_take_order_lines_match_text_with_numbers_and_carry_labels(engine):
    sales = pl.DataFrame({"order": [1, 1, 2, 2], "sku": [7, 8, 7, 8], "name": ["tea", "jam"] * 2})
    rules = ow.association_rules(
        sales, basket="order", item="sku", label="name", min_count=2, engine=engine
    )
    carts = pl.DataFrame({"cart": ["10", "9", "10", "3"], "sku": ["7", "8", "new", "new"]})
    offers = rules.apply(carts, basket="cart", item="sku").table
    assert offers["basket", "item", "label", "antecedent_labels"].rows() == [
        ("9", 7, "tea", ["jam"]),
        ("10", 8, "jam", ["tea"]),
    ]


def test_rules_that_ignore_case_do_so_when_they_are_applied(tmp_path):
    baskets = [["Tea", "Jam"]] * 2
    ow.association_rules(baskets, min_count=2, ignore_case=True).save(tmp_path / "model")
    assert ow.load(tmp_path / "model").apply(["TEA"]).table["item"].to_list() == ["jam"]
    exact = ow.association_rules(baskets, min_count=2)
    assert exact.apply(["TEA"], ignore_case=True).table["item"].to_list() == ["Jam"]
    assert "never met 1 of the carts' items, such as 'TEA'" in exact.apply(["TEA"]).headline


def test_longer_consequents_are_held_to_max_results(local_engine):
    options = {"min_count": 1, "max_consequent": 7, "engine": local_engine}
    total = 3**8 - 2**9 + 1
    assert len(ow.association_rules([list(range(8))], **options, max_results=total)) == total
    with pytest.raises(ow.LimitError):
        ow.association_rules([list(range(8))], **options, max_results=total - 1)


def test_longer_consequents_of_one_long_basket_are_refused():
    with pytest.raises(ow.LimitError, match="more than 50,000,000 rules"):
        ow.association_rules([list(range(17))], min_count=1, max_consequent=9)


def test_no_rules_keep_their_columns_and_can_be_applied(local_engine):
    options = {"p_value": True, "prune": True, "max_consequent": 2, "engine": local_engine}
    found = ow.association_rules(SIX, min_count=7, **options)
    assert found.table.schema == ow.association_rules(SIX, min_count=1, **options).table.schema
    assert "Try a lower min_support or min_confidence" in repr(found)
    assert len(found.apply(SIX).table) == 0


def test_a_spark_frame_is_mined_where_it_is_and_gives_one_back(spark):
    frame = spark.createDataFrame(lines(SIX)["data"].cast(pl.Int64).to_arrow()).repartition(3)
    found = ow.association_rules(frame, basket="basket", item="item", min_support=0.5)
    assert found.summary.settings["engine"] == "spark"
    rows = found.to_spark().select("antecedent", "consequent").collect()
    assert {(tuple(left), tuple(right)) for left, right in rows} == set(oracle.rules(SIX, 3, 0.5))


def test_rules_that_would_explode_name_the_settings():
    with pytest.raises(ow.LimitError, match=r"more than 50,000,000 rules.\nRaise min_support"):
        ow.association_rules([list(range(50))], min_count=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_confidence": 80}, r"in \[0, 1\], but got 80.\nFor 80%, pass min_confidence=0.8"),
        ({"max_size": 1}, "max_size is a whole number of at least 2"),
        ({"min_lift": -1}, "min_lift is a number of at least 0"),
        ({"consequent": "11"}, "names '11', but no item is called so.\nThe closest: '1'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ow.ParameterError, match=message):
        ow.association_rules(SIX, **options)
