"""Depth-first search of the lattice of frequent sets.

Each set is reached once, from its rarest item. At each node the search counts the candidates that
may extend the set: by reading the set's rows while they are sparse, and with bitsets once they are
dense. For all but plain itemsets it also watches the items that other branches own. Whether a set
is closed or maximal, and which rules it implies, is then known on the spot, so that no root's
search needs another's results.
"""

from orework.kernels.arrays import Struct, Structs, signed, unsigned
from orework.kernels.bits import count_common, intersect
from orework.kernels.jit import helper, kernel, step
from orework.kernels.sorter import add, drain
from orework.lattice.kernels import state
from orework.lattice.kernels.nodes import absorb, consider, lacks, open_node, sort_in
from orework.lattice.kernels.reporting import report
from orework.lattice.kernels.rows import (
    END,
    Selection,
    bitset_width,
    list_occurrences,
    project_rows,
    set_row_bits,
    tally_rows,
)
from orework.lattice.kernels.state import (
    ALL,
    MAXIMAL,
    RULES,
    Arenas,
    Database,
    Query,
    Scratch,
)

# In units of about a nanosecond.
_WORK_PER_CALL = 20_000_000
_WORK_PER_NODE = 50
_READS_PER_NODE = 256


@kernel
def advance(database: Database, query: Query, arenas: Arenas, scratch: Scratch) -> bool:
    """Search on for a few milliseconds, or until an arena is too short. Returns whether done."""
    status, work = scratch.status[0], 0
    while work < _WORK_PER_CALL:
        parent = scratch.nodes[status.depth]
        if status.depth == 0 and parent.next == parent.last_root:
            return True
        if parent.next == parent.end:
            status.depth -= 1
        elif arenas.candidates[parent.next].count < query.min_count:
            parent.next += 1
        else:
            spent = _visit(database, query, arenas, scratch)
            if spent < 0:
                break
            work += spent + _WORK_PER_NODE
    return False


@helper
def _visit(database: Database, query: Query, arenas: Arenas, scratch: Scratch) -> int:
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
    open_node(parent, node, chosen, query, arenas)

    source = database if status.depth == 0 else Database(arenas.rows, arenas.occurrences)
    starts = source.occurrences[chosen.start : 0 if parent.width else chosen.stop]
    rows = Selection(source.rows, starts, chosen.item if query.target == ALL else signed(END))
    if query.target == ALL and status.depth + 1 == query.sizes.most:
        work = 0
    elif parent.width:
        work = _count_in_bitsets(parent, node, chosen, query, arenas)
    else:
        work = _count_in_rows(rows, node, chosen, query, arenas, scratch)

    if node.count:
        descends = _is_worth_descending(node, query, arenas)
        if descends and not parent.width and not _project(rows, work, node, arenas, scratch):
            return -1
        if descends and node.width:
            _sort_rarest_first(arenas.candidates[node.next : node.end])
            if query.target == MAXIMAL:
                descends = not _take_all_if_frequent(node, query, arenas)
        sort_in(arenas.trail[node.set_start : node.set_end], parent.set_end - parent.set_start + 1)
        if not report(node, query, arenas, scratch):
            return -1
        status.depth += descends
    parent.next += 1
    # A node that reads many rows counts for as many as would take its time.
    status.nodes += 1 if parent.width else 1 + work // _READS_PER_NODE
    return work


@helper
def _count_in_bitsets(
    parent: Struct, node: Struct, chosen: Struct, query: Query, arenas: Arenas
) -> int:
    words = arenas.words
    intersect(words, chosen.start, words, parent.path, node.path, node.width)
    first = parent.next + 1 if query.target == ALL else parent.first
    if query.are_classes:
        first = parent.next if _count_classes(parent, node, query, arenas) else parent.end
    path, width, own = node.path, node.width, parent.next
    for index in range(first, parent.end):
        if index != own:
            sibling = arenas.candidates[unsigned(index)]
            count = count_common(words, sibling.start, words, path, width)
            if count >= query.min_count:
                consider(node, sibling.item, count, sibling.start, index > own, query, arenas)
                if not node.count:
                    break
    return signed((parent.end - first + 2) * (node.width // 16 + 2))


@step
def _count_classes(parent: Struct, node: Struct, query: Query, arenas: Arenas) -> bool:
    """Count the classes, which lead the candidates. Returns whether longer sets are wanted."""
    for sibling in arenas.candidates[parent.first : parent.next]:
        if not query.consequents[query.codes[sibling.item]]:
            break
        count = count_common(arenas.words, sibling.start, arenas.words, node.path, node.width)
        watched = arenas.candidates[node.end]
        watched.item, watched.count, watched.start = sibling.item, count, sibling.start
        node.next = node.end = node.end + (count >= query.min_count)
    if node.first == node.end or node.set_end - node.set_start - node.optional >= query.sizes.most:
        return False
    return not (query.stops_when_certain and arenas.candidates[node.first].count == node.count)


@step
def _count_in_rows(
    rows: Selection, node: Struct, chosen: Struct, query: Query, arenas: Arenas, scratch: Scratch
) -> int:
    tally, touched = scratch.tally, scratch.touched
    distinct, read = tally_rows(rows, tally, touched)
    # Sorted, so that the order of the results does not depend on the order of the rows.
    for item in touched[:distinct]:
        if tally[item] >= query.min_count and item != chosen.item:
            add(scratch.sorter, item)
        else:
            tally[item] = 0
    for place in range(drain(scratch.sorter, touched, 0) - 1, -1, -1):
        item = signed(touched[place])
        if node.count:
            consider(node, item, tally[item], 0, item < chosen.item, query, arenas)
        tally[item] = 0
    return read


@helper
def _is_worth_descending(node: Struct, query: Query, arenas: Arenas) -> bool:
    size, own = node.set_end - node.set_start, node.end - node.next
    if own == 0 or size - node.optional >= query.sizes.most or size + own < query.sizes.least:
        return False
    if query.target != RULES or node.next > node.first or node.optional:
        return True
    for candidate in arenas.candidates[node.next : node.end]:
        if query.consequents[query.codes[candidate.item]]:
            return True
    return False


@step
def _project(rows: Selection, read: int, node: Struct, arenas: Arenas, scratch: Scratch) -> bool:
    """Give the node its own copy of its rows, as bitsets or with occurrences, if there is room."""
    candidates, homes = arenas.candidates[node.first : node.end], scratch.tally
    start, is_dense = node.rows_end, _is_dense(candidates, node.count)
    stride = bitset_width(len(rows.starts), node.count)
    # Home 0 is never given out: it holds the bitsets' weights, and it marks an item as dropped.
    home = stride if is_dense else node.occurrences_end + 1
    for candidate in candidates:
        candidate.start = home
        home += stride if is_dense else min(candidate.count, len(rows.starts))
    if lacks(scratch, state.ROWS, arenas.rows, start + read + 2 * len(rows.starts)):
        return False
    # After the bitsets come the paths, one for each depth below.
    if is_dense and lacks(scratch, state.WORDS, arenas.words, 2 * home + stride):
        return False
    if not is_dense and lacks(scratch, state.OCCURRENCES, arenas.occurrences, home):
        return False

    for candidate in candidates:
        homes[candidate.item] = candidate.start
    stop = node.rows_end = project_rows(rows, homes, arenas.rows, start)
    if is_dense:
        node.path = home
        for word in range(home + stride):
            arenas.words[word] = 0 if word < home else -1
        node.width = set_row_bits(arenas.rows, start, stop, homes, arenas.words, scratch.free_bits)
    else:
        node.occurrences_end = home
        list_occurrences(arenas.rows, start, stop, homes, arenas.occurrences)
    for candidate in candidates:
        candidate.stop, homes[candidate.item] = homes[candidate.item], 0
    return True


@helper
def _is_dense(candidates: Structs, count: int) -> bool:
    """Whether counting all pairs costs less with bitsets than by reading rows.

    For one pair, reading rows costs its expected count, and bitsets cost a step for each lane.
    Only counts decide, so the order of the results is the same however the rows were merged.
    """
    total = 0
    for candidate in candidates:
        total += candidate.count
    mean = total / len(candidates)
    return len(candidates) <= 16 or mean * mean / count >= 0.25 + count / 2048


@helper
def _sort_rarest_first(candidates: Structs) -> None:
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


@step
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
