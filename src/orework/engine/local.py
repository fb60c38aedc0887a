"""The engine of one machine: blocks are a list, and kernels share them between threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from orework.engine.protocol import Block, Blocks, New, Piece
from orework.engine.threads import Threads
from orework.errors import ParameterError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class LocalBlocks(Blocks[Block]):
    """Blocks in this process. Each step runs at once, and copies nothing."""

    blocks: list[Block]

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


@dataclass(frozen=True)
class LocalEngine:
    """Runs on this machine.

    Attributes:
        threads: The threads that kernels run on.
        shards: One shard needs no copy and no merge. Tests ask for more, to cover the merge steps
            on thousands of inputs without waiting for Spark.
    """

    threads: Threads
    shards: int = 1
    name = "local"
    distributed = False

    def shard_count(self, size: int) -> int:
        return self.shards

    def spread(self, blocks: Sequence[Block]) -> Blocks[Block]:
        return LocalBlocks(list(blocks))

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
