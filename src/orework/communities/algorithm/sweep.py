"""Tries many settings on one pass of similarities, and chooses among them."""

from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.communities.algorithm.leiden.quality import surprise
from orework.communities.dataset.shards import GraphShards, Shard, chunks, distinct, with_arcs
from orework.communities.kernels import scores
from orework.communities.kernels.clusters import Clusters
from orework.communities.kernels.graph import NONE, Graph
from orework.communities.kernels.scores import SETTINGS
from orework.engine import Threads
from orework.engine.requests import key_owners, rows_by_shard
from orework.kernels.arrays import Array, Bytes, Codes, Words

# Closest where sparse communities part from each other, which takes only a few hundredths.
_PERCENTS = (10, 14, 17, 19, 21, 23, 25, 28, 31, 35, 40, 45, 50, 55, 60, 70)
EPSILONS = tuple(Fraction(percent, 100) for percent in _PERCENTS)

_MOST_MU = 6
# Lower, and fragments of communities win; higher, and mergers do. From 0.33 to 0.6 little changes.
_COVERAGE_POWER = 0.4
# At 0.3 a large, sparse community can still be lost, and at 0.1 small ones begin to merge.
_MODULARITY_SLACK = 0.2


class _Sums(NamedTuple):
    """For each setting, what a shard adds to the whole. A *volume* is a sum of degrees.

    Attributes:
        members: The vertices that have a community.
        volume: Their volume.
        between: The arcs between members.
        inside: The arcs within a community.
        loners: The sum of the squared degrees of all other vertices.
    """

    members: Array
    volume: Array
    between: Array
    inside: Array
    loners: Array


# A shard's sums, and the labels that it knows with their volume in each setting.
_Totals = tuple[Words, Codes, Codes]


def choose_mu(vertices: int, edges: int) -> int:
    """The size of an average neighbourhood, within 2 and 6.

    A low mu lets stray edges join communities, and a sparse graph has no cores for a high one.
    """
    return min(max(2 * edges // vertices + 1, 2), _MOST_MU)


def best_setting(sweep: pl.DataFrame) -> int:
    """The row of the highest score, among those that are near the highest modularity.

    The score alone would drop or shatter a community that is much larger than the rest. A tie goes
    to the wider coverage, then the higher epsilon.
    """
    found = sweep.with_row_index().filter(pl.col("coverage") > 0)
    best = pl.col("modularity").max()
    near = found.filter(pl.col("modularity") >= best - _MODULARITY_SLACK * best.abs())
    return int(max(near["score", "coverage", "index"].rows(), default=(0,))[-1])


def score_settings(clusters: GraphShards[Clusters], mu: int) -> pl.DataFrame:
    """A row for each of `EPSILONS`, from their clusters."""
    threads = clusters.engine.threads
    pieces = clusters.extract(partial(_totals, threads=threads))
    by_label = pieces.shuffle(clusters.count, partial(_split_by_label, shards=clusters.count))
    totals = by_label.map(partial(_add_up, threads=threads)).reduce(partial(np.sum, axis=0))
    return tabulate(totals, mu, clusters.info.vertices, clusters.info.edges)


def tabulate(totals: Array, mu: int, vertices: int, edges: int) -> pl.DataFrame:
    """The sweep from the rows of `_Sums`, the communities, and the sum of their squared volumes."""
    *sums, communities, squares = totals.astype(np.float64)
    members, volume, between, inside, loners = sums
    arcs, coverage = max(2 * edges, 1), members / vertices
    # Modularity counts every hub and outlier against a setting, and a merger of small communities
    # hardly at all. So it is not the score: that asks how well the members alone are divided.
    surprises = map(surprise, inside / between.clip(1), squares / volume.clip(1) ** 2)
    return pl.DataFrame(
        {
            "epsilon": np.array(_PERCENTS) / 100,
            "mu": np.full(SETTINGS, mu),
            "communities": communities.astype(np.int64),
            "coverage": coverage,
            "modularity": inside / arcs - (squares + loners) / arcs**2,
            "score": np.fromiter(surprises, np.float64) * coverage**_COVERAGE_POWER,
        }
    )


def _totals(shard: Shard, clusters: Clusters, threads: Threads) -> _Totals:
    levels = memory.empty(len(shard.codes), np.uint8)
    threads.map(
        lambda part: scores.grade_members(clusters.labels[part].ravel(), levels[part]),
        chunks(len(levels)),
    )
    own_levels, sizes = levels[shard.own], shard.graph.sizes[shard.own]
    names, places = shard.dense(clusters.labels[shard.own])
    volumes = memory.empty(len(names) * SETTINGS, np.uint32).reshape(-1, SETTINGS)
    rows, used = np.full(len(names), NONE, np.uint32), 0
    for part in chunks(len(places)):
        used = scores.add_volumes(places[part], own_levels[part], sizes[part], rows, used, volumes)
    sums, is_used = (
        np.array(_sums(shard, clusters.labels, levels, threads), np.uint64),
        rows != NONE,
    )
    return sums, names[is_used], volumes[rows[is_used]]


def _compare_ends(
    shard: Shard, graph: Graph, labels: Codes, levels: Bytes, threads: Threads
) -> tuple[Array, Array]:
    def compare(task: tuple[int, int]) -> tuple[Array, Array]:
        equal, ends = np.zeros(SETTINGS, np.uint32), np.zeros([SETTINGS + 1] * 2, np.int64)
        scores.compare_ends(graph, *task, labels.ravel(), levels, equal, ends)
        return equal, ends

    equal, ends = zip(*threads.map(compare, shard.tasks or [(0, 0)]), strict=True)
    return np.sum(np.array(equal, np.int64), axis=0), np.sum(ends, axis=0)


def _sums(shard: Shard, labels: Codes, levels: Bytes, threads: Threads) -> _Sums:
    equal, ends = _compare_ends(shard, shard.graph, labels, levels, threads)
    if len(shard.supernodes):  # An arc that has no twin also counts the other way round.
        starts = shard.starts()
        single = with_arcs(shard.graph, starts, shard.has_no_twin(starts))
        more_equal, more_ends = _compare_ends(shard, single, labels, levels, threads)
        equal, ends = equal + more_equal, ends + more_ends.T
    # In setting s, the vertices of the levels up to s have no community.
    outside = ends.cumsum(0).cumsum(1)
    arcs, neither, start_outside, end_outside = (
        outside[-1, -1],
        outside.diagonal()[:-1],
        outside[:-1, -1],
        outside[-1, :-1],
    )
    vertices, squares = np.zeros((2, SETTINGS + 1), np.int64)
    scores.tally_vertices(levels[shard.own], shard.graph.sizes[shard.own], vertices, squares)
    return _Sums(
        members=vertices.sum() - vertices.cumsum()[:-1],
        volume=arcs - start_outside,
        between=arcs - start_outside - end_outside + neither,
        inside=equal - neither,
        loners=squares.cumsum()[:-1],
    )


def _split_by_label(totals: _Totals, shards: int) -> list[_Totals]:
    """Bring together the volumes of each label. The sums go along with the first piece."""
    if shards == 1:
        return [totals]
    sums, names, volumes = totals
    _, parts = rows_by_shard(key_owners(names, shards), shards)
    return [(sums * (at == 0), names[part], volumes[part]) for at, part in enumerate(parts)]


def _add_up(pieces: list[_Totals], threads: Threads) -> Words:
    """The rows of `_Sums`, then the number of communities and the sum of their squared volumes."""
    sums, names, volumes = zip(*pieces, strict=True)
    totals = volumes[0]
    if len(pieces) > 1:
        labels, places = distinct(np.concatenate(names))
        totals = np.zeros((len(labels), SETTINGS), np.uint32)
        parts = np.split(places, np.cumsum(list(map(len, names)))[:-1])
        for rows, part in zip(parts, volumes, strict=True):
            totals[rows] += part

    def square(chunk: slice) -> Words:
        counts_and_squares = np.zeros((2, SETTINGS), np.uint64)
        scores.sum_squares(totals[chunk], *counts_and_squares)
        return counts_and_squares

    return np.vstack([sum(sums), sum(threads.map(square, chunks(len(totals))))])
