"""Cuts delimited text into cells, written straight into Arrow string views.

No library reader takes all that people save (`::` and runs of spaces as separators, lines of any
width, bare CR line ends, padding before a quote) and also tells on which line a row went wrong.

Throughout, `text` ends with a line end, which stops every scan but that for a closing quote.
"""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Bytes, Ints
from orework.kernels.jit import helper, kernel

VIEW_BYTES = 16
INLINE_BYTES = 12

# How a cell, and so a scan, can end.
MORE_CELLS, ROW_END, OPEN_QUOTE, STRAY_QUOTE, WRONG_WIDTH = range(5)

# Which lines are comments: none, those where # or % stands apart, or all that begin with one.
NO_COMMENTS, LONE_MARKS, ALL_MARKS = range(3)

_TAB, _LINE_FEED, _RETURN, _SPACE, _QUOTE, _HASH, _PERCENT, _DASH = b'\t\n\r "#%-'


class Syntax(NamedTuple):
    """What divides the cells; what ends a row's first cell, in `split_lines`; and the comments."""

    separator: Bytes
    lead: Bytes
    comments: int


class Strings(NamedTuple):
    """Zeroed views to fill, and room for the bytes of those too long to fit in their view."""

    views: Bytes
    heap: Bytes


class Scan(NamedTuple):
    """How far a scan got: to the end of the text, or to the start of a row that it cannot read.

    Attributes:
        ending: ROW_END if all is well, or else what is wrong with the row.
        position: The bytes that were read.
        lines: The lines that were read.
        rows: The rows that were stored. A row of blank cells is none.
        heap_bytes: The part of the heap that is in use.
        width: The cells of a row of the wrong width.
    """

    ending: int
    position: int
    lines: int
    rows: int
    heap_bytes: int
    width: int


class _Cell(NamedTuple):
    start: int
    length: int  # With each doubled quote counted once.
    is_quoted: bool
    line_breaks: int
    ending: int
    following: int


@kernel
def split_table(
    text: Bytes, syntax: Syntax, slots: Ints, least: int, strings: Strings, lines: Ints
) -> Scan:
    """Store the cells of rows that are `least` to `len(slots)` cells wide.

    Column c goes to the views from `slots[c] * len(lines)` on, or nowhere if its slot is negative.
    `lines` gets each row's line, from 0, and is longer than the text has such rows.
    """
    position = line = rows = used = 0
    while position < len(text):
        at = _skip_comment(text, position, syntax)
        width, breaks, filled, ending = 0, 1, 0, MORE_CELLS
        while ending == MORE_CELLS:
            cell = _find_cell(text, at, syntax.separator)
            if cell.length and width < len(slots) and slots[width] >= 0:
                used = _store(text, cell, strings, slots[width] * len(lines) + rows, used)
            at, ending = cell.following, cell.ending
            width += 1
            breaks += cell.line_breaks
            filled += cell.length
        if ending == ROW_END and filled and not least <= width <= len(slots):
            ending = WRONG_WIDTH
        if ending != ROW_END:
            return Scan(ending, position, line, rows, used, width)
        lines[rows] = line
        rows += filled > 0
        position, line = at, line + breaks
    return Scan(ROW_END, position, line, rows, used, 0)


@kernel
def split_lines(
    text: Bytes, syntax: Syntax, fixed: int, strings: Strings, offsets: Ints, lines: Ints
) -> Scan:
    """Store the cells of rows of any width, one after another, from view `offsets[row]` on.

    Blank cells are skipped, but for the first `fixed` of a row, whose place has a meaning.
    `lines` gets each row's line, from 0. It and `offsets` are longer than the text has lines.
    """
    position = line = rows = used = offsets[0] = 0
    while position < len(text):
        at, separator = _skip_comment(text, position, syntax), syntax.lead
        cells, breaks, filled, ending = offsets[rows], 1, 0, MORE_CELLS
        while ending == MORE_CELLS:
            cell, separator = _find_cell(text, at, separator), syntax.separator
            if cell.length:
                used = _store(text, cell, strings, cells, used)
            cells += cell.length > 0 or cells - offsets[rows] < fixed
            at, ending = cell.following, cell.ending
            breaks += cell.line_breaks
            filled += cell.length
        if ending != ROW_END:
            return Scan(ending, position, line, rows, used, 0)
        lines[rows], offsets[rows + 1] = line, cells
        rows += filled > 0
        position, line = at, line + breaks
    return Scan(ROW_END, position, line, rows, used, 0)


@helper
def _skip_comment(text: Bytes, start: int, syntax: Syntax) -> int:
    """The end of the line that begins at `start` if it is a comment, or else `start`."""
    if syntax.comments == NO_COMMENTS:
        return start
    at = _skip_padding(text, start, syntax.separator)
    if not _is_mark(_byte(text, at)):
        return start
    after = _byte(text, at + 1)
    if syntax.comments == LONE_MARKS and not (after <= _SPACE or after == _DASH or _is_mark(after)):
        return start
    while not _is_line_end(_byte(text, at)):
        at += 1
    return at


@helper
def _is_mark(byte: int) -> bool:
    return (byte == _HASH) | (byte == _PERCENT)


@helper
def _find_cell(text: Bytes, at: int, separator: Bytes) -> _Cell:
    start = _skip_padding(text, at, separator)
    if _byte(text, start) == _QUOTE:
        close, length, breaks = _find_closing_quote(text, start + 1)
        if close == len(text):
            return _Cell(start, 0, False, 0, OPEN_QUOTE, close)
        end = close + 1 if separator[0] == _SPACE else _skip_padding(text, close + 1, separator)
        if _ends_cell(text, end, separator):
            ending, following = _step_over(text, end, separator)
            while _byte(text, close - 1) == _SPACE:
                close, length = close - 1, length - 1
            return _Cell(start + 1, length, True, breaks, ending, following)
        if breaks:
            return _Cell(start, 0, False, 0, STRAY_QUOTE, close)
        # Otherwise the quotes are part of the text, as in: "Weird Al" Yankovic.
    end = start
    while not _ends_cell(text, end, separator):
        end += 1
    ending, following = _step_over(text, end, separator)
    while end > start and _is_padding(_byte(text, end - 1), separator):
        end -= 1
    return _Cell(start, end - start, False, 0, ending, following)


@helper
def _find_closing_quote(text: Bytes, at: int) -> tuple[int, int, int]:
    """Its position, or the end of the text; and the characters and line breaks before it."""
    length = breaks = 0
    while at < len(text):
        byte = _byte(text, at)
        if byte == _QUOTE:
            if _byte(text, at + 1) != _QUOTE:
                break
            at += 1
        breaks += byte == _RETURN or (byte == _LINE_FEED and _byte(text, at - 1) != _RETURN)
        length += 1
        at += 1
    return at, length, breaks


@helper
def _ends_cell(text: Bytes, at: int, separator: Bytes) -> bool:
    byte = _byte(text, at)
    if byte > _RETURN and byte != separator[0]:
        return False
    if _is_line_end(byte) or (byte == _TAB and separator[0] == _SPACE):
        return True
    matched = 0
    while matched < len(separator) and _byte(text, at + matched) == separator[matched]:
        matched += 1
    return matched == len(separator)


@helper
def _step_over(text: Bytes, end: int, separator: Bytes) -> tuple[int, int]:
    """What ends the cell that stops at `end`, and where the next one starts."""
    if separator[0] == _SPACE:
        end = _skip_padding(text, end, separator)
    byte = _byte(text, end)
    if not _is_line_end(byte):
        return MORE_CELLS, end if separator[0] == _SPACE else end + len(separator)
    is_pair = byte == _RETURN and end + 1 < len(text) and _byte(text, end + 1) == _LINE_FEED
    return ROW_END, end + 1 + is_pair


@helper
def _skip_padding(text: Bytes, at: int, separator: Bytes) -> int:
    while _is_padding(_byte(text, at), separator):
        at += 1
    return at


@helper
def _is_padding(byte: int, separator: Bytes) -> bool:
    return byte == _SPACE or (byte == _TAB and separator[0] != _TAB)


@helper
def _is_line_end(byte: int) -> bool:
    return (byte == _LINE_FEED) | (byte == _RETURN)


@helper
def _byte(text: Bytes, at: int) -> int:
    return text[np.uint64(at)]  # type: ignore[no-any-return]


@helper
def _store(text: Bytes, cell: _Cell, strings: Strings, index: int, used: int) -> int:
    """Write a view: the length, then the text itself, or its first bytes and place in the heap."""
    view = index * VIEW_BYTES
    _put_number(strings.views, view, cell.length)
    if cell.length <= INLINE_BYTES:
        _copy(text, cell, cell.length, strings.views, view + 4)
        return used
    _copy(text, cell, 4, strings.views, view + 4)
    _put_number(strings.views, view + 12, used)
    _copy(text, cell, cell.length, strings.heap, used)
    return used + cell.length


@helper
def _copy(text: Bytes, cell: _Cell, length: int, target: Bytes, to: int) -> None:
    at = cell.start
    for index in range(length):
        byte = _byte(text, at)
        target[np.uint64(to + index)] = byte
        at += 2 if cell.is_quoted and byte == _QUOTE else 1


@helper
def _put_number(target: Bytes, to: int, number: int) -> None:
    for index in range(4):
        target[np.uint64(to + index)] = (number >> 8 * index) & 0xFF
