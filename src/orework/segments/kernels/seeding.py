"""D² sampling for k-means++ and breathing: draws rows by their squared distance from centres."""

from orework.kernels.arrays import Codes, Floats, Ints
from orework.kernels.jit import kernel
from orework.segments.kernels.tiles import TILE, Tiles

# The columns of what `sum_errors` adds up.
WEIGHT, ERROR, UTILITY = 0, 1, 2


@kernel
def sum_errors(labels: Codes, best: Floats, second: Floats, weights: Floats, sums: Floats) -> None:
    """Add up each centre's weight, its error, and how much the error would grow without it."""
    for row, label in enumerate(labels):
        sums[label, WEIGHT] += weights[row]
        sums[label, ERROR] += weights[row] * best[row]
        sums[label, UTILITY] += weights[row] * (second[row] - best[row])


@kernel
def draw_members(labels: Codes, best: Floats, weights: Floats, draws: Floats, rows: Ints) -> None:
    """For each centre, the row at which its error adds up to its draw. Draws are used up."""
    for row, label in enumerate(labels):
        if draws[label] >= 0:
            draws[label] -= weights[row] * best[row]
            rows[label] = row


@kernel
def draw_next(
    tiles: Tiles,
    level_weights: Floats,
    weights: Floats,
    latest: int,
    share: float,
    errors: Floats,
    gaps: Floats,
) -> int:
    """Make row `latest` a centre, and find the row at which the errors add up to `share` of all.

    A row's error is its weighted squared distance from the nearest centre. `gaps` is scratch for
    two tiles of them.
    """
    numbers, codes = tiles
    home, place, totals = latest // TILE, latest % TILE, gaps[TILE:]
    for slot in range(TILE):
        totals[slot] = 0.0
    for tile in range(len(numbers)):
        for slot in range(TILE):
            gaps[slot] = 0.0
        for column in range(numbers.shape[1]):
            value, values = numbers[home, column, place], numbers[tile, column]
            for slot in range(len(values)):
                gaps[slot] += (values[slot] - value) * (values[slot] - value)
        for column in range(codes.shape[1]):
            level, levels = codes[home, column, place], codes[tile, column]
            for slot in range(len(levels)):
                apart = level_weights[level] + level_weights[levels[slot]]
                gaps[slot] += apart * (levels[slot] != level)
        own, counted = errors[tile * TILE : (tile + 1) * TILE], weights[tile * TILE :]
        for slot in range(len(own)):
            own[slot] = min(own[slot], gaps[slot] * counted[slot])
            totals[slot] += own[slot]
    draw = 0.0
    for total in totals:
        draw += share * total
    row = 0
    while row < len(errors) - 1 and draw >= errors[row]:
        draw -= errors[row]
        row += 1
    return row
