"""What all databases share: reading ranges of a key in batches, wherever the shards run."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from orework import checks
from orework.engine import Engine
from orework.engine.threads import Threads
from orework.errors import InputError, ParameterError
from orework.io.databases import widening
from orework.io.databases.address import Address
from orework.io.parts import Spread
from orework.progress import stop_if_cancelled
from orework.tables import steps

CONNECT_SECONDS = 5

_DEFAULT_PARTS = 4
_MOST_PARTS = 256
_BLOCK_BYTES = 64 << 20


class Split(NamedTuple):
    """A key, and the number of its ranges to read. Each range takes one connection."""

    key: str
    parts: int

    @classmethod
    def of(cls, key: str | None, parts: int | None) -> "Split | None":
        if key is None:
            if parts is not None:
                raise ParameterError("parts= needs a column to split by.\nPass split_by=.")
            return None
        count = _DEFAULT_PARTS if parts is None else checks.whole_number("parts", parts)
        if count > _MOST_PARTS:
            raise ParameterError(f"parts is at most {_MOST_PARTS}, but got {count}.")
        return cls(str(key), count)


@dataclass(frozen=True, repr=False)
class Database(ABC):
    """A query on a database. It holds no connection, so it can be sent to executors."""

    address: Address
    split: Split | None

    @property
    @abstractmethod
    def name(self) -> str:
        """What messages call it."""

    @abstractmethod
    def ranges(self, split: Split) -> Sequence[Any]:
        """One or more ranges of the key, in its order. Each row lies in exactly one."""

    @abstractmethod
    def batches(self, key_range: Any | None) -> Iterator[pl.DataFrame]:
        """One or more tables of the rows in a range, or of all. Each has types of its own."""

    def read(self, engine: Engine) -> Spread:
        """Run the query once, so that all passes over its rows see the same ones."""
        ranges = self.ranges(self.split) if self.split else [None]
        shards = min(engine.shard_count(0), len(ranges))
        shares = [ranges[part] for part in Threads(shards).slices(len(ranges), least=1, most=1024)]
        threads, size = engine.threads, _BLOCK_BYTES if engine.distributed else math.inf
        fetched = (
            engine.spread(shares)
            .flat_map(lambda share: _runs(self._fetch(share, threads), size))
            .persist()
        )
        found = fetched.map(lambda run: widening.common_types(map(widening.Types.of, run)))
        schema = widening.settled(widening.common_types(found.collect()).schema)
        if not schema:
            raise InputError(f"{self.name} has no documents that match, and so no columns.")
        tables = fetched.map(
            lambda run: steps.concat([widening.conform(batch, schema) for batch in run])
        )
        return Spread(tables, schema, self.name, [str(file)] if (file := self.address.file) else [])

    def _fetch(self, ranges: Sequence[Any], threads: Threads) -> Iterator[pl.DataFrame]:
        # SQLite runs in this process, where threads would only fight over the GIL.
        if threads.count == 1 or self.address.file:
            return chain.from_iterable(map(self.batches, ranges))
        return chain.from_iterable(threads.map(self._whole_range, ranges))

    def _whole_range(self, key_range: Any) -> list[pl.DataFrame]:
        batches = []
        for batch in self.batches(key_range):
            stop_if_cancelled()
            batches.append(batch)
        return batches

    def __repr__(self) -> str:
        return f"<{self.name}>"


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Answer an import that fails inside the block with the command that installs the extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"Reading this database needs {error.name or 'a driver'}, which is not installed.\n"
            f'In a clone of orework, run: pip install ".[{extra}]"'
        ) from None


def _runs(batches: Iterable[pl.DataFrame], size: float) -> Iterator[list[pl.DataFrame]]:
    """Neighbouring batches, of about `size` bytes together."""
    run, held = [], 0.0
    for batch in batches:
        run.append(batch)
        held += batch.estimated_size()
        if held >= size:
            yield run
            run, held = [], 0.0
    if run:
        yield run
