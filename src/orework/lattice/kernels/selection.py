"""Counts and projects the rows that hold an item.

These rows are short and lie far apart. A loop over each would mispredict its end, and then wait
for the next row to arrive from memory. So a batch of them is first copied end to end by vector
instructions, and one loop then runs over all their items.
"""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Codes, Ints, signed, unsigned
from orework.kernels.bits import BLOCK, prefetch
from orework.kernels.jit import inlined, subroutine
from orework.lattice.kernels.rows import END
from orework.lattice.kernels.vectors import fill_block, leading_below, move_block

_PREFETCH_DISTANCE = 32
_ROWS_PER_BATCH = 256
_CELLS_PER_BATCH = 2048


class Selection(NamedTuple):
    """The rows that begin at `starts`, each read only as far as its items are below `below`."""

    rows: Codes
    starts: Codes
    below: int


class Batch(NamedTuple):
    """Some rows: row r is `items[offsets[r] : offsets[r + 1]]`, and each item has its weight."""

    offsets: Codes
    items: Codes
    weights: Codes


def new_batch(item_count: int) -> Batch:
    """Room for a batch whose last row has all items."""
    cells = np.empty((2, _CELLS_PER_BATCH + item_count + BLOCK), np.uint32)
    return Batch(np.zeros(_ROWS_PER_BATCH + 1, np.uint32), *cells)


@subroutine
def _gather(selection: Selection, first: int, batch: Batch) -> int:
    """Fill the batch with the rows from `first` on, and return their number."""
    rows, starts, below = selection
    count, used, last = min(len(starts) - first, _ROWS_PER_BATCH), signed(0), len(starts) - 1
    for index in range(count):
        later = starts[unsigned(min(first + index + _PREFETCH_DISTANCE, last))]
        prefetch(rows, later)
        prefetch(rows, later + BLOCK)
        row = starts[unsigned(first + index)]
        used = _append(rows, signed(row), below, batch, used)
        batch.offsets[index + 1] = used
        if used >= _CELLS_PER_BATCH:
            return index + 1
    return count


@inlined
def _append(rows: Codes, row: int, below: int, batch: Batch, used: int) -> int:
    weight, cell = rows[unsigned(row)], row + 1
    while cell + BLOCK <= len(rows):
        taken = leading_below(rows, cell, np.uint32(below))
        move_block(rows, cell, batch.items, used)
        fill_block(batch.weights, used, weight)
        if taken < BLOCK:
            return signed(used + taken)
        cell, used = cell + BLOCK, used + BLOCK
    while rows[cell] < below:
        batch.items[used], batch.weights[used] = rows[cell], weight
        cell, used = cell + 1, used + 1
    return used


@inlined
def tally_rows(
    selection: Selection, least: int, batch: Batch, tally: Ints, touched: Codes
) -> tuple[int, int]:
    """Add each row's weight to the tally of its items, which must be zero.

    Lists in `touched` the items that reach `least`, and sets the tally of the others back to zero.
    Returns the number of items listed, and of those read.
    """
    # With many rows, it is cheaper to look at every item afterwards than to notice each new one.
    possible = min(selection.below, len(tally))
    looks_after = 4 * len(selection.starts) > possible
    done, met, read = signed(0), unsigned(0), 0
    while done < len(selection.starts):
        count = _gather(selection, done, batch)
        done, cells = done + count, signed(batch.offsets[count])
        for cell in range(cells):
            item = batch.items[cell]
            if not looks_after:
                touched[met] = item
                met += unsigned(tally[item] == 0)
            tally[item] += batch.weights[cell]
        read += cells
    listed = unsigned(0)
    for place in range(possible if looks_after else signed(met)):
        item = np.uint32(place) if looks_after else touched[place]
        is_frequent = tally[item] >= least
        touched[listed] = item
        listed += unsigned(is_frequent)
        tally[item] *= is_frequent
    return signed(listed), read


@inlined
def project_rows(selection: Selection, marks: Ints, batch: Batch, into: Codes, used: int) -> int:
    """Append the rows to `into[used:]`, cut down to the items whose mark is not zero.

    Rows left with fewer than two items are dropped: single items have been counted already.
    Returns the position after the last row. `into` needs `BLOCK` cells to spare.
    """
    offsets, items, kept_before = batch
    done = signed(0)
    while done < len(selection.starts):
        count, kept = _gather(selection, done, batch), unsigned(0)
        for cell in range(signed(offsets[count])):
            item = items[cell]
            items[kept], kept_before[cell] = item, kept
            kept += unsigned(marks[item] != 0)
        kept_before[offsets[count]] = kept
        for index in range(count):
            first = signed(kept_before[offsets[index]])
            length = signed(kept_before[offsets[index + 1]]) - first
            move_block(items, first, into, used + 1)
            for step in range(BLOCK, length, BLOCK):
                move_block(items, first + step, into, used + 1 + step)
            into[unsigned(used)] = selection.rows[selection.starts[unsigned(done + index)]]
            into[unsigned(used + 1 + length)] = END
            used += (length + 2) * (length > 1)
        done += count
    return used
