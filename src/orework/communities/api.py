"""`find_communities`."""

from typing import Unpack

from orework.communities.algorithm.fit import fit
from orework.communities.dataset.edges import GraphData, read_edges
from orework.communities.dataset.graph import build_graph
from orework.communities.params import CommunityParams, EdgeParams
from orework.communities.result.communities import Communities
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.public import public

__all__ = ["Communities", "find_communities"]


@public(EdgeParams, CommunityParams)
def find_communities(
    data: GraphData,
    *,
    source: str | None = None,
    target: str | None = None,
    epsilon: float | None = None,
    mu: int | None = None,
    assign_all: bool = CommunityParams.assign_all,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Communities:
    """Find the groups of vertices that share their neighbours, and the hubs and outliers between.

    This is SCAN. The graph is undirected and simple: repeated and reversed edges merge, and a loop
    only keeps its vertex. Without `epsilon` the settings are chosen, and the summary says which.

    Args:
        data: An edge table; a file of edges, adjacency lists, GML, GraphML or Matrix Market; a
            NetworkX or igraph graph; or a SciPy matrix.

    Examples:
        >>> calls = {"caller": [1, 1, 2, 3], "called": [2, 3, 3, 4]}
        >>> find_communities(calls, epsilon=0.8).table.rows()
        [(1, 0, 'core'), (2, 0, 'core'), (3, 0, 'core'), (4, None, 'outlier')]
    """
    columns, params = EdgeParams.of(locals()), CommunityParams.of(locals())
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        edges = read_edges(data, run, columns, reading)
    with run.summary.phase("build"):
        graph = build_graph(edges, run, for_sweep=epsilon is None)
    model = fit(graph, params, run.summary)
    with run.summary.phase("finish"):
        return Communities(model, run)
