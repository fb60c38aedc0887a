"""Finds frequent itemsets: all above a threshold, or the top few."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from orework.baskets.algorithm import apriori, scope
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.params import ItemsetParams
from orework.engine.run import Run
from orework.lattice import search
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import ANY_SIZE, Problem
from orework.lattice.search import Found
from orework.lattice.threshold import Threshold
from orework.lattice.top import TOP_ORDER, find_top
from orework.tables import steps


class FoundSets(NamedTuple):
    """Itemsets as lists of codes, the problem that they answer, and Apriori's table of passes."""

    found: Found
    problem: Problem
    passes: pl.DataFrame | None = None


def find_itemsets(baskets: Baskets, params: ItemsetParams, run: Run, advice: str = "") -> FoundSets:
    """The sets that the options ask for. `advice` replaces the usual one for too many results."""
    data, threshold = scope.searched(baskets, params), scope.threshold_of(params)
    problem = _problem(params, advice)
    run.summary.settings |= {"kind": params.kind, "algorithm": params.algorithm}
    if params.top is not None and params.kind != "maximal":
        # The threshold of the top sets is only a bound, and is found along with them.
        problem = replace(problem, min_count=threshold.least_count(data.row_count) or 1)
        with run.summary.phase("search"):
            best = find_top(data, problem, run.engine, params.top)
        threshold = Threshold(None, int(best["count"][-1]) if len(best) else problem.min_count)
        if params.algorithm == "auto":
            problem = scope.with_threshold(problem, threshold, data, run)
            return FoundSets(Found(run.engine.spread([best]), len(best)), problem)
        longest = max(best["items"].list.len().to_list(), default=params.min_size)
        problem = replace(problem, sizes=Sizes(params.min_size, longest))
    problem = scope.with_threshold(problem, threshold, data, run)
    with run.summary.phase("search"):
        return _search(data, problem, params, run)


def _problem(params: ItemsetParams, advice: str) -> Problem:
    usual = "Raise min_support, or set max_size"
    usual += ' or top=100, or use kind="closed"' if params.kind == "all" else ""
    if params.top is not None and params.kind != "maximal":
        usual = "Set min_support, or lower min_size"
    cap = Cap(params.max_results, "itemsets", advice or usual)
    return Problem(params.kind, 1, Sizes(params.min_size, params.max_size or ANY_SIZE), cap)


def _search(data: Transactions, problem: Problem, params: ItemsetParams, run: Run) -> FoundSets:
    if params.algorithm == "apriori":
        found, passes = apriori.find(data, problem, run.engine)
    else:
        found, passes = search.find(data, problem, run.engine), None
    if params.top is not None:
        best = steps.first_rows(found.tables, TOP_ORDER, params.top)
        found = Found(run.engine.spread([best]), len(best))
    elif params.sort:
        found = found.sorted(TOP_ORDER, run.engine)
    return FoundSets(found, problem, passes)
