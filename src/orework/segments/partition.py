"""What a search leaves behind: centres that divide the space into numbered segments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Blocks, Threads
from orework.kernels.arrays import Array, Floats, Ints
from orework.segments import lloyd
from orework.segments.features import Category, Encoding
from orework.segments.rows import Nearest, Rows
from orework.segments.sampling import Customers
from orework.tables.steps import Tables

_ROWS_A_TASK = 1 << 18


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

    def members(self, ids: pl.Series, found: Nearest, threads: Threads) -> pl.DataFrame:
        """The rows of a result."""
        segments, distances = memory.empty(len(ids), np.int64), memory.empty(len(ids), np.float64)

        def fill(rows: slice) -> None:
            self.numbers.take(found.labels[rows], out=segments[rows], mode="clip")
            np.sqrt(found.best[rows], out=distances[rows])

        threads.map(fill, _tasks(len(ids)))
        return pl.DataFrame(
            [ids.alias("id"), pl.Series("segment", segments), pl.Series("distance", distances)]
        )

    def assign(self, ids: pl.Series, rows: Rows) -> pl.DataFrame:
        return self.members(ids, rows.nearest(self.points), rows.threads)

    def centers(self) -> pl.DataFrame:
        """Each segment's centre in the columns' own units, with a category's commonest level."""
        points, encoding = self.points[self.order], self.encoding
        columns = {"segment": pl.Series(range(len(points)))}
        for column in encoding.columns:
            if isinstance(column, Category):
                # Rounded, so that the last digits of a sum do not decide a tie.
                commonest = encoding.shares(points, column).round(12).argmax(axis=1)
                cells = pl.Series(column.levels, dtype=pl.String).gather(commonest)
            else:
                cells = column.in_own_units(encoding.values(points, column))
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


def divide(
    blocks: Blocks[Customers], centers: Floats, encoding: Encoding, threads: Threads
) -> tuple[Partition, Tables]:
    """Give each row to its nearest centre, and number the segments by falling size."""
    while True:
        found, (sizes, errors) = _nearest_of_all(blocks, centers, threads)
        if not len(empty := np.flatnonzero(sizes == 0)):
            break
        # The row that an empty centre moves onto stays with it, so this ends within k rounds.
        outliers = lloyd.farthest_rows(blocks.map(lambda block: block.rows), centers, len(empty))
        centers = centers.copy()
        centers[empty] = outliers.points
    ranking = np.lexsort([*centers.T[::-1].round(9), -sizes])
    partition = Partition(encoding, centers, sizes.astype(np.int64), errors, np.argsort(ranking))
    return partition, found.map(lambda pair: partition.members(*pair, threads))


def _nearest_of_all(
    blocks: Blocks[Customers], centers: Floats, threads: Threads
) -> tuple[Blocks[tuple[pl.Series, Nearest]], Floats]:
    def tally(pair: tuple[pl.Series, Nearest]) -> Floats:
        def of_part(rows: slice) -> list[Array]:
            labels, k = pair[1].labels[rows].astype(np.int64), len(centers)
            return [np.bincount(labels, None, k), np.bincount(labels, pair[1].best[rows], k)]

        sums: Floats = np.sum(threads.map(of_part, _tasks(len(pair[0]))), axis=0, dtype=float)
        return sums

    found = blocks.map(lambda block: (block.ids, block.rows.nearest(centers))).persist()
    return found, found.map(tally).reduce(lambda parts: np.sum(parts, axis=0))


def _tasks(count: int) -> list[slice]:
    """They do not depend on the threads, so neither does any sum."""
    return Threads(1).slices(count, least=_ROWS_A_TASK, most=_ROWS_A_TASK)
