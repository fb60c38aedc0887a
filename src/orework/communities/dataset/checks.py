"""Refuses a table whose two columns make no graph of one kind of thing."""

from orework.communities.dataset.edges import Edges
from orework.errors import InputError
from orework.io.sniff import roles
from orework.kernels.arrays import Ints

# Among fewer vertices, a graph may well have none at both ends of edges.
_LEAST_SIDE = 20
# Ids of two kinds can be equal by accident, such as customer 15056 and product 15056.
_MOST_SHARED = 0.05
_MANY_ROWS = 100


def check_graph(edges: Edges, vertices: int, sides: Ints) -> None:
    """`sides` counts the vertices that are only sources, only targets, and both."""
    if edges.columns is None:
        return
    source, target = edges.columns
    if vertices <= 2 and edges.rows >= _MANY_ROWS:
        raise InputError(
            f"The columns {source!r} and {target!r} have {edges.rows:,} rows, but at most two ids."
            '\nName the ends with source= and target=. If they are right, pass layout="edges".'
        )
    if _are_two_kinds(edges, *sides.tolist()):
        is_reversed = roles.names_products(source) and not roles.names_products(target)
        basket, item = (target, source) if is_reversed else (source, target)
        raise InputError(
            f"The columns {source!r} and {target!r} hold two kinds of thing, such as customers and"
            " products, and communities are found among one kind.\n"
            f'For families of products, pass basket="{basket}" and item="{item}" in place of'
            ' source= and target=. If the rows are edges after all, pass layout="edges".'
        )


def _are_two_kinds(edges: Edges, sources: int, targets: int, both: int) -> bool:
    """The names say so, or hardly any id is at both ends while each side has many, often used."""
    assert edges.columns is not None
    products = [roles.names_products(name) for name in edges.columns]
    buyers = [roles.names_buyers(name) for name in edges.columns]
    if products[0] != products[1] and any(buyers):
        return True
    fewer = min(sources, targets)
    is_apart = fewer > 0 and both <= _MOST_SHARED * fewer
    is_no_forest = edges.rows > 1.2 * (sources + targets + both)
    return is_apart and is_no_forest and (fewer >= _LEAST_SIDE or products[0] != products[1])
