"""Range partitioning: divides rows between shards so that the shards follow the order of a key.

The boundaries come from a sample. They shape the work, and never an answer.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.kernels.arrays import Array

SAMPLES_PER_SHARD = 250


class Ranges(NamedTuple):
    """Ranges of a key.

    Attributes:
        boundaries: For each shard but the first, the key at which its range begins.
        as_numbers: Whether the keys are text that spells whole numbers, and so orders like them.
    """

    boundaries: pl.Series
    as_numbers: bool = False

    @classmethod
    def of(cls, sample: pl.Series, shards: int, *, as_numbers: bool = False) -> "Ranges":
        """The ranges that share out a sample of the keys evenly."""
        keys = _ordered(sample, as_numbers).sort()
        return cls(keys.gather(_boundary_places(len(keys), shards)), as_numbers)

    @property
    def shards(self) -> int:
        return len(self.boundaries) + 1

    def owners(self, keys: pl.Series) -> Array:
        """The shard of each key."""
        ordered = _ordered(keys, self.as_numbers)
        return self.boundaries.search_sorted(ordered, side="right").to_numpy()


def sample_share(shards: int, rows: int) -> float:
    """The share of all rows that is enough to choose the boundaries by."""
    return min(SAMPLES_PER_SHARD * shards / max(rows, 1), 1) if shards > 1 else 0


def sample(table: pl.DataFrame, share: float) -> pl.DataFrame:
    """This share of a block's rows. Every k-th row would miss a key that comes at a steady beat."""
    return table.sample(int(np.ceil(len(table) * share)), seed=0)


def boundary_rows(sample: pl.DataFrame, by: Sequence[str | pl.Expr], shards: int) -> pl.DataFrame:
    """Like `Ranges.of`, for a key of several expressions. An empty sample gives no boundaries."""
    return sample.sort(by)[_boundary_places(len(sample), shards)] if len(sample) else sample


def split_at(
    table: pl.DataFrame, boundaries: pl.DataFrame, by: Sequence[str | pl.Expr]
) -> list[pl.DataFrame]:
    """The rows of each range between `boundary_rows`, in order."""
    # Sorted along with the rows, the boundaries land where the cuts belong.
    both = pl.concat([boundaries, table]).with_row_index("_row").sort(by, maintain_order=True)
    cuts = (both["_row"] < len(boundaries)).arg_true().to_list()
    rows = both.drop("_row")
    return [rows[before + 1 : cut] for before, cut in pairwise([-1, *cuts, len(rows)])]


def _boundary_places(length: int, shards: int) -> Array:
    return np.arange(1, shards) * length // shards


def _ordered(keys: pl.Series, as_numbers: bool) -> pl.Series:
    return keys.cast(pl.Int128) if as_numbers else keys
