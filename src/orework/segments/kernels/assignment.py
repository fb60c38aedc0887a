"""Which centre each row belongs to, and the sums of each centre's rows.

A set of a tile's rows is a word with a bit for each.
"""

from typing import NamedTuple

from orework.kernels.arrays import Array, Codes, Floats, Ints, unsigned
from orework.kernels.jit import inlined
from orework.segments.kernels.tiles import TILE, Tiles, add_row

# A new bound is loosened by far more than the rounding error of a float32 distance, and at each
# step by more than that of its update.
NARROWED, WORN = 1 - 1e-4, 1 - 3e-7


class Assignment(NamedTuple):
    """A run of tiles, and where its rows stood after the last step. One thread works on it.

    Attributes:
        row_count: The number of rows. `labels` and `bounds` are filled up to whole tiles.
        weights: What each row counts for. Empty if all count once.
        labels: Each row's centre. At first it is `len(sizes)`, which stands for none.
        bounds: For each row a bound on a distance, in the tiles' type of float.
        sums: A line for each centre, as `add_row` fills it.
        sizes: The number of rows of each centre.
    """

    tiles: Tiles
    row_count: int
    weights: Floats
    labels: Codes
    bounds: Array
    sums: Floats
    sizes: Ints


@inlined
def rows_in(assignment: Assignment, tile: int) -> int:
    """All rows of a tile, without what fills up the last one."""
    count = assignment.row_count - tile * TILE
    return -1 if count >= TILE else ~(-1 << count)


@inlined
def move_row(assignment: Assignment, row: int, label: int) -> None:
    """Give a row to another centre."""
    tile, slot, old = row // TILE, row % TILE, assignment.labels[unsigned(row)]
    weight = assignment.weights[unsigned(row)] if len(assignment.weights) else 1.0
    if old < len(assignment.sizes):
        add_row(assignment.tiles, tile, slot, -weight, assignment.sums, old)
        assignment.sizes[old] -= 1
    add_row(assignment.tiles, tile, slot, weight, assignment.sums, label)
    assignment.sizes[unsigned(label)] += 1
    assignment.labels[unsigned(row)] = label
