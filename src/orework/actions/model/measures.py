"""A rule's measures, from the counts of its two terms, and the thresholds that they must pass."""

from fractions import Fraction
from statistics import NormalDist

import numpy as np
import polars as pl

from orework import memory
from orework.actions.kernels import measures as kernels
from orework.actions.kernels.measures import Counts, Measures
from orework.actions.params import Confidences
from orework.kernels.arrays import Flags, Floats, Ints, writable

COUNTS = Counts._fields
# Floats are trusted unless they come this close to a threshold.
NEAR = 1e-9


def critical_g(tried: int, alpha: float = 0.05) -> float:
    """The G statistic that, of so many rules with no effect, any reaches with this chance."""
    return NormalDist().inv_cdf(alpha / max(tried, 1)) ** 2


def g_statistics(metrics: pl.DataFrame) -> Floats:
    """Each rule's G statistic, or 0 if its effect is not above zero."""
    out = np.empty(len(metrics))
    kernels.g_statistics(counts(metrics), out)
    return out


def counts(metrics: pl.DataFrame) -> Counts:
    """The `COUNTS`."""
    return Counts(*(writable(metrics.get_column(name).to_numpy()) for name in COUNTS))


def are_confident(counts: Counts, least: Confidences, rules: Ints) -> Flags:
    """Whether each rule reaches the confidences, in the mean of its entries.

    Args:
        counts: The `COUNTS` of the entries.
        least: The thresholds.
        rules: Each entry's rule. They are numbered from 0.
    """
    hits, cover, after_hits, after_cover, _ = counts
    passes = np.ones(rules.max(initial=-1) + 1, np.bool_)
    factors = [
        ([hits, after_hits], [cover, after_cover]),
        ([hits], [cover]),
        ([after_hits], [after_cover]),
    ]
    for (above, below), threshold in zip(factors, least, strict=True):
        if threshold:
            passes &= _reaches(above, below, threshold, rules)
    return passes


def _reaches(hits: list[Ints], covers: list[Ints], least: Fraction, rules: Ints) -> Flags:
    """Whether the mean product of the shares hits / covers reaches `least`, compared exactly."""
    shares = np.prod(np.divide(hits, covers), axis=0)
    entries = np.bincount(rules)
    means = np.bincount(rules, shares) / entries
    passes: Flags = means >= float(least)
    is_near = (np.abs(means - float(least)) < NEAR) & (means < 1)
    if is_near.any():
        near = np.flatnonzero(is_near[rules])
        above, below = (np.array(side)[:, near].astype(object).prod(0) for side in (hits, covers))
        totals = np.zeros(len(means), object)
        np.add.at(totals, rules[near], np.frompyfunc(Fraction, 2, 1)(above, below))
        passes[is_near] = totals[is_near] >= entries[is_near].astype(object) * least
    return passes


def measure(metrics: pl.DataFrame, row_count: int, value: float | None) -> pl.DataFrame:
    """Add the measures. One that has no rows to rest on is null, and a vote's means are kept."""
    own = counts(metrics)
    found = Measures(*(memory.empty(len(metrics), np.float64) for _ in Measures._fields))
    kernels.measure(own, row_count, found)
    columns = {"count": np.minimum(own.before_hits, own.after_hits), **found._asdict()}
    effect = found.effect
    if "adjusted_effect" in metrics:
        effect = metrics["adjusted_effect"].to_numpy()
        columns["uplift"] = effect * own.before_cover / row_count
    if value is not None:
        columns["profit"] = (effect * value - metrics["cost"].to_numpy()) * own.before_cover
    has_gaps = bool(np.isnan(effect).any() or np.isnan(found.effect).any())
    added = [
        pl.Series(name, column, nan_to_null=has_gaps)
        for name, column in columns.items()
        if name not in metrics.columns
    ]
    return metrics.hstack(added)
