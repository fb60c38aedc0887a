"""Passes that turn ids into dense codes and back, and that group rows by code."""

from orework.kernels.arrays import Array, Codes, Flags, Ints, signed, unsigned
from orework.kernels.jit import kernel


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
        out[unsigned(cursors[group])] = values[index]
        cursors[group] += 1


@kernel
def find_changes(keys: Ints, places: Ints) -> int:
    """List where a key differs from the one before, and return their number, or -1 if too many."""
    found = unsigned(0)
    for index in range(1, len(keys)):
        if found == len(places):
            return -1
        places[found] = index
        found += unsigned(keys[index] != keys[index - 1])
    return signed(found)
