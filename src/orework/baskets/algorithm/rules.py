"""Finds the association rules that pass the user's thresholds."""

from dataclasses import replace

import polars as pl

from orework.baskets.algorithm import measures, pruning, scope
from orework.baskets.algorithm.consequents import search_rules
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.model import RuleSet
from orework.baskets.params import RuleParams
from orework.engine.run import Run
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import ANY_SIZE, Problem
from orework.lattice.search import Found


def find_rules(baskets: Baskets, params: RuleParams, run: Run) -> RuleSet:
    """The rules that the options ask for, with their measures."""
    data, engine, min_lift = scope.searched(baskets, params), run.engine, params.min_lift
    problem = scope.with_threshold(_problem(baskets, params), scope.threshold_of(params), data, run)
    run.summary.settings |= {"min_confidence": problem.min_confidence, "prune": params.prune}
    with run.summary.phase("search"):
        found = search_rules(data, problem, params.max_consequent, engine)
        found = measures.measured(found, data.row_count, engine.threads)
    if min_lift is not None:
        run.summary.settings["min_lift"] = min_lift
        found = Found.counted(found.tables.map(lambda x: x.filter(pl.col("lift") >= min_lift)))
    tests = found.rows if params.p_value else None
    if params.prune:
        with run.summary.phase("prune"):
            found = Found.counted(pruning.prune(found, engine))
    # A shuffle leaves rows in an order that depends on the shards, and only a sort undoes that.
    if params.sort or params.prune or params.max_consequent > 1:
        found = found.sorted(pruning.BY_LEVERAGE, engine)
    return RuleSet(found, baskets.items, data.row_count, tests)


def _problem(baskets: Baskets, params: RuleParams) -> Problem:
    cap = Cap(params.max_results, "rules", "Raise min_support or min_confidence, or set max_size")
    sizes = Sizes(1, (params.max_size or ANY_SIZE) - 1)
    problem = Problem("rules", 1, sizes, cap, float(params.min_confidence))
    if params.min_lift is not None and params.max_consequent == 1:
        # A longer rule can have a higher lift than the rules that it is chained from.
        problem = replace(problem, min_lift=params.min_lift)
    if params.consequent is None:
        return problem
    wanted = baskets.items.named("consequent", params.consequent, must_exist=True)
    return replace(problem, consequents=wanted)
