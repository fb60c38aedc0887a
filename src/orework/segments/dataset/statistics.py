"""Measures the columns of all customers, in one round."""

import math
from collections.abc import Collection, Sequence
from functools import reduce
from itertools import islice, product
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.io.columns import cells_of
from orework.kernels.arrays import Ints, writable
from orework.segments.dataset.encoding import as_codes, as_numbers
from orework.segments.kernels.tiles import TILE, count_codes, measure_numbers
from orework.tables.steps import Tables

_MEASURED_AT_ONCE = 1 << 18
_CELLS_FOR_THREADS = 1 << 20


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
Statistic: TypeAlias = Moments | Ints | None


class Statistics(NamedTuple):
    """The number of rows, and the type of each column and what was measured of it."""

    rows: int
    schema: pl.Schema
    columns: dict[str, Statistic]


def measure(
    tables: Tables, names: Sequence[str], log: Collection[str], threads: Threads
) -> Statistics:
    """Measure these columns, those in `log` after taking logarithms."""

    def of_table(table: pl.DataFrame) -> Statistics:
        columns = {name: cells_of(table, name) for name in names}

        def of_part(task: tuple[str, int]) -> Statistic:
            name, start = task
            return _measure(columns[name].slice(start, _MEASURED_AT_ONCE), name in log)

        starts = range(0, len(table) or 1, _MEASURED_AT_ONCE)
        pool = threads if len(table) * len(names) > _CELLS_FOR_THREADS else Threads(1)
        parts = iter(pool.map(of_part, list(product(names, starts))))
        statistics = {name: reduce(_add, islice(parts, len(starts))) for name in names}
        return Statistics(len(table), table.schema, statistics)

    return tables.map(of_table).reduce(_merge)


def _measure(cells: pl.Series, log: bool) -> Statistic:
    if cells.dtype == pl.String:
        return None
    if isinstance(cells.dtype, pl.Enum):
        counts = np.zeros(len(cells.dtype.categories) + 1, np.int64)
        count_codes(as_codes(cells, blank=len(counts) - 1), counts)
        return counts
    moments = Moments(
        *measure_numbers(writable(as_numbers(cells, float(log))), np.empty((5, TILE)))
    )
    return moments if moments.filled else Moments(0, 0.0, 0.0, math.inf, -math.inf)


def _merge(parts: list[Statistics]) -> Statistics:
    rows, schema, columns = parts[0]
    for part in parts[1:]:
        rows += part.rows
        columns = {name: _add(statistic, part.columns[name]) for name, statistic in columns.items()}
    return Statistics(rows, schema, columns)


def _add(one: Statistic, other: Statistic) -> Statistic:
    if isinstance(one, Moments) and isinstance(other, Moments):
        return one.merge(other)
    return None if one is None else np.add(one, np.asarray(other))
