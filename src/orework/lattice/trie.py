"""Builds the trie that `kernels.trie` walks."""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Codes, Csr, Ints
from orework.lattice.kernels.trie import Walk, insert_sets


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
    while not insert_sets(sets, groups, edges := np.full(length, -1), nodes):
        length *= 2
    return Trie(edges, nodes, int(np.diff(sets.offsets).max(initial=0)))
