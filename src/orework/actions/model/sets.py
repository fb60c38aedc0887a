"""Small steps on many sets of items at once."""

from collections.abc import Sequence

import numpy as np

from orework import memory
from orework.actions.kernels.sets import DROPPED, encode_sets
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


def encode(sets: Csr, codes: Array | None = None) -> tuple[Ints, Csr]:
    """Each set's number among the distinct sets, and those in the order of their first appearance.

    With `codes`, each item stands for its code, and is left out if that is negative.
    """
    codes = np.arange(sets.values.max(initial=0) + 1) if codes is None else codes
    codes = np.where(codes < 0, DROPPED, codes).astype(np.uint32)
    table = np.zeros(2 << sets.row_count.bit_length(), np.uint32)
    room = Csr(np.zeros_like(sets.offsets), memory.empty(len(sets.values), np.uint32))
    numbers = memory.empty(sets.row_count, np.int64)
    offsets = room.offsets[: encode_sets(sets, codes, table, room, numbers) + 1]
    return numbers, Csr(offsets, room.values[: offsets[-1]])


def totals(sets: Csr, amounts: Array) -> Array:
    """For each set, none of them empty, the sum of its items' amounts."""
    return np.add.reduceat(amounts.take(sets.values), sets.offsets[:-1])


def concatenate(parts: Sequence[Csr]) -> Csr:
    """The sets of all parts."""
    lengths = np.concatenate([sizes(part) for part in parts])
    return Csr(offsets_of(lengths), np.concatenate([part.values for part in parts]))
