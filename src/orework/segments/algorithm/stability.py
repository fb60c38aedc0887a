"""Tests whether segments are in the data, or are only one of many ways to cut it.

Stability is the cluster-wise bootstrap of Hennig (2007). It does not tell alone, because k-means
cuts one long cloud at the same places every time. So a distinct segment also needs a gap: far fewer
customers on its borders than at its centre.
"""

from typing import NamedTuple

import numpy as np

from orework.engine import Threads
from orework.kernels.arrays import Codes, Flags, Floats, Ints
from orework.segments.algorithm.breathing import search
from orework.segments.algorithm.subspace import Subspace
from orework.segments.dataset.rows import RowBatch, Rows

STABLE = 0.75

_MOST_RESAMPLES, _FEWEST_RESAMPLES, _WORK = 10, 3, 2e7
_NEIGHBOURS = 3
# Along the line between two centres, which are 1 apart: how near to a place its customers lie.
_WINDOW = 0.125
# Two normal groups have this density between them when they are about 3.3 deviations apart.
_GAP = 0.5
# Columns with so few values have gaps everywhere. Those count only if shuffling clearly hurts.
_FEW_VALUES, _CLEARLY = 20, 1.25


class Stability(NamedTuple):
    """For each centre, its mean Jaccard overlap in refits, and whether it is a group of its own."""

    jaccard: Floats
    is_distinct: Flags


def assess(sample: Rows, centers: Floats) -> Stability:
    """Test the centres on a weighted sample of their rows."""
    k, labels = len(centers), sample.nearest(centers).labels
    if k == 1:
        return Stability(np.ones(1), np.zeros(1, np.bool_))
    if subspace := Subspace.of(sample, k):
        sample, centers = subspace.rows, subspace.project(centers)
    batch = sample.pick(np.arange(sample.count))
    work = sample.count * k * len(sample.encoding.columns)
    resamples = int(np.clip(_WORK / work, _FEWEST_RESAMPLES, _MOST_RESAMPLES))
    overlaps = sample.threads.map(
        lambda seed: _overlaps(sample, batch, labels, k, seed), range(resamples)
    )
    jaccard = np.mean(overlaps, axis=0).round(3)
    is_continuous = (np.diff(np.sort(batch.numbers, axis=0), axis=0) > 0).sum(axis=0) >= _FEW_VALUES
    has_gaps = _has_gaps(sample, batch, labels, centers, is_continuous, with_levels=False)
    if not has_gaps.all():
        every = np.ones_like(is_continuous)
        in_all = _has_gaps(sample, batch, labels, centers, every, with_levels=True)
        inertia = np.average(sample.nearest(centers).best, weights=sample.weights)
        if (in_all > has_gaps).any() and _shuffled_inertia(sample, batch, k) > _CLEARLY * inertia:
            has_gaps |= in_all
    return Stability(jaccard, has_gaps & (jaccard >= STABLE))


def _overlaps(sample: Rows, batch: RowBatch, labels: Codes, k: int, seed: int) -> Floats:
    """Fit a bootstrap resample from scratch. For each segment, its best overlap with a new one."""
    counts = np.bincount(np.random.default_rng(seed).integers(sample.count, size=sample.count))
    drawn = np.flatnonzero(counts)
    weights = counts[drawn] * sample.weights[drawn]
    resample = Rows.of(batch.at(drawn), sample.encoding, Threads(1), weights)
    refit = search(resample, min(k, len(drawn)), seed).centers
    new = sample.with_threads(Threads(1)).nearest(refit).labels
    both = np.bincount(labels.astype(np.int64) * k + new, sample.weights, k * k).reshape(k, k)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    overlaps: Floats = (both / np.maximum(either, 1e-300)).max(axis=1)
    return overlaps


def _shuffled_inertia(sample: Rows, batch: RowBatch, k: int) -> float:
    """The mean squared distance that `k` centres leave once the columns are made independent."""
    random, shares = np.random.default_rng(0), sample.weights / sample.weights.sum()
    shuffled = (
        np.take_along_axis(cells, random.choice(sample.count, cells.shape, p=shares), axis=0)
        for cells in batch
    )
    rows = Rows.of(RowBatch(*shuffled), sample.encoding, sample.threads, np.ones(sample.count))
    return search(rows, k, 0).inertia / sample.count


def _has_gaps(
    sample: Rows,
    batch: RowBatch,
    labels: Codes,
    centers: Floats,
    numbers: Flags,
    *,
    with_levels: bool,
) -> Flags:
    """Whether each centre has a gap towards all of its nearest others, in some of the columns."""
    encoding, width = sample.encoding, len(numbers)
    metric = np.concatenate([numbers, encoding.level_weights * with_levels])

    def is_apart(one: int, other: int) -> bool:
        axis = (centers[other] - centers[one]) * metric
        rows: Ints = np.flatnonzero((labels == one) | (labels == other))
        along = batch.numbers[rows] @ axis[:width] + axis[width:][batch.codes[rows]].sum(axis=1)
        length = (centers[other] - centers[one]) @ axis
        return bool(length) and _is_gap(
            (along - centers[one] @ axis) / length, sample.weights[rows]
        )

    def neighbours(center: Floats) -> list[int]:
        nearest = encoding.squared_gaps(centers, center).argsort(kind="stable")
        return list(nearest[1 : 1 + _NEIGHBOURS])

    return np.array(
        [all(is_apart(one, x) for x in neighbours(center)) for one, center in enumerate(centers)]
    )


def _is_gap(places: Floats, weights: Floats) -> bool:
    """Whether far fewer rows lie at 1/2 than at 0 and at 1, by more than chance would give."""
    first, between, second = (weights[abs(places - at) < _WINDOW] for at in (0, 0.5, 1))
    error = np.sqrt(np.square(between).sum()) + weights.min(initial=np.inf)
    return bool(between.sum() + error < _GAP * min(first.sum(), second.sum()))
