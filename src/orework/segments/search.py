"""Looks for the best centres of a sample: k-means++, and then breathing.

Lloyd's steps stop at the nearest optimum, which often has two centres in one cluster and one
centre between two others. Breathing (Fritzke, "Breathing K-Means", 2020) moves centres across the
space: it adds a few where the error is largest, converges, and removes those that are least missed.
"""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Floats, Ints
from orework.segments.lloyd import Pace, converge
from orework.segments.rows import Nearest, Rows

MOMENTUM = 0.75

_MOST_STEPS, _TOLERANCE = 50, 3e-4
_BREATH = 5
# A breath that lowers the inertia by less than this share has failed, and the next is smaller.
_LEAST_GAIN = 1e-4
_NUDGE = 0.01
# A few rows make a rugged landscape and a cheap search, so they are searched more than once.
_ROWS_SEARCHED, _MOST_ATTEMPTS = 2000, 5


class Solution(NamedTuple):
    """Centres, with the sample's distances from them and its weighted inertia."""

    centers: Floats
    nearest: Nearest
    inertia: float


_inertia = attrgetter("inertia")


class Search:
    """The search on one sample. It depends on nothing but the sample's order and the seed."""

    def __init__(self, sample: Rows, seed: int) -> None:
        self._sample, self._seed = sample, seed
        self._random = np.random.default_rng(seed)
        self._pace = Pace.of(_MOST_STEPS, _TOLERANCE, sample.encoding)._replace(momentum=MOMENTUM)

    def best(self, k: int) -> Solution:
        """The best `k` centres that can be found."""
        self._random = np.random.default_rng([self._seed, k])
        attempts = np.clip(_ROWS_SEARCHED // self._sample.count, 1, _MOST_ATTEMPTS)
        return min((self._attempt(k) for _ in range(attempts)), key=_inertia)

    def _attempt(self, k: int) -> Solution:
        best = latest = self._settle(self._spread_out(k))
        size = min(_BREATH, k) if k > 1 else 0
        while size and best.inertia:
            latest = self._breathe_out(self._breathe_in(latest, size), k)
            size -= latest.inertia > best.inertia * (1 - _LEAST_GAIN)
            best = min(best, latest, key=_inertia)
        return best

    def _spread_out(self, k: int) -> Floats:
        """k-means++: draw each centre by its squared distance from those before it."""
        sample = self._sample
        centers = [sample.points(self._draw(sample.weights))]
        distances = np.full(sample.count, np.inf)
        while len(centers) < k:
            np.minimum(distances, sample.nearest(centers[-1]).best, out=distances)
            centers.append(sample.points(self._draw(distances * sample.weights)))
        return np.concatenate(centers)

    def _breathe_in(self, solution: Solution, count: int) -> Solution:
        """Split the centres of largest error, each towards one of its rows."""
        centers, (labels, distances, _), _ = solution
        errors = distances * self._sample.weights
        worst = np.argsort(-np.bincount(labels, errors, len(centers)), kind="stable")[:count]
        rows = np.concatenate([self._draw(errors * (labels == label)) for label in worst])
        twins = centers[worst] + _NUDGE * (self._sample.points(rows) - centers[worst])
        return self._settle(np.concatenate([centers, twins]))

    def _breathe_out(self, solution: Solution, k: int) -> Solution:
        """Remove the centres whose rows have another nearly as near."""
        centers, (labels, best, second), _ = solution
        utility = np.bincount(labels, (second - best) * self._sample.weights, len(centers))
        removed: list[int] = []
        spared: set[int] = set()
        for label in np.argsort(utility, kind="stable").tolist():
            if len(removed) == len(centers) - k:
                break
            if label not in spared:
                removed.append(label)
                # Each of two twins is useless beside the other, but one of them is needed.
                gaps = self._sample.encoding.squared_gaps(centers, centers[label])
                gaps[removed] = np.inf
                spared.add(int(gaps.argmin()))
        return self._settle(np.delete(centers, removed, axis=0))

    def _settle(self, centers: Floats) -> Solution:
        sample = self._sample
        centers = converge(sample.totals, centers, self._pace, sample.encoding).centers
        nearest = sample.nearest(centers, with_second=True)
        return Solution(centers, nearest, float((nearest.best * sample.weights).sum()))

    def _draw(self, odds: Floats) -> Ints:
        """One row, by these odds."""
        totals = np.cumsum(odds)
        return np.searchsorted(totals, [self._random.random() * totals[-1]])
