"""The steps of one Apriori pass: join, prune, count."""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Csr, Ints, signed, unsigned
from orework.kernels.jit import inlined, kernel, subroutine
from orework.lattice.kernels.counting import Bitsets, count_in_bitsets
from orework.lattice.kernels.rows import END, bitset_width, set_row_bits
from orework.lattice.kernels.selection import Batch, Selection, project_rows
from orework.lattice.kernels.state import Database


class Level(NamedTuple):
    """The frequent sets of one size, in ascending order.

    Attributes:
        sets: A row of items for each set.
        subsets: `subsets[s, j]` is where set s without its j-th item stands in the level before.
        siblings: Row p has the last items of the sets that begin with set p of the level before.
            As the sets are sorted, `siblings.values[s]` is the last item of set s.
    """

    sets: Codes
    subsets: Codes
    siblings: Csr


class Indexed(NamedTuple):
    """Some baskets, with each item's occurrences at `offsets[item] : offsets[item + 1]`."""

    database: Database
    offsets: Ints


@kernel
def join(level: Level, first: int, last: int, lengths: Ints, items: Codes) -> int:
    """For sets first..last, list the items that extend each to a candidate. Returns their number.

    Set s and item x make a candidate if each subset of s, with x added, is frequent. For the subset
    without the last item, that is the prefix join; for the others, it is the pruning. Each is one
    sorted row of `siblings`, so the candidates are the intersection of these rows.
    """
    offsets, values = level.siblings
    used = 0
    for index in range(first, last):
        subsets = level.subsets[index]
        source, shortest = subsets[-1], values[index + 1 : offsets[subsets[-1] + 1]]
        for subset in subsets[:-1]:
            if offsets[subset + 1] - offsets[subset] < len(shortest):
                source, shortest = subset, values[offsets[subset] : offsets[subset + 1]]
        kept = items[used : used + len(shortest)]
        for place in range(len(kept)):
            kept[place] = shortest[place]
        for subset in subsets:
            if subset != source:
                kept = kept[: _keep_those_in(level.siblings, subset, kept)]
        lengths[index] = len(kept)
        used += len(kept)
    return used


@inlined
def _keep_those_in(rows: Csr, row: int, items: Codes) -> int:
    """Move the items that this row has to the front, and return their number."""
    kept = 0
    for item in items:
        items[kept] = item
        kept += _find(rows, row, item) >= 0
    return kept


@inlined
def _find(rows: Csr, row: int, item: int) -> int:
    """Where the item stands in this sorted row, or -1."""
    low, length = unsigned(rows.offsets[row]), rows.offsets[row + 1] - rows.offsets[row]
    while length > 1:
        half = length // 2
        low += unsigned(half if rows.values[low + unsigned(half)] <= item else 0)
        length -= half
    return signed(low) if length and rows.values[low] == item else -1


@kernel
def grow(level: Level, first: int, last: int, grown: Level) -> None:
    """Fill in the sets and subsets of the next level that begin with sets first..last."""
    size = level.sets.shape[1]
    for parent in range(first, last):
        for index in range(grown.siblings.offsets[parent], grown.siblings.offsets[parent + 1]):
            item = grown.siblings.values[index]
            for place in range(size):
                grown.sets[index, place] = level.sets[parent, place]
                grown.subsets[index, place] = _find(
                    level.siblings, level.subsets[parent, place], item
                )
            grown.sets[index, size], grown.subsets[index, size] = item, parent


@kernel
def count_pairs(run: Indexed, first: int, last: int, candidates: Csr, counts: Codes) -> None:
    """Count the pairs that begin with items first..last. Every pair is a candidate, in order."""
    rows, occurrences = run.database
    for item in range(first, last):
        before = candidates.offsets[item] - item - 1
        for row in occurrences[run.offsets[item] : run.offsets[item + 1]]:
            cell = row + 1
            while rows[cell] != item:
                cell += 1
            while rows[cell + 1] != END:
                cell += 1
                counts[before + rows[cell]] += rows[row]


class Scratch(NamedTuple):
    """One thread's memory for `count_projected`. `homes` is all zero between first items."""

    rows: Codes
    words: Ints
    paths: Ints
    homes: Ints
    used_items: Codes
    batch: Batch
    free_bits: Ints


@kernel
def count_projected(
    run: Indexed,
    sets: Codes,
    first: int,
    last: int,
    candidates: Csr,
    counts: Codes,
    scratch: Scratch,
) -> None:
    """Count the candidates of sets first..last in bitsets of only the rows of their first item."""
    rows, occurrences = run.database
    while first < last:
        root, stop = sets[first, 0], first
        while stop < last and sets[stop, 0] == root:
            stop += 1
        chosen = occurrences[run.offsets[root] : run.offsets[root + 1]]
        if len(chosen) and candidates.offsets[stop] > candidates.offsets[first]:
            weight = 0
            for row in chosen:
                weight += rows[row]
            stride = bitset_width(len(chosen), weight)
            used = _give_homes(sets, first, stop, candidates, stride, scratch)
            whole = Selection(rows, chosen, signed(END))
            end = project_rows(whole, scratch.homes, scratch.batch, scratch.rows, signed(0))
            for word in range((used + 1) * stride):
                scratch.words[word] = 0
            width = set_row_bits(
                scratch.rows, 0, end, scratch.homes, scratch.words, scratch.free_bits
            )
            bitsets = Bitsets(scratch.words, scratch.homes, width)
            count_in_bitsets(
                bitsets, signed(1), sets, first, stop, candidates, counts, scratch.paths
            )
            for item in scratch.used_items[:used]:
                scratch.homes[item] = 0
        first = stop


@subroutine
def _give_homes(
    sets: Codes, first: int, last: int, candidates: Csr, stride: int, scratch: Scratch
) -> int:
    """Find a place for the bitset of each item that these sets' candidates need."""
    used = 0
    for index in range(first, last):
        extensions = candidates.values[candidates.offsets[index] : candidates.offsets[index + 1]]
        if len(extensions):
            used = _house(sets[index, 1:], used, stride, scratch)
            used = _house(extensions, used, stride, scratch)
    return used


@inlined
def _house(items: Codes, used: int, stride: int, scratch: Scratch) -> int:
    for item in items:
        if not scratch.homes[item]:
            scratch.used_items[used] = item
            used += 1
            scratch.homes[item] = used * stride
    return used
