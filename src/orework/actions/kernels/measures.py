"""A rule's measures, from its counts."""

import math
from typing import NamedTuple

from orework.kernels.arrays import Floats, Ints
from orework.kernels.jit import inlined, kernel

# The normal quantile for an interval of 95%.
_Z = 1.959963984540054


class Counts(NamedTuple):
    """For each rule, the rows that fit each side, and those of them that have its outcome.

    `before_desired` counts the rows that fit the before-term and have the desired outcome already.
    """

    before_hits: Ints
    before_cover: Ints
    after_hits: Ints
    after_cover: Ints
    before_desired: Ints


class Measures(NamedTuple):
    """For each rule, its measures. They are NaN if one side fits no row."""

    confidence: Floats
    effect: Floats
    uplift: Floats
    effect_low: Floats
    effect_high: Floats


@kernel
def measure(counts: Counts, row_count: int, out: Measures) -> None:
    """Write the measures."""
    for rule in range(len(out.effect)):
        desired, cover = float(counts.before_desired[rule]), float(counts.before_cover[rule])
        after_hits, after_cover = float(counts.after_hits[rule]), float(counts.after_cover[rule])
        # One division each, so that equal ratios give equal floats.
        gained = after_hits * cover - desired * after_cover
        effect = out.effect[rule] = gained / (cover * after_cover)
        out.confidence[rule] = counts.before_hits[rule] * after_hits / (cover * after_cover)
        out.uplift[rule] = gained / (after_cover * row_count)
        below, above = newcombe(desired, cover, after_hits, after_cover)
        out.effect_low[rule], out.effect_high[rule] = effect - below, effect + above


@kernel
def g_statistics(counts: Counts, out: Floats) -> None:
    """Write each rule's G statistic."""
    _, cover, after_hits, after_cover, desired = counts
    for rule in range(len(out)):
        out[rule] = g_statistic(desired[rule], cover[rule], after_hits[rule], after_cover[rule])


@inlined
def newcombe(desired: float, cover: float, hits: float, after_cover: float) -> tuple[float, float]:
    """How far Newcombe's interval, which joins Wilson's, reaches below and above the effect."""
    before, after = _margins(desired, cover), _margins(hits, after_cover)
    return math.sqrt(after[0] ** 2 + before[1] ** 2), math.sqrt(after[1] ** 2 + before[0] ** 2)


@inlined
def _margins(hits: float, rows: float) -> tuple[float, float]:
    """How far Wilson's interval reaches below and above a share."""
    share, scale = hits / rows, 1 / (rows + _Z**2)
    shift = (hits + _Z**2 / 2) * scale - share
    half = _Z * math.sqrt(max(hits * (1 - share), 0.0) + _Z**2 / 4) * scale
    return half - shift, half + shift


@inlined
def g_statistic(desired: float, cover: float, after_hits: float, after_cover: float) -> float:
    """The G statistic for a higher share of desired rows after than before, or 0.

    Half a row is moved against the rule on each side. Without that, small groups pass too often.
    """
    one, other = desired + 0.5, after_hits - 0.5
    if other * cover <= one * after_cover:
        return 0.0
    pooled = _log_likelihood(one + other, cover + after_cover)
    return 2 * (_log_likelihood(one, cover) + _log_likelihood(other, after_cover) - pooled)


@inlined
def _log_likelihood(hits: float, rows: float) -> float:
    return hits * math.log(hits / rows) + (rows - hits) * math.log(1 - hits / rows)
