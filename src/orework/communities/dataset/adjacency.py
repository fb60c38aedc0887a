"""Turns a shard's edges into each vertex's list of distinct neighbours."""

from functools import partial

import numpy as np

from orework import memory
from orework.communities.kernels import adjacency
from orework.communities.kernels.adjacency import Arcs, Scratch
from orework.engine import Threads
from orework.kernels.arrays import Codes, Ints, offsets_of

_MOST_BUCKETS = 512


def neighbor_lists(
    ends: Codes, vertices: int, threads: Threads, bucket_arcs: int
) -> tuple[Codes, Codes, Codes, int]:
    """All lists in a row, their lengths, each vertex's distinct targets, and the loops dropped."""
    sources, targets = ends
    arcs, bounds, shift = _scatter(sources, targets, vertices, threads, bucket_arcs)
    return *_merge(arcs, bounds, shift, vertices, threads), len(sources) - int(bounds[-1]) // 2


def _scatter(
    sources: Codes, targets: Codes, vertices: int, threads: Threads, bucket_arcs: int
) -> tuple[Arcs, Ints, int]:
    """The arcs in buckets, where each bucket starts, and the logarithm of its vertices."""
    buckets = min(2 * len(sources) // bucket_arcs + 1, _MOST_BUCKETS)
    shift = min((vertices // buckets).bit_length(), 16)
    parts = threads.slices(len(sources), least=100_000, most=4_000_000)
    counts = np.zeros((len(parts), (vertices >> shift) + 1), np.int64)
    tasks = [(sources[part], targets[part], shift, counts[at]) for at, part in enumerate(parts)]
    threads.map(lambda task: adjacency.count_arcs(*task), tasks)
    starts = offsets_of(counts.T.ravel())
    counts[:] = starts[:-1].reshape(-1, len(parts)).T
    arcs = Arcs(memory.empty(starts[-1], np.uint16), memory.empty(starts[-1], np.uint32))
    threads.map(lambda task: adjacency.scatter_arcs(*task, arcs), tasks)
    return arcs, starts[:: len(parts)], shift


def _merge(
    arcs: Arcs, bounds: Ints, shift: int, vertices: int, threads: Threads
) -> tuple[Codes, Codes, Codes]:
    """All vertices' neighbours in a row, their degrees, and how many targets each was given."""
    degrees, forward = memory.empty(vertices, np.uint32), memory.empty(vertices, np.uint32)

    def merge(bucket: int, scratch: Scratch) -> Codes:
        part, rows = (
            slice(*bounds[bucket : bucket + 2]),
            slice(bucket << shift, bucket + 1 << shift),
        )
        own = Arcs(arcs.rows[part], arcs.ends[part])
        return own.ends[: adjacency.merge_arcs(own, scratch, degrees[rows], forward[rows])]

    def new_worker() -> partial[Codes]:
        ends = memory.empty(np.diff(bounds).max(), np.uint32)
        marks = np.zeros(vertices, np.uint8)
        return partial(merge, scratch=Scratch(np.empty(1 << shift, np.int64), ends, marks))

    buckets = range(len(bounds) - 1)
    kept = threads.map_with(new_worker, buckets)
    if (total := sum(map(len, kept))) == len(arcs.ends):
        return arcs.ends, degrees, forward
    neighbors, starts = memory.empty(total, np.uint32), offsets_of(np.array(list(map(len, kept))))
    threads.map(lambda at: np.copyto(neighbors[starts[at] : starts[at + 1]], kept[at]), buckets)
    return neighbors, degrees, forward
