"""A graph as the kernels see it."""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Array, Codes, Ints, signed, unsigned
from orework.kernels.bits import prefetch
from orework.kernels.jit import inlined, kernel

# The label of a vertex that is in no community.
NONE = 0xFFFF_FFFF

_ARCS_AHEAD = 48


class Graph(NamedTuple):
    """Each vertex's arcs. Every edge is an arc from both its ends.

    Attributes:
        offsets: The arcs of vertex v are `offsets[v]` to `offsets[v + 1]`, in no promised order.
        neighbors: Where each arc ends.
        sizes: For each vertex v, the size of N(v): its neighbours and itself.
        shared: For each arc from u to v, the size of N(u) & N(v).
    """

    offsets: Ints
    neighbors: Codes
    sizes: Codes
    shared: Codes


class Span(NamedTuple):
    """The arcs of some consecutive vertices: arc `first + i` starts at the vertex `starts[i]`.

    One loop over them is faster than a loop for each vertex, whose end is mispredicted.
    """

    first: int
    starts: Codes


@kernel
def fill_starts(offsets: Ints, first: int, last: int, starts: Codes) -> None:
    """Write the start of each arc of the vertices first..last. `starts` has one place to spare."""
    for at in range(len(starts)):
        starts[at] = 0
    for vertex in range(unsigned(first + 1), unsigned(last)):
        starts[unsigned(offsets[vertex] - offsets[unsigned(first)])] += 1
    for at in range(len(starts)):
        first = starts[at] = first + starts[at]


@inlined
def arcs_of(graph: Graph, vertex: int) -> range:
    at = unsigned(vertex)
    return range(unsigned(graph.offsets[at]), unsigned(graph.offsets[at + unsigned(1)]))


@inlined
def fetch_ahead(graph: Graph, arc: int, array: Array, width: int) -> None:
    """Start to load the row of `array`, of `width` values a vertex, for a later arc's end."""
    later = min(unsigned(arc) + unsigned(_ARCS_AHEAD), unsigned(len(graph.neighbors) - 1))
    prefetch(array, signed(graph.neighbors[later]) * width)


@inlined
def similarity(graph: Graph, vertex: int, arc: int) -> float:
    sizes = np.float64(graph.sizes[vertex]) * graph.sizes[graph.neighbors[arc]]
    return graph.shared[arc] / np.sqrt(sizes)  # type: ignore[no-any-return]
