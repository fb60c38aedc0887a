"""Turns a list of edges into each vertex's distinct neighbours.

An edge is two *arcs*, one from each end. Arcs are first scattered into buckets of consecutive
vertices, and then each bucket is put in order by itself. Both passes write to few places at a time,
so they stay in the cache however large the graph is, and neither needs a lock.
"""

from typing import NamedTuple

from orework.kernels.arrays import Array, Bytes, Codes, Ints, signed, unsigned
from orework.kernels.jit import inlined, kernel

# Sorted edges add to one bucket's count time after time, and each would wait for the last.
LANES = 4


class Arcs(NamedTuple):
    """Arcs in buckets of `1 << shift` vertices.

    Attributes:
        rows: Where each arc starts, counted from its bucket's first vertex, in 16 bits.
        ends: Twice the vertex where it ends, plus one if its edge was given the other way round.
        weights: The weight of each. Like all other weights, it is empty if the graph has none.
    """

    rows: Array
    ends: Codes
    weights: Ints


class Scratch(NamedTuple):
    """Per thread: a cursor for each row, a bucket's arcs, and two zeros for each vertex."""

    cursors: Ints
    ends: Codes
    weights: Ints
    marks: Bytes
    sums: Ints


@kernel
def count_arcs(sources: Codes, targets: Codes, shift: int, counts: Ints) -> None:
    """Add to `counts` the arcs that each bucket gets, in `LANES` parts. A loop has none."""
    for index in range(len(sources)):
        source, target, lane = sources[index], targets[index], index & (LANES - 1)
        counts[unsigned((source >> shift) * LANES + lane)] += source != target
        counts[unsigned((target >> shift) * LANES + lane)] += source != target


@kernel
def scatter_arcs(
    sources: Codes, targets: Codes, shift: int, cursors: Ints, weights: Ints, arcs: Arcs
) -> None:
    """Write each arc at its bucket's cursor."""
    for index in range(len(sources)):
        source, target = sources[index], targets[index]
        if source != target:
            forth = _scatter(source, 2 * target, shift, cursors, arcs)
            back = _scatter(target, 2 * source + 1, shift, cursors, arcs)
            if len(weights):
                arcs.weights[forth] = arcs.weights[back] = weights[index]


@inlined
def _scatter(start: int, end: int, shift: int, cursors: Ints, arcs: Arcs) -> int:
    bucket = unsigned(start >> shift)
    place = cursors[bucket]
    cursors[bucket] = place + 1
    arcs.rows[unsigned(place)] = start & ((1 << shift) - 1)
    arcs.ends[unsigned(place)] = end
    return unsigned(place)


@kernel
def merge_arcs(bucket: Arcs, scratch: Scratch, degrees: Codes, forward: Codes) -> int:
    """Overwrite a bucket's `ends` with each row's distinct neighbours, and return their number.

    `degrees` gets the length of each row, and `forward` how many of its neighbours were given as
    the target of an edge from it. The weights of repeated arcs are added.
    """
    _order_by_row(bucket, scratch, len(degrees))
    marks, neighbors = scratch.marks, bucket.ends
    start = kept = unsigned(0)
    for row in range(len(degrees)):
        stop, first, targets = unsigned(scratch.cursors[row]), kept, 0
        for arc in range(start, stop):
            neighbor, direction = unsigned(scratch.ends[arc] >> 1), 1 + (scratch.ends[arc] & 1)
            seen = marks[neighbor]
            marks[neighbor] = seen | direction
            neighbors[kept] = neighbor
            kept += unsigned(seen == 0)
            if len(bucket.weights):
                scratch.sums[neighbor] += scratch.weights[arc]
        for arc in range(first, kept):
            targets += marks[neighbors[arc]] & 1
            marks[neighbors[arc]] = 0
            if len(bucket.weights):
                bucket.weights[arc], scratch.sums[neighbors[arc]] = scratch.sums[neighbors[arc]], 0
        degrees[row], forward[row], start = kept - first, targets, stop
    return signed(kept)


@inlined
def _order_by_row(bucket: Arcs, scratch: Scratch, row_count: int) -> None:
    """A counting sort into `scratch.ends`, which leaves each cursor at the end of its row."""
    cursors = scratch.cursors
    for row in range(row_count):
        cursors[row] = 0
    for row in bucket.rows:
        cursors[row] += 1
    total = 0
    for row in range(row_count):
        cursors[row], total = total, total + cursors[row]
    for arc in range(len(bucket.rows)):
        place = cursors[bucket.rows[arc]]
        cursors[bucket.rows[arc]] = place + 1
        scratch.ends[unsigned(place)] = bucket.ends[arc]
        if len(bucket.weights):
            scratch.weights[unsigned(place)] = bucket.weights[arc]
