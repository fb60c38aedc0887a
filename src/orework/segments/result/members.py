"""The rows that segments were fitted on, kept for the figures that are made on first use."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Engine
from orework.io.columns import cells_of
from orework.kernels.arrays import Floats, writable
from orework.segments.algorithm import stability
from orework.segments.dataset.encoding import Category, Number, as_numbers
from orework.segments.dataset.ids import ID, SEGMENT, hash_fractions
from orework.segments.dataset.rows import Rows
from orework.segments.kernels.tiles import add_by_segment
from orework.segments.model.partition import Partition, tasks_of
from orework.segments.result.medians import medians_of
from orework.tables import steps
from orework.tables.steps import Tables

_TESTED_ROWS, _TESTED_ROWS_A_SEGMENT = 4000, 40


class Averages(NamedTuple):
    """Plain figures of the members, in own units. A line for each segment, and one for all.

    Attributes:
        means: For each coordinate, a number's mean or a level's share. NaN if all are missing.
        typical: The same, but with the median of each number that has a long tail or strays.
        is_plain: False for an old model, which has only its centres to give.
    """

    means: Floats
    typical: Floats
    is_plain: bool = True

    @classmethod
    def of_centers(cls, partition: Partition) -> "Averages":
        encoding = partition.encoding
        overall = np.average(partition.points, axis=0, weights=partition.sizes)
        points = np.vstack([partition.points[partition.order], overall])
        for place, number in enumerate(encoding.numbers):
            points[:, place] = number.without_log(encoding.values(points, number))
        return cls(points, points, is_plain=False)

    def is_median(self, column: Number | Category) -> bool:
        """Whether `typical` has this column's median."""
        return self.is_plain and isinstance(column, Number) and not column.is_linear


class Members:
    """The customer table of a fit, with `ID` and the encoding's columns."""

    def __init__(self, tables: Tables, partition: Partition, engine: Engine) -> None:
        self._tables, self._partition, self._engine = tables, partition, engine

    @cached_property
    def labelled(self) -> Tables:
        """The table with `SEGMENT`."""
        partition, threads = self._partition, self._engine.threads

        def label(table: pl.DataFrame) -> pl.DataFrame:
            return table.hstack([partition.label(table, threads).alias(SEGMENT)])

        return self._tables.map(label).persist()

    def averages(self) -> Averages:
        """Exact, over all members."""
        partition, numbers = self._partition, self._partition.encoding.numbers
        threads = self._engine.threads

        def add_up(table: pl.DataFrame) -> Floats:
            parts = threads.map(lambda rows: _totals(table[rows], partition), tasks_of(len(table)))
            sums: Floats = np.sum(parts, axis=0).transpose(0, 2, 1)
            return sums

        totals, counts = self.labelled.map(add_up).reduce(lambda parts: np.sum(parts, axis=0))
        with np.errstate(invalid="ignore"):
            means = np.vstack([totals / counts, totals.sum(axis=0) / counts.sum(axis=0)])
        typical = means.copy()
        if skewed := [place for place, number in enumerate(numbers) if not number.is_linear]:
            typical[:, skewed] = self.medians([numbers[place].name for place in skewed])
        return Averages(means, typical)

    def medians(self, names: Sequence[str]) -> Floats:
        """Of these columns of numbers: a line for each segment, and one for all."""
        k, rows = self._partition.k, int(self._partition.sizes.sum())
        return medians_of(self.labelled, names, k, rows, self._engine)

    def shares(self, name: str) -> Floats:
        """How often a flag is set in each segment, and then among all."""
        k, sizes = self._partition.k, self._partition.sizes[self._partition.order]
        counts = self.labelled.map(
            lambda table: np.bincount(table[SEGMENT].to_numpy(), table[name].to_numpy(), k)
        ).reduce(lambda parts: np.sum(parts, axis=0))
        return np.append(counts / sizes, counts.sum() / sizes.sum())

    def sample(self, shares: Floats) -> Rows:
        """About this share of each segment, drawn by a hash of the ids and weighted to fit."""
        encoding, names = self._partition.encoding, [*self._partition.encoding.places, SEGMENT]
        threads = self._engine.threads

        def draw(table: pl.DataFrame) -> pl.DataFrame:
            draws = hash_fractions(table[ID], 1)
            rows = np.flatnonzero(draws <= shares[table[SEGMENT].to_numpy()])
            columns = (table.get_column(name) for name in names)
            return pl.DataFrame([pl.Series(ID, draws), *columns])[rows]

        def draw_from(table: pl.DataFrame) -> pl.DataFrame:
            return steps.concat(threads.map(lambda rows: draw(table[rows]), tasks_of(len(table))))

        drawn = steps.concat(self.labelled.map(draw_from).collect())
        drawn = drawn[drawn[ID].arg_sort()]
        rows = Rows.encode(drawn, encoding, threads)
        rows.weights = 1 / np.minimum(shares, 1)[drawn[SEGMENT].to_numpy()]
        return rows

    def stability(self) -> pl.DataFrame:
        """Each segment's `stability` and `is_distinct`, from as many members of each."""
        partition, order = self._partition, self._partition.order
        each = max(_TESTED_ROWS / partition.k, _TESTED_ROWS_A_SEGMENT)
        sample = self.sample(
            np.maximum(each / partition.sizes[order], _TESTED_ROWS / partition.sizes.sum())
        )
        jaccard, is_distinct = stability.assess(sample, partition.points[order])
        return pl.DataFrame({"stability": jaccard, "is_distinct": is_distinct})


def _totals(table: pl.DataFrame, partition: Partition) -> Floats:
    """For each coordinate and segment, the sum of the values and then their number."""
    encoding, k, segments = partition.encoding, partition.k, writable(table[SEGMENT].to_numpy())
    sums, counts = both = np.zeros((2, len(encoding.metric), k))
    for place, number in enumerate(encoding.numbers):
        values = writable(as_numbers(cells_of(table, number.name)))
        add_by_segment(segments, values, sums[place], counts[place])
    for category in encoding.categories:
        levels, start = len(category.levels) + 1, encoding.places[category.name]
        pairs = segments * levels + category.codes(cells_of(table, category.name))
        sums[start : start + levels] = np.bincount(pairs, None, k * levels).reshape(k, levels).T
        counts[start : start + levels] = sums[start : start + levels].sum(axis=0)
    return both
