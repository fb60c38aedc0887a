"""The attributes of a decision table, and the items that stand for their values.

An item is one test, attribute = value. Items are numbered by attribute and then by value, so a
term's items ascend in the order of its attributes. Each attribute ends with one more item, for its
missing cells, which no term holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from orework.actions.dataset.binning import format_number
from orework.actions.dataset.cells import Block, Cells, ColumnSpec, Text, clean_values, threads_for
from orework.checks import closest
from orework.engine import Threads
from orework.errors import ParameterError
from orework.io.columns import listed
from orework.kernels.arrays import Codes, Flags, Floats, Shorts, offsets_of
from orework.lattice.bitmaps import Column

Kind = Literal["text", "numbers", "ranges", "outcome"]


@dataclass(frozen=True)
class Attribute:
    """A column, as a list of values.

    Attributes:
        name: The column's name.
        kind: An `outcome` is text with three values: the undesired, the desired, and any other.
        values: The names of the values, in their order.
        points: The numbers that are the values, or the edges between the ranges.
        is_flexible: Whether a rule may change it.
        grid: For ranges, the edges of the far narrower bins that regressions see.
    """

    name: str
    kind: Kind
    values: Sequence[str]
    points: Sequence[float] = ()
    is_flexible: bool = False
    grid: Sequence[float] = ()

    @property
    def holds_numbers(self) -> bool:
        return self.kind in ("numbers", "ranges")

    @property
    def code_count(self) -> int:
        """The number of codes that `to_codes` can give. The last is for a missing cell."""
        return len(self.grid) + 2 if self.grid else len(self.values) + 1

    @cached_property
    def places_of_codes(self) -> Shorts:
        """The place of each code's value."""
        if self.grid:
            return self._place(np.array([-np.inf, *self.grid, np.nan]))
        return np.arange(self.code_count, dtype=np.uint16)

    @cached_property
    def _binned(self) -> "Attribute":
        return replace(self, points=self.grid, values=[""] * (len(self.grid) + 1))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value.lower(): place for place, value in enumerate(self.values)}

    def find(self, value: object) -> int | None:
        """The place of the value that a user means, whatever its case."""
        text: str | None = format_number(value) if isinstance(value, float) else str(value)
        if text not in self.values:
            [text] = clean_values([text])
        return None if not text else self._places.get(text.lower())

    def unknown(self, values: Sequence[str | None]) -> list[str]:
        """The first few of these clean values that the attribute does not have."""
        return sorted(each for each in values if each and each.lower() not in self._places)[:13]

    def require(self, option: str, value: object) -> int:
        """Like `find`, for an option's value that must exist."""
        if (place := self.find(value)) is None:
            known = self.values if len(self.values) <= 12 else closest(str(value), self.values, 13)
            raise ParameterError(
                f"{option}= names the value {value!r}, which column {self.name!r} does not have.\n"
                f"Its values: {listed(known)}."
            )
        return place

    def as_outcome(self, undesired: object, desired: object) -> "Attribute":
        """This target column, with all values but two taken as one."""
        places = self.require("undesired", undesired), self.require("desired", desired)
        if places[0] == places[1]:
            raise ParameterError(
                f"undesired= and desired= both name {self.values[places[0]]!r}.\nChange one."
            )
        return replace(self, kind="outcome", values=[*(self.values[at] for at in places), ""])

    def to_column(self, cells: Cells, first: int) -> Column:
        """These cells as items, which count from `first`."""
        missing = len(self.values)
        if isinstance(cells, Text):
            unknown = missing - (self.kind == "outcome")
            places = [
                missing if value is None else self._places.get(value.lower(), unknown)
                for value in cells.values
            ]
            return Column(cells.codes, np.array(places, np.uint32) + first)
        if cells.codes is None:
            return Column(
                self._place(cells.values), first + np.arange(missing + 1, dtype=np.uint32)
            )
        return Column(cells.codes, self._place(cells.values).astype(np.uint32) + first)

    def to_codes(self, cells: Cells) -> Shorts:
        """The bin of the grid that each cell lies in, or else the place of its value."""
        codes, places = (self._binned if self.grid else self).to_column(cells, 0)
        return places.astype(np.uint16).take(codes)

    def _place(self, numbers: Floats) -> Shorts:
        points = np.array(self.points, np.float64)
        if self.kind == "ranges":
            places, is_unknown = np.searchsorted(points, numbers, "right"), np.isnan(numbers)
        else:
            places = np.searchsorted(points, numbers)
            is_unknown = np.append(points, np.nan)[places] != numbers
        places[is_unknown] = len(self.values)
        return places.astype(np.uint16)


class Attributes:
    """The attributes in the order of a block's columns. The last is the target, if there is one."""

    def __init__(self, members: Sequence[Attribute]) -> None:
        self.members = list(members)
        lengths = np.array([len(each.values) + 1 for each in members])
        self.firsts = offsets_of(lengths)
        self.item_count = int(self.firsts[-1])
        self.of_item: Codes = np.arange(len(members), dtype=np.uint32).repeat(lengths)
        self.is_flexible: Flags = np.array([each.is_flexible for each in members]).repeat(lengths)

    @property
    def target(self) -> Attribute:
        return self.members[-1]

    @property
    def wanted(self) -> list[ColumnSpec]:
        """What to read from other rows."""
        return [ColumnSpec(each.name, each.holds_numbers) for each in self.members]

    @property
    def classes(self) -> Codes:
        """The items of the target's values."""
        return np.arange(self.firsts[-2], self.item_count - 1, dtype=np.uint32)

    @cached_property
    def items(self) -> pl.DataFrame:
        """Each item's `attribute` and `value`. The value of a missing cell is null."""
        names = pl.Series([each.name for each in self.members], dtype=pl.String)
        values = [value for each in self.members for value in (*each.values, None)]
        return pl.DataFrame(
            {"attribute": names.gather(self.of_item), "value": pl.Series(values, dtype=pl.String)}
        )

    def to_columns(self, block: Block, threads: Threads) -> list[Column]:
        """A block's cells as items."""
        firsts = self.firsts.tolist()
        return threads_for(threads, block.row_count).map(
            lambda at: self.members[at].to_column(block.columns[at], firsts[at]),
            range(len(self.members)),
        )
