"""Rows as a matrix of codes for regression, in which numbers keep far more than their range."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orework.actions.dataset.attributes import Attribute
from orework.actions.dataset.cells import Block
from orework.engine import Blocks
from orework.kernels.arrays import Ints, Shorts, Words, offsets_of

GOLDEN = 0x9E37_79B9_7F4A_7C15


class Rows(NamedTuple):
    """Row r stands for `weights[r]` rows, whose cell in column c has the code `codes[c, r]`."""

    codes: Shorts
    weights: Ints

    @classmethod
    def of(cls, block: Block, attributes: Sequence[Attribute]) -> "Rows":
        """A block's cells, with a column for each attribute."""
        columns = zip(attributes, block.columns, strict=True)
        codes = np.stack([attribute.to_codes(cells) for attribute, cells in columns])
        return cls(codes, np.ones(block.row_count, np.int64))

    def merged(self, attributes: Sequence[Attribute]) -> "Rows":
        """Equal rows as one, sorted by the last columns, if a row fits in a 64-bit key."""
        sizes = [attribute.code_count for attribute in attributes]
        if math.prod(sizes) >= 1 << 63 or not len(self.weights):
            return self
        keys = np.zeros(len(self.weights), np.int64)
        # The target comes last in the key too, so that equal flexible values lie close together.
        for column in np.roll(np.arange(len(sizes))[::-1], -1):
            keys *= sizes[column]
            keys += self.codes[column]
        order = np.argsort(keys)
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return Rows(self.codes.take(order[firsts], 1), np.add.reduceat(self.weights[order], firsts))


def scramble(numbers: Words) -> Words:
    """A hash of each number."""
    for shift in (32, 29, 32):
        numbers = numbers * np.uint64(GOLDEN)
        numbers ^= numbers >> np.uint64(shift)
    return numbers


def with_row_numbers(blocks: Blocks[Block]) -> Blocks[tuple[int, Block]]:
    """Each block with the number of its first row in the whole table."""
    numbered = blocks.enumerate()
    starts = offsets_of(np.array(numbered.map(lambda pair: pair[1].row_count).collect()))
    return numbered.map(lambda pair: (int(starts[pair[0]]), pair[1]))


def sample_rows(blocks: Blocks[Block], attributes: Sequence[Attribute], step: int) -> Rows:
    """One row at random from each run of `step`, the same for any division into blocks."""

    def of_block(numbered: tuple[int, Block]) -> Rows:
        start, block = numbered
        runs = np.arange(start // step, (start + block.row_count) // step + 1)
        rows = runs * step + (scramble(runs.astype(np.uint64)) % step).astype(np.int64) - start
        return Rows.of(block.take(rows[(rows >= 0) & (rows < block.row_count)]), attributes)

    if step == 1:
        parts = blocks.map(lambda block: Rows.of(block, attributes)).collect()
    else:
        parts = with_row_numbers(blocks).map(of_block).collect()
    return Rows(*map(np.hstack, zip(*parts, strict=True))).merged(attributes)
