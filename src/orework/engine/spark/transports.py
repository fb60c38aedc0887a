"""The two ways for Spark to hold partitions of chunks.

An RDD costs a third of a DataFrame, for a stage and for a byte, and has no plan that grows with
each stage. A DataFrame is all that Spark Connect offers.
"""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from orework.engine.spark.chunks import Chunk
from orework.errors import EngineError

if TYPE_CHECKING:
    from pyspark import RDD

Chunks = Iterator[Chunk]
Batches = Iterator[pa.RecordBatch]

_SCHEMA = "shard int, header binary, data binary"
_ARROW_SCHEMA = pa.schema({"shard": pa.int32(), "header": pa.binary(), "data": pa.binary()})


class Transport(Protocol):
    """Partitions of chunks. Only `collect` and `checkpoint` make Spark run."""

    @classmethod
    def cores(cls, session: SparkSession) -> int:
        """How many tasks can run at once."""

    @classmethod
    def spread(cls, session: SparkSession, chunks: Sequence[Chunk], shards: int) -> Self:
        """Chunks from the driver, each in the partition of its shard."""

    @classmethod
    def of_frame(cls, frame: DataFrame) -> Self:
        """The chunks in a frame that `as_chunks` made."""

    def to_frame(self) -> DataFrame:
        """A frame that `chunks_in` can read."""

    def run(self, function: Callable[[Chunks], Chunks]) -> Self:
        """Apply a function to each partition."""

    def shuffle(self, shards: int) -> Self:
        """Each chunk in the partition of its shard, in any order."""

    def union(self, other: Self) -> Self:
        """The partitions of both."""

    def collect(self) -> Iterable[Chunk]:
        """All chunks, on the driver."""

    def stream(self) -> Iterable[Chunk]:
        """The same, a partition at a time."""

    def persist(self) -> Self:
        """Keep the chunks on the executors' disks. Those that are lost are computed again."""

    def checkpoint(self) -> Self:
        """Like `persist`, so that later stages cost no more for those before."""

    def unpersist(self) -> None:
        """Free what was kept."""


def transport_for(session: SparkSession) -> type[Transport]:
    if hasattr(session, "sparkContext"):
        return RddTransport
    if not hasattr(DataFrame, "repartitionById"):
        raise EngineError(
            "Spark Connect needs PySpark 4.1 or later.\nUpgrade it, or pass a master."
        )
    return FrameTransport


@dataclass(frozen=True)
class RddTransport:
    rdd: "RDD[Chunk]"
    session: SparkSession

    @classmethod
    def cores(cls, session: SparkSession) -> int:
        return session.sparkContext.defaultParallelism

    @classmethod
    def spread(cls, session: SparkSession, chunks: Sequence[Chunk], shards: int) -> Self:
        spread = cls(session.sparkContext.parallelize(chunks, len(chunks)), session)
        # What is not shuffled travels with each later task, and so must be small.
        return spread if len(chunks) == shards else spread._coalesce(shards).shuffle(shards)

    @classmethod
    def of_frame(cls, frame: DataFrame) -> Self:
        return cls(frame.rdd.map(lambda row: _chunk(*row)), frame.sparkSession)

    def to_frame(self) -> DataFrame:
        return self.session.createDataFrame(self.rdd.map(_row), _SCHEMA, verifySchema=False)

    def run(self, function: Callable[[Chunks], Chunks]) -> Self:
        return self._with(self.rdd.mapPartitions(lambda chunks: function(iter(chunks))))

    def shuffle(self, shards: int) -> Self:
        return self._with(self.rdd.partitionBy(shards, int))

    def union(self, other: Self) -> Self:
        return self._with(self.rdd.union(other.rdd))

    def collect(self) -> Iterable[Chunk]:
        return self.rdd.collect()

    def stream(self) -> Iterable[Chunk]:
        return self.rdd.toLocalIterator()

    def persist(self) -> Self:
        return self._with(self.rdd.persist(StorageLevel.DISK_ONLY))

    checkpoint = persist

    def unpersist(self) -> None:
        self.rdd.unpersist()

    def _coalesce(self, partitions: int) -> Self:
        return self._with(self.rdd.coalesce(partitions))

    def _with(self, rdd: "RDD[Chunk]") -> Self:
        return type(self)(rdd, self.session)


@dataclass(frozen=True)
class FrameTransport:
    frame: DataFrame

    @classmethod
    def cores(cls, session: SparkSession) -> int:
        # There is no way to ask, but a range gets a partition for each.
        return session.range(1 << 16).selectExpr("spark_partition_id()").distinct().count()

    @classmethod
    def spread(cls, session: SparkSession, chunks: Sequence[Chunk], shards: int) -> Self:
        table = pa.Table.from_batches(_batches(chunks))
        return cls(session.createDataFrame(table, _SCHEMA)).shuffle(shards)

    @classmethod
    def of_frame(cls, frame: DataFrame) -> Self:
        return cls(frame)

    def to_frame(self) -> DataFrame:
        return self.frame

    def run(self, function: Callable[[Chunks], Chunks]) -> Self:
        return type(self)(as_chunks(self.frame, lambda batches: function(chunks_in(batches))))

    def shuffle(self, shards: int) -> Self:
        return type(self)(self.frame.repartitionById(shards, "shard"))

    def union(self, other: Self) -> Self:
        return type(self)(self.frame.union(other.frame))

    def collect(self) -> Iterable[Chunk]:
        return chunks_in(self.frame.toArrow().to_batches())

    def stream(self) -> Iterable[Chunk]:
        return (_chunk(*row) for row in self.frame.toLocalIterator())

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


def as_chunks(frame: DataFrame, function: Callable[[Batches], Chunks]) -> DataFrame:
    """A frame of the chunks that a function makes from each partition of any frame."""
    return frame.mapInArrow(lambda batches: _batches(function(iter(batches))), _SCHEMA)


def chunks_in(batches: Iterable[pa.RecordBatch]) -> Chunks:
    """The chunks in some of a frame's rows."""
    for batch in batches:
        yield from map(_chunk, *(column.to_pylist() for column in batch.columns))


def _batches(chunks: Iterable[Chunk]) -> Batches:
    for chunk in chunks:
        yield pa.record_batch([[value] for value in _row(chunk)], schema=_ARROW_SCHEMA)


def _row(chunk: Chunk) -> tuple[int, bytes, bytes]:
    shard, (header, data) = chunk
    return shard, pickle.dumps(header), data


def _chunk(shard: int, header: Any, data: Any) -> Chunk:
    return shard, (pickle.loads(header), data)
