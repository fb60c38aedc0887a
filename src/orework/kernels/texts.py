"""Finds the equal strings among Arrow's views, which `strings` describes.

This hashes the views in place, with all threads on one table. It is over twice as fast as Arrow's
`dictionary_encode` even on one thread (`benchmarks/reading.py`).
A key is a view that has the address of a long text in place of its buffer and offset.
"""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Codes, Flags, Ints, Shorts, Words, signed, unsigned
from orework.kernels.bits import prefetch, swap_if
from orework.kernels.jit import inlined, kernel
from orework.kernels.strings import load_word

# No length, address or UTF-8 text has all bits set.
UNSET = np.uint64(2**64 - 1)
BATCH = 256

_LOW_HALF = np.uint64(0xFFFF_FFFF)
_HALF = np.uint64(32)
_HASH_FACTOR = np.uint64(0x9E37_79B9_7F4A_7C15)


class Dictionary(NamedTuple):
    """The few values that one thread has seen so far.

    Attributes:
        slots: A hash table of each code plus one. Its length is a power of two, above `rows`'.
        keys: Each value's key.
        rows: The first row that has each value.
    """

    slots: Shorts
    keys: Words
    rows: Ints


class SharedTable(NamedTuple):
    """A hash table of any number of values, which threads fill together.

    Attributes:
        keys: Two words for each slot, at first `UNSET`. The slots are a power of two, and at
            least four `BATCH`es for each thread.
        rows: A row that has the value of each slot in use.
        filled: Its one element counts the slots in use.
    """

    keys: Words
    rows: Ints
    filled: Ints


@kernel
def encode_strings(
    views: Words, buffers: Words, first_row: int, seen: Dictionary, size: int, codes: Shorts
) -> int:
    """Write the code of each string. Returns the dictionary's new size, or -1 if it is full."""
    mask = np.uint64(len(seen.slots) - 1)
    for row in range(len(codes)):
        low, high = _key(views, buffers, row)
        slot = _hash(low, high) & mask
        while seen.slots[slot]:
            at = 2 * signed(seen.slots[slot]) - 2
            if seen.keys[unsigned(at)] == low and _same_rest(
                low, high, seen.keys[unsigned(at + 1)]
            ):
                break
            slot = (slot + np.uint64(1)) & mask
        if not seen.slots[slot]:
            if size == len(seen.rows):
                return -1
            seen.keys[2 * size], seen.keys[2 * size + 1] = low, high
            seen.rows[size] = first_row + row
            size += 1
            seen.slots[slot] = size
        codes[row] = seen.slots[slot] - 1
    return size


@kernel
def find_string_slots(
    views: Words, buffers: Words, first_row: int, table: SharedTable, slots: Codes
) -> bool:
    """Put each string in the table, and note its slot. Returns false once it is half full."""
    mask = len(table.rows) - 1
    for first in range(0, len(slots), BATCH):
        last = min(first + BATCH, len(slots))
        # The slots of a batch are all on their way to the cache before the first is needed.
        for row in range(first, last):
            low, high = _key(views, buffers, row)
            slots[unsigned(row)] = _hash(low, high)
            prefetch(table.keys, 2 * (signed(slots[unsigned(row)]) & mask))
        if 2 * _add(table.filled, 0) > mask:
            return False
        added = 0
        for row in range(first, last):
            low, high = _key(views, buffers, row)
            slot, is_new = _place(table.keys, low, high, slots[unsigned(row)])
            slots[unsigned(row)] = slot
            if is_new:
                table.rows[slot] = first_row + row
                added += 1
        _add(table.filled, added)
    return True


@kernel
def mark_changes(views: Words, buffers: Words, is_new: Flags) -> None:
    """Mark each string but the first with whether it differs from the one before."""
    last_low, last_high = _key(views, buffers, 0)
    for row in range(1, len(is_new)):
        low, high = _key(views, buffers, row)
        is_new[unsigned(row)] = low != last_low or not _same_rest(low, high, last_high)
        last_low, last_high = low, high


@kernel
def number_runs(is_new: Flags, earlier: int, codes: Codes) -> None:
    """Give each row the number of its run, after so many `earlier` runs."""
    for row in range(len(codes)):
        earlier += is_new[row]
        codes[row] = earlier - 1


@kernel
def move_keys(views: Words, buffers: Words, slots: Ints, keys: Words) -> None:
    """Point the keys in these slots at copies of their strings."""
    for row, slot in enumerate(slots):
        keys[2 * slot + 1] = _key(views, buffers, row)[1]


@inlined
def _place(keys: Words, low: np.uint64, high: np.uint64, hashed: np.uint32) -> tuple[int, bool]:
    """The slot of a key, and whether this call filled it.

    Each word is set once, and whoever agrees with a slot's first may set its second. So no thread
    waits for another.
    """
    if low & _LOW_HALF > 12:  # Ids often begin alike, so the hash tells them apart better.
        low = low & _LOW_HALF | np.uint64(hashed) << _HALF
    mask = len(keys) // 2 - 1
    slot = signed(hashed) & mask
    while True:
        found = keys[unsigned(2 * slot)]
        if found == UNSET:
            found = swap_if(keys, 2 * slot, UNSET, low)
        if (found == low) | (found == UNSET):
            found = keys[unsigned(2 * slot + 1)]
            if found == UNSET:
                found = swap_if(keys, 2 * slot + 1, UNSET, high)
            if found == UNSET or _same_rest(low, high, found):
                return slot, found == UNSET
        slot = (slot + 1) & mask


@inlined
def _add(counter: Ints, amount: int) -> int:
    """Add to a count that threads share, and return what it was."""
    before = counter[0]
    while amount and swap_if(counter, 0, before, before + amount) != before:
        before = counter[0]
    return before  # type: ignore[no-any-return]


@inlined
def _key(views: Words, buffers: Words, row: int) -> tuple[np.uint64, np.uint64]:
    low, high = views[unsigned(2 * row)], views[unsigned(2 * row + 1)]
    if low & _LOW_HALF > 12:
        high = buffers[high & _LOW_HALF] + (high >> _HALF)
    return low, high


@inlined
def _hash(low: np.uint64, high: np.uint64) -> np.uint64:
    mixed, length = _mix(low), low & _LOW_HALF
    if length <= 12:
        return _mix(_mix(mixed ^ high))
    last = high + length - np.uint64(8)
    while high < last:
        mixed = _mix(mixed ^ load_word(high))
        high += np.uint64(8)
    return _mix(_mix(mixed ^ load_word(last)))


@inlined
def _mix(word: np.uint64) -> np.uint64:
    word *= _HASH_FACTOR
    return word ^ (word >> _HALF)


@inlined
def _same_rest(low: np.uint64, high: np.uint64, other: np.uint64) -> bool:
    """Whether two keys that share their first word, `low`, stand for the same text."""
    length = low & _LOW_HALF
    if length <= 12:
        return bool(other == high)
    at = length - np.uint64(8)
    differences = load_word(high + at) ^ load_word(other + at)
    while at > 8:
        at -= np.uint64(8)
        differences |= load_word(high + at) ^ load_word(other + at)
    return bool(differences | (load_word(high) ^ load_word(other)) == 0)
