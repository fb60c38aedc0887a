"""Counts the edges between the largest communities, and those from hubs, where the shards are."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from orework.communities.dataset.shards import GraphShards, Shard
from orework.communities.model import ROLES, Assignment
from orework.kernels.arrays import Array, Ints

_HUBS = 8
_HUB = ROLES.categories.to_list().index("hub")


class Links(NamedTuple):
    """The arcs into the first communities: from each of those, and from the hubs with most."""

    between: Ints
    hub_codes: Array
    from_hubs: Ints

    @classmethod
    def of(cls, shard: Shard, assignment: Assignment, count: int) -> "Links":
        """Those of a shard's own vertices, but for supernodes."""
        is_supernode = shard.is_supernode()

        def of_task(first: int, last: int) -> Links:
            starts, arcs = shard.arcs_of(np.arange(first, last))
            ends = assignment.labels[shard.graph.neighbors[arcs]]
            is_counted = (ends < count) & ~is_supernode[starts]
            starts, ends = starts[is_counted], ends[is_counted]
            homes = assignment.labels[starts].astype(np.int64)
            is_hub = assignment.roles[starts - shard.own.start] == _HUB
            hubs, places = np.unique(starts[is_hub], return_inverse=True)
            between = np.bincount((homes * count + ends)[homes < count], None, count * count)
            from_hubs = np.bincount(places * count + ends[is_hub], None, len(hubs) * count)
            parts = cls(between.reshape(-1, count), shard.codes[hubs], from_hubs.reshape(-1, count))
            return cls.merge([parts])

        return cls.merge([of_task(*task) for task in shard.tasks or [(0, 0)]])

    @classmethod
    def of_supernodes(cls, shards: GraphShards[Assignment], count: int) -> "Links":
        """A supernode's edges are spread over all shards, and only its owner knows its role."""

        def of_shard(shard: Shard, assignment: Assignment) -> tuple[Ints, Array, Array, Array]:
            supernodes, (starts, _, places) = shard.supernodes, shard.supernode_arcs()
            ends = assignment.labels[starts]
            arcs = np.bincount((places * count + ends)[ends < count], None, len(supernodes) * count)
            is_own, is_hub = shard.owns(supernodes), np.zeros(len(supernodes), np.bool_)
            is_hub[is_own] = assignment.roles[supernodes[is_own] - shard.own.start] == _HUB
            return (
                arcs.reshape(-1, count),
                is_hub,
                shard.codes[supernodes],
                assignment.labels[supernodes],
            )

        parts, flags, (codes, *_), (homes, *_) = zip(
            *shards.extract(of_shard).collect(), strict=True
        )
        arcs, between = np.sum(parts, axis=0), np.zeros((count, count), np.int64)
        np.add.at(between, homes[homes < count], arcs[homes < count])
        is_hub = np.any(flags, axis=0) & arcs.any(axis=1)
        return cls(between, codes[is_hub], arcs[is_hub])

    @classmethod
    def merge(cls, parts: Sequence["Links"]) -> "Links":
        between, codes, from_hubs = zip(*parts, strict=True)
        hubs, arcs = np.concatenate(codes), np.concatenate(from_hubs)
        best = np.lexsort((hubs, -arcs.sum(axis=1)))[:_HUBS]
        return cls(np.sum(between, axis=0), hubs[best], arcs[best])


def count_links(shards: GraphShards[Assignment], count: int) -> Links:
    """The links of the first `count` communities."""
    parts = [shards.extract(partial(Links.of, count=count)).reduce(Links.merge)]
    if shards.info.has_supernodes:
        parts.append(Links.of_supernodes(shards, count))
    return Links.merge(parts)
