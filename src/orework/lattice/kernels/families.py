"""Families: the compact form in which the search reports sets.

An item that is in every row of a set is a perfect extension: it can join the set without changing
its count. A family is a set of fixed items with n perfect extensions, and stands for up to 2**n
sets of the same count. Its items are listed in ascending order, each as `2 * code + is_perfect`.
"""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Array, Codes, Flags, Ints, Structs, signed, struct, unsigned
from orework.kernels.bits import BLOCK, copy_block
from orework.kernels.jit import inlined, kernel

# For a family of rules, the sets are antecedents: `cover` is their count, and `count` is that with
# the consequent added. For other families the two are equal.
FAMILY = struct(
    size=np.uint32, perfect=np.uint32, consequent=np.uint32, count=np.int64, cover=np.int64
)
# More sets than any memory holds, yet few enough to add up in 64 bits.
COUNTLESS = 1 << 40


class Families(NamedTuple):
    """The families' `FAMILY` structs, and their items end to end."""

    heads: Structs
    items: Codes


class Sizes(NamedTuple):
    """Which sets of a family are wanted: the first `each` of every size from `least` to `most`."""

    least: int
    most: int
    each: int = COUNTLESS


class Sets(NamedTuple):
    """Sets written out: set s is `items[offsets[s] : offsets[s + 1]]`, and has `counts[s]`."""

    offsets: Ints
    items: Array
    counts: Ints


@inlined
def measure(size: int, perfect: int, sizes: Sizes) -> tuple[int, int]:
    """The number of wanted sets in a family, and of the items in them. Both stop at `COUNTLESS`."""
    fixed = size - perfect
    if _is_whole(size, perfect, sizes):
        return 1 << perfect, ((size + fixed) << perfect) >> 1
    sets = items = 0
    for extra in range(max(sizes.least - fixed, 0), min(sizes.most - fixed, perfect) + 1):
        ways = min(_binomial(perfect, extra), sizes.each)
        sets, items = sets + ways, items + ways * (fixed + extra)
    return min(sets, COUNTLESS), min(items, COUNTLESS)


@inlined
def _is_whole(size: int, perfect: int, sizes: Sizes) -> bool:
    """Whether all of a family's sets are wanted, and are not countless."""
    is_small = (perfect < 32) & (size < 256) & (sizes.each == COUNTLESS)
    return is_small & (size - perfect >= sizes.least) & (size <= sizes.most)


@inlined
def _binomial(total: int, chosen: int) -> int:
    ways = 1
    for step in range(min(chosen, total - chosen)):
        ways = ways * (total - step) // (step + 1)
        if ways >= COUNTLESS:
            return COUNTLESS
    return ways


@kernel
def count_sets(heads: Structs, sizes: Sizes, sets: Ints) -> int:
    """Fill in each family's number of wanted sets, and return the number of items in them all."""
    total = 0
    for index, head in enumerate(heads):
        sets[index], items = measure(signed(head.size), signed(head.perfect), sizes)
        total += items
    return total


@kernel
def expand(families: Families, sizes: Sizes, chosen: Flags, out: Sets, row: int) -> None:
    """Write the wanted sets to `out` from this row on, whose offset must be set already.

    `out.items` must end where these sets do, so that threads can fill their parts of one array.
    `chosen` is scratch as long as the largest family.
    """
    start = 0
    for head in families.heads:
        size, perfect = signed(head.size), signed(head.perfect)
        items = families.items[start : start + size]
        start += size
        if _is_whole(size, perfect, sizes):
            row = _write_all(items, head.count, out, row)
            continue
        fixed = size - perfect
        for extra in range(max(sizes.least - fixed, 0), min(sizes.most - fixed, perfect) + 1):
            row = _write_combinations(
                items, chosen[:perfect], extra, sizes.each, head.count, out, row
            )


@inlined
def _write_all(items: Codes, count: int, out: Sets, row: int) -> int:
    """Write the fixed items, then for each extension a copy of all sets so far, with it."""
    first, cell = row, out.offsets[row]
    for item in items:
        out.items[unsigned(cell)] = item >> 1  # If it is not fixed, a later write replaces it.
        cell += 1 - (item & 1)
    row = _end_set(out, row, cell, count)
    fixed_after = cell - out.offsets[first]
    for item in items:
        fixed_after -= 1 - (item & 1)
        for source in range(first, row if item & 1 else first):
            start, stop = out.offsets[unsigned(source)], out.offsets[unsigned(source + 1)]
            place = cell + stop - start - fixed_after
            _copy(out.items, start, cell, place - cell)
            out.items[unsigned(place)] = item >> 1
            _copy(out.items, stop - fixed_after, place + 1, fixed_after)
            cell = place + 1 + fixed_after
            row = _end_set(out, row, cell, count)
    return row


@inlined
def _copy(items: Array, source: int, target: int, length: int) -> None:
    """Copy to a later place. Where the array goes on, what follows the target may be spoilt."""
    if (length <= BLOCK) & (target + BLOCK <= len(items)):
        copy_block(items, source, target)
    else:
        for step in range(length):
            items[target + step] = items[source + step]


@inlined
def _end_set(out: Sets, row: int, cell: int, count: int) -> int:
    out.counts[unsigned(row)], out.offsets[unsigned(row + 1)] = count, cell
    return row + 1


@inlined
def _write_combinations(
    items: Codes, chosen: Flags, extra: int, most: int, count: int, out: Sets, row: int
) -> int:
    """Write the first `most` sets that take `extra` perfect extensions, in ascending order."""
    for place in range(len(chosen)):
        chosen[place] = place < extra
    for _ in range(most):
        cell, place = out.offsets[row], 0
        for item in items:
            if not item & 1 or chosen[place]:
                out.items[cell] = item >> 1
                cell += 1
            place += item & 1
        row = _end_set(out, row, cell, count)
        if not _next_combination(chosen):
            break
    return row


@inlined
def _next_combination(chosen: Flags) -> bool:
    """Move the last movable choice one place on, with those after it close behind."""
    place, trailing = len(chosen) - 1, 0
    while place >= 0 and chosen[place]:
        place, trailing = place - 1, trailing + 1
    while place >= 0 and not chosen[place]:
        place -= 1
    if place < 0:
        return False
    for later in range(place, len(chosen)):
        chosen[later] = place < later <= place + 1 + trailing
    return True
