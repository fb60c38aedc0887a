"""The stored examples of format 2 open with the parts that it added, and answer as they did."""

from datetime import date
from pathlib import Path

import pytest

import orework as ow
from orework.results.models import SavedModel

STORED = Path(__file__).with_name("stored")


def load(kind):
    path = STORED / f"{kind}-v2"
    assert SavedModel.open(path).manifest["version"] == 2
    return ow.load(path)


def test_rules_keep_their_groups_and_revenue():
    rules = load("rules")
    first = rules.table["group", "antecedent", "consequent", "count", "revenue", "customers"].row(0)
    assert (len(rules), first) == (24, ("north", ["cake"], ["tea"], 16, 176.0, 4))
    offers = rules.apply([["tea"]], group="north")
    assert offers.table["item", "lift"].rows() == [("jam", 2.0), ("cake", 1.0)]


def test_a_recommender_keeps_its_trends_and_repeats():
    lists = load("recommender").recommend(users=[9], n=3, include_seen=True).table
    assert lists["item"].to_list() == ["milk", "oats", "jam"]
    assert lists["score"].to_list() == pytest.approx([10.834, 10.834, 8.582], abs=1e-3)


def test_segments_keep_their_names_and_take_order_lines():
    found = load("segments")
    assert found.segments["name", "revenue", "products", "stability"].rows() == [
        ("lapsed small spenders", 128.0, [], 1.0),
        ("active regulars", 832.0, ["cake"], 1.0),
    ]
    assert found.means.rows() == [(0, 83.25, 2.0, 8.0), (1, 3.0, 8.0, 104.0)]
    lines = {"who": [1], "order": [1], "day": [date(2024, 2, 1)], "paid": [4.0]}
    row = found.predict(lines, as_of=found.as_of).table["segment", "recency", "distance"].row(0)
    assert row == pytest.approx((0, 87, 0.3462), abs=1e-4)


def test_action_rules_keep_their_adjusted_effects_and_risks():
    advice = load("actions").advise({"plan": ["month", "year"], "age": [30, 60]}).table
    assert advice["action"].to_list() == ["plan: month -> year", None]
    assert advice["adjusted_effect"][0] == pytest.approx(0.4928, abs=1e-4)
    assert advice["risk"].to_list() == pytest.approx([0.5596, 0.0687], abs=1e-4)
