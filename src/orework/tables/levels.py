"""Codes a column that has few distinct values, in one pass and in no promised order."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.kernels.arrays import Shorts, writable
from orework.kernels.levels import Dictionary, code_strings

MOST_LEVELS = 65_535


class LevelCodes(NamedTuple):
    """Row r holds `values[codes[r]]`. Some values may be in no row."""

    codes: Shorts
    values: pl.Series


def code_levels(column: pl.Series) -> LevelCodes | None:
    """The levels, or None if there are more than `MOST_LEVELS`. All but whole numbers become text.

    A null among text becomes blank.
    """
    dtype = column.dtype
    if isinstance(dtype, pl.Enum | pl.Categorical):
        levels = code_levels(column.to_physical())
        return levels and LevelCodes(levels.codes, levels.values.cat.to(dtype))
    if not dtype.is_integer():
        return _code_texts(column.cast(pl.String))
    levels = code_span(column) or _code_texts(column.cast(pl.String))
    return levels and LevelCodes(levels.codes, levels.values.cast(dtype, strict=False))


def code_span(column: pl.Series) -> LevelCodes | None:
    """Whole numbers as their distance from the least, or None if they lie too far apart."""
    least, greatest = column.min(), column.max()
    if not isinstance(least, int) or not isinstance(greatest, int) or abs(least) >= 1 << 62:
        return None
    if (span := greatest - least + 1) >= min(MOST_LEVELS, len(column) + 256):
        return None
    # Subtraction wraps around in 16 bits, so the higher bits can be dropped first.
    codes = column.cast(pl.UInt16, wrap_numerical=True) - least % (1 << 16)
    values = (
        pl.int_range(least, greatest + 1, eager=True).cast(column.dtype).extend_constant(None, 1)
    )
    return LevelCodes(writable(codes.fill_null(span).to_numpy()), values)


def _code_texts(texts: pl.Series) -> LevelCodes | None:
    # The view of a null may point anywhere.
    texts = texts.fill_null("") if texts.has_nulls() else texts
    room = min(len(texts), MOST_LEVELS)
    slots = np.zeros(2 << room.bit_length(), np.uint16)
    seen = Dictionary(slots, memory.empty(2 * room, np.uint64), memory.empty(room, np.int64))
    codes, size, row = memory.empty(len(texts), np.uint16), 0, 0
    # The dictionary points into the buffers of all chunks, which this list keeps alive.
    arrays = [each.to_arrow(compat_level=pl.CompatLevel.newest()) for each in texts.get_chunks()]
    for array in filter(len, arrays):
        _, view_buffer, *buffers = array.buffers()
        views = writable(np.frombuffer(view_buffer, np.uint64, 2 * len(array), 16 * array.offset))
        addresses = np.array([buffer.address if buffer else 0 for buffer in buffers], np.uint64)
        size = code_strings(views, addresses, row, seen, size, codes[row : row + len(array)])
        row += len(array)
        if size < 0:
            return None
    return LevelCodes(codes, texts.gather(seen.rows[:size]))
