"""Counts the neighbours that the ends of each edge share, and grades the edges by similarity."""

from typing import NamedTuple

from orework.communities.kernels.graph import Graph, arcs_of, fetch_ahead
from orework.kernels.arrays import Bytes, Codes, Ints, signed, unsigned
from orework.kernels.bits import prefetch, product_exceeds
from orework.kernels.jit import inlined, kernel

# Squared similarities are cut into this many steps, to look up a level that is nearly right.
STEPS = 4096
LOOK_AHEAD = 16


class Scratch(NamedTuple):
    """Per thread: a zero for each vertex, and for each arc of a task `LOOK_AHEAD` more."""

    marks: Bytes
    arcs: Ints
    starts: Ints
    stops: Ints


class Thresholds(NamedTuple):
    """Rising values of epsilon. The *level* of an edge is the number of them that it reaches.

    Attributes:
        numerators: With `denominators`, for each epsilon the greatest fraction below its square
            that a squared similarity can be. A last one is out of reach.
        denominators: See `numerators`.
        least_levels: For each of the `STEPS`, and for 1, a level that no edge there is below.
    """

    numerators: Ints
    denominators: Ints
    least_levels: Bytes


@kernel
def list_lighter(graph: Graph, end_weights: Codes, first: int, last: int, scratch: Scratch) -> int:
    """List the arcs of first..last that lead to a lighter vertex, each with that vertex's own arcs.

    A vertex weighs its size at the start of an arc, and its value in `end_weights` at the end.
    Returns the number of arcs, and leaves the neighbours of `first` marked if there are any.
    """
    count = unsigned(0)
    for vertex in range(first, last):
        weight = signed(graph.sizes[vertex]) << 32 | vertex
        for arc in arcs_of(graph, vertex):
            fetch_ahead(graph, arc, end_weights, 1)
            neighbor = graph.neighbors[arc]
            scratch.arcs[count] = arc
            count += unsigned(signed(end_weights[neighbor]) << 32 | neighbor < weight)
    for index in range(count):
        neighbor = graph.neighbors[unsigned(scratch.arcs[index])]
        scratch.starts[index] = graph.offsets[neighbor]
        scratch.stops[index] = graph.offsets[neighbor + unsigned(1)]
    if count:
        _mark(graph, first, scratch.marks, 1)
    return signed(count)


@kernel
def count_shared(
    graph: Graph, vertex: int, done: int, count: int, effort: int, scratch: Scratch
) -> tuple[int, int]:
    """Fill `graph.shared`, in both directions, for the listed arcs from `done` on.

    Only the lighter end's neighbours are read for each edge, so a hub costs no more than its
    leaves. Each edge has one heavier end, so no two threads write to one place. It pauses after
    reading `effort` of them, and returns the `vertex` that is marked and the arcs that are `done`.
    """
    while done < count and effort > 0:
        if scratch.arcs[done] >= graph.offsets[vertex + 1]:
            _mark(graph, vertex, scratch.marks, 0)
            while scratch.arcs[done] >= graph.offsets[vertex + 1]:
                vertex += 1
            _mark(graph, vertex, scratch.marks, 1)
        ahead = scratch.starts[unsigned(done + LOOK_AHEAD)]
        prefetch(graph.neighbors, ahead)
        prefetch(graph.neighbors, ahead + 16)
        prefetch(graph.shared, ahead)
        prefetch(graph.shared, ahead + 16)
        _count_edge(graph, vertex, scratch, unsigned(done))
        effort -= scratch.stops[unsigned(done)] - scratch.starts[unsigned(done)] + LOOK_AHEAD
        done += 1
    if done == count:
        _mark(graph, vertex, scratch.marks, 0)
    return vertex, done


@inlined
def _mark(graph: Graph, vertex: int, marks: Bytes, mark: int) -> None:
    for arc in arcs_of(graph, vertex):
        marks[graph.neighbors[arc]] = mark


@inlined
def _count_edge(graph: Graph, vertex: int, scratch: Scratch, index: int) -> None:
    forth = unsigned(scratch.arcs[index])
    shared, back = 2, forth  # A supernode may have no arc back.
    for arc in range(unsigned(scratch.starts[index]), unsigned(scratch.stops[index])):
        neighbor = graph.neighbors[arc]
        shared += scratch.marks[neighbor]
        back = arc if neighbor == vertex else back
    graph.shared[forth] = graph.shared[back] = shared


@kernel
def count_for_supernodes(
    graph: Graph, end_weights: Codes, first: int, last: int, arc_to: Ints
) -> None:
    """Add to the arcs into supernodes what `count_shared` missed, as their lists are partial.

    Supernodes have a size of zero here. If a supernode is a neighbour of both ends of an edge, then
    each end is a neighbour that the other shares with the supernode. `arc_to` has a -1 for each
    vertex.
    """
    for vertex in range(first, last):
        if not _note_supernodes(graph, vertex, arc_to):
            continue
        size = graph.sizes[vertex]
        for edge in arcs_of(graph, vertex):
            other = graph.neighbors[edge]
            if signed(end_weights[other]) << 32 | other < signed(size) << 32 | vertex:
                for arc in arcs_of(graph, other):
                    to_supernode = arc_to[graph.neighbors[arc]]
                    if to_supernode >= 0:
                        graph.shared[to_supernode] += graph.sizes[other] > 0
                        graph.shared[arc] += size > 0
        for edge in arcs_of(graph, vertex):
            arc_to[graph.neighbors[edge]] = -1


@inlined
def _note_supernodes(graph: Graph, vertex: int, arc_to: Ints) -> bool:
    found = False
    for arc in arcs_of(graph, vertex):
        if graph.sizes[graph.neighbors[arc]] == 0:
            arc_to[graph.neighbors[arc]], found = arc, True
    return found


@kernel
def grade_arcs(graph: Graph, first: int, last: int, thresholds: Thresholds, levels: Bytes) -> None:
    """Give each arc of the vertices first..last its level."""
    for vertex in range(first, last):
        size = signed(graph.sizes[vertex])
        for arc in arcs_of(graph, vertex):
            fetch_ahead(graph, arc, graph.sizes, 1)
            square = signed(graph.shared[arc]) * graph.shared[arc]
            sizes = size * graph.sizes[graph.neighbors[arc]]
            level = thresholds.least_levels[unsigned(signed(square / sizes * STEPS))]
            while product_exceeds(
                square, thresholds.denominators[level], sizes, thresholds.numerators[level]
            ):
                level += unsigned(1)
            levels[arc] = level
