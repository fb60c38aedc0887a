"""The three phases of the Leiden algorithm: local moving, refinement and aggregation.

Weights are whole numbers and ties go to the least label, so no result depends on the order of a
vertex's arcs. A vertex's *strength* is the weight of its edges, and a label's *volume* is the
strength of its vertices.
"""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Flags, Ints, signed, unsigned
from orework.kernels.bits import prefetch
from orework.kernels.jit import inlined, kernel

# A fixed number, since a loop whose length varies ends in a mispredicted branch.
_FETCHED_ARCS = 8
_LINES = 3


class WeightedGraph(NamedTuple):
    """An undirected graph without loops.

    Attributes:
        offsets: The arcs of vertex v are `offsets[v]` to `offsets[v + 1]`.
        neighbors: Where each arc ends.
        weights: The positive weight of each arc. Empty if all are 1.
        strengths: Each vertex's strength, which includes the edges contracted into it.
    """

    offsets: Ints
    neighbors: Codes
    weights: Ints
    strengths: Ints


class Partition(NamedTuple):
    """Each vertex's label, and each label's volume. No vertex joins a label whose volume is 0."""

    labels: Codes
    volumes: Ints


class Accumulator(NamedTuple):
    """Per thread: the weight towards each label, zero between uses, and one vertex's `labels`."""

    weights: Ints
    labels: Codes


class Step(NamedTuple):
    """Some vertices that each choose a label.

    Attributes:
        vertices: The vertices.
        chosen: Gets the label of each.
        scale: The resolution, divided by the strength of the whole graph.
        is_serial: Whether each takes its label at once. If not, the partition is only read, so
            that threads and shards can share it.
    """

    vertices: Codes
    chosen: Codes
    scale: float
    is_serial: bool


@kernel
def choose_communities(
    graph: WeightedGraph, step: Step, partition: Partition, is_active: Flags, sums: Accumulator
) -> int:
    """Choose the community that raises modularity most, and return how many vertices move.

    One that moves becomes active again, and so do its neighbours outside its new community.
    """
    labels, moves = partition.labels, 0
    for index, vertex in enumerate(step.vertices):
        if step.is_serial:
            if not is_active[vertex]:
                continue
            is_active[vertex] = False
        _fetch_ahead(graph, step.vertices, index, labels)
        if index + 1 < len(step.vertices):
            _fetch_sums(graph, step.vertices[index + 1], partition, sums)
        best = step.chosen[index] = _best_community(graph, vertex, step, partition, sums)
        if best != labels[vertex]:
            moves += 1
            is_active[vertex] = True
            for at, arc in enumerate(_arcs_of(graph, vertex)):
                # Writing only what changes keeps the flags in every thread's cache.
                if (sums.labels[unsigned(at)] != best) > is_active[graph.neighbors[arc]]:
                    is_active[graph.neighbors[arc]] = True
            if step.is_serial:
                _relabel(partition, vertex, graph.strengths[vertex], best)
    return moves


@kernel
def choose_parts(
    graph: WeightedGraph, step: Step, parts: Partition, communities: Codes, sums: Accumulator
) -> int:
    """Let vertices that are alone in their part join one in their community. Returns how many do.

    Each joins along an edge, so every part is connected. Unless the step is serial, its vertices
    are all alone, and the caller has closed their parts with a volume of 0.
    """
    merges = 0
    for index, vertex in enumerate(step.vertices):
        own, strength, count = parts.labels[vertex], graph.strengths[vertex], unsigned(0)
        _fetch_ahead(graph, step.vertices, index, communities)
        if index + 2 < len(step.vertices):
            _fetch_labels(graph, step.vertices[index + 2], parts.labels)
            _fetch_sums(graph, step.vertices[index + 1], parts, sums)
        if step.is_serial and parts.volumes[own] != strength:
            continue
        first, community = unsigned(graph.offsets[vertex]), communities[vertex]
        for arc in _arcs_of(graph, vertex):  # List the arcs inside the community, without a branch.
            sums.labels[count] = arc - first
            count += unsigned(communities[graph.neighbors[arc]] == community)
        for at in range(count):
            arc = first + sums.labels[at]
            part = sums.labels[at] = parts.labels[graph.neighbors[arc]]
            sums.weights[part] += _weight(graph, arc)
        best = step.chosen[index] = _best(sums, count, parts, step.scale * strength, own, 0.0)
        merges += best != own
        if step.is_serial:
            _relabel(parts, vertex, strength, best)
    return merges


@kernel
def relabel(step: Step, strengths: Ints, partition: Partition) -> None:
    """Give the step's vertices the labels that they chose."""
    for index, vertex in enumerate(step.vertices):
        _relabel(partition, vertex, strengths[vertex], step.chosen[index])


@kernel
def group_vertices(groups: Codes, cursors: Ints, members: Codes) -> None:
    """A counting sort of the vertices by group. `cursors` has where each group begins."""
    for vertex, group in enumerate(groups):
        members[unsigned(cursors[group])] = vertex
        cursors[group] += 1


@kernel
def contract(
    graph: WeightedGraph, members: Codes, groups: Codes, coarse: WeightedGraph, sums: Accumulator
) -> int:
    """Write the arcs of each group in `members` to `coarse`, and return their number.

    In the place of its offset, a group gets its degree.
    """
    begin = stop = unsigned(0)
    for index, vertex in enumerate(members):
        _fetch_ahead(graph, members, index, groups)
        group = groups[vertex]
        first = unsigned(graph.offsets[vertex])
        for at in range(_gather(graph, vertex, groups, sums)):
            other = sums.labels[at]
            before = sums.weights[other]
            sums.weights[other], coarse.neighbors[stop] = before + _weight(graph, first + at), other
            stop += unsigned((before == 0) & (other != group))
        if index + 1 == len(members) or groups[members[index + 1]] != group:
            for arc in range(begin, stop):
                other = coarse.neighbors[arc]
                coarse.weights[arc], sums.weights[other] = sums.weights[other], 0
            coarse.offsets[group], sums.weights[group], begin = stop - begin, 0, stop
    return signed(stop)


@kernel
def add_by_label(labels: Codes, values: Ints, totals: Ints) -> None:
    """Add each value to the total of its label, exactly."""
    for index, label in enumerate(labels):
        totals[label] += values[index]


@kernel
def add_weights(graph: WeightedGraph, totals: Ints) -> None:
    """Set each vertex's total to the weight of its arcs."""
    for vertex in range(len(totals)):
        total = 0
        for arc in _arcs_of(graph, vertex):
            total += _weight(graph, arc)
        totals[vertex] = total


@inlined
def _arcs_of(graph: WeightedGraph, vertex: int) -> range:
    at = unsigned(vertex)
    return range(unsigned(graph.offsets[at]), unsigned(graph.offsets[at + unsigned(1)]))


@inlined
def _weight(graph: WeightedGraph, arc: int) -> int:
    return graph.weights[arc] if len(graph.weights) else 1


@inlined
def _fetch_ahead(graph: WeightedGraph, vertices: Codes, index: int, labels: Codes) -> None:
    """A pipeline of loads: the bounds of a far vertex, a nearer one's arcs, and the next labels."""
    if index + 8 < len(vertices):
        far = signed(vertices[unsigned(index + 8)])
        prefetch(graph.offsets, far)
        prefetch(graph.strengths, far)
        prefetch(labels, far)
        start, last = _bounds(graph, vertices[unsigned(index + 4)])
        for line in range(_LINES):
            prefetch(graph.neighbors, min(start + 16 * line, last))
        if len(graph.weights):
            for line in range(_LINES + 1):
                prefetch(graph.weights, min(start + 8 * line, last))
        _fetch_labels(graph, vertices[unsigned(index + 2)], labels)


@inlined
def _bounds(graph: WeightedGraph, vertex: int) -> tuple[int, int]:
    """A vertex's first arc and its last."""
    return graph.offsets[vertex], graph.offsets[vertex + unsigned(1)] - 1


@inlined
def _fetch_labels(graph: WeightedGraph, vertex: int, labels: Codes) -> None:
    first, last = _bounds(graph, vertex)
    if first <= last:
        for at in range(_FETCHED_ARCS):
            prefetch(labels, signed(graph.neighbors[unsigned(min(first + at, last))]))


@inlined
def _fetch_sums(graph: WeightedGraph, vertex: int, partition: Partition, sums: Accumulator) -> None:
    first, last = _bounds(graph, vertex)
    if first <= last:
        for at in range(_FETCHED_ARCS):
            label = signed(partition.labels[graph.neighbors[unsigned(min(first + at, last))]])
            prefetch(partition.volumes, label)
            prefetch(sums.weights, label)


@inlined
def _gather(graph: WeightedGraph, vertex: int, labels: Codes, sums: Accumulator) -> int:
    """Copy the labels of a vertex's neighbours, and return their number.

    In a loop of its own, the cache misses overlap.
    """
    first = unsigned(graph.offsets[vertex])
    degree = unsigned(graph.offsets[vertex + unsigned(1)]) - first
    for at in range(degree):
        sums.labels[at] = labels[graph.neighbors[first + at]]
    return degree


@inlined
def _best_community(
    graph: WeightedGraph, vertex: int, step: Step, partition: Partition, sums: Accumulator
) -> int:
    own, strength = partition.labels[vertex], graph.strengths[vertex]
    first, degree = unsigned(graph.offsets[vertex]), _gather(graph, vertex, partition.labels, sums)
    inside = total = 0
    for at in range(degree):
        total += _weight(graph, first + at)
        inside += _weight(graph, first + at) * (sums.labels[at] == own)
    cost = step.scale * strength
    staying = inside - cost * (partition.volumes[own] - strength)
    if not step.is_serial:
        # Or all who gain nothing where they are would crowd into the same small communities, and
        # out of them again, without end. Refinement sets them apart instead.
        staying = max(staying, 0.0)
    if total - inside <= staying:  # Not even all other arcs together would outweigh these.
        return own  # type: ignore[no-any-return]
    for at in range(degree):
        sums.weights[sums.labels[at]] += _weight(graph, first + at)
    return _best(sums, degree, partition, cost, own, staying)


@inlined
def _best(
    sums: Accumulator, count: int, partition: Partition, cost: float, own: int, staying: float
) -> int:
    """The gathered label with the highest gain, if that beats `staying`. Clears the sums.

    A label that comes again has no weight left, and so cannot win again.
    """
    best, most = own, staying
    for at in range(count):
        label = sums.labels[at]
        weight, sums.weights[label] = sums.weights[label], 0
        if weight >= most:
            volume = partition.volumes[label]
            gain = weight - cost * volume
            is_better = (gain > most) | ((gain == most) & (label < best) & (best != own))
            if is_better & (volume > 0):
                best, most = label, gain
    return best


@inlined
def _relabel(partition: Partition, vertex: int, strength: int, label: int) -> None:
    partition.volumes[partition.labels[vertex]] -= strength
    partition.volumes[label] += strength
    partition.labels[vertex] = label
