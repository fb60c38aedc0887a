"""Finds the nearest and the second nearest centre of each row.

Distances are sums of squared differences, not expanded into dot products, so they stay accurate
far from the origin. A category costs one look-up, however many levels it has.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from orework.kernels.arrays import Array, Codes, Floats, unsigned
from orework.kernels.bits import prefetch
from orework.kernels.jit import inlined, kernel, subroutine
from orework.segments.kernels import vectors
from orework.segments.kernels.tiles import TILE, Tiles
from orework.segments.kernels.vectors import Vector

# Two vectors of rows by this many centres are held in registers.
GROUP = 4
# The lines of what `scan_tile` finds. Distances are squared.
BEST, SECOND, LABEL = 0, 1, 2

Four: TypeAlias = tuple[Vector, Vector, Vector, Vector]


class PackedCenters(NamedTuple):
    """Centres in the tiles' type of float, filled up to whole groups with ones at infinity.

    Attributes:
        numbers: A line for each group, with the first number of all its centres, then the second.
        costs: For each centre and level, the squared distance within that level's category.
    """

    numbers: Array
    costs: Array


@kernel
def pack_centers(
    centers: Floats, level_weights: Floats, level_starts: Codes, packed: PackedCenters
) -> None:
    """Turn centres, as numbers and then shares of levels, into the first lines of `packed`."""
    number_count = packed.numbers.shape[1] // GROUP
    for line in range(len(centers)):
        for column in range(number_count):
            packed.numbers[line // GROUP, column * GROUP + line % GROUP] = centers[line, column]
        shares = centers[line, number_count:]
        for category in range(len(level_starts) - 1):
            first, last = level_starts[category], level_starts[category + 1]
            from_none = 0.0
            for level in range(first, last):
                from_none += level_weights[level] * shares[level] ** 2
            for level in range(first, last):
                cost = from_none + level_weights[level] * (1 - 2 * shares[level])
                packed.costs[line, level] = max(cost, 0.0)


@kernel
def find_nearest(
    tiles: Tiles, packed: PackedCenters, found: Array, labels: Codes, best: Floats, second: Floats
) -> None:
    """Give each row its label and squared distances. `second` may be empty, and is then skipped."""
    for tile in range(len(tiles.numbers)):
        scan_tile(tiles, tile, packed, found)
        rows = slice(tile * TILE, (tile + 1) * TILE)
        _copy(found[LABEL], labels[rows])
        _copy(found[BEST], best[rows])
        _copy(found[SECOND], second[rows])


@kernel
def measure_own(numbers: Array, centers: Array, labels: Codes, found: Array, best: Floats) -> None:
    """Each row's squared distance from its own centre, to the last digit as `scan_tile` has it.

    `centers` has a line for each column, and `labels` is filled up to whole tiles.
    """
    lanes = vectors.lane_count(numbers)
    for tile in range(len(numbers)):
        for row in range(0, TILE, lanes):
            total = vectors.splat(numbers, 0.0)
            for column in range(len(centers)):
                prefetch(numbers, ((tile + 1) * TILE + row) * len(centers) + column * lanes)
                own = vectors.look_up(centers, column, labels, (tile * TILE + row,))
                total = vectors.add_squared_gap(
                    total, vectors.load(numbers, (tile, column, row)), own
                )
            vectors.store(found, (BEST, row), total)
        _copy(found[BEST], best[tile * TILE : (tile + 1) * TILE])


@subroutine
def scan_tile(tiles: Tiles, tile: int, packed: PackedCenters, found: Array) -> None:
    """Compare a tile with all centres. Of centres that are equally near, the first wins."""
    numbers, codes = tiles
    lanes, width = vectors.lane_count(numbers), numbers.shape[1]
    zero, far = vectors.splat(numbers, 0.0), vectors.splat(numbers, np.inf)
    for row in range(0, TILE, lanes):
        vectors.store(found, (BEST, row), far)
        vectors.store(found, (SECOND, row), far)
        vectors.store(found, (LABEL, row), zero)
    # The next tile is fetched at an even pace, so that memory is never idle and never waited for.
    ahead, pace = (tile + 1) * width * TILE, -(-2 * lanes // len(packed.numbers))
    for line in range(len(packed.numbers)):
        centers, first = packed.numbers[line], line * GROUP
        for row in range(0, TILE, 2 * lanes):
            left = right = (zero, zero, zero, zero)
            for column in range(width):
                prefetch(numbers, ahead)
                ahead += pace
                group = _splat_group(centers, column * GROUP)
                left = _add_gaps(left, vectors.load(numbers, (tile, column, row)), group)
                right = _add_gaps(right, vectors.load(numbers, (tile, column, row + lanes)), group)
            for column in range(codes.shape[1]):
                left = _add_costs(left, packed.costs, first, codes, (tile, column, row))
                right = _add_costs(right, packed.costs, first, codes, (tile, column, row + lanes))
            _rank(left, first, found, row)
            _rank(right, first, found, row + lanes)


@inlined
def _splat_group(centers: Array, at: int) -> Four:
    return (
        vectors.splat(centers, centers[unsigned(at)]),
        vectors.splat(centers, centers[unsigned(at + 1)]),
        vectors.splat(centers, centers[unsigned(at + 2)]),
        vectors.splat(centers, centers[unsigned(at + 3)]),
    )


@inlined
def _add_gaps(totals: Four, values: Vector, group: Four) -> Four:
    return (
        vectors.add_squared_gap(totals[0], values, group[0]),
        vectors.add_squared_gap(totals[1], values, group[1]),
        vectors.add_squared_gap(totals[2], values, group[2]),
        vectors.add_squared_gap(totals[3], values, group[3]),
    )


@inlined
def _add_costs(totals: Four, costs: Array, first: int, codes: Array, at: tuple[int, ...]) -> Four:
    return (
        vectors.add(totals[0], vectors.look_up(costs, first, codes, at)),
        vectors.add(totals[1], vectors.look_up(costs, first + 1, codes, at)),
        vectors.add(totals[2], vectors.look_up(costs, first + 2, codes, at)),
        vectors.add(totals[3], vectors.look_up(costs, first + 3, codes, at)),
    )


@inlined
def _rank(distances: Four, first: int, found: Array, row: int) -> None:
    """The ranking is kept in memory, since the sums need all of AVX2's registers."""
    best, second = vectors.load(found, (BEST, row)), vectors.load(found, (SECOND, row))
    label = vectors.load(found, (LABEL, row))
    for member in range(GROUP):
        distance = distances[member]
        second = vectors.minimum(second, vectors.maximum(distance, best))
        label = vectors.if_less(distance, best, vectors.splat(found, first + member), label)
        best = vectors.minimum(distance, best)
    vectors.store(found, (BEST, row), best)
    vectors.store(found, (SECOND, row), second)
    vectors.store(found, (LABEL, row), label)


@inlined
def _copy(source: Array, target: Array) -> None:
    for row in range(len(target)):
        target[row] = source[row]
