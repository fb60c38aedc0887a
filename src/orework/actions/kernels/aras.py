"""The steps of ARAS that fit pure terms of the undesired class to schemas."""

from typing import NamedTuple

from orework.actions.kernels.pairs import Pairs, span
from orework.kernels.arrays import Codes, Csr, Flags, Ints
from orework.kernels.jit import inlined, kernel
from orework.lattice.kernels.trie import Walk, find_set, first_subset, next_subset


class Index(NamedTuple):
    """A trie of sets, and for each node the number of its set, or -1."""

    edges: Ints
    number_at: Ints


@kernel
def find_stable_parts(terms: Csr, stable_parts: Index, walk: Walk, found: Pairs) -> int:
    """Pair each term with each schema's stable part that is not empty and lies within it.

    Returns the number of pairs, and writes as many as there is room for.
    """
    used = 0
    for term in range(len(terms.offsets) - 1):
        items = terms.values[span(terms, term)]
        depth = first_subset(stable_parts.edges, 0, items, walk)
        while depth >= 0:
            part = stable_parts.number_at[walk.nodes[depth]]
            if part >= 0 and used < len(found.before):
                found.before[used], found.after[used] = term, part
            used += part >= 0
            depth = next_subset(stable_parts.edges, items, walk, depth)
    return used


@kernel
def fill_schemas(
    pairs: Pairs, sets: Csr, attribute_of: Codes, is_flexible: Flags, goals: Index, scratch: Codes
) -> int:
    """Replace each schema with the after-term that its partner makes of it, and close the gaps.

    That term has the partner's stable tests and the schema's flexible ones. A pair is dropped if
    the term is not among `goals`. Returns the number left.
    """
    kept = 0
    for index in range(len(pairs.before)):
        before, schema = (
            sets.values[span(sets, pairs.before[index])],
            sets.values[span(sets, pairs.after[index])],
        )
        size = _fill(before, schema, attribute_of, is_flexible, scratch)
        node = find_set(goals.edges, scratch[:size]) if size else -1
        if node >= 0 and goals.number_at[node] >= 0:
            pairs.before[kept], pairs.after[kept] = pairs.before[index], goals.number_at[node]
            kept += 1
    return kept


@inlined
def _fill(
    before: Codes, schema: Codes, attribute_of: Codes, is_flexible: Flags, scratch: Codes
) -> int:
    """The after-term's size, or 0 unless the schema changes every flexible test of `before`."""
    place = 0
    while not is_flexible[before[place]]:  # Stable items come first, and one item is flexible.
        scratch[place] = before[place]
        place += 1
    size = place
    for item in schema:
        if is_flexible[item]:
            if place < len(before) and attribute_of[before[place]] == attribute_of[item]:
                if before[place] == item:
                    return 0
                place += 1
            scratch[size] = item
            size += 1
    return size if place == len(before) else 0
