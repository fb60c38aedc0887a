"""Finds the best few of many cells, with vector compares in place of branches.

A *grade* is a 32-bit integer that orders as its float does, and is `NOTHING` for zero. A *key*
holds a grade above a column. No two keys are equal, and of equal grades the smaller column wins.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from orework.kernels.arrays import Array, Codes, Ints, signed, unsigned
from orework.kernels.bits import lanes_of, lowest_bit
from orework.kernels.jit import inlined, subroutine

# Cells are compared this many at a time, so every array of them is padded to a multiple.
SPAN = 64
NOTHING = -(1 << 31)

_LOW_HALF = (1 << 32) - 1


@intrinsic  # type: ignore[untyped-decorator]
def _at_least(_: Any, array: Any, start: Any, threshold: Any) -> Any:
    """A bit for each of the integers `array[start : start + SPAN]` that is at least `threshold`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        span = lanes_of(context, builder, array, arguments[0], word(0), SPAN)(arguments[1])
        cells = builder.load(span, align=4)
        narrow = context.cast(builder, arguments[2], types.int64, array.dtype)
        first = builder.insert_element(cells.type(None), narrow, word(0))
        thresholds = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), SPAN)(None))
        return builder.bitcast(builder.icmp_signed(">=", cells, thresholds), word)

    return types.int64(array, types.int64, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def _bit_count(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), build


@inlined
def padded(count: int) -> int:
    """The next multiple of `SPAN`."""
    return (count + SPAN - 1) & -SPAN


@inlined
def grade_of(value: Any) -> Any:
    """The grade of a 32-bit float."""
    bits = np.float32(value).view(np.int32)
    return np.int32(NOTHING) if value == 0 else _flip_negative(bits)


@inlined
def value_of(key: int) -> Any:
    """The float that a key holds."""
    return np.int32(_flip_negative(np.int32(key >> 32))).view(np.float32)


@inlined
def column_of(key: int) -> int:
    """The column that a key holds."""
    return _LOW_HALF - (key & _LOW_HALF)


@inlined
def _flip_negative(bits: Any) -> Any:
    return np.int32(bits ^ 0x7FFF_FFFF) if bits < 0 else bits


@subroutine
def find_threshold(values: Array, count: int, wanted: int, low: int) -> int:
    """A threshold of `low` or more that `wanted` values reach, and as few others as ties allow."""
    high = values[0]
    for index in range(unsigned(count)):
        high = max(high, values[index])
    top = signed(high)
    while low < top:
        middle, reached = (low | top) - ((low ^ top) >> 1), 0  # The mean, without an overflow.
        for start in range(0, count, SPAN):
            reached += _bit_count(_at_least(values, start, middle))
        if reached == wanted:
            return middle
        low, top = (middle, top) if reached > wanted else (low, middle - 1)
    return low


@subroutine
def take_keys(
    grades: Array, count: int, columns: Codes, threshold: int, most: int, keys: Ints
) -> int:
    """List the keys of the grades that reach the threshold, and set all grades to zero.

    With no `columns`, a grade's position is its column. Returns the number of keys.
    """
    found, ties_can_win = 0, True
    for start in range(0, count, SPAN):
        reached = _at_least(grades, start, threshold)
        while reached:
            cell = unsigned(start + lowest_bit(reached))
            reached &= reached - 1
            column = signed(columns[cell]) if len(columns) else signed(cell)
            keys[unsigned(found)] = signed(grades[cell]) << 32 | _LOW_HALF - column
            found += 1
        for lane in range(SPAN):
            grades[unsigned(start + lane)] = 0
        if ties_can_win and found >= most and not len(columns):
            # Later columns lose every tie, and a huge history brings ties by the thousand.
            threshold, ties_can_win = threshold + 1, False
    return found


@subroutine
def keep_best(keys: Ints, count: int, most: int) -> None:
    """Move the `most` greatest of more than `most` keys to the front."""
    least = keys[0]
    for index in range(unsigned(count)):
        least = min(least, keys[index])
    for index in range(unsigned(count), unsigned(padded(count))):
        keys[index] = least
    threshold, kept = find_threshold(keys, padded(count), most, least), unsigned(0)
    for index in range(unsigned(count)):
        key = keys[kept] = keys[index]
        kept += unsigned(key >= threshold)


@subroutine
def sort_falling(keys: Ints, count: int) -> None:
    """Shell's sort, which for a list of the usual length is an insertion sort."""
    gap = 1
    while gap * 12 < count:
        gap = 3 * gap + 1
    while gap:
        for index in range(gap, count):
            key, place = keys[unsigned(index)], index
            while place >= gap and keys[unsigned(place - gap)] < key:
                keys[unsigned(place)] = keys[unsigned(place - gap)]
                place -= gap
            keys[unsigned(place)] = key
        gap //= 3
