"""Depth-first search of the lattice of frequent sets.

Each set is reached once, from its rarest item. At each node the search counts the candidates that
may extend the set: by reading the set's rows while they are sparse, and with bitsets once they are
dense. For all but plain itemsets it also counts the items that other branches own, as LCM's closure
check does. Whether a set is closed or maximal, and which rules it implies, is then known on the
spot, so that no root's search needs another's results.
"""

from orework.kernels.arrays import Struct, signed, unsigned
from orework.kernels.bits import count_common, intersect
from orework.kernels.jit import inlined, kernel, subroutine
from orework.kernels.sorter import add, drain
from orework.lattice.kernels import state
from orework.lattice.kernels.nodes import (
    absorb,
    consider,
    is_worth_descending,
    lacks,
    open_node,
    sort_in,
    sort_rarest_first,
    wants_longer_terms,
)
from orework.lattice.kernels.projection import project
from orework.lattice.kernels.reporting import report
from orework.lattice.kernels.rows import END
from orework.lattice.kernels.selection import Selection, tally_rows
from orework.lattice.kernels.state import (
    ALL,
    MAXIMAL,
    RULES,
    WORK_PER_CALL,
    WORK_PER_NODE,
    Arenas,
    Database,
    Query,
    Scratch,
)

_READS_PER_NODE = 256
_RANDOM_FACTOR = 6_364_136_223_846_793_005  # Knuth's, for a linear generator of 64 bits.


@kernel
def advance(
    database: Database, query: Query, arenas: Arenas, scratch: Scratch, descent: bool | None
) -> bool:
    """Search on for a few milliseconds, or until an arena is too short. Returns whether done.

    `descent` is None if no node lies below the roots, and else True. Numba drops the branches that
    test an argument for None, so a search for pairs compiles in half the time.
    """
    status, work = scratch.status[0], 0
    while work < WORK_PER_CALL:
        parent = scratch.nodes[status.depth]
        if status.depth == 0 and parent.next == parent.last:
            return True
        if parent.next == parent.end:
            status.depth -= 1
        elif arenas.candidates[parent.next].count < query.min_count or _skips(status, query):
            parent.next += 1
        else:
            sets, visits = status.sets, status.nodes
            spent = _visit(database, query, arenas, scratch, descent)
            if spent < 0:
                break
            parent.sets_below += status.sets - sets
            parent.visits_below += status.nodes - visits
            work += spent + WORK_PER_NODE
    return False


@inlined
def _skips(status: Struct, query: Query) -> bool:
    """Whether a probe leaves out the next node. A visit that is made again is drawn again."""
    if query.chance == 1:
        return False
    status.random = status.random * _RANDOM_FACTOR + 1
    return bool((status.random >> 32) & 0xFFFF_FFFF >= query.chance * 2.0**32)


@inlined
def _visit(
    database: Database, query: Query, arenas: Arenas, scratch: Scratch, descent: bool | None
) -> int:
    """Add the parent's next candidate to its set, report the new node, and descend into it.

    Returns the work done, or -1 if an arena is too short. In that case only the memory above the
    top of the stack has changed, so the visit can be made again.
    """
    status = scratch.status[0]
    parent, node = scratch.nodes[status.depth], scratch.nodes[status.depth + 1]
    chosen = arenas.candidates[parent.next]
    item_count = len(query.codes)
    if lacks(scratch, state.CANDIDATES, arenas.candidates, parent.end + item_count + 1):
        return -1
    if lacks(scratch, state.TRAIL, arenas.trail, parent.set_end + item_count + 1):
        return -1
    open_node(parent, parent, node, chosen, query, arenas)

    source = database if status.depth == 0 else Database(arenas.rows, arenas.occurrences)
    starts = source.occurrences[chosen.start : 0 if parent.width else chosen.stop]
    rows = Selection(source.rows, starts, chosen.item if query.target == ALL else signed(END))
    if query.target == ALL and status.depth + 1 == query.sizes.most:
        work = 0
    elif descent is not None and parent.width:
        work = _count_in_bitsets(parent, node, chosen, query, arenas)
    else:
        work = _count_in_rows(rows, node, chosen, query, arenas, scratch)

    if node.count:
        descends = False
        if descent is not None and is_worth_descending(node, query, arenas):
            if not parent.width and not project(rows, work, node, arenas, scratch):
                return -1
            descends = True
            if node.width:
                sort_rarest_first(arenas.candidates[node.next : node.end])
                descends = query.target != MAXIMAL or not _take_all_if_frequent(node, query, arenas)
        sort_in(arenas.trail[node.set_start : node.set_end], parent.set_end - parent.set_start + 1)
        if not report(node, query, arenas, scratch):
            return -1
        status.depth += descends
    parent.next += 1
    # A node that reads many rows counts for as many as would take its time.
    status.nodes += 1 if parent.width else 1 + work // _READS_PER_NODE
    return work


@inlined
def _count_in_bitsets(
    parent: Struct, node: Struct, chosen: Struct, query: Query, arenas: Arenas
) -> int:
    words = arenas.words
    intersect(words, chosen.start, words, parent.path, node.path, node.width)
    first = parent.next + 1 if query.target == ALL else parent.first
    if query.are_classes:
        first = parent.next if _count_classes(parent, node, query, arenas) else parent.end
    path, width, own, least = node.path, node.width, parent.next, query.min_count
    # Whether a sibling is frequent cannot be predicted, so the list is made with no branch.
    candidates, listed = arenas.candidates, unsigned(node.end)
    for index in range(first, parent.end):
        count = count_common(words, candidates[unsigned(index)].start, words, path, width)
        candidates[listed].item, candidates[listed].count = index, count
        listed += unsigned((count >= least) & (index != own))
        if (index < own) & (count == node.count) & (query.target != RULES):
            break  # The set is not closed.
    for frequent in candidates[node.end : listed]:
        index = frequent.item
        sibling = candidates[unsigned(index)]
        consider(node, sibling.item, frequent.count, sibling.start, index > own, query, arenas)
    return signed((parent.end - first + 2) * (node.width // 16 + 2))


@subroutine
def _count_classes(parent: Struct, node: Struct, query: Query, arenas: Arenas) -> bool:
    """Count the classes, which lead the candidates. Returns whether longer sets are wanted."""
    for sibling in arenas.candidates[parent.first : parent.next]:
        if not query.consequents[query.codes[sibling.item]]:
            break
        count = count_common(arenas.words, sibling.start, arenas.words, node.path, node.width)
        checked = arenas.candidates[node.end]
        checked.item, checked.count, checked.start = sibling.item, count, sibling.start
        node.next = node.end = node.end + (count >= query.min_count)
    return wants_longer_terms(node, query, arenas)


@subroutine
def _count_in_rows(
    rows: Selection, node: Struct, chosen: Struct, query: Query, arenas: Arenas, scratch: Scratch
) -> int:
    tally, touched = scratch.tally, scratch.touched
    distinct, read = tally_rows(rows, query.min_count, scratch.batch, tally, touched)
    # Sorted, so that the order of the results does not depend on the order of the rows.
    for item in touched[:distinct]:
        add(scratch.sorter, item)
    for place in range(drain(scratch.sorter, touched, 0) - 1, -1, -1):
        item = signed(touched[place])
        if node.count and item != chosen.item:
            consider(node, item, tally[item], 0, item < chosen.item, query, arenas)
        tally[item] = 0
    return read


@subroutine
def _take_all_if_frequent(node: Struct, query: Query, arenas: Arenas) -> bool:
    """If the set stays frequent with all its candidates, skip to that: no other can be maximal."""
    own, words, width = arenas.candidates[node.next : node.end], arenas.words, node.width
    if len(own) < 2:
        return False
    joint, count = node.path + width, 0
    intersect(words, own[0].start, words, node.path, joint, width)
    for candidate in own[1:]:
        count = count_common(words, candidate.start, words, joint, width)
        if count < query.min_count:
            return False
        intersect(words, candidate.start, words, joint, joint, width)
    for candidate in arenas.candidates[node.first : node.next]:
        if count_common(words, candidate.start, words, joint, width) >= query.min_count:
            return True
    for candidate in own:
        absorb(node, candidate.item, query, arenas)
    node.count, node.next, node.end = count, node.first, node.first
    return True
