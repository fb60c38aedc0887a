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


class YinyangState:
    """The groups of centres and each row's bounds. Spark drops it between rounds, at no harm."""

    def __init__(self, assignments: Sequence[Assignment], centers: Floats) -> None:
        self._assignments, self._steps = assignments, 0
        self.centers, self._dtype = centers.copy(), assignments[0].tiles.numbers.dtype

    def _regroup(self, centers: Floats) -> None:
        """Group the centres, and put every label in doubt."""
        self._labels = _grouped(centers, yinyang.group_size(self._assignments[0].tiles.numbers))
        count, size = self._labels.shape
        self._homes = np.append(self._labels.ravel()[: len(centers)].argsort() // size, count)
        self._drifts, self._moves = np.zeros(count), np.append(np.zeros(len(centers)), np.inf)
        self._tasks = []
        for assignment in self._assignments:
            assignment.bounds.fill(0)
            lower = np.zeros((len(assignment.tiles.numbers), count, TILE), np.float32)
            self._tasks.append((assignment, lower))

    def move_to(self, centers: Floats, threads: Threads) -> Sequence[Assignment]:
        """Reassign the rows to these centres."""
        if self._steps < _STEPS_TO_SETTLE:
            self._regroup(centers)
        self._steps += 1
        moves = np.append(np.sqrt(np.square(centers - self.centers).sum(axis=1)), 0)
        self._moves += moves
        self._drifts += moves[self._labels].max(axis=1)
        self.centers, groups = centers.copy(), self._packed(centers)

        def new_worker() -> Callable[[tuple[Assignment, Array]], None]:
            scratch = self._new_scratch()
            return lambda task: yinyang.reassign(*task, groups, scratch)

        threads.map_with(new_worker, self._tasks)
        return self._assignments

    def _packed(self, centers: Floats) -> Groups:
        padded = np.vstack([centers, np.zeros(centers.shape[1])]).astype(self._dtype)
        norms = np.square(padded, dtype=np.float64).sum(axis=1)
        # Rounding errors add up as a random walk does (Higham and Mary, 2019), to far less than
        # this.
        error = (2 * centers.shape[1] ** 0.5 + 4) * float(np.finfo(self._dtype).eps)
        longest = float(norms.max())
        norms[-1] = np.inf
        numbers = np.ascontiguousarray(padded[self._labels].transpose(0, 2, 1))
        by_lane = norms[self._labels].astype(self._dtype)
        return Groups(
            numbers, by_lane, self._labels, self._homes, self._drifts, self._moves, longest, error
        )

    def _new_scratch(self) -> Scratch:
        count, size = self._labels.shape
        distances, rows = (
            np.zeros(x, self._dtype) for x in [(count, TILE, size), (NORM + 1, TILE)]
        )
        homes, flags = np.empty((2, TILE), np.int64)
        return Scratch(distances, rows, homes, flags, np.zeros(TILE + BLOCK, np.uint32))


def _grouped(centers: Floats, size: int) -> Ints:
    """The labels of each group: an outlying centre and those nearest to it. -1 fills the last."""
    left, labels = np.arange(len(centers)), np.full(-(-len(centers) // size) * size, -1)
    for start in range(0, len(centers), size):
        points = centers[left]
        outlier = points[np.square(points - points.mean(axis=0)).sum(axis=1).argmax()]
        left = left[np.square(points - outlier).sum(axis=1).argsort(kind="stable")]
        labels[start : start + min(size, len(left))], left = left[:size], left[size:]
    return labels.reshape(-1, size)
