"""Mined rules as the contents of a saved model, and back."""

from dataclasses import asdict
from functools import partial

import numpy as np
import polars as pl

from orework.actions.dataset.attributes import Attribute, Attributes
from orework.actions.kernels.measures import Measures
from orework.actions.kernels.pairs import OPEN, Atoms
from orework.actions.model import sets
from orework.actions.model.atoms import list_atoms
from orework.actions.model.design import MOST_FEATURES, Basis, Factor, first_features, size_of
from orework.actions.model.measures import COUNTS
from orework.actions.model.risk import DeferredRisk, RiskModel
from orework.actions.model.rules import ADJUSTED, RuleModel, RuleSet
from orework.kernels.arrays import Csr
from orework.results import validation
from orework.results.models import Contents, SavedModel
from orework.tables import lists

_BASES = pl.Schema(
    dict.fromkeys(["factor", "column", "size"], pl.Int64())
    | {"features": pl.List(pl.UInt16), "fractions": pl.List(pl.Float32)}
)


def to_contents(model: RuleModel) -> Contents:
    """All that `from_saved` needs."""
    terms, metrics = model.rules.compact()
    values = {
        "attributes": [asdict(attribute) for attribute in model.attributes.members],
        "rows": model.row_count,
        "value": model.value,
    }
    items = lists.from_arrays(*terms).to_frame("items")
    tables = {"terms": items, "rules": metrics}
    if model.risk:
        factors, coefficients, means = model.risk.model
        bases = [
            (
                at,
                *basis[:2],
                basis.features.tolist(),
                [] if basis.fractions is None else basis.fractions.tolist(),
            )
            for at, factor in enumerate(factors)
            for basis in factor
        ]
        tables["bases"] = pl.DataFrame(bases, _BASES, orient="row")
        tables["coefficients"] = pl.DataFrame({"coefficient": np.concatenate(coefficients)})
        values |= {"leaks": model.leaks, "risk_means": means}
    return Contents(values, tables)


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
    atoms, rows = list_atoms(attributes), saved.count("rows")
    saved.require(_are_rules(rules, attributes, atoms), "a rule's terms do not fit each other")
    settings = saved.summary.settings  # Format 1 has the thresholds only there.
    thresholds = int(settings["min_count"]), "min_confidence" in settings
    model = RuleModel(rules, attributes, atoms, rows, value, *thresholds)
    if not rules.is_adjusted:
        return model
    leaks, risk = saved.value("leaks", list[int]), _read_risk(saved, members[:-1])
    saved.require(set(leaks) <= set(range(len(members) - 1)), "a leak is no attribute")
    return model._replace(leaks=leaks, risk=DeferredRisk(partial(RiskModel, *risk)))


def _read_risk(saved: SavedModel, members: list[Attribute]) -> RiskModel:
    means, bases = saved.value("risk_means", list[float]), saved.table("bases")
    saved.require(bases.schema == _BASES and np.isfinite(means).all(), "its risk is malformed")
    factors: list[Factor] = [() for _ in means]
    for factor, column, size, features, fractions in bases.iter_rows():
        basis = Basis(
            column,
            size,
            np.array(features, np.uint16),
            np.array(fractions, np.float32) if fractions else None,
        )
        is_valid = factor > 0 and len(factors[factor]) < 3 and _is_basis(basis, members[column])
        saved.require(is_valid and column >= 0, "a feature of its risk is malformed")
        factors[factor] += (basis,)
    table, count = saved.table("coefficients"), sum(map(size_of, factors))
    are_numbers = validation.has_columns(table, {"coefficient": pl.Float64})
    saved.require(are_numbers and 0 < len(table) == count < MOST_FEATURES, "its risk is malformed")
    coefficients = table["coefficient"].to_numpy(writable=True)
    return RiskModel(factors, np.split(coefficients, first_features(factors)[1:-1]), means)


def _is_basis(basis: Basis, attribute: Attribute) -> bool:
    _, size, features, fractions = basis
    if len(features) != attribute.code_count:
        return False
    if fractions is None:
        return int(features.max()) < size
    are_shares = len(fractions) == len(features) and bool((np.abs(fractions) <= 1).all())
    return are_shares and int(features.max()) + 1 < size


def _is_valid(attribute: Attribute) -> bool:
    size = len(attribute.values)
    points = {"text": 0, "outcome": 0, "numbers": size, "ranges": size - 1}[attribute.kind]
    if grid := attribute.grid:
        is_in_order = np.isfinite(grid).all() and (np.diff(grid) > 0).all()
        if attribute.kind != "ranges" or attribute.code_count >= MOST_FEATURES or not is_in_order:
            return False
    return len(attribute.points) == points and (attribute.kind != "outcome" or size == 3)


def _require_metrics(saved: SavedModel, metrics: pl.DataFrame, value: float | None) -> None:
    whole: dict[str, object] = dict.fromkeys(["before", "after", *COUNTS], pl.Int64)
    # After a vote that was not recounted, the count is a mean.
    whole["count"] = (
        pl.Float64 if "votes" in metrics and metrics["count"].dtype.is_float() else pl.Int64
    )
    saved.require(validation.has_columns(metrics, whole), "a count is not a whole number")
    real = dict.fromkeys(
        [*Measures._fields, *(() if value is None else ("cost", "profit"))], pl.Float64
    )
    if "adjusted_effect" in metrics:
        # A rule without comparable rows has no adjusted effect, nor what follows from that.
        real |= dict.fromkeys([*ADJUSTED, "overlap"], pl.Float64)
        metrics = metrics.with_columns(pl.col("^(adjusted_.*|overlap|uplift|profit)$").fill_null(0))
    are_numbers = all(dtype.is_numeric() for dtype in metrics.dtypes)
    saved.require(are_numbers and validation.has_columns(metrics, real), "a measure is no number")


def _are_terms(terms: Csr, attributes: Attributes) -> bool:
    """Whether each tests an attribute at most once, and never for a missing cell."""
    is_in_order = validation.rows_ascend(terms.offsets, attributes.of_item[terms.values])
    return is_in_order and not np.isin(terms.values, attributes.firsts - 1).any()


def _are_rules(rules: RuleSet, attributes: Attributes, atoms: Atoms) -> bool:
    """Whether the two terms of each rule have the same stable tests, and make a change."""
    stable = sets.where(rules.terms, ~attributes.is_flexible)
    before, after = (sets.take(stable, index) for index in rules.pairs)
    changes = sets.where(rules.atoms(atoms), (atoms.before != atoms.after) & (atoms.before != OPEN))
    are_equal = np.array_equal(before.offsets, after.offsets) and np.array_equal(
        before.values, after.values
    )
    return are_equal and bool(sets.sizes(changes).all())
