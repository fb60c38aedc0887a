"""The stages of `find_communities`, so that a small graph can take the paths of a large one."""

import orework as ow
from orework.communities.algorithm.fit import fit
from orework.communities.algorithm.leiden.schedule import SERIAL_ARCS
from orework.communities.dataset.graph import build_graph
from orework.communities.dataset.reading import read_edges
from orework.communities.params import CommunityParams, EdgeParams
from orework.engine import Threads
from orework.engine.local import LocalEngine
from orework.engine.run import Run


def sharded(shards, threads=1):
    return LocalEngine(Threads(threads), shards)


def find(data, engine, sizes, serial_arcs=SERIAL_ARCS, **options):
    run = Run(engine)
    graph = build_graph(read_edges(data, run, EdgeParams.of(options), {}), run, sizes=sizes)
    return ow.Communities(fit(graph, CommunityParams.of(options), run.summary, serial_arcs), run)
