"""Cuts delimited text into cells, written straight into Arrow string views.

No library reader takes all that people save (`::` and runs of spaces as separators, lines of any
width, bare CR line ends, padding before a quote), tells a quoted "NA" from a bare one, and names
the line on which a row went wrong. It is no slower than Polars' (`benchmarks/reading.py`).

Throughout, `text` ends with a line end, which stops every scan but that for a closing quote.
"""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Bytes, Ints, unsigned
from orework.kernels.bits import (
    WINDOW,
    lowest_bit,
    mark_bytes,
    without_lowest_bit,
)
from orework.kernels.jit import inlined, kernel
from orework.kernels.string_views import Strings, put_view, store_bytes, store_view

# How a cell, and so a scan, can end.
MORE_CELLS, ROW_END, OPEN_QUOTE, STRAY_QUOTE, WRONG_WIDTH, MERGED_ROWS = range(6)

# Which lines are comments: none, those where # or % stands apart, or all that begin with one.
NO_COMMENTS, LONE_MARKS, ALL_MARKS = range(3)

_TAB, _LINE_FEED, _RETURN, _SPACE, _HASH, _PERCENT, _DASH = b"\t\n\r #%-"


class Syntax(NamedTuple):
    """How text is cut into cells.

    Attributes:
        separator: What divides the cells.
        lead: What ends a row's first cell, in `split_lines`.
        comments: Which lines are comments.
        quote: The byte that encloses a cell, or -1 if there is none.
        escape: The byte before a quote within quotes. A doubled quote is always one quote.
        nulls: The cells that are missing, as they are written, each followed by a line feed.
        null_starts: A bit for the first byte, modulo 64, of each of those.
        doubts_quotes: Whether to stop at a quoted cell whose lines could be rows of their own.
    """

    separator: Bytes
    lead: Bytes
    comments: int
    quote: int
    escape: int
    nulls: Bytes
    null_starts: int
    doubts_quotes: bool


class Scan(NamedTuple):
    """How far a scan got: to the end of the text, or to the start of a row that it cannot read.

    Kernels return it as a plain tuple: Numba crashes if Ctrl-C comes while it makes a named one.

    Attributes:
        ending: ROW_END if all is well, or else what is wrong with the row.
        position: The bytes that were read.
        lines: The lines that were read.
        rows: The rows that were stored. A row of blank cells is none.
        heap_bytes: The part of the heap that is in use.
        width: The cells of a row of the wrong width.
        empty_rows: The rows of a table that have separators but no values.
        comments: The comment lines.
    """

    ending: int
    position: int
    lines: int
    rows: int
    heap_bytes: int
    width: int
    empty_rows: int
    comments: int


class _Cell(NamedTuple):
    start: int
    length: int  # Without the escapes.
    has_escapes: bool
    line_breaks: int
    ending: int
    following: int
    is_null: bool


@kernel
def count_line_ends(text: Bytes) -> int:
    """The line ends, of which a CR and the LF after it are one."""
    total = 0
    for first in range(0, len(text) - 1, 1 << 15):
        count = np.uint16(0)  # Narrow, so that a vector holds many.
        for at in range(first, min(first + (1 << 15), len(text) - 1)):
            byte, following = _byte(text, at), _byte(text, at + 1)
            is_end = (byte == _LINE_FEED) | ((byte == _RETURN) & (following != _LINE_FEED))
            count = np.uint16(count + is_end)
        total += count  # type: ignore[assignment]
    return total + (len(text) > 0)


@kernel
def split_table(
    text: Bytes, syntax: Syntax, slots: Ints, least: int, strings: Strings, lines: Ints
) -> tuple[int, ...]:
    """Store the cells of rows that are `least` to `len(slots)` cells wide.

    Column c goes to the views from `slots[c] * len(lines)` on, or nowhere if its slot is negative.
    `lines` gets each row's line, from 0, and is longer than the text has such rows.
    """
    position = line = rows = used = empty = comments = 0
    is_simple = len(syntax.separator) == 1 and syntax.separator[0] != _SPACE
    marks = syntax.separator[0], syntax.quote, syntax.escape, syntax.null_starts, len(syntax.nulls)
    while position < len(text):
        if is_simple:
            at, after = _store_plain_row(
                text, position, marks, slots, strings, len(lines), rows, used
            )
            if at:
                lines[unsigned(rows)] = line
                position, line, rows, used = at, line + 1, rows + 1, after
                continue
        for slot in slots:
            if slot >= 0:
                put_view(strings, slot * len(lines) + rows, 0, 0)
        at = _skip_comment(text, position, syntax)
        comments += at > position
        width, breaks, filled, ending = 0, 1, 0, MORE_CELLS
        while ending == MORE_CELLS:
            cell = _find_cell(text, at, syntax.separator, syntax)
            if cell.length and width < len(slots) and slots[width] >= 0:
                used = _store(text, cell, syntax, strings, slots[width] * len(lines) + rows, used)
            at, ending = cell.following, cell.ending
            width += 1
            breaks += cell.line_breaks
            filled += cell.length + cell.is_null
        if ending == ROW_END and filled and not least <= width <= len(slots):
            ending = WRONG_WIDTH
        if ending == ROW_END and breaks > 1 and _could_be_rows(text, position, at, syntax, width):
            ending = MERGED_ROWS
        if ending != ROW_END:
            return ending, position, line, rows, used, width, empty, comments
        lines[rows] = line
        rows += filled > 0
        empty += filled == 0 and width > 1
        position, line = at, line + breaks
    return ROW_END, position, line, rows, used, 0, empty, comments


@kernel
def split_lines(
    text: Bytes, syntax: Syntax, fixed: int, strings: Strings, offsets: Ints, lines: Ints
) -> tuple[int, ...]:
    """Store the cells of rows of any width, one after another, from view `offsets[row]` on.

    Blank cells are skipped, but for the first `fixed` of a row, whose place has a meaning.
    `lines` gets each row's line, from 0. It and `offsets` are longer than the text has lines.
    """
    position = line = rows = used = comments = offsets[0] = 0
    while position < len(text):
        at, separator = _skip_comment(text, position, syntax), syntax.lead
        comments += at > position
        cells, breaks, filled, ending = offsets[rows], 1, 0, MORE_CELLS
        while ending == MORE_CELLS:
            cell, separator = _find_cell(text, at, separator, syntax), syntax.separator
            used = _store(text, cell, syntax, strings, cells, used)
            cells += cell.length > 0 or cells - offsets[rows] < fixed
            at, ending = cell.following, cell.ending
            breaks += cell.line_breaks
            filled += cell.length + cell.is_null
        if ending == ROW_END and breaks > 1 and syntax.doubts_quotes:
            ending = MERGED_ROWS
        if ending != ROW_END:
            return ending, position, line, rows, used, 0, 0, comments
        lines[rows], offsets[rows + 1] = line, cells
        rows += filled > 0
        position, line = at, line + breaks
    return ROW_END, position, line, rows, used, 0, 0, comments


@inlined
def _store_plain_row(
    text: Bytes,
    at: int,
    marks: tuple[int, int, int, int, int],
    slots: Ints,
    strings: Strings,
    stride: int,
    row: int,
    used: int,
) -> tuple[int, int]:
    """Store a plain row: no escape, null, padding or comment, and its first cell filled.

    Returns where the next row starts and the part of the heap in use, or zeros for any other row.
    """
    mark, quote, escape, null_starts, null_bytes = marks
    # The stops in a window are found once, for all the cells that end in it.
    window, stops = at - WINDOW, 0
    if _byte(text, at) == mark or _byte(text, at) <= _RETURN or _is_mark(_byte(text, at)):
        return 0, 0
    for column in range(len(slots)):
        first = _byte(text, at)
        if first == quote:
            start, end = at + 1, _next_stop(text, at + 1, quote)
            if end + WINDOW >= len(text) or _byte(text, end) != quote or escape != quote:
                return 0, 0
            at, is_odd = end + 1, (column == 0) & (end == start)
            window, stops = at + 1 - WINDOW, 0
        else:
            while not stops:
                window += WINDOW
                if window + 2 * WINDOW > len(text):
                    return 0, 0
                stops = mark_bytes(text, window, mark, _RETURN)
            start, end, stops = at, window + lowest_bit(stops), without_lowest_bit(stops)
            at, is_odd = end, first == _SPACE
        stop = _byte(text, at)
        is_odd |= _byte(text, end - (end > start)) == _SPACE
        if null_starts:
            is_odd |= (end - start < null_bytes) & ((null_starts >> (first & 63)) & 1 != 0)
        if is_odd | (not _is_line_end(stop) if column == len(slots) - 1 else stop != mark):
            return 0, 0
        if slots[column] >= 0:
            place = slots[column] * stride + row
            used = store_bytes(text, start, end - start, strings, place, used)
        at += 1
    return at + ((_byte(text, at - 1) == _RETURN) & (_byte(text, at) == _LINE_FEED)), used


@inlined
def _could_be_rows(text: Bytes, start: int, end: int, syntax: Syntax, width: int) -> bool:
    """Whether a row has only two quotes, and each of its filled lines has `width` cells."""
    quotes = marks = length = 0
    for at in range(start, end):
        byte = _byte(text, at)
        quotes, marks = quotes + (byte == syntax.quote), marks + (byte == syntax.separator[0])
        if not _is_line_end(byte):
            length += 1
        elif length and marks != (width - 1) * len(syntax.separator):
            return False
        else:
            marks = length = 0
    return syntax.doubts_quotes and quotes == 2 and width > 1


@inlined
def _next_stop(text: Bytes, at: int, mark: int) -> int:
    """The first `mark`, tab or line end from `at`. It may stop short of it, but never beyond."""
    while at + WINDOW <= len(text):
        marks = mark_bytes(text, at, mark, _RETURN)
        if marks:
            return at + lowest_bit(marks)  # type: ignore[no-any-return]
        at += WINDOW
    return at


@inlined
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


@inlined
def _is_mark(byte: int) -> bool:
    return (byte == _HASH) | (byte == _PERCENT)


@inlined
def _find_cell(text: Bytes, at: int, separator: Bytes, syntax: Syntax) -> _Cell:
    start = _skip_padding(text, at, separator)
    if _byte(text, start) == syntax.quote:
        close, length, breaks = _find_closing_quote(text, start + 1, syntax)
        if close == len(text):
            return _Cell(start, 0, False, 0, OPEN_QUOTE, close, False)
        end = close + 1 if separator[0] == _SPACE else _skip_padding(text, close + 1, separator)
        if _ends_cell(text, end, separator):
            ending, following = _step_over(text, end, separator)
            if _is_null(text, start, close + 1, syntax.nulls):
                return _Cell(start, 0, False, breaks, ending, following, True)
            while _byte(text, close - 1) == _SPACE:
                close, length = close - 1, length - 1
            has_escapes = length < close - start - 1
            return _Cell(start + 1, length, has_escapes, breaks, ending, following, False)
        if breaks:
            return _Cell(start, 0, False, 0, STRAY_QUOTE, close, False)
        # Otherwise the quotes are part of the text, as in: "Weird Al" Yankovic.
    end = _next_stop(text, start, separator[0])
    while not _ends_cell(text, end, separator):
        end += 1
    ending, following = _step_over(text, end, separator)
    while end > start and _is_padding(_byte(text, end - 1), separator):
        end -= 1
    is_null = _is_null(text, start, end, syntax.nulls)
    return _Cell(start, 0 if is_null else end - start, False, 0, ending, following, is_null)


@inlined
def _is_null(text: Bytes, start: int, end: int, nulls: Bytes) -> bool:
    at, is_match = start, True
    for byte in nulls:
        if byte != _LINE_FEED:
            is_match = is_match and at < end and _byte(text, at) == byte
            at += 1
        elif is_match and at == end:
            return True
        else:
            at, is_match = start, True
    return False


@inlined
def _find_closing_quote(text: Bytes, at: int, syntax: Syntax) -> tuple[int, int, int]:
    """Its position, or the end of the text; and the characters and line breaks before it."""
    length = breaks = 0
    while at < len(text):
        if syntax.escape == syntax.quote:
            stop = min(_next_stop(text, at, syntax.quote), len(text) - 1)
            at, length = stop, length + stop - at
        byte = _byte(text, at)
        if _is_escape(text, at, syntax):
            at += 1
        elif byte == syntax.quote:
            break
        breaks += byte == _RETURN or (byte == _LINE_FEED and _byte(text, at - 1) != _RETURN)
        length += 1
        at += 1
    return at, length, breaks


@inlined
def _is_escape(text: Bytes, at: int, syntax: Syntax) -> bool:
    """Whether a byte within quotes only makes the next one stand for itself."""
    byte = _byte(text, at)
    if byte != syntax.quote and byte != syntax.escape:
        return False
    following = _byte(text, at + 1)
    return (following == syntax.quote) | (following == byte)


@inlined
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


@inlined
def _step_over(text: Bytes, end: int, separator: Bytes) -> tuple[int, int]:
    """What ends the cell that stops at `end`, and where the next one starts."""
    if separator[0] == _SPACE:
        end = _skip_padding(text, end, separator)
    byte = _byte(text, end)
    if not _is_line_end(byte):
        return MORE_CELLS, end if separator[0] == _SPACE else end + len(separator)
    is_pair = byte == _RETURN and end + 1 < len(text) and _byte(text, end + 1) == _LINE_FEED
    return ROW_END, end + 1 + is_pair


@inlined
def _skip_padding(text: Bytes, at: int, separator: Bytes) -> int:
    while _is_padding(_byte(text, at), separator):
        at += 1
    return at


@inlined
def _is_padding(byte: int, separator: Bytes) -> bool:
    return byte == _SPACE or (byte == _TAB and separator[0] != _TAB)


@inlined
def _is_line_end(byte: int) -> bool:
    return (byte == _LINE_FEED) | (byte == _RETURN)


@inlined
def _byte(text: Bytes, at: int) -> int:
    return text[np.uint64(at)]  # type: ignore[no-any-return]


@inlined
def _store(
    text: Bytes, cell: _Cell, syntax: Syntax, strings: Strings, index: int, used: int
) -> int:
    """Write a cell's view, and return the part of the heap that is then in use."""
    if not cell.has_escapes and cell.start + cell.length + WINDOW <= len(text):
        return store_bytes(text, cell.start, cell.length, strings, index, used)
    at = cell.start
    for to in range(used, used + cell.length):
        at += cell.has_escapes and _is_escape(text, at, syntax)
        strings.heap[to] = _byte(text, at)
        at += 1
    return store_view(strings.heap, used, cell.length, strings, index, used)
