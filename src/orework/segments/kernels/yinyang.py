"""Lloyd's assignment for many centres in many dimensions: Yinyang bounds (Ding et al., 2015).

Centres are held in groups of two vectors. Each row keeps an upper bound on its distance from its
centre and a lower one for each group, and meets only the groups that these cannot rule out. That is
a matrix product in blocks of six rows. Bounds allow for its rounding error, and centres within that
error of each other are told apart by squared differences. So every label is the one that
`scan_tile` gives.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from orework.kernels.arrays import Array, Codes, Ints, signed, unsigned
from orework.kernels.bits import lowest_bit, prefetch, without_lowest_bit
from orework.kernels.jit import inlined, kernel, subroutine
from orework.segments.kernels import vectors
from orework.segments.kernels.assignment import NARROWED, WORN, Assignment, move_row, rows_in
from orework.segments.kernels.tiles import TILE
from orework.segments.kernels.vectors import Vector

BLOCK = 6
# The lines of `Scratch.rows`.
REACH, LEAST, BEST, SECOND, WINNER, ERROR, NORM = range(7)
# So many bytes of each row, for all rows of a tile, stay in the first cache while groups pass.
_BAND_BYTES = 256
_FETCHED_A_COLUMN = 8

Pair: TypeAlias = tuple[Vector, Vector]


class Groups(NamedTuple):
    """The centres, by group and then lane. Spare lanes have zeros, no label and an infinite norm.

    Attributes:
        factors: For each group and column, the values of its centres times -2.
        norms: Their squared lengths.
        labels: Their labels.
        homes: The group of each label, and then any group for no label.
        drifts: For each group, the largest move of this step.
        moves: One line, with the move of each label and then 0 for none.
        longest: The largest squared length of a centre.
        error: The rounding error of a product, as a share of the two squared lengths.
    """

    factors: Array
    norms: Array
    labels: Ints
    homes: Codes
    drifts: Array
    moves: Array
    longest: float
    error: float


class Scratch(NamedTuple):
    """A thread's memory for one tile. Its squared distances lack the row's own squared length.

    Attributes:
        distances: By group, row and lane.
        rows: A line for each of `REACH` to `NORM`.
        meetings: For each group, the set of rows that meet it.
        slots: The same as lists, with room to fill the last block.
        counts: The length of each list.
    """

    distances: Array
    rows: Array
    meetings: Ints
    slots: Codes
    counts: Ints


@kernel
def group_size(numbers: Array) -> int:
    """The centres in a group, for tiles of this type."""
    return int(2 * vectors.lane_count(numbers))


@kernel
def measure_norms(numbers: Array, norms: Array) -> None:
    """Add each row's squared length to `norms`, which is by tile and row."""
    for tile in range(len(numbers)):
        for column in range(numbers.shape[1]):
            for slot in range(0, TILE, vectors.lane_count(numbers)):
                values, total = (
                    vectors.load(numbers, (tile, column, slot)),
                    vectors.load(norms, (tile, slot)),
                )
                vectors.store(norms, (tile, slot), vectors.add_product(total, values, values))


@kernel
def reassign(
    assignment: Assignment, norms: Array, lower: Array, groups: Groups, scratch: Scratch
) -> None:
    """Give each row to its nearest centre.

    The assignment's `bounds` are the upper ones, and `lower` is by tile, group and row.
    """
    for tile in range(len(lower)):
        doubtful = _plan_meetings(assignment, tile, lower[tile], groups, scratch)
        if not doubtful:
            continue
        numbers = assignment.tiles.numbers[tile]
        _start_ranking(norms[tile], groups, scratch.rows)
        _meet(numbers, groups, scratch)
        for group in range(len(groups.factors)):
            if scratch.counts[group]:
                _rank(group, lower[tile], scratch)
        while doubtful:
            slot, doubtful = lowest_bit(doubtful), without_lowest_bit(doubtful)
            row = tile * TILE + slot
            label, assignment.bounds[unsigned(row)] = _decide(
                numbers, unsigned(slot), lower[tile], groups, scratch
            )
            if label != assignment.labels[unsigned(row)]:
                move_row(assignment, row, label)


@inlined
def _plan_meetings(
    assignment: Assignment, tile: int, lower: Array, groups: Groups, scratch: Scratch
) -> int:
    """Loosen the bounds by this step's moves. Returns the rows for which one of them then fails."""
    rows, lanes, real = scratch.rows, vectors.lane_count(lower), rows_in(assignment, tile)
    grown, worn = vectors.splat(rows, 1 / WORN), vectors.splat(rows, WORN)
    for slot in range(0, TILE, lanes):
        at = (tile * TILE + slot,)
        move = vectors.look_up(groups.moves, 0, assignment.labels, at)
        reach = vectors.add_product(move, vectors.load(assignment.bounds, at), grown)
        vectors.store(assignment.bounds, at, reach)
        vectors.store(rows, (REACH, slot), reach)
    doubtful = 0
    for group in range(len(lower)):
        failed, loss = 0, vectors.splat(rows, -groups.drifts[group])
        for slot in range(0, TILE, lanes):
            bound = vectors.add_product(loss, vectors.load(lower, (group, slot)), worn)
            vectors.store(lower, (group, slot), bound)
            failed |= vectors.where_at_most(bound, vectors.load(rows, (REACH, slot))) << slot
        scratch.meetings[group] = failed & real
        doubtful |= failed & real
    # A row in doubt always meets the group of its own centre.
    left = doubtful
    while left:
        slot, left = lowest_bit(left), without_lowest_bit(left)
        scratch.meetings[groups.homes[assignment.labels[unsigned(tile * TILE + slot)]]] |= 1 << slot
    return doubtful


@inlined
def _start_ranking(norms: Array, groups: Groups, rows: Array) -> None:
    far, share = vectors.splat(rows, np.inf), vectors.splat(rows, groups.error)
    of_centers = vectors.splat(rows, groups.error * groups.longest)
    for slot in range(0, TILE, vectors.lane_count(rows)):
        norm = vectors.load(norms, (slot,))
        vectors.store(rows, (NORM, slot), norm)
        vectors.store(rows, (ERROR, slot), vectors.add_product(of_centers, norm, share))
        vectors.store(rows, (BEST, slot), far)
        vectors.store(rows, (SECOND, slot), far)


@inlined
def _meet(numbers: Array, groups: Groups, scratch: Scratch) -> None:
    """Work out the distances of all planned meetings."""
    for group in range(len(groups.factors)):
        left, count, slot = scratch.meetings[group], 0, 0
        norms, slots, distances = (
            _load(groups.norms, group),
            scratch.slots,
            scratch.distances[group],
        )
        while left:
            slot, left = lowest_bit(left), without_lowest_bit(left)
            slots[group, unsigned(count)] = slot
            _store(norms, distances, slot, 0)
            count += 1
        for spare in range(BLOCK):
            slots[group, unsigned(count + spare)] = slot
        scratch.counts[group] = count
    band = _BAND_BYTES // numbers.itemsize
    for first in range(0, len(numbers), band):
        values, ahead = numbers[first : first + band], numbers.size
        for group in range(len(groups.factors)):
            factors, distances = groups.factors[group, first:], scratch.distances[group]
            for start in range(0, scratch.counts[group], BLOCK):
                _multiply(values, factors, scratch.slots[group, start:], distances, ahead)
                # The first blocks fetch the same band of the next tile, which follows this one.
                ahead = min(ahead + _FETCHED_A_COLUMN * len(values), numbers.size + values.size)


@inlined
def _multiply(values: Array, factors: Array, block: Codes, distances: Array, ahead: int) -> None:
    """Add the products of six rows with a group to their distances. The sums stay in registers."""
    a, b, c, d, e, f = block[0], block[1], block[2], block[3], block[4], block[5]
    of_a, of_b, of_c = _load(distances, a), _load(distances, b), _load(distances, c)
    of_d, of_e, of_f = _load(distances, d), _load(distances, e), _load(distances, f)
    for column in range(len(values)):
        prefetch(values, ahead + _FETCHED_A_COLUMN * column)
        cells, pair = values[unsigned(column)], _load(factors, column)
        of_a, of_b = _add(of_a, cells, a, pair), _add(of_b, cells, b, pair)
        of_c, of_d = _add(of_c, cells, c, pair), _add(of_d, cells, d, pair)
        of_e, of_f = _add(of_e, cells, e, pair), _add(of_f, cells, f, pair)
    _store(of_a, distances, a, 0)
    _store(of_b, distances, b, 0)
    _store(of_c, distances, c, 0)
    _store(of_d, distances, d, 0)
    _store(of_e, distances, e, 0)
    _store(of_f, distances, f, 0)


@inlined
def _rank(group: int, lower: Array, scratch: Scratch) -> None:
    """Keep the two nearest groups so far of the rows that met this one, and renew their bounds."""
    rows, lanes = scratch.rows, vectors.lane_count(lower)
    zero, far = vectors.splat(rows, 0.0), vectors.splat(rows, np.inf)
    for slot in range(0, TILE, lanes):
        vectors.store(rows, (LEAST, slot), far)
    for slot in scratch.slots[group, : scratch.counts[group]]:
        left, right = _load(scratch.distances[group], slot)
        rows[LEAST, slot] = vectors.least(vectors.minimum(left, right))
    for slot in range(0, TILE, lanes):
        least, best = vectors.load(rows, (LEAST, slot)), vectors.load(rows, (BEST, slot))
        second = vectors.minimum(vectors.load(rows, (SECOND, slot)), vectors.maximum(least, best))
        winner = vectors.load(rows, (WINNER, slot))
        winner = vectors.if_less(least, best, vectors.splat(rows, group), winner)
        vectors.store(rows, (SECOND, slot), second)
        vectors.store(rows, (WINNER, slot), winner)
        vectors.store(rows, (BEST, slot), vectors.minimum(least, best))
        own = vectors.subtract(vectors.load(rows, (NORM, slot)), vectors.load(rows, (ERROR, slot)))
        distance = vectors.root(vectors.maximum(vectors.add(least, own), zero))
        bound = vectors.add_product(zero, distance, vectors.splat(rows, NARROWED))
        old = vectors.load(lower, (group, slot))
        vectors.store(lower, (group, slot), vectors.if_less(least, far, bound, old))


@inlined
def _decide(
    numbers: Array, slot: int, lower: Array, groups: Groups, scratch: Scratch
) -> tuple[int, float]:
    """A row's label and upper bound, once it has met its groups."""
    rows, lanes = scratch.rows, vectors.lane_count(lower)
    group, best = np.uint32(rows[WINNER, slot]), rows[BEST, slot]
    norm, error = rows[NORM, slot], rows[ERROR, slot]
    limit, far = vectors.splat(rows, best + 4 * error), vectors.splat(rows, np.inf)
    left, right = _load(scratch.distances[group], slot)
    close = vectors.where_at_most(left, limit) | vectors.where_at_most(right, limit) << lanes
    if without_lowest_bit(close) or rows[SECOND, slot] <= best + 4 * error:
        label = _break_tie(numbers, slot, best + 4 * error, groups, scratch)
    else:
        label = groups.labels[group, unsigned(lowest_bit(close))]
        left = vectors.if_less(limit, left, left, far)
        runner_up = vectors.least(vectors.minimum(left, vectors.if_less(limit, right, right, far)))
        lower[group, slot] = math.sqrt(max(runner_up + norm - error, 0.0)) * NARROWED
    return label, math.sqrt(max(best + norm + 3 * error, 0.0))


@subroutine
def _break_tie(numbers: Array, slot: int, limit: float, groups: Groups, scratch: Scratch) -> int:
    """Of the centres within `limit` the nearest by squared differences, and then the first."""
    best, label, zero = np.inf, 0, vectors.splat(numbers, 0.0)
    for group in range(len(groups.factors)):
        if not scratch.meetings[group] & 1 << signed(slot):
            continue
        for lane in range(groups.labels.shape[1]):
            if scratch.distances[group, slot, lane] <= limit:
                total, other = zero, groups.labels[group, lane]
                for column in range(len(numbers)):
                    center = vectors.splat(numbers, groups.factors[group, column, lane] * -0.5)
                    value = vectors.splat(numbers, numbers[column, slot])
                    total = vectors.add_squared_gap(total, value, center)
                distance = vectors.least(total)
                if distance < best or (distance == best and other < label):
                    best, label = distance, other
    return label


@inlined
def _add(totals: Pair, cells: Array, slot: int, factors: Pair) -> Pair:
    value = vectors.splat(cells, cells[slot])
    return (
        vectors.add_product(totals[0], value, factors[0]),
        vectors.add_product(totals[1], value, factors[1]),
    )


@inlined
def _load(table: Array, line: int) -> Pair:
    return vectors.load(table, (line, 0)), vectors.load(table, (line, vectors.lane_count(table)))


@inlined
def _store(pair: Pair, table: Array, line: int, start: int) -> None:
    vectors.store(table, (line, start), pair[0])
    vectors.store(table, (line, start + vectors.lane_count(table)), pair[1])
