"""The public functions of the actions miner."""

from typing import Unpack

from orework.actions.algorithm.classification import find_classes
from orework.actions.algorithm.search import find_rules
from orework.actions.dataset.table import read_decision_table, resolve_among
from orework.actions.params import (
    ActionColumnParams,
    AdjustParams,
    Bins,
    ClassColumnParams,
    Costs,
    Limits,
    Names,
    SearchParams,
    ThresholdParams,
)
from orework.actions.result.advice import Advice
from orework.actions.result.classification import ClassificationRules
from orework.actions.result.rules import ActionRules, Validation
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.read import Data, open_source
from orework.public import public

__all__ = [
    "ActionRules",
    "Advice",
    "ClassificationRules",
    "Validation",
    "action_rules",
    "classification_rules",
]


@public(ActionColumnParams, AdjustParams, SearchParams)
def action_rules(
    data: Data,
    *,
    target: str,
    undesired: object,
    desired: object,
    stable: Names | None = None,
    flexible: Names,
    control: Names | None = None,
    trust: Names | None = None,
    adjust: bool = AdjustParams.adjust,
    method: str = SearchParams.method,
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float | None = None,
    min_before_confidence: float | None = None,
    min_after_confidence: float | None = None,
    max_size: int | None = None,
    keep: bool = SearchParams.keep,
    bins: Bins | None = None,
    categorical: Names | None = None,
    allow: Limits | None = None,
    forbid: Limits | None = None,
    costs: Costs | None = None,
    value: float | None = None,
    prune: bool = SearchParams.prune,
    top: int | None = None,
    vote: int | None = None,
    recount: bool = SearchParams.recount,
    shuffle: bool = SearchParams.shuffle,
    vote_support: str = SearchParams.vote_support,
    seed: int = SearchParams.seed,
    max_results: int = SearchParams.max_results,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> ActionRules:
    """Find the changes that go with the desired outcome in place of the undesired one.

    A rule compares the rows that fit it before its changes with those that fit it after them. Its
    adjusted effect does so among rows that are alike in all other given columns, and decides the
    order, the profit and the advice. Columns that were not given cannot be adjusted for.

    Thresholds are inclusive. With no support, one is chosen, and the summary says which. With no
    confidence, the rules are kept whose adjusted effect is clearly above zero, given how many were
    tried.

    Args:
        data: A row for each case. Blank cells and `?` are missing.

    Examples:
        >>> plans = {"plan": ["month", "month", "year", "year"], "left": ["yes", "no", "no", "no"]}
        >>> rules = action_rules(
        ...     plans, target="left", undesired="yes", desired="no", flexible=["plan"],
        ...     min_count=1, min_confidence=0.5,
        ... )
        >>> rules.table["rule", "count", "confidence", "effect"].rows()
        [('plan: month -> year', 1, 0.5, 0.5)]
    """
    columns, params = ActionColumnParams.of(locals()), SearchParams.of(locals())
    adjusting, run = AdjustParams.of(locals()), Run.start(data, engine, threads)
    with run.summary.phase("read"):
        source = open_source(data, run, reading)
        dataset = read_decision_table(source, columns, adjusting.control)
    names = [attribute.name for attribute in dataset.attributes.members[:-1]]
    trusted = resolve_among(source, "trust", adjusting.trust or (), names) if adjust else None
    model = find_rules(dataset.with_outcome(undesired, desired), params, run, trusted)
    return ActionRules(model, run)


@public(ClassColumnParams, ThresholdParams)
def classification_rules(
    data: Data,
    *,
    target: str,
    columns: Names | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float | None = None,
    max_size: int | None = None,
    bins: Bins | None = None,
    categorical: Names | None = None,
    max_results: int = ThresholdParams.max_results,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> ClassificationRules:
    """Find LERS's rules for every value of the target.

    A rule is certain if all rows that meet its conditions have its decision, and no part of the
    conditions is enough for that. Conditions that leave several decisions give a possible rule for
    each. With no `min_support` or `min_count`, a threshold is chosen, and the summary says which.

    Args:
        data: A row for each case. Blank cells and `?` are missing.

    Examples:
        >>> plans = {"plan": ["month", "month", "year"], "left": ["yes", "no", "no"]}
        >>> classification_rules(plans, target="left", min_count=1).table["rule", "kind"].row(0)
        ('left = no if plan = year', 'certain')
    """
    chosen, params = ClassColumnParams.of(locals()), ThresholdParams.of(locals())
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        dataset = read_decision_table(open_source(data, run, reading), chosen)
    return ClassificationRules(find_classes(dataset, params, run), dataset.attributes, run)
