"""A local engine on which a small input is too large for a shard."""

import pickle
from dataclasses import dataclass, field

from orework.engine import Threads
from orework.engine.local import LocalBlocks, LocalEngine

ONE_THREAD = Threads(1)


@dataclass(frozen=True)
class Cramped(LocalEngine):
    """Its shards hold `room` bytes. There are two of them, or more up to `most`."""

    threads: Threads = ONE_THREAD
    room: int = 1
    most: int = 3

    def shard_count(self, size):
        return min(max(2, -(-size // self.room)), self.most)


@dataclass
class ShardSizes:
    """Notes the bytes that each shuffle brings to each shard."""

    shuffles: list = field(default_factory=list)

    def monitor(self, monkeypatch):
        shuffle = LocalBlocks.shuffle

        def measured(blocks, shards, split):
            grouped = shuffle(blocks, shards, split)
            self.shuffles.append([len(pickle.dumps(shard)) for shard in grouped.collect()])
            return grouped

        monkeypatch.setattr(LocalBlocks, "shuffle", measured)
        return self

    @property
    def largest(self):
        return max(map(max, self.shuffles))
