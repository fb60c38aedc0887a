"""Subclassification on the propensity score, with regression adjustment, for many rules at once.

An action is a set of changes. Its two cells are the rows that hold its values before and after.
They are scored once, and each rule with that action then sums the rows that meet its conditions.
All sums are whole numbers, so they do not depend on how the rows are divided.
"""

import math
from typing import NamedTuple

import numpy as np

from orework.actions.kernels.design import Design, Singles
from orework.actions.kernels.pairs import OPEN, span
from orework.actions.kernels.pooling import (
    AFTER,
    BEFORE,
    DESIRED,
    RESIDUAL,
    ROWS,
    SQUARE,
    STRATA,
    UNIT,
    Estimates,
    estimate,
)
from orework.actions.kernels.vectors import INTS, add_ints, dot_pairs, list_bits
from orework.kernels.arrays import Bytes, Codes, Csr, Floats, Ints, signed, unsigned
from orework.kernels.jit import inlined, kernel, subroutine

_MOST_RESIDUAL = 4.0
# Half of the strata lie within these log odds of the centre. They widen towards both ends.
_HALF_RANGE = 4.0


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
        inflation: What makes up for the degrees of freedom that the regression took.
    """

    changes: Csr
    items: Ints
    features: Ints
    coefficients: Singles
    variants: Ints
    centres: Floats
    inflation: float


class Rules(NamedTuple):
    """Each rule's atoms and action, and the rules to work on, with equal actions together."""

    atoms: Csr
    action_of: Ints
    order: Ints


class Tile(NamedTuple):
    """Some rows, each with a weight. Those that hold item i are `bitsets[places[i]]`.

    If all values of the design are 1, it has only one row of them.
    """

    design: Design
    weights: Ints
    is_desired: Bytes
    bitsets: Ints
    places: Codes


class Scratch(NamedTuple):
    """One thread's state for the action in hand.

    Attributes:
        discriminant: Each feature's coefficient in the propensity score.
        coefficients: For each feature in turn, that coefficient and that of the outcome.
        words: For each side, the indexes of the words in which its cell has rows.
        bits: Those words, and last those that are left under a rule's conditions.
        rows: For each side, a list of rows.
        scores: Their propensity scores.
        strata: Each row's stratum.
        sums: What each row adds to its stratum.
    """

    discriminant: Singles
    coefficients: Singles
    words: Ints
    bits: Ints
    rows: Ints
    scores: Singles
    strata: Bytes
    sums: Ints


@kernel
def sum_strata(
    rules: Rules, actions: Actions, tile: Tile, scratch: Scratch, sums: Ints, out: Estimates
) -> None:
    """Add to the `SUMS` of each rule of the order.

    If `out` has room, the tile is all rows. Then each rule is estimated at once, while its sums are
    in the processor's cache, and only the first of `sums` is used.
    """
    action, lengths, is_whole = -1, (0, 0), len(out.overlap) > 0
    for index, rule in enumerate(rules.order):
        if rules.action_of[rule] != action:
            action = rules.action_of[rule]
            lengths = _stratify(action, actions, tile, scratch)
        atoms, own = rules.atoms.values[span(rules.atoms, rule)], sums[0 if is_whole else index]
        counts = 0, 0
        for side in range(2):
            rows = _select(atoms, actions.items, side, lengths[side], tile, scratch)
            counts = counts[1], rows
        # The sides take turns, as each sum has to wait for the one before it in its stratum.
        for at in range(min(counts)):
            _add_row(scratch.rows[BEFORE, at], BEFORE, scratch, own)
            _add_row(scratch.rows[AFTER, at], AFTER, scratch, own)
        longer = AFTER if counts[AFTER] > counts[BEFORE] else BEFORE
        for row in scratch.rows[longer, min(counts) : max(counts)]:
            _add_row(row, longer, scratch, own)
        if is_whole:
            estimate(own, actions.inflation, rule, out)
            for at in range(2 * STRATA * INTS):
                own.flat[at] = 0


@inlined
def _add_row(row: int, side: int, scratch: Scratch, sums: Ints) -> None:
    add_ints(sums, (side * STRATA + scratch.strata[unsigned(row)]) * INTS, scratch.sums, row * INTS)


@inlined
def _select(atoms: Codes, items: Ints, side: int, length: int, tile: Tile, scratch: Scratch) -> int:
    """List the rows of a side's cell that meet the conditions among these atoms, and count them."""
    words, bits, count = scratch.words[side], scratch.bits[side], 0
    for atom in atoms:
        if items[BEFORE, atom] == items[AFTER, atom]:
            bitset = tile.bitsets[tile.places[items[AFTER, atom]]]
            for index in range(length):
                scratch.bits[2, index] = bits[index] & bitset[unsigned(words[index])]
            bits = scratch.bits[2]
    for index in range(length):
        count += list_bits(bits[index], words[index] * 64, scratch.rows[side], count)
    return count


@subroutine
def _stratify(action: int, actions: Actions, tile: Tile, scratch: Scratch) -> tuple[int, int]:
    """Give each row of the two cells its stratum and sums. Returns their numbers of words."""
    changes = actions.changes.values[span(actions.changes, action)]
    _combine(changes, actions.coefficients[actions.variants[action]], actions, scratch)
    before = _score_cell(changes, actions.items, BEFORE, tile, scratch)
    after = _score_cell(changes, actions.items, AFTER, tile, scratch)
    if math.isnan(actions.centres[action]):
        sides = (before.rows > 0) + (after.rows > 0)
        actions.centres[action] = (before.mean + after.mean) / max(sides, 1)
    centre = actions.centres[action]
    for side, rows in enumerate((before.rows, after.rows)):
        for index in range(rows):
            odds = scratch.scores[side, index] - centre
            stratum = (1 + odds / (abs(odds) + _HALF_RANGE)) * (STRATA / 2)
            row = unsigned(scratch.rows[side, index])
            scratch.strata[row] = int(stratum if stratum < STRATA else STRATA - 1)
    return before.words, after.words


@inlined
def _combine(changes: Codes, variant: Singles, actions: Actions, scratch: Scratch) -> None:
    """Write the action's two sets of coefficients, which ignore the columns that it changes."""
    discriminant, out, outcome = scratch.discriminant, scratch.coefficients, variant[-1]
    for feature in range(len(discriminant)):
        discriminant[feature] = 0
    for atom in changes:
        before, after = actions.items[BEFORE, atom], actions.items[AFTER, atom]
        # An open change is held against the mean of the column's values.
        sign = np.float32(before != OPEN)
        one = variant[actions.features[after if before == OPEN else before, 0]]
        other = variant[actions.features[after, 0]]
        for feature in range(len(discriminant)):
            discriminant[feature] += sign * one[feature] - other[feature]
    for feature in range(len(discriminant)):
        out[unsigned(2 * feature)] = discriminant[feature]
        out[unsigned(2 * feature + 1)] = outcome[feature]
    for atom in changes:
        after = actions.items[AFTER, atom]
        for at in range(2 * actions.features[after, 1], 2 * actions.features[after, 2]):
            out[unsigned(at)] = 0


class _Cell(NamedTuple):
    """A cell's numbers of words and of rows, and its mean score."""

    words: int
    rows: int
    mean: float


@inlined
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


@subroutine
def _score_cell(changes: Codes, items: Ints, side: int, tile: Tile, scratch: Scratch) -> _Cell:
    """List the rows of one side's cell, and write their scores and sums."""
    words = _find_cell(changes, items[side], tile, scratch, side)
    rows = _select(changes, items, side, words, tile, scratch)
    (features, values), total, weights = tile.design, 0.0, 0
    slots = features.shape[1]
    for index in range(rows):
        start, row = scratch.rows[side, index] * slots, unsigned(scratch.rows[side, index])
        first = start if len(values) > 1 else 0
        score, expected = dot_pairs(features, start, values, first, slots, scratch.coefficients)
        weight, outcome = tile.weights[row], signed(tile.is_desired[row])
        residual = outcome * UNIT - int(min(max(expected, -_MOST_RESIDUAL), _MOST_RESIDUAL) * UNIT)
        scratch.scores[side, index] = score
        scratch.sums[row, ROWS], scratch.sums[row, DESIRED] = weight, weight * outcome
        scratch.sums[row, RESIDUAL] = weight * residual
        scratch.sums[row, SQUARE] = weight * residual * residual
        total, weights = total + weight * score, weights + weight
    return _Cell(words, rows, total / max(weights, 1))
