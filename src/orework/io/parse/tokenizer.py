"""Runs the kernels that cut text into cells, and wraps what they wrote as Polars columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from orework import memory
from orework.kernels import delimited
from orework.kernels.arrays import Bytes, Ints
from orework.kernels.bits import WINDOW
from orework.kernels.delimited import NO_COMMENTS, Scan, Syntax
from orework.kernels.string_views import Strings


class Quoting(NamedTuple):
    """How cells are quoted.

    Attributes:
        quote: The character that encloses a cell. Blank if there is none.
        escape: The character before a quote within quotes.
        nulls: The cells that are missing, as they are written: `NA` is not `"NA"`.
        is_doubtful: Whether to stop at a quoted cell whose lines could be rows of their own.
    """

    quote: str = '"'
    escape: str = '"'
    nulls: Sequence[str] = ()
    is_doubtful: bool = False

    def syntax(self, separator: str, lead: str, comments: int) -> Syntax:
        quote, escape = (ord(mark) if self.quote else -1 for mark in (self.quote, self.escape))
        nulls = np.frombuffer("".join(f"{cell}\n" for cell in self.nulls).encode(), np.uint8)
        marks = _bytes(separator), _bytes(lead or separator)
        bits = {1 << (cell.encode()[0] & 63) for cell in self.nulls}
        starts = int(np.uint64(sum(bits)).astype(np.int64))
        return Syntax(*marks, comments, quote, escape, nulls, starts, self.is_doubtful)


STANDARD_QUOTING = Quoting()


class Split(NamedTuple):
    """The rows of some text, the line on which each starts, and how far the scan got."""

    columns: list[pl.Series]
    lines: pl.Series
    scan: Scan


def split_table(
    text: memoryview,
    separator: str,
    places: Sequence[int],
    least: int,
    most: int,
    comments: int = NO_COMMENTS,
    quoting: Quoting = STANDARD_QUOTING,
) -> Split:
    """The columns at `places`, of rows that are `least` to `most` cells wide.

    The text must be valid UTF-8 and end with a line end.
    """
    data = np.frombuffer(text, np.uint8)
    capacity = min(delimited.count_line_ends(data), len(data) // max(least, 1)) + 1
    slots = np.full(most, -1)
    slots[list(places)] = range(len(places))
    strings = _room(capacity * len(places), data)
    lines = memory.empty(capacity, np.int64)
    syntax = quoting.syntax(separator, "", comments)
    scan = delimited.Scan(*delimited.split_table(data, syntax, slots, least, strings, lines))
    heap = _copy_of(strings.heap[: scan.heap_bytes])
    views = strings.views.reshape(len(places), 2 * capacity)
    columns = [pl.Series(_arrow(column, scan.rows, heap)) for column in views]
    return Split(columns, pl.Series(lines[: scan.rows]), scan)


def split_lines(
    text: memoryview,
    separator: str,
    fixed: int,
    lead: str = "",
    comments: int = NO_COMMENTS,
    quoting: Quoting = STANDARD_QUOTING,
) -> Split:
    """One column with a list of cells for each row. Of blank cells, it has a row's first `fixed`.

    A row's first cell ends at `lead`, if that is given.
    The text must be valid UTF-8 and end with a line end.
    """
    data, mark = np.frombuffer(text, np.uint8), _bytes(separator)
    capacity = delimited.count_line_ends(data) + 1
    # Every cell but a row's last ends at a separator, for which a tab can stand in.
    ends = np.count_nonzero(data == mark[0]) + np.count_nonzero(data == ord("\t"))
    strings = _room(capacity * (1 + bool(lead)) + int(ends), data)
    offsets, lines = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    syntax = quoting.syntax(separator, lead, comments)
    scan = delimited.Scan(*delimited.split_lines(data, syntax, fixed, strings, offsets, lines))
    heap = _copy_of(strings.heap[: scan.heap_bytes])
    cells = _arrow(strings.views, int(offsets[scan.rows]), heap)
    lists = pa.LargeListArray.from_arrays(pl.Series(offsets[: scan.rows + 1]).to_arrow(), cells)
    return Split([pl.Series(lists)], pl.Series(lines[: scan.rows]), scan)


def utf8_error(text: memoryview) -> UnicodeDecodeError | None:
    """What is wrong with text that is not UTF-8. Arrow is quick to tell; Python tells where."""
    buffers = [None, pa.py_buffer(np.array([0, len(text)], np.int64)), pa.py_buffer(text)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        try:
            str(text, "utf-8")
        except UnicodeDecodeError as error:
            return error
    return None


def _room(cells: int, data: Bytes) -> Strings:
    return Strings(memory.empty(2 * cells, np.int64), memory.empty(len(data) + WINDOW, np.uint8))


def _copy_of(heap: Bytes) -> Bytes:
    """The used part of a heap. The room goes back to the pool, where the next text finds it."""
    copy = memory.empty(len(heap), np.uint8)
    copy[:] = heap
    return copy


def _bytes(separator: str) -> Bytes:
    return np.frombuffer((separator.strip(" ") or " ").encode(), np.uint8)


def _arrow(views: Ints, length: int, heap: Bytes) -> Any:
    buffers = [None, pa.py_buffer(views), pa.py_buffer(heap)]
    return pa.Array.from_buffers(pa.string_view(), length, buffers)
