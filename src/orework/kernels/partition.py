"""Groups values by whole numbers in two passes, each of which writes to few places at a time.

This is a radix partition. The first pass scatters the values into buckets by the high bits of
`key - least`. The second sorts one bucket, which fits in the cache, by the low bits.
Both keep the order of equal keys.
"""

from typing import NamedTuple

from orework.kernels.arrays import Codes, Ints, Shorts, unsigned
from orework.kernels.bits import prefetch
from orework.kernels.jit import kernel

MOST_LOW_BITS = 16


class Buckets(NamedTuple):
    """Values in the order of their buckets, each with the low bits of its key."""

    lows: Shorts
    values: Codes


@kernel
def count_buckets(keys: Ints, least: int, low_bits: int, counts: Ints) -> None:
    """Add one to the count of each key's bucket."""
    for key in keys:
        counts[unsigned((key - least) >> low_bits)] += 1


@kernel
def fill_buckets(
    keys: Ints, values: Codes, least: int, low_bits: int, cursors: Ints, out: Buckets
) -> None:
    """Write each value at its bucket's cursor, and move the cursor on."""
    mask = (1 << low_bits) - 1
    for index in range(len(keys)):
        key = keys[index] - least
        at = cursors[unsigned(key >> low_bits)]
        cursors[unsigned(key >> low_bits)] = at + 1
        # The processor follows only a few streams by itself.
        prefetch(out.lows, at + 32)
        prefetch(out.values, at + 16)
        out.lows[unsigned(at)], out.values[unsigned(at)] = key & mask, values[index]


@kernel
def sort_bucket(bucket: Buckets, ends: Ints, out: Codes) -> None:
    """Write the values in the order of their lows, and in `ends`, all zero, where each low ends."""
    for low in bucket.lows:
        ends[low] += 1
    start = 0
    for low in range(len(ends)):
        ends[low], start = start, start + ends[low]
    for index, low in enumerate(bucket.lows):
        out[unsigned(ends[low])] = bucket.values[unsigned(index)]
        ends[low] += 1
