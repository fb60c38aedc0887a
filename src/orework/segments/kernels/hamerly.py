"""Keeps the sums of each centre's rows up to date as the centres move.

A row's margin is how much nearer its centre is than any other. A step can use up no more of it
than that centre's move and the largest other one together, the drift, so the row is looked at again
only once its margin is gone. This is Hamerly's test with one number a row, and it runs on vectors.
"""

import math
from typing import NamedTuple

from orework.kernels.arrays import Array, Codes, Floats, Ints, signed, unsigned
from orework.kernels.bits import bit_count, lowest_bit, without_lowest_bit
from orework.kernels.jit import inlined, kernel, subroutine
from orework.segments.kernels import vectors
from orework.segments.kernels.assignment import NARROWED, WORN, Assignment, move_row, rows_in
from orework.segments.kernels.nearest import (
    BEST,
    LABEL,
    SECOND,
    PackedCenters,
    pack_centers,
    scan_tile,
)
from orework.segments.kernels.tiles import TILE, Tiles, copy_row
from orework.segments.kernels.vectors import Vector


class Scratch(NamedTuple):
    """A thread's scratch memory.

    Attributes:
        queue: One tile, where stale rows from many tiles wait to be scanned together.
        origins: The row that each of them is.
        found: For what a scan finds.
    """

    queue: Tiles
    origins: Ints
    found: Array


class Trajectory(NamedTuple):
    """The centres between two steps, and the space that they move in.

    Attributes:
        means: The mean of each one's rows.
        centers: Where each one is, which with momentum is beyond its mean.
        before: Where each one was.
        metric: What a squared difference in each coordinate counts for.
        level_starts: Where each category's levels start.
    """

    means: Floats
    centers: Floats
    before: Floats
    metric: Floats
    level_starts: Codes


@kernel
def converge(
    assignment: Assignment,
    scratch: Scratch,
    packed: PackedCenters,
    drifts: Array,
    scan_from: int,
    trajectory: Trajectory,
    max_iter: int,
    least_move: float,
    momentum: float,
) -> tuple[int, bool]:
    """All steps, on a run of all rows. Returns their number, and whether they settled."""
    means, centers, before, metric, level_starts = trajectory
    for taken in range(max_iter):
        measure_drifts(before, centers, metric, drifts)
        pack_centers(centers, metric[assignment.tiles.numbers.shape[1] :], level_starts, packed)
        reassign(assignment, scratch, packed, drifts, scan_from)
        push = momentum if taken else 0.0
        moved = move_centers(assignment.sums, assignment.sizes, metric, push, means, centers)
        if moved <= least_move:
            return taken + 1, True
    return max_iter, False


@kernel
def move_centers(
    sums: Floats, sizes: Ints, metric: Floats, momentum: float, means: Floats, centers: Floats
) -> float:
    """Update the means, and from them the centres. Returns how far, squared, the two were apart."""
    squared = 0.0
    for line in range(len(centers)):
        mean, center, weight = means[line], centers[line], sums[line, -1]
        if not sizes[line]:
            continue
        agreement = 0.0
        for column in range(len(center)):
            new = sums[line, column] / weight
            squared += metric[column] * (new - center[column]) ** 2
            agreement += metric[column] * (new - center[column]) * (new - mean[column])
        overshoot = momentum if agreement > 0 else 0.0
        for column in range(len(center)):
            new = sums[line, column] / weight
            mean[column], center[column] = new, new + overshoot * (new - mean[column])
    return squared


@kernel
def measure_drifts(before: Floats, after: Floats, metric: Floats, drifts: Array) -> None:
    """Put each centre's drift, negated, in the one line of `drifts`. `before` becomes `after`."""
    largest = runner_up = 0.0
    fastest = 0
    for line in range(len(after)):
        squared = 0.0
        for column in range(after.shape[1]):
            squared += metric[column] * (after[line, column] - before[line, column]) ** 2
            before[line, column] = after[line, column]
        drifts[0, line] = move = math.sqrt(squared)
        if move > largest:
            largest, runner_up, fastest = move, largest, line
        elif move > runner_up:
            runner_up = move
    for line in range(len(after)):
        drifts[0, line] = -drifts[0, line] - (runner_up if line == fastest else largest)


@kernel
def reassign(
    assignment: Assignment, scratch: Scratch, packed: PackedCenters, drifts: Array, scan_from: int
) -> None:
    """Reassign the stale rows. A tile with `scan_from` stale is scanned whole.

    The assignment's `bounds` are the margins.
    """
    waiting = signed(0)
    for tile in range(len(assignment.tiles.numbers)):
        stale = _wear_margins(assignment, tile, drifts)
        if bit_count(stale) >= scan_from:
            _assign_tile(assignment, tile, stale, packed, scratch.found)
            continue
        while stale:
            slot, stale = lowest_bit(stale), without_lowest_bit(stale)
            copy_row(assignment.tiles, tile, slot, scratch.queue, waiting)
            scratch.origins[unsigned(waiting)] = tile * TILE + slot
            waiting += 1
            if waiting == TILE:
                _assign_queue(assignment, scratch, waiting, packed)
                waiting = 0
    if waiting:
        _assign_queue(assignment, scratch, waiting, packed)


@inlined
def _wear_margins(assignment: Assignment, tile: int, drifts: Array) -> int:
    """Take the drifts off a tile's margins. Returns the rows that have none left."""
    stale, worn, zero = 0, vectors.splat(drifts, WORN), vectors.splat(drifts, 0.0)
    for slot in range(0, TILE, vectors.lane_count(drifts)):
        at = (tile * TILE + slot,)
        loss = vectors.look_up(drifts, 0, assignment.labels, at)
        margin = vectors.add_product(loss, vectors.load(assignment.bounds, at), worn)
        vectors.store(assignment.bounds, at, margin)
        stale |= vectors.where_at_most(margin, zero) << slot
    return stale & rows_in(assignment, tile)


@inlined
def _assign_tile(
    assignment: Assignment, tile: int, stale: int, packed: PackedCenters, found: Array
) -> None:
    scan_tile(assignment.tiles, tile, packed, found)
    changed = 0
    for slot in range(0, TILE, vectors.lane_count(found)):
        at = (tile * TILE + slot,)
        vectors.store(assignment.bounds, at, _margins(found, slot))
        old = vectors.load_codes(found, assignment.labels, at)
        changed |= vectors.where_unequal(old, vectors.load(found, (LABEL, slot))) << slot
    changed &= stale
    while changed:
        slot, changed = lowest_bit(changed), without_lowest_bit(changed)
        move_row(assignment, tile * TILE + slot, int(found[LABEL, unsigned(slot)]))


@subroutine
def _assign_queue(
    assignment: Assignment, scratch: Scratch, waiting: int, packed: PackedCenters
) -> None:
    queue, origins, found = scratch
    scan_tile(queue, signed(0), packed, found)
    for slot in range(0, TILE, vectors.lane_count(found)):
        vectors.store(found, (BEST, slot), _margins(found, slot))
    for slot in range(waiting):
        row, label = origins[slot], int(found[LABEL, slot])
        assignment.bounds[unsigned(row)] = found[BEST, slot]
        if label != assignment.labels[unsigned(row)]:
            move_row(assignment, row, label)


@inlined
def _margins(found: Array, slot: int) -> Vector:
    best = vectors.root(vectors.load(found, (BEST, slot)))
    second = vectors.root(vectors.load(found, (SECOND, slot)))
    loss = vectors.subtract(vectors.splat(found, 0.0), best)
    return vectors.add_product(loss, second, vectors.splat(found, NARROWED))
