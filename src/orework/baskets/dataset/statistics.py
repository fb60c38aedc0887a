"""The counts of the items and the sizes of the baskets: all that the driver knows of them."""

from typing import NamedTuple

import numpy as np

from orework.baskets.dataset.blocks import BasketBlock
from orework.baskets.kernels.counting import count_items
from orework.engine import Threads
from orework.kernels.arrays import Codes, Ints
from orework.kernels.encoding import count_codes


class SizeHistogram(NamedTuple):
    """How many `baskets` of a group have so many distinct items, and so many in later orders."""

    group: Ints
    size: Ints
    later_size: Ints
    baskets: Ints

    def summed(self) -> "SizeHistogram":
        """The same baskets in order, with one entry for each group and pair of sizes."""
        shape = tuple(int(column.max(initial=0)) + 1 for column in self[:3])
        keys, places = np.unique(np.ravel_multi_index(self[:3], shape), return_inverse=True)
        baskets = np.bincount(places, self.baskets).astype(np.int64)
        return SizeHistogram(*np.unravel_index(keys, shape), baskets)  # type: ignore[call-arg]


class Statistics(NamedTuple):
    """The baskets that hold each code, and the sizes of all baskets."""

    item_counts: Ints
    sizes: SizeHistogram

    @classmethod
    def of(cls, block: BasketBlock, code_count: int, threads: Threads) -> "Statistics":
        """Count a block."""
        rows, sizes = block.rows, np.empty(block.rows.row_count, np.uint32)

        def count(part: slice) -> Ints:
            last_seen, counts = np.zeros((2, code_count), np.int64)
            count_items(rows, part.start, part.stop, last_seen, counts, sizes)
            return counts

        parts = threads.slices(rows.row_count, least=10_000, most=max(1 << 20, code_count))
        return cls(np.sum(threads.map(count, parts), axis=0), _histogram(block, sizes))

    @classmethod
    def merge(cls, parts: list["Statistics"]) -> "Statistics":
        """The statistics of several blocks."""
        if len(parts) == 1:
            return parts[0]
        sizes = SizeHistogram(*np.concatenate([part.sizes for part in parts], axis=1))
        return cls(np.sum([part.item_counts for part in parts], axis=0), sizes.summed())

    def group_sizes(self, group_count: int) -> Ints:
        """The baskets of each group that have an item."""
        filled = self.sizes.baskets * (self.sizes.size > 0)
        return np.bincount(self.sizes.group, filled, group_count).astype(np.int64)


def _histogram(block: BasketBlock, sizes: Codes) -> SizeHistogram:
    if block.groups is None and block.later_sizes is None:
        baskets = np.zeros(sizes.max(initial=0) + 1, np.int64)
        count_codes(sizes, baskets)
        met = np.flatnonzero(baskets)
        return SizeHistogram(np.zeros_like(met), met, np.zeros_like(met), baskets[met])
    zeros = np.zeros(len(sizes), np.int64)
    groups = zeros if block.groups is None else block.groups.astype(np.int64)
    later = zeros if block.later_sizes is None else block.later_sizes
    return SizeHistogram(groups, sizes - later, later, zeros + 1).summed()
