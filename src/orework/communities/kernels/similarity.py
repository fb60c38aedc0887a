"""Counts the neighbours that the ends of each edge share, and grades the edges by similarity."""

import math
from typing import NamedTuple

import numpy as np

from orework.communities.kernels.graph import Graph, Span, arcs_of, fetch_ahead
from orework.communities.kernels.probing import MARKED, PROBED, probe
from orework.kernels.arrays import Bytes, Codes, Ints, signed, unsigned
from orework.kernels.bits import lowest_bit, prefetch, product_exceeds
from orework.kernels.jit import inlined, kernel

# Squared similarities are cut into this many steps, to look up a level that is nearly right.
STEPS = 4096
# Is added to the level of a step in which an epsilon may lie.
UNSURE = 0x80
LOOK_AHEAD = 16


class Scratch(NamedTuple):
    """Per thread: a zero for each vertex, and for each arc of a task `LOOK_AHEAD` more."""

    marks: Bytes
    arcs: Codes
    starts: Ints
    stops: Ints


class Thresholds(NamedTuple):
    """Rising values of epsilon. The *level* of an edge is the number of them that it reaches.

    Attributes:
        numerators: With `denominators`, for each epsilon the greatest fraction below its square
            that a squared similarity can be. A last one is out of reach.
        denominators: See `numerators`.
        least_levels: For each of the `STEPS`, and for 1, a level that no edge there is below,
            and `UNSURE` if one may be above.
    """

    numerators: Ints
    denominators: Ints
    least_levels: Bytes


@kernel
def list_lighter(
    graph: Graph, end_weights: Codes, span: Span, least: float, scratch: Scratch
) -> int:
    """List the span's arcs that lead to a lighter vertex, each with that vertex's own arcs.

    A vertex weighs its size at the start of an arc, and its value in `end_weights` at the end.
    An arc is left out if its ends' sizes are too unequal for the `least` similarity. Returns the
    number of arcs.
    """
    count, ends, share = unsigned(0), graph.neighbors[span.first :], signed(least**2 * 2**30)
    for at in range(len(span.starts)):
        fetch_ahead(graph, span.first + at, end_weights, 1)
        vertex, neighbor = span.starts[at], ends[at]
        size, other = signed(graph.sizes[vertex]), signed(end_weights[neighbor])
        scratch.arcs[count], is_lighter = at, other << 32 | neighbor < size << 32 | vertex
        count += unsigned(is_lighter & (other << 30 >= share * size))
    for index in range(count):
        later = min(index + unsigned(2 * LOOK_AHEAD), count - unsigned(1))
        prefetch(graph.offsets, signed(ends[scratch.arcs[later]]))
        neighbor = ends[scratch.arcs[index]]
        scratch.starts[index] = graph.offsets[neighbor]
        scratch.stops[index] = graph.offsets[neighbor + unsigned(1)]
    return signed(count)


@kernel
def count_shared(
    graph: Graph, span: Span, least: float, done: int, count: int, effort: int, scratch: Scratch
) -> int:
    """Fill `graph.shared`, in both directions, for the listed arcs from `done` on.

    Only the lighter end's neighbours are read for each edge, so a hub costs no more than its
    leaves. Each edge has one heavier end, so no two threads write to one place. It pauses after
    reading `effort` of them, and returns the arcs that are done.

    The count of an edge that cannot reach the `least` similarity stays too low, and may be written
    in only one direction.
    """
    while done < count and effort > 0:
        vertex, spent = span.starts[scratch.arcs[unsigned(done)]], 0
        # To mark a hub again after each pause must not take longer than the work in between.
        effort = max(effort, graph.sizes[vertex])
        _mark(graph, vertex, scratch.marks, MARKED)
        while (
            done < count and spent < effort and span.starts[scratch.arcs[unsigned(done)]] == vertex
        ):
            index, ahead = unsigned(done), unsigned(done + LOOK_AHEAD)
            start, stop = scratch.starts[index], scratch.stops[index]
            _fetch_list(graph.neighbors, scratch.starts[ahead], scratch.stops[ahead])
            needed = signed(least * math.sqrt(signed(graph.sizes[vertex]) * (stop - start + 1)))
            forth = span.first + scratch.arcs[index]
            _count_edge(graph, vertex, forth, start, stop, needed, scratch.marks)
            done, spent = done + 1, spent + stop - start + LOOK_AHEAD
        _mark(graph, vertex, scratch.marks, 0)
        effort -= spent
    return done


@inlined
def _mark(graph: Graph, vertex: int, marks: Bytes, mark: int) -> None:
    last = graph.offsets[vertex + unsigned(1)] - 1
    for block in range(graph.offsets[vertex], last + 1, PROBED):
        for at in range(PROBED):
            marks[graph.neighbors[unsigned(min(block + at, last))]] = mark


@inlined
def _fetch_list(neighbors: Codes, start: int, stop: int) -> None:
    """Start to load a list, as far as its blocks reach. The processor follows a longer one."""
    last = start + ((stop - start - 1) | (PROBED - 1))
    for line in range(4):
        prefetch(neighbors, min(start + 16 * line, last))


@inlined
def _count_edge(
    graph: Graph, vertex: int, forth: int, start: int, stop: int, needed: int, marks: Bytes
) -> None:
    shared, back = 2, forth  # A supernode may have no arc back.
    while (start < stop) & (shared + stop - start >= needed):
        at = min(start, len(graph.neighbors) - PROBED)
        wanted = ((1 << min(stop - start, PROBED)) - 1) << (start - at)
        marked, is_back = probe(graph.neighbors, at, wanted, marks, vertex)
        back = at + lowest_bit(is_back | 1 << PROBED) if is_back else back
        shared, start = shared + marked, start + PROBED
    graph.shared[unsigned(forth)] = graph.shared[unsigned(back)] = shared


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
def grade_arcs(graph: Graph, span: Span, thresholds: Thresholds, levels: Bytes) -> None:
    """Give each arc of the span its level."""
    numerators, denominators, least_levels = thresholds
    for at in range(len(span.starts)):
        arc = unsigned(span.first + at)
        shared = signed(graph.shared[arc])
        sizes = signed(graph.sizes[span.starts[at]]) * graph.sizes[graph.neighbors[arc]]
        step = np.float32(shared * shared) / np.float32(sizes) * np.float32(STEPS)
        level = unsigned(least_levels[unsigned(signed(step))])
        if level >= UNSURE:
            level -= unsigned(UNSURE)
            while product_exceeds(shared * shared, denominators[level], sizes, numerators[level]):
                level += unsigned(1)
        levels[arc] = level
