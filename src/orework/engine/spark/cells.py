"""How blocks travel through Spark: pickled, and cut into rows of binary cells.

Spark then moves a few large cells where it would have moved millions of rows. The pickles are
written and read by the tasks of one job, as Spark's own closures are; none is ever saved.
"""

import pickle
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa

SCHEMA = "shard int, position array<bigint>, part int, data binary"

_ARROW_SCHEMA = pa.schema(
    {"shard": pa.int32(), "position": pa.list_(pa.int64()), "part": pa.int32(), "data": pa.binary()}
)
# Small enough for a JVM with Spark's default heap to hold several at once.
_CELL_BYTES = 4 << 20


class Parcel(NamedTuple):
    """A block, its place in the order of blocks, and the shard that it is bound for."""

    position: tuple[int, ...]
    block: Any
    shard: int = 0


def to_cells(parcels: Iterable[Parcel]) -> Iterator[pa.RecordBatch]:
    """One batch for each cell of each parcel."""
    for position, block, shard in parcels:
        data = pickle.dumps(block, protocol=5)
        for part, start in enumerate(range(0, len(data), _CELL_BYTES)):
            row = [[shard], [position], [part], [data[start : start + _CELL_BYTES]]]
            yield pa.record_batch(row, schema=_ARROW_SCHEMA)


def from_cells(batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
    """The parcels in `batches`, where the cells of each must be adjacent and in order."""
    cells = (cell for batch in batches for cell in batch.to_pylist())
    for (shard, position), parts in groupby(cells, lambda cell: (cell["shard"], cell["position"])):
        yield Parcel(tuple(position), pickle.loads(b"".join(part["data"] for part in parts)), shard)
