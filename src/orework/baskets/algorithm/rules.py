"""Finds association rules: those that stand out from chance, or those that pass thresholds."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from orework.baskets.algorithm import pruning, scope
from orework.baskets.algorithm.chance import Chance
from orework.baskets.algorithm.consequents import itemsets_of, search_rules
from orework.baskets.algorithm.counting import with_totals
from orework.baskets.algorithm.measures import with_measures
from orework.baskets.algorithm.significant import find_significant
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.model import RuleSet, Selection
from orework.baskets.params import RuleParams
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.kernels.arrays import Flags
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import ANY_SIZE, Problem
from orework.lattice.search import Found
from orework.tables import lists

_USUAL_CONFIDENCE = 0.5
# Pairs that are rarer than one basket in so many are too many to test, and too rare to matter.
_BASKETS_PER_COUNT = 100_000


def find_rules(baskets: Baskets, params: RuleParams, run: Run) -> RuleSet:
    """The rules that the options ask for, with their measures."""
    engine, threads, sizes = run.engine, run.engine.threads, baskets.group_sizes
    data, problem = scope.searched(baskets, params), _problem(baskets, params)
    select = _significant if params.wants_significant else _frequent
    found, min_count = select(baskets, data, problem, params, run)
    selection = Selection.of(params, min_count, problem.min_confidence)
    run.summary.settings |= selection.settings()
    found = Found(found.tables.map(lambda x: with_measures(x, sizes, threads)), found.rows)
    found = _above_thresholds(found, selection)
    if params.prune:
        with run.summary.phase("prune"):
            found = Found.counted(pruning.prune(found, engine))
    if params.wants_significant:
        problem.cap.check(found.rows)
    if not params.wants_significant or baskets.spec.within is None:
        found = with_totals(found, itemsets_of, baskets, engine)
    # A shuffle leaves rows in an order that depends on the shards, and only a sort undoes that.
    if params.wants_significant or params.sort or params.prune or params.max_consequent > 1:
        is_by_strength = params.wants_significant and not params.sort
        order = pruning.BY_STRENGTH if is_by_strength else pruning.BY_LEVERAGE
        found = found.sorted(["group"] * (baskets.codebook.groups is not None) + order, engine)
    return RuleSet(
        found, baskets.codebook, sizes, len(baskets), baskets.statistics, baskets.spec, selection
    )


def _above_thresholds(found: Found, selection: Selection) -> Found:
    """Apply the thresholds that the search has left, in whole or in part."""
    least_lift, least_confidence = selection.min_lift or 0, selection.min_confidence
    if not least_lift and not (selection.is_significant and least_confidence):
        return found
    passes = (pl.col("lift") >= least_lift) & (pl.col("confidence") >= least_confidence)
    return Found.counted(found.tables.map(lambda table: table.filter(passes)))


def _significant(
    baskets: Baskets, data: Transactions, problem: Problem, params: RuleParams, run: Run
) -> tuple[Found, int]:
    if (counts := scope.given_counts(baskets, params)) is None:
        counts = (baskets.group_sizes // _BASKETS_PER_COUNT).clip(scope.FEWEST_BASKETS)
    scope.note_counts(counts, baskets, params, run, is_chosen=False)
    # A longer rule may pass a threshold that its parts do not, so those are applied last.
    problem = replace(scope.at_counts(problem, counts, baskets), min_confidence=0.0)
    problem = replace(problem, min_lift=0.0 if problem.groups else 1.0)
    if baskets.spec.within is None:  # Only the test of later orders needs the customers.
        baskets = baskets.without_totals()
    with run.summary.phase("search"):
        chance = Chance.fit(baskets.statistics, baskets.codebook, baskets.group_sizes)
        return find_significant(baskets, data, problem, chance, run.engine), problem.min_count


def _frequent(
    baskets: Baskets, data: Transactions, problem: Problem, params: RuleParams, run: Run
) -> tuple[Found, int]:
    codebook, antecedents = baskets.codebook, problem.antecedents
    if params.max_consequent > 1:
        # Longer rules are chained from ones that have some of the consequent in their antecedent.
        links = (
            None
            if antecedents is None or problem.consequents is None
            else antecedents | problem.consequents
        )
        problem = replace(problem, antecedents=links)
    given = scope.given_counts(baskets, params)
    counts = scope.chosen_counts(baskets, data, problem, run) if given is None else given
    scope.note_counts(counts, baskets, params, run, is_chosen=given is None)
    problem = scope.at_counts(problem, counts, baskets)
    find = partial(search_rules, data, max_consequent=params.max_consequent, engine=run.engine)
    with run.summary.phase("search"):
        found = scope.or_pairs(find, problem, run) if given is None else find(problem)
    found = Found(found.tables.map(partial(codebook.with_group, column="consequent")), found.rows)
    if antecedents is not None and params.max_consequent > 1:
        found = Found.counted(found.tables.map(partial(_starting_from, antecedents)))
    return found, problem.min_count


def _starting_from(is_allowed: Flags, rules: pl.DataFrame) -> pl.DataFrame:
    offsets, codes = lists.to_csr(rules["antecedent"])
    return rules.filter(np.logical_and.reduceat(is_allowed[codes], offsets[:-1]))


def _problem(baskets: Baskets, params: RuleParams) -> Problem:
    codebook, confidence = baskets.codebook, params.min_confidence
    if confidence is None:
        confidence = 0 if params.wants_significant else _USUAL_CONFIDENCE
    cap = Cap(params.max_results, "rules", "Raise min_support or min_confidence, or set max_size")
    sizes = Sizes(1, (params.max_size or ANY_SIZE) - 1)
    antecedents, consequents = (
        None if names is None else codebook.named(option, names, must_exist=True)
        for option, names in [("antecedent", params.antecedent), ("consequent", params.consequent)]
    )
    if baskets.spec.within is not None:
        if params.max_consequent > 1:
            raise ParameterError(
                "within= finds rules with one consequent.\nLeave out max_consequent=."
            )
        antecedents = ~codebook.is_later & (True if antecedents is None else antecedents)
        consequents = codebook.is_later & (True if consequents is None else consequents)
    problem = Problem(
        "rules", 1, sizes, cap, float(confidence), consequents, antecedents=antecedents
    )
    # A longer rule can have a higher lift than the rules that it is chained from. The search knows
    # the support of a consequent only among all baskets.
    if params.min_lift is not None and params.max_consequent == 1 and codebook.groups is None:
        return replace(problem, min_lift=params.min_lift)
    return problem
