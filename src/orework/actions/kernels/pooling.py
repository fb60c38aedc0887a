"""A rule's adjusted effect and its interval, from the sums of its strata."""

from typing import NamedTuple

from orework.actions.kernels.measures import g_statistic, newcombe
from orework.actions.kernels.vectors import INTS
from orework.kernels.arrays import Floats, Ints, unsigned
from orework.kernels.bits import lowest_bit
from orework.kernels.jit import inlined, kernel, subroutine

STRATA = 24
# A rule has, for each side and stratum, the sums of 1, the outcome, its residual, and the square.
SUMS = (2, STRATA, INTS)
ROWS, DESIRED, RESIDUAL, SQUARE = range(INTS)
BEFORE, AFTER = range(2)

# A residual of 1, in fixed point.
UNIT = 1 << 13
# A stratum gives all of its before-rows a comparison if it has this part of its due after-rows.
_LEAST_DENSITY = 0.01


class Estimates(NamedTuple):
    """For each rule, its adjusted effect and 95% interval, overlap and perhaps G statistic."""

    adjusted_effect: Floats
    adjusted_low: Floats
    adjusted_high: Floats
    overlap: Floats
    g: Floats


@kernel
def estimate_all(sums: Ints, inflation: float, out: Estimates) -> None:
    """Write the estimates of each rule."""
    for rule in range(len(sums)):
        estimate(sums[rule], inflation, rule, out)


@subroutine
def estimate(sums: Ints, inflation: float, rule: int, out: Estimates) -> None:
    """Pool a rule's strata with Mantel-Haenszel weights. NaN if no stratum has both sides.

    The result is restated as the two-by-two table that has the same difference and variance. That
    keeps the interval and the test sound for small groups and rare outcomes, and they are the
    unadjusted ones where there is nothing to adjust for. `inflation` makes up for the degrees of
    freedom that the regression took from the residuals.
    """
    shared, out.overlap[rule] = _overlap(sums)
    before, after = _pool(sums, shared, BEFORE), _pool(sums, shared, AFTER)
    effect = min(max(after.residual - before.residual, -1.0), 1.0)
    # The two sides' shares move apart by what the regression adds, and their mean stays.
    shift = (effect - after.share + before.share) / (before.rows + after.rows)
    low = min(max(before.share - shift * after.rows, 0.0, -effect), 1.0, 1.0 - effect)
    prior = 1 / before.rows**2 + 1 / after.rows**2
    adjusted = inflation * (before.variance + after.variance)
    design_effect = (adjusted + prior) / (before.plain + after.plain + prior)
    rows, after_rows = before.rows / design_effect, after.rows / design_effect
    table = low * rows, rows, min(low + effect, 1.0) * after_rows, after_rows
    below, above = newcombe(*table)
    out.adjusted_effect[rule] = effect
    out.adjusted_low[rule], out.adjusted_high[rule] = effect - below, effect + above
    if len(out.g):
        out.g[rule] = g_statistic(*table)


class _Side(NamedTuple):
    """One side of a rule, with its strata weighted.

    Attributes:
        rows: Kish's effective number of rows.
        share: The share of desired outcomes.
        residual: The mean residual.
        variance: The variance of that mean.
        plain: The variance of such a share of so many rows.
    """

    rows: float
    share: float
    residual: float
    variance: float
    plain: float


@inlined
def _pool(sums: Ints, strata: int, side: int) -> _Side:
    total = squares = desired = residual = spread = freedom = 0.0
    while strata:
        stratum = unsigned(lowest_bit(strata))
        strata &= strata - 1
        rows, others = float(sums[side, stratum, ROWS]), float(sums[1 - side, stratum, ROWS])
        weight, own = others / (rows + others), float(sums[side, stratum, RESIDUAL])
        total += weight * rows
        squares += weight**2 * rows
        desired += weight * sums[side, stratum, DESIRED]
        residual += weight * own
        spread += weight**2 * (sums[side, stratum, SQUARE] - own**2 / rows)
        freedom += weight**2 * (rows - 1)
    rows, share = total**2 / squares, desired / total
    plain = share * (1 - share) / max(rows - 1, 1)
    variance = max(spread, 0.0) / (freedom * rows * UNIT**2) if freedom else plain
    return _Side(rows, share, residual / (total * UNIT), variance, plain)


@inlined
def _overlap(sums: Ints) -> tuple[int, float]:
    """A bit for each stratum with both sides, and the share of before-rows that can be compared."""
    before = after = shared = 0
    for stratum in range(STRATA):
        rows, others = sums[BEFORE, stratum, ROWS], sums[AFTER, stratum, ROWS]
        before, after, shared = (
            before + rows,
            after + others,
            shared | (rows * others > 0) << stratum,
        )
    covered, reach, rest = 0.0, before / (after * _LEAST_DENSITY), shared
    while rest:
        stratum = lowest_bit(rest)
        rest &= rest - 1
        covered += min(float(sums[BEFORE, stratum, ROWS]), reach * sums[AFTER, stratum, ROWS])
    return shared, covered / max(before, 1)
