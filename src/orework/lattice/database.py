"""Prepares rows of item codes for a search: ranks, merges, cuts into shards and indexes them."""

from typing import NamedTuple

import numpy as np

from orework import memory
from orework.engine import Blocks, Threads
from orework.errors import LimitError
from orework.kernels.arrays import Array, Codes, Csr, Ints, offsets_of
from orework.kernels.bits import BLOCK
from orework.kernels.sorter import new_sorter
from orework.lattice.kernels import rows as kernels
from orework.lattice.kernels.rows import END
from orework.lattice.kernels.state import Database

# Equal rows are merged within a run of this many, whose hash table stays in the cache.
_MOST_ROWS_PER_RUN = 1 << 17
_LEAST_CELLS_TO_SHARE = 1 << 22
_MOST_CELLS_IN_RUNS = 1 << 24


class Transactions(NamedTuple):
    """What a search runs on.

    Attributes:
        blocks: Rows of item codes, in any order and with repeats.
        item_counts: For each code, the number of rows that hold it.
        row_count: The number of rows that hold any.
    """

    blocks: Blocks[Csr]
    item_counts: Ints
    row_count: int


def ranks_of(codes: Codes, code_count: int) -> Codes:
    """For each code, its position in `codes`, or `END`."""
    ranks = np.full(code_count, END)
    ranks[codes] = np.arange(len(codes))
    return ranks


def pack(source: Csr, ranks: Codes, threads: Threads) -> list[Codes]:
    """Runs of the rows in the search's form, with each code replaced by its rank."""
    rank_count = int(np.count_nonzero(ranks != END))

    def pack_run(run: slice) -> Codes:
        length = run.stop - run.start
        seen = np.full(1 << (2 * length).bit_length(), END)
        room = source.offsets[run.stop] - source.offsets[run.start] + 2 * length
        rows = memory.empty(room, np.uint32)
        sorter, block = new_sorter(rank_count), np.empty(2 * BLOCK, np.uint32)
        used = kernels.pack_rows(source, run.start, run.stop, ranks, sorter, block, seen, rows)
        return rows[:used] if used > room // 2 else rows[:used].copy()

    runs = threads.map(
        pack_run, threads.slices(source.row_count, least=2000, most=_MOST_ROWS_PER_RUN)
    )
    if _MOST_CELLS_IN_RUNS < sum(map(len, runs)) < END:
        runs = [concatenate(runs, threads)]  # Or they would be held beside their copy.
        memory.release()
    return runs


def concatenate(runs: list[Codes], threads: Threads) -> Codes:
    """The rows of all runs."""
    if len(runs) == 1:
        return runs[0]
    length = sum(map(len, runs))
    if length >= END:
        raise LimitError(
            f"One search takes up to {END:,} items and rows, and this one has {length:,}.\n"
            'Raise min_support, or use engine="spark".'
        )
    rows = memory.empty(length, np.uint32)
    places = np.split(rows, np.cumsum([len(run) for run in runs])[:-1])
    sharing = threads if length > _LEAST_CELLS_TO_SHARE else Threads(1)
    sharing.map(lambda at: np.copyto(places[at], runs[at]), range(len(runs)))
    return rows


def partition_sizes(rows: Codes, owners: Codes, owner_count: int, *, whole: bool) -> Ints:
    """The length of each piece that `partition` would give."""
    cells = np.zeros(owner_count, np.int64)
    kernels.partition_rows(rows, owners, whole, np.full(owner_count, -1), cells, rows[:0])
    return cells


def partition(rows: Codes, owners: Codes, owner_count: int, *, whole: bool) -> list[Codes]:
    """For each owner, what a search from the roots that it owns needs of the rows."""
    offsets = offsets_of(partition_sizes(rows, owners, owner_count, whole=whole))
    copies = memory.empty(offsets[-1], np.uint32)
    kernels.partition_rows(
        rows, owners, whole, np.full(owner_count, -1), offsets[:-1].copy(), copies
    )
    return np.split(copies, offsets[1:-1])


def cut(rows: Codes, parts: int) -> list[Codes]:
    """The rows in so many runs of about equal length."""
    return np.split(
        rows, [kernels.next_row(rows, len(rows) * at // parts) for at in range(1, parts)]
    )


def index(rows: Codes, rank_count: int, threads: Threads) -> tuple[Database, Ints]:
    """The rows with every item's occurrences, and the offsets of each item's in that list."""
    cuts = threads.slices(len(rows), least=100_000, most=max(1 << 24, 16 * rank_count))
    parts = [(kernels.next_row(rows, cut.start), kernels.next_row(rows, cut.stop)) for cut in cuts]
    lengths = np.zeros((len(parts), rank_count), np.int64)
    numbers = range(len(parts))
    threads.map(lambda part: kernels.count_occurrences(rows, *parts[part], lengths[part]), numbers)
    offsets = offsets_of(lengths.sum(axis=0))
    cursors = offsets[:-1] + lengths.cumsum(axis=0) - lengths
    occurrences = memory.empty(offsets[-1], np.uint32)
    threads.map(
        lambda part: kernels.list_occurrences(rows, *parts[part], cursors[part], occurrences),
        numbers,
    )
    return Database(rows, occurrences), offsets


def total(counts: list[Array]) -> Array:
    """The sum of several blocks' counts, in a type that is wide enough for it."""
    return counts[0] if len(counts) == 1 else sum(counts, start=np.zeros(1, np.int64))
