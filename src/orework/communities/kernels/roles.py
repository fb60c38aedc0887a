"""What follows from one setting's communities: roles, votes and sizes."""

from orework.communities.kernels.graph import NONE, Graph, arcs_of, fetch_ahead, similarity
from orework.kernels.arrays import Bytes, Codes, Flags, Ints, signed, unsigned
from orework.kernels.jit import inlined, kernel

CORE, BORDER, HUB, OUTLIER = range(4)

# Votes are whole numbers, so that their sum does not depend on their order.
VOTE_SCALE = 2.0**31


@kernel
def find_roles(
    graph: Graph,
    first: int,
    last: int,
    labels: Codes,
    is_core: Flags,
    overlaps: Flags,
    roles: Bytes,
) -> None:
    """Give each vertex its role. `overlaps` marks the borders of several communities."""
    for vertex in range(unsigned(first), unsigned(last)):
        if labels[vertex] != NONE:
            roles[vertex] = CORE if is_core[vertex] else BORDER
        else:
            roles[vertex] = HUB if _is_hub(graph, vertex, labels, overlaps) else OUTLIER


@inlined
def _is_hub(graph: Graph, vertex: int, labels: Codes, overlaps: Flags) -> bool:
    least, above = NONE, 0
    for arc in arcs_of(graph, vertex):
        fetch_ahead(graph, arc, labels, 1)
        neighbor = graph.neighbors[arc]
        label = signed(labels[neighbor])
        # One more than `NONE` is zero, and a border of several stands for one more than its own.
        least, above = min(least, label), max(above, (label + 1 + overlaps[neighbor]) & NONE)
        if least + 1 < above:
            return True
    return False


@kernel
def vote(graph: Graph, first: int, last: int, labels: Codes, table: Ints, chosen: Codes) -> None:
    """Set `chosen` to each vertex's label or, if it has none, to the one that its neighbours elect.

    A tie goes to the lesser label. `table` is scratch for a hash table of a label and its votes,
    with four rows for each arc of a vertex and one more.
    """
    for vertex in range(first, last):
        label = signed(labels[vertex])
        chosen[vertex] = _elect(graph, vertex, labels, table) if label == NONE else label


@inlined
def _elect(graph: Graph, vertex: int, labels: Codes, table: Ints) -> int:
    size, winner, most = 1, NONE, 0
    while size < 2 * (graph.offsets[vertex + 1] - graph.offsets[vertex]):
        size *= 2
    for slot in range(size):
        table[slot, 0], table[slot, 1] = NONE, 0
    for arc in arcs_of(graph, vertex):
        label = signed(labels[graph.neighbors[arc]])
        if label != NONE:
            slot = (label * 0x9E37_79B1 & 0xFFFF_FFFF) * size >> 32
            while table[slot, 0] != NONE and table[slot, 0] != label:
                slot = (slot + 1) & (size - 1)
            votes = table[slot, 1] + signed(similarity(graph, vertex, arc) * VOTE_SCALE)
            table[slot, 0], table[slot, 1] = label, votes
            if votes > most or (votes == most and label < winner):
                winner, most = label, votes
    return winner


@kernel
def measure_communities(
    labels: Codes, start: int, first: int, last: int, sizes: Codes, leasts: Codes
) -> None:
    """For each label, count its vertices in first..last, and lower `leasts` to its least of all.

    `labels` are those of the vertices from `start` on. The last place stands for `NONE`.
    """
    for index, label in enumerate(labels):
        place = min(unsigned(label), unsigned(len(sizes) - 1))
        sizes[place] += (first <= start + index) & (start + index < last)
        leasts[place] = min(leasts[place], start + index)
