"""The engine of one machine: blocks are a list, and kernels share them between threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import polars as pl

from orework.engine.protocol import Block, Blocks, New, Piece
from orework.engine.threads import Threads
from orework.errors import ParameterError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class LocalBlocks(Blocks[Block]):
    """Blocks in this process. Each step runs at once, and copies nothing."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks

    def map(self, function: Callable[[Block], New]) -> Blocks[New]:
        return LocalBlocks([function(block) for block in self.blocks])

    def flat_map(self, function: Callable[[Block], Iterable[New]]) -> Blocks[New]:
        return LocalBlocks([new for block in self.blocks for new in function(block)])

    def shuffle(
        self, shards: int, split: Callable[[Block], Sequence[Piece]]
    ) -> Blocks[list[Piece]]:
        pieces = [split(block) for block in self.blocks]
        return LocalBlocks([[cut[shard] for cut in pieces] for shard in range(shards)])

    def enumerate(self) -> Blocks[tuple[int, Block]]:
        return LocalBlocks(list(enumerate(self.blocks)))

    def chain(self, other: Blocks[Block]) -> Blocks[Block]:
        return LocalBlocks([*self.blocks, *other.collect()])

    def reduce(self, combine: Callable[[list[Block]], Block]) -> Block:
        return combine(self.blocks)

    def collect(self) -> list[Block]:
        return self.blocks

    def stream(self) -> Iterator[Block]:
        return iter(self.blocks)

    def persist(self) -> Blocks[Block]:
        return self

    def checkpoint(self) -> Blocks[Block]:
        return self


class _LazyBlocks(LocalBlocks[Block]):
    """Blocks that pass through `map` and `stream` one at a time. Any other step makes them all."""

    def __init__(self, make: Callable[[], Iterator[Block]]) -> None:
        self._make = make

    @cached_property
    def blocks(self) -> list[Block]:  # type: ignore[override]
        return list(self._make())

    def map(self, function: Callable[[Block], New]) -> Blocks[New]:
        return _LazyBlocks(lambda: map(function, self._make()))

    def stream(self) -> Iterator[Block]:
        return self._make()

    def persist(self) -> Blocks[Block]:
        return LocalBlocks(self.blocks)


@dataclass(frozen=True)
class LocalEngine:
    """Runs on this machine.

    Attributes:
        threads: The threads that kernels run on.
        shards: One shard needs no copy and no merge. Tests ask for more, to cover the merge steps
            on thousands of inputs without waiting for Spark.
        block_bytes: The size of the batches in which an input is read.
    """

    threads: Threads
    shards: int = 1
    block_bytes: int = 32 << 20
    name = "local"
    distributed = False

    def shard_count(self, size: int) -> int:
        return self.shards

    def spread(self, blocks: Sequence[Block]) -> Blocks[Block]:
        return LocalBlocks(list(blocks))

    def generate(
        self, tasks: Sequence[Piece], function: Callable[[Piece], Iterable[Block]]
    ) -> Blocks[Block]:
        return _LazyBlocks(lambda: chain.from_iterable(map(function, tasks)))

    def catalog_table(self, name: str) -> "DataFrame | None":
        return None

    def from_spark(self, frame: "DataFrame") -> Blocks[pl.DataFrame]:
        raise ParameterError(
            'A Spark DataFrame cannot be mined with engine="local".\n'
            "Leave the engine out, or pass data.toArrow()."
        )

    def to_spark(self, tables: Blocks[pl.DataFrame], schema: pl.Schema) -> "DataFrame":
        from orework.engine.spark.engine import SparkEngine

        spark = SparkEngine.start()
        return spark.to_spark(spark.spread(tables.collect()), schema)
