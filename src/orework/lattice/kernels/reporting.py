"""Writes what a node of the search has found, as families."""

from orework.kernels.arrays import Struct, signed, unsigned
from orework.kernels.jit import inlined, subroutine
from orework.lattice.kernels import state
from orework.lattice.kernels.families import measure
from orework.lattice.kernels.nodes import lacks
from orework.lattice.kernels.rows import END
from orework.lattice.kernels.state import MAXIMAL, RULES, Arenas, Query, Scratch


@inlined
def report(node: Struct, query: Query, arenas: Arenas, scratch: Scratch) -> bool:
    """Write the node's families, if there is room."""
    status, size = scratch.status[0], node.set_end - node.set_start
    most = node.end - node.first + node.perfect if query.target == RULES else 1
    if lacks(scratch, state.HEADS, arenas.heads, status.heads + most):
        return False
    if lacks(scratch, state.ITEMS, arenas.items, status.items + most * size):
        return False
    if query.target == RULES:
        _report_rules(node, query, arenas, status)
    elif query.target != MAXIMAL or node.first == node.end:
        _write_family(node, signed(END), node.count, False, query, arenas, status)
    return True


@subroutine
def _report_rules(node: Struct, query: Query, arenas: Arenas, status: Struct) -> None:
    for candidate in arenas.candidates[node.first : node.end]:
        code = signed(query.codes[candidate.item])
        # Division rounds correctly, so 4 of 5 gives the very float that 0.8 does.
        if candidate.count / node.count >= query.confidences[code] and query.consequents[code]:
            _write_family(node, code, candidate.count, False, query, arenas, status)
    for member in arenas.trail[node.set_start : node.set_end]:
        code = signed(member >> 1)
        if member & 1 and query.confidences[code] <= 1 and query.consequents[code]:
            _write_family(node, code, node.count, True, query, arenas, status)


@inlined
def _write_family(
    node: Struct,
    consequent: int,
    count: int,
    is_member: bool,
    query: Query,
    arenas: Arenas,
    status: Struct,
) -> None:
    size, perfect = node.set_end - node.set_start - is_member, node.perfect - is_member
    sets, _ = measure(size, perfect, query.sizes)
    if sets:
        head = arenas.heads[status.heads]
        head.size, head.perfect, head.consequent = size, perfect, consequent
        head.count, head.cover = count, node.count
        cell = unsigned(status.items)
        for member in arenas.trail[node.set_start : node.set_end]:
            if member >> 1 != consequent:
                arenas.items[cell] = member
                cell += unsigned(1)
        status.heads, status.items = status.heads + 1, status.items + size
        status.sets += sets
