"""Turns a shard's edges into each vertex's list of distinct neighbours."""

from functools import partial
from typing import NamedTuple

import numpy as np

from orework import memory
from orework.communities.kernels import adjacency
from orework.communities.kernels.adjacency import LANES, Arcs, Scratch
from orework.engine import Threads
from orework.kernels.arrays import Array, Codes, Ints, offsets_of

_MOST_BUCKETS = 512


class AdjacencyLists(NamedTuple):
    """Each vertex's distinct neighbours, one list after the other.

    Attributes:
        neighbors: Where each arc ends.
        weights: The weight of each arc, or none.
        degrees: The length of each list.
        forward: For each vertex, how many neighbours were given as its targets.
        loops: The number of loops, which are dropped.
    """

    neighbors: Codes
    weights: Ints
    degrees: Codes
    forward: Codes
    loops: int


def neighbor_lists(
    ends: Codes, weights: Ints, vertices: int, threads: Threads, bucket_arcs: int
) -> AdjacencyLists:
    """The lists of a row of sources, a row of targets, and a weight for each edge or for none."""
    arcs, bounds, shift = _scatter(ends, weights, vertices, threads, bucket_arcs)
    loops = ends.shape[1] - int(bounds[-1]) // 2
    return AdjacencyLists(*_merge(arcs, bounds, shift, vertices, threads), loops)


def _scatter(
    ends: Codes, weights: Ints, vertices: int, threads: Threads, bucket_arcs: int
) -> tuple[Arcs, Ints, int]:
    """The arcs in buckets, where each bucket starts, and the logarithm of its vertices."""
    sources, targets = ends
    wanted = min(2 * len(sources) // bucket_arcs + 1, _MOST_BUCKETS)
    shift = min((vertices // wanted).bit_length(), 16)
    buckets = (vertices >> shift) + 1
    parts = threads.slices(len(sources), least=100_000, most=4_000_000)

    def count(part: slice) -> Ints:
        counts = np.zeros((buckets, LANES), np.int64)
        adjacency.count_arcs(sources[part], targets[part], shift, counts.ravel())
        totals: Ints = counts.sum(axis=1)
        return totals

    def scatter(at: int) -> None:
        # The pool's arrays are aligned, so no two threads' cursors share a cache line.
        part, cursors = parts[at], memory.empty(buckets, np.int64)
        cursors[:] = starts[at : -1 : len(parts)]
        adjacency.scatter_arcs(sources[part], targets[part], shift, cursors, weights[part], arcs)

    starts = offsets_of(np.column_stack(threads.map(count, parts)).ravel())
    arcs = Arcs(
        memory.empty(starts[-1], np.uint16),
        memory.empty(starts[-1], np.uint32),
        np.empty(starts[-1] if len(weights) else 0, np.int64),  # NumPy's own can shrink in place.
    )
    threads.map(scatter, range(len(parts)))
    return arcs, starts[:: len(parts)], shift


def _merge(
    arcs: Arcs, bounds: Ints, shift: int, vertices: int, threads: Threads
) -> tuple[Codes, Ints, Codes, Codes]:
    degrees, forward = memory.empty(vertices, np.uint32), memory.empty(vertices, np.uint32)
    longest, has_weights = np.diff(bounds).max(), len(arcs.weights) > 0

    def merge(bucket: int, scratch: Scratch) -> int:
        own = Arcs._make(each[bounds[bucket] : bounds[bucket + 1]] for each in arcs)
        rows = slice(bucket << shift, bucket + 1 << shift)
        return adjacency.merge_arcs(own, scratch, degrees[rows], forward[rows])

    def new_worker() -> partial[int]:
        scratch = Scratch(
            cursors=np.empty(1 << shift, np.int64),
            ends=memory.empty(longest, np.uint32),
            weights=memory.empty(longest * has_weights, np.int64),
            marks=np.zeros(vertices, np.uint8),
            sums=np.zeros(vertices * has_weights, np.int64),
        )
        return partial(merge, scratch=scratch)

    starts = offsets_of(np.array(threads.map_with(new_worker, range(len(bounds) - 1))))
    for values in arcs.ends, arcs.weights:
        _close_up(values, bounds, starts)
    arcs.weights.resize(starts[-1] * has_weights, refcheck=False)
    return arcs.ends[: starts[-1]], arcs.weights, degrees, forward


def _close_up(values: Array, bounds: Ints, starts: Ints) -> None:
    """Move what each bucket kept from `bounds` to `starts`. A copy would set the peak of memory."""
    if len(values) > starts[-1]:
        for bound, start, stop in zip(bounds, starts, starts[1:], strict=False):
            values[start:stop] = values[bound : bound + stop - start]
