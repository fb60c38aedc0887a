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
from orework.engine.spark.carriers import Carrier, Cells
from orework.engine.spark.cells import Parcel, from_cells, to_cells
from orework.engine.spark.failures import our_errors
from orework.errors import EngineError

Parcels = Iterator[Parcel]

_REDUCE_FAN_IN = 32


class Leg(NamedTuple):
    """Cells, and the function that makes parcels from each partition of them."""

    source: Carrier
    compute: Callable[[Cells], Parcels] = from_cells

    def then(self, step: Callable[[Parcels], Parcels]) -> "Leg":
        compute = self.compute
        return Leg(self.source, lambda cells: step(compute(cells)))

    def cells(self) -> Carrier:
        if (compute := self.compute) is from_cells:
            return self.source

        def task(cells: Cells) -> Cells:
            _freeze_modules(len(sys.modules))
            return to_cells(compute(cells))

        return self.source.run(task)


@dataclass(frozen=True)
class SparkBlocks(Generic[Block]):
    """The blocks of one or more legs.

    Steps that need no shuffle are composed in Python, so a block is pickled only to be shuffled,
    kept or collected.
    """

    legs: tuple[Leg, ...]
    partitions: int
    # Holding these keeps the cells that the legs are computed from.
    leases: frozenset["_Lease"] = frozenset()
    # The blocks' positions, once they are known. All that is mapped from them shares the list.
    positions: list[tuple[int, ...]] = field(default_factory=list)

    def map(self, function: Callable[[Block], New]) -> Blocks[New]:
        return self._then(lambda parcels: (Parcel(at, function(block)) for at, block, _ in parcels))

    def flat_map(self, function: Callable[[Block], Iterable[New]]) -> Blocks[New]:
        def expand(parcels: Parcels) -> Parcels:
            for position, block, _ in parcels:
                for index, new in enumerate(function(block)):
                    yield Parcel((*position, index), new)

        return replace(self._then(expand), positions=[])

    def shuffle(
        self, shards: int, split: Callable[[Block], Sequence[Piece]]
    ) -> Blocks[list[Piece]]:
        def scatter(parcels: Parcels) -> Parcels:
            for position, block, _ in parcels:
                for shard, piece in enumerate(split(block)):
                    yield Parcel(position, piece, shard)

        gathered = self._then(scatter)._gather(shards)
        return replace(gathered, positions=[(shard,) for shard in range(shards)])

    def enumerate(self) -> Blocks[tuple[int, Block]]:
        if not self.positions:
            self.map(lambda _: None).collect()
        index = {position: number for number, position in enumerate(self.positions)}
        return self._then(
            lambda parcels: (Parcel(at, (index[at], block)) for at, block, _ in parcels)
        )

    def chain(self, other: Blocks[Block]) -> Blocks[Block]:
        def behind(side: int, blocks: SparkBlocks[Any]) -> tuple[Leg, ...]:
            return blocks._then(
                lambda parcels: (Parcel((side, *at), block) for at, block, _ in parcels)
            ).legs

        assert isinstance(other, SparkBlocks)
        legs = behind(0, self) + behind(1, other)
        return SparkBlocks(legs, self.partitions + other.partitions, self.leases | other.leases)

    def reduce(self, combine: Callable[[list[Block]], Block]) -> Block:
        # A tree of merges keeps the driver's share the same however many partitions there are.
        groups = -(-self.partitions // _REDUCE_FAN_IN)

        def combine_partition(parcels: Parcels) -> Parcels:
            if found := list(parcels):
                merged = combine([parcel.block for parcel in found])
                yield Parcel(found[0].position, merged, partition_id() % groups)

        partial = replace(self._then(combine_partition), positions=[])
        if self.partitions <= _REDUCE_FAN_IN:
            return combine(partial.collect())
        return partial._gather(groups).map(combine).reduce(combine)

    def collect(self) -> list[Block]:
        with our_errors():
            parcels = sorted(from_cells(self.cells().collect()), key=attrgetter("position"))
        self.positions[:] = (parcel.position for parcel in parcels)
        for lease in self.leases:
            lease.drop_sources()
        return [parcel.block for parcel in parcels]

    def stream(self) -> Iterator[Block]:
        with our_errors():
            yield from (parcel.block for parcel in from_cells(self.cells().stream()))

    def persist(self) -> Blocks[Block]:
        with our_errors():
            return self._kept(self.cells().persist())

    def checkpoint(self) -> Blocks[Block]:
        with our_errors():
            return self._kept(self.cells().checkpoint())

    def cells(self) -> Carrier:
        """The cells of all blocks."""
        return reduce(lambda first, second: first.union(second), map(Leg.cells, self.legs))

    def _kept(self, cells: Carrier) -> Blocks[Block]:
        if self.legs == (Leg(cells),) and self.leases:  # These very cells were kept before.
            return self
        return replace(self, legs=(Leg(cells),), leases=frozenset([_Lease(cells, self.leases)]))

    def _then(self, step: Callable[[Parcels], Parcels]) -> "SparkBlocks[Any]":
        return replace(self, legs=tuple(leg.then(step) for leg in self.legs))

    def _gather(self, shards: int) -> "SparkBlocks[Any]":
        def gather(cells: Cells) -> Parcels:
            parcels = sorted(from_cells(cells), key=attrgetter("shard", "position"))
            for shard, group in groupby(parcels, attrgetter("shard")):
                yield Parcel((shard,), [parcel.block for parcel in group])

        with our_errors():
            return SparkBlocks((Leg(self.cells().shuffle(shards), gather),), shards, self.leases)


class _Lease:
    """Keeps cells for as long as this object lives, and their sources until they are computed."""

    def __init__(self, cells: Carrier, sources: frozenset["_Lease"]) -> None:
        self._sources = sources
        weakref.finalize(self, _release, cells).atexit = False

    def drop_sources(self) -> None:
        sources, self._sources = self._sources, frozenset()
        for source in sources:
            source.drop_sources()


def _release(cells: Carrier) -> None:
    with suppress(EngineError), our_errors():  # The session may have stopped.
        cells.unpersist()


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
