"""Builds up one node of the search: its set, and its candidates."""

from orework.kernels.arrays import Codes, Struct, Structs, signed
from orework.kernels.jit import helper
from orework.lattice.kernels.state import (
    ALL,
    RULES,
    Arenas,
    Query,
    Scratch,
)


@helper
def lacks(scratch: Scratch, arena: int, array: Structs, length: int) -> bool:
    """Whether an arena is shorter than this, in which case Python is told what it needs."""
    if len(array) < length:
        scratch.needs[arena] = length
    return len(array) < length


@helper
def open_node(parent: Struct, node: Struct, chosen: Struct, query: Query, arenas: Arenas) -> None:
    """Start a node whose set is the parent's with the chosen candidate, above it on the stack."""
    node.count, node.optional = chosen.count, parent.optional
    node.first = node.next = node.end = parent.end
    node.width, node.path = parent.width, parent.path + parent.width
    node.rows_end, node.occurrences_end = parent.rows_end, parent.occurrences_end
    node.set_start = parent.set_end
    node.set_end = node.set_start + parent.set_end - parent.set_start + 1
    members = arenas.trail[parent.set_start : parent.set_end]
    _insert(members, 2 * query.codes[chosen.item], arenas.trail[node.set_start :])


@helper
def _insert(members: Codes, value: int, into: Codes) -> None:
    """Copy sorted `members` with one more value in its place. `into` may start where they do."""
    for place, member in enumerate(members):
        into[place] = min(member, value)
        value = max(member, value)
    into[len(members)] = value


@helper
def sort_in(members: Codes, sorted_count: int) -> None:
    """Sort in the members that were appended: by insertion, or if many by Shell's method."""
    if len(members) - sorted_count < 32:
        for last in range(sorted_count, len(members)):
            _insert(members[:last], signed(members[last]), members)
        return
    gap = 1
    while gap < len(members) // 9:
        gap = 3 * gap + 1
    while gap:
        for last in range(gap, len(members)):
            value, place = members[last], last
            while place >= gap and members[place - gap] > value:
                members[place] = members[place - gap]
                place -= gap
            members[place] = value
        gap //= 3


@helper
def consider(
    node: Struct, item: int, count: int, start: int, is_own: bool, query: Query, arenas: Arenas
) -> None:
    """Note an item that is frequent with the node's set. Watched items must come first."""
    if count == node.count:
        if is_own:
            absorb(node, item, query, arenas)
            return
        if query.target != RULES:
            # Every set of this branch has a superset with the same count.
            node.count = 0
    candidate = arenas.candidates[node.end]
    candidate.item, candidate.count, candidate.start = item, count, start
    is_kept = is_own or query.consequents[query.codes[item]]
    node.end += is_kept
    node.next += is_kept & (not is_own)


@helper
def absorb(node: Struct, item: int, query: Query, arenas: Arenas) -> None:
    """Take an item that is in all of the node's rows into its set, in place of a branch."""
    is_optional = query.target == ALL or query.target == RULES
    arenas.trail[node.set_end] = 2 * query.codes[item] + is_optional
    node.set_end += 1
    node.optional += is_optional
