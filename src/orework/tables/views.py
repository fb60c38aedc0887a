"""Hands a column of text to kernels as the views that Arrow keeps it in, with no copy."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.kernels.arrays import Array, Words, writable

_TASK_ROWS = 1 << 17


class ViewChunk(NamedTuple):
    """One or more consecutive strings.

    Attributes:
        rows: Their rows in the column.
        views: Two words for each.
        buffers: The addresses of the buffers that hold the long ones.
        owner: The array that keeps those buffers alive.
    """

    rows: slice
    views: Words
    buffers: Words
    owner: Any


def detached(texts: pl.Series) -> pl.Series:
    """A copy, which keeps nothing alive of the table that the text was cut from."""
    return texts + ""


def gathered(texts: pl.Series, rows: Array) -> pl.Series:
    """Some rows, detached. Short texts lie in their views, which `gather` copies anyway."""
    some = texts.gather(rows).rechunk()
    _, _, *buffers = some.to_arrow(compat_level=pl.CompatLevel.newest()).buffers()
    return detached(some) if any(each and each.size for each in buffers) else some


def view_chunks(texts: pl.Series) -> list[ViewChunk]:
    """A column in tasks for threads. It must have no null, whose view may point anywhere."""
    found, row = [], 0
    for chunk in filter(len, texts.alias("").get_chunks()):
        array = chunk.to_arrow(compat_level=pl.CompatLevel.newest())
        _, view_buffer, *buffers = array.buffers()
        views = writable(np.frombuffer(view_buffer, np.uint64, 2 * len(array), 16 * array.offset))
        addresses = np.array([buffer.address if buffer else 0 for buffer in buffers], np.uint64)
        for first in range(0, len(array), _TASK_ROWS):
            last = min(first + _TASK_ROWS, len(array))
            rows = slice(row + first, row + last)
            found.append(ViewChunk(rows, views[2 * first : 2 * last], addresses, array))
        row += len(array)
    return found
