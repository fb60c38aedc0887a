"""An action rule is a pair of terms: what the rows hold before, and what they would hold after.

The after-term tests every attribute that the before-term does. Where the two agree, the rule has a
condition; where they differ, a change; and where only the after-term tests, an open change.
"""

import math
from typing import NamedTuple

from orework.actions.kernels.measures import g_statistic
from orework.kernels.arrays import Codes, Csr, Floats, Ints, signed
from orework.kernels.jit import inlined, kernel

OPEN = -1


class Terms(NamedTuple):
    """Terms, each found for one class.

    Attributes:
        sets: The ascending items of each.
        classes: The item of the class that it was found for.
        hits: Its rows of that class.
        cover: All its rows.
        desired: Its rows of the desired class.
    """

    sets: Csr
    classes: Codes
    hits: Ints
    cover: Ints
    desired: Ints


class Pairs(NamedTuple):
    """For each rule, the index of its two terms."""

    before: Ints
    after: Ints


class Atoms(NamedTuple):
    """The conditions and changes, numbered.

    Attributes:
        attribute_of: Each item's attribute.
        rows: The atom from item u to item v is `rows[u] + v`. With u = v it is a condition.
        opens: For each item, the open change to it.
        before: Each atom's item before, or `OPEN`.
        after: Each atom's item after.
        costs: Each atom's cost. It is infinite if no rule may hold the atom.
    """

    attribute_of: Codes
    rows: Ints
    opens: Ints
    before: Ints
    after: Ints
    costs: Floats


@kernel
def cross(before: Ints, starts: Ints, lengths: Ints, after: Codes, pairs: Pairs) -> None:
    """Pair each `before[i]` with `lengths[i]` of `after`, from `starts[i]` on."""
    used = 0
    for index in range(len(before)):
        for partner in after[starts[index] : starts[index] + lengths[index]]:
            pairs.before[used], pairs.after[used] = before[index], partner
            used += 1


@kernel
def filter_pairs(
    pairs: Pairs, terms: Terms, atoms: Atoms, min_confidence: float, min_g: float
) -> tuple[int, int]:
    """Move the pairs that pass to the front.

    Returns how many are confident rules with allowed changes, and how many of those have the
    G statistic too. Any rule reaches 0.
    """
    items, tried, kept = terms.sets.values, 0, 0
    for index in range(len(pairs.before)):
        before, after = pairs.before[index], pairs.after[index]
        hits = float(terms.hits[before]) * terms.hits[after]
        if hits < min_confidence * terms.cover[before] * terms.cover[after]:
            continue
        if not _is_allowed(items[span(terms.sets, before)], items[span(terms.sets, after)], atoms):
            continue
        tried += 1
        counts = terms.desired[before], terms.cover[before], terms.hits[after], terms.cover[after]
        if min_g == 0 or (min_g < math.inf and g_statistic(*counts) >= min_g):
            pairs.before[kept], pairs.after[kept] = before, after
            kept += 1
    return tried, kept


@kernel
def write_atoms(pairs: Pairs, sets: Csr, atoms: Atoms, out: Codes) -> None:
    """Write each rule's atoms, one for each item of its after-term."""
    used = 0
    for index in range(len(pairs.before)):
        before, place = sets.values[span(sets, pairs.before[index])], 0
        for item in sets.values[span(sets, pairs.after[index])]:
            atom, place = _next_atom(before, place, item, atoms)
            out[used] = atom
            used += 1


@inlined
def span(sets: Csr, index: int) -> slice:
    """Where one of the sets lies. An inlined function cannot return a part of an array."""
    return slice(sets.offsets[index], sets.offsets[index + 1])


@inlined
def _next_atom(before: Codes, place: int, item: int, atoms: Atoms) -> tuple[int, int]:
    """The atom that leads to this item, and the next place in the before-term."""
    if place < len(before) and atoms.attribute_of[before[place]] == atoms.attribute_of[item]:
        return atoms.rows[before[place]] + signed(item), place + 1
    return atoms.opens[item], place


@inlined
def _is_allowed(before: Codes, after: Codes, atoms: Atoms) -> bool:
    cost, changes, place = 0.0, 0, 0
    for item in after:
        atom, place = _next_atom(before, place, item, atoms)
        cost += atoms.costs[atom]
        changes += atoms.before[atom] != item
    return changes > 0 and cost < math.inf
