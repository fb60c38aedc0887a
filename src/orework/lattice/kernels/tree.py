"""The two halves of a search whose rows stay in their blocks.

The driver keeps the tree. It makes the choices that `search.advance` makes, from counts that it is
given. Each block follows a guide to the nodes that are asked about, and counts there.
"""

import numpy as np

from orework.kernels.arrays import Codes, Ints, Struct, Structs, signed, struct
from orework.kernels.bits import count_common, intersect
from orework.kernels.jit import inlined, kernel
from orework.lattice.kernels import state
from orework.lattice.kernels.nodes import (
    consider,
    is_dense,
    is_worth_descending,
    lacks,
    open_node,
    sort_in,
    sort_rarest_first,
    wants_longer_terms,
)
from orework.lattice.kernels.projection import project
from orework.lattice.kernels.reporting import report
from orework.lattice.kernels.selection import Selection, tally_rows
from orework.lattice.kernels.state import (
    MAXIMAL,
    WORK_PER_CALL,
    WORK_PER_NODE,
    Arenas,
    Database,
    Query,
    Scratch,
)

# A node to open: the set of node `parent` with the candidate at `chosen`. It needs its count with
# the checked candidates `first:stop` and with its own, `chosen + 1 : end`. These are from `place`
# on. Opening it sets its number of families, and whether it has nodes below it.
ASK = struct(
    parent=np.int64,
    chosen=np.int64,
    first=np.int64,
    stop=np.int64,
    end=np.int64,
    place=np.int64,
    families=np.int64,
    descends=np.bool_,
)

# A candidate in a guide. It is asked about, with the fields of an `ASK`; or its `place` is
# `ON_THE_WAY`, and `first:stop` are the candidates of its node; or it is `UNVISITED`.
STEP = struct(item=np.uint32, first=np.int32, stop=np.int32, end=np.int32, place=np.int32)
ON_THE_WAY, UNVISITED = -1, -2


@kernel
def open_nodes(asks: Structs, counts: Ints, query: Query, arenas: Arenas, scratch: Scratch) -> int:
    """Open and report the first few nodes, until an arena is too short. Returns their number.

    The stack only grows: it keeps each node that has others below it, whose candidates up to
    `last` are to be asked about.
    """
    status, item_count = scratch.status[0], len(query.codes)
    for index, ask in enumerate(asks):
        parent, top = scratch.nodes[ask.parent], scratch.nodes[status.depth]
        if lacks(scratch, state.CANDIDATES, arenas.candidates, top.end + item_count + 1):
            return index
        if lacks(scratch, state.TRAIL, arenas.trail, top.set_end + item_count + 1):
            return index
        node, heads = scratch.nodes[status.depth + 1], status.heads
        open_node(parent, top, node, arenas.candidates[ask.chosen], query, arenas)
        _consider_counts(ask, counts, node, query, arenas)
        if node.count:
            ask.descends = is_worth_descending(node, query, arenas)
            if ask.descends:
                _arrange(node, query, arenas)
            members = arenas.trail[node.set_start : node.set_end]
            sort_in(members, parent.set_end - parent.set_start + 1)
            if not report(node, query, arenas, scratch):
                return index
            ask.families = status.heads - heads
            status.depth += ask.descends
        status.nodes += 1
    return len(asks)


@inlined
def _consider_counts(ask: Struct, counts: Ints, node: Struct, query: Query, arenas: Arenas) -> None:
    checked = ask.stop - ask.first
    for index in range(_length(ask, ask.chosen)):
        if index == checked and query.are_classes and not wants_longer_terms(node, query, arenas):
            break
        if node.count and counts[ask.place + index] >= query.min_count:
            item = arenas.candidates[_sibling(ask, ask.chosen, index)].item
            consider(node, item, counts[ask.place + index], 0, index >= checked, query, arenas)


@inlined
def _arrange(node: Struct, query: Query, arenas: Arenas) -> None:
    """Order the candidates as `advance` does. A width says only that it would use bitsets here."""
    if node.width or is_dense(arenas.candidates[node.first : node.end], node.count):
        node.width = 1
        sort_rarest_first(arenas.candidates[node.next : node.end])
    node.last, at_least = node.end, node.count
    if query.target == MAXIMAL:
        # If the set is sure to be frequent with all candidates from some one on, then that one
        # extends any set below the later ones.
        for index in range(node.end - 1, node.next - 1, -1):
            at_least -= node.count - arenas.candidates[index].count
            if at_least >= query.min_count:
                node.last = index + 1


@inlined
def _length(ask: Struct, chosen: int) -> int:
    """The number of counts that an `ASK` or a `STEP` needs."""
    return signed(ask.stop - ask.first + ask.end - chosen - 1)


@inlined
def _sibling(ask: Struct, chosen: int, index: int) -> int:
    """The candidate that one of those counts is of."""
    beyond = ask.first + index - ask.stop
    return signed(ask.first + index if beyond < 0 else chosen + 1 + beyond)


@kernel
def follow(
    database: Database, guide: Structs, homes: Ints, counts: Codes, arenas: Arenas, scratch: Scratch
) -> bool:
    """Count on for a few milliseconds, or until an arena is too short. Returns whether done.

    The arena has a candidate for each step of the guide. `homes` has the start of each item's
    bitset, for as long as the nodes have a width.
    """
    status, work = scratch.status[0], 0
    while work < WORK_PER_CALL:
        parent, node = scratch.nodes[status.depth], scratch.nodes[status.depth + 1]
        if parent.next == parent.last:
            if status.depth == 0:
                return True
            status.depth -= 1
            continue
        step = guide[parent.next]
        if step.place != UNVISITED:
            node.first, node.next, node.end = step.first, step.first, step.stop
            node.last, node.width, node.path = node.end, parent.width, parent.path + parent.width
            node.rows_end, node.occurrences_end = parent.rows_end, parent.occurrences_end
            if parent.width:
                work += _count_in_bitsets(parent, node, guide, homes, counts, arenas.words)
            else:
                source = Database(arenas.rows, arenas.occurrences) if status.depth else database
                read = _count_in_rows(source, parent.next, node, guide, counts, arenas, scratch)
                if read < 0:
                    break
                for candidate in arenas.candidates[node.first : node.end if node.width else 0]:
                    homes[candidate.item] = candidate.start
                work += read
            status.depth += step.place == ON_THE_WAY
        parent.next += 1
        work += WORK_PER_NODE
    return False


@inlined
def _count_in_bitsets(
    parent: Struct, node: Struct, guide: Structs, homes: Ints, counts: Codes, words: Ints
) -> int:
    step, path, width = guide[parent.next], node.path, node.width
    intersect(words, homes[step.item], words, parent.path, path, width)
    length = 0 if step.place == ON_THE_WAY else _length(step, parent.next)
    for index in range(length):
        home = homes[guide[_sibling(step, parent.next, index)].item]
        counts[step.place + index] = count_common(words, home, words, path, width)
    return signed((length + 2) * (width // 16 + 2))


@inlined
def _count_in_rows(
    source: Database,
    chosen: int,
    node: Struct,
    guide: Structs,
    counts: Codes,
    arenas: Arenas,
    scratch: Scratch,
) -> int:
    """Count, and project if the node is on the way. Returns the work, or -1 for lack of room."""
    step, candidate, tally = guide[chosen], arenas.candidates[chosen], scratch.tally
    starts, length = source.occurrences[candidate.start : candidate.stop], _length(step, chosen)
    if not len(starts):
        node.next = node.last
        return 0
    below = 0
    for index in range(length):
        below = max(below, signed(guide[_sibling(step, chosen, index)].item) + 1)
    rows = Selection(source.rows, starts, below)
    distinct, read = tally_rows(rows, signed(1), scratch.batch, tally, scratch.touched)
    for index in range(length):
        sibling = _sibling(step, chosen, index)
        if step.place == ON_THE_WAY:
            arenas.candidates[sibling].count = tally[guide[sibling].item]
        else:
            counts[step.place + index] = tally[guide[sibling].item]
    for item in scratch.touched[:distinct]:
        tally[item] = 0
    if step.place == ON_THE_WAY:
        node.count = 0
        for row in starts:
            node.count += source.rows[row]
        if not project(rows, read, node, arenas, scratch):
            return -1
    return read + length
