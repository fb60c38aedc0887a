"""Cuts the rows of a node down to its candidates, for the nodes below it."""

from orework.kernels.arrays import Struct
from orework.kernels.bits import BLOCK, LANE
from orework.kernels.jit import subroutine
from orework.lattice.kernels import state
from orework.lattice.kernels.nodes import is_dense, lacks
from orework.lattice.kernels.rows import bitset_width, list_occurrences, set_row_bits
from orework.lattice.kernels.selection import Selection, project_rows
from orework.lattice.kernels.state import Arenas, Scratch


@subroutine
def project(rows: Selection, read: int, node: Struct, arenas: Arenas, scratch: Scratch) -> bool:
    """Give the node its own copy of its rows, as bitsets or with occurrences, if there is room."""
    candidates, homes = arenas.candidates[node.first : node.end], scratch.tally
    start, as_bits = node.rows_end, is_dense(candidates, node.count)
    stride = bitset_width(len(rows.starts), node.count)
    # Home 0 is never given out: it holds the bitsets' weights, and it marks an item as dropped.
    home = stride if as_bits else node.occurrences_end + 1
    for candidate in candidates:
        candidate.start = home
        home += stride if as_bits else min(candidate.count, len(rows.starts))
    if lacks(scratch, state.ROWS, arenas.rows, start + read + 2 * len(rows.starts) + BLOCK):
        return False
    # After the bitsets come the paths, one for each depth below.
    if as_bits and lacks(scratch, state.WORDS, arenas.words, 2 * home + stride):
        return False
    if not as_bits and lacks(scratch, state.OCCURRENCES, arenas.occurrences, home):
        return False

    for candidate in candidates:
        homes[candidate.item] = candidate.start
    stop = node.rows_end = project_rows(rows, homes, scratch.batch, arenas.rows, start)
    if as_bits:
        node.path = home
        for word in range(home + stride):
            arenas.words[word] = 0 if word < home else -1
        width = set_row_bits(arenas.rows, start, stop, homes, arenas.words, scratch.free_bits)
        node.width = max(width, LANE)  # Even with no row left, as a width says that it is dense.
    else:
        node.occurrences_end = home
        list_occurrences(arenas.rows, start, stop, homes, arenas.occurrences)
    for candidate in candidates:
        candidate.stop, homes[candidate.item] = homes[candidate.item], 0
    return True
