"""The fitted model: centres that divide the space into numbered segments."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels.arrays import Codes, Floats, Ints
from orework.segments.dataset.encoding import Category, Encoding
from orework.segments.dataset.rows import Rows

_ROWS_A_TASK, _ENCODED_AT_ONCE = 1 << 18, 1 << 17


@dataclass(frozen=True)
class Partition:
    """Centres, in the order that decides between equal distances, and what each one's rows are.

    Attributes:
        encoding: The space that they lie in.
        points: The centres.
        sizes: The number of each one's rows.
        errors: The sum of their squared distances.
        numbers: Each one's segment.
    """

    encoding: Encoding
    points: Floats
    sizes: Ints
    errors: Floats
    numbers: Ints

    @cached_property
    def order(self) -> Ints:
        """The centre of each segment."""
        return np.argsort(self.numbers)

    @property
    def k(self) -> int:
        return len(self.points)

    def points_in(self, encoding: Encoding) -> Floats:
        """The centres in the order of their segments, in the space of another encoding."""
        return encoding.translate(self.points[self.order], self.encoding)

    def members(
        self, ids: pl.Series, labels: Codes, distances: Floats, threads: Threads
    ) -> pl.DataFrame:
        """The rows of a result."""
        columns = ids.alias("id"), self._segments(labels, threads), pl.Series("distance", distances)
        return pl.DataFrame(columns)

    def assign(self, ids: pl.Series, table: pl.DataFrame, threads: Threads) -> pl.DataFrame:
        """The rows of a result, for a table that has the encoding's columns."""
        distances = memory.empty(len(table), np.float64)
        return self.members(ids, self._labels(table, threads, distances), distances, threads)

    def label(self, table: pl.DataFrame, threads: Threads) -> pl.Series:
        """The segment of each row of a table that has the encoding's columns."""
        return self._segments(self._labels(table, threads, None), threads)

    def _labels(self, table: pl.DataFrame, threads: Threads, distances: Floats | None) -> Codes:
        """The table is encoded in parts, so that its points are never all held."""
        labels = memory.empty(len(table), np.uint32)
        parts = Threads(1).slices(len(table), least=_ENCODED_AT_ONCE, most=_ENCODED_AT_ONCE)
        of_part = Threads(max(threads.count // len(parts), 1))

        def fill(rows: slice) -> None:
            found = Rows.encode(table[rows], self.encoding, of_part).nearest(self.points)
            labels[rows] = found.labels
            if distances is not None:
                np.sqrt(found.best, out=distances[rows])

        threads.map(fill, parts)
        return labels

    def _segments(self, labels: Codes, threads: Threads) -> pl.Series:
        segments = memory.empty(len(labels), np.int64)
        threads.map(
            lambda rows: self.numbers.take(labels[rows], out=segments[rows], mode="clip"),
            tasks_of(len(labels)),
        )
        return pl.Series("segment", segments)

    def centers(self, means: Mapping[str, Floats]) -> pl.DataFrame:
        """Each segment's centre in the columns' own units, with a category's commonest level.

        `means` has the values to show in place of the centres', for some columns.
        """
        points, encoding = self.points[self.order], self.encoding
        columns = {"segment": pl.Series(range(len(points)))}
        for column in encoding.columns:
            if isinstance(column, Category):
                # Rounded, so that the last digits of a sum do not decide a tie.
                commonest = encoding.shares(points, column).round(12).argmax(axis=1)
                cells = pl.Series(column.levels, dtype=pl.String).gather(commonest)
            else:
                values = column.without_log(encoding.values(points, column))
                cells = column.in_own_units(means.get(column.name, values))
            columns[center_name(column.name)] = cells
        return pl.DataFrame(columns)

    def shares(self) -> pl.DataFrame:
        """The share of each level of each category in each segment's centre."""
        schema = {"segment": pl.Int64, "column": pl.String, "level": pl.String, "share": pl.Float64}
        parts, k = [pl.DataFrame(schema=schema)], len(self.points)
        for category in self.encoding.categories:
            levels = pl.Series(category.levels, dtype=pl.String)
            part = {
                "segment": np.arange(k).repeat(len(levels)),
                "column": category.name,
                "level": pl.concat([levels] * k),
                "share": self.encoding.shares(self.points[self.order], category).ravel(),
            }
            parts.append(pl.DataFrame(part))
        return pl.concat(parts).sort("segment", maintain_order=True)


def center_name(column: str) -> str:
    """What a column is called beside the number of the segment."""
    return "segment (input)" if column == "segment" else column


def tasks_of(count: int) -> list[slice]:
    """Slices of rows. They do not depend on the threads, so neither does any sum."""
    return Threads(1).slices(count, least=_ROWS_A_TASK, most=_ROWS_A_TASK)
