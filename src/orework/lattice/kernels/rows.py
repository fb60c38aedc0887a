"""Rows of items in the form that the search reads, and the passes over them.

Rows lie end to end in one array, each as its weight, its items in ascending order, and `END`.
A row is then one cache miss away, and a scan of the items below some item needs no length.
An item's occurrences are the positions of the rows that hold it.
"""

import numpy as np

from orework.kernels.arrays import Codes, Csr, Ints, signed, unsigned
from orework.kernels.bits import BLOCK, LANE, lowest_bit
from orework.kernels.jit import inlined, kernel
from orework.kernels.sorter import Sorter, add, drain
from orework.lattice.kernels.vectors import count_below

END = np.uint32(0xFFFF_FFFF)

# Merging ends once fewer than one row in so many, beyond the first few, has found a twin.
_ROWS_PER_TWIN, _ROWS_ON_TRIAL = 8, 8192
_HASH_FACTOR = 0x2545_F491_4F6C_DD1D


@kernel
def pack_rows(
    source: Csr,
    first: int,
    last: int,
    ranks: Codes,
    sorter: Sorter,
    block: Codes,
    seen: Codes,
    rows: Codes,
) -> int:
    """Write rows first..last with each code replaced by its rank, and return the cells used.

    Codes whose rank is `END` are left out, repeats count once, and equal rows become one row with
    a weight, as long as that pays. `seen` is a hash table of `END`s whose length is a power of two,
    above `last - first`. `block` is scratch for twice `BLOCK` ranks.
    """
    used, patience = signed(0), _ROWS_ON_TRIAL
    for row in range(first, last):
        codes = source.values[source.offsets[row] : source.offsets[row + 1]]
        if len(codes) <= BLOCK:
            stop = _rank_few(codes, ranks, block, rows, used + 1)
        else:
            stop = _rank_many(codes, ranks, sorter, rows, used + 1)
        rows[used], rows[stop] = 1, END
        twin = _find_or_note(rows, used, stop, seen) if patience > 0 else used
        patience += (twin != used) * _ROWS_PER_TWIN - 1
        if twin == used:
            used = stop + 1
        else:
            rows[twin] += 1
    return used


@inlined
def _rank_few(codes: Codes, ranks: Codes, block: Codes, into: Codes, stop: int) -> int:
    """Append the distinct ranks, ascending. A rank's place is the number of smaller ones."""
    for place in range(2 * BLOCK):
        block[place] = END
    for place, code in enumerate(codes):
        block[place] = ranks[code]
    for code in codes:
        block[unsigned(BLOCK + count_below(block, ranks[code]))] = ranks[code]
    for rank in block[BLOCK : BLOCK + len(codes)]:
        into[unsigned(stop)] = rank
        stop += rank != END
    return stop


@inlined
def _rank_many(codes: Codes, ranks: Codes, sorter: Sorter, into: Codes, start: int) -> int:
    stop = start
    for code in codes:
        into[unsigned(stop)] = ranks[code]
        stop += ranks[code] != END
    for rank in into[start:stop]:
        add(sorter, rank)
    return drain(sorter, into, start)


@inlined
def _find_or_note(rows: Codes, row: int, stop: int, seen: Codes) -> int:
    """The first row with the same items as this one, which may be itself."""
    mixed = 0
    for item in rows[row + 1 : stop]:
        mixed = mixed * 33 + item + 1
    slot = (mixed * _HASH_FACTOR) >> 32
    while True:
        slot = (slot + 1) & (len(seen) - 1)
        if seen[slot] == END:
            seen[slot] = row
            return row
        other, step = signed(seen[slot]), 1
        while row + step <= stop and rows[other + step] == rows[row + step]:
            step += 1
        if row + step > stop:
            return other


@kernel
def partition_rows(
    rows: Codes, owners: Codes, whole: bool, last_copied: Ints, cursors: Ints, into: Codes
) -> None:
    """Copy each row to the cursor of every owner of one of its items, and move the cursors on.

    Unless `whole`, a copy ends at that owner's last item, as the search never looks beyond it.
    Items may be owned by `END`, which is nobody. With an empty `into`, only the cursors move.
    `last_copied` has a -1 for each owner.
    """
    row = 0
    while row < len(rows):
        end = row + 1
        while rows[end] != END:
            end += 1
        for cell in range(end - 1, row, -1):
            owner = owners[rows[cell]]
            if owner != END and last_copied[owner] != row:
                start, length = cursors[owner], (end if whole else cell + 1) - row
                last_copied[owner], cursors[owner] = row, start + length + 1
                if len(into):
                    for step in range(length):
                        into[unsigned(start + step)] = rows[unsigned(row + step)]
                    into[start + length] = END
        row = end + 1


@kernel
def next_row(rows: Codes, cell: int) -> int:
    """The start of the first row at or after this cell."""
    while cell > 0 and rows[cell - 1] != END:
        cell += 1
    return cell


@kernel
def count_occurrences(rows: Codes, start: int, stop: int, lengths: Ints) -> None:
    """Add to each item's length the number of rows in `rows[start:stop]` that hold it."""
    is_weight = True
    for value in rows[start:stop]:
        if not is_weight and value != END:
            lengths[value] += 1
        is_weight = value == END


@kernel
def list_occurrences(rows: Codes, start: int, stop: int, cursors: Ints, occurrences: Codes) -> None:
    """Write each row of `rows[start:stop]` at the cursors of its items, and move them on."""
    row = start
    while row < stop:
        cell = unsigned(row + 1)
        while rows[cell] != END:
            item = rows[cell]
            occurrences[unsigned(cursors[item])] = row
            cursors[item] += 1
            cell += unsigned(1)
        row = signed(cell) + 1


@kernel
def bitset_width(row_count: int, total_weight: int) -> int:
    """The words that `set_row_bits` may need for each bitset, given the rows' number and weight."""
    weight_bits = 1
    while total_weight - row_count + 1 >= 1 << weight_bits:
        weight_bits += 1
    words = min(total_weight, row_count * weight_bits) // 64 + weight_bits
    return (words + LANE - 1) // LANE * LANE


@kernel
def set_row_bits(rows: Codes, start: int, stop: int, homes: Ints, words: Ints, free: Ints) -> int:
    """Give each row of `rows[start:stop]` bits in the bitsets `words[homes[item]:]` of its items.

    A row gets a bit for each power of two in its weight. All bits of a word have the same weight,
    whose logarithm goes to the head of `words`, as `count_common` expects. `words` must be zero,
    and `free` is scratch for the next free bit of each weight. Returns the width that was used.
    """
    for shift in range(len(free)):
        free[shift] = 0
    width, row = 0, start
    while row < stop:
        weight, cell = signed(rows[row]), unsigned(row)
        while weight:
            shift = lowest_bit(weight)
            weight &= weight - 1
            if free[shift] & 63 == 0:
                free[shift], words[width] = width * 64, shift
                width += 1
            word, bit = free[shift] >> 6, 1 << (free[shift] & 63)
            free[shift] += 1
            cell = unsigned(row + 1)
            while rows[cell] != END:
                item = rows[cell]
                words[unsigned(homes[item] + word)] |= bit
                cell += unsigned(1)
        row = signed(cell) + 1
    return (width + LANE - 1) // LANE * LANE
