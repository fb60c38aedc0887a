"""Lloyd's assignment for many centres in many dimensions: Yinyang bounds (Ding et al., 2015).

Centres are held in groups of two vectors. Each row keeps a lower bound on its distance from each
group, and meets only the groups that the bounds cannot rule out. That is a matrix product in
blocks of six rows, twice as quick as squared differences but less accurate. Bounds allow for its
rounding error, and a row with two centres within that error is decided by squared differences. So
every label is the one that `scan_tile` gives.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from orework.kernels.arrays import Array, Codes, Floats, Ints, unsigned
from orework.kernels.jit import inlined, kernel, subroutine
from orework.segments.kernels import vectors
from orework.segments.kernels.hamerly import Assignment
from orework.segments.kernels.tiles import TILE, add_row
from orework.segments.kernels.vectors import Vector

BLOCK = 6
# The lines of `Scratch.rows`.
REACH, BEST, SECOND, WINNER, ERROR, NORM = range(6)
# Bounds are narrowed by far more than their own rounding error.
_NARROWED = 1 - 1e-4
_SETTLED = -1

Pair: TypeAlias = tuple[Vector, Vector]


class Groups(NamedTuple):
    """The centres, by group and then lane. Spare lanes have zeros, no label and an infinite norm.

    Attributes:
        numbers: For each group and column, the values of its centres.
        norms: Their squared lengths.
        labels: Their labels.
        homes: The group of each label, and then one that stands for no label.
        drifts: For each group, the sum over all steps of its largest move.
        moves: For each label the sum of its moves, and then infinity.
        longest: The largest squared length of a centre.
        error: The rounding error of a product, as a share of the two squared lengths.
    """

    numbers: Array
    norms: Array
    labels: Ints
    homes: Ints
    drifts: Floats
    moves: Floats
    longest: float
    error: float


class Scratch(NamedTuple):
    """A thread's memory for one tile. Its squared distances lack the row's own squared length.

    Attributes:
        distances: By group, row and lane.
        rows: A line for each of `REACH` to `NORM`.
        homes: The group of each row's centre, or `_SETTLED` if its label is beyond doubt.
        is_stale: For a flag on each row.
        slots: For a list of rows, with room to fill its last block.
    """

    distances: Array
    rows: Array
    homes: Ints
    is_stale: Ints
    slots: Codes


@kernel
def group_size(numbers: Array) -> int:
    """The centres in a group, for tiles of this type."""
    return int(2 * vectors.lane_count(numbers))


@kernel
def reassign(assignment: Assignment, lower: Array, groups: Groups, scratch: Scratch) -> None:
    """Give each row to its nearest centre.

    `lower` has by tile, group and row a lower bound plus the group's drift at that time. The
    assignment's `bounds` are upper ones, less the centre's moves at that time.
    """
    for tile in range(len(lower)):
        rows = slice(tile * TILE, (tile + 1) * TILE)
        labels, upper = assignment.labels[rows], assignment.bounds[rows]
        if not _open_rows(labels, upper, lower[tile], groups, scratch):
            continue
        numbers = assignment.tiles.numbers[tile]
        _measure_norms(numbers, groups, scratch.rows)
        for group in range(len(groups.numbers)):
            bounds, drift = lower[tile, group], groups.drifts[group]
            listed = _list_stale(bounds[: len(labels)], drift, group, scratch)
            centers, norms = groups.numbers[group], groups.norms[group]
            _multiply(numbers, scratch.slots, listed, centers, norms, scratch.distances[group])
            _rank(scratch.slots[:listed], group, bounds, drift, scratch)
        for slot in range(len(labels)):
            if scratch.homes[slot] != _SETTLED:
                label = _decide(numbers, slot, upper, lower[tile], groups, scratch)
                if label != labels[slot]:
                    _move(assignment, tile, slot, label)


@inlined
def _open_rows(labels: Codes, upper: Floats, lower: Array, groups: Groups, scratch: Scratch) -> int:
    """Mark the rows for which some bound fails, and count them."""
    reach, is_open = scratch.rows[REACH], scratch.is_stale
    for slot in range(len(labels)):
        reach[slot], is_open[slot] = upper[slot] + groups.moves[labels[slot]], 0
    for group in range(len(lower)):
        bounds, drift = lower[group], groups.drifts[group]
        for slot in range(len(labels)):
            is_open[slot] |= bounds[slot] - drift <= reach[slot]
    count = 0
    for slot in range(len(labels)):
        scratch.homes[slot] = groups.homes[labels[slot]] if is_open[slot] else _SETTLED
        count += is_open[slot]
    return count


@inlined
def _measure_norms(numbers: Array, groups: Groups, rows: Array) -> None:
    lanes, zero = vectors.lane_count(numbers), vectors.splat(numbers, 0.0)
    for start in range(0, TILE, 2 * lanes):
        left = right = zero
        for column in range(len(numbers)):
            left = vectors.add_squared_gap(left, vectors.load(numbers, (column, start)), zero)
            right = vectors.add_squared_gap(
                right, vectors.load(numbers, (column, start + lanes)), zero
            )
        vectors.store(rows, (NORM, start), left)
        vectors.store(rows, (NORM, start + lanes), right)
    for slot in range(TILE):
        rows[BEST, slot] = rows[SECOND, slot] = np.inf
        rows[ERROR, slot] = groups.error * (rows[NORM, slot] + groups.longest)


@inlined
def _list_stale(lower: Array, drift: float, group: int, scratch: Scratch) -> int:
    """List the rows that must meet a group. An open row always meets that of its own centre."""
    reach, homes, is_stale, slots = (
        scratch.rows[REACH],
        scratch.homes,
        scratch.is_stale,
        scratch.slots,
    )
    for slot in range(len(lower)):  # On vectors, unlike the loop that lists them.
        is_stale[slot] = (homes[slot] == group) | (lower[slot] - drift <= reach[slot])
    listed = 0
    for slot in range(len(lower)):
        slots[unsigned(listed)] = slot
        listed += is_stale[slot]
    for spare in range(BLOCK):
        slots[unsigned(listed + spare)] = slots[0]
    return listed


@subroutine
def _multiply(
    numbers: Array, slots: Codes, listed: int, centers: Array, norms: Array, distances: Array
) -> None:
    """The distances of the listed rows from a group. The sums of a block stay in registers."""
    lanes, zero = vectors.lane_count(numbers), vectors.splat(numbers, 0.0)
    for start in range(0, listed, BLOCK):
        block = slots[start:]
        a, b, c, d, e, f = block[0], block[1], block[2], block[3], block[4], block[5]
        of_a = of_b = of_c = of_d = of_e = of_f = (zero, zero)
        for column in range(len(numbers)):
            values = numbers[unsigned(column)]
            pair = vectors.load(centers, (column, 0)), vectors.load(centers, (column, lanes))
            of_a, of_b = _add(of_a, values, a, pair), _add(of_b, values, b, pair)
            of_c, of_d = _add(of_c, values, c, pair), _add(of_d, values, d, pair)
            of_e, of_f = _add(of_e, values, e, pair), _add(of_f, values, f, pair)
        _store(of_a, norms, distances[a])
        _store(of_b, norms, distances[b])
        _store(of_c, norms, distances[c])
        _store(of_d, norms, distances[d])
        _store(of_e, norms, distances[e])
        _store(of_f, norms, distances[f])


@inlined
def _add(totals: Pair, values: Array, slot: int, centers: Pair) -> Pair:
    value = vectors.splat(values, values[slot])
    return (
        vectors.add_product(totals[0], value, centers[0]),
        vectors.add_product(totals[1], value, centers[1]),
    )


@inlined
def _store(products: Pair, norms: Array, distances: Array) -> None:
    factor, lanes = vectors.splat(norms, -2.0), vectors.lane_count(norms)
    left, right = vectors.load(norms, (0,)), vectors.load(norms, (lanes,))
    vectors.store(distances, (0,), vectors.add_product(left, factor, products[0]))
    vectors.store(distances, (lanes,), vectors.add_product(right, factor, products[1]))


@inlined
def _least(distances: Array) -> float:
    left, right = (
        vectors.load(distances, (0,)),
        vectors.load(distances, (vectors.lane_count(distances),)),
    )
    least: float = vectors.least(vectors.if_less(left, right, left, right))
    return least


@inlined
def _rank(slots: Codes, group: int, lower: Array, drift: float, scratch: Scratch) -> None:
    """Keep the two nearest groups so far of the rows that met this one, and renew their bounds."""
    rows, distances = scratch.rows, scratch.distances[group]
    for slot in slots:
        least, best = _least(distances[slot]), rows[BEST, slot]
        rows[SECOND, slot] = min(rows[SECOND, slot], max(best, least))
        rows[WINNER, slot] += (least < best) * (group - rows[WINNER, slot])
        rows[BEST, slot] = min(best, least)
        lower[slot] = _lower_bound(least + rows[NORM, slot] - rows[ERROR, slot], drift)


@inlined
def _lower_bound(squared: float, drift: float) -> float:
    return (math.sqrt(max(squared, 0.0)) + drift) * _NARROWED


@inlined
def _decide(
    numbers: Array, slot: int, upper: Floats, lower: Array, groups: Groups, scratch: Scratch
) -> int:
    """A row's label, once it has met its groups. Its bounds are set to fit."""
    rows, group = scratch.rows, int(scratch.rows[WINNER, slot])
    distances, best, norm, error = (
        scratch.distances[group, slot],
        rows[BEST, slot],
        rows[NORM, slot],
        rows[ERROR, slot],
    )
    lane = 0
    for place in range(len(distances)):
        lane = max(lane, place * (distances[place] == best))
    distances[lane] = np.inf
    runner_up, label = _least(distances), groups.labels[group, lane]
    if min(runner_up, rows[SECOND, slot]) - best > 4 * error:
        lower[group, slot] = _lower_bound(runner_up + norm - error, groups.drifts[group])
    else:
        label = _exact_label(numbers, slot, groups, distances)
    upper[slot] = math.sqrt(max(best + norm + 3 * error, 0.0)) - groups.moves[label]
    return int(label)


@subroutine
def _exact_label(numbers: Array, slot: int, groups: Groups, distances: Array) -> int:
    """The nearest centre by squared differences, and of equally near ones the first."""
    best, label, lanes = np.inf, 0, vectors.lane_count(numbers)
    for group in range(len(groups.numbers)):
        left = right = vectors.splat(numbers, 0.0)
        for column in range(len(numbers)):
            value = vectors.splat(numbers, numbers[column, slot])
            left = vectors.add_squared_gap(
                left, value, vectors.load(groups.numbers, (group, column, 0))
            )
            right = vectors.add_squared_gap(
                right, value, vectors.load(groups.numbers, (group, column, lanes))
            )
        vectors.store(distances, (0,), left)
        vectors.store(distances, (lanes,), right)
        for lane, other in enumerate(groups.labels[group]):
            if other >= 0 and (
                distances[lane] < best or (distances[lane] == best and other < label)
            ):
                best, label = distances[lane], other
    return label


@inlined
def _move(assignment: Assignment, tile: int, slot: int, label: int) -> None:
    row = tile * TILE + slot
    old, weight = (
        assignment.labels[row],
        assignment.weights[row] if len(assignment.weights) else 1.0,
    )
    if old < len(assignment.sizes):
        add_row(assignment.tiles, tile, slot, -weight, assignment.sums, old)
        assignment.sizes[old] -= 1
    add_row(assignment.tiles, tile, slot, weight, assignment.sums, label)
    assignment.sizes[label] += 1
    assignment.labels[row] = label
