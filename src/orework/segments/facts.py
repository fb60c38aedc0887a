"""Measures the columns of all customers, in one round."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.kernels.arrays import Ints, writable
from orework.segments.features import as_numbers
from orework.segments.kernels.tiles import TILE, measure_numbers
from orework.tables.sources.columns import cells_of
from orework.tables.steps import Tables

_MEASURED_AT_ONCE = 1 << 20


class Moments(NamedTuple):
    """Of the numbers that are not missing. `squares` is their squared deviations' sum."""

    filled: int
    mean: float
    squares: float
    least: float
    greatest: float

    def merge(self, other: "Moments") -> "Moments":
        if not (self.filled and other.filled):
            return self if self.filled else other
        filled, gap = self.filled + other.filled, other.mean - self.mean
        return Moments(
            filled,
            self.mean + gap * other.filled / filled,
            self.squares + other.squares + gap * gap * self.filled * other.filled / filled,
            min(self.least, other.least),
            max(self.greatest, other.greatest),
        )

    @property
    def variance(self) -> float:
        return self.squares / self.filled if self.filled else 0.0

    @property
    def has_two_values(self) -> bool:
        """The variance is as large as the mean and the range allow only if all lie at the ends."""
        largest = (self.greatest - self.mean) * (self.mean - self.least)
        return self.least < self.greatest and math.isclose(self.variance, largest, rel_tol=1e-9)

    @property
    def is_a_run(self) -> bool:
        """Whether they have the range and variance of consecutive whole numbers."""
        spread = (self.filled**2 - 1) / 12
        return self.greatest - self.least == self.filled - 1 and math.isclose(self.variance, spread)


# Of a number, time or flag; the count of each level and then of blanks; or None for free text.
Fact: TypeAlias = Moments | Ints | None


class Facts(NamedTuple):
    """The number of rows, and the type of each column and what was measured of it."""

    rows: int
    schema: pl.Schema
    columns: dict[str, Fact]


def measure(tables: Tables, names: Sequence[str], log: Collection[str], threads: Threads) -> Facts:
    """Measure these columns, those in `log` after taking logarithms."""

    def of_table(table: pl.DataFrame) -> Facts:
        pool = threads if table.height * len(names) > _MEASURED_AT_ONCE else Threads(1)
        facts = pool.map(lambda name: _measure(cells_of(table, name), name in log), names)
        return Facts(len(table), table.schema, dict(zip(names, facts, strict=True)))

    return tables.map(of_table).reduce(_merge)


def _measure(cells: pl.Series, log: bool) -> Fact:
    if cells.dtype == pl.String:
        return None
    if isinstance(cells.dtype, pl.Enum):
        counts = np.zeros(len(cells.dtype.categories) + 1, np.int64)
        codes, found = cells.to_physical().drop_nulls().value_counts()
        counts[codes.to_numpy()], counts[-1] = found.to_numpy(), cells.null_count()
        return counts
    moments = Moments(0, 0.0, 0.0, math.inf, -math.inf)
    for start in range(0, len(cells), _MEASURED_AT_ONCE):
        values = as_numbers(cells.slice(start, _MEASURED_AT_ONCE), log=log)
        moments = moments.merge(Moments(*measure_numbers(writable(values), np.empty((5, TILE)))))
    return moments


def _merge(parts: list[Facts]) -> Facts:
    rows, schema, columns = parts[0]
    for part in parts[1:]:
        rows += part.rows
        columns = {name: _add(fact, part.columns[name]) for name, fact in columns.items()}
    return Facts(rows, schema, columns)


def _add(one: Fact, other: Fact) -> Fact:
    if isinstance(one, Moments) and isinstance(other, Moments):
        return one.merge(other)
    return None if one is None else np.add(one, np.asarray(other))
