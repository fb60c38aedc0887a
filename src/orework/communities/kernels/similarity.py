"""Counts the neighbours that the ends of each edge share, and grades the edges by similarity."""

from typing import NamedTuple

from orework.communities.kernels.graph import Graph, arcs_of, fetch_ahead
from orework.kernels.arrays import Bytes, Ints, signed, unsigned
from orework.kernels.bits import prefetch, product_exceeds
from orework.kernels.jit import helper, kernel

# Squared similarities are cut into this many steps, to look up a level that is nearly right.
STEPS = 4096
LOOK_AHEAD = 16


class Scratch(NamedTuple):
    """A thread's room: a zero for each vertex, and for each arc of a task `LOOK_AHEAD` more."""

    marks: Bytes
    arcs: Ints
    starts: Ints
    stops: Ints


class Ladder(NamedTuple):
    """Rising values of epsilon. The *level* of an edge is the number of them that it reaches.

    Attributes:
        numerators: With `denominators`, for each epsilon the greatest fraction below its square
            that a squared similarity can be. A last one is out of reach.
        denominators: See `numerators`.
        floors: For each of the `STEPS`, and for 1, a level that no edge there is below.
    """

    numerators: Ints
    denominators: Ints
    floors: Bytes


@kernel
def count_shared(graph: Graph, first: int, last: int, scratch: Scratch) -> None:
    """Fill `graph.shared`, in both directions, for the edges whose heavier end is in first..last.

    Only the lighter end's neighbours are read for each edge, so a hub costs no more than its
    leaves. Each edge has one heavier end, so no two threads write to one place.
    """
    count, done = _list_lighter(graph, first, last, scratch), 0
    for vertex in range(first, last):
        stop = graph.offsets[vertex + 1]
        if done == count or scratch.arcs[done] >= stop:
            continue
        _mark(graph, vertex, scratch.marks, 1)
        while done < count and scratch.arcs[done] < stop:
            ahead = scratch.starts[unsigned(done + LOOK_AHEAD)]
            prefetch(graph.neighbors, ahead)
            prefetch(graph.neighbors, ahead + 16)
            prefetch(graph.shared, ahead)
            prefetch(graph.shared, ahead + 16)
            _count_edge(graph, vertex, scratch, unsigned(done))
            done += 1
        _mark(graph, vertex, scratch.marks, 0)


@helper
def _list_lighter(graph: Graph, first: int, last: int, scratch: Scratch) -> int:
    """List the arcs that lead to a lighter vertex, each with that vertex's own arcs."""
    count = unsigned(0)
    for vertex in range(first, last):
        weight = signed(graph.sizes[vertex]) << 32 | vertex
        for arc in arcs_of(graph, vertex):
            fetch_ahead(graph, arc, graph.sizes, 1)
            neighbor = graph.neighbors[arc]
            scratch.arcs[count] = arc
            count += unsigned(signed(graph.sizes[neighbor]) << 32 | neighbor < weight)
    for index in range(count):
        neighbor = graph.neighbors[unsigned(scratch.arcs[index])]
        scratch.starts[index] = graph.offsets[neighbor]
        scratch.stops[index] = graph.offsets[neighbor + unsigned(1)]
    return signed(count)


@helper
def _mark(graph: Graph, vertex: int, marks: Bytes, mark: int) -> None:
    for arc in arcs_of(graph, vertex):
        marks[graph.neighbors[arc]] = mark


@helper
def _count_edge(graph: Graph, vertex: int, scratch: Scratch, index: int) -> None:
    shared, back = 2, unsigned(0)
    for arc in range(unsigned(scratch.starts[index]), unsigned(scratch.stops[index])):
        neighbor = graph.neighbors[arc]
        shared += scratch.marks[neighbor]
        back = arc if neighbor == vertex else back
    graph.shared[unsigned(scratch.arcs[index])] = graph.shared[back] = shared


@kernel
def grade_arcs(graph: Graph, first: int, last: int, ladder: Ladder, levels: Bytes) -> None:
    """Give each arc of the vertices first..last its level."""
    for vertex in range(first, last):
        size = signed(graph.sizes[vertex])
        for arc in arcs_of(graph, vertex):
            fetch_ahead(graph, arc, graph.sizes, 1)
            square = signed(graph.shared[arc]) * graph.shared[arc]
            sizes = size * graph.sizes[graph.neighbors[arc]]
            level = ladder.floors[unsigned(signed(square / sizes * STEPS))]
            while product_exceeds(
                square, ladder.denominators[level], sizes, ladder.numerators[level]
            ):
                level += unsigned(1)
            levels[arc] = level
