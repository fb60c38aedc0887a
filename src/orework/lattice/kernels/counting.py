"""Counts given sets in bitsets of the rows."""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Csr, Ints
from orework.kernels.bits import count_common, intersect
from orework.kernels.jit import kernel


class Bitsets(NamedTuple):
    """Item i's bitset is at `words[homes[i]:]`."""

    words: Ints
    homes: Ints
    width: int


@kernel
def count_in_bitsets(
    bitsets: Bitsets,
    skipped: int,
    sets: Codes,
    first: int,
    last: int,
    candidates: Csr,
    counts: Codes,
    paths: Ints,
) -> None:
    """Count the candidates of sets first..last, whose first `skipped` items are in every row.

    Neighbouring sets share most of their items, so `paths` keeps a bitset for each prefix.
    """
    words, homes, width = bitsets
    size, before = sets.shape[1], -1
    for word in range(skipped * width, (skipped + 1) * width):
        paths[word] = -1
    for index in range(first, last):
        if candidates.offsets[index] == candidates.offsets[index + 1]:
            continue
        shared = skipped
        while before >= 0 and shared < size and sets[before, shared] == sets[index, shared]:
            shared += 1
        for depth in range(shared, size):
            home, path = homes[sets[index, depth]], depth * width
            intersect(words, home, paths, path, path + width, width)
        for candidate in range(candidates.offsets[index], candidates.offsets[index + 1]):
            home = homes[candidates.values[candidate]]
            counts[candidate] += count_common(words, home, paths, size * width, width)
        before = index
