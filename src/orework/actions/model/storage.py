"""Mined rules as the contents of a saved model, and back."""

from dataclasses import asdict

import numpy as np
import polars as pl

from orework.actions.dataset.attributes import Attribute, Attributes
from orework.actions.kernels.measures import Measures
from orework.actions.model import sets
from orework.actions.model.atoms import list_atoms
from orework.actions.model.measures import COUNTS
from orework.actions.model.rules import RuleModel, RuleSet
from orework.kernels.arrays import Csr
from orework.results import validation
from orework.results.models import Contents, SavedModel
from orework.tables import lists

_PRICES = ("cost", "profit")


def to_contents(model: RuleModel) -> Contents:
    """All that `from_saved` needs."""
    terms, metrics = model.rules.compact()
    values = {
        "attributes": [asdict(attribute) for attribute in model.attributes.members],
        "rows": model.row_count,
        "value": model.value,
    }
    items = lists.from_arrays(*terms).to_frame("items")
    return Contents(values, {"terms": items, "rules": metrics})


def from_saved(saved: SavedModel) -> RuleModel:
    """The model, once it is clear that no kernel can stray on it."""
    members, value = saved.value("attributes", list[Attribute]), saved.value("value", float | None)
    saved.require(len(members) > 1 and all(map(_is_valid, members)), "an attribute is malformed")
    targets = [member for member in members if member.kind == "outcome"]
    saved.require(targets == members[-1:], "it has no single target")
    attributes, terms = Attributes(members), saved.table("terms")["items"]
    saved.require(validation.are_sets(terms, attributes.firsts[-2]), "a term is malformed")
    rules = RuleSet(lists.to_csr(terms), saved.table("rules"))
    saved.require(_are_terms(rules.terms, attributes), "a term is malformed")
    _require_metrics(saved, rules.metrics, value)
    pairs = np.array(rules.pairs)
    saved.require(((pairs >= 0) & (pairs < rules.terms.row_count)).all(), "a term is missing")
    saved.require(_are_rules(rules, attributes), "a rule's terms do not fit each other")
    settings = saved.summary.settings  # Format 1 has the thresholds only there.
    thresholds = int(settings["min_count"]), "min_confidence" in settings
    return RuleModel(
        rules, attributes, list_atoms(attributes), saved.count("rows"), value, *thresholds
    )


def _is_valid(attribute: Attribute) -> bool:
    size = len(attribute.values)
    points = {"text": 0, "outcome": 0, "numbers": size, "ranges": size - 1}[attribute.kind]
    return len(attribute.points) == points and (attribute.kind != "outcome" or size == 3)


def _require_metrics(saved: SavedModel, metrics: pl.DataFrame, value: float | None) -> None:
    whole = dict.fromkeys(["before", "after", "count", *COUNTS], pl.Int64)
    saved.require(validation.has_columns(metrics, whole), "a count is not a whole number")
    real = dict.fromkeys([*Measures._fields, *(() if value is None else _PRICES)], pl.Float64)
    are_numbers = all(dtype.is_numeric() for dtype in metrics.dtypes)
    saved.require(are_numbers and validation.has_columns(metrics, real), "a measure is no number")


def _are_terms(terms: Csr, attributes: Attributes) -> bool:
    """Whether each tests an attribute at most once, and never for a missing cell."""
    is_in_order = validation.rows_ascend(terms.offsets, attributes.of_item[terms.values])
    return is_in_order and not np.isin(terms.values, attributes.firsts - 1).any()


def _are_rules(rules: RuleSet, attributes: Attributes) -> bool:
    """Whether the two terms of each rule have the same stable tests."""
    stable = sets.where(rules.terms, ~attributes.is_flexible)
    before, after = (sets.take(stable, index) for index in rules.pairs)
    return np.array_equal(before.offsets, after.offsets) and np.array_equal(
        before.values, after.values
    )
