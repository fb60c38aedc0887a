"""How blocks travel through Spark: pickled, and cut into cells of bytes.

Spark then moves a few cells where it would have moved millions of rows. The pickles are written
and read by the tasks of one job, as Spark's own closures are; none is ever saved.
"""

import io
import pickle
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.kernels.arrays import Array

# Under half of the smallest region of the JVM's heap, beyond which an array is slow to allocate.
CELL_BYTES = 256 << 10

_LEAST_BUFFER_BYTES = 32 << 10
_LIKE_NUMPY = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Float32, pl.Float64}
_LIKE_NUMPY |= {pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}


class Parcel(NamedTuple):
    """A block, its place in the order of blocks, and the shard that it is bound for."""

    position: tuple[int, ...]
    block: Any
    shard: int = 0


class Label(NamedTuple):
    """Where a cell's bytes belong: in which parcel, in which of its buffers, and where in that."""

    position: tuple[int, ...]
    parcel_bytes: int
    buffer: int
    buffer_bytes: int
    offset: int


# The shard comes first, as the key of a shuffle.
Cell = tuple[int, tuple[Label, bytes]]


def to_cells(parcels: Iterable[Parcel]) -> Iterator[Cell]:
    """The cells of each parcel."""
    for position, block, shard in parcels:
        buffers = _buffers_of(block)
        total = sum(map(len, buffers))
        for index, buffer in enumerate(buffers):
            for offset in range(0, len(buffer), CELL_BYTES):
                label = Label(position, total, index, len(buffer), offset)
                yield shard, (label, bytes(buffer[offset : offset + CELL_BYTES]))


def from_cells(cells: Iterable[Cell]) -> Iterator[Parcel]:
    """Each parcel, as soon as its last cell has come. The cells may come in any order."""
    arrivals: dict[tuple[int, tuple[int, ...]], _Arrival] = {}
    for shard, (label, data) in cells:
        key = shard, label.position
        if not arrivals.setdefault(key, _Arrival(label.parcel_bytes)).add(label, data):
            yield Parcel(label.position, arrivals.pop(key).block(), shard)
    assert not arrivals


class _Arrival:
    def __init__(self, size: int) -> None:
        self._missing = size
        self._buffers: dict[int, Array] = {}

    def add(self, label: Label, data: bytes) -> int:
        """Put a cell in its place, and tell how many bytes are still missing."""
        if label.buffer not in self._buffers:
            self._buffers[label.buffer] = memory.empty(label.buffer_bytes, np.uint8)
        self._buffers[label.buffer].data[label.offset : label.offset + len(data)] = data
        self._missing -= len(data)
        return self._missing

    def block(self) -> Any:
        pickled, *arrays = (self._buffers[index].data for index in range(len(self._buffers)))
        return pickle.loads(pickled, buffers=arrays)


def _buffers_of(block: Any) -> list[memoryview]:
    """A block's pickle, and the memory of its large arrays, which is not copied into that."""
    stream, arrays = io.BytesIO(), []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes >= _LEAST_BUFFER_BYTES:
            arrays.append(buffer.raw())
        return not is_large

    _Pickler(stream, protocol=5, buffer_callback=stays_inside).dump(block)
    return [stream.getbuffer(), *arrays]


class _Pickler(pickle.Pickler):
    """Pickles columns of plain numbers as arrays. Polars' own way copies them four times."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is pl.DataFrame and value.width:
            return pl.DataFrame, (value.get_columns(),)
        if type(value) is pl.Series and type(value.dtype) in _LIKE_NUMPY and not value.has_nulls():
            return pl.Series, (value.name, value.to_numpy())
        return NotImplemented
