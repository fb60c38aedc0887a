"""From the rows to the finished action rules: the threshold, the search or vote, the ranking."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache

import numpy as np

from orework.actions.algorithm.adjustment.judging import with_adjustment
from orework.actions.algorithm.mining import Miner
from orework.actions.algorithm.terms import cap_of, choose_for_pairs, term_problem, threshold_of
from orework.actions.algorithm.vote import hold_vote
from orework.actions.dataset.table import DecisionTable
from orework.actions.model import measures, sets
from orework.actions.model.atoms import price_atoms
from orework.actions.model.rules import RuleModel, RuleSet
from orework.actions.params import Confidences, SearchParams
from orework.engine import Engine
from orework.engine.run import Run
from orework.lattice.bitmaps import Bitmaps
from orework.params import LimitParams

# With no threshold given, a rule must hold for at least one in so many rows of the rarer class.
_ROWS_PER_HIT = 100


def find_rules(
    dataset: DecisionTable, params: SearchParams, run: Run, trusted: Collection[str] | None = None
) -> RuleModel:
    """The rules for a dataset whose target is an outcome.

    Their effects are adjusted if `trusted` is given. Its columns are never taken for leaks.
    """
    attributes, engine, row_count = dataset.attributes, run.engine, dataset.row_count
    atoms, least, cap = price_atoms(attributes, params), params.confidences, cap_of(params)
    if trusted is not None and least is None:
        # An effect may show only once it is adjusted, so every rule with the support is measured.
        least, cap = Confidences(), replace(cap, results=max(cap.results, LimitParams.max_results))
    rules, tried, min_count = _search(dataset, Miner(params, attributes, atoms, cap), least, run)
    model = RuleModel(
        rules, attributes, atoms, row_count, params.value, min_count, bool(params.confidences)
    )
    if trusted is not None:
        with run.summary.phase("adjust"):
            model = with_adjustment(model, dataset.blocks, trusted, tried, run)
        if params.confidences is None:
            cap_of(params).check(len(model.rules.metrics))
    with run.summary.phase("rank"):
        rules = model.rules._replace(metrics=model.rules.metrics.drop("g", strict=False))
        if params.value is not None:
            costs = sets.totals(rules.atoms(atoms), atoms.costs)
            rules = rules._replace(metrics=rules.metrics.with_columns(cost=costs))
        rules = rules.measured(row_count, params.value)
        if params.prune:
            rules = rules.pruned(atoms, engine.threads)
        return model._replace(rules=rules.ranked(params.top))


def _search(
    dataset: DecisionTable, miner: Miner, least: Confidences | None, run: Run
) -> tuple[RuleSet, int, int]:
    """The rules, the number that they were chosen from, and the support that they reach."""
    params, engine = miner.params, run.engine
    bitmaps_at = cache(lambda min_count: dataset.bitmaps(min_count, engine.threads))
    min_count = floor = threshold_of(params).least_count(dataset.row_count) or 0
    if not min_count:
        rarer = int(dataset.most_rows[dataset.attributes.classes[:2]].min())
        floor = min(max(2, rarer // _ROWS_PER_HIT), rarer)
        min_count = _choose_count(bitmaps_at(floor), floor, params, run)
    _note_settings(params, min_count, dataset.row_count, run)
    with run.summary.phase("search"):
        if params.vote:
            return *_vote(dataset, miner, least, min_count, bitmaps_at, engine), min_count
        rules = miner.mine(bitmaps_at(floor), min_count, least, engine)
        return rules, len(rules.metrics), min_count


def _choose_count(data: Bitmaps, floor: int, params: SearchParams, run: Run) -> int:
    with run.summary.phase("choose support"):
        problem = term_problem(data, data.classes[:2], floor, params)
        count = choose_for_pairs(data, problem, params.method, run.engine)
    # A literal vote holds the count of one split against the threshold.
    return -(-count // params.splits) if params.is_literal else count


def _vote(
    dataset: DecisionTable,
    miner: Miner,
    given: Confidences | None,
    min_count: int,
    bitmaps_at: Callable[[int], Bitmaps],
    engine: Engine,
) -> tuple[RuleSet, int]:
    def voter(split: Bitmaps, least_count: int, alone: Engine) -> RuleSet:
        return miner.mine(split, least_count, Confidences(), alone).compact()

    params, least = miner.params, given or Confidences()
    rules, tried = hold_vote(dataset, params, voter, min_count, least, engine)
    if params.recount:
        rules = rules.recounted(bitmaps_at(params.least_in_split(min_count)), engine.threads)
        hits, _, after_hits, *_ = measures.counts(rules.metrics)
        rules = rules.where(np.minimum(hits, after_hits) >= min_count).confident(least)
    if given is None:
        rules = rules.where(measures.g_statistics(rules.metrics) >= measures.critical_g(tried))
    return rules, tried


def _note_settings(params: SearchParams, min_count: int, row_count: int, run: Run) -> None:
    settings = run.summary.settings
    settings["method"] = params.method
    threshold_of(params).note(min_count, row_count, run.summary)
    if params.confidences is None:
        run.summary.notes.append(
            "No confidence was given, so the rules were kept whose effect is clearly above zero."
        )
    else:
        rule, before, after = map(float, params.confidences)
        sides = {"min_before_confidence": before, "min_after_confidence": after}
        settings |= {"min_confidence": rule} | {
            name: threshold for name, threshold in sides.items() if threshold
        }
    settings["prune"] = params.prune
    if params.vote:
        settings |= {
            name: getattr(params, name) for name in ("vote", "recount", "shuffle", "vote_support")
        }
        if not params.recount:
            run.summary.notes.append("Without a recount, all metrics are the splits' estimates.")
