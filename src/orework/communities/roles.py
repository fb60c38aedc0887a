"""From the clusters of one setting to each vertex's role and community."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.communities import giants
from orework.communities.kernels import roles
from orework.communities.kernels.clusters import Clusters
from orework.communities.kernels.graph import NONE
from orework.communities.shards import Shard, Shards
from orework.kernels.arrays import Bytes, Codes, Flags

ROLES = pl.Enum(["core", "border", "hub", "outlier"])


class Outcome(NamedTuple):
    """What one setting makes of a shard.

    Attributes:
        labels: The community of each vertex, ghosts too, or `NONE`.
        roles: The place in `ROLES` of each own vertex.
        is_core: Whether each vertex, ghosts too, is a core.
        levels: The level of each arc.
        setting: The highest level that is not similar.
    """

    labels: Codes
    roles: Bytes
    is_core: Flags
    levels: Bytes
    setting: int


def find_roles(clusters: Shards[Clusters], setting: int) -> Shards[Outcome]:
    """The outcome of one setting, with each community labelled by its least core."""
    threads, are_hubs = clusters.engine.threads, np.zeros(0, np.bool_)
    if clusters.has_giants:
        clusters = clusters.checkpoint()
        are_hubs = giants.are_hubs(clusters, setting)

    def outcome(shard: Shard, found: Clusters) -> Outcome:
        codes = memory.empty(len(shard.codes), np.uint8)
        threads.map(
            lambda task: roles.find_roles(shard.graph, *task, found, setting, codes), shard.tasks
        )
        labels = np.ascontiguousarray(found.labels[:, setting])
        codes[shard.giants[are_hubs & (labels[shard.giants] == NONE)]] = roles.HUB
        return Outcome(labels, codes[shard.own], found.core_levels > setting, found.levels, setting)

    return clusters.map(outcome)
