"""With no threshold, the rules are those that stand out from chance."""

import math
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from tests.baskets import oracle
from tests.baskets.samples import noise, plant, rules_of

BUNDLE = set(range(100, 140))


def itemsets_of(rules):
    return {frozenset(left + right) for left, right in rules_of(rules)}


@pytest.mark.parametrize("seed", range(5))
def test_noise_gives_nothing_although_large_baskets_hold_everything(seed):
    found = ow.association_rules(noise(seed))
    assert found.headline.startswith("No rule stands out from chance in 3,000 baskets")
    assert found.table.schema == ow.association_rules(plant(noise(0), [9], 20, 0.6)).table.schema


def test_baskets_of_one_size_give_nothing_either():
    chance = random.Random(0)
    assert not len(ow.association_rules([chance.sample(range(12), 5) for _ in range(30_000)]))


@pytest.mark.parametrize(
    "options",
    [{}, {"prune": True}, {"min_lift": 3}, {"max_consequent": 2}, {"consequent": [30, 31]}],
)
def test_no_p_value_certifies_noise(options):
    found = ow.association_rules(
        noise(1), min_count=15, min_confidence=0.1, max_size=3, p_value=True, **options
    )
    assert found.table["p_value"].min() > 0.05
    assert found.headline.endswith("None stands out from chance.")
    assert found._story().finding == "Chance alone could explain every one of these rules."


@pytest.mark.parametrize("seed", range(3))
def test_pairs_match_a_plain_fit_and_test(local_engine, seed):
    # These sizes have a class each, so that the model is the same.
    chance = random.Random(seed)
    baskets = [set(chance.sample(range(14), chance.choice([1, 2, 3, 5, 7]))) for _ in range(500)]
    for basket in baskets[:350]:
        if len(basket) > 1 and 0 in basket and 1 not in basket:
            basket ^= {max(basket), 1}
    presence, expected, real = oracle.rasch(baskets), {}, set()
    for ([left], [right]), (both, a, b) in oracle.rules(baskets, 1, 0, max_size=2).items():
        share = max(sum(p[left] * p[right] for p in presence) / a, b / 500)
        chances = oracle.binomial(both, a, share), oracle.fisher(both, a, b, 500)
        p_value = min(1, max(chances) * 2 * 14 * 13)
        expected[left, right] = (share * a, p_value)
        if p_value <= 0.05:
            real.add(((left,), (right,)))
    options = {"max_size": 2, "p_value": True, "engine": local_engine}
    every = ow.association_rules(baskets, min_count=1, min_confidence=0, **options).table
    for [left], [right], p_value in every["antecedent", "consequent", "p_value"].rows():
        assert p_value == pytest.approx(expected[left, right][1], rel=1e-3)
    found = ow.association_rules(baskets, **options)
    assert set(rules_of(found)) == real != set()
    for rule in found.table.rows(named=True):
        mean = expected[rule["antecedent"][0], rule["consequent"][0]][0]
        hits, misses = rule["count"], rule["antecedent_count"] - rule["count"]
        deviance = hits * math.log(hits / mean) + misses * math.log(misses / (hits + misses - mean))
        assert (rule["expected"], rule["strength"]) == pytest.approx((mean, 2 * deviance), rel=1e-4)


def test_a_longer_rule_must_beat_its_parts(engine):
    baskets = plant(plant(noise(0, 6000), [9], 100, 0.7), [3, 4], 101, 0.9)
    found = ow.association_rules(baskets, engine=engine)
    longer = [rule for rule in rules_of(found) if len(rule[0]) > 1]
    assert ((3, 4), (101,)) in longer
    assert all({*left, *right} == {3, 4, 101} for left, right in longer)
    for (left, right), counts in rules_of(found).items():
        assert counts == tuple(sum({*x} <= y for y in baskets) for x in (left + right, left, right))
    assert found.table["strength"].is_sorted(descending=True)
    assert_frame_equal(found.table, ow.association_rules(baskets).table, check_exact=True)


def test_thresholds_can_narrow_the_significant_rules():
    baskets = plant(plant(noise(0), [9], 100, 0.7), [3, 4], 101, 0.9)
    every = ow.association_rules(baskets).table
    found = ow.association_rules(baskets, significant=True, min_confidence=0.8, min_lift=2).table
    assert_frame_equal(found, every.filter(pl.col("confidence") >= 0.8, pl.col("lift") >= 2))
    assert 0 < len(found) < len(every)
    assert set(rules_of(ow.association_rules(baskets, antecedent=9))) == {((9,), (100,))}
    assert len(ow.association_rules(baskets, significant=False)) >= 500


def test_no_one_product_fills_the_preview():
    baskets = plant(plant(noise(0), [20], 101, 0.5), [21], 102, 0.5)
    for item in range(10, 16):
        baskets = plant(baskets, [item], 100, 1)
    shown = ow.association_rules(baskets).preview(4)
    assert sum(100 in left + right for left, right in shown[:, :2].rows()) == 2


def test_with_thresholds_a_real_rule_leads_those_of_more_leverage():
    found = ow.association_rules(plant(noise(0), [50], 100, 1), min_count=20, max_size=2)
    assert sorted(found.preview(1)[:, :2].row(0)) == [[50], [100]]
    assert 100 not in found.table.sort("leverage")["consequent"][-1]
    assert "“100”" in found._story().finding


def test_one_bundle_of_40_items_needs_no_threshold():
    baskets = noise(0, 500) + [BUNDLE] * 400
    assert {x for x in itemsets_of(ow.association_rules(baskets)) if x <= BUNDLE} == set(
        map(frozenset, oracle.subsets(BUNDLE, [2]))
    )
    for found in ow.association_rules(baskets, min_confidence=0.5), ow.frequent_itemsets(baskets):
        assert found.summary.settings["max_size"] == 2
        assert len(found) >= 780


def test_a_bundle_needs_no_threshold_in_groups_or_with_apriori():
    sales = {"order": [*range(30)] * 40, "sku": sorted([*BUNDLE] * 30), "store": [1, 2] * 600}
    options = {"data": sales, "basket": "order", "item": "sku", "by": "store"}
    assert len(ow.frequent_itemsets(**options)) == 2 * 820
    assert len(ow.frequent_itemsets(**options, algorithm="apriori")) == 2 * 820
    assert len(ow.association_rules(**options, significant=False)) == 2 * 1560


def test_a_low_max_results_is_not_taken_for_a_bundle():
    with pytest.raises(ow.LimitError, match="more than 100 itemsets"):
        ow.frequent_itemsets([list(range(9))] * 5, max_results=100)


def test_the_headline_tells_too_little_data_from_no_pattern():
    few = [["tea", "jam"]] * 5 + [["ham", "egg"]] * 5
    rare = [[number, number + 1] for number in range(1000)]
    for baskets, is_little in (few, True), (rare, True), (noise(0), False):
        assert ("too little data" in ow.association_rules(baskets).headline) == is_little


def test_saved_rules_are_judged_as_before(tmp_path):
    baskets = plant(noise(0), [50], 100, 1)
    for options in {}, {"min_count": 20, "max_size": 2, "p_value": True}:
        found = ow.association_rules(baskets, **options)
        found.save(tmp_path / "model", overwrite=True)
        loaded = ow.load(tmp_path / "model")
        assert_frame_equal(loaded.table, found.table, check_exact=True)
        assert repr(loaded) == repr(found)
