"""Puts the columns of a table into tiles."""

from itertools import product

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.errors import InputError
from orework.io.columns import cells_of, shown
from orework.kernels.arrays import Array, writable
from orework.segments.dataset.encoding import Encoding, Number, as_codes, as_numbers
from orework.segments.kernels.tiles import TILE, Tiles, fill_levels, fill_numbers

# A task has so many rows and columns. With few rows, threads would only wait for the interpreter.
_ENCODED_AT_ONCE, _BAND, _ROWS_FOR_THREADS = 1 << 17, 32, 1 << 15
# Beyond these, the squares of coordinates may add up to infinity.
_SINGLE_BOUND, _DOUBLE_BOUND = 1e16, 1e145


def encode_tiles(table: pl.DataFrame, encoding: Encoding, threads: Threads) -> Tiles:
    """Encode a table that has the encoding's columns, by name."""
    tiles = new_tiles(len(table), encoding)
    bound = _SINGLE_BOUND if encoding.is_single else _DOUBLE_BOUND
    numbers = [(number, cells_of(table, number.name)) for number in encoding.numbers]
    categories = [
        (*category.lookup(cells_of(table, category.name)), start)
        for category, start in zip(encoding.categories, encoding.level_starts, strict=False)
    ]

    def fill(task: tuple[int, int]) -> None:
        start, first = task
        part = tiles_of(tiles, slice(start, start + _ENCODED_AT_ONCE))
        for column, (number, cells) in enumerate(numbers[first : first + _BAND], first):
            values = writable(as_numbers(cells.slice(start, _ENCODED_AT_ONCE), number.log_unit))
            scaling = number.center, number.factor, *number.bounds
            if fill_numbers(values, *scaling, bound, column, part.numbers):
                raise _too_far(number, cells)
        for column, (levels, cells, least) in enumerate(categories[first : first + _BAND], first):
            codes = as_codes(cells.slice(start, _ENCODED_AT_ONCE), blank=len(levels) - 1)
            fill_levels(codes, levels + least, column, part.codes)

    bands = range(0, max(len(numbers), len(categories)), _BAND)
    pool = threads if len(table) >= _ROWS_FOR_THREADS else Threads(1)
    pool.map(fill, list(product(range(0, len(table), _ENCODED_AT_ONCE), bands)))
    return tiles


def new_tiles(count: int, encoding: Encoding) -> Tiles:
    """Room for `count` rows."""

    def new(columns: int, dtype: type[np.generic]) -> Array:
        length = -(-count // TILE)
        array = memory.empty(length * columns * TILE, dtype).reshape(length, columns, TILE)
        array[-1:] = 0
        return array

    of_codes = np.uint16 if encoding.level_starts[-1] <= 1 << 16 else np.uint32
    return Tiles(
        new(len(encoding.numbers), encoding.dtype), new(len(encoding.categories), of_codes)
    )


def tiles_of(tiles: Tiles, rows: slice) -> Tiles:
    """The tiles that hold these rows."""
    part = slice(rows.start // TILE, -(-rows.stop // TILE))
    return Tiles(tiles.numbers[part], tiles.codes[part])


def _too_far(number: Number, cells: pl.Series) -> InputError:
    values = as_numbers(cells).astype(np.float64)
    value = values[np.nanargmax(np.abs(values - number.center))]
    return InputError(
        f"Column {shown(number.name)} has the value {value:g}, which is too far from all customers"
        " to have a distance.\nCorrect it, or leave its row out with where=."
    )
