"""The communities for one value of mu and several of epsilon."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework import memory
from orework.communities.components import connected_components, contract
from orework.communities.kernels import clusters as kernels
from orework.communities.kernels.clusters import Clusters, Forest, Pairs
from orework.communities.kernels.graph import NONE
from orework.communities.kernels.similarity import Ladder, grade_arcs
from orework.communities.shards import Shard, Shards, owners_of
from orework.communities.similarity import ladder_of
from orework.engine import Threads
from orework.kernels.arrays import Bytes, Codes, Ints

_PAIRS_PER_THREAD = 50_000


def find_clusters(shards: Shards[Any], epsilons: Sequence[Fraction], mu: int) -> Shards[Clusters]:
    """Label the cores and borders of each setting, ghosts too. `epsilons` rise."""
    threads, ladder = shards.engine.threads, ladder_of(tuple(epsilons))
    cores = label_cores(shards.map(lambda shard, _: _grade(shard, ladder, mu, threads)))
    return cores.map(partial(_attach_borders, threads=threads)).share("labels", "overlaps")


def unlabelled(levels: Bytes, core_levels: Bytes, settings: int) -> Clusters:
    """Clusters whose labels are still to be found. Ghosts have a core level of zero."""
    labels = memory.empty(len(core_levels) * settings, np.uint32).reshape(-1, settings)
    return Clusters(levels, core_levels, labels, np.zeros(len(core_levels), np.uint16))


def label_cores(graded: Shards[Clusters]) -> Shards[Clusters]:
    """Label each core, ghosts too, with the least one that it reaches along similar edges.

    Labels are filled in place, so `graded` must be new, and not be used again.
    """
    threads, fences = graded.engine.threads, graded.fences
    joined = graded.map(partial(_join_own_cores, threads=threads))
    if graded.count == 1:
        return joined
    joined = joined.share("labels", "core_levels").checkpoint()
    links = joined.extract(partial(_links_between_shards, threads=threads)).persist()

    def to_owners(table: pl.DataFrame) -> pl.DataFrame:
        merged = table.filter(pl.col("vertex") != pl.col("component"))
        return merged.with_columns(shard=owners_of(merged["vertex"].to_numpy() & NONE, fences))

    merges = connected_components(links, graded.engine).tables.map(to_owners)
    return joined.deliver(merges).map(_relabel).share("labels")


def _grade(shard: Shard, ladder: Ladder, mu: int, threads: Threads) -> Clusters:
    levels = memory.empty(len(shard.graph.neighbors), np.uint8)
    settings = len(ladder.numerators) - 1
    clusters = unlabelled(levels, np.zeros(len(shard.codes), np.uint8), settings)

    def grade(task: tuple[int, int]) -> None:
        grade_arcs(shard.graph, *task, ladder, levels)
        kernels.grade_vertices(shard.graph, *task, mu, clusters)

    threads.map(grade, shard.tasks)
    return clusters


def _join_own_cores(shard: Shard, clusters: Clusters, threads: Threads) -> Clusters:
    vertices, settings = clusters.labels.shape
    parents = np.arange(vertices, dtype=np.uint32)
    forest = Forest(parents, memory.empty(vertices, np.uint32), np.zeros(vertices, np.uint8))
    lists = threads.map_with(partial(_pair_lister, shard, clusters), shard.tasks)
    for level in range(settings, 0, -1):
        parts = [pairs[:, stops[level - 1] : stops[level]] for pairs, stops in lists]
        _join([part for part in parts if part.size], level, forest, threads)
    kernels.label_cores(shard.codes, shard.own.start, shard.own.stop, forest, clusters)
    return clusters


def _join(parts: list[Codes], level: int, forest: Forest, threads: Threads) -> None:
    if sum(part.shape[1] for part in parts) < _PAIRS_PER_THREAD:
        threads = Threads(1)
    threads.map(lambda pairs: kernels.join_pairs(pairs[0], pairs[1], level, forest), parts)


def _pair_lister(shard: Shard, clusters: Clusters) -> Callable[[Any], tuple[Codes, list[int]]]:
    """A function from a task to its edges between cores, by level, and where each level ends."""
    room = Pairs(*(memory.empty(shard.task_arcs, kind) for kind in ("u4", "u4", "u1")))

    def list_pairs(task: tuple[int, int]) -> tuple[Codes, list[int]]:
        count = kernels.list_pairs(shard.graph, *task, clusters, room)
        pairs = memory.empty(2 * count, np.uint32).reshape(2, count)
        stops = np.zeros(clusters.labels.shape[1] + 1, np.int64)
        kernels.sort_pairs(room._replace(levels=room.levels[:count]), pairs[0], pairs[1], stops)
        return pairs, stops.tolist()

    return list_pairs


def _links_between_shards(shard: Shard, clusters: Clusters, threads: Threads) -> pl.DataFrame:
    """The labels that edges to later shards join. The setting stands above a label's 32 bits."""
    arcs = np.flatnonzero(shard.graph.neighbors >= shard.own.stop)
    starts, ends = shard.starts()[arcs], shard.graph.neighbors[arcs]
    core_levels = np.minimum(clusters.core_levels[starts], clusters.core_levels[ends])
    levels = np.minimum(clusters.levels[arcs], core_levels)
    tables = []
    for setting, labels in enumerate(clusters.labels.T):
        joins = levels > setting
        starts, ends, levels = starts[joins], ends[joins], levels[joins]
        links = pl.DataFrame({"source": labels[starts], "target": labels[ends]})
        tables.append(contract(links, threads).cast(pl.Int64) + (setting << 32))
    return pl.concat(tables)


def _relabel(shard: Shard, received: tuple[Clusters, pl.DataFrame]) -> Clusters:
    """Rename the own roots that turned out to be part of a larger community, and their cores."""
    clusters, merges = received
    labels, keys = clusters.labels.copy(), merges["vertex"].to_numpy()
    own, first_code = labels[shard.own], shard.codes[shard.own][:1].astype(np.int64)
    roots: Ints = own - first_code[:, np.newaxis]  # Own codes are consecutive.
    rows, settings = np.nonzero(own != NONE)
    own[(keys & NONE) - first_code, keys >> 32] = merges["component"].to_numpy() & NONE
    own[rows, settings] = own[roots[rows, settings], settings]
    return clusters._replace(labels=labels)


def _attach_borders(shard: Shard, clusters: Clusters, threads: Threads) -> Clusters:
    def attach(task: tuple[int, int]) -> None:
        best = np.empty(clusters.labels.shape[1], np.int64)
        kernels.attach_borders(shard.graph, *task, clusters, best)

    threads.map(attach, shard.tasks)
    return clusters
