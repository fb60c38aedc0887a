"""Apriori: frequent sets level by level, with one pass over the baskets for each size.

The driver joins and prunes, each block of baskets counts the candidates, and the counts are added.
Items are numbered in the order of their ids, among the frequent ones.
"""

import math
import sys
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.baskets.algorithm.candidates import Counter
from orework.baskets.kernels import apriori as kernels
from orework.baskets.kernels.apriori import Level
from orework.checks import DEFAULT_MAX_RESULTS
from orework.engine import Engine, Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Array, Csr, Flags, Ints, offsets_of
from orework.lattice import database, search
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import Problem
from orework.lattice.search import Found
from orework.tables import lists

_PASSES = pl.Schema(
    {"size": pl.Int64, "possible": pl.Float64}
    | dict.fromkeys(["joined", "candidates", "frequent"], pl.Int64)
)
_CELLS_OF_A_LARGE_LEVEL = 2_000_000
_JOINS_PER_TASK = 1 << 20
_LEAST_JOINS_TO_SHARE = 50_000


class Pass(NamedTuple):
    """The frequent sets of one size with their counts, and how many sets it took to find them."""

    level: Level
    counts: Ints
    joined: int
    candidates: int


def find(data: Transactions, problem: Problem, engine: Engine) -> tuple[Found, pl.DataFrame]:
    """The sets that the problem asks for, by size and then ascending, and the table of passes."""
    codes = np.flatnonzero(data.item_counts >= problem.min_count).astype(np.uint32)
    code_of = codes.astype(np.min_scalar_type(len(data.item_counts)))
    item_count = int(np.count_nonzero(data.item_counts))
    tables = [_table(np.empty((0, 1), code_of.dtype), np.empty(0, np.int64))]
    passes: list[tuple[int, float, int, int, int]] = []
    before = None
    for current in _passes(data, codes, problem, engine):
        size = len(passes) + 1
        possible = float(min(math.comb(item_count, size), int(sys.float_info.max)))
        passes.append((size, possible, current.joined, current.candidates, len(current.counts)))
        if before is not None and size - 1 >= problem.sizes.least:
            is_kept = _is_of_kind(before, current, problem)
            tables.append(_table(code_of[before.level.sets[is_kept]], before.counts[is_kept]))
        before = current
        pending = (
            len(current.counts) if problem.target == "all" and size >= problem.sizes.least else 0
        )
        problem.cap.check(sum(map(len, tables)) + pending)
    if before is not None and problem.sizes.least <= len(passes) <= problem.sizes.most:
        tables.append(_table(code_of[before.level.sets], before.counts))

    problem.cap.check(sum(map(len, tables)))
    table = pl.concat(tables, rechunk=True)
    shards = engine.shard_count(int(table.estimated_size()))
    blocks = list(table.iter_slices(len(table) // shards + 1)) or [table]
    return Found(engine.spread(blocks), len(table)), pl.DataFrame(passes, _PASSES, orient="row")


def _passes(data: Transactions, codes: Array, problem: Problem, engine: Engine) -> Iterator[Pass]:
    threads, ranks = engine.threads, database.ranks_of(codes, len(data.item_counts))
    counters = data.blocks.map(lambda block: Counter(block, ranks, threads)).persist()
    current = _first_pass(data.item_counts, codes)
    yield current
    # Whether a set of the largest size is closed or maximal shows only at the next.
    last_size = problem.sizes.most + (problem.target != "all")
    is_bounded = False
    for size in range(1, last_size):
        if len(current.counts) * size > _CELLS_OF_A_LARGE_LEVEL and not is_bounded:
            _refuse_explosion(data, problem, last_size, engine)
            is_bounded = True
        sets = current.level.sets
        candidates, joined = _join(current.level, problem.cap, threads)
        if not joined:
            return
        counts = counters.map(partial(Counter.count, sets=sets, candidates=candidates)).reduce(
            database.total
        )
        frequent = np.flatnonzero(counts >= problem.min_count)
        problem.cap.check_memory(len(frequent) * (sets.shape[1] + 1) * 24)
        siblings = Csr(np.searchsorted(frequent, candidates.offsets), candidates.values[frequent])
        current = Pass(
            _grow(current.level, siblings, threads),
            counts[frequent].astype(np.int64),
            joined,
            len(counts),
        )
        yield current


def _refuse_explosion(data: Transactions, problem: Problem, last_size: int, engine: Engine) -> None:
    """Apriori holds every frequent set, so see how many there are before they fill the memory."""
    is_result = problem.target == "all" and problem.sizes.least == 1
    advice = 'Raise min_support, or use algorithm="auto"'
    most = max(problem.cap.results, DEFAULT_MAX_RESULTS)
    cap = problem.cap if is_result else Cap(most, "itemsets on Apriori's way", advice)
    cap.check(
        search.count(data, Problem("all", problem.min_count, Sizes(1, last_size), cap), engine)
    )


def _first_pass(item_counts: Ints, codes: Array) -> Pass:
    items = np.arange(len(codes), dtype=np.uint32)
    siblings = Csr(np.array([0, len(items)]), items)
    level = Level(items.reshape(-1, 1), np.zeros((len(items), 1), np.uint32), siblings)
    item_count = int(np.count_nonzero(item_counts))
    return Pass(level, item_counts[codes], item_count, item_count)


def _join(level: Level, cap: Cap, threads: Threads) -> tuple[Csr, int]:
    """For each set, the items that extend it to a candidate; and the number before pruning."""
    later_siblings = level.siblings.offsets[level.subsets[:, -1] + 1] - np.arange(
        1, len(level.sets) + 1
    )
    joined, lengths = int(later_siblings.sum()), np.empty(len(level.sets), np.int64)
    kept: list[int] = []

    def join_part(part: slice) -> Array:
        room = memory.empty(later_siblings[part].sum(), np.uint32)
        kept.append(used := kernels.join(level, part.start, part.stop, lengths, room))
        cap.check_visits(sum(kept))
        cap.check_memory(sum(kept) * 16)
        return room[:used] if 2 * used > len(room) else room[:used].copy()

    part_count = joined // _JOINS_PER_TASK + min(2 * threads.count, joined // _LEAST_JOINS_TO_SHARE)
    items = threads.map(join_part, slices_by_cost(later_siblings, part_count + 1))
    return Csr(
        offsets_of(lengths), np.concatenate(items, out=memory.empty(sum(kept), np.uint32))
    ), joined


def _grow(level: Level, siblings: Csr, threads: Threads) -> Level:
    shape = (len(siblings.values), level.sets.shape[1] + 1)
    grown = Level(np.empty(shape, np.uint32), np.empty(shape, np.uint32), siblings)
    parts = threads.slices(len(level.sets), least=20_000, most=100_000)
    threads.map(lambda part: kernels.grow(level, part.start, part.stop, grown), parts)
    return grown


def _is_of_kind(sets: Pass, supersets: Pass, problem: Problem) -> Flags | slice:
    if problem.target == "all":
        return slice(None)
    subsets = supersets.level.subsets
    if problem.target == "closed":
        subsets = subsets[sets.counts[subsets] == supersets.counts[:, None]]
    is_kept = np.ones(len(sets.counts), np.bool_)
    is_kept[subsets] = False
    return is_kept


def _table(sets: Array, counts: Ints) -> pl.DataFrame:
    offsets = np.arange(len(sets) + 1) * sets.shape[1]
    return pl.DataFrame({"items": lists.from_arrays(offsets, sets.ravel()), "count": counts})
