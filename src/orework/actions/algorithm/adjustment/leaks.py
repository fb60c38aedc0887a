"""Finds target leakage: a column that all but decides the outcome by itself."""

import numpy as np

from orework.actions.algorithm.adjustment.bases import Sample
from orework.kernels.arrays import Floats

# The share of the outcome's variance that a leak explains.
_EXPLAINED = 2 / 3
# In fewer rows, a column can do that by chance.
_LEAST_ROWS = 50
_BINS = 64
# A value gives an outcome away if it has this share of it, in so many rows.
_PURITY, _LEAST_PURE_ROWS = 0.98, 20


def find_leaks(sample: Sample) -> list[int]:
    """The columns that explain either outcome, or give most of its rows away."""
    if sample.size < _LEAST_ROWS:
        return []
    # With only two outcomes, the rarer says it all.
    classes = range(2) if sample.counts[-1][2] else [int(sample.counts[-1][:2].argmin())]
    outcomes = [sample.weights * (sample.rows.codes[-1] == each) for each in classes]
    return [
        column
        for column in range(len(sample.attributes) - 1)
        if any(_is_leak(sample, column, hits) for hits in outcomes)
    ]


def _is_leak(sample: Sample, column: int, outcome: Floats) -> bool:
    hits, rows = sample.totals(column, outcome), sample.counts[column]
    if sample.is_numeric(column):
        bins = sample.bins(column, _BINS).features
        hits, rows = (np.bincount(bins, each).astype(np.float64) for each in (hits, rows))
    return _explained(hits, rows) >= _EXPLAINED or _gives_away(hits, rows)


def _explained(hits: Floats, rows: Floats) -> float:
    """The adjusted R-squared, from each value's rows and those of them with the outcome."""
    size, total = rows.sum(), hits.sum()
    freedom = size - np.count_nonzero(rows)
    if 2 * freedom < size or total in (0, size):
        return 0.0
    within = (hits - hits**2 / np.maximum(rows, 1)).sum() / freedom
    return float(1 - within / (total * (1 - total / size) / (size - 1)))


def _gives_away(hits: Floats, rows: Floats) -> bool:
    """Whether half of a minority outcome's rows have values that hardly any other row has.

    So it is with a notice of cancelling, which only those who leave give, but not all of them.
    """
    is_pure = (rows >= _LEAST_PURE_ROWS) & (hits >= _PURITY * rows)
    return bool(0 < hits.sum() <= 2 * hits[is_pure].sum() and 2 * hits.sum() < rows.sum())
