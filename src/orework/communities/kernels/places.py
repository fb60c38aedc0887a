"""Finds the places of codes among a shard's own, by a bitset of a quarter of a byte a code.

Each word of the index has a bit for each of 32 codes, and above those the number of bits before.
"""

from orework.kernels.arrays import Codes, Ints, signed, unsigned
from orework.kernels.bits import prefetch
from orework.kernels.jit import inlined, kernel

_LOOK_AHEAD = 32


@kernel
def index_codes(codes: Codes, index: Ints) -> None:
    """Enter ascending codes in an index of zeros."""
    for place, code in enumerate(codes):
        word = index[unsigned(code >> 5)]
        index[unsigned(code >> 5)] = (word if word else place << 32) | 1 << (code & 31)


@kernel
def find_places(codes: Codes, index: Ints, missing: int, places: Codes) -> None:
    """The place of each code, or `missing` if it was not entered."""
    for at, code in enumerate(codes):
        prefetch(index, signed(codes[unsigned(min(at + _LOOK_AHEAD, len(codes) - 1))] >> 5))
        word, bit = index[unsigned(code >> 5)], 1 << (code & 31)
        place = (word >> 32) + _count_bits(word & (bit - 1))
        places[at] = place if word & bit else missing


@inlined
def _count_bits(word: int) -> int:
    word -= word >> 1 & 0x5555_5555
    word = (word & 0x3333_3333) + (word >> 2 & 0x3333_3333)
    return ((word + (word >> 4)) & 0x0F0F_0F0F) * 0x0101_0101 >> 24 & 0xFF
