"""A rule's measures, from the counts of its two terms, and the bars that they must pass."""

from fractions import Fraction
from statistics import NormalDist

import numpy as np
import polars as pl

from orework.actions.kernels.pairs import weigh
from orework.actions.request import Confidences
from orework.kernels.arrays import Flags, Floats, Ints

# `before_desired` counts the rows that fit the before-term and have the desired outcome already.
COUNTS = ["before_hits", "before_cover", "after_hits", "after_cover", "before_desired"]
# Floats are trusted unless they come this close to a threshold.
NEAR = 1e-9

_RISK = 0.05
_Z = NormalDist().inv_cdf(1 - _RISK / 2)


def least_evidence(tried: int) -> float:
    """The G statistic that, of so many rules with no effect, one reaches in one table out of 20."""
    return NormalDist().inv_cdf(_RISK / max(tried, 1)) ** 2


def evidence(figures: pl.DataFrame) -> Floats:
    """Each rule's G statistic, or 0 if its effect is not above zero."""
    _, cover, after_hits, after_cover, desired = counts(figures)
    out = np.empty(len(figures))
    weigh(desired, cover, after_hits, after_cover, out)
    return out


def counts(figures: pl.DataFrame) -> list[Ints]:
    """The `COUNTS`."""
    return [figures.get_column(name).to_numpy(writable=True) for name in COUNTS]


def are_confident(counts: list[Ints], least: Confidences, rules: Ints) -> Flags:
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
    for (above, below), bar in zip(factors, least, strict=True):
        if bar:
            passes &= _reaches(above, below, bar, rules)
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


def measure(figures: pl.DataFrame, row_count: int, value: float | None) -> pl.DataFrame:
    """Add the measures. One that has no rows to rest on is null, and a vote's means are kept."""
    hits, cover, after_hits, after_cover, desired = counts(figures)
    with np.errstate(invalid="ignore", divide="ignore"):
        both = cover.astype(np.float64) * after_cover
        # One division each, so that equal ratios give equal floats.
        gained = after_hits.astype(np.float64) * cover - desired.astype(np.float64) * after_cover
        effect = gained / both
        before, after = _margins(desired, cover), _margins(after_hits, after_cover)
        columns = {
            "count": np.minimum(hits, after_hits),
            "confidence": hits.astype(np.float64) * after_hits / both,
            "effect": effect,
            "effect_low": effect - np.sqrt(after[0] ** 2 + before[1] ** 2),
            "effect_high": effect + np.sqrt(after[1] ** 2 + before[0] ** 2),
            "uplift": gained / (after_cover * float(row_count)),
        }
        if value is not None:
            columns["profit"] = (effect * value - figures["cost"].to_numpy()) * cover
    has_gaps = not both.all()
    added = [
        pl.Series(name, column, nan_to_null=has_gaps)
        for name, column in columns.items()
        if name not in figures.columns
    ]
    return figures.hstack(added)


def _margins(hits: Ints, rows: Ints) -> tuple[Floats, Floats]:
    """How far Wilson's interval reaches below and above a share. Newcombe's method joins two."""
    share, widened = hits / rows, rows + _Z**2
    shift = (hits + _Z**2 / 2) / widened - share
    half = _Z * np.sqrt(hits * (1 - share) + _Z**2 / 4) / widened
    return half - shift, half + shift
