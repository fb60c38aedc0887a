"""The two ways for Spark to hold partitions of cells.

An RDD costs a third of a DataFrame, for a round and for a byte, and has no plan that grows with
each round. A DataFrame is all that Spark Connect offers.
"""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from orework.engine.spark.cells import Cell
from orework.errors import EngineError

if TYPE_CHECKING:
    from pyspark import RDD

Cells = Iterator[Cell]
Batches = Iterator[pa.RecordBatch]

_SCHEMA = "shard int, label binary, data binary"
_ARROW_SCHEMA = pa.schema({"shard": pa.int32(), "label": pa.binary(), "data": pa.binary()})


class Carrier(Protocol):
    """Partitions of cells. Only `collect` and `checkpoint` make Spark run."""

    @classmethod
    def cores(cls, session: SparkSession) -> int:
        """How many tasks can run at once."""

    @classmethod
    def spread(cls, session: SparkSession, cells: Sequence[Cell], shards: int) -> Self:
        """Cells from the driver, each in the partition of its shard."""

    @classmethod
    def of_frame(cls, frame: DataFrame) -> Self:
        """The cells in a frame that `as_cells` made."""

    def to_frame(self) -> DataFrame:
        """A frame that `cells_in` can read."""

    def run(self, function: Callable[[Cells], Cells]) -> Self:
        """Apply a function to each partition."""

    def shuffle(self, shards: int) -> Self:
        """Each cell in the partition of its shard, in any order."""

    def union(self, other: Self) -> Self:
        """The partitions of both."""

    def collect(self) -> Iterable[Cell]:
        """All cells, on the driver."""

    def stream(self) -> Iterable[Cell]:
        """The same, a partition at a time."""

    def persist(self) -> Self:
        """Keep the cells on the executors' disks. Those that are lost are computed again."""

    def checkpoint(self) -> Self:
        """Like `persist`, so that later rounds cost no more for those before."""

    def unpersist(self) -> None:
        """Free what was kept."""


def carrier_for(session: SparkSession) -> type[Carrier]:
    if hasattr(session, "sparkContext"):
        return RddCarrier
    if not hasattr(DataFrame, "repartitionById"):
        raise EngineError(
            "Spark Connect needs PySpark 4.1 or later.\nUpgrade it, or pass a master."
        )
    return FrameCarrier


@dataclass(frozen=True)
class RddCarrier:
    rdd: "RDD[Cell]"
    session: SparkSession

    @classmethod
    def cores(cls, session: SparkSession) -> int:
        return session.sparkContext.defaultParallelism

    @classmethod
    def spread(cls, session: SparkSession, cells: Sequence[Cell], shards: int) -> Self:
        spread = cls(session.sparkContext.parallelize(cells, len(cells)), session)
        # What is not shuffled travels with each later task, and so must be small.
        return spread if len(cells) == shards else spread._coalesce(shards).shuffle(shards)

    @classmethod
    def of_frame(cls, frame: DataFrame) -> Self:
        return cls(frame.rdd.map(lambda row: _cell(*row)), frame.sparkSession)

    def to_frame(self) -> DataFrame:
        return self.session.createDataFrame(self.rdd.map(_row), _SCHEMA, verifySchema=False)

    def run(self, function: Callable[[Cells], Cells]) -> Self:
        return self._with(self.rdd.mapPartitions(lambda cells: function(iter(cells))))

    def shuffle(self, shards: int) -> Self:
        return self._with(self.rdd.partitionBy(shards, int))

    def union(self, other: Self) -> Self:
        return self._with(self.rdd.union(other.rdd))

    def collect(self) -> Iterable[Cell]:
        return self.rdd.collect()

    def stream(self) -> Iterable[Cell]:
        return self.rdd.toLocalIterator()

    def persist(self) -> Self:
        return self._with(self.rdd.persist(StorageLevel.DISK_ONLY))

    checkpoint = persist

    def unpersist(self) -> None:
        self.rdd.unpersist()

    def _coalesce(self, partitions: int) -> Self:
        return self._with(self.rdd.coalesce(partitions))

    def _with(self, rdd: "RDD[Cell]") -> Self:
        return type(self)(rdd, self.session)


@dataclass(frozen=True)
class FrameCarrier:
    frame: DataFrame

    @classmethod
    def cores(cls, session: SparkSession) -> int:
        # There is no way to ask, but a range gets a partition for each.
        return session.range(1 << 16).selectExpr("spark_partition_id()").distinct().count()

    @classmethod
    def spread(cls, session: SparkSession, cells: Sequence[Cell], shards: int) -> Self:
        table = pa.Table.from_batches(_batches(cells))
        return cls(session.createDataFrame(table, _SCHEMA)).shuffle(shards)

    @classmethod
    def of_frame(cls, frame: DataFrame) -> Self:
        return cls(frame)

    def to_frame(self) -> DataFrame:
        return self.frame

    def run(self, function: Callable[[Cells], Cells]) -> Self:
        return type(self)(as_cells(self.frame, lambda batches: function(cells_in(batches))))

    def shuffle(self, shards: int) -> Self:
        return type(self)(self.frame.repartitionById(shards, "shard"))

    def union(self, other: Self) -> Self:
        return type(self)(self.frame.union(other.frame))

    def collect(self) -> Iterable[Cell]:
        return cells_in(self.frame.toArrow().to_batches())

    def stream(self) -> Iterable[Cell]:
        return (_cell(*row) for row in self.frame.toLocalIterator())

    def persist(self) -> Self:
        # Spark serves equal plans from one cache, even if a file has changed since. The tag makes
        # this plan unlike any other.
        tagged = self.frame.selectExpr("*", f"'{uuid.uuid4()}' as tag").drop("tag")
        return type(self)(tagged.persist(StorageLevel.DISK_ONLY))

    def checkpoint(self) -> Self:
        # A checkpoint cannot be computed again, so it needs reliable storage or a second copy.
        if self.frame.sparkSession.conf.get("spark.checkpoint.dir", None):
            return type(self)(self.frame.checkpoint())
        return type(self)(self.frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY_2))

    def unpersist(self) -> None:
        self.frame.unpersist()


def as_cells(frame: DataFrame, function: Callable[[Batches], Cells]) -> DataFrame:
    """A frame of the cells that a function makes from each partition of any frame."""
    return frame.mapInArrow(lambda batches: _batches(function(iter(batches))), _SCHEMA)


def cells_in(batches: Iterable[pa.RecordBatch]) -> Cells:
    """The cells in some of a frame's rows."""
    for batch in batches:
        yield from map(_cell, *(column.to_pylist() for column in batch.columns))


def _batches(cells: Iterable[Cell]) -> Batches:
    for cell in cells:
        yield pa.record_batch([[value] for value in _row(cell)], schema=_ARROW_SCHEMA)


def _row(cell: Cell) -> tuple[int, bytes, bytes]:
    shard, (label, data) = cell
    return shard, pickle.dumps(label), data


def _cell(shard: int, label: Any, data: Any) -> Cell:
    return shard, (pickle.loads(label), data)
