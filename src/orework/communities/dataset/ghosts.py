"""What a shard needs to know of its ghosts: the vertices of other shards that its edges reach."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from orework.communities.dataset.shards import GraphShards, Shard, State, exported
from orework.communities.params import WorkSizes
from orework.engine.packing import Packed
from orework.kernels.arrays import Codes, Ints, offsets_of, sorted_distinct


class ListExports(NamedTuple):
    """The adjacency lists that a shard sends to others, to count shared neighbours.

    Attributes:
        vertices: For each shard, the vertices here that have a heavier neighbour there.
        loads: What this shard adds to the arcs that each shard holds, sends and receives.
    """

    vertices: list[Codes]
    loads: Ints

    def __reduce__(self) -> tuple[Any, ...]:
        return ListExports, ([Packed(each, rises=True) for each in self.vertices], self.loads)

    @staticmethod
    def batches(loads: Ints, sizes: WorkSizes) -> int:
        """The number of batches for the sum of all shards' loads."""
        room = max(sizes.batch_shards * loads[0].mean(), sizes.batch_arcs, 1)
        return max(int(np.ceil(loads[1:].max() / room)), 1)


def list_exports(shard: Shard) -> ListExports:
    """The lists that other shards need. Supernodes count as the lightest, and are sent to all."""
    loads = np.zeros((3, shard.count), np.int64)
    if shard.count == 1:
        return ListExports([], loads)
    weights = vertex_weights(shard).astype(np.int64) << 32 | np.arange(len(shard.codes))
    starts, ends = shard.starts(), shard.graph.neighbors
    arcs = np.flatnonzero((weights[starts] < weights[ends]) & ~shard.owns(ends))
    shards = np.arange(shard.count) << 32
    to_all = np.add.outer(
        np.delete(shards, shard.number), shard.supernodes[shard.owns(shard.supernodes)]
    )
    to_owners = shards.repeat(np.diff(shard.cuts))[ends[arcs]] | starts[arcs]
    keys = sorted_distinct(np.append(to_owners, to_all))
    vertices = np.split(keys.astype(np.uint32), np.searchsorted(keys, shards[1:]))
    degrees = np.diff(shard.graph.offsets)
    loads[2] = [degrees[each].sum() for each in vertices]
    loads[:2, shard.number] = len(ends), loads[2].sum()
    return ListExports(vertices, loads)


def vertex_weights(shard: Shard) -> Codes:
    """What decides which end of an edge is the heavier."""
    weights = shard.graph.sizes.copy()
    weights[shard.supernodes] = 0
    return weights


def without_ghosts_lists(shard: Shard) -> Shard:
    """Ghosts lose their arcs, which lead to the vertices here that their owners know."""
    offsets, neighbors = shard.graph.offsets, shard.graph.neighbors
    own, is_supernode = shard.own, shard.is_supernode()[shard.own]

    def exports(sender: int, arcs: tuple[int, int]) -> Codes:
        if sender == shard.number:
            return np.empty(0, np.uint32)
        is_known = is_supernode.copy()
        is_known[neighbors[slice(*arcs)] - own.start] = True
        return shard.codes[own][is_known]

    start, stop = offsets[own.start], offsets[own.stop]
    graph = shard.graph._replace(
        offsets=offsets.clip(start, stop) - start, neighbors=neighbors[start:stop].copy()
    )
    ranges = enumerate(pairwise(offsets[shard.cuts].tolist()))
    weights = shard.weights[start:stop].copy()
    return replace(shard, graph=graph, weights=weights, exports=[exports(*each) for each in ranges])


class _GhostSizes(NamedTuple):
    """A shard's `vertices`; the `places` and `sizes` of some; its arcs `to_supernodes`."""

    vertices: int
    places: Codes
    sizes: Codes
    to_supernodes: Codes

    def __reduce__(self) -> tuple[Any, ...]:
        packed = Packed(self.places, rises=True), Packed(self.sizes)
        return _GhostSizes, (self.vertices, *packed, self.to_supernodes)


def with_ghosts(shards: GraphShards[State]) -> GraphShards[State]:
    """Give each shard the boundaries of all shards, and the codes and sizes of its ghosts."""
    return shards.exchange(_send_sizes).replace(_receive_sizes) if shards.count > 1 else shards


def _send_sizes(shard: Shard, state: State) -> tuple[State, list[_GhostSizes]]:
    places, sizes = shard.codes - np.uint32(shard.own.start), shard.graph.sizes
    pairs = zip(exported(shard, places), exported(shard, sizes), strict=True)
    return state, [_GhostSizes(len(shard.ids), *pair, sizes[shard.supernodes]) for pair in pairs]


def _receive_sizes(shard: Shard, received: tuple[State, list[_GhostSizes]]) -> tuple[Shard, State]:
    state, messages = received
    vertices, places, sizes, to_supernodes = zip(*messages, strict=True)
    boundaries = offsets_of(np.array(vertices))
    codes = np.concatenate(places) + boundaries[:-1].astype(np.uint32).repeat(np.diff(shard.cuts))
    graph = shard.graph._replace(sizes=np.concatenate(sizes))
    graph.sizes[shard.supernodes] = sum(to_supernodes) + 1
    return replace(shard, codes=codes, boundaries=boundaries, graph=graph), state
