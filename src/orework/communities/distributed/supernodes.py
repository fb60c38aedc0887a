"""SCAN's steps for supernodes, whose edges are spread: each shard reports on its part of them.

There are at most four supernodes for each shard, so the driver can merge the reports.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from orework.communities.dataset.shards import GraphShards, Shard
from orework.communities.kernels.clusters import Clusters
from orework.communities.kernels.graph import NONE
from orework.kernels.arrays import Flags, Ints


def grade(graded: GraphShards[Clusters], mu: int) -> GraphShards[Clusters]:
    """Give each supernode its core level, in the shard that owns it."""

    def count_levels(shard: Shard, clusters: Clusters) -> Ints:
        _, arcs, supernodes = shard.supernode_arcs()
        counts = np.zeros((len(shard.supernodes), clusters.labels.shape[1] + 1), np.int64)
        np.add.at(counts, (supernodes, clusters.levels[arcs]), 1)
        return counts

    graded = graded.checkpoint()
    counts = graded.extract(count_levels).reduce(partial(np.sum, axis=0))
    levels = np.count_nonzero(counts[:, :0:-1].cumsum(axis=1) >= mu - 1, axis=1)

    def note(shard: Shard, clusters: Clusters) -> Clusters:
        core_levels = clusters.core_levels.copy()
        core_levels[shard.supernodes] = levels * shard.owns(shard.supernodes)
        return clusters._replace(core_levels=core_levels)

    return graded.map(note)


def attach(attached: GraphShards[Clusters]) -> GraphShards[Clusters]:
    """Label each supernode that is a border as its most similar core."""
    attached = attached.checkpoint()
    closest = attached.extract(_similar_cores).reduce(_closest)
    supernodes, settings, labels, lowest, highest = (
        closest[name].to_numpy() for name in ("supernode", "setting", "label", "lowest", "highest")
    )

    def note(shard: Shard, clusters: Clusters) -> Clusters:
        new = clusters._replace(labels=clusters.labels.copy(), overlaps=clusters.overlaps.copy())
        new.labels[shard.supernodes[supernodes], settings] = labels
        bits = (lowest != highest).astype(np.uint16) << settings.astype(np.uint16)
        np.bitwise_or.at(new.overlaps, shard.supernodes[supernodes], bits)
        return new

    return attached.map(note)


def are_hubs(clusters: GraphShards[Clusters], setting: int) -> Flags:
    """For each supernode, whether its neighbours are in two or more communities between them."""

    def extreme_labels(shard: Shard, found: Clusters) -> Ints:
        starts, _, supernodes = shard.supernode_arcs()
        is_member = found.labels[starts, setting] != NONE
        starts, supernodes = starts[is_member], supernodes[is_member]
        labels = found.labels[starts, setting].astype(np.int64)
        # A border of several communities stands for one more than its own.
        extremes = np.full((2, len(shard.supernodes)), -NONE)
        np.maximum.at(extremes[0], supernodes, -labels)
        np.maximum.at(extremes[1], supernodes, labels + (found.overlaps[starts] >> setting & 1))
        return extremes

    negated_least, greatest = clusters.extract(extreme_labels).reduce(partial(np.max, axis=0))
    return -negated_least < greatest  # type: ignore[no-any-return]


def _similar_cores(shard: Shard, clusters: Clusters) -> pl.DataFrame:
    """The cores that are similar to each supernode, in each setting in which it is no core."""
    starts, arcs, supernodes = shard.supernode_arcs()
    lows = clusters.core_levels[shard.supernodes][supernodes]
    highs = np.minimum(clusters.levels[arcs], clusters.core_levels[starts])
    wide: Callable[..., pl.Series] = partial(pl.Series, dtype=pl.Int128)
    tables = []
    for setting, labels in enumerate(clusters.labels.T):
        rows = np.flatnonzero((lows <= setting) & (setting < highs))
        cores, shared = starts[rows], wide(shard.graph.shared[arcs[rows]])
        # Fractions whose denominators are below 2**31 differ by more than 2**-62, so this is exact.
        closeness = shared * shared * wide([2**62]) // wide(shard.graph.sizes[cores])
        columns = {
            "supernode": supernodes[rows],
            "closeness": closeness,
            "core": shard.codes[cores],
        }
        columns |= dict.fromkeys(["label", "lowest", "highest"], labels[cores])
        tables.append(pl.DataFrame(columns).with_columns(setting=setting))
    return _closest(tables)


def _closest(tables: list[pl.DataFrame]) -> pl.DataFrame:
    ordered = pl.concat(tables).sort("closeness", "core", descending=[True, False])
    return ordered.group_by("supernode", "setting").agg(
        pl.first("closeness", "core", "label"), pl.min("lowest"), pl.max("highest")
    )
