"""Cuts JSON text into its records, and writes each on a line of its own, as Polars wants them.

People save records in one array, spread over many lines, and with Python's NaN. Polars reads an
array about as fast, but only whole, and takes neither of the other forms. This only follows
brackets and strings: whether a record is valid is for the parser to say.
"""

from typing import NamedTuple

from orework.kernels.arrays import Bytes, Ints, unsigned
from orework.kernels.jit import inlined, kernel

# Why a scan stops.
TEXT_ENDS, NO_RECORD, BROKEN_STRING, TOO_DEEP = range(4)

_LINE_FEED, _RETURN, _SPACE, _QUOTE, _BACKSLASH, _COMMA, _MINUS = b'\n\r "\\,-'
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT, _N, _I = b"[]{}NI"
_NAN, _INFINITY = tuple(b"NaN"), tuple(b"Infinity")
_NULL, _INF = tuple(b"null"), tuple(b'"inf"')
_ITEMS = tuple(b'{"items":')


class Records(NamedTuple):
    """How far a scan got.

    Kernels return it as a plain tuple: Numba crashes if Ctrl-C comes while it makes a named one.

    Attributes:
        ending: Why it stopped.
        position: The end of the last whole record.
        lines: The line ends before that position.
        rows: The whole records.
        size: The bytes that were written for them.
    """

    ending: int
    position: int
    lines: int
    rows: int
    size: int


@kernel
def cut_records(text: Bytes, opener: int, deepest: int, out: Bytes, lines: Ints) -> tuple[int, ...]:
    """Copy the records that begin with `opener`, and note the line on which each starts.

    A record that is a list becomes an object with the key `items`. `lines` is longer than the
    text has openers, and `out` has 12 bytes more than the text for each of them, and a third more.
    """
    position = line = count = size = 0
    while True:
        at, breaks = _skip_gap(text, position)
        if at == len(text) or _byte(text, at) != opener:
            return TEXT_ENDS if at == len(text) else NO_RECORD, position, line, count, size
        start = _put(out, size, _ITEMS) if opener == _OPEN_LIST else size
        ending, at, used, inner_breaks = _copy_record(text, at, deepest, out, start)
        if used < 0:
            return ending, position, line, count, size
        if opener == _OPEN_LIST:
            out[used] = _CLOSE_OBJECT
            used += 1
        out[used], lines[count] = _LINE_FEED, line + breaks
        position, line, count, size = at, line + breaks + inner_breaks, count + 1, used + 1


@inlined
def _skip_gap(text: Bytes, at: int) -> tuple[int, int]:
    """Where the space and commas between two records end, and the line ends among them."""
    breaks = 0
    while at < len(text) and (_byte(text, at) <= _SPACE or _byte(text, at) == _COMMA):
        breaks += _ends_line(text, at)
        at += 1
    return at, breaks


@inlined
def _copy_record(
    text: Bytes, at: int, deepest: int, out: Bytes, used: int
) -> tuple[int, int, int, int]:
    """An ending; the record's end in the text, and in `out` or -1 if it has none; its line ends."""
    depth = breaks = 0
    while at < len(text):
        byte = _byte(text, at)
        if byte == _QUOTE:
            at, used = _copy_string(text, at, out, used)
            if at >= len(text):
                break
            if _byte(text, at) != _QUOTE:
                return BROKEN_STRING, at, -1, 0
        elif byte < _SPACE:
            breaks, byte = breaks + _ends_line(text, at), _SPACE
        elif byte == _N and _has(text, at, _NAN):
            at, used = at + len(_NAN), _put(out, used, _NULL)
            continue
        elif byte == _I and _has(text, at, _INFINITY):
            at, used = at + len(_INFINITY), _put(out, used - (out[used - 1] == _MINUS), _INF)
            continue
        out[unsigned(used)] = byte
        at, used = at + 1, used + 1
        depth += (byte == _OPEN_LIST) | (byte == _OPEN_OBJECT)
        depth -= (byte == _CLOSE_LIST) | (byte == _CLOSE_OBJECT)
        if depth == 0:
            return TEXT_ENDS, at, used, breaks
        if depth > deepest:
            return TOO_DEEP, at, -1, 0
    return TEXT_ENDS, at, -1, 0


@inlined
def _copy_string(text: Bytes, at: int, out: Bytes, used: int) -> tuple[int, int]:
    """Copy from an opening quote up to the closing one, a line end or the end of the text."""
    is_escaped = True
    while at < len(text):
        byte = _byte(text, at)
        if (byte == _QUOTE and not is_escaped) | (byte == _LINE_FEED) | (byte == _RETURN):
            break
        out[unsigned(used)] = byte
        at, used, is_escaped = at + 1, used + 1, byte == _BACKSLASH and not is_escaped
    return at, used


@inlined
def _ends_line(text: Bytes, at: int) -> bool:
    byte = _byte(text, at)
    return byte == _RETURN or (byte == _LINE_FEED and (at == 0 or text[at - 1] != _RETURN))


@inlined
def _has(text: Bytes, at: int, word: tuple[int, ...]) -> bool:
    matched = 0
    while matched < len(word) and at + matched < len(text) and text[at + matched] == word[matched]:
        matched += 1
    return matched == len(word)


@inlined
def _put(out: Bytes, at: int, word: tuple[int, ...]) -> int:
    for index in range(len(word)):
        out[at + index] = word[index]
    return at + len(word)


@inlined
def _byte(text: Bytes, at: int) -> int:
    return text[unsigned(at)]  # type: ignore[no-any-return]
