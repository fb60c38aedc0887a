"""Every method against brute force, on tables with missing cells and a third class."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import orework as ow
from orework.actions.algorithm.vote import assign_splits
from orework.actions.model import measures
from orework.actions.params import Confidences, SearchParams
from tests.actions import oracle
from tests.actions.samples import (
    FLEXIBLE,
    OUTCOMES,
    STABLE,
    frame,
    mine,
    random_rows,
    rules_of,
    tables,
)

methods = st.sampled_from(["aar", "aras", "sargs"])
percents = st.sampled_from([0, 0, 25, 40, 50, 100])
sizes = st.sampled_from([None, None, 1, 2, 3])


def expected(method, rows, min_count=1, percent=0):
    return oracle.mine(method, rows, STABLE, FLEXIBLE, OUTCOMES, min_count, Fraction(percent, 100))


def lers_of(table):
    return {
        (frozenset(tuple(each.values()) for each in conditions), decision): (count, cover)
        for conditions, decision, count, cover in table[
            "conditions", "decision", "count", "cover"
        ].rows()
    }


@settings(max_examples=60)
@given(tables, st.integers(1, 3), percents, sizes)
def test_lers(local_engine, rows, min_count, percent, max_size):
    options = {"min_count": min_count, "min_confidence": percent / 100, "max_size": max_size}
    table = ow.classification_rules(frame(rows), target="d", **options, engine=local_engine).table
    assert len(lers_of(table)) == len(table)
    assert lers_of(table) == {
        rule: (hits, cover)
        for rule, (hits, cover) in oracle.lers(rows, STABLE + FLEXIBLE).items()
        if hits >= min_count and 100 * hits >= percent * cover and len(rule[0]) <= (max_size or 9)
    }


@pytest.mark.parametrize("method", ["aar", "aras", "sargs"])
@settings(max_examples=60)
@given(tables, st.sampled_from([1, 1, 2]), percents, sizes, st.booleans())
def test_action_rules(local_engine, method, rows, min_count, percent, max_size, adjust):
    options = {"min_count": min_count, "min_confidence": percent / 100, "max_size": max_size}
    table = mine(rows, method=method, **options, adjust=adjust, engine=local_engine).table
    wanted = expected(method, rows, min_count, percent)
    assert rules_of(table) == {r: n for r, n in wanted.items() if len(r) <= (max_size or 9)}
    for rule, found in rules_of(table, ["count", "confidence", "effect"]).items():
        counts, effect = wanted[rule], oracle.effect(rows, rule, "good")
        assert found == tuple(
            map(float, [oracle.support(counts), oracle.confidence(counts), effect])
        )
    uplifts = table["adjusted_effect" if adjust else "effect"] * table["before_cover"] / len(rows)
    assert table["uplift"].to_list() == pytest.approx(uplifts.to_list())
    assert table["uplift"].is_sorted(descending=True, nulls_last=True)


@settings(max_examples=40)
@given(tables, percents, percents, st.booleans())
def test_sides_and_keep(rows, before, after, keep):
    options = {"min_before_confidence": before / 100, "min_after_confidence": after / 100}
    assert rules_of(mine(rows, **options, keep=keep).table) == {
        rule: (hits, cover, after_hits, after_cover)
        for rule, (hits, cover, after_hits, after_cover) in expected("aar", rows).items()
        if 100 * hits >= before * cover and 100 * after_hits >= after * after_cover
        if keep or all(u != v for name, u, v in rule if name in FLEXIBLE)
    }


@settings(max_examples=40)
@given(tables, methods)
def test_pruning(rows, method):
    effects = {rule: oracle.effect(rows, rule, "good") for rule in expected(method, rows)}
    found = rules_of(mine(rows, method=method, prune=True, adjust=False).table)
    assert set(found) == oracle.pruned(effects)
    adjusted = rules_of(mine(rows, method=method).table.fill_null(-2), ["adjusted_effect"])
    found = rules_of(mine(rows, method=method, prune=True).table)
    assert set(found) == oracle.pruned({rule: effect for rule, (effect,) in adjusted.items()})


@settings(max_examples=50)
@given(tables, methods, st.integers(1, 4), st.integers(1, 3), percents, st.booleans())
def test_the_vote(local_engine, rows, method, splits, min_count, percent, is_literal):
    splits, least = min(splits, len(rows)), Fraction(percent, 100)
    options = {"method": method, "vote": splits, "shuffle": False, "engine": local_engine}
    options |= {"min_count": min_count, "min_confidence": percent / 100}
    options["vote_support"] = "literal" if is_literal else "scaled"
    winners = oracle.vote(
        method, rows, STABLE, FLEXIBLE, OUTCOMES, splits, min_count, least, is_literal
    )
    found = rules_of(mine(rows, **options, recount=False).table, ["votes", "count", "confidence"])
    assert found == {rule: pytest.approx(figures) for rule, figures in winners.items()}
    counted = {rule: oracle.counts(rows, rule, *OUTCOMES) for rule in winners}
    assert rules_of(mine(rows, **options).table) == {
        rule: counts
        for rule, counts in counted.items()
        if oracle.support(counts) >= min_count and oracle.confidence(counts) >= least
    }


@settings(max_examples=30)
@given(tables, tables, methods)
def test_validation(local_engine, rows, others, method):
    rules = mine(rows, method=method, engine=local_engine)
    table = rules.validate(frame(others)).table
    assert table["rule"].equals(rules.table["rule"])
    assert rules_of(table) == {
        rule: oracle.counts(others, rule, *OUTCOMES) for rule in rules_of(rules.table)
    }
    assert table["effect"].is_null().equals(table["before_cover"] * table["after_cover"] == 0)


def best_rules(rules, row, most):
    is_adjusted = "adjusted_low" in rules.table
    table = rules.table.filter(rules.table["adjusted_low" if is_adjusted else "effect"] > 0)
    low = "adjusted_low" if is_adjusted else "effect_low"
    table = table.sort(low, descending=True, maintain_order=True)
    best = {}
    for rule, (text,) in rules_of(table, ["rule"]).items():
        if oracle.rows_of([row], oracle.before_term(rule)):
            best.setdefault(frozenset(atom for atom in rule if atom[1] != atom[2]), text)
    return list(best.values())[:most]


@settings(max_examples=30)
@given(tables, tables, methods, st.integers(1, 4), st.booleans())
def test_advice(local_engine, rows, others, method, most, adjust):
    rules = mine(rows * 9, method=method, adjust=adjust, engine=local_engine)
    no_rule = [(None, None)] if adjust else []
    assert rules.advise(frame(others).drop("d"), n=most).table["id", "rank", "rule"].rows() == [
        (number, rank, text)
        for number, row in enumerate(others)
        for rank, text in list(enumerate(best_rules(rules, row, most), 1)) or no_rule
    ]


def test_advice_from_more_rules_than_one_lane_holds():
    random = np.random.default_rng(3)
    rows = [
        {name: f"v{value}" for name, value in zip("stfg", random.integers(0, 7, 4), strict=True)}
        | {"d": OUTCOMES[random.integers(2)]}
        for _ in range(700)
    ]
    rules = mine(rows, max_size=2, adjust=False)
    advice = rules.advise(frame(rows[:4]), n=50).table
    assert advice["rule"].to_list() == [
        text for row in rows[:4] for text in best_rules(rules, row, 50)
    ]
    assert len(rules) > 2000


@pytest.mark.parametrize(
    "options", [{}, {"method": "aras"}, {"vote": 3, "prune": True}, {"min_count": None}], ids=str
)
def test_every_engine_gives_the_same_rows_in_the_same_order(engine, options):
    rows = random_rows(1, 60)
    table = mine(rows, **options, engine=engine).table
    assert len(table)
    assert_frame_equal(table, mine(rows, **options, threads=1).table, check_exact=True)
    if "vote" not in options and "min_count" not in options:
        assert rules_of(table) == expected(options.get("method", "aar"), rows)


def test_lers_on_every_engine(engine):
    rows = random_rows(3, 30)
    table = ow.classification_rules(frame(rows), target="d", min_count=1, engine=engine).table
    assert lers_of(table) == oracle.lers(rows, STABLE + FLEXIBLE)


def test_many_equal_rows_all_count(local_engine):
    rows = random_rows(5, 25)
    repeated = frame(rows)[np.tile(np.arange(25), 12_001)]
    options = {"target": "d", "undesired": "bad", "desired": "good", "engine": local_engine}
    found = ow.action_rules(
        repeated, stable=STABLE, flexible=FLEXIBLE, min_count=1, min_confidence=0, **options
    )
    assert rules_of(found.table) == {
        rule: tuple(12_001 * count for count in counts)
        for rule, counts in expected("aar", rows).items()
    }


def test_a_confidence_is_compared_exactly_where_floats_cannot_tell():
    big = 10**9
    entries = [[big + 1, big], [big, big], [big - 1, big], [2 * big, 2 * big], [0, 0]]
    least = Confidences(Fraction(1, 2))
    assert measures.are_confident(list(np.array(entries)), least, np.arange(2)).tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize("splits", [1, 2, 7])
def test_a_shuffle_gives_near_equal_splits_that_depend_on_the_seed(splits):
    def dealt(seed):
        return assign_splits(np.arange(1000), 1000, SearchParams(vote=splits, seed=seed))

    assert np.ptp(np.bincount(dealt(0), minlength=splits)) <= 1
    assert len(set(dealt(0)[::splits])) == splits
    assert (dealt(0) != dealt(1)).any() == (splits > 1)
