"""`find_communities`."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack, cast

from orework.communities.algorithm.fit import fit
from orework.communities.dataset.co_purchases import edges_of, find_co_purchases
from orework.communities.dataset.graph import build_graph
from orework.communities.dataset.reading import GraphData, read_edges
from orework.communities.params import CommunityParams, EdgeParams
from orework.communities.result.communities import Communities
from orework.communities.result.families import Families
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.io.read import Data, open_source
from orework.orders.dataset import Orders
from orework.orders.encoding import encode_orders
from orework.orders.labels import Labels
from orework.orders.params import OrderParams
from orework.public import public

__all__ = ["Communities", "Families", "find_communities"]


@public(EdgeParams, CommunityParams, OrderParams)
def find_communities(
    data: "GraphData | Orders",
    *,
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    method: str = CommunityParams.method,
    resolution: float | None = None,
    epsilon: float | None = None,
    mu: int | None = None,
    assign_all: bool = CommunityParams.assign_all,
    customer: str | None = None,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    amount: str | None = None,
    label: str | None = None,
    labels: "Labels | None" = None,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Communities:
    """Find the communities of a graph with its hubs and outliers, or the families of products.

    Leiden finds the communities, at a resolution that it chooses, and SCAN each vertex's role.
    With `epsilon` or `mu`, SCAN finds both. The graph is undirected: repeated and reversed edges
    merge, and a loop only keeps its vertex. Order lines give `Families`.

    Args:
        data: An edge table or adjacency matrix; a file of those, of adjacency lists, GML, GraphML,
            GEXF, Pajek or Matrix Market; a NetworkX or igraph graph; or order lines.

    Examples:
        >>> calls = {"caller": [1, 1, 2, 3, 4, 4, 5], "called": [2, 3, 3, 4, 5, 6, 6]}
        >>> find_communities(calls).table["community"].to_list()
        [0, 0, 0, 1, 1, 1]
    """
    columns, params = EdgeParams.of(locals()), CommunityParams.of(locals())
    roles = OrderParams.of(locals())
    if isinstance(data, Orders) or roles.present():
        for name in columns.present():
            raise ParameterError(f"{name}= is for edges, but these are order lines.\nLeave it out.")
        return _find_families(_orders(data, roles, reading, engine, threads), params)
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        edges = read_edges(data, run, columns, reading)
    with run.summary.phase("build"):
        graph = build_graph(edges, run, for_sweep=epsilon is None)
        del edges  # They are as large as the graph.
    model = fit(graph, params, run.summary)
    with run.summary.phase("finish"):
        return Communities(model, run)


def _orders(
    data: "GraphData | Orders",
    roles: OrderParams,
    reading: Mapping[str, Any],
    engine: EngineChoice,
    threads: int | None,
) -> Orders:
    if isinstance(data, Orders):
        return data.for_call({**roles.present(), **reading}, engine, threads)
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        return encode_orders(open_source(cast(Data, data), run, reading), roles)


def _find_families(orders: Orders, params: CommunityParams) -> Families:
    orders.require(["item"], "families of products")
    run = orders.run
    with run.summary.phase("link"):
        purchases = find_co_purchases(orders)
    with run.summary.phase("build"):
        graph = build_graph(edges_of(purchases, orders), run, for_sweep=params.epsilon is None)
    model = fit(graph, params, run.summary)
    with run.summary.phase("finish"):
        return Families(model, purchases, run)
