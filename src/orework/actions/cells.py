"""The cells of one block, column by column: numbers as an array, and text as codes.

Only a column's distinct values are cleaned, so the cost for each cell is that of one look-up.
"""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from orework.engine import Threads
from orework.errors import InputError
from orework.kernels.arrays import Array
from orework.tables.sources import clean_ids

MOST_LEVELS = 65_535

_LEAST_ROWS_TO_SHARE = 20_000


class Wanted(NamedTuple):
    """A column to read, as numbers or else as text."""

    name: str
    holds_numbers: bool


class Text(NamedTuple):
    """Row r holds `values[codes[r]]`, where None is missing. A value may be listed twice."""

    codes: NDArray[np.uint16]
    values: list[str | None]


Cells: TypeAlias = Text | Array


class Block(NamedTuple):
    """Some rows. Among numbers, NaN is missing."""

    columns: list[Cells]
    row_count: int

    def take(self, rows: slice | Array) -> "Block":
        """Some of the rows."""
        columns = [
            cells._replace(codes=cells.codes[rows]) if isinstance(cells, Text) else cells[rows]
            for cells in self.columns
        ]
        first = columns[0]
        return Block(columns, len(first.codes if isinstance(first, Text) else first))

    def with_decisions(self) -> "Block":
        """The rows whose last cell, which is text, is not missing."""
        decisions = self.columns[-1]
        assert isinstance(decisions, Text)
        is_known = np.array([value is not None for value in decisions.values], np.bool_)
        return self if is_known.all() else self.take(is_known[decisions.codes])


def to_block(table: pl.DataFrame, wanted: Sequence[Wanted], threads: Threads) -> Block:
    """The cells of the table's columns, which are those wanted."""
    columns, row_count = table.get_columns(), len(table)

    def convert(place: int) -> Cells:
        name, holds_numbers = wanted[place]
        return columns[place].to_numpy() if holds_numbers else _encode(columns[place], name)

    sharing = threads if row_count >= _LEAST_ROWS_TO_SHARE else Threads(1)
    cells = sharing.map(convert, range(len(columns)))
    texts = [each for each in cells if isinstance(each, Text)]
    cleaned = iter(clean_values([value for each in texts for value in each.values]))
    for each in texts:
        each.values[:] = islice(cleaned, len(each.values))
    return Block(cells, row_count)


def clean_values(values: Sequence[object]) -> list[str | None]:
    """Cells or option values as text, with None for those that are missing."""
    return [None if text == "?" else text for text in clean_ids(values).to_list()]


def id_error(name: str, reason: str) -> InputError:
    """The error for a column whose values tell rows apart."""
    return InputError(
        f"Column {name!r} looks like an id: {reason}.\n"
        "No rule can be learnt from an id, so leave it out of the attributes."
    )


def _encode(column: pl.Series, name: str) -> Text:
    dtype = column.dtype
    if dtype.is_nested() or dtype.is_object() or dtype == pl.Binary:
        raise InputError(f"Column {name!r} holds {dtype}, not text or numbers.\nLeave it out.")
    is_coded = isinstance(dtype, pl.Enum | pl.Categorical)
    if is_coded:
        column = column.to_physical()
    elif dtype.is_float():
        column = column.fill_nan(None)
    elif not dtype.is_integer():
        column = column.cast(pl.String)
    cells = column.to_arrow(compat_level=pl.CompatLevel.newest())
    encoded = cells.dictionary_encode(null_encoding="encode")
    if len(encoded.dictionary) > MOST_LEVELS:
        raise id_error(name, f"it has more than {MOST_LEVELS:,} different values")
    distinct = pl.Series(encoded.dictionary)
    values = (distinct.cat.to(dtype) if is_coded else distinct).to_list()
    return Text(encoded.indices.to_numpy().astype(np.uint16), values)
