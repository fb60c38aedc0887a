"""The communities for one value of mu and several of epsilon."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from orework import memory
from orework.communities.algorithm.thresholds import thresholds_of
from orework.communities.dataset.shards import GraphShards, Shard, chunks, share, span_of
from orework.communities.distributed import supernodes
from orework.communities.distributed.components import Links, least_labels
from orework.communities.kernels import clusters as kernels
from orework.communities.kernels.clusters import Clusters, Forest, Pairs
from orework.communities.kernels.graph import NONE
from orework.communities.kernels.similarity import Thresholds, grade_arcs
from orework.engine import Threads
from orework.kernels import union_find
from orework.kernels.arrays import Array, Bytes, Codes

Kept = TypeVar("Kept")


class _Joined(NamedTuple):
    """What a caller of `label_cores` keeps, beside the fields of `Clusters`."""

    kept: Any
    levels: Bytes
    core_levels: Bytes
    labels: Codes
    overlaps: Array


def find_clusters(
    shards: GraphShards[Any], epsilons: Sequence[Fraction], mu: int
) -> GraphShards[Clusters]:
    """Label the cores and borders of each setting, ghosts too. `epsilons` rise."""
    threads, thresholds = shards.engine.threads, thresholds_of(tuple(epsilons))
    graded = shards.map(lambda shard, _: _grade(shard, thresholds, mu, threads))
    if shards.info.has_supernodes:
        graded = supernodes.grade(graded, mu)
    cores = label_cores(graded.map(lambda _, clusters: (None, clusters)), len(epsilons))
    attached = cores.map(lambda shard, state: _attach_borders(shard, state[1], threads))
    if shards.info.has_supernodes:
        attached = supernodes.attach(attached)
    return share(attached, "labels", "overlaps")


def unlabelled(levels: Bytes, core_levels: Bytes, settings: int) -> Clusters:
    """Clusters whose labels are still to be found. Ghosts have a core level of zero."""
    labels = memory.empty(len(core_levels) * settings, np.uint32).reshape(-1, settings)
    return Clusters(levels, core_levels, labels, np.zeros(len(core_levels), np.uint16))


def label_cores(
    graded: GraphShards[tuple[Kept, Clusters]], settings: int
) -> GraphShards[tuple[Kept, Clusters]]:
    """Label each core with the least one that it reaches along similar edges.

    Of the ghosts, only supernodes and the cores that are similar to a border get their label.
    Labels are filled in place, so the clusters must be new, and not be used again. The rest is
    passed on.
    """
    threads, least = graded.engine.threads, graded.info.sizes.thread_pairs
    joined = graded.map(
        lambda shard, state: _Joined(state[0], *_join_own_cores(shard, state[1], threads, least))
    )
    if graded.count == 1:
        return joined.map(lambda _, state: (state.kept, Clusters(*state[1:])))
    linked = share(joined, "labels", "core_levels").map(_links)
    return least_labels(linked, settings).map(_relabel)


def _grade(shard: Shard, thresholds: Thresholds, mu: int, threads: Threads) -> Clusters:
    levels = memory.empty(len(shard.graph.neighbors), np.uint8)
    settings = len(thresholds.numerators) - 1
    clusters = unlabelled(levels, np.zeros(len(shard.codes), np.uint8), settings)

    def grade(task: tuple[int, int]) -> None:
        grade_arcs(shard.graph, span_of(shard.graph, task), thresholds, levels)
        kernels.grade_vertices(shard.graph, *task, mu, clusters)

    threads.map(grade, shard.tasks)
    return clusters


def _join_own_cores(
    shard: Shard, clusters: Clusters, threads: Threads, thread_pairs: int
) -> Clusters:
    forest = _forest_of_cores(shard, clusters, threads, thread_pairs)
    memory.trim(shard.graph.neighbors.nbytes)  # The pairs took up to as much.
    for part in chunks(len(shard.ids)):
        first, last = shard.own.start + part.start, shard.own.start + part.stop
        kernels.label_cores(shard.codes, first, last, forest, clusters)
    return clusters


def _forest_of_cores(
    shard: Shard, clusters: Clusters, threads: Threads, thread_pairs: int
) -> Forest:
    vertices, settings = clusters.labels.shape
    parents = np.arange(vertices, dtype=np.uint32)
    forest = Forest(parents, memory.empty(vertices, np.uint32), np.zeros(vertices, np.uint8))
    lists = threads.map_with(partial(_pair_lister, shard, clusters), shard.tasks)
    for level in range(settings, 0, -1):
        parts = [pairs[:, stops[level - 1] : stops[level]] for pairs, stops in lists]
        parts = [part for part in parts if part.size]
        are_many = sum(part.shape[1] for part in parts) >= thread_pairs
        _join(parts, level, forest, threads if are_many else Threads(1))
    return forest


def _join(parts: list[Codes], level: int, forest: Forest, threads: Threads) -> None:
    threads.map(lambda pairs: kernels.join_pairs(pairs[0], pairs[1], level, forest), parts)


def _pair_lister(shard: Shard, clusters: Clusters) -> Callable[[Any], tuple[Codes, list[int]]]:
    """A function from a task to its edges between cores, by level, and where each level ends."""
    buffer = Pairs(*(memory.empty(shard.task_arcs, kind) for kind in ("u4", "u4", "u1")))

    def list_pairs(task: tuple[int, int]) -> tuple[Codes, list[int]]:
        count = kernels.list_pairs(shard.graph, *task, clusters, buffer)
        pairs = memory.empty(2 * count, np.uint32).reshape(2, count)
        stops = np.zeros(clusters.labels.shape[1] + 1, np.int64)
        kernels.sort_pairs(buffer._replace(levels=buffer.levels[:count]), pairs[0], pairs[1], stops)
        return pairs, stops.tolist()

    return list_pairs


def _links(shard: Shard, joined: _Joined) -> tuple[tuple[_Joined, list[Bytes]], list[Links]]:
    """For each setting, a bit for each own root or ghost whose label may change, and its link."""
    is_supernode, ends = shard.is_supernode(), shard.graph.neighbors
    arcs = np.flatnonzero((joined.levels > 0) & (~shard.owns(ends) | is_supernode[ends]))
    starts, ends, levels = shard.starts()[arcs], ends[arcs], joined.levels[arcs]
    from_cores, to_cores = (np.minimum(levels, joined.core_levels[each]) for each in (starts, ends))
    # One end's shard is enough to link an edge, but both have to ask about their own end.
    is_linked_here = (ends >= shard.own.stop) | is_supernode[ends]
    all_asked, all_links = [], []
    for setting, labels in enumerate(joined.labels.T):
        labels, from_core, to_core = labels.copy(), from_cores > setting, to_cores > setting
        roots, parents = _roots(shard, labels), np.arange(len(labels), dtype=np.uint32)
        links = np.flatnonzero(from_core & to_core & is_linked_here)
        union_find.unite(parents, roots[starts[links]], roots[ends[links]])
        union_find.flatten(parents)
        is_asked = np.zeros(len(labels), np.bool_)
        is_asked[roots[starts[from_core & to_core]]] = True
        is_asked[roots[ends[to_core & (is_linked_here | ~from_core)]]] = True
        is_asked[roots[shard.supernodes[labels[shard.supernodes] != NONE]]] = True
        vertices = np.flatnonzero(is_asked)
        all_asked.append(np.packbits(is_asked))
        all_links.append(Links(labels[vertices], labels[parents[vertices]]))
    return (joined, all_asked), all_links


def _roots(shard: Shard, labels: Codes) -> Codes:
    """The vertex that each own core is labelled after. All other vertices stand for themselves."""
    roots, own = np.arange(len(labels), dtype=np.uint32), labels[shard.own]
    places = own - np.uint32(
        shard.boundaries[shard.number] - shard.own.start
    )  # Own codes are a range.
    roots[shard.own] = np.where(own == NONE, roots[shard.own], places)
    return roots


def _relabel(
    shard: Shard, answered: tuple[tuple[_Joined, list[Bytes]], list[Codes]]
) -> tuple[Any, Clusters]:
    (joined, all_asked), all_leasts = answered
    labels = joined.labels.copy()
    for column, asked, leasts in zip(labels.T, all_asked, all_leasts, strict=True):
        new = column.copy()
        roots = _roots(shard, new)
        new[np.flatnonzero(np.unpackbits(asked))] = leasts
        column[:] = new[roots]
    return joined.kept, Clusters(*joined[1:])._replace(labels=labels)


def _attach_borders(shard: Shard, clusters: Clusters, threads: Threads) -> Clusters:
    def attach(task: tuple[int, int]) -> None:
        span, best = span_of(shard.graph, task), np.empty(clusters.labels.shape[1], np.int64)
        listed = memory.empty(len(span.starts), np.uint32)
        kernels.attach_borders(shard.graph, span, clusters, listed, best)

    threads.map(attach, shard.tasks)
    return clusters
