"""Arrays of whole numbers that are pickled in as few bytes as their values need.

A shard travels in every shuffle, and on a cluster moving a byte costs far more than packing it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from orework.kernels.arrays import Array


@dataclass(frozen=True)
class Packed:
    """For use in a `__reduce__`: it is unpickled as the plain array. No value is negative.

    Attributes:
        values: A flat array.
        rises: Whether the values never fall, so that the steps between them are kept instead.
    """

    values: Array
    rises: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        values, first = self.values, None
        if self.rises and len(values):
            values, first = np.diff(values, prepend=values[0]), values[0]
        most = int(values.max(initial=0))
        if 1 << 16 <= most < 1 << 24:
            low, high = values.astype(np.uint16), (values >> 16).astype(np.uint8)
        else:
            low, high = values.astype(np.min_scalar_type(most), copy=False), None
        return _unpack, (low, high, first, values.dtype)


def _unpack(low: Array, high: Array | None, first: Any, dtype: np.dtype[Any]) -> Array:
    values = low.astype(dtype) if high is None else np.left_shift(high, 16, dtype=dtype)
    if high is not None:
        values |= low
    if first is not None:
        values[0] = first
        values.cumsum(out=values)
    return values
