"""Keeps the sums of each centre's rows up to date as the centres move.

A row's margin is how much nearer its centre is than any other. A step can use up no more of it
than its own centre's move plus the largest move of another, so the row is looked at again only
once those add up to the margin. This is Hamerly's test, with one number a row in place of two.
"""

import math
from typing import NamedTuple

from orework.kernels.arrays import Array, Codes, Floats, Ints, signed, unsigned
from orework.kernels.jit import helper, kernel, step
from orework.segments.kernels.nearest import BEST, LABEL, SECOND, Targets, scan_tile
from orework.segments.kernels.tiles import TILE, Tiles, add_row, copy_row

# Margins are narrowed by far more than the rounding error of a float32 distance.
_SLACK = 1e-4


class Track(NamedTuple):
    """A run of tiles, and where its rows stood after the last step. One thread works on it.

    Attributes:
        weights: What each row counts for. Empty if all count once.
        labels: Each row's centre. At first it is the number of centres, which stands for none.
        deadlines: The drift of its centre at which a row's label comes into doubt.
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
    """One spare tile in which doubtful rows wait, their `rows`, and room for what a scan finds."""

    spare: Tiles
    rows: Ints
    found: Array


@kernel
def add_drift(before: Floats, after: Floats, stretch: Floats, drift: Floats) -> None:
    """Add to each centre's drift its own move, and the largest move of another."""
    largest = runner_up = 0.0
    mover = 0
    for line in range(len(after)):
        squared = 0.0
        for column in range(after.shape[1]):
            squared += stretch[column] * (after[line, column] - before[line, column]) ** 2
        move = math.sqrt(squared)
        drift[line] += move
        runner_up = max(runner_up, min(move, largest))
        if move > largest:
            largest, mover = move, line
    for line in range(len(after)):
        drift[line] += runner_up if line == mover else largest


@kernel
def follow(track: Track, targets: Targets, drift: Floats, crowd: int, scratch: Scratch) -> None:
    """Move each row to its nearest centre. A tile with a `crowd` in doubt is scanned in place."""
    waiting = 0
    for tile in range(len(track.tiles.numbers)):
        start = tile * TILE
        labels = track.labels[start : start + TILE]
        deadlines = track.deadlines[start : start + TILE]
        doubtful = 0
        for row in range(len(labels)):
            scratch.rows[unsigned(TILE + doubtful)] = start + row
            doubtful += drift[labels[row]] >= deadlines[row]
        if doubtful >= crowd:
            for row in range(len(labels)):
                scratch.rows[TILE + row] = start + row
            _settle(
                track,
                track.tiles,
                tile,
                scratch.rows[TILE : TILE + len(labels)],
                targets,
                drift,
                scratch.found,
            )
            continue
        for row in scratch.rows[TILE : TILE + doubtful]:
            copy_row(track.tiles, tile, row - start, scratch.spare, waiting)
            scratch.rows[waiting] = row
            waiting += 1
            if waiting == TILE:
                _settle(track, scratch.spare, 0, scratch.rows[:TILE], targets, drift, scratch.found)
                waiting = 0
    _settle(track, scratch.spare, 0, scratch.rows[:waiting], targets, drift, scratch.found)


@step
def _settle(
    track: Track, tiles: Tiles, tile: int, rows: Ints, targets: Targets, drift: Floats, found: Array
) -> None:
    """Scan a tile that holds these rows of the track, and record where they now stand."""
    scan_tile(tiles, tile, targets, found)
    best, second = found[BEST], found[SECOND]
    for slot in range(TILE):  # A loop of its own, so that the roots are taken in vectors.
        best[slot] = math.sqrt(second[slot]) * (1 - _SLACK) - math.sqrt(best[slot])
    for slot in range(len(rows)):
        row, label = unsigned(rows[slot]), unsigned(signed(found[LABEL, slot]))
        track.deadlines[row] = drift[label] + best[slot]
        if label != track.labels[row]:
            _move(track, tiles, tile, slot, row, label)


@helper
def _move(track: Track, tiles: Tiles, tile: int, slot: int, row: int, label: int) -> None:
    weight = track.weights[row] if len(track.weights) else 1.0
    old = track.labels[row]
    if old < len(track.sizes):
        add_row(tiles, tile, slot, -weight, track.sums, old)
        track.sizes[old] -= 1
    add_row(tiles, tile, slot, weight, track.sums, label)
    track.sizes[label] += 1
    track.labels[row] = label
