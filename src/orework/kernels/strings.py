"""Tells, at the speed of memory, whether any string of an Arrow array could need cleaning.

Cleaning only the distinct values with Polars takes many times as long (`benchmarks/reading.py`).
A view is two words: the length, then up to 12 bytes of text padded with zeros; or the length, the
first 4 bytes, and the buffer and offset at which the whole text lies.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from orework.kernels.arrays import Words
from orework.kernels.jit import inlined, kernel

# What a scan can find. An odd id is one like 7.0, 1.2E+18, ="007" or #REF!.
# A short word is one like NA or null.
BLANK, PADDED, BEYOND_LATIN, ODD_ID, SHORT_WORD, _LONG = 1, 2, 4, 8, 16, 32

_HIGH_BITS = np.uint64(0x8080_8080_8080_8080)
_LOW_HALF = np.uint64(0xFFFF_FFFF)
_POINT_ZERO = int.from_bytes(b".0", "little")
_SPACE, _PLUS, _EQUALS, _HASH, _BANG, _QUESTION, _NINE = b" +=#!?9"
_LOW_BITS = np.uint64(0x0101_0101_0101_0101)
_WIDE_SPACES = np.uint64(0xC2C2_C2C2_C2C2_C2C2)  # The first of a no-break space's two bytes.
_UP_TO_ACCENTS = np.uint64(0x3434_3434_3434_3434)


@kernel
def scan_strings(views: Words, buffers: Words) -> int:
    """The union of the findings on all strings. `buffers` holds the data buffers' addresses."""
    found = 0
    for index in range(len(views) // 2):  # Free of branches, so that it runs on vectors.
        found |= _scan_short(views[2 * index], views[2 * index + 1])
    if found & _LONG:
        for index in range(len(views) // 2):
            length, place = views[2 * index] & _LOW_HALF, views[2 * index + 1]
            if length > 12:
                start = buffers[place & _LOW_HALF] + (place >> np.uint64(32))
                found |= _scan_long(start, length)
    return found & ~_LONG


@inlined
def _scan_short(low: np.uint64, high: np.uint64) -> int:
    length = low & _LOW_HALF
    front = (low >> np.uint64(32)) | (high << np.uint64(32))
    # Shift the last byte of the text to the top of a word.
    unused = (np.uint64(96) - length * np.uint64(8)) & np.uint64(63)
    back = high << unused if length > 8 else front << ((unused + np.uint64(32)) & np.uint64(63))
    found = _findings(front, back, _beyond_latin(front) | _beyond_latin(high))
    found |= SHORT_WORD if (length <= 4) & (back >> np.uint64(56) > _NINE) else 0
    return _LONG if length > 12 else found if length else BLANK


@inlined
def _scan_long(start: np.uint64, length: np.uint64) -> int:
    last = start + length - np.uint64(8)
    back = load_word(last)
    at, marks = start, _beyond_latin(back)
    while at < last:
        marks |= _beyond_latin(load_word(at))
        at += np.uint64(8)
    return _findings(load_word(start), back, marks)


@inlined
def _beyond_latin(word: np.uint64) -> np.uint64:
    """Not zero if a byte may begin a no-break space, or is 0xCC or more.

    Text without the latter ends below U+0300, and so is in NFC.
    """
    others = word ^ _WIDE_SPACES
    marks = (word & ((word & ~_HIGH_BITS) + _UP_TO_ACCENTS)) | ((others - _LOW_BITS) & ~others)
    return marks & _HIGH_BITS


@inlined
def _findings(front: np.uint64, back: np.uint64, marks: np.uint64) -> int:
    """Judge a text by its first 8 bytes, its last 8, and the marks of `_beyond_latin`."""
    first, last = np.uint8(front), back >> np.uint64(56)
    is_odd = (back >> np.uint64(48) == _POINT_ZERO) | (np.uint8(back >> np.uint64(40)) == _PLUS)
    is_odd |= (first == _EQUALS) | ((first == _HASH) & ((last == _BANG) | (last == _QUESTION)))
    return (
        (PADDED if (first <= _SPACE) | (last <= _SPACE) else 0)
        | (BEYOND_LATIN if marks else 0)
        | (ODD_ID if is_odd else 0)
    )


@intrinsic  # type: ignore[untyped-decorator]
def load_word(typing_context: Any, address: Any = None) -> Any:
    """The word at any address. An array has too many buffers to pass each as an argument."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], ir.IntType(64).as_pointer())
        return builder.load(pointer, align=1)

    return types.uint64(types.uint64), generate
