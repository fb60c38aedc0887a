"""The attributes of a decision table, and the items that stand for their values.

An item is one test, attribute = value. Items are numbered by attribute and then by value, so a
term's items ascend in the order of its attributes. Each attribute ends with one more item, for its
missing cells, which no term holds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from orework import memory
from orework.actions.cells import Block, Cells, Text, Wanted, clean_values
from orework.actions.ranges import spell
from orework.errors import ParameterError
from orework.kernels.arrays import Codes, Csr, Flags, offsets_of, writable
from orework.kernels.coding import look_up
from orework.tables.reading import closest
from orework.tables.sources.columns import listed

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
    """

    name: str
    kind: Kind
    values: Sequence[str]
    points: Sequence[float] = ()
    is_flexible: bool = False

    @property
    def holds_numbers(self) -> bool:
        return self.kind in ("numbers", "ranges")

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value.lower(): place for place, value in enumerate(self.values)}

    def find(self, value: object) -> int | None:
        """The place of the value that a user means, whatever its case."""
        [text] = clean_values([spell(value) if isinstance(value, float) else value])
        return None if text is None else self._places.get(text.lower())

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

    def coder(self, cells: Cells, first: int) -> Callable[[Cells, Codes], None]:
        """A function that writes the items for any part of these cells, counting from `first`."""
        missing = len(self.values)
        if isinstance(cells, Text):
            unknown = missing - (self.kind == "outcome")
            places = [
                missing if value is None else self._places.get(value.lower(), unknown)
                for value in cells.values
            ]
            table = np.array(places, np.uint32) + np.uint32(first)
            return lambda part, out: look_up(writable(part[0]), 0, table, out)
        points = np.array(self.points, np.float64)

        def code_numbers(part: Cells, out: Codes) -> None:
            numbers = np.asarray(part, np.float64)
            if self.kind == "ranges":
                places, is_known = np.searchsorted(points, numbers, "right"), ~np.isnan(numbers)
            else:
                places = np.searchsorted(points, numbers)
                is_known = np.append(points, np.nan)[places] == numbers
            out[:] = first + np.where(is_known, places, missing)

        return code_numbers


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
    def columns(self) -> list[Wanted]:
        """What to read from other rows."""
        return [Wanted(each.name, each.holds_numbers) for each in self.members]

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

    def reader(self, block: Block) -> Callable[[slice], Csr]:
        """A function from some of the block's rows to their items, one for each attribute."""
        columns = zip(self.members, block.columns, self.firsts.tolist(), strict=False)
        coders = [attribute.coder(cells, first) for attribute, cells, first in columns]

        def read(rows: slice) -> Csr:
            part, width = block.take(rows), len(coders)
            items = memory.empty(part.row_count * width, np.uint32)
            for place, code in enumerate(coders):
                code(part.columns[place], items[place::width])
            return Csr(np.arange(0, len(items) + 1, width), items)

        return read
