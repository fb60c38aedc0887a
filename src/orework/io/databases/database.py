"""What all databases share: reading ranges of a key in batches, wherever the shards run."""

import hashlib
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
from orework.errors import EngineError, InputError, ParameterError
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
    def _ranges(self, split: Split) -> Sequence[Any]:
        """One or more ranges of the key, in its order. Each row lies in exactly one."""

    @abstractmethod
    def _batches(self, key_range: Any | None) -> Iterator[pl.DataFrame]:
        """One or more tables of the rows in a range, or of all. Each has types of its own."""

    @property
    def inputs(self) -> list[str]:
        """The files and tables that it reads, which no output may change."""
        return []

    def read(self, engine: Engine) -> Spread:
        """Run the query once, so that all passes over its rows see the same ones."""
        ranges = self._ranges(self.split) if self.split else [None]
        shards = min(engine.shard_count(0), len(ranges))
        shares = [ranges[part] for part in Threads(shards).slices(len(ranges), least=1, most=1024)]
        threads, size = engine.threads, _BLOCK_BYTES if engine.distributed else math.inf
        fetched = (
            engine.spread(list(enumerate(shares)))
            .flat_map(lambda share: _blocks(share[0], self._fetch(share[1], threads), size))
            .persist()
        )
        found = fetched.map(lambda block: (block.fingerprint, block.types())).collect()
        schema = widening.finalize(widening.common_types(types for _, types in found).schema)
        if not schema:
            raise InputError(f"{self.name} has no documents that match, and so no columns.")
        name, fingerprints = self.name, {fingerprint for fingerprint, _ in found}

        def table_of(block: _Block) -> pl.DataFrame:
            if block.fingerprint not in fingerprints:
                raise EngineError(
                    f"{name} gave other rows when Spark ran it again for a block that was lost.\n"
                    "Run the job again, or first copy the rows to a file with extract."
                )
            return steps.concat([widening.conform(batch, schema) for batch in block.batches])

        return Spread(fetched.map(table_of), schema, name, self.inputs)

    def _fetch(self, ranges: Sequence[Any], threads: Threads) -> Iterator[pl.DataFrame]:
        # SQLite runs in this process, where threads would only fight over the GIL.
        if threads.count == 1 or self.address.file:
            return chain.from_iterable(map(self._batches, ranges))
        return chain.from_iterable(threads.map(self._whole_range, ranges))

    def _whole_range(self, key_range: Any) -> list[pl.DataFrame]:
        batches = []
        for batch in self._batches(key_range):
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
            f"This database needs {error.name or 'a driver'}, which is not installed.\n"
            f'In a clone of orework, run: pip install ".[{extra}]"'
        ) from None


class _Block(NamedTuple):
    """Neighbouring batches, and what tells them from those of another run of the query."""

    batches: list[pl.DataFrame]
    fingerprint: tuple[object, ...]

    def types(self) -> widening.Types:
        return widening.common_types(map(widening.Types.of, self.batches))


def _blocks(share: int, batches: Iterable[pl.DataFrame], size: float) -> Iterator[_Block]:
    """Blocks of about `size` bytes. The last says so, since a second run may end sooner."""
    waiting: list[pl.DataFrame] = []
    held, digest = 0.0, hashlib.sha256()
    for batch in batches:
        if held >= size:
            yield _Block(waiting, (share, digest.digest(), False))
            waiting, held = [], 0.0
        waiting.append(batch)
        held += batch.estimated_size()
        if size < math.inf and not batch.is_empty():  # One machine loses no block.
            digest.update(repr(batch.schema).encode())
            digest.update(batch.hash_rows().to_numpy().tobytes())
    yield _Block(waiting, (share, digest.digest(), True))
