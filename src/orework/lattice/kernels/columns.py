"""Passes over one column of codes."""

from orework.kernels.arrays import Ints, Shorts, unsigned
from orework.kernels.jit import kernel


@kernel
def add_to_keys(codes: Shorts, amounts: Ints, keys: Ints) -> None:
    """Add `amounts[code]` to each row's key."""
    for row in range(len(codes)):
        keys[row] += amounts[codes[row]]


@kernel
def set_column_bits(codes: Shorts, homes: Ints, words: Ints) -> None:
    """Set each row's bit in the bitset at `words[homes[code]:]`."""
    for word in range((len(codes) + 63) // 64):
        bit = 1
        for code in codes[64 * word : 64 * word + 64]:
            words[unsigned(homes[code] + word)] |= bit
            bit <<= 1
