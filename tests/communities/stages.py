"""The stages of `find_communities`, with the sizes that only large graphs reach in reach."""

import orework as ow
from orework.communities.algorithm.fit import fit
from orework.communities.dataset.edges import read_edges
from orework.communities.dataset.graph import build_graph
from orework.communities.params import CommunityParams, EdgeParams
from orework.engine import Threads
from orework.engine.local import LocalEngine
from orework.engine.run import Run


def sharded(shards, threads=1):
    return LocalEngine(Threads(threads), shards)


def find(data, engine, sizes, **options):
    run = Run(engine)
    graph = build_graph(read_edges(data, run, EdgeParams.of(options), {}), run, sizes=sizes)
    return ow.Communities(fit(graph, CommunityParams.of(options), run.summary), run)
