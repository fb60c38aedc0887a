"""Small steps on many sets of items at once."""

from collections.abc import Sequence

import numpy as np

from orework.kernels.arrays import Array, Csr, Flags, Ints, offsets_of, ranges


def sizes(sets: Csr, chosen: Ints | None = None) -> Ints:
    """The number of items in each set, or in each of those with these indexes."""
    if chosen is None:
        return np.diff(sets.offsets)
    return sets.offsets[1:].take(chosen) - sets.offsets.take(chosen)


def take(sets: Csr, chosen: Ints) -> Csr:
    """The sets with these indexes."""
    lengths = sizes(sets, chosen)
    return Csr(offsets_of(lengths), sets.values[ranges(sets.offsets[chosen], lengths)])


def where(sets: Csr, is_wanted: Flags) -> Csr:
    """Each set, cut down to the wanted items."""
    is_kept = is_wanted.take(sets.values)
    return Csr(offsets_of(is_kept)[sets.offsets], sets.values.compress(is_kept))


def totals(sets: Csr, amounts: Array) -> Array:
    """For each set, none of them empty, the sum of its items' amounts."""
    return np.add.reduceat(amounts.take(sets.values), sets.offsets[:-1])


def concatenate(parts: Sequence[Csr]) -> Csr:
    """The sets of all parts."""
    lengths = np.concatenate([sizes(part) for part in parts])
    return Csr(offsets_of(lengths), np.concatenate([part.values for part in parts]))
