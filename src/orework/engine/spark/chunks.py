"""How blocks travel through Spark: pickled, and cut into chunks of bytes.

Spark then moves a few chunks where it would have moved millions of rows. The pickles are written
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
CHUNK_BYTES = 256 << 10

_LEAST_BUFFER_BYTES = 32 << 10
_LIKE_NUMPY = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Float32, pl.Float64}
_LIKE_NUMPY |= {pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}


class Envelope(NamedTuple):
    """A block, its place in the order of blocks, and the shard that it is bound for."""

    position: tuple[int, ...]
    block: Any
    shard: int = 0


class Header(NamedTuple):
    """Where a chunk belongs: in which envelope, in which of its buffers, and at what offset."""

    position: tuple[int, ...]
    envelope_bytes: int
    buffer: int
    buffer_bytes: int
    offset: int


# The shard comes first, as the key of a shuffle.
Chunk = tuple[int, tuple[Header, bytes]]


def to_chunks(envelopes: Iterable[Envelope]) -> Iterator[Chunk]:
    """The chunks of each envelope."""
    for position, block, shard in envelopes:
        buffers = _buffers_of(block)
        total = sum(map(len, buffers))
        for index, buffer in enumerate(buffers):
            for offset in range(0, len(buffer), CHUNK_BYTES):
                header = Header(position, total, index, len(buffer), offset)
                yield shard, (header, bytes(buffer[offset : offset + CHUNK_BYTES]))


def from_chunks(chunks: Iterable[Chunk]) -> Iterator[Envelope]:
    """Each envelope, as soon as its last chunk has come. The chunks may come in any order."""
    pending: dict[tuple[int, tuple[int, ...]], _Reassembly] = {}
    for shard, (header, data) in chunks:
        key = shard, header.position
        if not pending.setdefault(key, _Reassembly(header.envelope_bytes)).add(header, data):
            yield Envelope(header.position, pending.pop(key).block(), shard)
    assert not pending


class _Reassembly:
    def __init__(self, size: int) -> None:
        self._missing = size
        self._buffers: dict[int, Array] = {}

    def add(self, header: Header, data: bytes) -> int:
        """Put a chunk in its place, and tell how many bytes are still missing."""
        if header.buffer not in self._buffers:
            self._buffers[header.buffer] = memory.empty(header.buffer_bytes, np.uint8)
        self._buffers[header.buffer].data[header.offset : header.offset + len(data)] = data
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
