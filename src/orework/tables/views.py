"""Hands a column of text to kernels as the views that Arrow keeps it in, with no copy."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.kernels.arrays import Words, writable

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
    """A copy. Text that was sliced or gathered keeps all the text that it came from alive."""
    return texts + ""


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
