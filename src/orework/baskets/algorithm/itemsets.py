"""Finds frequent itemsets: all above a threshold, or the top few."""

from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.baskets.algorithm import apriori, scope
from orework.baskets.algorithm.counting import with_totals
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.params import ItemsetParams
from orework.engine import Engine, Threads
from orework.engine.run import Run
from orework.kernels.arrays import Array, Ints
from orework.lattice import search
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import ANY_SIZE, Problem
from orework.lattice.search import Found
from orework.lattice.top import TOP_ORDER, find_top
from orework.tables import steps
from orework.tables.ids import map_lists


class FoundSets(NamedTuple):
    """Itemsets as lists of codes, each group's least count, and Apriori's table of passes."""

    found: Found
    min_counts: Ints
    passes: pl.DataFrame | None = None


def find_itemsets(baskets: Baskets, params: ItemsetParams, run: Run, advice: str = "") -> FoundSets:
    """The sets that the options ask for. `advice` replaces the usual one for too many results."""
    data, problem, engine = scope.searched(baskets, params), _problem(params, advice), run.engine
    codebook, counts = baskets.codebook, scope.given_counts(baskets, params)
    run.summary.settings |= {"kind": params.kind, "algorithm": params.algorithm}
    is_chosen = counts is None and not _has_rising_threshold(params)
    if is_chosen:
        counts = scope.chosen_counts(baskets, data, problem, run)
    elif counts is None:
        counts = np.ones(codebook.group_count, np.int64)
    problem = scope.at_counts(problem, counts, baskets)
    find = partial(_search, data, params=params, engine=engine)
    if problem.groups and (params.top is not None or params.algorithm == "apriori"):
        find = partial(_search_each_group, baskets, data, params=params, engine=engine)
    with run.summary.phase("search"):
        found, counts, passes = scope.or_pairs(find, problem, run) if is_chosen else find(problem)
        found = Found(found.tables.map(partial(codebook.with_group, column="items")), found.rows)
        found = with_totals(found, lambda table: table["items"], baskets, engine)
        if params.sort and (params.top is None or baskets.money_scale is not None):
            found = found.sorted(["group"] * bool(problem.groups) + best_first(baskets), engine)
    asked = replace(params, min_support=None) if _has_rising_threshold(params) else params
    scope.note_counts(counts, baskets, asked, run, is_chosen=is_chosen)
    return FoundSets(found, counts, passes)


def best_first(baskets: Baskets) -> list[pl.Expr]:
    """The order of sets: by falling revenue, if they have one, and then as for `top`."""
    return [-pl.col("revenue")] * (baskets.money_scale is not None) + TOP_ORDER


def _has_rising_threshold(params: ItemsetParams) -> bool:
    """Whether a threshold is only a bound. Which sets are maximal depends on it."""
    return params.top is not None and params.kind != "maximal"


def _problem(params: ItemsetParams, advice: str) -> Problem:
    usual = "Raise min_support, or set max_size"
    usual += ' or top=100, or use kind="closed"' if params.kind == "all" else ""
    if _has_rising_threshold(params):
        usual = "Set min_support, or lower min_size"
    cap = Cap(params.max_results, "itemsets", advice or usual)
    return Problem(params.kind, 1, Sizes(params.min_size, params.max_size or ANY_SIZE), cap)


def _search(
    data: Transactions, problem: Problem, params: ItemsetParams, engine: Engine
) -> FoundSets:
    if params.top is not None and _has_rising_threshold(params):
        best = find_top(data, problem, engine, params.top)
        least = int(best["count"][-1]) if len(best) else problem.min_count
        if params.algorithm == "auto":
            return FoundSets(Found(engine.spread([best]), len(best)), np.array([least]))
        longest = max(best["items"].list.len().to_list(), default=params.min_size)
        problem = replace(problem, min_count=least, sizes=Sizes(params.min_size, longest))
    if params.algorithm == "apriori":
        found, passes = apriori.find(data, problem, engine)
    else:
        found, passes = search.find(data, problem, engine), None
    if params.top is not None:
        best = steps.first_rows(found.tables, TOP_ORDER, params.top)
        found = Found(engine.spread([best]), len(best))
    counts = problem.groups.min_counts if problem.groups else np.array([problem.min_count])
    return FoundSets(found, counts, passes)


def _search_each_group(
    baskets: Baskets, data: Transactions, problem: Problem, params: ItemsetParams, engine: Engine
) -> FoundSets:
    """A threshold that rises, and Apriori's passes, cannot be shared between groups."""
    assert problem.groups
    counts, tables, rows, passes = problem.groups.min_counts.copy(), [], 0, []
    all_codes = np.arange(len(data.item_counts), dtype=np.min_scalar_type(len(data.item_counts)))
    for group, codes, own in scope.each_group(baskets, data):
        sets = _search(
            own, replace(problem, min_count=int(counts[group]), groups=None), params, engine
        )
        tables.append(sets.found.tables.map(partial(_with_codes, all_codes[codes])))
        counts[group], rows = sets.min_counts[0], rows + sets.found.rows
        passes += [] if sets.passes is None else [sets.passes]
        problem.cap.check(rows)
    summed = pl.concat(passes).group_by("size").sum().sort("size") if passes else None
    return FoundSets(Found(reduce(lambda a, b: a.chain(b), tables), rows), counts, summed)


def _with_codes(codes: Array, sets: pl.DataFrame) -> pl.DataFrame:
    return sets.with_columns(items=map_lists(sets["items"], codes, Threads(1)))
