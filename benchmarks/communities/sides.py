"""Each side of a measurement: it prepares an input, and gives the call and its check."""

import os
import time

import numpy as np
import polars as pl

import orework as ow
from benchmarks.communities import data
from benchmarks.timing import Measurement, peak_of, reset_peak

FIXED = {"epsilon": 0.5, "mu": 6}


def ours(name):
    edges = data.load(name)
    return lambda: ow.find_communities(edges, **FIXED).table, our_answer


def networkit(name):
    from benchmarks.communities.peer_script import scan

    edges = data.load(name)
    return lambda: scan(edges), peer_answer


def leiden(name, resolution):
    edges = data.load(name)

    def call():
        found = ow.find_communities(edges, resolution=resolution)
        return found.table, found.modularity

    return call, lambda answer: answer[1]


def parallel_leiden(name):
    """NetworKit's own Leiden with its default settings. Its graph is built off the clock."""
    import networkit as nk

    from benchmarks.communities.peer_script import simple_graph

    ids, *ends = simple_graph(data.load(name))
    graph = nk.GraphFromCoo(tuple(ends), len(ids))
    return (
        lambda: nk.community.ParallelLeiden(graph).run().getPartition(),
        lambda partition: nk.community.Modularity().getQuality(partition, graph),
    )


def our_answer(table):
    community = pl.col("community").fill_null(-1)
    return peer_answer(table.with_columns(community, is_core=pl.col("role") == "core"))


def peer_answer(table):
    """The vertices, and checksums of the members and of each core with its community's least core.

    The peer gives a border any of its communities, so those are not compared.
    """
    cores = table.filter("is_core").select("vertex", least=pl.min("vertex").over("community"))
    members = table.filter(pl.col("community") >= 0)["vertex"]
    return len(table), cores.hash_rows().sum(), members.hash().sum()


def at_scale(shape, size):
    ids = np.random.default_rng(0).permutation(size + 1) if shape != "planted" else None
    if shape == "planted":
        edges, options = data.planted(size), FIXED
    elif shape == "path":
        edges, options = pl.DataFrame({"source": ids[:-1], "target": ids[1:]}), {"epsilon": 0.5}
    else:
        edges, options = pl.DataFrame({"source": ids[1:], "target": ids[0]}), {"epsilon": 0.001}
    return lambda: ow.find_communities(edges, **options).table, count_communities


def one_call(size, options):
    """Measure a call on a planted graph, after one on a smaller graph has loaded the kernels."""
    edges = data.planted(size)
    if "weight" in options:
        edges = edges.with_columns(weight=np.random.default_rng(0).uniform(0.5, 1.5, size))
    ow.find_communities(edges.head(400_000), **options)
    reset_peak(os.getpid())
    start = time.perf_counter()
    table = ow.find_communities(edges, **options).table
    return Measurement(time.perf_counter() - start, peak_of(os.getpid()), len(table))


def count_communities(table):
    return table["community"].drop_nulls().n_unique()
