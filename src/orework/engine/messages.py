"""Bulk synchronous message passing: shards that each keep a state, and write to each other."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from orework.engine.protocol import Blocks, Engine, New

Shard = TypeVar("Shard")
Info = TypeVar("Info")
State = TypeVar("State")
Message = TypeVar("Message")


@dataclass(frozen=True)
class Shards(Generic[Shard, Info, State]):
    """All shards of a dataset, each with what is known of it so far.

    This object stays on the driver: a function that is applied to shards must not close over it.

    Attributes:
        blocks: Each shard and its state. A shard has its place among all as `number`.
        count: The number of shards.
        engine: Where they are.
        info: What the driver knows of the whole.
    """

    blocks: Blocks[tuple[Shard, State]]
    count: int
    engine: Engine
    info: Info

    def map(self, function: Callable[[Shard, State], New]) -> "Shards[Shard, Info, New]":
        """Give each shard a new state."""
        return self.replace(lambda shard, state: (shard, function(shard, state)))

    def replace(
        self, function: Callable[[Shard, State], tuple[Shard, New]]
    ) -> "Shards[Shard, Info, New]":
        """Change the shards themselves too."""
        return self._with(self.extract(function))

    def extract(self, function: Callable[[Shard, State], New]) -> Blocks[New]:
        """A block from each shard."""
        return self.blocks.map(lambda pair: function(*pair))

    def checkpoint(self) -> "Shards[Shard, Info, State]":
        """Compute the shards only once. Merely persisted, their plan may double at each reuse."""
        return self._with(self.blocks.checkpoint())

    def add_up(self, function: Callable[[Shard, State], Sequence[Any]]) -> Sequence[Any]:
        """The sums of some numbers or arrays that each shard gives."""
        return self.extract(function).reduce(_add_columns)

    def exchange(
        self, write: Callable[[Shard, State], tuple[New, Sequence[Message]]]
    ) -> "Shards[Shard, Info, tuple[New, list[Message]]]":
        """Each shard keeps a state and writes to every shard. Messages come in order of sender."""

        def post(pair: tuple[Any, State]) -> list[tuple[Any, Message]]:
            shard, (kept, messages) = pair[0], write(*pair)
            return [
                ((shard, kept) if to == shard.number else None, message)
                for to, message in enumerate(messages)
            ]

        return self._with(self.blocks.shuffle(self.count, post).map(_open))

    def deliver(
        self, outboxes: Blocks[list[Message]]
    ) -> "Shards[Shard, Info, tuple[State, list[Message]]]":
        """Bring each shard its messages from blocks that are no shards: each has one for each."""
        count = self.count

        def post(block: Any) -> list[tuple[Any, Message | None]]:
            if isinstance(block, list):
                return [(None, message) for message in block]
            return [(block if to == block[0].number else None, None) for to in range(count)]

        everything: Blocks[Any] = self.blocks
        return self._with(everything.chain(outboxes).shuffle(count, post).map(_open))

    def _with(self, blocks: Blocks[tuple[Shard, New]]) -> "Shards[Shard, Info, New]":
        return Shards(blocks, self.count, self.engine, self.info)


def _add_columns(rows: Iterable[Sequence[Any]]) -> Sequence[Any]:
    return [sum(column) for column in zip(*rows, strict=True)]


def _open(pieces: list[tuple[Any, Any]]) -> tuple[Any, tuple[Any, list[Any]]]:
    [(shard, state)] = [pair for pair, _ in pieces if pair is not None]
    return shard, (state, [message for _, message in pieces if message is not None])
