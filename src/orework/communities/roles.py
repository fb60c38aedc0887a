"""From the clusters of one setting to each vertex's role and the number of its community."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.communities.kernels import roles
from orework.communities.kernels.clusters import Clusters
from orework.communities.kernels.graph import NONE
from orework.communities.shards import Shard, Shards
from orework.kernels.arrays import Bytes, Codes, Flags
from orework.tables import steps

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
    threads = clusters.engine.threads

    def outcome(shard: Shard, found: Clusters) -> Outcome:
        codes = memory.empty(len(shard.codes), np.uint8)
        threads.map(
            lambda task: roles.find_roles(shard.graph, *task, found, setting, codes), shard.tasks
        )
        labels = np.ascontiguousarray(found.labels[:, setting])
        return Outcome(labels, codes[shard.own], found.core_levels > setting, found.levels, setting)

    return clusters.map(outcome)


def number_communities(found: Shards[Outcome]) -> Shards[Outcome]:
    """Label the communities 0, 1, ... by falling size, and then by their least vertex."""
    found = found.checkpoint()
    parts = steps.regroup(found.extract(_parts_of_communities), ["label"], found.count)
    whole = parts.map(_whole_communities)
    order = [-pl.col("size"), pl.col("least")]
    numbered = steps.number_rows(steps.sort(whole, order, found.count), "community")
    replies = numbered.map(lambda table: table.explode("shard", "place", empty_as_null=False))
    return found.deliver(replies).map(_renumber)


def _parts_of_communities(shard: Shard, outcome: Outcome) -> pl.DataFrame:
    names, places = shard.dense(outcome.labels)
    sizes, leasts = np.zeros(len(names), np.uint32), np.full(len(names), NONE, np.uint32)
    roles.measure_communities(places, shard.own.start, shard.own.stop, sizes, leasts)
    used = np.flatnonzero(leasts != NONE)
    return pl.DataFrame(
        {
            "label": names[used],
            "size": sizes[used].astype(np.int64),
            "least": shard.codes[leasts[used]],
            "shard": np.full(len(used), shard.number),
            "place": used,
        }
    )


def _whole_communities(parts: pl.DataFrame) -> pl.DataFrame:
    return parts.group_by("label").agg("shard", "place", pl.sum("size"), pl.min("least"))


def _renumber(shard: Shard, received: tuple[Outcome, pl.DataFrame]) -> Outcome:
    outcome, numbers = received
    names, places = shard.dense(outcome.labels)
    table, labels = memory.empty(len(names), np.uint32), memory.empty(len(places), np.uint32)
    table[numbers["place"].to_numpy()] = numbers["community"].to_numpy()
    roles.translate(places, table, labels)
    return outcome._replace(labels=labels)
