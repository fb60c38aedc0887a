"""Writes strings as Arrow's string views, with the long ones in a heap."""

from typing import NamedTuple

from orework.kernels.arrays import Bytes, Ints, unsigned
from orework.kernels.bits import WINDOW, copy_window, word_at
from orework.kernels.jit import inlined

INLINE_BYTES = 12


class Strings(NamedTuple):
    """Views to fill, of two words each, and a heap that is a `WINDOW` longer than the text."""

    views: Ints
    heap: Bytes


@inlined
def store_bytes(text: Bytes, at: int, length: int, strings: Strings, index: int, used: int) -> int:
    """Store a string after which the text goes on for a `WINDOW`."""
    if length > INLINE_BYTES:
        done = 0
        while done < length:
            copy_window(text, at + done, strings.heap, used + done)
            done += WINDOW
    return store_view(text, at, length, strings, index, used)


@inlined
def store_view(text: Bytes, at: int, length: int, strings: Strings, index: int, used: int) -> int:
    """Write the length, then the text itself, or its first bytes and its place in the heap."""
    low = length | (word_at(text, at) & _first_bytes(min(length, 4))) << 32
    if length > INLINE_BYTES:
        put_view(strings, index, low, used << 32)
        return used + length
    put_view(strings, index, low, word_at(text, at + 4) & _first_bytes(max(length - 4, 0)))
    return used


@inlined
def _first_bytes(count: int) -> int:
    """A mask for up to 8 bytes. It takes two shifts, as one by 64 bits is undefined."""
    return ~(-1 << 4 * count << 4 * count)


@inlined
def put_view(strings: Strings, index: int, low: int, high: int) -> None:
    strings.views[unsigned(2 * index)], strings.views[unsigned(2 * index + 1)] = low, high
