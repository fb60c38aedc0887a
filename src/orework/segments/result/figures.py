"""What segments say about themselves: their centres, sizes, descriptions and stability."""

import datetime as dt
from functools import cached_property

import numpy as np
import polars as pl

from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.read import Source
from orework.plain_text import counted
from orework.results.result import Result
from orework.segments.model.partition import Partition, center_name
from orework.segments.result import descriptions, profiles
from orework.segments.result.members import Averages, Members
from orework.segments.result.predictions import (
    Origin,
)
from orework.segments.result.purchases import Purchases
from orework.tables import display
from orework.tables.steps import Tables

_SHOWN = 20
_PREVIEWED = ["segment", "name", "size", "share", "revenue_share", "stability", "description"]


class SegmentFigures(Result):
    """The tables of `Segments`. Those that need a pass over the rows are made on first use."""

    def __init__(
        self,
        partition: Partition,
        rows: Tables,
        schema: pl.Schema,
        id_name: str | None,
        scores: pl.DataFrame | None,
        run: Run,
        source: Source | None = None,
        members: Members | None = None,
        purchases: Purchases | None = None,
    ) -> None:
        super().__init__(rows, schema, int(partition.sizes.sum()), run)
        self.scores, self._partition, self._id = scores, partition, id_name
        self._source, self._members, self._purchases = source, members, purchases
        self._origin = Origin(partition, id_name, purchases.rfm.names if purchases else None)
        self._profiled = pl.DataFrame({"segment": range(self.k)})

    @property
    def k(self) -> int:
        """The number of segments."""
        return self._partition.k

    @property
    def as_of(self) -> dt.date | float | None:
        """The day that order lines were rolled up to. None if the input was a customer table."""
        return self._purchases.rfm.as_of if self._purchases else None

    @property
    def inertia(self) -> float:
        """The sum of the squared distances."""
        return float(self._partition.errors.sum())

    @cached_property
    def centers(self) -> pl.DataFrame:
        """`segment` and the columns in their own units. A category shows its commonest level."""
        encoding = self._partition.encoding
        # Nobody asked for these to be transformed, so nobody should have to allow for it.
        adjusted = [number.name for number in encoding.numbers if number.is_adjusted]
        return self._partition.centers(
            {x: self._averages.means[:-1, encoding.places[x]] for x in adjusted}
        )

    @cached_property
    def means(self) -> pl.DataFrame:
        """`segment`, and its members' plain mean in each column of numbers, dates or flags."""
        numbers = zip(self._partition.encoding.numbers, self._averages.means[:-1].T, strict=False)
        columns = {
            center_name(number.name): number.in_own_units(means) for number, means in numbers
        }
        return pl.DataFrame({"segment": range(self.k), **columns})

    @property
    def products(self) -> pl.DataFrame:
        """The products that set each segment apart: `segment`, `item`, `customers` and `lift`.

        `lift` is their share of the segment's order lines, over their share of all. With labels
        there is a `label` too. A segment has up to five, and none that chance could explain.
        """
        if self._purchases is None or self._purchases.products is None:
            raise ParameterError("These segments know no products.\nPass order lines, with item=.")
        return self._purchases.products

    @property
    def verdict(self) -> str:
        """Whether the segments are a finding or a convention. Empty for a model that is too old."""
        return descriptions.verdict(self._stability) if len(self._stability) else ""

    @cached_property
    def shares(self) -> pl.DataFrame:
        """The centres' categories in full: `segment`, `column`, `level` and `share`."""
        return self._partition.shares()

    @property
    def segments(self) -> pl.DataFrame:
        """A row for each segment, with all that was profiled so far.

        It has `segment`, `size`, `share`, `radius`, `description`, `stability` and `is_distinct`.
        From order lines it also has `name`, `revenue`, `revenue_share`, the median of each measure,
        and the names of its `products`.
        """
        of_lines = self._purchases.overview() if self._purchases else pl.DataFrame()
        return self._overview.with_columns(*of_lines, *self._stability, *self._profiled[:, 1:])

    @cached_property
    def _overview(self) -> pl.DataFrame:
        partition = self._partition
        sizes, errors = partition.sizes[partition.order], partition.errors[partition.order]
        figures = {"size": sizes, "share": sizes / len(self), "radius": np.sqrt(errors / sizes)}
        if self._purchases:
            described = self._purchases.descriptions()
        else:
            described = descriptions.describe(partition, self._averages)
        return pl.DataFrame({"segment": range(self.k), **figures, "description": described})

    @cached_property
    def _averages(self) -> Averages:
        return self._members.averages() if self._members else Averages.of_centers(self._partition)

    @cached_property
    def _stability(self) -> pl.DataFrame:
        return self._members.stability() if self._members else pl.DataFrame()

    @property
    def headline(self) -> str:
        return f"{counted(len(self), 'customer')} in {counted(self.k, 'segment')}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The first segments."""
        of_lines = self._purchases.figures if self._purchases else pl.DataFrame()
        table = self._overview.with_columns(*of_lines, *self._stability)
        return table.select(name for name in _PREVIEWED if name in table).head(rows)

    def preview_profile(self, rows: int = 10) -> pl.DataFrame:
        """The means and the commonest texts of all that was profiled. Empty if nothing was."""
        shown = profiles.main_figures(self._profiled.head(rows), ["segment"])
        return shown if shown.width > 1 else shown.clear()

    def __repr__(self) -> str:
        return display.as_text(self.headline, self.preview(_SHOWN), self.k)
