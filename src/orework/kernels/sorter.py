"""Sorts a few distinct codes out of many without comparing them, by way of a two-level bitmap."""

from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Codes, Ints
from orework.kernels.bits import lowest_bit
from orework.kernels.jit import inlined


class Sorter(NamedTuple):
    """A bit for each code, and a bit for each word of those that is not zero."""

    codes: Ints
    words: Ints


def new_sorter(code_count: int) -> Sorter:
    """An empty sorter for codes below `code_count`."""
    return Sorter(
        np.zeros(code_count // 64 + 1, np.int64), np.zeros(code_count // 4096 + 1, np.int64)
    )


@inlined
def add(sorter: Sorter, code: int) -> None:
    """Add a code. Adding it again changes nothing."""
    sorter.codes[code >> 6] |= 1 << (code & 63)
    sorter.words[code >> 12] |= 1 << ((code >> 6) & 63)


@inlined
def drain(sorter: Sorter, into: Codes, position: int) -> int:
    """Move the codes to `into[position:]`, ascending, and return the position after them."""
    for group in range(len(sorter.words)):
        words, sorter.words[group] = sorter.words[group], 0
        while words:
            word = group * 64 + lowest_bit(words)
            words &= words - 1
            codes, sorter.codes[word] = sorter.codes[word], 0
            while codes:
                into[position] = word * 64 + lowest_bit(codes)
                position += 1
                codes &= codes - 1
    return position
