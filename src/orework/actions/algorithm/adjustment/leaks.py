"""Finds target leakage: a column that all but decides the outcome by itself."""

import numpy as np

from orework.actions.algorithm.adjustment.bases import Sample
from orework.kernels.arrays import Floats

# The share of the outcome's variance that a leak explains.
_EXPLAINED = 2 / 3
# In fewer rows, a column can do that by chance.
_LEAST_ROWS = 50
_BINS = 64


def find_leaks(sample: Sample) -> list[int]:
    """The columns with that high an adjusted R-squared for either outcome."""
    if sample.size < _LEAST_ROWS:
        return []
    # With only two outcomes, either says it all.
    classes = range(2 if sample.counts[-1][2] else 1)
    outcomes = [sample.weights * (sample.rows.codes[-1] == each) for each in classes]
    return [
        column
        for column in range(len(sample.attributes) - 1)
        if any(_explained(sample, column, hits) >= _EXPLAINED for hits in outcomes)
    ]


def _explained(sample: Sample, column: int, outcome: Floats) -> float:
    hits, rows = sample.totals(column, outcome), sample.counts[column]
    if sample.is_numeric(column):
        bins = sample.bins(column, _BINS).features
        hits, rows = (np.bincount(bins, each).astype(np.float64) for each in (hits, rows))
    freedom, total = sample.size - np.count_nonzero(rows), hits.sum()
    if 2 * freedom < sample.size or total in (0, sample.size):
        return 0.0
    within = (hits - hits**2 / np.maximum(rows, 1)).sum() / freedom
    return float(1 - within / (total * (1 - total / sample.size) / (sample.size - 1)))
