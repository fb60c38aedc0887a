"""Builds the trie that `kernels.trie` walks, and compares sets with it."""

from typing import NamedTuple

import numpy as np

from orework import memory
from orework.engine import Threads
from orework.kernels.arrays import Codes, Csr, Flags, Floats, Ints
from orework.lattice.kernels.trie import Walk, insert_sets, mark_redundant

_SETS_PER_CALL = 100_000


class Trie(NamedTuple):
    """The table of edges, each set's node, and the size of the longest set."""

    edges: Ints
    nodes: Ints
    depth: int

    def new_walk(self) -> Walk:
        """A stack for one thread."""
        return Walk(*np.empty((2, self.depth + 1), np.int64))


def build_trie(sets: Csr, groups: Codes | None = None) -> Trie:
    """A trie of ascending sets, or one for each group of them."""
    groups = np.zeros(sets.row_count, np.uint32) if groups is None else groups
    nodes, length = np.empty(sets.row_count, np.int64), 4 << sets.row_count.bit_length()
    while not _insert_all(sets, groups, edges := memory.full((length,), -1, np.int64), nodes):
        length *= 2
    return Trie(edges, nodes, int(np.diff(sets.offsets).max(initial=0)))


def _insert_all(sets: Csr, groups: Codes, edges: Ints, nodes: Ints) -> bool:
    """Whether all sets went in before the table was half full."""
    room = len(edges) // 2
    for first in range(0, len(nodes), _SETS_PER_CALL):
        last = min(first + _SETS_PER_CALL, len(nodes))
        if not (room := insert_sets(sets, groups, edges, nodes, first, last, room)):
            return False
    return True


def find_redundant(
    sets: Csr, scores: Floats, threads: Threads, groups: Codes | None = None
) -> Flags:
    """For each set, whether a smaller one of its group lies within it and scores as high.

    No set is empty, and all list their items in one order.
    """
    groups = np.zeros(sets.row_count, np.uint32) if groups is None else groups
    trie = build_trie(sets, groups)
    score_at = np.full(len(trie.edges), -np.inf)
    np.maximum.at(score_at, trie.nodes, scores)
    found = np.zeros(sets.row_count, np.bool_)

    def mark(part: slice) -> None:
        walk = trie.new_walk()
        mark_redundant(
            sets, groups, scores, trie.edges, score_at, part.start, part.stop, walk, found
        )

    threads.map(mark, threads.slices(sets.row_count, least=5000, most=20_000))
    return found
