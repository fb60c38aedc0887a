"""The cells of one block, column by column: numbers as an array, and text as codes.

Only a column's distinct values are cleaned, so the cost for each cell is that of one look-up.
"""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.errors import InputError
from orework.io.read import clean_ids
from orework.kernels.arrays import Array, Ints, Shorts
from orework.tables.levels import MOST_LEVELS, encode_levels, encode_span

_LEAST_ROWS_TO_SHARE = 100_000


class ColumnSpec(NamedTuple):
    """A column to read, as numbers or else as text."""

    name: str
    holds_numbers: bool


class Text(NamedTuple):
    """Row r holds `values[codes[r]]`, where None is missing. A value may be listed twice."""

    codes: Shorts
    values: list[str | None]

    def take(self, rows: Ints | slice) -> "Text":
        return Text(self.codes[rows], self.values)


class Numbers(NamedTuple):
    """Row r holds `values[codes[r]]`, or with no codes `values[r]`. NaN is missing."""

    codes: Shorts | None
    values: Array

    def take(self, rows: Ints | slice) -> "Numbers":
        if self.codes is None:
            return Numbers(None, self.values[rows])
        return Numbers(self.codes[rows], self.values)


Cells: TypeAlias = Text | Numbers


class Block(NamedTuple):
    """Some rows."""

    columns: list[Cells]
    row_count: int

    def take(self, rows: Ints | slice) -> "Block":
        """The rows with these indexes, or in this range."""
        count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        return Block([cells.take(rows) for cells in self.columns], count)

    def with_decisions(self) -> "Block":
        """The rows whose last cell, which is text, is not missing."""
        decisions = self.columns[-1]
        assert isinstance(decisions, Text)
        is_known = np.array([value is not None for value in decisions.values], np.bool_)
        if is_known.all() or not np.isin(decisions.codes, np.flatnonzero(~is_known)).any():
            return self
        return self.take(np.flatnonzero(is_known[decisions.codes]))


def to_block(table: pl.DataFrame, wanted: Sequence[ColumnSpec], threads: Threads) -> Block:
    """The cells of the table's columns, which are those wanted."""
    columns, row_count = table.get_columns(), len(table)

    def convert(place: int) -> Cells:
        name, holds_numbers = wanted[place]
        return (_to_numbers if holds_numbers else _to_text)(columns[place], name)

    cells = threads_for(threads, row_count).map(convert, range(len(columns)))
    texts = [each for each in cells if isinstance(each, Text)]
    cleaned = iter(clean_values([value for each in texts for value in each.values]))
    for each in texts:
        each.values[:] = islice(cleaned, len(each.values))
    return Block(cells, row_count)


def threads_for(threads: Threads, row_count: int) -> Threads:
    """The threads that are worth starting to work on columns of this length."""
    return threads if row_count >= _LEAST_ROWS_TO_SHARE else Threads(1)


def clean_values(values: Sequence[object]) -> list[str | None]:
    """Cells or option values as text, with None for those that are missing."""
    return [None if text == "?" else text for text in clean_ids(values).to_list()]


def too_many_values(name: str) -> InputError:
    """The error for a column of text that has more values than can be coded."""
    return InputError(
        f"Column {name!r} looks like an id: it has more than {MOST_LEVELS:,} different values.\n"
        "Leave it out, or group its values."
    )


def _to_numbers(column: pl.Series, name: str) -> Numbers:
    if column.dtype == pl.Float32:
        if column.is_infinite().any():
            raise InputError(f"Column {name!r} holds an infinite number.\nCorrect the cell.")
        # Widened as it is, 0.1 would become 0.10000000149, and match no 0.1 of another table.
        column = column.fill_nan(None).cast(pl.Float64).round_sig_figs(7)
    if column.dtype.is_integer() and (levels := encode_span(column)):
        return Numbers(levels.codes, levels.values.cast(pl.Float64).to_numpy())
    return Numbers(None, column.cast(pl.Float64).to_numpy())


def _to_text(column: pl.Series, name: str) -> Text:
    dtype = column.dtype
    if dtype.is_nested() or dtype.is_object() or dtype in (pl.Binary, pl.Duration):
        raise InputError(f"Column {name!r} holds {dtype}, not text or numbers.\nLeave it out.")
    if isinstance(dtype, pl.BaseExtension):
        raise InputError(
            f"Column {name!r} holds {dtype.ext_name()}, not text or numbers.\n"
            "Convert it to text. For ranges, pass the numbers themselves, and the edges in bins=."
        )
    if not (levels := encode_levels(column.fill_nan(None) if dtype.is_float() else column)):
        raise too_many_values(name)
    return Text(levels.codes, levels.values.to_list())
