"""Blocks that are spread over a cluster, as a DataFrame of cells."""

import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Generic

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark import StorageLevel, TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from orework.engine.protocol import Block, Blocks, New, Piece
from orework.engine.spark import cells
from orework.engine.spark.cells import Parcel
from orework.engine.spark.failures import our_errors

Batches = Iterator[pa.RecordBatch]
Parcels = Iterator[Parcel]

_REDUCE_FAN_IN = 32


@dataclass(frozen=True)
class SparkBlocks(Generic[Block]):
    """Blocks that `compute` makes from each partition of `frame`.

    Steps that need no shuffle are composed in Python, so a block is pickled only to be shuffled,
    kept or collected.
    """

    frame: DataFrame
    partitions: int
    compute: Callable[[Batches], Parcels] = cells.from_cells
    # Holding these keeps the cached frames that `frame` is computed from.
    leases: tuple["_Lease", ...] = ()

    def map(self, function: Callable[[Block], New]) -> Blocks[New]:
        return self._then(lambda parcels: (Parcel(at, function(block)) for at, block, _ in parcels))

    def flat_map(self, function: Callable[[Block], Iterable[New]]) -> Blocks[New]:
        def expand(parcels: Parcels) -> Parcels:
            for position, block, _ in parcels:
                for index, new in enumerate(function(block)):
                    yield Parcel((*position, index), new)

        return self._then(expand)

    def regroup(
        self, shards: int, split: Callable[[Block], Sequence[Piece]]
    ) -> Blocks[list[Piece]]:
        def scatter(parcels: Parcels) -> Parcels:
            for position, block, _ in parcels:
                for shard, piece in enumerate(split(block)):
                    yield Parcel(position, piece, shard)

        return self._then(scatter)._gather(shards)

    def enumerate(self) -> Blocks[tuple[int, Block]]:
        positions = self._then(lambda parcels: (Parcel(at, at) for at, _, _ in parcels)).collect()
        index = {position: number for number, position in enumerate(positions)}
        return self._then(
            lambda parcels: (Parcel(at, (index[at], block)) for at, block, _ in parcels)
        )

    def chain(self, other: Blocks[Block]) -> Blocks[Block]:
        def behind(side: int, blocks: SparkBlocks[Any]) -> DataFrame:
            shifted = blocks._then(
                lambda parcels: (Parcel((side, *at), block) for at, block, _ in parcels)
            )
            return shifted._cells()

        assert isinstance(other, SparkBlocks)
        frame = behind(0, self).union(behind(1, other))
        partitions = self.partitions + other.partitions
        return SparkBlocks(frame, partitions, leases=self.leases + other.leases)

    def reduce(self, combine: Callable[[list[Block]], Block]) -> Block:
        # A tree of merges keeps the driver's share the same however many partitions there are.
        groups = -(-self.partitions // _REDUCE_FAN_IN)

        def combine_partition(parcels: Parcels) -> Parcels:
            if blocks := [parcel.block for parcel in parcels]:
                partition = partition_id()
                yield Parcel((partition,), combine(blocks), partition % groups)

        partial = self._then(combine_partition)
        if groups == 1:
            return combine(partial.collect())
        return partial._gather(groups).map(combine).reduce(combine)

    def collect(self) -> list[Block]:
        with our_errors():
            parcels = cells.from_cells(self._cells().toArrow().to_batches())
        return [parcel.block for parcel in sorted(parcels, key=lambda parcel: parcel.position)]

    def persist(self) -> Blocks[Block]:
        # Spark serves equal plans from one cache, even if a file has changed since. The tag makes
        # this plan unlike any other.
        tagged = self._cells().selectExpr("*", f"'{uuid.uuid4()}' as tag").drop("tag")
        frame = tagged.persist(StorageLevel.DISK_ONLY)
        return SparkBlocks(frame, self.partitions, leases=(*self.leases, _Lease(frame)))

    def checkpoint(self) -> Blocks[Block]:
        # Only a checkpoint in reliable storage survives the loss of an executor.
        frame = self._cells()
        with our_errors():
            if frame.sparkSession.conf.get("spark.checkpoint.dir", None):
                return SparkBlocks(frame.checkpoint(), self.partitions)
            cut = frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)
        return SparkBlocks(cut, self.partitions)

    def _then(self, step: Callable[[Parcels], Parcels]) -> "SparkBlocks[Any]":
        compute = self.compute
        return replace(self, compute=lambda batches: step(compute(batches)))

    def _gather(self, shards: int) -> "SparkBlocks[Any]":
        def gather(batches: Batches) -> Parcels:
            for shard, parcels in groupby(cells.from_cells(batches), lambda parcel: parcel.shard):
                yield Parcel((shard,), [parcel.block for parcel in parcels])

        return SparkBlocks(shuffle(self._cells(), shards), shards, gather, self.leases)

    def _cells(self) -> DataFrame:
        if self.compute is cells.from_cells:
            return self.frame
        return self._run(cells.to_cells, cells.SCHEMA)

    def _run(self, encode: Callable[[Parcels], Batches], schema: Any) -> DataFrame:
        compute = self.compute
        with our_errors():
            return self.frame.mapInArrow(lambda batches: encode(compute(batches)), schema)


class _Lease:
    """Keeps a frame cached for as long as this object lives."""

    def __init__(self, frame: DataFrame) -> None:
        weakref.finalize(self, _release, frame).atexit = False


def _release(frame: DataFrame) -> None:
    with suppress(Py4JError, PySparkException):  # The session may have stopped.
        frame.unpersist()


def shuffle(frame: DataFrame, shards: int) -> DataFrame:
    return frame.repartitionById(shards, "shard").sortWithinPartitions("shard", "position", "part")


def partition_id() -> int:
    context = TaskContext.get()
    assert context is not None
    return context.partitionId()
