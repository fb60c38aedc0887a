"""The engine protocol on a Spark session."""

import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from orework import checks
from orework.engine.protocol import Block, Blocks
from orework.engine.spark.blocks import Leg, Parcels, SparkBlocks, partition_id
from orework.engine.spark.carriers import Batches, as_cells, carrier_for, cells_in
from orework.engine.spark.cells import Parcel, from_cells, to_cells
from orework.engine.spark.failures import our_errors
from orework.engine.spark.session import running_or_new, ship_package
from orework.engine.threads import Threads

_SHARD_MEGABYTES = 64


class SparkEngine:
    """Runs on a Spark session, and ships this package to its executors."""

    name = "spark"
    distributed = True

    def __init__(self, session: SparkSession, threads: int | None = None) -> None:
        self.session = session
        self.threads = Threads(threads or int(session.conf.get("spark.task.cpus", "1") or 1))
        self.carrier = carrier_for(session)
        ship_package(session)

    @classmethod
    def start(
        cls,
        master: str | None = None,
        conf: Mapping[str, str] | None = None,
        threads: int | None = None,
    ) -> "SparkEngine":
        """An engine on the running session, or else on a new one."""
        return cls(running_or_new(master, conf or {}), threads)

    def shard_count(self, size: int) -> int:
        # Whole waves of tasks, so that no core idles through the last.
        waves = -(-size // (self._shard_bytes * self._parallelism))
        return max(waves, 1) * self._parallelism

    def spread(self, blocks: Sequence[Block]) -> Blocks[Block]:
        parcels = (Parcel((index,), block, index) for index, block in enumerate(blocks))
        with our_errors():
            cells = self.carrier.spread(self.session, list(to_cells(parcels)), len(blocks))
        return SparkBlocks((Leg(cells),), len(blocks))

    def catalog_table(self, name: str) -> DataFrame | None:
        return self.session.table(name) if self.session.catalog.tableExists(name) else None

    def from_spark(self, frame: DataFrame) -> Blocks[pl.DataFrame]:
        shard_bytes = self._shard_bytes

        def tables(batches: Batches) -> Parcels:
            for index, run in enumerate(_runs_of_bytes(batches, shard_bytes)):
                yield Parcel((partition_id(), index), pl.DataFrame(pa.Table.from_batches(run)))

        with our_errors():
            empty = schema_of(frame).to_frame()
            cells = self.carrier.of_frame(as_cells(frame, lambda rows: to_cells(tables(rows))))
        # The empty table is there for a frame without rows: blocks are never an empty sequence.
        return SparkBlocks[pl.DataFrame]((Leg(cells),), self._parallelism).chain(
            self.spread([empty])
        )

    def to_spark(self, tables: Blocks[pl.DataFrame], schema: pl.Schema) -> DataFrame:
        plain = pl.Schema({name: _spark_type(dtype) for name, dtype in schema.items()})
        spark_schema = from_arrow_schema(
            _narrowed(pa.struct(_to_arrow(plain.to_frame()).schema)), True
        )
        arrow_schema = to_arrow_schema(spark_schema)

        def rows(batches: Iterable[pa.RecordBatch]) -> Batches:
            for parcel in from_cells(cells_in(batches)):
                # Spark matches the columns by position, and takes no large lists or strings.
                for batch in parcel.block.select(list(plain)).cast(plain).iter_slices(100_000):
                    yield from _to_arrow(batch).cast(arrow_schema).to_batches()

        assert isinstance(tables, SparkBlocks)
        with our_errors():
            frame = tables.cells().to_frame().mapInArrow(rows, spark_schema)
        weakref.finalize(frame, len, tables.leases)  # The leases last as long as the frame.
        return frame

    def _setting(self, name: str) -> int | None:
        text = self.session.conf.get(name, None)
        if text is None:
            return None
        return checks.whole_number(name, int(text) if text.isdecimal() else text)

    @cached_property
    def _shard_bytes(self) -> int:
        return (self._setting("spark.orework.shardMegabytes") or _SHARD_MEGABYTES) << 20

    @cached_property
    def _parallelism(self) -> int:
        for name in ("spark.orework.partitions", "spark.default.parallelism"):
            if chosen := self._setting(name):
                return chosen
        return self.carrier.cores(self.session)


def schema_of(frame: DataFrame) -> pl.Schema:
    """The types that a frame's columns arrive in."""
    with our_errors():
        return pl.DataFrame(to_arrow_schema(frame.schema).empty_table()).schema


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


def _narrowed(kind: pa.DataType) -> pa.DataType:
    """The same with short lists in place of large ones, which Spark 3.5 does not know."""
    if pa.types.is_large_list(kind):
        return pa.list_(_narrowed(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_narrowed(field.type)) for field in kind)
    return kind


def _spark_type(dtype: Any) -> Any:
    """The nearest type that Spark has: it lacks dictionaries and unsigned integers."""
    if isinstance(dtype, pl.List):
        return pl.List(_spark_type(dtype.inner))
    if isinstance(dtype, pl.Enum | pl.Categorical):
        return pl.String
    if dtype == pl.UInt64:
        return pl.Decimal(20, 0)
    return pl.Int64 if dtype.is_unsigned_integer() else dtype
