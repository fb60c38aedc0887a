"""What a miner may ask of an engine. Only these operations are written twice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

import polars as pl

from orework.engine.threads import Threads

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Block = TypeVar("Block")
Piece = TypeVar("Piece")
New = TypeVar("New")


class Blocks(Protocol[Block]):
    """An ordered, non-empty sequence of large values that may be spread over a cluster.

    A block is typically a Polars table or a named tuple of NumPy arrays, and holds many rows.
    Functions given to these methods may run later, in another process, and more than once: they
    must be picklable and must not change their argument. State that they close over is shared
    with every block. An `OreworkError` that they raise reaches the caller as itself.
    """

    def map(self, function: Callable[[Block], New]) -> "Blocks[New]":
        """Replace each block with `function(block)`."""

    def flat_map(self, function: Callable[[Block], Iterable[New]]) -> "Blocks[New]":
        """Replace each block with the one or more blocks that `function` yields."""

    def shuffle(
        self, shards: int, split: Callable[[Block], Sequence[Piece]]
    ) -> "Blocks[list[Piece]]":
        """Cut each block into `shards` pieces; new block i lists every i-th piece, in order."""

    def enumerate(self) -> "Blocks[tuple[int, Block]]":
        """Each block with its position, from 0. They may be computed twice unless persisted."""

    def chain(self, other: "Blocks[Block]") -> "Blocks[Block]":
        """These blocks, followed by the other's."""

    def reduce(self, combine: Callable[[list[Block]], Block]) -> Block:
        """Merge all blocks into one, on the driver.

        `combine` is given blocks or its own earlier results, grouped and ordered in any way.
        """

    def collect(self) -> list[Block]:
        """All blocks, in order, on the driver. Only for blocks that are known to be small."""

    def stream(self) -> Iterator[Block]:
        """All blocks in any order, passing through the driver one partition at a time."""

    def persist(self) -> "Blocks[Block]":
        """Compute the blocks only once, and keep them for as long as anything needs them."""

    def checkpoint(self) -> "Blocks[Block]":
        """Like `persist`, and so that the plans of many rounds do not pile up. It may run now."""


class Engine(Protocol):
    """Where the work runs."""

    @property
    def name(self) -> str:
        """`"local"` or `"spark"`, for the summary."""

    @property
    def threads(self) -> Threads:
        """The threads that the work on one block may use."""

    @property
    def distributed(self) -> bool:
        """Whether blocks live in other processes, and so are written as a folder of parts."""

    @property
    def block_bytes(self) -> int:
        """About how much of an input to read into one block."""

    def shard_count(self, size: int) -> int:
        """How many shards to cut `size` bytes of work into."""

    def spread(self, blocks: Sequence[Block]) -> Blocks[Block]:
        """Blocks from one or more values that are on the driver."""

    def generate(
        self, tasks: Sequence[Piece], function: Callable[[Piece], Iterable[Block]]
    ) -> Blocks[Block]:
        """Like `spread` and then `flat_map`, but a block is made only when a step asks for it."""

    def catalog_table(self, name: str) -> "DataFrame | None":
        """The table of this name, if the engine has a catalog that holds one."""

    def from_spark(self, frame: "DataFrame") -> Blocks[pl.DataFrame]:
        """The rows of a Spark DataFrame, in its order."""

    def to_spark(self, tables: Blocks[pl.DataFrame], schema: pl.Schema) -> "DataFrame":
        """A Spark DataFrame of the rows of `tables`, which all have this schema."""
