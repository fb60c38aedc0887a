"""Inverts a positive definite matrix by its Cholesky factor, going on from a smaller one.

That takes under half the arithmetic of `np.linalg.inv`, nearly all of it in matrix products. The
blocks are the same for any number of threads, and so are the last digits.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from orework import memory
from orework.engine import Threads
from orework.kernels.arrays import Floats

_ROWS, _COLUMNS = 64, 256


class Inversion(NamedTuple):
    """A `matrix`, the inverse of its lower Cholesky `factor`, and its own `inverse`."""

    matrix: Floats
    factor: Floats
    inverse: Floats


def invert(matrix: Floats, earlier: Inversion | None, threads: Threads) -> Inversion:
    """The work of an `earlier` inversion is kept if its matrix is the top left of this one."""
    size, done = len(matrix), 0
    new = Inversion(matrix, memory.full(matrix.shape, 0), memory.full(matrix.shape, 0))
    if earlier and np.array_equal(earlier.matrix, matrix[: (n := len(earlier.matrix)), :n]):
        new.factor[:n, :n], new.inverse[:n, :n], done = earlier.factor, earlier.inverse, n
    height = max(_ROWS, size // 16)
    for start in range(done, size, height):
        _add_rows(new, slice(start, min(start + height, size)), threads)
    threads.map(partial(_add_to_inverse, new, done), _panels(size)[::-1])
    return new


def _add_rows(new: Inversion, rows: slice, threads: Threads) -> None:
    """Extend the factor's inverse by some rows. The panels skip its upper half, which is zero."""
    (matrix, factor, _), done = new, rows.start
    lower, panels = np.empty((rows.stop - done, done)), _panels(done)

    def solve(part: slice) -> None:
        lower[:, part] = matrix[rows, : part.stop] @ factor[part, : part.stop].T

    def fill(part: slice) -> None:
        factor[rows, part] = scaled[:, part.start :] @ factor[part.start : done, part]

    threads.map(solve, panels[::-1])
    factor[rows, rows] = np.linalg.inv(np.linalg.cholesky(matrix[rows, rows] - lower @ lower.T))
    scaled = -factor[rows, rows] @ lower
    threads.map(fill, panels)


def _add_to_inverse(new: Inversion, done: int, part: slice) -> None:
    """Add what the factor's rows from `done` on give to a panel, and to its mirror image."""
    rows = new.factor[max(done, part.start) :]
    new.inverse[part, : part.stop] += rows[:, part].T @ rows[:, : part.stop]
    new.inverse[: part.start, part] = new.inverse[part, : part.start].T


def _panels(size: int) -> list[slice]:
    return Threads(1).slices(size, least=_COLUMNS, most=_COLUMNS)
