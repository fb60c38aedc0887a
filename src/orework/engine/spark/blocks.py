"""Blocks that are spread over a cluster."""

import gc
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from itertools import groupby
from operator import attrgetter
from typing import Any, Generic, NamedTuple

from pyspark import TaskContext

from orework.engine.protocol import Block, Blocks, New, Piece
from orework.engine.spark.chunks import Envelope, from_chunks, to_chunks
from orework.engine.spark.failures import our_errors
from orework.engine.spark.transports import Chunks, Transport
from orework.errors import EngineError

Envelopes = Iterator[Envelope]

_REDUCE_FAN_IN = 32


class Lineage(NamedTuple):
    """Chunks, and the function that makes envelopes from each partition of them."""

    source: Transport
    compute: Callable[[Chunks], Envelopes] = from_chunks

    def then(self, step: Callable[[Envelopes], Envelopes]) -> "Lineage":
        compute = self.compute
        return Lineage(self.source, lambda chunks: step(compute(chunks)))

    def chunks(self) -> Transport:
        if (compute := self.compute) is from_chunks:
            return self.source

        def task(chunks: Chunks) -> Chunks:
            _freeze_modules(len(sys.modules))
            return to_chunks(compute(chunks))

        return self.source.run(task)


@dataclass(frozen=True)
class SparkBlocks(Generic[Block]):
    """The blocks of one or more lineages.

    Steps that need no shuffle are composed in Python, so a block is pickled only to be shuffled,
    kept or collected.
    """

    lineages: tuple[Lineage, ...]
    partitions: int
    # Holding these keeps the chunks that the lineages are computed from.
    leases: frozenset["_Lease"] = frozenset()
    # The blocks' positions, once they are known. All that is mapped from them shares the list.
    positions: list[tuple[int, ...]] = field(default_factory=list)

    def map(self, function: Callable[[Block], New]) -> Blocks[New]:
        return self._then(
            lambda envelopes: (Envelope(at, function(block)) for at, block, _ in envelopes)
        )

    def flat_map(self, function: Callable[[Block], Iterable[New]]) -> Blocks[New]:
        def expand(envelopes: Envelopes) -> Envelopes:
            for position, block, _ in envelopes:
                for index, new in enumerate(function(block)):
                    yield Envelope((*position, index), new)

        return replace(self._then(expand), positions=[])

    def shuffle(
        self, shards: int, split: Callable[[Block], Sequence[Piece]]
    ) -> Blocks[list[Piece]]:
        def scatter(envelopes: Envelopes) -> Envelopes:
            for position, block, _ in envelopes:
                for shard, piece in enumerate(split(block)):
                    yield Envelope(position, piece, shard)

        gathered = self._then(scatter)._gather(shards)
        return replace(gathered, positions=[(shard,) for shard in range(shards)])

    def enumerate(self) -> Blocks[tuple[int, Block]]:
        if not self.positions:
            self.map(lambda _: None).collect()
        index = {position: number for number, position in enumerate(self.positions)}
        return self._then(
            lambda envelopes: (Envelope(at, (index[at], block)) for at, block, _ in envelopes)
        )

    def chain(self, other: Blocks[Block]) -> Blocks[Block]:
        def behind(side: int, blocks: SparkBlocks[Any]) -> tuple[Lineage, ...]:
            return blocks._then(
                lambda envelopes: (Envelope((side, *at), block) for at, block, _ in envelopes)
            ).lineages

        assert isinstance(other, SparkBlocks)
        lineages = behind(0, self) + behind(1, other)
        return SparkBlocks(lineages, self.partitions + other.partitions, self.leases | other.leases)

    def reduce(self, combine: Callable[[list[Block]], Block]) -> Block:
        # A tree of merges keeps the driver's share the same however many partitions there are.
        groups = -(-self.partitions // _REDUCE_FAN_IN)

        def combine_partition(envelopes: Envelopes) -> Envelopes:
            if found := list(envelopes):
                merged = combine([envelope.block for envelope in found])
                yield Envelope(found[0].position, merged, partition_id() % groups)

        partial = replace(self._then(combine_partition), positions=[])
        if self.partitions <= _REDUCE_FAN_IN:
            return combine(partial.collect())
        return partial._gather(groups).map(combine).reduce(combine)

    def collect(self) -> list[Block]:
        with our_errors():
            envelopes = sorted(from_chunks(self.chunks().collect()), key=attrgetter("position"))
        self.positions[:] = (envelope.position for envelope in envelopes)
        for lease in self.leases:
            lease.drop_sources()
        return [envelope.block for envelope in envelopes]

    def stream(self) -> Iterator[Block]:
        with our_errors():
            yield from (envelope.block for envelope in from_chunks(self.chunks().stream()))

    def persist(self) -> Blocks[Block]:
        with our_errors():
            return self._kept(self.chunks().persist())

    def checkpoint(self) -> Blocks[Block]:
        with our_errors():
            return self._kept(self.chunks().checkpoint())

    def chunks(self) -> Transport:
        """The chunks of all blocks."""
        return reduce(lambda first, second: first.union(second), map(Lineage.chunks, self.lineages))

    def _kept(self, chunks: Transport) -> Blocks[Block]:
        if (
            self.lineages == (Lineage(chunks),) and self.leases
        ):  # These very chunks were kept before.
            return self
        return replace(
            self, lineages=(Lineage(chunks),), leases=frozenset([_Lease(chunks, self.leases)])
        )

    def _then(self, step: Callable[[Envelopes], Envelopes]) -> "SparkBlocks[Any]":
        return replace(self, lineages=tuple(lineage.then(step) for lineage in self.lineages))

    def _gather(self, shards: int) -> "SparkBlocks[Any]":
        def gather(chunks: Chunks) -> Envelopes:
            envelopes = sorted(from_chunks(chunks), key=attrgetter("shard", "position"))
            for shard, group in groupby(envelopes, attrgetter("shard")):
                yield Envelope((shard,), [envelope.block for envelope in group])

        with our_errors():
            return SparkBlocks(
                (Lineage(self.chunks().shuffle(shards), gather),), shards, self.leases
            )


class _Lease:
    """Keeps chunks for as long as this object lives, and their sources until they are computed."""

    def __init__(self, chunks: Transport, sources: frozenset["_Lease"]) -> None:
        self._sources = sources
        weakref.finalize(self, _release, chunks).atexit = False

    def drop_sources(self) -> None:
        sources, self._sources = self._sources, frozenset()
        for source in sources:
            source.drop_sources()


def _release(chunks: Transport) -> None:
    with suppress(EngineError), our_errors():  # The session may have stopped.
        chunks.unpersist()


@cache
def _freeze_modules(count: int) -> None:
    # Spark collects a worker's garbage after every task, and Numba's objects alone make that take
    # longer than a small task. A freeze also keeps the task's own cycles, so it must be rare.
    gc.freeze()


def partition_id() -> int:
    """The partition of the running task."""
    context = TaskContext.get()
    assert context is not None
    return context.partitionId()
