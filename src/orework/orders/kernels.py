"""Sums order lines by customer, in one pass where `np.bincount` would take five."""

from orework.kernels.arrays import Codes, Floats, Ints
from orework.kernels.jit import kernel


@kernel
def add_lines(codes: Codes, amounts: Floats, counts: Ints, sums: Floats) -> None:
    """Count each code's lines, and add up their amounts in order. `amounts` may be empty."""
    for line, code in enumerate(codes):
        counts[code] += 1
        if len(amounts):
            sums[code] += amounts[line]
