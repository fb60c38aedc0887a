"""Counts the shared neighbours of edges between shards.

Such an edge is counted where its heavier end is, so only the shorter adjacency list travels. All
those lists can be many times a shard's own size, so they are sent in as many batches as it takes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from orework.communities.dataset.ghosts import ListExports, vertex_weights
from orework.communities.dataset.shards import GraphShards, Shard
from orework.communities.kernels import places
from orework.communities.kernels.graph import Graph
from orework.engine.packing import Packed
from orework.kernels.arrays import Codes, Ints, offsets_of, writable
from orework.tables import lists

_BATCHES_PER_PLAN = 8
# The weight of a vertex whose list is not at hand. No other vertex finds it lighter.
_ABSENT = 2**31 - 1

# Fills `graph.shared` for a shard's own vertices, given what each vertex weighs at an arc's end.
Count = Callable[[Shard, Graph, Codes], None]


class _Lists(NamedTuple):
    """The codes of some vertices, the lengths of their lists, and the codes in those."""

    vertices: Codes
    lengths: Codes
    neighbors: Codes

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lists, (Packed(self.vertices, rises=True), *map(Packed, self[1:]))


class _Counts(NamedTuple):
    """What is to be added to some positions in lists that were sent."""

    positions: Codes
    counts: Codes

    def __reduce__(self) -> tuple[Any, ...]:
        return _Counts, (Packed(self.positions, rises=True), Packed(self.counts))


class _Counting(NamedTuple):
    """A shard's exports, its arcs' counts so far, and the counts that it returns to each shard."""

    exports: list[Codes]
    shared: Codes
    replies: list[_Counts]

    def __reduce__(self) -> tuple[Any, ...]:
        exports = [Packed(export, rises=True) for export in self.exports]
        return _Counting, (exports, Packed(self.shared), self.replies)


_Message = tuple[_Lists, _Counts]
_NOTHING = np.empty(0, np.uint32)


def count_in_batches(shards: GraphShards[ListExports], count: Count) -> GraphShards[Codes]:
    """The shared neighbours of each arc."""
    counting, batches = shards.map(_start), shards.info.batches
    # Each batch's messages carry the counts of the batch before, so a last one has only counts.
    for batch in range(batches + 1):
        messages = counting.exchange(partial(_send, batch=batch, batches=batches))
        counting = messages.map(partial(_receive, batch=batch, batches=batches, count=count))
        if (batch + 1) % _BATCHES_PER_PLAN == 0:
            counting = counting.checkpoint()
    return counting.map(lambda _, state: state.shared)


def _start(shard: Shard, exports: ListExports) -> _Counting:
    return _Counting(exports.vertices, _NOTHING, [_Counts(_NOTHING, _NOTHING)] * shard.count)


def _send(
    shard: Shard, state: _Counting, batch: int, batches: int
) -> tuple[_Counting, list[_Message]]:
    if batch == batches:
        sent = [_Lists(_NOTHING, _NOTHING, _NOTHING)] * shard.count
    else:
        degrees = np.diff(shard.graph.offsets).astype(np.uint32)
        rows = lists.from_arrays(shard.graph.offsets, shard.codes[shard.graph.neighbors]).to_arrow()
        sent = [
            _Lists(shard.codes[vertices], degrees[vertices], rows.take(vertices).values.to_numpy())
            for vertices in (export[batch::batches].copy() for export in state.exports)
        ]
    return state._replace(replies=[]), list(zip(sent, state.replies, strict=True))


def _receive(
    shard: Shard, received: tuple[_Counting, list[_Message]], batch: int, batches: int, count: Count
) -> _Counting:
    state, messages = received
    imported, returned = zip(*messages, strict=True)
    shared = state.shared.copy() if batch else np.zeros(len(shard.graph.neighbors), np.uint32)
    if batch:
        for export, (positions, counts) in zip(state.exports, returned, strict=True):
            shared[_arcs_at(shard, export[batch - 1 :: batches], positions)] += counts
    if batch == batches:
        return _Counting([], shared, [])
    graph, end_weights = _with_imported_lists(shard, list(imported))
    if batch:  # The edges within the shard belong to the first batch.
        end_weights[shard.own] = _ABSENT
    count(shard, graph, end_weights)
    parts = np.split(graph.shared, graph.offsets[shard.cuts[1:-1]])
    shared += parts[shard.number]
    parts[shard.number] = _NOTHING
    return _Counting(state.exports, shared, list(map(_not_zero, parts)))


def _with_imported_lists(shard: Shard, imported: list[_Lists]) -> tuple[Graph, Codes]:
    """The graph in which some ghosts have arcs too, and what each vertex weighs at an arc's end."""
    lengths, weights = np.diff(shard.graph.offsets), vertex_weights(shard)
    end_weights = np.full_like(weights, _ABSENT)
    ghosts = np.searchsorted(shard.codes, np.concatenate([each.vertices for each in imported]))
    lengths[ghosts] = np.concatenate([each.lengths for each in imported])
    end_weights[ghosts], end_weights[shard.own] = weights[ghosts], weights[shard.own]
    offsets = offsets_of(lengths)
    neighbors = np.empty(offsets[-1], np.uint32)
    parts = np.split(neighbors, offsets[shard.cuts[1:-1]])
    parts[shard.number][:] = shard.graph.neighbors
    index = np.zeros((shard.boundaries[-1] >> 5) + 1, np.int64)
    places.index_codes(shard.codes, index)
    for each, part in zip(imported, parts, strict=True):
        # A vertex that is unknown here is no neighbour of an own one, and becomes the spare mark.
        places.find_places(writable(each.neighbors), index, len(shard.codes), part)
    return Graph(offsets, neighbors, weights, np.zeros(len(neighbors), np.uint32)), end_weights


def _not_zero(counts: Codes) -> _Counts:
    positions = np.flatnonzero(counts != 0)
    return _Counts(positions.astype(np.uint32), counts[positions])


def _arcs_at(shard: Shard, vertices: Codes, positions: Codes) -> Ints:
    """The arcs at these positions of the lists of these vertices, laid end to end."""
    firsts = shard.graph.offsets[vertices]
    offsets = offsets_of(shard.graph.offsets[1:][vertices] - firsts)
    counts = np.diff(np.searchsorted(positions, offsets.astype(np.uint32)))
    return (firsts - offsets[:-1]).repeat(counts) + positions
