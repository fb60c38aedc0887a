"""Connected components, in a number of rounds that grows with the logarithm of the graph's size.

Each round, a shard gets all edges of its own vertices, and names each of them after the vertex of
least hash that they reach along those edges. Vertices with one name merge. With a fresh hash, at
most 3/4 of the vertices are expected to remain, however long the graph's paths are. Once the edges
fit in one shard, one union-find ends the work, and the names are passed back through the rounds.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Engine, Threads
from orework.kernels import union_find
from orework.tables import steps
from orework.tables.ids import code_ids
from orework.tables.steps import Tables

EDGES_PER_SHARD = 4_000_000


class Components(NamedTuple):
    """Tables of each `vertex` and its `component`, and the rounds of merging that it took."""

    tables: Tables
    rounds: int


def connected_components(
    edges: Tables, engine: Engine, edges_per_shard: int = EDGES_PER_SHARD
) -> Components:
    """Label every vertex with the least vertex of its component.

    Args:
        edges: Int64 columns `source` and `target`. A loop keeps a lone vertex in the graph.
        engine: Where the work runs.
        edges_per_shard: The most edges to finish in one shard, where the engine would use more.
    """
    threads, renamings = engine.threads, list[tuple[Tables, int]]()
    while (count := steps.count_rows(edges)) > edges_per_shard:
        if (shards := engine.shard_count(count * 64)) == 1:
            break
        names, edges = _merge_vertices(edges, shards, len(renamings), threads)
        renamings.append((names, shards))

    labels = steps.regroup(edges, ["source"], 1).map(partial(_label, threads=threads))
    for names, shards in reversed(renamings):
        labels = _pass_back(labels, names, shards)
    if renamings:
        labels = _by_least_vertex(labels.checkpoint(), renamings[0][1])
    return Components(labels, len(renamings))


def contract(edges: pl.DataFrame, threads: Threads) -> pl.DataFrame:
    """Edges that connect the same vertices as these do, and are fewer than the vertices."""
    stars = _label(edges, threads).select(source="vertex", target="component")
    return stars.filter(pl.col("source") != pl.col("target"))


def _label(edges: pl.DataFrame, threads: Threads) -> pl.DataFrame:
    codes, vocabulary = code_ids(pl.concat([edges["source"], edges["target"]]), threads)
    roots = np.arange(len(vocabulary), dtype=np.uint32)
    union_find.unite(roots, codes[: len(edges)], codes[len(edges) :])
    union_find.flatten(roots)
    return pl.DataFrame({"vertex": vocabulary.ids, "component": vocabulary.ids.gather(roots)})


def _merge_vertices(
    edges: Tables, shards: int, seed: int, threads: Threads
) -> tuple[Tables, Tables]:
    """Tables of each `vertex` and its new `name`, and the edges between different names."""

    def name_sources(owned: pl.DataFrame) -> pl.DataFrame:
        least_hash = pl.col("vertex").min_by(pl.col("vertex").hash(seed)).over("component")
        names = _label(owned, threads).select(source="vertex", name=least_hash)
        return owned.join(names, on="source")

    def between_names(joined: pl.DataFrame) -> pl.DataFrame:
        # Every edge is here in both directions, so one of the two can go.
        renamed = joined.select("source", target="name")
        return renamed.filter(pl.col("source") < pl.col("target")).unique()

    both_ways = edges.map(
        lambda table: pl.concat([table, table.select(source="target", target="source")])
    )
    named = steps.regroup(both_ways, ["source"], shards).map(name_sources).checkpoint()
    names = named.map(lambda table: table.select(vertex="source", name="name").unique())
    halves = named.map(lambda table: table.select(source="name", vertex="target").unique())
    return names, steps.join(halves, names, "vertex", shards).map(between_names).checkpoint()


def _pass_back(labels: Tables, names: Tables, shards: int) -> Tables:
    """The labels of a round's vertices. A name without edges is a finished component."""
    of_names = labels.map(lambda table: table.rename({"vertex": "name"}))
    joined = steps.join(names, of_names, "name", shards, "left")
    return joined.map(lambda table: table.select("vertex", pl.coalesce("component", "name")))


def _by_least_vertex(labels: Tables, shards: int) -> Tables:
    def least(table: pl.DataFrame) -> pl.DataFrame:
        return table.group_by("component").min()

    leasts = steps.regroup(labels.map(least), ["component"], shards).map(least)
    joined = steps.join(labels, leasts, "component", shards)
    return joined.map(lambda table: table.select("vertex", component="vertex_right"))
