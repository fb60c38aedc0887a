"""Passes that turn ids into dense codes and back, and that group rows by code.

Unlike Arrow's `dictionary_encode`, they share one table between threads, and need no hashing for
ids that lie close together. `benchmarks/reading.py` times both.
"""

from orework.kernels.arrays import Array, Codes, Flags, Ints, signed, unsigned
from orework.kernels.bits import prefetch, swap_if
from orework.kernels.jit import inlined, kernel

# Marks a slot of a hash table that has no key.
VACANT = -(2**63)

_LOOK_AHEAD = 16
_MIXER = 0x9E37_79B9_7F4A_7C15 - 2**64


@kernel
def extremes(values: Ints) -> tuple[int, int]:
    """The least and the greatest of one or more values."""
    least = greatest = values[0]
    for index in range(len(values)):
        least, greatest = min(least, values[index]), max(greatest, values[index])
    return least, greatest


@kernel
def mark_present(values: Ints, least: int, present: Flags) -> None:
    """Set `present[value - least]` for each value. Threads may share `present`."""
    for value in values:
        # Testing first keeps threads from taking each other's cache lines.
        if not present[unsigned(value - least)]:
            present[unsigned(value - least)] = True


@kernel
def find_slots(values: Ints, keys: Ints, slots: Codes) -> bool:
    """Put each value in the hash table `keys`, and note its slot. Threads may share the table.

    Its length is a power of two, plus a last slot for the value that equals `VACANT`. Returns false
    if it is too crowded.
    """
    size, last, patience = len(keys) - 1, len(values) - 1, 8 * len(values) + 1024
    for index, value in enumerate(values):
        prefetch(keys, _home(values[unsigned(min(index + _LOOK_AHEAD, last))], size))
        slot = _home(value, size)
        if value == VACANT:
            slot, keys[size] = size, 0
        while slot < size and not _takes(keys, slot, value):
            slot, patience = (slot + 1) & (size - 1), patience - 1
            if patience < 0:
                return False
        slots[index] = slot
    return True


@inlined
def _home(value: int, size: int) -> int:
    mixed = unsigned(value * _MIXER)
    mixed = (mixed ^ mixed >> unsigned(32)) * unsigned(_MIXER)
    return signed(mixed >> unsigned(32)) & (size - 1)


@inlined
def _takes(keys: Ints, slot: int, value: int) -> bool:
    """Whether a slot holds the value, which is put there if it is vacant."""
    key = keys[unsigned(slot)]
    if key == VACANT:
        key = swap_if(keys, slot, VACANT, value)
    return (key == value) | (key == VACANT)  # type: ignore[no-any-return]


@kernel
def look_up(keys: Array, least: int, table: Array, out: Array) -> None:
    """Set `out[i]` to `table[keys[i] - least]`."""
    for index in range(len(keys)):
        out[index] = table[unsigned(keys[index] - least)]


@kernel
def count_codes(codes: Codes, counts: Ints) -> None:
    """Add one to `counts[code]` for each code."""
    for code in codes:
        counts[code] += 1


@kernel
def scatter(groups: Codes, values: Codes, cursors: Ints, out: Codes) -> None:
    """Write each value at its group's cursor, and move the cursor on."""
    for index, group in enumerate(groups):
        # Two misses of the cache lie on the way, to the cursor and to its place.
        if index + 64 < len(groups):
            prefetch(cursors, groups[unsigned(index + 64)])
            prefetch(out, cursors[groups[unsigned(index + 32)]])
        out[unsigned(cursors[group])] = values[index]
        cursors[group] += 1
