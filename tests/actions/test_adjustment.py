"""Adjusted effects, overlap, leaks and risk, on tables whose truth is known."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import orework as ow
from benchmarks.actions.confounded import DESIGNS, GIFT, generate
from orework.actions.dataset.binning import Sketch
from orework.results.models import Contents
from tests.actions import oracle
from tests.actions.samples import CHURN, customers, mine, random_rows, rules_of

TELCO = {"target": "Churn", "undesired": "Yes", "desired": "No"}


def gift(rules):
    return rules.table.filter(rule=GIFT).row(0, named=True)


def changed(rules):
    return set(rules.table["changes"].explode().drop_nulls().struct["attribute"])


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_the_estimator_against_its_definition(seed):
    rows = random_rows(seed, 45)  # Too few for an interaction or a leak.
    found = rules_of(mine(rows).table.drop_nulls("adjusted_effect"), ["adjusted_effect"])
    wanted = {rule: oracle.adjusted_effect(rows, rule, "good") for rule in found}
    wanted = {rule: effect for rule, effect in wanted.items() if effect is not None}
    assert len(wanted) > 10
    assert {rule: found[rule][0] for rule in wanted} == pytest.approx(wanted, abs=5e-4)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_placebo_is_dropped_and_a_true_effect_is_measured(design):
    table, roles, _ = generate(design, 0, seed=1)
    assert changed(ow.action_rules(table, **roles, max_size=2)) == {"plan"}
    table, roles, _ = generate(design, 0.1, seed=2)
    found = gift(ow.action_rules(table, **roles, max_size=2))
    assert found["adjusted_effect"] == pytest.approx(0.1, abs=0.03)
    assert design == "none" or found["effect"] > 0.15


def test_intervals_cover_the_truth():
    covered = []
    for seed, design in enumerate(["one column", "several columns", "interaction"] * 15):
        table, roles, _ = generate(design, 0.1, seed, rows=5000)
        rules = ow.action_rules(table, **roles, max_size=2, min_count=5, min_confidence=0).table
        areas = rules.filter(pl.col("rule").str.starts_with(f"{GIFT} if area"))
        covered += ((areas["adjusted_low"] < 0.1) & (areas["adjusted_high"] > 0.1)).to_list()
    assert len(covered) == 180
    assert 0.9 < np.mean(covered) < 0.99


def test_an_effect_that_confounding_hides_is_found():
    table, roles, _ = generate("one column", -0.1, seed=3)
    rules = ow.action_rules(table, **roles)
    found = rules.table.filter(rule="gift: yes -> no").row(0, named=True)
    assert found["effect"] < -0.1
    assert found["adjusted_effect"] == pytest.approx(0.1, abs=0.03)
    assert not rules.table["rule"].str.contains(GIFT).any()
    assert f"{GIFT!r} seems to add" in repr(rules.summary)


def test_a_control_is_held_equal_but_never_tested():
    table, roles, _ = generate("step in a number", 0, seed=4)
    roles |= {"stable": "area", "min_confidence": 0}
    blind, seeing = (ow.action_rules(table, **roles | {"control": c}) for c in [(), "tenure"])
    assert rules_of(seeing.table) == rules_of(blind.table)
    assert gift(blind)["adjusted_low"] > 0.2
    assert gift(seeing)["adjusted_low"] < 0 < gift(seeing)["adjusted_high"]
    checked = seeing.validate(generate("step in a number", 0, seed=5)[0])
    assert gift(checked)["effect_low"] > 0.2
    assert not gift(checked)["confirmed"]
    assert gift(checked)["mined_adjusted_effect"] == gift(seeing)["adjusted_effect"]


@pytest.mark.parametrize("start", [20_240_000, 1.7e9, -1e12])
def test_large_numbers_that_lie_close_together_are_held_equal(start):
    table, roles, _ = generate("step in a number", 0, seed=4)
    rules = ow.action_rules(table.with_columns(pl.col("tenure") + start), **roles, max_size=1)
    assert changed(rules) == {"plan"}


def test_a_sketch_is_the_same_for_any_blocks():
    numbers = np.append(np.random.default_rng(0).normal(size=40_000), [0, 1e300])

    def sketch(part):
        return Sketch.of(*np.unique(part, return_counts=True))

    whole = sketch(numbers)
    assert 4000 < len(whole.numbers) <= 8192
    assert whole.counts.sum() == len(numbers)
    for edges in [[0, 100], 3, 20]:
        np.testing.assert_equal(Sketch.merge([*map(sketch, np.array_split(numbers, edges))]), whole)


def test_the_default_leaves_a_margin_for_bias():
    def found(stayed, **options):
        left = np.append(np.arange(1000) >= 500, np.arange(1000) >= stayed)
        table = {"gift": np.arange(2000) >= 1000, "left": left}
        goal = {"target": "left", "undesired": True, "desired": False}
        return len(ow.action_rules(table, **goal, flexible="gift", **options))

    # These lie 2.2 and 2.9 standard errors above zero, and two rules are tried.
    assert (found(550, adjust=False), found(550), found(565)) == (1, 0, 1)


def test_a_report_counts_each_customer_once_by_risk():
    table = customers(2000)
    for options in [{}, {"value": 1, "costs": {"plan": 9}, "flexible": "plan"}]:
        advice = ow.action_rules(table, **CHURN | options).advise(table, n=3)
        [section] = [each for each in advice._story().sections if "risk" in each.heading]
        bars = {label[0]: bar[0] for label, bar in section.charts[0].rows}
        risks = advice.table.unique("id")["risk"]
        assert (sum(bars.values()), bars["0% to 10%"]) == (2000, (risks < 0.1).sum())
    assert "each has only a risk" in advice.headline


@pytest.mark.parametrize("cause", [pl.col("age") > 41, pl.col("seats") == 2], ids=str)
def test_a_change_without_comparable_customers_is_not_advised(cause):
    table = customers(4000).with_columns(
        gift=cause,
        left=pl.when(cause & (pl.col("support") == "full")).then(pl.lit("no")).otherwise("left"),
    )
    roles = {"stable": ["age", "seats"], "flexible": "gift", "min_confidence": 0}
    rules = ow.action_rules(table, **CHURN | roles)
    assert rules.table["effect_low"].max() > 0
    found = rules.table.filter(rule="gift: false -> true").row(0, named=True)
    assert (found["adjusted_effect"], found["uplift"]) == (None, None)
    assert found["overlap"] < 0.1
    assert rules.advise(table).table["action"].is_null().all()


@pytest.mark.parametrize("kind", ["flag", "number", "blank", "some"])
def test_a_leak_is_named_and_advised_only_on_trust(kind):
    table, noise = customers(4000), np.random.default_rng(1).random(4000)
    has_left = (pl.col("left") == "yes") ^ pl.Series(noise < 0.02)
    leak = {
        "flag": has_left,
        "number": has_left + pl.Series(noise),
        "blank": pl.when(has_left).then("age"),
        "some": (pl.col("left") == "yes") & pl.Series(noise < 0.6),
    }
    table, roles = table.with_columns(calls=leak[kind]), CHURN | {"flexible": ["plan", "calls"]}
    rules = ow.action_rules(table, **roles)
    assert "'calls' all but decides the outcome" in repr(rules.summary)
    assert "likely leak of the outcome: 'calls'" in repr(rules)
    assert not rules.table["rule"].str.contains("calls").any()
    assert rules.table["adjusted_effect"][0] == pytest.approx(0.3, abs=0.04)
    every = ow.action_rules(table, **roles, min_confidence=0)
    assert every.table["rule"].str.contains("calls").any()
    advice = every.advise(table).table
    assert not advice["rule"].str.contains("calls").any()
    assert advice["risk"].max() < 0.5
    trusted = ow.action_rules(table, **roles, trust="CALLS")
    assert "leak" not in repr(trusted.summary)
    assert kind == "blank" or "calls" in changed(trusted)


@pytest.mark.parametrize("design", ["interaction", "skewed number", "with 200 shops"])
def test_every_customer_gets_a_calibrated_risk(design):
    table, roles, chances = generate(design, 0.1, seed=6, rows=40_000)
    advice = ow.action_rules(table[:20_000], **roles, max_size=1).advise(table[20_000:]).table
    risks, chances = advice["risk"].to_numpy(), chances[20_000:]
    assert advice["id"].to_list() == list(range(20_000))
    assert 0 < advice["action"].null_count() < 20_000
    assert np.abs(risks - chances).mean() < 0.04
    for fifth in np.array_split(np.argsort(risks), 5):
        assert risks[fifth].mean() == pytest.approx(chances[fifth].mean(), abs=0.025)


def test_rows_beyond_the_sample_count_alike_on_every_engine(engine):
    table, roles, _ = generate("step in a number", 0.1, seed=7, rows=120_000)
    rules, here = (
        ow.action_rules(table, **roles, max_size=2, engine=on) for on in (engine, "local")
    )
    assert_frame_equal(rules.table, here.table, check_exact=True)
    assert gift(rules)["adjusted_effect"] == pytest.approx(0.1, abs=0.012)
    assert gift(rules)["adjusted_high"] - gift(rules)["adjusted_low"] < 0.015
    assert_frame_equal(rules.advise(table[:99]).table, here.advise(table[:99]).table)


def test_equal_rows_beyond_the_sample_all_count():
    table, roles, _ = generate("one column", 0.1, seed=8, rows=400_000)
    found = gift(ow.action_rules(table, **roles, max_size=1))
    assert found["adjusted_effect"] == pytest.approx(0.1, abs=0.007)
    assert found["adjusted_high"] - found["adjusted_low"] < 0.009


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("bases", pl.col("size") - 1),
        ("bases", pl.col("column") - 1),
        ("bases", pl.col("features").list.head(1)),
        ("coefficients", pl.col("coefficient") / 0),
    ],
)
def test_a_risk_that_kernels_could_stray_on_is_refused(tmp_path, table, column):
    rules = ow.action_rules(customers(300), **CHURN)
    kept, tables = rules._contents()
    rules._contents = lambda: Contents(kept, tables | {table: tables[table].with_columns(column)})
    rules.save(tmp_path / "model")
    with pytest.raises(ow.InputError, match=r"damaged: .*risk is malformed"):
        ow.load(tmp_path / "model")


def test_device_protection_on_telco_is_explained_by_the_other_columns(public_data):
    path = public_data / "decisions" / "Telco-Customer-Churn.csv"
    roles = TELCO | {"stable": ["tenure", "InternetService", "Contract"], "value": 500}
    assert not len(ow.action_rules(path, **roles, flexible="DeviceProtection"))
    rules = ow.action_rules(path, **roles, flexible="DeviceProtection", min_confidence=0)
    found = rules.table.filter(rule="DeviceProtection: No -> Yes").row(0, named=True)
    assert found["effect"] == pytest.approx(0.166, abs=0.001)
    assert found["adjusted_low"] < -0.01 < found["adjusted_high"]
    advice = ow.action_rules(path, **roles, flexible="OnlineSecurity").advise(path).table
    assert set(advice["action"]) == {"OnlineSecurity: No -> Yes", None}
    assert advice["risk"].mean() == pytest.approx(1869 / 7043, abs=0.001)
