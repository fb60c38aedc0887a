"""What a block remembers between steps when it has many columns and many centres."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from orework import memory
from orework.engine import Threads
from orework.kernels.arrays import Array, Codes, Floats, Ints
from orework.segments.kernels import yinyang
from orework.segments.kernels.assignment import Assignment
from orework.segments.kernels.nearest import measure_own
from orework.segments.kernels.tiles import TILE, Tiles
from orework.segments.kernels.yinyang import BLOCK, NORM, Groups, Scratch

# Below these, Hamerly's one bound is quicker.
_LEAST_COLUMNS, _LEAST_CENTERS = 24, 24
# The first steps move the centres so far that neither their groups nor any bound would last.
_STEPS_TO_SETTLE = 3


def suits(tiles: Tiles, k: int) -> bool:
    """Whether Yinyang's bounds pay, and take no more memory than the rows."""
    columns = tiles.numbers.shape[1]
    return (
        not tiles.codes.shape[1]
        and columns >= _LEAST_COLUMNS
        and _LEAST_CENTERS <= k <= 8 * columns
    )


class _Task(NamedTuple):
    assignment: Assignment
    norms: Array
    lower: Array


class YinyangState:
    """The groups of centres and each row's bounds. Spark drops it between rounds, at no harm."""

    def __init__(
        self, assignments: Sequence[Assignment], centers: Floats, threads: Threads
    ) -> None:
        numbers = assignments[0].tiles.numbers
        self.centers, self._steps = centers.astype(numbers.dtype), 0
        self._size = yinyang.group_size(numbers)
        count = -(-len(centers) // self._size)

        def new_task(assignment: Assignment) -> _Task:
            tiles = assignment.tiles.numbers
            norms = _zeros((len(tiles), TILE), tiles)
            yinyang.measure_norms(tiles, norms)
            return _Task(assignment, norms, _zeros((len(tiles), count, TILE), tiles))

        self._tasks = threads.map(new_task, assignments)

    def move_to(self, centers: Floats, threads: Threads) -> Sequence[Assignment]:
        """Reassign the rows to these centres."""
        rounded, is_regrouped = centers.astype(self.centers.dtype), self._steps < _STEPS_TO_SETTLE
        gaps = np.subtract(rounded, self.centers, dtype=np.float64)
        moves = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        if is_regrouped:
            self._labels = _grouped(centers, moves, self._size)
        groups = self._packed(rounded, moves)
        self.centers, self._steps = rounded, self._steps + 1

        def new_worker() -> Callable[[_Task], None]:
            scratch = self._new_scratch()

            def reassign(task: _Task) -> None:
                if is_regrouped:
                    task.assignment.bounds.fill(np.inf)
                    task.lower.fill(0)
                yinyang.reassign(*task, groups, scratch)

            return reassign

        threads.map_with(new_worker, self._tasks)
        return [task.assignment for task in self._tasks]

    def nearest(self, centers: Floats, threads: Threads) -> tuple[Codes, Floats]:
        """Each row's label, and its squared distance from that centre."""
        assignments = self.move_to(centers, threads)
        by_column = np.ascontiguousarray(self.centers.T)

        def measure(each: Assignment) -> tuple[Codes, Floats]:
            best, found = np.empty(each.row_count), np.empty((1, TILE), by_column.dtype)
            measure_own(each.tiles.numbers, by_column, each.labels, found, best)
            return each.labels[: each.row_count], best

        labels, best = zip(*threads.map(measure, assignments), strict=True)
        return np.concatenate(labels), np.concatenate(best)

    def _packed(self, centers: Array, moves: Floats) -> Groups:
        labels, dtype, (k, width) = self._labels, centers.dtype, centers.shape
        moves = np.append(moves, 0).astype(dtype)
        norms = np.einsum("ij,ij->i", centers, centers, dtype=np.float64)
        factors = _zeros((len(labels), width, self._size), centers)
        factors[:] = np.vstack([centers * -2, np.zeros(width, dtype)])[labels].transpose(0, 2, 1)
        return Groups(
            factors,
            np.append(norms, np.inf)[labels].astype(dtype),
            labels,
            np.append(labels.ravel()[:k].argsort() // self._size, 0).astype(np.uint32),
            moves[labels].max(axis=1),
            moves[np.newaxis],
            float(norms.max()),
            # Rounding errors add up as a random walk does (Higham and Mary, 2019), to far less.
            (2 * width**0.5 + 4) * float(np.finfo(dtype).eps),
        )

    def _new_scratch(self) -> Scratch:
        count = len(self._labels)
        return Scratch(
            _zeros((count, TILE, self._size), self.centers),
            _zeros((NORM + 1, TILE), self.centers),
            np.zeros(count, np.int64),
            np.zeros((count, TILE + BLOCK), np.uint32),
            np.zeros(count, np.int64),
        )


def _zeros(shape: tuple[int, ...], like: Array) -> Array:
    """Aligned, so that no vector straddles two cache lines."""
    array = memory.empty(math.prod(shape), like.dtype).reshape(shape)
    array.fill(0)
    return array


def _grouped(centers: Floats, moves: Floats, size: int) -> Ints:
    """The labels of each group: an outlying centre and those nearest to it.

    A group's bounds wear by its largest move, so the last group has the fastest centres. -1 fills
    it up.
    """
    full = (len(centers) - 1) // size * size
    labels = np.full(full + size, -1)
    left, labels[full : len(centers)] = np.split(moves.argsort(kind="stable"), [full])
    for start in range(0, full, size):
        points = centers[left]
        outlier = points[np.square(points - points.mean(axis=0)).sum(axis=1).argmax()]
        left = left[np.square(points - outlier).sum(axis=1).argsort(kind="stable")]
        labels[start : start + size], left = left[:size], left[size:]
    return labels.reshape(-1, size)
