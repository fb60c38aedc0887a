"""Encoded rows, stored so that a vector runs across rows: in tiles, column by column."""

from typing import NamedTuple

from orework.kernels.arrays import Array, Codes, Floats, Ints, unsigned
from orework.kernels.jit import inlined, kernel

TILE = 64


class Tiles(NamedTuple):
    """Row r is at `[r // TILE, :, r % TILE]`. The last tile is filled up with zeros.

    Attributes:
        numbers: Centred and scaled, as float32 or float64.
        codes: For each category the row's level. The levels of all categories share one numbering,
            in 16 bits unless it needs 32.
    """

    numbers: Array
    codes: Array


@kernel
def measure_numbers(values: Array, lanes: Floats) -> tuple[int, float, float, float, float]:
    """The count, mean, sum of squared deviations, least and greatest of all values but NaN.

    `lanes` is scratch for 5 by `TILE` partial results, which let the loop run on vectors.
    """
    # Deviations from one of the values are small, where the values themselves may not be.
    origin = 0.0
    for value in values:
        if value == value:
            origin = value
            break
    counts, sums, squares, leasts, greatests = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4]
    for lane in range(TILE):
        counts[lane] = sums[lane] = squares[lane] = 0.0
        leasts[lane] = greatests[lane] = origin
    for start in range(0, len(values), TILE):
        run = values[start : start + TILE]
        for lane in range(len(run)):
            value = run[lane] if run[lane] == run[lane] else origin
            counts[lane] += run[lane] == run[lane]
            sums[lane] += value - origin
            squares[lane] += (value - origin) ** 2
            leasts[lane], greatests[lane] = min(leasts[lane], value), max(greatests[lane], value)
    for lane in range(1, TILE):
        for line in range(3):
            lanes[line, 0] += lanes[line, lane]
        leasts[0], greatests[0] = min(leasts[0], leasts[lane]), max(greatests[0], greatests[lane])
    shift = sums[0] / max(counts[0], 1.0)
    deviations = max(squares[0] - shift * sums[0], 0.0)
    return int(counts[0]), origin + shift, deviations, leasts[0], greatests[0]


@kernel
def count_codes(codes: Codes, counts: Ints) -> None:
    """Add one to the count of each code."""
    for code in codes:
        counts[code] += 1


@kernel
def add_by_segment(segments: Ints, values: Array, sums: Floats, counts: Floats) -> None:
    """Add each value but NaN to its segment's sum, and one to its count."""
    for row in range(len(values)):
        if values[row] == values[row]:
            sums[unsigned(segments[row])] += values[row]
            counts[unsigned(segments[row])] += 1


@kernel
def fill_numbers(
    values: Array,
    center: float,
    factor: float,
    least: float,
    greatest: float,
    bound: float,
    column: int,
    numbers: Array,
) -> int:
    """Centre, scale and clip the values, into one column of the tiles. NaN takes the centre.

    Returns how many are then beyond `bound`.
    """
    beyond = 0
    for tile in range(len(numbers)):
        source, target = values[tile * TILE : (tile + 1) * TILE], numbers[tile, column]
        for row in range(len(source)):
            scaled = (source[row] - center) * factor
            scaled = min(max(scaled, least), greatest) if scaled == scaled else 0.0
            beyond += abs(scaled) > bound
            target[row] = scaled
    return beyond


@kernel
def fill_levels(cells: Codes, levels: Codes, column: int, codes: Array) -> None:
    """Look up the level of each cell, into one column of the tiles."""
    for tile in range(len(codes)):
        source, target = cells[tile * TILE : (tile + 1) * TILE], codes[tile, column]
        for row in range(len(source)):
            target[row] = levels[source[row]]


@kernel
def add_rows(tiles: Tiles, rows: Ints, sums: Floats) -> None:
    """Add these rows to `sums[0]`."""
    for row in rows:
        add_row(tiles, row // TILE, row % TILE, 1.0, sums, 0)


@inlined
def add_row(tiles: Tiles, tile: int, row: int, weight: float, sums: Floats, line: int) -> None:
    """Add a row to a line of sums: one for each number, one for each level, then the weight."""
    at, place, into = unsigned(tile), unsigned(row), unsigned(line)
    number_count = tiles.numbers.shape[1]
    for column in range(number_count):
        sums[into, column] += weight * tiles.numbers[at, column, place]
    for column in range(tiles.codes.shape[1]):
        sums[into, unsigned(number_count + tiles.codes[at, column, place])] += weight
    sums[into, unsigned(sums.shape[1] - 1)] += weight


@inlined
def copy_row(tiles: Tiles, tile: int, row: int, spare: Tiles, slot: int) -> None:
    """Copy a row into the only tile of `spare`."""
    at, place, into = unsigned(tile), unsigned(row), unsigned(slot)
    for column in range(tiles.numbers.shape[1]):
        spare.numbers[0, column, into] = tiles.numbers[at, column, place]
    for column in range(tiles.codes.shape[1]):
        spare.codes[0, column, into] = tiles.codes[at, column, place]
