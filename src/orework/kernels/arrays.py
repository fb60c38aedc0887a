"""The array types that kernels are written against."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Flags: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Shorts: TypeAlias = NDArray[np.uint16]
# Dense ids. They are unsigned so that indexing with one needs no check for wrap-around.
Codes: TypeAlias = NDArray[np.uint32]
Ints: TypeAlias = NDArray[np.int64]
Words: TypeAlias = NDArray[np.uint64]
Floats: TypeAlias = NDArray[np.float64]
# An array of any element type. Each type that a kernel meets is compiled separately.
Array: TypeAlias = NDArray[Any]
# An array of structs, and one of its elements, whose fields a kernel reads as attributes.
Structs: TypeAlias = NDArray[Any]
Struct: TypeAlias = Any

# Casts for kernels. Numba tests a signed index for wrap-around, and an unsigned one not; it also
# makes a float of signed + unsigned, so both sides of a sum need the same cast.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]
unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]


class Csr(NamedTuple):
    """Rows of unequal length: row r is `values[offsets[r] : offsets[r + 1]]`."""

    offsets: Ints
    values: Codes

    @property
    def row_count(self) -> int:
        return len(self.offsets) - 1


def struct(**fields: type[np.generic]) -> np.dtype[Any]:
    """The dtype of an array of structs."""
    return np.dtype(list(fields.items()), align=True)


def offsets_of(lengths: Array) -> Ints:
    """Where each of a run of pieces starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Ints:
    """The whole numbers of several ranges, end to end."""
    offsets = offsets_of(lengths)
    numbers: Ints = (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])
    return numbers


def sorted_distinct(keys: Ints) -> Ints:
    """`np.unique` of keys that are not negative. That hashes, and takes many times as long."""
    keys = np.sort(keys)
    distinct: Ints = keys[np.diff(keys, prepend=-1) != 0]
    return distinct


def writable(array: Array) -> Array:
    """The same memory without the read-only mark, for a kernel that only reads it.

    Numba would compile a kernel anew for every mix of read-only and writable arguments.
    """
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
