"""Counts the candidates of an Apriori pass in one block of baskets."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from orework import memory
from orework.baskets.kernels import apriori as kernels
from orework.baskets.kernels.apriori import Indexed, Scratch
from orework.engine import Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Codes, Csr
from orework.kernels.bits import BLOCK
from orework.lattice import database
from orework.lattice.kernels.counting import Bitsets, count_in_bitsets
from orework.lattice.kernels.rows import END, bitset_width, set_row_bits
from orework.lattice.kernels.selection import new_batch

# From this share of all items in a basket, bitsets of all rows beat projecting at every pass.
_DENSE = 1 / 32
_CANDIDATES_PER_TASK = 1 << 18
_LEAST_WORDS_TO_SHARE = 3_000_000


class _Run(NamedTuple):
    """Some baskets, indexed by item, and also as bitsets if they are dense."""

    indexed: Indexed
    bitsets: Bitsets | None
    widest: int


class Counter:
    """A block of baskets, prepared once for all passes."""

    def __init__(self, block: Csr, ranks: Codes, threads: Threads) -> None:
        self._threads = threads
        self._item_count = int(np.count_nonzero(ranks != END))
        self._runs = threads.map(self._prepare, database.pack(block, ranks, threads))

    def count(self, sets: Codes, candidates: Csr) -> Codes:
        """The count of each set with each of its candidate items."""
        counts = memory.empty(len(candidates.values), np.uint32)
        counts.fill(0)
        lengths = np.diff(candidates.offsets)
        for run in self._runs:
            is_long = run.bitsets is None or len(counts) * run.widest > _LEAST_WORDS_TO_SHARE
            part_count = len(counts) // _CANDIDATES_PER_TASK + 8 * self._threads.count
            parts = slices_by_cost(lengths, part_count) if is_long else [slice(0, len(sets))]
            # Threads count different candidates, so they can share `counts`.
            self._threads.map_with(partial(self._new_worker, run, sets, candidates, counts), parts)
        return counts

    def _prepare(self, rows: Codes) -> _Run:
        indexed = Indexed(*database.index(rows, self._item_count, Threads(1)))
        ends = np.flatnonzero(rows == END)
        weight = int(rows[ends[:-1] + 1].sum() + rows[:1].sum())
        stride = bitset_width(len(ends), weight)
        if indexed.offsets[-1] < _DENSE * len(ends) * self._item_count:
            # However few its rows, a projection may need a part-filled word for each weight.
            return _Run(indexed, None, weight // 64 + 64)
        homes = np.arange(1, self._item_count + 1) * stride
        words = memory.empty((self._item_count + 1) * stride, np.int64)
        words.fill(0)
        width = set_row_bits(rows, 0, len(rows), homes, words, np.empty(32, np.int64))
        return _Run(indexed, Bitsets(words, homes, width), width)

    def _new_worker(
        self, run: _Run, sets: Codes, candidates: Csr, counts: Codes
    ) -> Callable[[slice], None]:
        indexed, bitsets, widest = run
        paths = memory.empty((sets.shape[1] + 1) * widest, np.int64)
        if bitsets is not None:
            return lambda part: count_in_bitsets(
                bitsets, 0, sets, part.start, part.stop, candidates, counts, paths
            )
        if sets.shape[1] == 1:
            return lambda part: kernels.count_pairs(
                indexed, part.start, part.stop, candidates, counts
            )
        scratch = Scratch(
            rows=memory.empty(len(indexed.database.rows) + BLOCK, np.uint32),
            words=memory.empty((self._item_count + 1) * widest, np.int64),
            paths=paths,
            homes=np.zeros(self._item_count, np.int64),
            used_items=np.empty(self._item_count, np.uint32),
            batch=new_batch(self._item_count),
            free_bits=np.empty(32, np.int64),
        )
        return lambda part: kernels.count_projected(
            indexed, sets, part.start, part.stop, candidates, counts, scratch
        )
