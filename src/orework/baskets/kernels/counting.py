"""The first pass over the baskets."""

from orework.kernels.arrays import Csr, Ints
from orework.kernels.jit import kernel


@kernel
def count_items(baskets: Csr, first: int, last: int, last_seen: Ints, counts: Ints) -> int:
    """Count for each item the baskets among first..last that hold it, and return the empty ones.

    `last_seen` must be zero. It is what lets a repeated item count once.
    """
    empty = 0
    for basket in range(first, last):
        start, stop = baskets.offsets[basket], baskets.offsets[basket + 1]
        empty += start == stop
        for item in baskets.values[start:stop]:
            counts[item] += last_seen[item] != basket + 1
            last_seen[item] = basket + 1
    return empty
