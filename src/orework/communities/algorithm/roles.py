"""From the clusters of one setting to each vertex's role and community."""

import numpy as np

from orework import memory
from orework.communities.dataset.shards import GraphShards, Shard
from orework.communities.distributed import supernodes
from orework.communities.kernels import roles
from orework.communities.kernels.clusters import Clusters
from orework.communities.kernels.graph import NONE
from orework.communities.model import Assignment


def find_roles(clusters: GraphShards[Clusters], setting: int) -> GraphShards[Assignment]:
    """The assignment of one setting, with each community labelled by its least core."""
    threads, are_hubs = clusters.engine.threads, np.zeros(0, np.bool_)
    if clusters.info.has_supernodes:
        clusters = clusters.checkpoint()
        are_hubs = supernodes.are_hubs(clusters, setting)

    def assignment(shard: Shard, found: Clusters) -> Assignment:
        codes = memory.empty(len(shard.codes), np.uint8)
        labels, is_core = (
            np.ascontiguousarray(found.labels[:, setting]),
            found.core_levels > setting,
        )
        flags = is_core, found.overlaps & 1 << setting != 0
        threads.map(
            lambda task: roles.find_roles(shard.graph, *task, labels, *flags, codes), shard.tasks
        )
        codes[shard.supernodes[are_hubs & (labels[shard.supernodes] == NONE)]] = roles.HUB
        return Assignment(labels, codes[shard.own], is_core, found.levels, setting)

    return clusters.map(assignment)
