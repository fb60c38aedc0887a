"""Codes a column of Arrow string views that has few distinct values. See `strings` for a view."""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Ints, Shorts, Words, signed
from orework.kernels.jit import helper, kernel
from orework.kernels.strings import load_word

_LOW_HALF = np.uint64(0xFFFF_FFFF)
_HASH_FACTOR = np.uint64(0x9E37_79B9_7F4A_7C15)


class Dictionary(NamedTuple):
    """The values seen so far.

    Attributes:
        slots: A hash table of each code plus one. Its length is a power of two, above `rows`'.
        views: Each value's view, but with the address of a long text in place of its buffer.
        rows: The first row that has each value.
    """

    slots: Shorts
    views: Words
    rows: Ints


@kernel
def code_strings(
    views: Words, buffers: Words, first_row: int, seen: Dictionary, size: int, codes: Shorts
) -> int:
    """Write the code of each string. Returns the dictionary's new size, or -1 if it is full."""
    mask = np.uint64(len(seen.slots) - 1)
    for row in range(len(codes)):
        low, high = views[2 * row], views[2 * row + 1]
        length, mixed = low & _LOW_HALF, high
        if length > 12:
            high = buffers[high & _LOW_HALF] + (high >> np.uint64(32))
            mixed = _hash_long(high, length)
        slot = _mix(_mix(low) ^ mixed) & mask
        while seen.slots[slot] and not _is_same(seen.views, seen.slots[slot] - 1, low, high):
            slot = (slot + np.uint64(1)) & mask
        if not seen.slots[slot]:
            if size == len(seen.rows):
                return -1
            seen.views[2 * size], seen.views[2 * size + 1] = low, high
            seen.rows[size] = first_row + row
            size += 1
            seen.slots[slot] = size
        codes[row] = seen.slots[slot] - 1
    return size


@helper
def _mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(32))) * _HASH_FACTOR
    return word ^ (word >> np.uint64(32))


@helper
def _hash_long(start: np.uint64, length: np.uint64) -> np.uint64:
    last = start + length - np.uint64(8)
    mixed = load_word(last)
    while start < last:
        mixed = _mix(mixed) ^ load_word(start)
        start += np.uint64(8)
    return mixed  # type: ignore[no-any-return]


@helper
def _is_same(views: Words, code: int, low: np.uint64, high: np.uint64) -> bool:
    other, length = views[2 * signed(code) + 1], low & _LOW_HALF
    if views[2 * signed(code)] != low or other == high or length <= 12:
        return bool(views[2 * signed(code)] == low and other == high)
    at = length - np.uint64(8)
    differences = load_word(high + at) ^ load_word(other + at)
    while at > 8:
        at -= np.uint64(8)
        differences |= load_word(high + at) ^ load_word(other + at)
    return bool(differences | (load_word(high) ^ load_word(other)) == 0)
