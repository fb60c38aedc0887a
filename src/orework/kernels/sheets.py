"""Finds how far the filled cells of a sheet reach, without storing any.

The library that reads workbooks makes room for every cell up to the last, and ends the process if
it cannot. The size that a sheet declares is no guide: it counts cells that only have a colour.
An XML parser would take many times as long as this scan (`benchmarks/reading.py`).
"""

from orework.kernels.arrays import Bytes, Ints
from orework.kernels.jit import inlined, kernel

# What a scan keeps from one chunk of a sheet to the next. Rows and columns count from 1.
ROW, COLUMN, IS_SHARED, LAST_ROW, LAST_COLUMN, SHARED_BYTES, STATE_LENGTH = range(7)

_SPACE, _LESS, _GREATER, _SLASH, _COLON, _EQUALS, _R, _S, _T = b" <>/:=rst"
_ZERO, _NINE, _A, _Z = b"09AZ"
_ROW, _CELL, _VALUE, _INLINE = (int.from_bytes(tag) for tag in (b"row", b"c", b"v", b"is"))
_LARGEST = 1 << 40
# Kinds of record in a binary sheet.
_ROW_RECORD, _FIRST_VALUE_RECORD, _LAST_VALUE_RECORD = 0, 2, 11


@kernel
def scan_xml(text: Bytes, shared: Ints, state: Ints) -> None:
    """Scan some of an xlsx sheet, up to a `>`. `shared` has the lengths of the shared strings."""
    at = 0
    while at < len(text):
        at += 1
        if text[at - 1] != _LESS:
            continue
        tag, at = _read_tag(text, at)
        if tag == _ROW:
            state[ROW], state[COLUMN] = state[ROW] + 1, 0
            at = _read_attributes(text, at, state)
        elif tag == _CELL:
            state[COLUMN], state[IS_SHARED] = state[COLUMN] + 1, False
            at = _read_attributes(text, at, state)
        elif tag in (_VALUE, _INLINE):
            _reach(state)
            index = _read_number(text, at + 1, _ZERO, _NINE, 0)[0]
            if state[IS_SHARED] and index < len(shared):
                state[SHARED_BYTES] += shared[index]


@kernel
def scan_binary(records: Bytes, state: Ints) -> None:
    """Scan an xlsb sheet. A row's or a cell's record begins with its place, from 0."""
    at = 0
    while at < len(records):
        kind, at = _read_varying(records, at)
        length, at = _read_varying(records, at)
        is_value = _FIRST_VALUE_RECORD <= kind <= _LAST_VALUE_RECORD
        if (kind == _ROW_RECORD or is_value) and at + 4 <= len(records):
            place = 1
            for index in range(4):
                place += records[at + index] << 8 * index
            state[COLUMN if is_value else ROW] = place
            if is_value:
                _reach(state)
        at += length


@inlined
def _reach(state: Ints) -> None:
    state[LAST_ROW] = max(state[LAST_ROW], state[ROW])
    state[LAST_COLUMN] = max(state[LAST_COLUMN], state[COLUMN])


@inlined
def _read_tag(text: Bytes, at: int) -> tuple[int, int]:
    """The last bytes of an opening tag's name without its prefix, as a number; and its end."""
    tag = 0
    while text[at] > _SPACE and text[at] != _GREATER and text[at] != _SLASH:
        tag = 0 if text[at] == _COLON else (tag << 8 | text[at]) & 0xFFFF_FFFF
        at += 1
    return tag, at


@inlined
def _read_attributes(text: Bytes, at: int, state: Ints) -> int:
    """Note a place such as r="B7" and the type t="s", and return the end of the tag."""
    while text[at] != _GREATER:
        if text[at] == _EQUALS and text[at - 2] <= _SPACE and at + 3 < len(text):
            if text[at - 1] == _R:
                column, end = _read_number(text, at + 2, _A, _Z, 1)
                state[ROW] = _read_number(text, end, _ZERO, _NINE, 0)[0]
                state[COLUMN] = column
            elif text[at - 1] == _T:
                state[IS_SHARED] = text[at + 2] == _S and text[at + 3] != _T
        at += 1
    return at


@inlined
def _read_number(text: Bytes, at: int, first: int, last: int, least: int) -> tuple[int, int]:
    """A number in the digits `first` to `last`, of which the first is worth `least`; its end."""
    number = 0
    while at < len(text) and first <= text[at] <= last:
        number = min(number * (last - first + 1) + text[at] - first + least, _LARGEST)
        at += 1
    return number, at


@inlined
def _read_varying(records: Bytes, at: int) -> tuple[int, int]:
    """A number in up to four bytes of seven bits, and its end."""
    number = shift = 0
    while at < len(records) and shift < 28:
        number |= (records[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if records[at - 1] < 0x80:
            break
    return number, at
