"""The sums that modularity is made of, for `SETTINGS` settings at once."""

from orework.communities.kernels.graph import NONE, Graph, arcs_of, fetch_ahead
from orework.kernels.arrays import Bytes, Codes, Ints, Words, signed, unsigned
from orework.kernels.bits import BLOCK, tally_equal
from orework.kernels.jit import kernel

# A vertex's labels then fill one cache line, and are compared in one instruction.
SETTINGS = BLOCK


@kernel
def grade_members(labels: Codes, member_levels: Bytes) -> None:
    """For each vertex, the number of settings in which it has a community: always the lowest."""
    for vertex in range(len(member_levels)):
        level = 0
        for setting in range(SETTINGS):
            level += labels[unsigned(vertex * SETTINGS + setting)] != NONE
        member_levels[vertex] = level


@kernel
def compare_ends(
    graph: Graph, first: int, last: int, labels: Codes, levels: Bytes, equal: Codes, ends: Ints
) -> None:
    """Tally the arcs of first..last, given each vertex's labels in a row and its member level.

    `equal` counts for each setting the arcs whose ends have one label, be it `NONE`. `ends` counts
    them by the levels of their start and their end.
    """
    for vertex in range(first, last):
        by_end = ends[levels[vertex]]
        for arc in arcs_of(graph, vertex):
            fetch_ahead(graph, arc, labels, SETTINGS)
            neighbor = graph.neighbors[arc]
            tally_equal(labels, vertex * SETTINGS, signed(neighbor) * SETTINGS, equal)
            by_end[levels[neighbor]] += 1


@kernel
def tally_vertices(levels: Bytes, sizes: Codes, counts: Ints, squares: Ints) -> None:
    """For each member level, count its vertices and add up their squared degrees."""
    for vertex, level in enumerate(levels):
        counts[level] += 1
        squares[level] += (signed(sizes[vertex]) - 1) ** 2


@kernel
def add_volumes(
    labels: Codes, levels: Bytes, sizes: Codes, rows: Codes, used: int, volumes: Codes
) -> int:
    """Add each member's degree to `volumes[rows[label], setting]`. Returns the rows now `used`.

    A label whose row is `NONE` takes the next one, so that most of `volumes` is never touched.
    """
    for vertex, level in enumerate(levels):
        degree = sizes[vertex] - 1
        for setting in range(level):
            label = labels[vertex, setting]
            if rows[label] == NONE:
                for each in range(SETTINGS):
                    volumes[used, each] = 0
                rows[label], used = used, used + 1
            volumes[rows[label], setting] += degree
    return used


@kernel
def sum_squares(volumes: Codes, counts: Words, squares: Words) -> None:
    """For each setting, count the volumes that are not zero, and add up their squares."""
    for label in range(len(volumes)):
        for setting in range(SETTINGS):
            volume = unsigned(volumes[label, setting])
            counts[setting] += unsigned(volume > 0)
            squares[setting] += volume * volume
