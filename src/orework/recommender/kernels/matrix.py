"""Sparse matrices by rows, and the passes that rearrange them."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from orework.kernels.arrays import Array, Floats, Ints, unsigned
from orework.kernels.jit import inlined, kernel

Singles: TypeAlias = NDArray[np.float32]

# The values of a matrix whose entries are all 1.
ONES: Singles = np.empty(0, np.float32)


class Matrix(NamedTuple):
    """Row r has the entries `offsets[r]` to `offsets[r + 1]`. One with every column ascends."""

    offsets: Ints
    columns: Array
    values: Singles = ONES

    @property
    def row_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)


@inlined
def entries(offsets: Ints, row: int) -> range:
    """The positions of a row's entries."""
    return range(unsigned(offsets[row]), unsigned(offsets[row + 1]))


@kernel
def tally_columns(matrix: Matrix, first: int, last: int, tallies: Floats) -> None:
    """Add the powers 0, 1, -1 and -2 of the length of each of these rows to each of its columns."""
    for row in range(first, last):
        length = matrix.offsets[row + 1] - matrix.offsets[row]
        vote = 1 / length
        for entry in entries(matrix.offsets, row):
            tally = tallies[matrix.columns[entry]]
            tally[0] += 1
            tally[1] += length
            tally[2] += vote
            tally[3] += vote * vote


@kernel
def scatter_rows(matrix: Matrix, first: int, last: int, cursors: Ints, into: Matrix) -> None:
    """Write the entries of rows first..last at their columns' cursors, and move the cursors on."""
    for row in range(first, last):
        for entry in entries(matrix.offsets, row):
            place = unsigned(cursors[matrix.columns[entry]])
            cursors[matrix.columns[entry]] += 1
            into.columns[place] = row
            if len(matrix.values):
                into.values[place] = matrix.values[entry]


@kernel
def scale_rows(offsets: Ints, values: Singles) -> None:
    """Divide each row of positive values by its sum."""
    for row in range(len(offsets) - 1):
        total = 0.0
        for entry in entries(offsets, row):
            total += values[entry]
        for entry in entries(offsets, row):
            values[entry] *= np.float32(1 / total)
