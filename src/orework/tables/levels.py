"""Dictionary-encodes a column of few distinct values, in one pass and in no promised order."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.kernels.arrays import Shorts, writable
from orework.kernels.texts import Dictionary, encode_strings
from orework.tables.categories import as_categories
from orework.tables.views import view_chunks

MOST_LEVELS = 65_535


class LevelCodes(NamedTuple):
    """Row r holds `values[codes[r]]`. Some values may be in no row."""

    codes: Shorts
    values: pl.Series


def encode_levels(column: pl.Series) -> LevelCodes | None:
    """The levels, or None if there are more than `MOST_LEVELS`. All but whole numbers become text.

    A null among text becomes blank.
    """
    dtype = column.dtype
    if isinstance(dtype, pl.Enum | pl.Categorical):
        levels = encode_levels(column.to_physical())
        return levels and LevelCodes(levels.codes, as_categories(levels.values, dtype))
    if not dtype.is_integer():
        return encode_texts(column.cast(pl.String))
    levels = encode_span(column) or encode_texts(column.cast(pl.String))
    return levels and LevelCodes(levels.codes, levels.values.cast(dtype, strict=False))


def encode_span(column: pl.Series) -> LevelCodes | None:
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


def encode_texts(texts: pl.Series, most: int = MOST_LEVELS) -> LevelCodes | None:
    """Text in order of appearance, or None if it has more than `most` values. A null is blank."""
    texts = texts.fill_null("") if texts.has_nulls() else texts
    room = min(len(texts), most, MOST_LEVELS)
    slots = np.zeros(2 << room.bit_length(), np.uint16)
    seen = Dictionary(slots, memory.empty(2 * room, np.uint64), memory.empty(room, np.int64))
    codes, size = memory.empty(len(texts), np.uint16), 0
    parts = view_chunks(texts)  # The dictionary points into all of them.
    for rows, views, buffers, _ in parts:
        if (size := encode_strings(views, buffers, rows.start, seen, size, codes[rows])) < 0:
            return None
    return LevelCodes(codes, texts.gather(seen.rows[:size]))
