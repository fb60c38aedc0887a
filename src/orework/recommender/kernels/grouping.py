"""Puts each user's lines in the order of their items."""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Csr, Floats, Ints, signed, unsigned
from orework.kernels.jit import inlined, kernel, subroutine
from orework.kernels.sorter import Sorter, add, drain
from orework.recommender.kernels.matrix import entries


class Lines(NamedTuple):
    """The rows of the input. `ratings` and `times` are empty if it has none."""

    items: Codes
    ratings: Floats
    times: Floats


class Listing(NamedTuple):
    """The output: each user's number of entries, and each entry's item and line."""

    lengths: Ints
    items: Codes
    lines: Codes


@kernel
def merge_repeats(
    lines_of: Csr, users: Ints, lines: Lines, sorter: Sorter, winners: Codes, into: Listing
) -> int:
    """List these users' distinct items, ascending, each with its best rated line.

    `winners` is scratch, with a cell for each item. Returns the number of entries.
    """
    used, items, kept, ratings = 0, into.items, into.lines, lines.ratings
    for index, user in enumerate(users):
        start, previous, ascends = used, -1, True
        for entry in entries(lines_of.offsets, user):
            line = lines_of.values[entry]
            item = lines.items[line]
            items[unsigned(used)], kept[unsigned(used)] = item, line
            ascends &= signed(item) > previous
            previous, used = signed(item), used + 1
        if not ascends:
            for entry in range(unsigned(start), unsigned(used)):
                add(sorter, items[entry])
                winners[items[entry]] = kept[entry]
            for entry in range(unsigned(start), unsigned(used if len(ratings) else start)):
                winner = winners[items[entry]]
                if kept[entry] != winner and ratings[kept[entry]] > ratings[winner]:
                    winners[items[entry]] = kept[entry]
            used = drain(sorter, items, start)
            for entry in range(unsigned(start), unsigned(used)):
                kept[entry] = winners[items[entry]]
        into.lengths[index] = used - start
    return used


@kernel
def sort_lines(
    lines_of: Csr, users: Ints, lines: Lines, sorter: Sorter, cursors: Codes, into: Listing
) -> int:
    """List all of these users' lines by item, then time, then rating: a counting sort.

    `cursors` is scratch, with a zero for each item. Returns the number of entries.
    """
    used = 0
    for index, user in enumerate(users):
        start = used
        for entry in entries(lines_of.offsets, user):
            item = into.lines[used] = lines.items[lines_of.values[entry]]
            add(sorter, item)
            cursors[item] += 1
            used += 1
        place = start
        for entry in range(start, drain(sorter, into.items, start)):
            item = into.items[entry]
            place, cursors[item] = place + signed(cursors[item]), place
        for entry in range(start, used):
            into.items[entry] = into.lines[entry]
        for offset, entry in enumerate(entries(lines_of.offsets, user)):
            item = into.items[start + offset]
            into.lines[cursors[item]] = lines_of.values[entry]
            cursors[item] += 1
        _finish_runs(lines, start, used, cursors, into)
        into.lengths[index] = used - start
    return used


@subroutine
def _finish_runs(lines: Lines, start: int, stop: int, ends: Codes, into: Listing) -> None:
    """Sort the run of each item, note the item beside it, and clear its end."""
    while start < stop:
        item = lines.items[into.lines[start]]
        end, ends[item] = signed(ends[item]), 0
        for entry in range(start, end):
            into.items[entry] = item
        gap = (end - start) // 2
        while gap:  # Shell's sort, with odd gaps.
            gap |= 1
            for entry in range(start + gap, end):
                line, place = into.lines[entry], entry
                while place - gap >= start and _follows(lines, into.lines[place - gap], line):
                    into.lines[place] = into.lines[place - gap]
                    place -= gap
                into.lines[place] = line
            gap //= 3
        start = end


@inlined
def _follows(lines: Lines, line: int, other: int) -> bool:
    if lines.times[line] != lines.times[other]:
        return bool(lines.times[line] > lines.times[other])
    return len(lines.ratings) > 0 and bool(lines.ratings[line] > lines.ratings[other])
