"""The Spark engine, and the only module that imports PySpark.

It keeps to the DataFrame interface, which Spark Connect has too, and changes no setting of a
session that it was given.
"""

import atexit
import os
import re
import shutil
import sys
import tempfile
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Generic

import polars as pl
import pyarrow as pa

from orework import errors
from orework.engine import cells
from orework.engine.cells import Parcel
from orework.engine.protocol import Block, Blocks, New, Piece
from orework.engine.threads import Threads
from orework.errors import EngineError, OreworkError

try:
    from py4j.protocol import Py4JError
    from pyspark import StorageLevel, TaskContext
    from pyspark.errors import PySparkException
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
except ImportError as error:
    raise EngineError(
        'The Spark engine is not installed.\nIn a clone of orework, run: pip install ".[spark]"'
    ) from error

Batches = Iterator[pa.RecordBatch]
Parcels = Iterator[Parcel]

_SHARD_BYTES = 64 << 20
_REDUCE_FAN_IN = 32
_LOOPBACK = "127.0.0.1"
_OUR_ERROR = re.compile(r"orework\.errors\.(\w+): (.*)", re.DOTALL)

_sessions_with_package: "weakref.WeakSet[SparkSession]" = weakref.WeakSet()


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
                partition = _partition_id()
                yield Parcel((partition,), combine(blocks), partition % groups)

        partial = self._then(combine_partition)
        if groups == 1:
            return combine(partial.collect())
        return partial._gather(groups).map(combine).reduce(combine)

    def collect(self) -> list[Block]:
        with _our_errors():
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
        with _our_errors():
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

        return SparkBlocks(_shuffle(self._cells(), shards), shards, gather, self.leases)

    def _cells(self) -> DataFrame:
        if self.compute is cells.from_cells:
            return self.frame
        return self._run(cells.to_cells, cells.SCHEMA)

    def _run(self, encode: Callable[[Parcels], Batches], schema: Any) -> DataFrame:
        compute = self.compute
        with _our_errors():
            return self.frame.mapInArrow(lambda batches: encode(compute(batches)), schema)


class SparkEngine:
    """Runs on a Spark session, and ships this package to its executors."""

    name = "spark"
    distributed = True

    def __init__(self, session: SparkSession, threads: int | None = None) -> None:
        self.session = session
        self.threads = Threads(threads or int(session.conf.get("spark.task.cpus", "1") or 1))
        if session not in _sessions_with_package:
            session.addArtifact(_package_archive(), pyfile=True)
            _sessions_with_package.add(session)

    @classmethod
    def start(
        cls,
        master: str | None = None,
        conf: Mapping[str, str] | None = None,
        threads: int | None = None,
    ) -> "SparkEngine":
        """An engine on the running session, or else on a new one."""
        with suppress(PySparkException):
            return cls(SparkSession.active(), threads)
        return cls(_new_session(master, conf or {}), threads)

    def shard_count(self, size: int) -> int:
        return max(self._parallelism, -(-size // _SHARD_BYTES))

    def spread(self, blocks: Sequence[Block]) -> Blocks[Block]:
        parcels = (Parcel((index,), block, index) for index, block in enumerate(blocks))
        with _our_errors():
            table = pa.Table.from_batches(cells.to_cells(parcels))
            frame = self.session.createDataFrame(table, cells.SCHEMA)
        return SparkBlocks(_shuffle(frame, len(blocks)), len(blocks))

    def catalog_table(self, name: str) -> DataFrame | None:
        return self.session.table(name) if self.session.catalog.tableExists(name) else None

    def from_spark(self, frame: DataFrame) -> Blocks[pl.DataFrame]:
        def tables(batches: Batches) -> Parcels:
            for index, run in enumerate(_runs_of_bytes(batches, _SHARD_BYTES)):
                yield Parcel((_partition_id(), index), pl.DataFrame(pa.Table.from_batches(run)))

        with _our_errors():
            empty = pl.DataFrame(to_arrow_schema(frame.schema).empty_table())
        # The empty table is there for a frame without rows: blocks are never an empty sequence.
        return SparkBlocks[pl.DataFrame](frame, self._parallelism, tables).chain(
            self.spread([empty])
        )

    def to_spark(self, tables: Blocks[pl.DataFrame], schema: pl.Schema) -> DataFrame:
        plain = pl.Schema({name: _spark_type(dtype) for name, dtype in schema.items()})
        spark_schema = from_arrow_schema(_to_arrow(plain.to_frame()).schema, True)
        arrow_schema = to_arrow_schema(spark_schema)

        def rows(parcels: Parcels) -> Batches:
            for parcel in parcels:
                # Spark matches the columns by position, and takes no large lists or strings.
                for batch in parcel.block.select(list(plain)).cast(plain).iter_slices(100_000):
                    yield from _to_arrow(batch).cast(arrow_schema).to_batches()

        assert isinstance(tables, SparkBlocks)
        frame = tables._run(rows, spark_schema)
        weakref.finalize(frame, len, tables.leases)  # The leases last as long as the frame.
        return frame

    @cached_property
    def _parallelism(self) -> int:
        if chosen := self.session.conf.get("spark.default.parallelism", None):
            return int(chosen)
        # Spark Connect cannot ask for the number of cores, but a range gets a partition for each.
        ids = self.session.range(1 << 16).selectExpr("spark_partition_id()")
        return ids.distinct().count()


class _Lease:
    """Keeps a frame cached for as long as this object lives."""

    def __init__(self, frame: DataFrame) -> None:
        weakref.finalize(self, _release, frame).atexit = False


def _release(frame: DataFrame) -> None:
    with suppress(Py4JError, PySparkException):  # The session may have stopped.
        frame.unpersist()


def _new_session(master: str | None, conf: Mapping[str, str]) -> SparkSession:
    settings: dict[str, Any] = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
    master = master or conf.get("spark.master")
    # Under spark-submit, or with a Connect server named, the place to run is already chosen.
    is_chosen = "PYSPARK_GATEWAY_PORT" in os.environ or "SPARK_REMOTE" in os.environ
    if master is None and not is_chosen:
        master = "local[*]"
    if master is not None:
        settings["spark.master"] = master
    if master is not None and master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        settings |= {
            "spark.driver.host": _LOOPBACK,
            "spark.driver.bindAddress": _LOOPBACK,
            "spark.ui.enabled": "false",
            "spark.driver.memory": "4g",
            "spark.driver.maxResultSize": "0",
        }
    if not (is_chosen or shutil.which("java") or "JAVA_HOME" in os.environ):
        raise EngineError("Spark needs Java 17 or later, and none was found.\nSet JAVA_HOME.")
    with _our_errors():
        return (
            SparkSession.builder.appName("orework").config(map={**settings, **conf}).getOrCreate()
        )


@cache
def _package_archive() -> str:
    """A zip file of this package, which lasts as long as the process."""
    package = Path(errors.__file__).parent
    if package.parent.is_file():
        return str(package.parent)
    folder = tempfile.mkdtemp(prefix="orework-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return shutil.make_archive(f"{folder}/{Path(folder).name}", "zip", package.parent, package.name)


def _shuffle(frame: DataFrame, shards: int) -> DataFrame:
    return frame.repartitionById(shards, "shard").sortWithinPartitions("shard", "position", "part")


def _partition_id() -> int:
    context = TaskContext.get()
    assert context is not None
    return context.partitionId()


def _runs_of_bytes(batches: Batches, size: int) -> Iterator[list[pa.RecordBatch]]:
    run, held = [], 0
    for batch in batches:
        run.append(batch)
        held += batch.nbytes
        if held >= size:
            yield run
            run, held = [], 0
    if run:
        yield run


def _to_arrow(table: pl.DataFrame) -> pa.Table:
    return table.to_arrow(compat_level=pl.CompatLevel.oldest())


def _spark_type(dtype: Any) -> Any:
    """The nearest type that Spark has: it lacks dictionaries and unsigned integers."""
    if isinstance(dtype, pl.List):
        return pl.List(_spark_type(dtype.inner))
    if isinstance(dtype, pl.Enum | pl.Categorical):
        return pl.String
    if dtype == pl.UInt64:
        return pl.Decimal(20, 0)
    return pl.Int64 if dtype.is_unsigned_integer() else dtype


@contextmanager
def _our_errors() -> Iterator[None]:
    """Raise what failed in Spark as an `OreworkError`: the task's own, if it raised one."""
    try:
        with warnings.catch_warnings():
            # PySpark warns of pandas 3 on every Arrow call, though none of them uses pandas.
            warnings.filterwarnings("ignore", message=".*pandas.*", module="pyspark")
            yield
    except (PySparkException, Py4JError) as error:
        raise _translate(str(error)) from error


def _translate(report: str) -> OreworkError:
    if found := _OUR_ERROR.search(report):
        message = re.split(r"\n\s*\n|\n\s+at ", found[2])[0].strip()
        return getattr(errors, found[1])(message)  # type: ignore[no-any-return]
    cause = "\n".join(line for line in report.strip().splitlines() if not line[:1].isspace())
    return EngineError(f"Spark failed: {cause[:600]}")
