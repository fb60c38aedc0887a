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
from orework.segments.kernels.nearest import BEST, LABEL, SECOND, Targets, aim, scan_tile
from orework.segments.kernels.tiles import TILE, Tiles, add_row, copy_row

# Margins are narrowed by far more than the rounding error of a float32 distance.
_NARROWED = np.float32(1 - 1e-4)
_as_code: Callable[[Any], int] = np.uint32  # type: ignore[assignment]


class Track(NamedTuple):
    """A run of tiles, and where its rows stood after the last step. One thread works on it.

    Attributes:
        weights: What each row counts for. Empty if all count once.
        labels: Each row's centre. At first it is `len(sizes)`, which stands for none.
        deadlines: The total drift at which a row's label comes into doubt.
        sums: A line for each centre, as `add_row` fills it.
        sizes: The number of rows of each centre.
    """

    tiles: Tiles
    weights: Floats
    labels: Codes
    deadlines: Floats
    sums: Floats
    sizes: Ints


class Scratch(NamedTuple):
    """A thread's room to work in.

    Attributes:
        queue: A track of one tile, where doubtful rows from many tiles wait to be scanned together.
            Its sums and sizes are those of the real track.
        homes: The row that each of them is in the real track.
        slots: For a list of some rows of a tile.
        found: For what a scan finds.
    """

    queue: Track
    homes: Ints
    slots: Codes
    found: Array


class Course(NamedTuple):
    """Centres on their way, and the space that they move in.

    Attributes:
        means: The mean of each one's rows.
        centers: Where each one is, which with momentum is beyond its mean.
        before: Where each one was.
        stretch: What a squared difference in each coordinate counts for.
        level_starts: Where each category's levels start.
    """

    means: Floats
    centers: Floats
    before: Floats
    stretch: Floats
    level_starts: Codes


@kernel
def converge(
    track: Track,
    scratch: Scratch,
    targets: Targets,
    crowd: int,
    course: Course,
    max_iter: int,
    least_move: float,
    momentum: float,
) -> tuple[int, bool]:
    """All steps on a track that holds every row. Returns their number, and whether they settled."""
    means, centers, before, stretch, level_starts = course
    drift = 0.0
    for taken in range(max_iter):
        aim(centers, stretch[track.tiles.numbers.shape[1] :], level_starts, targets)
        follow(track, targets, drift, crowd, scratch)
        for line in range(len(centers)):
            for column in range(len(stretch)):
                before[line, column] = centers[line, column]
        push = momentum if taken else 0.0
        if move_centers(track.sums, track.sizes, stretch, push, means, centers) <= least_move:
            return taken + 1, True
        drift += drift_of(before, centers, stretch)
    return max_iter, False


@kernel
def move_centers(
    sums: Floats, sizes: Ints, stretch: Floats, momentum: float, means: Floats, centers: Floats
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
            squared += stretch[column] * (new - center[column]) ** 2
            agreement += stretch[column] * (new - center[column]) * (new - mean[column])
        overshoot = momentum if agreement > 0 else 0.0
        for column in range(len(center)):
            new = sums[line, column] / weight
            mean[column], center[column] = new, new + overshoot * (new - mean[column])
    return squared


@kernel
def drift_of(before: Floats, after: Floats, stretch: Floats) -> float:
    """The sum of the two largest moves."""
    largest = runner_up = 0.0
    for line in range(len(after)):
        squared = 0.0
        for column in range(after.shape[1]):
            squared += stretch[column] * (after[line, column] - before[line, column]) ** 2
        largest, runner_up = max(largest, squared), max(runner_up, min(largest, squared))
    return math.sqrt(largest) + math.sqrt(runner_up)


@kernel
def follow(track: Track, targets: Targets, drift: float, crowd: int, scratch: Scratch) -> None:
    """Move each row to its nearest centre. A tile with a `crowd` in doubt is scanned in place."""
    waiting = 0
    for tile in range(len(track.tiles.numbers)):
        deadlines, doubtful = track.deadlines[tile * TILE : (tile + 1) * TILE], 0
        for slot in range(len(deadlines)):
            doubtful += deadlines[slot] <= drift
        if doubtful >= crowd:
            _settle(track, tile, targets, drift, scratch.slots, scratch.found)
        elif doubtful:
            if waiting + doubtful > TILE:
                _serve(scratch, waiting, track, targets, drift)
                waiting = 0
            listed = 0
            for slot in range(len(deadlines)):
                scratch.slots[unsigned(listed)] = slot
                listed += deadlines[slot] <= drift
            for slot in scratch.slots[:listed]:
                _enqueue(track, tile, slot, scratch, waiting)
                waiting += 1
    _serve(scratch, waiting, track, targets, drift)


@inlined
def _enqueue(track: Track, tile: int, slot: int, scratch: Scratch, place: int) -> None:
    row, queue = tile * TILE + slot, scratch.queue
    copy_row(track.tiles, tile, slot, queue.tiles, place)
    scratch.homes[place], queue.labels[place] = row, track.labels[row]
    if len(track.weights):
        queue.weights[place] = track.weights[row]


@subroutine
def _serve(scratch: Scratch, waiting: int, track: Track, targets: Targets, drift: float) -> None:
    """Settle the rows in the queue, and send what was found to their homes."""
    tiles, weights, labels, deadlines, sums, sizes = scratch.queue
    queue = Track(tiles, weights, labels[:waiting], deadlines[:waiting], sums, sizes)
    _settle(queue, signed(0), targets, drift, scratch.slots, scratch.found)
    for place in range(waiting):
        row = unsigned(scratch.homes[place])
        track.labels[row], track.deadlines[row] = labels[place], deadlines[place]


@subroutine
def _settle(
    track: Track, tile: int, targets: Targets, drift: float, slots: Codes, found: Array
) -> None:
    """Scan a tile, and record where its rows now stand."""
    scan_tile(track.tiles, tile, targets, found)
    rows = slice(tile * TILE, (tile + 1) * TILE)
    labels, deadlines, weights = track.labels[rows], track.deadlines[rows], track.weights[rows]
    best, second, nearest = found[BEST], found[SECOND], found[LABEL]
    for slot in range(0, TILE, vectors.lane_count(found)):
        for line in (BEST, SECOND):
            vectors.store(found, (line, slot), vectors.root(vectors.load(found, (line, slot))))
    for slot in range(len(labels)):
        deadlines[slot] = drift + (second[slot] * _NARROWED - best[slot])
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
        if old < len(track.sizes):
            add_row(track.tiles, tile, slot, -weight, track.sums, old)
            track.sizes[old] -= 1
        add_row(track.tiles, tile, slot, weight, track.sums, new)
        track.sizes[new] += 1
        labels[slot] = new
