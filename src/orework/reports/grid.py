"""Spells out a table's cells, and decides where it has the room to be a table."""

from typing import NamedTuple

import polars as pl

from orework.plain_text import counted, one_line
from orework.reports.story import Table
from orework.tables import display

_MOST_COLUMNS = 12
_LONGEST_NAME = 60
# In letters: the least for a column of text, its margin, and what a phone and a tablet hold.
_TEXT, _MARGIN, _PHONE, _TABLET = 8, 2, 33, 72


class Column(NamedTuple):
    name: str
    is_number: bool
    cells: list[str]

    @property
    def least_width(self) -> int:
        """The letters that must fit on a line. Text wraps anywhere, but names and numbers not."""
        unbroken = [*self.name.split(), *(self.cells if self.is_number else ["." * _TEXT])]
        return _MARGIN + max((len(x) * (1 if x.isascii() else 2) for x in unbroken), default=0)


class Grid(NamedTuple):
    """A table as text. Without the room, on a `phone` or `always`, it `stacks` into a list."""

    columns: list[Column]
    stacks: str
    remark: str

    @classmethod
    def of(cls, table: Table) -> "Grid":
        def spelled(column: pl.Series) -> Column:
            name = one_line(column.name, _LONGEST_NAME)
            if style := table.styles.get(column.name):
                return Column(name, True, ["" if x is None else style(x) for x in column])
            return Column(name, column.dtype.is_numeric(), display.cells_of(column))

        columns = list(map(spelled, table.rows.get_columns()[:_MOST_COLUMNS]))
        width = sum(column.least_width for column in columns)
        stacks = "always" if width > _TABLET else "phone" if width > _PHONE else ""
        remark = display.extent(len(table.rows), table.total)
        if hidden := table.rows.width - len(columns):
            remark += f" Not shown: {counted(hidden, 'more column')}."
        return cls(columns, stacks, remark)
