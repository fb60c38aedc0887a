"""A trie of sets in one hash table, to find which of many sets lie within a given one.

An edge is keyed by its parent node and its item, and the slot that holds it names its child.
"""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Csr, Flags, Floats, Ints
from orework.kernels.jit import inlined, kernel

_HASH_FACTOR = 0x2545_F491_4F6C_DD1D


class Walk(NamedTuple):
    """One thread's stack of nodes to visit, with the place of the next item to try for each."""

    nodes: Ints
    places: Ints


@inlined
def _root_of(edges: Ints, group: int) -> int:
    """The root of one of several tries that share a table. It is the node of the empty set."""
    return len(edges) + group


@inlined
def _slot(edges: Ints, key: int) -> int:
    slot = ((key * _HASH_FACTOR) >> 32) & (len(edges) - 1)
    while edges[slot] != key and edges[slot] != -1:
        slot = (slot + 1) & (len(edges) - 1)
    return slot


@kernel
def insert_sets(
    sets: Csr, groups: Codes, edges: Ints, nodes: Ints, first: int, last: int, room: int
) -> int:
    """Add ascending sets first..last to their groups' tries, and note their nodes.

    `edges` starts as all -1, and its length is a power of two. It may take `room` more edges.
    Returns the room that is left. At 0, not all sets may be in.
    """
    for index in range(first, last):
        node = _root_of(edges, groups[index])
        for item in sets.values[sets.offsets[index] : sets.offsets[index + 1]]:
            key = node << 32 | item
            node = _slot(edges, key)
            room -= edges[node] == -1
            edges[node] = key
            if not room:
                return 0
        nodes[index] = node
    return room


@inlined
def first_subset(edges: Ints, group: int, items: Codes, walk: Walk) -> int:
    """Start a walk of a group's trie, and take its first step as `next_subset` does."""
    walk.nodes[0], walk.places[0] = _root_of(edges, group), 0
    return next_subset(edges, items, walk, 0)


@inlined
def next_subset(edges: Ints, items: Codes, walk: Walk, depth: int) -> int:
    """Move on to the next node whose set lies within the ascending `items`.

    Returns the new depth, at which `walk.nodes` has the node, or -1 when there are no more.
    """
    while depth >= 0:
        for place in range(walk.places[depth], len(items)):
            slot = _slot(edges, walk.nodes[depth] << 32 | items[place])
            if edges[slot] != -1:
                walk.places[depth] = walk.places[depth + 1] = place + 1
                walk.nodes[depth + 1] = slot
                return depth + 1
        depth -= 1
    return -1


@inlined
def find_set(edges: Ints, items: Codes) -> int:
    """The node of this set in the trie of group 0, or -1."""
    node = _root_of(edges, 0)
    for item in items:
        node = _slot(edges, node << 32 | item)
        if edges[node] == -1:
            return -1
    return node


@kernel
def mark_redundant(
    sets: Csr,
    groups: Codes,
    scores: Floats,
    edges: Ints,
    score_at: Floats,
    first: int,
    last: int,
    walk: Walk,
    is_redundant: Flags,
) -> None:
    """Mark each of sets first..last if a smaller one of its group is within it and scores as high.

    `score_at` is the score of the set at each node of the trie, or minus infinity.
    """
    for index in range(first, last):
        items = sets.values[sets.offsets[index] : sets.offsets[index + 1]]
        depth = first_subset(edges, groups[index], items, walk)
        while depth >= 0 and not is_redundant[index]:
            is_as_good = score_at[walk.nodes[depth]] >= scores[index]
            is_redundant[index] = is_as_good and depth < len(items)
            depth = next_subset(edges, items, walk, depth)
