"""What a giant's owner cannot see for itself: each shard reports on its spokes, in a few numbers.

There are at most four giants for each shard, so the driver can merge the reports.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from orework.communities.kernels.clusters import Clusters
from orework.communities.kernels.graph import NONE
from orework.communities.shards import Shard, Shards
from orework.kernels.arrays import Flags, Ints


def grade(graded: Shards[Clusters], mu: int) -> Shards[Clusters]:
    """Give each giant its core level, in the shard that owns it."""

    def count_levels(shard: Shard, clusters: Clusters) -> Ints:
        _, arcs, giants = shard.spokes()
        counts = np.zeros((len(shard.giants), clusters.labels.shape[1] + 1), np.int64)
        np.add.at(counts, (giants, clusters.levels[arcs]), 1)
        return counts

    graded = graded.checkpoint()
    counts = graded.extract(count_levels).reduce(partial(np.sum, axis=0))
    levels = np.count_nonzero(counts[:, :0:-1].cumsum(axis=1) >= mu - 1, axis=1)

    def note(shard: Shard, clusters: Clusters) -> Clusters:
        core_levels = clusters.core_levels.copy()
        core_levels[shard.giants] = levels * shard.owns(shard.giants)
        return clusters._replace(core_levels=core_levels)

    return graded.map(note)


def attach(attached: Shards[Clusters]) -> Shards[Clusters]:
    """Label each giant that is a border as its most similar core."""
    attached = attached.checkpoint()
    closest = attached.extract(_similar_cores).reduce(_closest)
    giants, settings, labels, lowest, highest = (
        closest[name].to_numpy() for name in ("giant", "setting", "label", "lowest", "highest")
    )

    def note(shard: Shard, clusters: Clusters) -> Clusters:
        new = clusters._replace(labels=clusters.labels.copy(), overlaps=clusters.overlaps.copy())
        new.labels[shard.giants[giants], settings] = labels
        bits = (lowest != highest).astype(np.uint16) << settings.astype(np.uint16)
        np.bitwise_or.at(new.overlaps, shard.giants[giants], bits)
        return new

    return attached.map(note)


def are_hubs(clusters: Shards[Clusters], setting: int) -> Flags:
    """For each giant, whether its neighbours are in two or more communities between them."""

    def survey(shard: Shard, found: Clusters) -> Ints:
        starts, _, giants = shard.spokes()
        is_member = found.labels[starts, setting] != NONE
        starts, giants = starts[is_member], giants[is_member]
        labels = found.labels[starts, setting].astype(np.int64)
        # A border of several communities stands for one more than its own.
        extremes = np.full((2, len(shard.giants)), -NONE)
        np.maximum.at(extremes[0], giants, -labels)
        np.maximum.at(extremes[1], giants, labels + (found.overlaps[starts] >> setting & 1))
        return extremes

    negated_least, greatest = clusters.extract(survey).reduce(partial(np.max, axis=0))
    return -negated_least < greatest  # type: ignore[no-any-return]


def _similar_cores(shard: Shard, clusters: Clusters) -> pl.DataFrame:
    """For each giant and each setting in which it is no core, the cores that are similar to it."""
    starts, arcs, giants = shard.spokes()
    lows = clusters.core_levels[shard.giants][giants]
    highs = np.minimum(clusters.levels[arcs], clusters.core_levels[starts])
    wide: Callable[..., pl.Series] = partial(pl.Series, dtype=pl.Int128)
    tables = []
    for setting, labels in enumerate(clusters.labels.T):
        rows = np.flatnonzero((lows <= setting) & (setting < highs))
        cores, shared = starts[rows], wide(shard.graph.shared[arcs[rows]])
        # Fractions whose denominators are below 2**31 differ by more than 2**-62, so this is exact.
        closeness = shared * shared * wide([2**62]) // wide(shard.graph.sizes[cores])
        columns = {"giant": giants[rows], "closeness": closeness, "core": shard.codes[cores]}
        columns |= dict.fromkeys(["label", "lowest", "highest"], labels[cores])
        tables.append(pl.DataFrame(columns).with_columns(setting=setting))
    return _closest(tables)


def _closest(tables: list[pl.DataFrame]) -> pl.DataFrame:
    ordered = pl.concat(tables).sort("closeness", "core", descending=[True, False])
    return ordered.group_by("giant", "setting").agg(
        pl.first("closeness", "core", "label"), pl.min("lowest"), pl.max("highest")
    )
