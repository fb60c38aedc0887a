"""Subclassification on the propensity score, with regression adjustment, for many rules at once.

An action is a set of changes. Its two cells are the rows that hold its values before and after.
They are scored once, and each rule with that action then sums the rows that meet its conditions.
All sums are whole numbers, so they do not depend on how the rows are divided.
"""

import math
from typing import NamedTuple

from orework.actions.kernels.design import Design, Singles
from orework.actions.kernels.measures import g_statistic, newcombe
from orework.actions.kernels.pairs import OPEN, span
from orework.actions.kernels.vectors import INTS, add_ints, dot_pairs
from orework.kernels.arrays import Bytes, Codes, Csr, Floats, Ints, signed, unsigned
from orework.kernels.bits import lowest_bit
from orework.kernels.jit import inlined, kernel, subroutine

STRATA = 24
# A rule has, for each side and stratum, the sums of 1, the outcome, its residual, and the square.
SUMS = (2, STRATA, INTS)
ROWS, DESIRED, RESIDUAL, SQUARE = range(INTS)
BEFORE, AFTER = range(2)

# A residual of 1, in fixed point.
_UNIT = 1 << 13
_MOST_RESIDUAL = 4.0
# Half of the strata lie within these log odds of the centre. They widen towards both ends.
_HALF_RANGE = 4.0
# A stratum gives all of its before-rows a comparison if it has this part of its due after-rows.
_LEAST_DENSITY = 0.01


class Actions(NamedTuple):
    """The actions, and the regressions that score their rows.

    Attributes:
        changes: The atoms of each action.
        items: For each side and atom, its item or `OPEN`.
        features: For each item of a flexible column: its row of `coefficients`, and the range of
            the features that stand for its column.
        coefficients: For each variant of the regression, the linear discriminant of each such
            item, and last the coefficients of the outcome.
        variants: For each action, the variant that leaves out the columns that it changes.
        centres: For each action, the score between its two cells. NaN is filled in from the rows.
    """

    changes: Csr
    items: Ints
    features: Ints
    coefficients: Floats
    variants: Ints
    centres: Floats


class Tile(NamedTuple):
    """Some rows, each with a weight. Those that hold item i are `bitsets[places[i]]`."""

    design: Design
    weights: Ints
    is_desired: Bytes
    bitsets: Ints
    places: Codes


class Scratch(NamedTuple):
    """One thread's state for the action in hand.

    Attributes:
        coefficients: For each feature, that of the propensity score and that of the outcome.
        words: For each side, the indexes of the words in which its cell has rows.
        bits: Those words.
        scores: Each row's propensity score.
        strata: Each row's stratum.
        sums: What each row adds to its stratum.
    """

    coefficients: Singles
    words: Ints
    bits: Ints
    scores: Singles
    strata: Bytes
    sums: Ints


class Estimates(NamedTuple):
    """For each rule, its adjusted effect and 95% interval, overlap and G statistic."""

    adjusted_effect: Floats
    adjusted_low: Floats
    adjusted_high: Floats
    overlap: Floats
    g: Floats


@kernel
def sum_strata(
    action_of: Ints, conditions: Csr, actions: Actions, tile: Tile, scratch: Scratch, out: Ints
) -> None:
    """Write the `SUMS` of each rule. Rules with the same action should follow each other."""
    lengths = (0, 0)
    for rule in range(len(action_of)):
        if rule == 0 or action_of[rule] != action_of[rule - 1]:
            lengths = _stratify(action_of[rule], actions, tile, scratch)
        items = conditions.values[span(conditions, rule)]
        for side in range(2):
            for stratum in range(STRATA):
                for kind in range(INTS):
                    out[rule, side, stratum, kind] = 0
            start = (2 * rule + side) * STRATA
            for index in range(lengths[side]):
                word, bits = scratch.words[side, index], scratch.bits[side, index]
                for item in items:
                    bits &= tile.bitsets[tile.places[item], unsigned(word)]
                while bits:
                    row = word * 64 + lowest_bit(bits)
                    bits &= bits - 1
                    stratum = signed(scratch.strata[unsigned(row)])
                    add_ints(out, (start + stratum) * INTS, scratch.sums, row * INTS)


@subroutine
def _stratify(action: int, actions: Actions, tile: Tile, scratch: Scratch) -> tuple[int, int]:
    """Give each row of the two cells its stratum and sums. Returns their numbers of words."""
    changes = actions.changes.values[span(actions.changes, action)]
    _combine(changes, actions.coefficients[actions.variants[action]], actions, scratch.coefficients)
    lengths = (
        _find_cell(changes, actions.items[BEFORE], tile, scratch, BEFORE),
        _find_cell(changes, actions.items[AFTER], tile, scratch, AFTER),
    )
    total, sides = 0.0, 0
    for side in range(2):
        if lengths[side]:
            total += _score(side, lengths[side], tile, scratch)
            sides += 1
    if math.isnan(actions.centres[action]):
        actions.centres[action] = total / max(sides, 1)
    for side in range(2):
        for index in range(lengths[side]):
            bits = scratch.bits[side, index]
            while bits:
                row = unsigned(scratch.words[side, index] * 64 + lowest_bit(bits))
                bits &= bits - 1
                odds = scratch.scores[row] - actions.centres[action]
                stratum = (1 + odds / (abs(odds) + _HALF_RANGE)) * (STRATA / 2)
                scratch.strata[row] = int(stratum) if stratum < STRATA else STRATA - 1
    return lengths


@inlined
def _combine(changes: Codes, variant: Floats, actions: Actions, out: Singles) -> None:
    """Write the action's two sets of coefficients, which ignore the columns that it changes."""
    for feature in range(len(out)):
        out[feature, 0], out[feature, 1] = 0, variant[len(variant) - 1, feature]
    for atom in changes:
        before, after = actions.items[BEFORE, atom], actions.items[AFTER, atom]
        # An open change is held against the mean of the column's values.
        sign = 0 if before == OPEN else 1
        one = variant[actions.features[after if before == OPEN else before, 0]]
        other = variant[actions.features[after, 0]]
        for feature in range(len(out)):
            out[feature, 0] += sign * one[feature] - other[feature]
    for atom in changes:
        after = actions.items[AFTER, atom]
        for feature in range(actions.features[after, 1], actions.features[after, 2]):
            out[feature, 0] = out[feature, 1] = 0


@subroutine
def _find_cell(changes: Codes, items: Ints, tile: Tile, scratch: Scratch, side: int) -> int:
    """List the words of one side's cell, and return their number. Not all changes are open."""
    bits, length = scratch.bits[side], 0
    for word in range(len(bits)):
        bits[word] = -1
    for atom in changes:
        if items[atom] != OPEN:
            bitset = tile.bitsets[tile.places[items[atom]]]
            for word in range(len(bits)):
                bits[word] &= bitset[word]
    for word in range(len(bits)):
        found = bits[word]
        scratch.words[side, unsigned(length)], bits[unsigned(length)] = word, found
        length += found != 0
    return length


@inlined
def _score(side: int, length: int, tile: Tile, scratch: Scratch) -> float:
    """Write the score and the sums of each row of a cell, and return the mean score."""
    (features, values), total, rows = tile.design, 0.0, 0
    slots = features.shape[1]
    for index in range(length):
        bits = scratch.bits[side, index]
        while bits:
            row = unsigned(scratch.words[side, index] * 64 + lowest_bit(bits))
            bits &= bits - 1
            score, expected = dot_pairs(
                features, values, signed(row) * slots, slots, scratch.coefficients
            )
            weight, outcome = tile.weights[row], signed(tile.is_desired[row])
            bounded = min(max(expected, -_MOST_RESIDUAL), _MOST_RESIDUAL)
            residual = outcome * _UNIT - int(bounded * _UNIT)
            scratch.scores[row] = score
            scratch.sums[row, ROWS], scratch.sums[row, DESIRED] = weight, weight * outcome
            scratch.sums[row, RESIDUAL] = weight * residual
            scratch.sums[row, SQUARE] = weight * residual * residual
            total, rows = total + weight * score, rows + weight
    return total / rows


@kernel
def estimate(sums: Ints, inflation: float, out: Estimates) -> None:
    """Pool each rule's strata with Mantel-Haenszel weights. NaN if no stratum has both sides.

    The result is restated as the two-by-two table that has the same difference and variance. That
    keeps the interval and the test sound for small groups and rare outcomes, and they are the
    unadjusted ones where there is nothing to adjust for. `inflation` makes up for the degrees of
    freedom that the regression took from the residuals.
    """
    for rule in range(len(sums)):
        shared, out.overlap[rule] = _overlap(sums[rule])
        before, after = _pool(sums[rule], shared, BEFORE), _pool(sums[rule], shared, AFTER)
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
    variance = max(spread, 0.0) / (freedom * rows * _UNIT**2) if freedom else plain
    return _Side(rows, share, residual / (total * _UNIT), variance, plain)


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
