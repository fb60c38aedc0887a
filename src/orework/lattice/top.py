"""The most frequent results, found with a threshold that rises as the search goes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine
from orework.lattice import families
from orework.lattice.branches import search_branches
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Families, Sizes
from orework.lattice.limits import Histogram
from orework.lattice.problem import Outcome, Problem, Searchable
from orework.lattice.search import chunks_of
from orework.tables import steps

# By falling count, then the shorter set, then the smaller ids.
TOP_ORDER = [-pl.col("count"), pl.col("items").list.len(), pl.col("items")]

_SETS_PER_BATCH = 100_000


def find_top(data: Transactions, problem: Problem, engine: Engine, top: int) -> pl.DataFrame:
    """The first `top` sets in `TOP_ORDER`. Not for maximal sets, which need a threshold."""
    outcomes, best = _search_top(data, problem, engine, top)
    least, sizes = int(best.counts[-1]) if best.total else problem.min_count, problem.sizes
    write_out = partial(
        families.to_table, code_count=len(data.item_counts), cap=problem.cap, threads=engine.threads
    )

    def first_sets(shard: list[Outcome]) -> pl.DataFrame:
        chunks = chunks_of(shard)
        above = [families.select(chunk, chunk.heads["count"] > least) for chunk in chunks]
        tied = [families.select(chunk, chunk.heads["count"] == least) for chunk in chunks]
        tables = [write_out(above, sizes)]
        # The tied sets can be countless, so they are written a size at a time until enough.
        largest = max((int(chunk.heads["size"].max(initial=0)) for chunk in tied), default=0)
        for size in range(sizes.least, min(sizes.most, largest) + 1):
            if (missing := top - sum(map(len, tables))) > 0:
                tables.append(_first_of_size(tied, size, missing, write_out))
        return _first(tables, top)

    return outcomes.map(first_sets).reduce(partial(_first, count=top))


def top_histogram(data: Searchable, problem: Problem, engine: Engine, top: int) -> Histogram:
    """The counts of the `top` most frequent results, and of those tied with the last."""
    return _search_top(data, problem, engine, top)[1]


def _search_top(
    data: Searchable, problem: Problem, engine: Engine, top: int
) -> tuple[Blocks[list[Outcome]], Histogram]:
    assert problem.target != "maximal"
    if problem.target == "all" and problem.sizes.least == 1 and top <= len(data.item_counts):
        single = int(np.partition(data.item_counts, -top)[-top])
        problem = replace(problem, min_count=max(problem.min_count, single))
    outcomes, sizes = search_branches(data, problem, engine, top).persist(), problem.sizes
    histograms = outcomes.map(lambda shard: families.histogram(chunks_of(shard), sizes).top(top))
    return outcomes, histograms.reduce(Histogram.merge).top(top)


def _first_of_size(
    tied: list[Families],
    size: int,
    count: int,
    write_out: Callable[[list[Families], Sizes], pl.DataFrame],
) -> pl.DataFrame:
    """The first sets of one size. Families are written out in the order of their own first set."""
    every = families.concatenate(tied)
    sizes = every.heads["size"]
    fitting = families.select(every, (sizes - every.heads["perfect"] <= size) & (size <= sizes))
    firsts = write_out([fitting], Sizes(size, size, 1))
    order, best = firsts["items"].arg_sort().to_numpy(), firsts.clear()
    done, batch = 0, _SETS_PER_BATCH // count + 1
    while done < len(order):
        if len(best) == count and firsts.row(int(order[done]))[0] > best.row(-1)[0]:
            break
        is_chosen = np.zeros(len(order), np.bool_)
        is_chosen[order[done : done + batch]] = True
        more = write_out([families.select(fitting, is_chosen)], Sizes(size, size, count))
        best, done = _first([best, more], count), done + batch
        batch *= 2 if len(more) < _SETS_PER_BATCH else 1
    return best


def _first(tables: list[pl.DataFrame], count: int) -> pl.DataFrame:
    return steps.concat(tables).sort(TOP_ORDER).head(count)
