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
Ranking: TypeAlias = tuple[Vector, Vector, Vector]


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


@subroutine
def scan_tile(tiles: Tiles, tile: int, packed: PackedCenters, found: Array) -> None:
    """Compare a tile with all centres. Of centres that are equally near, the first wins."""
    numbers, codes = tiles
    lanes = vectors.lane_count(numbers)
    zero, far = vectors.splat(numbers, 0.0), vectors.splat(numbers, np.inf)
    for row in range(0, TILE, 2 * lanes):
        left_ranking = right_ranking = (far, far, zero)
        for line in range(len(packed.numbers)):
            centers, first = packed.numbers[line], line * GROUP
            left = right = (zero, zero, zero, zero)
            for column in range(numbers.shape[1]):
                if not line:
                    ahead = ((tile + 1) * numbers.shape[1] + column) * TILE + row
                    prefetch(numbers, ahead)
                    prefetch(numbers, ahead + lanes)
                group = _splat_group(centers, column * GROUP)
                left = _add_gaps(left, vectors.load(numbers, (tile, column, row)), group)
                right = _add_gaps(right, vectors.load(numbers, (tile, column, row + lanes)), group)
            for column in range(codes.shape[1]):
                left = _add_costs(left, packed.costs, first, codes, (tile, column, row))
                right = _add_costs(right, packed.costs, first, codes, (tile, column, row + lanes))
            left_ranking = _rank_group(left_ranking, left, first, found)
            right_ranking = _rank_group(right_ranking, right, first, found)
        _store(left_ranking, found, row)
        _store(right_ranking, found, row + lanes)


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
def _add_costs(totals: Four, costs: Array, first: int, codes: Codes, at: tuple[int, ...]) -> Four:
    return (
        vectors.add_looked_up(totals[0], costs, first, codes, at),
        vectors.add_looked_up(totals[1], costs, first + 1, codes, at),
        vectors.add_looked_up(totals[2], costs, first + 2, codes, at),
        vectors.add_looked_up(totals[3], costs, first + 3, codes, at),
    )


@inlined
def _rank_group(ranking: Ranking, distances: Four, first: int, like: Array) -> Ranking:
    best, second, label = ranking
    for member in range(GROUP):
        distance = distances[member]
        loser = vectors.if_less(distance, best, best, distance)
        second = vectors.if_less(loser, second, loser, second)
        label = vectors.if_less(distance, best, vectors.splat(like, first + member), label)
        best = vectors.if_less(distance, best, distance, best)
    return best, second, label


@inlined
def _store(ranking: Ranking, found: Array, row: int) -> None:
    vectors.store(found, (BEST, row), ranking[BEST])
    vectors.store(found, (SECOND, row), ranking[SECOND])
    vectors.store(found, (LABEL, row), ranking[LABEL])


@inlined
def _copy(source: Array, target: Array) -> None:
    for row in range(len(target)):
        target[row] = source[row]
