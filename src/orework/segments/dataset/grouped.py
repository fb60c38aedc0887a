"""What a block remembers between steps when it has many columns and many centres."""

from collections.abc import Callable, Sequence

import numpy as np

from orework.engine import Threads
from orework.kernels.arrays import Array, Floats, Ints
from orework.segments.kernels import yinyang
from orework.segments.kernels.hamerly import Assignment
from orework.segments.kernels.tiles import TILE, Tiles
from orework.segments.kernels.yinyang import BLOCK, NORM, Groups, Scratch

# Below these, Hamerly's one bound is quicker.
_LEAST_COLUMNS, _LEAST_CENTERS = 24, 24


def suits(tiles: Tiles, k: int) -> bool:
    """Whether Yinyang's bounds pay, and take no more memory than the rows."""
    columns = tiles.numbers.shape[1]
    return (
        not tiles.codes.shape[1]
        and columns >= _LEAST_COLUMNS
        and _LEAST_CENTERS <= k <= 8 * columns
    )


class YinyangState:
    """The groups of centres and each row's bounds. Spark drops it between rounds, at no harm."""

    def __init__(self, assignments: Sequence[Assignment], centers: Floats) -> None:
        numbers = assignments[0].tiles.numbers
        self.centers, self._dtype = centers.copy(), numbers.dtype
        self._labels = _grouped(centers, yinyang.group_size(numbers))
        count, size = self._labels.shape
        self._homes = np.append(self._labels.ravel()[: len(centers)].argsort() // size, count)
        self._drifts, self._moves = np.zeros(count), np.append(np.zeros(len(centers)), np.inf)
        self._tasks = [
            (x, np.zeros((len(x.tiles.numbers), count, TILE), np.float32)) for x in assignments
        ]
        for assignment in assignments:
            assignment.bounds.fill(0)

    def move_to(self, centers: Floats, threads: Threads) -> Sequence[Assignment]:
        """Reassign the rows to these centres."""
        moves = np.append(np.sqrt(np.square(centers - self.centers).sum(axis=1)), 0)
        self._moves += moves
        self._drifts += moves[self._labels].max(axis=1)
        self.centers, groups = centers.copy(), self._packed(centers)

        def new_worker() -> Callable[[tuple[Assignment, Array]], None]:
            scratch = self._new_scratch()
            return lambda task: yinyang.reassign(*task, groups, scratch)

        threads.map_with(new_worker, self._tasks)
        return [assignment for assignment, _ in self._tasks]

    def _packed(self, centers: Floats) -> Groups:
        padded = np.vstack([centers, np.zeros(centers.shape[1])]).astype(self._dtype)
        norms = np.square(padded, dtype=np.float64).sum(axis=1)
        # The worst that a sum of so many rounded products can be off by.
        longest, error = (
            float(norms.max()),
            (centers.shape[1] + 4) * float(np.finfo(self._dtype).eps),
        )
        norms[-1] = np.inf
        numbers = np.ascontiguousarray(padded[self._labels].transpose(0, 2, 1))
        by_lane = norms[self._labels].astype(self._dtype)
        return Groups(
            numbers, by_lane, self._labels, self._homes, self._drifts, self._moves, longest, error
        )

    def _new_scratch(self) -> Scratch:
        count, size = self._labels.shape
        distances, least = np.empty((count, TILE, size), self._dtype), np.empty(TILE, self._dtype)
        flags, slots = np.empty(TILE, np.uint32), np.zeros(TILE + BLOCK, np.uint32)
        return Scratch(distances, least, np.zeros((NORM + 1, TILE)), flags, slots)


def _grouped(centers: Floats, size: int) -> Ints:
    """The labels of each group: an outlying centre and those nearest to it. -1 fills the last."""
    left, labels = np.arange(len(centers)), np.full(-(-len(centers) // size) * size, -1)
    for start in range(0, len(centers), size):
        points = centers[left]
        outlier = points[np.square(points - points.mean(axis=0)).sum(axis=1).argmax()]
        left = left[np.square(points - outlier).sum(axis=1).argsort(kind="stable")]
        labels[start : start + min(size, len(left))], left = left[:size], left[size:]
    return labels.reshape(-1, size)
