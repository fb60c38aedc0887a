"""Keeps the sums of each centre's rows up to date as the centres move.

A row's margin is how much nearer its centre is than any other. A step can use up no more of it
than the two largest moves together, the drift, so the row is looked at again only once the drift
adds up to its margin. This is Hamerly's test with one number a row, and it runs on vectors.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from orework.kernels.arrays import Array, Codes, Floats, Ints, signed, unsigned
from orework.kernels.jit import inlined, kernel, subroutine
from orework.segments.kernels import vectors
from orework.segments.kernels.nearest import (
    BEST,
    LABEL,
    SECOND,
    PackedCenters,
    pack_centers,
    scan_tile,
)
from orework.segments.kernels.tiles import TILE, Tiles, add_row, copy_row

# Margins are narrowed by far more than the rounding error of a float32 distance.
_NARROWED = np.float32(1 - 1e-4)
_as_code: Callable[[Any], int] = np.uint32  # type: ignore[assignment]


class Assignment(NamedTuple):
    """A run of tiles, and where its rows stood after the last step. One thread works on it.

    Attributes:
        weights: What each row counts for. Empty if all count once.
        labels: Each row's centre. At first it is `len(sizes)`, which stands for none.
        bounds: The total drift at which a row's label becomes stale.
        sums: A line for each centre, as `add_row` fills it.
        sizes: The number of rows of each centre.
    """

    tiles: Tiles
    weights: Floats
    labels: Codes
    bounds: Floats
    sums: Floats
    sizes: Ints


class Scratch(NamedTuple):
    """A thread's scratch memory.

    Attributes:
        queue: An assignment of one tile, where stale rows from many tiles wait to be scanned
            together. Its sums and sizes are those of the real assignment.
        origins: The row that each of them is in the real assignment.
        slots: For a list of some rows of a tile.
        found: For what a scan finds.
    """

    queue: Assignment
    origins: Ints
    slots: Codes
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
    scan_from: int,
    trajectory: Trajectory,
    max_iter: int,
    least_move: float,
    momentum: float,
) -> tuple[int, bool]:
    """All steps, on a run of all rows. Returns their number, and whether they settled."""
    means, centers, before, metric, level_starts = trajectory
    drift = 0.0
    for taken in range(max_iter):
        pack_centers(centers, metric[assignment.tiles.numbers.shape[1] :], level_starts, packed)
        reassign(assignment, packed, drift, scan_from, scratch)
        for line in range(len(centers)):
            for column in range(len(metric)):
                before[line, column] = centers[line, column]
        push = momentum if taken else 0.0
        if (
            move_centers(assignment.sums, assignment.sizes, metric, push, means, centers)
            <= least_move
        ):
            return taken + 1, True
        drift += drift_of(before, centers, metric)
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
def drift_of(before: Floats, after: Floats, metric: Floats) -> float:
    """The sum of the two largest moves."""
    largest = runner_up = 0.0
    for line in range(len(after)):
        squared = 0.0
        for column in range(after.shape[1]):
            squared += metric[column] * (after[line, column] - before[line, column]) ** 2
        largest, runner_up = max(largest, squared), max(runner_up, min(largest, squared))
    return math.sqrt(largest) + math.sqrt(runner_up)


@kernel
def reassign(
    assignment: Assignment, packed: PackedCenters, drift: float, scan_from: int, scratch: Scratch
) -> None:
    """Reassign the stale rows. A tile with `scan_from` stale is scanned whole."""
    waiting = 0
    for tile in range(len(assignment.tiles.numbers)):
        bounds, stale = assignment.bounds[tile * TILE : (tile + 1) * TILE], 0
        for slot in range(len(bounds)):
            stale += bounds[slot] <= drift
        if stale >= scan_from:
            _assign_tile(assignment, tile, packed, drift, scratch.slots, scratch.found)
        elif stale:
            if waiting + stale > TILE:
                _flush(scratch, waiting, assignment, packed, drift)
                waiting = 0
            listed = 0
            for slot in range(len(bounds)):
                scratch.slots[unsigned(listed)] = slot
                listed += bounds[slot] <= drift
            for slot in scratch.slots[:listed]:
                _enqueue(assignment, tile, slot, scratch, waiting)
                waiting += 1
    _flush(scratch, waiting, assignment, packed, drift)


@inlined
def _enqueue(assignment: Assignment, tile: int, slot: int, scratch: Scratch, place: int) -> None:
    row, queue = tile * TILE + slot, scratch.queue
    copy_row(assignment.tiles, tile, slot, queue.tiles, place)
    scratch.origins[place], queue.labels[place] = row, assignment.labels[row]
    if len(assignment.weights):
        queue.weights[place] = assignment.weights[row]


@subroutine
def _flush(
    scratch: Scratch, waiting: int, assignment: Assignment, packed: PackedCenters, drift: float
) -> None:
    """Assign the rows in the queue, and write their labels and bounds back."""
    tiles, weights, labels, bounds, sums, sizes = scratch.queue
    queue = Assignment(tiles, weights, labels[:waiting], bounds[:waiting], sums, sizes)
    _assign_tile(queue, signed(0), packed, drift, scratch.slots, scratch.found)
    for place in range(waiting):
        row = unsigned(scratch.origins[place])
        assignment.labels[row], assignment.bounds[row] = labels[place], bounds[place]


@subroutine
def _assign_tile(
    assignment: Assignment,
    tile: int,
    packed: PackedCenters,
    drift: float,
    slots: Codes,
    found: Array,
) -> None:
    """Scan a tile, and record where its rows now stand."""
    scan_tile(assignment.tiles, tile, packed, found)
    rows = slice(tile * TILE, (tile + 1) * TILE)
    labels, bounds, weights = (
        assignment.labels[rows],
        assignment.bounds[rows],
        assignment.weights[rows],
    )
    best, second, nearest = found[BEST], found[SECOND], found[LABEL]
    for slot in range(0, TILE, vectors.lane_count(found)):
        for line in (BEST, SECOND):
            vectors.store(found, (line, slot), vectors.root(vectors.load(found, (line, slot))))
    for slot in range(len(labels)):
        bounds[slot] = drift + (second[slot] * _NARROWED - best[slot])
    changes = 0
    for slot in range(len(labels)):  # On vectors, unlike the loop that lists them.
        changes += _as_code(nearest[slot]) != labels[slot]
    if not changes:
        return
    changes = 0
    for slot in range(len(labels)):
        slots[unsigned(changes)] = slot
        changes += _as_code(nearest[slot]) != labels[slot]
    for slot in slots[:changes]:
        old, new = labels[slot], _as_code(nearest[slot])
        weight = weights[slot] if len(weights) else 1.0
        if old < len(assignment.sizes):
            add_row(assignment.tiles, tile, slot, -weight, assignment.sums, old)
            assignment.sizes[old] -= 1
        add_row(assignment.tiles, tile, slot, weight, assignment.sums, new)
        assignment.sizes[new] += 1
        labels[slot] = new
