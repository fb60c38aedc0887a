"""A set of rules, and its saved form."""

from typing import NamedTuple

import polars as pl

from orework.baskets.algorithm.measures import COUNT_COLUMNS, measured
from orework.baskets.dataset.items import Items
from orework.engine import Engine
from orework.lattice.search import Found
from orework.results import validation
from orework.results.models import SavedModel

_SIDES = ["antecedent", "consequent"]


class RuleSet(NamedTuple):
    """Rules that hold codes and counts, their items, and the numbers of baskets and of tests."""

    found: Found
    items: Items
    basket_count: int
    tests: int | None


def from_saved(saved: SavedModel, engine: Engine) -> RuleSet:
    """The rules, once it is clear that no kernel can stray on them."""
    items, rules = saved.table("items"), saved.table("rules")[[*_SIDES, *COUNT_COLUMNS]]
    basket_count = saved.count("baskets")
    tests = None if saved.value("tests", int | None) is None else saved.count("tests")
    saved.require("prune" in saved.summary.settings, "its summary lacks a setting")
    saved.require(validation.are_items(items), "its items are unsound")
    are_sets = all(validation.are_sets(rules[side], len(items)) for side in _SIDES)
    is_one_type = rules["antecedent"].dtype == rules["consequent"].dtype
    saved.require(are_sets and is_one_type, "a side of a rule is no set of its items")
    saved.require(_are_counts(rules, basket_count), "a rule's counts do not fit each other")
    found = measured(Found(engine.spread([rules]), len(rules)), basket_count, engine.threads)
    return RuleSet(found, Items.from_table(items), basket_count, tests)


def _are_counts(rules: pl.DataFrame, basket_count: int) -> bool:
    if not validation.has_columns(rules, dict.fromkeys(COUNT_COLUMNS, pl.Int64)):
        return False
    both, antecedent, consequent = (rules[name].to_numpy() for name in COUNT_COLUMNS)
    fits = (both > 0) & (both <= antecedent) & (both <= consequent)
    return bool((fits & (antecedent - both <= basket_count - consequent)).all())
