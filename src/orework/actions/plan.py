"""From the rows to the finished action rules: the threshold, the search or vote, the ranking."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from orework.actions import measures, sets
from orework.actions.attributes import Attributes
from orework.actions.cases import Cases
from orework.actions.changes import price_atoms
from orework.actions.kernels.pairs import Atoms
from orework.actions.mining import Miner
from orework.actions.request import Confidences, Request, Vote
from orework.actions.ruleset import RuleSet
from orework.actions.terms import choose_for_pairs, term_problem
from orework.actions.vote import hold_vote
from orework.engine import Engine
from orework.engine.run import Run
from orework.lattice.bitmaps import Bitmaps

# With no threshold given, a rule must hold for at least one in so many rows of the rarer class.
_ROWS_PER_HIT = 100


class Book(NamedTuple):
    """Measured rules, best first, and all that it takes to word, recount and apply them."""

    rules: RuleSet
    attributes: Attributes
    atoms: Atoms
    row_count: int
    value: float | None


def find_rules(cases: Cases, request: Request, run: Run) -> Book:
    """The rules for cases whose target is an outcome."""
    attributes, engine = cases.attributes, run.engine
    keep = request.keep and request.method == "aar"
    atoms = price_atoms(attributes, request.allow, request.forbid, request.costs, keep=keep)
    miner = Miner(request.method, attributes, atoms, request.max_size, request.cap)
    bitmaps_at = cache(lambda min_count: cases.bitmaps(min_count, engine.threads))

    min_count = floor = request.threshold.least_count(cases.row_count) or 0
    if not min_count:
        rarer = int(cases.most_rows[attributes.classes[:2]].min())
        floor = min(max(2, rarer // _ROWS_PER_HIT), rarer)
        min_count = _choose_count(bitmaps_at(floor), floor, request, run)
    _note_settings(request, min_count, cases.row_count, run)
    with run.summary.phase("search"):
        if request.vote is None:
            rules = miner.mine(bitmaps_at(floor), min_count, request.confidences, engine)
        else:
            rules = _vote(cases, miner, request, min_count, bitmaps_at, engine)
    with run.summary.phase("rank"):
        if request.value is not None:
            costs = sets.totals(rules.atoms(atoms), atoms.costs)
            rules = rules._replace(figures=rules.figures.with_columns(cost=costs))
        rules = rules.measured(cases.row_count, request.value)
        if request.prune:
            rules = rules.pruned(atoms, engine.threads)
        rules = rules.ranked(request.top)
    return Book(rules, attributes, atoms, cases.row_count, request.value)


def _choose_count(data: Bitmaps, floor: int, request: Request, run: Run) -> int:
    with run.summary.phase("choose support"):
        problem = term_problem(data, data.classes[:2], floor, request.max_size, request.cap)
        count = choose_for_pairs(data, problem, request.method, run.engine)
    # A literal vote holds the count of one split against the threshold.
    return -(-count // request.vote.splits) if request.vote and request.vote.is_literal else count


def _vote(
    cases: Cases,
    miner: Miner,
    request: Request,
    min_count: int,
    bitmaps_at: Callable[[int], Bitmaps],
    engine: Engine,
) -> RuleSet:
    def voter(split: Bitmaps, least_count: int, alone: Engine) -> RuleSet:
        return miner.mine(split, least_count, Confidences(), alone).compact()

    vote, least = request.vote, request.confidences or Confidences()
    assert isinstance(vote, Vote)
    rules, tried = hold_vote(cases, vote, voter, min_count, least, engine)
    if vote.recount:
        rules = rules.recounted(bitmaps_at(vote.least_in_split(min_count)), engine.threads)
        hits, _, after_hits, *_ = measures.counts(rules.figures)
        rules = rules.where(np.minimum(hits, after_hits) >= min_count).confident(least)
    if request.confidences is None:
        rules = rules.where(measures.evidence(rules.figures) >= measures.least_evidence(tried))
    return rules


def _note_settings(request: Request, min_count: int, row_count: int, run: Run) -> None:
    settings = run.summary.settings
    settings["method"] = request.method
    request.threshold.note(min_count, row_count, run.summary)
    if request.confidences is None:
        run.summary.notes.append(
            "No confidence was given, so the rules were kept whose effect is clearly above zero."
        )
    else:
        rule, before, after = map(float, request.confidences)
        sides = {"min_before_confidence": before, "min_after_confidence": after}
        settings |= {"min_confidence": rule} | {name: bar for name, bar in sides.items() if bar}
    settings["prune"] = request.prune
    if vote := request.vote:
        settings |= {
            "vote": vote.splits,
            "recount": vote.recount,
            "shuffle": vote.shuffle,
            "vote_support": "literal" if vote.is_literal else "scaled",
        }
        if not vote.recount:
            run.summary.notes.append("Without a recount, all figures are the splits' estimates.")
