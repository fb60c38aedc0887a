"""Rows as one bitset for each item, which suits a table of a few values to each column.

A block is a matrix of words. Its first row has the weight of the bits in each word, as
`count_common` expects, and each further row is an item's bitset. Equal rows share their bits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orework import memory
from orework.engine import Blocks, Threads
from orework.kernels.arrays import Codes, Csr, Ints, Shorts
from orework.kernels.bits import LANE
from orework.lattice.database import total
from orework.lattice.kernels.columns import add_to_keys, set_column_bits
from orework.lattice.kernels.counting import Bitsets, count_in_bitsets
from orework.lattice.kernels.rows import END

_WORDS_PER_TASK = 1 << 24
_MOST_ROWS_PER_RUN = 1 << 20


class Column(NamedTuple):
    """Row r holds the item whose code is `items[codes[r]]`."""

    codes: Shorts
    items: Codes


class Bitmaps(NamedTuple):
    """What a search for rules that conclude a class runs on.

    Attributes:
        blocks: Matrices of words.
        places: For each code, which of the bitsets is its own, or `END` if it has none.
        classes: The codes of the classes, of which every row has one. No antecedent holds them.
        item_counts: For each code that has a bitset, the number of rows that hold it. Else 0.
        row_count: The number of rows.
        longest: The most items in a row.
        size: The bytes in all blocks.
    """

    blocks: Blocks[Ints]
    places: Codes
    classes: Codes
    item_counts: Ints
    row_count: int
    longest: int
    size: int

    @classmethod
    def counted(
        cls, blocks: Blocks[Ints], places: Codes, classes: Codes, longest: int
    ) -> "Bitmaps":
        """Bitmaps whose items have not been counted yet."""
        kept, counts = blocks.persist(), np.zeros(len(places), np.int64)
        is_placed = places != END
        totals = kept.map(lambda words: np.append(_count_items(words), words.nbytes)).reduce(total)
        counts[is_placed] = totals[places[is_placed]]
        row_count = int(counts[classes].sum())
        return cls(kept, places, classes, counts, row_count, longest, int(totals[-1]))

    def count_sets(self, sets: Csr, threads: Threads) -> Ints:
        """A matrix of the rows that hold each set and each class. All items must have bitsets."""
        placed, columns = Csr(sets.offsets, self.places[sets.values]), self.places[self.classes]
        counts = self.blocks.map(lambda words: _count_sets(words, placed, columns, threads))
        return counts.reduce(total)


def from_columns(columns: Sequence[Column], places: Codes, threads: Threads) -> Ints:
    """The block for rows that hold one item of each column."""
    row_count, item_count = len(columns[0].codes), int(np.count_nonzero(places != END))
    memory.require(
        item_count * row_count // 4,
        f"An index of {item_count:,} values",
        "Raise min_support, or leave out the columns that have the most values.",
    )
    # Items without a bitset share a spare one. So does the padding between weights.
    bitsets = np.where(places == END, item_count, places).astype(np.int64) + 1
    digits = [np.unique(bitsets[column.items], return_inverse=True) for column in columns]

    def convert(run: slice) -> Ints:
        codes = [column.codes[run] for column in columns]
        if merged := _merge_equal_rows(codes, digits):
            rows = [np.append(used, item_count + 1) for used, _ in digits]
            return _set_bits(*merged, rows, item_count)
        shifts = np.zeros(-(-len(codes[0]) // 64), np.int64)
        return _set_bits(codes, shifts, [used[of_code] for used, of_code in digits], item_count)

    runs = threads.slices(row_count, least=200_000, most=_MOST_ROWS_PER_RUN)
    return join(threads.map(convert, runs))


def _merge_equal_rows(
    codes: list[Shorts], digits: Sequence[tuple[Ints, Ints]]
) -> tuple[list[Shorts], Ints] | None:
    """Columns of digits and the words' weights, if merging takes half of the bits or fewer.

    A row comes once for each power of two in its number of copies, among the rows of that weight.
    """
    bases = [len(used) for used, _ in digits]
    if math.prod(bases) >= 1 << 63 or len(codes[0]) < 64 * LANE:
        return None
    keys, strides = np.zeros(len(codes[0]), np.int64), np.cumprod([1, *bases[:-1]])
    for column, (_, of_code), stride in zip(codes, digits, strides, strict=True):
        add_to_keys(column, of_code * stride, keys)
    keys = np.sort(keys.astype(np.uint32) if math.prod(bases) <= 1 << 32 else keys)
    is_last = np.append(keys[1:] != keys[:-1], True)
    if 2 * np.count_nonzero(is_last) > len(keys):
        return None
    ends = np.flatnonzero(is_last)
    distinct, copies = keys[ends].astype(np.int64), np.diff(ends, prepend=-1)
    groups = [distinct[copies >> shift & 1 == 1] for shift in range(int(copies.max()).bit_length())]
    padded = [np.append(group, np.full(-len(group) % 64, -1)) for group in groups]
    rest, columns = np.concatenate(padded), []
    padding = np.flatnonzero(rest < 0)
    for base in bases:
        higher = rest // base
        columns.append((rest - higher * base).astype(np.uint16))
        columns[-1][padding], rest = base, higher
    return columns, np.arange(len(groups)).repeat([len(group) // 64 for group in padded])


def _set_bits(codes: list[Shorts], shifts: Ints, rows: list[Ints], item_count: int) -> Ints:
    """A block from columns, and for each of them the row of the block that each code goes to."""
    width = -(-len(shifts) // LANE) * LANE
    words = memory.empty((item_count + 2) * width, np.int64).reshape(item_count + 2, width)
    words.fill(0)
    words[0, : len(shifts)] = shifts
    for column, own in zip(codes, rows, strict=True):
        set_column_bits(column, own * width, words.ravel())
    return words[:-1]


def join(blocks: list[Ints], spare: int = 0) -> Ints:
    """One block with the bits of all, and below it some spare rows."""
    height, width = len(blocks[0]), sum(block.shape[1] for block in blocks)
    words = memory.empty((height + spare) * width, np.int64).reshape(height + spare, width)
    np.concatenate(blocks, axis=1, out=words[:height])
    return words


def tiles(words: Ints, width: int) -> list[Ints]:
    """A block as one or more narrow ones."""
    return np.hsplit(words, range(width, words.shape[1], width))


def _count_items(words: Ints) -> Ints:
    counts: Ints = np.bitwise_count(words[1:].view(np.uint64)) @ (1 << words[0])
    return counts


def _count_sets(words: Ints, sets: Csr, classes: Codes, threads: Threads) -> Ints:
    width, sizes = words.shape[1], np.diff(sets.offsets)
    bitsets = Bitsets(words.ravel(), np.arange(1, len(words)) * width, width)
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
