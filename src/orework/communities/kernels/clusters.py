"""Finds cores, joins them and attaches the borders, for all the values of epsilon at once.

*Setting* s is the s-th value, from the lowest. An arc is similar in the settings below its level,
and a vertex is a core in those below its own. Communities only merge as epsilon falls, so one
union-find serves all settings if it meets the edges from the highest level down.
"""

from typing import NamedTuple

from orework.communities.kernels.graph import NONE, Graph, Span, arcs_of
from orework.kernels.arrays import Array, Bytes, Codes, Flags, Ints, signed, unsigned
from orework.kernels.bits import prefetch, product_exceeds
from orework.kernels.jit import inlined, kernel
from orework.kernels.union_find import link


class Clusters(NamedTuple):
    """The communities of each setting.

    Attributes:
        levels: The level of each arc.
        core_levels: The level of each vertex.
        labels: For each vertex and setting, the least core of its community, or `NONE`.
        overlaps: For each vertex, a bit for each setting in which it borders several communities.
    """

    levels: Bytes
    core_levels: Bytes
    labels: Codes
    overlaps: Array


class Pairs(NamedTuple):
    """Edges between cores, and the level below which each joins its ends."""

    lefts: Codes
    rights: Codes
    levels: Bytes


class Forest(NamedTuple):
    """A union-find, and for each former root the root that it went under and at which level."""

    parents: Codes
    went_under: Codes
    went_at: Bytes


@kernel
def grade_vertices(graph: Graph, first: int, last: int, mu: int, clusters: Clusters) -> None:
    """Give each vertex the highest level that `mu - 1` of its arcs reach."""
    levels = clusters.levels
    for vertex in range(first, last):
        low, high = 0, clusters.labels.shape[1] if graph.sizes[vertex] >= mu else 0
        while low < high:
            middle, reaching = (low + high + 1) >> 1, 1
            for arc in arcs_of(graph, vertex):
                reaching += levels[arc] >= middle
            low, high = (middle, high) if reaching >= mu else (low, middle - 1)
        clusters.core_levels[vertex] = low


@kernel
def list_pairs(graph: Graph, first: int, last: int, clusters: Clusters, pairs: Pairs) -> int:
    """List the edges from first..last down to another core, and return their number."""
    count = unsigned(0)
    for vertex in range(first, last):
        own_level = clusters.core_levels[vertex]
        if not own_level:
            continue
        for arc in arcs_of(graph, vertex):
            neighbor = graph.neighbors[arc]
            level = min(clusters.levels[arc], own_level, clusters.core_levels[neighbor])
            pairs.lefts[count], pairs.rights[count], pairs.levels[count] = vertex, neighbor, level
            count += unsigned((level > 0) & (neighbor < vertex))
    return signed(count)


@kernel
def sort_pairs(pairs: Pairs, lefts: Codes, rights: Codes, stops: Ints) -> None:
    """Copy the pairs in order of level. `stops` starts as zeros, and gets where each level ends."""
    for level in pairs.levels:
        stops[level] += 1
    total = 0
    for level in range(len(stops)):
        stops[level], total = total, total + stops[level]
    for index, level in enumerate(pairs.levels):
        place = stops[level]
        stops[level] = place + 1
        lefts[unsigned(place)], rights[unsigned(place)] = pairs.lefts[index], pairs.rights[index]


@kernel
def join_pairs(lefts: Codes, rights: Codes, level: int, forest: Forest) -> None:
    """Join pairs of one level, after all those of higher levels. Threads may share the forest."""
    for index in range(len(lefts)):
        stays, goes = link(forest.parents, lefts[index], rights[index])
        if stays != goes:
            forest.went_under[goes], forest.went_at[goes] = stays, level


@kernel
def find_cycles(parents: Codes, lefts: Codes, rights: Codes, closes: Flags) -> None:
    """Note whether each edge closes a cycle, and point each vertex at the root of its component."""
    for index in range(len(lefts)):
        stays, goes = link(parents, lefts[index], rights[index])
        closes[index] = stays == goes
    for vertex in range(len(parents)):
        parents[vertex] = parents[parents[vertex]]


@kernel
def label_cores(codes: Codes, first: int, last: int, forest: Forest, clusters: Clusters) -> None:
    """Label the cores with the code of their root. A root goes under a lesser one, done before."""
    labels = clusters.labels
    for vertex in range(unsigned(first), unsigned(last)):
        merged, level, code = forest.went_at[vertex], clusters.core_levels[vertex], codes[vertex]
        above = unsigned(forest.went_under[vertex]) if merged else vertex
        for setting in range(labels.shape[1]):
            alone = code if setting < level else NONE
            labels[vertex, setting] = labels[above, setting] if setting < merged else alone


@kernel
def attach_borders(graph: Graph, span: Span, clusters: Clusters, listed: Codes, best: Ints) -> None:
    """Label each border as its most similar core.

    Only cores' labels are read and only borders' are written, so threads can share them. `listed`
    has room for the span's arcs, and `best` for an arc for each setting.
    """
    levels, core_levels, labels, overlaps = clusters
    count = unsigned(0)
    for at in range(len(span.starts)):
        arc = unsigned(span.first + at)
        listed[count], level = at, min(levels[arc], core_levels[graph.neighbors[arc]])
        count += unsigned(level > core_levels[span.starts[at]])
    for index in range(signed(count)):
        later = unsigned(span.first + listed[unsigned(min(index + 8, signed(count) - 1))])
        prefetch(labels, signed(graph.neighbors[later]) * labels.shape[1])
        prefetch(graph.sizes, signed(graph.neighbors[later]))
        vertex, arc = span.starts[listed[index]], unsigned(span.first + listed[index])
        core, differing = graph.neighbors[arc], 0
        for setting in range(core_levels[vertex], min(levels[arc], core_levels[core])):
            held, label = labels[vertex, setting], labels[core, setting]
            differing |= signed((held != NONE) & (held != label)) << setting
            if held == NONE or _is_closer(graph, arc, unsigned(best[setting])):
                labels[vertex, setting], best[setting] = label, arc
        overlaps[vertex] |= differing


@inlined
def _is_closer(graph: Graph, arc: int, rival: int) -> bool:
    """Whether an arc is more similar than another from its vertex, or as similar and ends lower."""
    end, other_end = graph.neighbors[arc], graph.neighbors[rival]
    square, other = signed(graph.shared[arc]) ** 2, signed(graph.shared[rival]) ** 2
    size, other_size = graph.sizes[end], graph.sizes[other_end]
    is_above = product_exceeds(square, other_size, other, size)
    is_below = product_exceeds(other, size, square, other_size)
    return is_above | ((end < other_end) > is_below)  # type: ignore[no-any-return]
