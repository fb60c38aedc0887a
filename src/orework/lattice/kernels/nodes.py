"""Builds up one node of the search: its set, and its candidates."""

from orework.kernels.arrays import Codes, Struct, Structs, signed
from orework.kernels.jit import inlined
from orework.lattice.kernels.state import ALL, RULES, Arenas, Query, Scratch


@inlined
def lacks(scratch: Scratch, arena: int, array: Structs, length: int) -> bool:
    """Whether an arena is shorter than this, in which case Python is told what it needs."""
    if len(array) < length:
        scratch.needs[arena] = length
    return len(array) < length


@inlined
def open_node(
    parent: Struct, top: Struct, node: Struct, chosen: Struct, query: Query, arenas: Arenas
) -> None:
    """Start a node whose set is the parent's with the chosen candidate, stacked on `top`."""
    node.count, node.perfect = chosen.count, parent.perfect
    node.first = node.next = node.end = top.end
    node.width, node.path = parent.width, parent.path + parent.width
    node.rows_end, node.occurrences_end = parent.rows_end, parent.occurrences_end
    node.set_start = top.set_end
    node.set_end = node.set_start + parent.set_end - parent.set_start + 1
    members = arenas.trail[parent.set_start : parent.set_end]
    _insert(members, 2 * query.codes[chosen.item], arenas.trail[node.set_start :])


@inlined
def _insert(members: Codes, value: int, into: Codes) -> None:
    """Copy sorted `members` with one more value in its place. `into` may start where they do."""
    for place, member in enumerate(members):
        into[place] = min(member, value)
        value = max(member, value)
    into[len(members)] = value


@inlined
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


@inlined
def consider(
    node: Struct, item: int, count: int, start: int, is_own: bool, query: Query, arenas: Arenas
) -> None:
    """Note an item that is frequent with the node's set. Other branches' items come first."""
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


@inlined
def absorb(node: Struct, item: int, query: Query, arenas: Arenas) -> None:
    """Take an item that is in all of the node's rows into its set, in place of a branch."""
    is_perfect = query.target == ALL or query.target == RULES
    arenas.trail[node.set_end] = 2 * query.codes[item] + is_perfect
    node.set_end += 1
    node.perfect += is_perfect


@inlined
def wants_longer_terms(node: Struct, query: Query, arenas: Arenas) -> bool:
    """Whether to extend a set whose only candidates so far are its frequent classes."""
    if node.first == node.end or node.set_end - node.set_start - node.perfect >= query.sizes.most:
        return False
    return not (query.stops_when_certain and arenas.candidates[node.first].count == node.count)


@inlined
def is_worth_descending(node: Struct, query: Query, arenas: Arenas) -> bool:
    size, own = node.set_end - node.set_start, node.end - node.next
    if own == 0 or size - node.perfect >= query.sizes.most or size + own < query.sizes.least:
        return False
    if query.target != RULES or node.next > node.first or node.perfect:
        return True
    for candidate in arenas.candidates[node.next : node.end]:
        if query.consequents[query.codes[candidate.item]]:
            return True
    return False


@inlined
def is_dense(candidates: Structs, count: int) -> bool:
    """Whether counting all pairs costs less with bitsets than by reading rows.

    For one pair, reading rows costs its expected count, and bitsets cost a step for each lane.
    Only counts decide, so the order of the results is the same however the rows were merged.
    """
    total = 0
    for candidate in candidates:
        total += candidate.count
    mean = total / len(candidates)
    return len(candidates) <= 16 or mean * mean / count >= 0.25 + count / 2048


@inlined
def sort_rarest_first(candidates: Structs) -> None:
    """Rare items get the long lists of candidates, which keeps the tree small."""
    for last in range(1, len(candidates)):
        moved = candidates[last]
        item, count, start = moved.item, moved.count, moved.start
        place = last
        while place and candidates[place - 1].count > count:
            candidates[place] = candidates[place - 1]
            place -= 1
        moved = candidates[place]
        moved.item, moved.count, moved.start = item, count, start
