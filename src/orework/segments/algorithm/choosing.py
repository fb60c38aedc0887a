"""Chooses the number of segments from how the inertia falls as segments are added."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.kernels.arrays import Floats
from orework.segments.algorithm.breathing import Solution, search
from orework.segments.algorithm.subspace import Subspace
from orework.segments.dataset.points import Dataset
from orework.segments.dataset.rows import Rows
from orework.segments.kernels.seeding import WEIGHT

# The fall breaks off at k if no later segment gains more than this share of what the k-th did.
_BREAK = 0.3
_LOOK_AHEAD = 2
# A few distinct rows, each about this often, are the segments.
_FEWEST_TWINS = 3
# A smaller segment is one of strays. In a short table the size is a tenth of the rows instead.
_LEAST_SHARE, _LEAST_SIZE = 0.01, 3


class Choice(NamedTuple):
    """The centres for the chosen k, the scores of every k, and the reason for the choice."""

    centers: Floats
    scores: pl.DataFrame
    reason: str


def choose_k(sample: Rows, max_k: int, seed: int, dataset: Dataset) -> Choice:
    """Try each k up to `max_k`, on the sample."""
    most = len(sample.distinct(max_k + _LOOK_AHEAD))
    # Each k has a thread, and any that are left over share its rows. The slowest starts first.
    shared = sample.with_threads(Threads(max(sample.threads.count // most, 1)))
    search_for = partial(search, shared, seed=seed, subspace=Subspace.of(sample, most))
    solutions = sample.threads.map(search_for, range(most, 0, -1))[::-1]
    inertias = np.array([solution.inertia for solution in solutions])
    scores = pl.DataFrame(
        {
            "k": range(1, most + 1),
            "inertia": inertias,
            "explained": 1 - inertias / inertias[0] if inertias[0] else [0.0],
            "silhouette": [_silhouette(solution, sample.weights) for solution in solutions],
        },
        schema_overrides={"silhouette": pl.Float64},
    )
    ruled_out = {len(x.centers) for x in solutions if dataset.ignores_strays and _has_strays(x)}
    k, reason = _choose(inertias, max_k, sample.count, ruled_out, dataset.least_k)
    return Choice(solutions[k - 1].centers, scores.head(max_k), reason)


def _choose(
    inertias: Floats, max_k: int, rows: int, ruled_out: set[int], least: int
) -> tuple[int, str]:
    if len(inertias) <= max(2, min(max_k, rows // _FEWEST_TWINS)):
        return min(len(inertias), max_k), "the data has no more distinct rows"
    if breaks := [k for k in _breaks(inertias) if k <= max_k and k not in ruled_out]:
        return breaks[-1], "any more would gain far less"
    curve = inertias[:max_k]
    below_chord = np.linspace(curve[0], curve[-1], len(curve)) - curve
    k = max(int(below_chord.argmax()) + 1, 2)
    if k < min(least, len(curve)):
        return min(least, len(curve)), "no number stands out, and fewer would hide too much"
    return k, "no number stands out, and that is the elbow of the inertia"


def _has_strays(solution: Solution) -> bool:
    """Whether a segment has too few customers to be of use."""
    sizes = solution.sums[:, WEIGHT]
    least = max(_LEAST_SHARE * sizes.sum(), min(_LEAST_SIZE, sizes.sum() // 10))
    return bool(sizes.min() < least)


def _breaks(inertias: Floats) -> list[int]:
    """Each k after which the inertia falls far more slowly."""
    # With a segment for every distinct row the inertia is zero, which says nothing of groups.
    falling = inertias[inertias > inertias[0] * 1e-20]
    gains = np.log(falling[:-1] / falling[1:])
    return [at + 2 for at in range(len(gains) - 1) if gains[at + 1 :].max() < _BREAK * gains[at]]


def _silhouette(solution: Solution, weights: Floats) -> float | None:
    """The simplified silhouette, which measures distances to centres."""
    if len(solution.centers) == 1:
        return None
    _, best, second = solution.nearest
    ratios = np.divide(best, second, out=np.ones_like(best), where=second > 0)
    return float(np.average(1 - np.sqrt(ratios), weights=weights))
