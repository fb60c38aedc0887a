"""The engine protocol on a Spark session."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from orework import checks
from orework.engine.protocol import Block, Blocks, Piece
from orework.engine.spark.blocks import Envelopes, Lineage, SparkBlocks, partition_id
from orework.engine.spark.chunks import Envelope, from_chunks, to_chunks
from orework.engine.spark.failures import our_errors
from orework.engine.spark.session import running_or_new, ship_package
from orework.engine.spark.transports import Batches, as_chunks, chunks_in, transport_for
from orework.engine.spark.types import for_spark, portable, to_arrow
from orework.engine.threads import Threads

_SHARD_MEGABYTES = 64
_SHUFFLE_PARTITIONS = 200


class SparkEngine:
    """Runs on a Spark session, and ships this package to its executors."""

    name = "spark"
    distributed = True
    block_bytes = 64 << 20

    def __init__(self, session: SparkSession, threads: int | None = None) -> None:
        self.session = session
        self.threads = Threads(threads or int(session.conf.get("spark.task.cpus", "1") or 1))
        self.transport = transport_for(session)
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
        envelopes = (Envelope((index,), block, index) for index, block in enumerate(blocks))
        with our_errors():
            chunks = self.transport.spread(self.session, list(to_chunks(envelopes)), len(blocks))
        return SparkBlocks((Lineage(chunks),), len(blocks))

    def generate(
        self, tasks: Sequence[Piece], function: Callable[[Piece], Iterable[Block]]
    ) -> Blocks[Block]:
        return self.spread(tasks).flat_map(function)

    def catalog_table(self, name: str) -> DataFrame | None:
        return self.session.table(name) if self.session.catalog.tableExists(name) else None

    def from_spark(self, frame: DataFrame) -> Blocks[pl.DataFrame]:
        shard_bytes = self._shard_bytes
        with our_errors():
            frame, schema = portable(frame)

        def tables(batches: Batches) -> Envelopes:
            for index, run in enumerate(_runs_of_bytes(batches, shard_bytes)):
                table = pl.DataFrame(pa.Table.from_batches(run).cast(schema))
                yield Envelope((partition_id(), index), table)

        with our_errors():
            empty = pl.DataFrame(schema.empty_table())
            chunks = self.transport.of_frame(as_chunks(frame, lambda rows: to_chunks(tables(rows))))
        # The empty table is there for a frame without rows: blocks are never an empty sequence.
        return SparkBlocks[pl.DataFrame]((Lineage(chunks),), self._parallelism).chain(
            self.spread([empty])
        )

    def to_spark(self, tables: Blocks[pl.DataFrame], schema: pl.Schema) -> DataFrame:
        plain, arrow_schema, spark_schema = for_spark(schema)

        def rows(batches: Iterable[pa.RecordBatch]) -> Batches:
            for envelope in from_chunks(chunks_in(batches)):
                # Spark matches the columns by position.
                table = pl.DataFrame([envelope.block[name].cast(plain[name]) for name in plain])
                for batch in table.iter_slices(100_000):
                    yield from to_arrow(batch).cast(arrow_schema).to_batches()

        assert isinstance(tables, SparkBlocks)
        with our_errors():
            frame = tables.chunks().to_frame().mapInArrow(rows, spark_schema)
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
        return max(self.transport.cores(self.session), dynamic_slots(self.session.conf.get))


def dynamic_slots(setting: Callable[[str, None], str | None]) -> int:
    """How many tasks dynamic allocation would run at once, or 0 if it is off.

    An idle session has no executors, and gets them only for tasks that are waiting. Where there
    may be any number of them, the answer is Spark SQL's own number of shuffle partitions.
    """

    def number(name: str, default: int) -> int:
        text = setting(f"spark.{name}", None) or ""
        return int(text) if text.isdecimal() else default

    if (setting("spark.dynamicAllocation.enabled", None) or "").lower() != "true":
        return 0
    most = number("sql.shuffle.partitions", _SHUFFLE_PARTITIONS)
    per_executor = max(number("executor.cores", 1) // number("task.cpus", 1), 1)
    return min(number("dynamicAllocation.maxExecutors", most) * per_executor, most)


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
