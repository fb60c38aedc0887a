"""Rows as one bitset for each item, which suits a table of a few values to each column.

A block is a matrix of words. Its first row has the weight of the bits in each word, as
`count_common` expects, and each further row is an item's bitset. Equal rows share their bits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orework import memory
from orework.engine import Blocks, Threads
from orework.kernels.arrays import Codes, Csr, Ints
from orework.lattice import database
from orework.lattice.kernels.counting import Bitsets, count_in_bitsets
from orework.lattice.kernels.rows import END, bitset_width, set_row_bits

_WORDS_PER_TASK = 1 << 24


class Bitmaps(NamedTuple):
    """What a search for rules that conclude a class runs on.

    Attributes:
        blocks: Matrices of words.
        places: For each code, which of the bitsets is its own, or `END` if it has none.
        classes: The codes of the classes, of which every row has one. No antecedent holds them.
        item_counts: For each code that has a bitset, the number of rows that hold it. Else 0.
        row_count: The number of rows.
        longest: The most items in a row.
    """

    blocks: Blocks[Ints]
    places: Codes
    classes: Codes
    item_counts: Ints
    row_count: int
    longest: int

    @classmethod
    def counted(
        cls, blocks: Blocks[Ints], places: Codes, classes: Codes, longest: int
    ) -> "Bitmaps":
        """Bitmaps whose items have not been counted yet."""
        kept, counts = blocks.persist(), np.zeros(len(places), np.int64)
        is_placed = places != END
        counts[is_placed] = kept.map(_count_items).reduce(_total)[places[is_placed]]
        return cls(kept, places, classes, counts, int(counts[classes].sum()), longest)

    def count(self, sets: Csr, threads: Threads) -> Ints:
        """A matrix of the rows that hold each set and each class. All items must have bitsets."""
        placed, columns = Csr(sets.offsets, self.places[sets.values]), self.places[self.classes]
        counts = self.blocks.map(lambda words: _count_sets(words, placed, columns, threads))
        return counts.reduce(_total)


def from_rows(
    rows_of: Callable[[slice], Csr], row_count: int, places: Codes, threads: Threads
) -> Ints:
    """A block. Its rows are asked for a run at a time, so they never exist all at once."""
    item_count = int(np.count_nonzero(places != END))
    memory.require(
        item_count * row_count // 4,
        f"An index of {item_count:,} values",
        "Raise min_support, or leave out the columns that have the most values.",
    )

    def convert(run: slice) -> Ints:
        rows = database.concatenate(database.pack(rows_of(run), places, Threads(1)))
        stride = bitset_width(int(np.count_nonzero(rows == END)), run.stop - run.start)
        words, homes = np.zeros((item_count + 1, stride), np.int64), _homes(item_count, stride)
        width = set_row_bits(rows, 0, len(rows), homes, words.ravel(), np.empty(32, np.int64))
        return words[:, :width]

    runs = threads.slices(row_count, least=50_000, most=database.MOST_ROWS_PER_RUN)
    return join(threads.map(convert, runs))


def join(blocks: list[Ints], spare: int = 0) -> Ints:
    """One block with the bits of all, and below it some spare rows."""
    height, width = len(blocks[0]), sum(block.shape[1] for block in blocks)
    words = memory.empty((height + spare) * width, np.int64).reshape(height + spare, width)
    np.concatenate(blocks, axis=1, out=words[:height])
    return words


def _homes(item_count: int, width: int) -> Ints:
    return np.arange(1, item_count + 1) * width


def _total(counts: list[Ints]) -> Ints:
    return sum(counts[1:], counts[0])


def _count_items(words: Ints) -> Ints:
    counts: Ints = np.bitwise_count(words[1:].view(np.uint64)) @ (1 << words[0])
    return counts


def _count_sets(words: Ints, sets: Csr, classes: Codes, threads: Threads) -> Ints:
    width, sizes = words.shape[1], np.diff(sets.offsets)
    bitsets = Bitsets(words.ravel(), _homes(len(words) - 1, width), width)
    counts = np.empty((len(sizes), len(classes)), np.int64)

    def count(task: tuple[int, Ints]) -> None:
        size, chosen = task
        items = sets.values[sets.offsets[chosen, None] + np.arange(size)]
        extensions = Csr(np.arange(len(chosen) + 1) * len(classes), np.tile(classes, len(chosen)))
        found = np.zeros(len(extensions.values), np.uint32)
        paths = memory.empty((size + 1) * width, np.int64)
        count_in_bitsets(bitsets, 0, items, 0, len(chosen), extensions, found, paths)
        counts[chosen] = found.reshape(len(chosen), len(classes))

    tasks, most = [], _WORDS_PER_TASK // (width + 64) + 1
    for size in np.unique(sizes).tolist():
        chosen = np.flatnonzero(sizes == size)
        tasks += [(size, chosen[at : at + most]) for at in range(0, len(chosen), most)]
    threads.map(count, tasks)
    return counts
