"""Looks for the best centres of a sample: k-means++, and then breathing.

Lloyd's steps stop at the nearest optimum, which often has two centres in one cluster and one
centre between two others. Breathing (Fritzke, "Breathing K-Means", 2020) moves centres across the
space: it adds a few where the error is largest, converges, and removes those that are least missed.
"""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Floats
from orework.progress import stop_if_cancelled
from orework.segments.algorithm.lloyd import Convergence, converge_here
from orework.segments.algorithm.subspace import Subspace
from orework.segments.dataset.rows import HamerlyState, Nearest, Rows
from orework.segments.kernels import seeding
from orework.segments.kernels.seeding import ERROR, UTILITY, WEIGHT
from orework.segments.kernels.tiles import TILE

MOMENTUM = 0.75

_MOST_STEPS, _TOLERANCE = 50, 3e-4
_BREATH = 5
# A breath that lowers the inertia by less than this share has failed, and the next is smaller.
_LEAST_GAIN = 1e-4
_NUDGE = 0.01
# Many quite different divisions lie within this share of the least inertia.
_PRICE_OF_CHANGE = 0.05
# A few rows make a rugged landscape and a cheap search, so they are searched more than once.
_ROWS_SEARCHED, _MOST_ATTEMPTS = 2000, 5


class Solution(NamedTuple):
    """Centres, the sample's distances from them, what `sum_errors` adds up, and the inertia."""

    centers: Floats
    nearest: Nearest
    sums: Floats
    inertia: float


_inertia = attrgetter("inertia")


def search(
    sample: Rows, k: int, seed: int, earlier: Floats | None = None, subspace: Subspace | None = None
) -> Solution:
    """The best `k` centres that can be found. Only the sample's order and the seed shape them.

    The optimum next to `k` `earlier` centres is preferred, unless it is clearly worse. With a
    `subspace` of the sample, the search runs there.
    """
    if subspace is not None:
        start = None if earlier is None else subspace.project(earlier)
        found = search(subspace.rows.with_threads(sample.threads), k, seed, start)
        return _evaluated(sample, subspace.lift(found.centers))
    searcher = _Searcher(sample, k, seed)
    attempts = min(max(_ROWS_SEARCHED // sample.count, 1), _MOST_ATTEMPTS)
    best = min((searcher.attempt() for _ in range(attempts)), key=_inertia)
    if earlier is None or len(earlier) != k:
        return best
    steady = searcher.converge(earlier)
    return steady if steady.inertia <= best.inertia * (1 + _PRICE_OF_CHANGE) else best


class _Searcher:
    def __init__(self, sample: Rows, k: int, seed: int) -> None:
        self._sample, self._k = sample, k
        self._breath = min(_BREATH, k) if k > 1 else 0
        self._state = HamerlyState(sample, k + self._breath)
        self._random = np.random.default_rng([seed, k])
        of_column = sample.encoding.variance / len(sample.encoding.columns)
        self._convergence = Convergence(_MOST_STEPS, _TOLERANCE * of_column, MOMENTUM)

    def attempt(self) -> Solution:
        best = latest = self.converge(self._spread_out())
        size = self._breath
        while size and best.inertia:
            latest = self._breathe_out(self._breathe_in(latest, size))
            size -= latest.inertia > best.inertia * (1 - _LEAST_GAIN)
            best = min(best, latest, key=_inertia)
        return best

    def _spread_out(self) -> Floats:
        """k-means++: draw each centre by its squared distance from those before it."""
        sample, (first, *shares) = self._sample, self._random.random(self._k).tolist()
        totals = np.cumsum(sample.weights)
        rows = [int(totals.searchsorted(first * totals[-1]))]
        space = sample.tiles, sample.encoding.level_weights, sample.weights
        errors, scratch = np.full(sample.count, np.inf), np.empty(2 * TILE)
        for share in shares:
            stop_if_cancelled()
            rows.append(seeding.draw_next(*space, rows[-1], share, errors, scratch))
        return sample.points(np.array(rows))

    def _breathe_in(self, solution: Solution, count: int) -> Solution:
        """Split the centres of largest error, each towards one of its rows."""
        centers, (labels, distances, _), sums, _ = solution
        badness = sums[:, ERROR]
        if count % 2 == 0:
            # In many dimensions two small clusters under one centre have less error than a large
            # one, but more for each row. So breaths of even size go by the mean.
            badness = badness / np.maximum(sums[:, WEIGHT], 1)
        worst = (-badness).argsort(kind="stable")[:count]
        draws, rows = np.full(len(centers), -1.0), np.zeros(len(centers), np.int64)
        draws[worst] = self._random.random(count) * sums[worst, ERROR]
        seeding.draw_members(labels, distances, self._sample.weights, draws, rows)
        parents = centers[worst]
        twins = parents + _NUDGE * (self._sample.points(rows[worst]) - parents)
        return self.converge(np.concatenate([centers, twins]))

    def _breathe_out(self, solution: Solution) -> Solution:
        """Remove the centres whose rows have another nearly as near."""
        centers, k = solution.centers.copy(), self._k
        removed: list[int] = []
        spared: set[int] = set()
        for label in solution.sums[:, UTILITY].argsort(kind="stable").tolist():
            if len(removed) == len(centers) - k:
                break
            if label not in spared:
                removed.append(label)
                # Each of two twins is useless beside the other, but one of them is needed.
                gaps = self._sample.encoding.squared_gaps(centers, centers[label])
                gaps[removed] = np.inf
                spared.add(int(gaps.argmin()))
        # The last centres fill the gaps, so that most rows keep their labels.
        movers = (label for label in range(k, len(centers)) if label not in removed)
        for label in removed:
            if label < k:
                centers[label] = centers[next(movers)]
        return self.converge(centers[:k])

    def converge(self, centers: Floats) -> Solution:
        stop_if_cancelled()
        sample = self._sample
        return _evaluated(
            sample, converge_here(sample, self._state, centers, self._convergence).centers
        )


def _evaluated(sample: Rows, centers: Floats) -> Solution:
    nearest, sums = sample.nearest(centers, with_second=True), np.zeros((len(centers), 3))
    seeding.sum_errors(*nearest, sample.weights, sums)
    return Solution(centers, nearest, sums, float(sums[:, ERROR].sum()))
