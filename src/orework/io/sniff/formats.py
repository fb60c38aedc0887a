"""The formats of numbers, times and flags in text, and the choice of one for a column.

Each part checks its own cells. The driver then picks the format that fits them all, so the
choice never depends on which rows came first, or on how the input was cut.
"""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.errors import InputError
from orework.io.columns import Column, Role, shown
from orework.io.params import Reading
from orework.io.parse.dates import DAYS, parse_given, parse_usual_dates, shape_of
from orework.io.parse.numbers import parse_numbers, units_of
from orework.io.parts import Part, RowIndex

MISSING = (
    *("na", "n/a", "#n/a", "nan", "null", "none", "\\n", "?", "<na>", "nat"),
    *("-", "--", "\u2013", "\u2014", "."),
)
FLAGS = dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "0.0", "false", "f", "no", "n"), False
)

# In a table with a column for each item, a cross also marks a purchase.
MARKS = FLAGS | {"x": True}

EXACT = 2**53
"""Whole numbers below this are kept by a float."""

_IF_MISSING = "If it means that the value is missing, pass null_values={cell}. "
_PROBE = 64
_SAMPLE = 10_000
_PLAIN_FRACTION = re.compile(r"-?([0-9]+\.([0-9]{1,2}|[0-9]{4,})|0\.[0-9]{3})")


class ValueFormat(NamedTuple):
    """One way to read text. `parse` gives null for a misfit, as is any cell without the `shape`."""

    option: str
    parse: Callable[[pl.Series], pl.Series]
    shape: str = ""


class Cell(NamedTuple):
    row: int
    value: str


class FormatStats(NamedTuple):
    """What a part found in a column.

    Attributes:
        misfits: For each format, the first cell that does not fit it.
        conflicts: For each pair of formats, the first cell that they read apart.
        units: For each currency, for %, and for numbers without either, the first cell.
        are_plain: Whether all cells are numbers as programs write them, which `parse_plain` reads.
    """

    misfits: dict[int, Cell]
    conflicts: dict[tuple[int, int], Cell]
    units: dict[str, Cell]
    are_plain: bool = False


class Formats(NamedTuple):
    """The formats that a column may have, the preferred first.

    Attributes:
        choices: The formats.
        expected: What a cell should be, for the error.
        advice: The next step, for the error.
        is_plain: Whether a cell that two formats read apart is plainly in the first.
        are_numbers: Whether these are the formats of numbers, whole ones first.
    """

    choices: Sequence[ValueFormat]
    expected: str
    advice: str = ""
    is_plain: Callable[[str], bool] = lambda value: False
    are_numbers: bool = False

    def check(self, cells: pl.Series, part: Part) -> FormatStats:
        """Try every format on a column of clean text."""
        if plain := self.check_plain(cells, part):
            return plain
        # Leaving out repeats costs more than it saves if there are few.
        has_repeats = cells.head(_SAMPLE).n_unique() < 0.99 * _SAMPLE
        values = (cells.unique(maintain_order=True) if has_repeats else cells).drop_nulls()
        short = values.filter(values.str.len_bytes() <= max(map(len, MISSING)))
        if len(missing := short.filter(short.str.to_lowercase().is_in(MISSING))):
            values = values.filter(~values.is_in(missing.unique().implode()))
        return self.check_values(values, cells, part)

    def check_values(self, values: pl.Series, cells: pl.Series, part: Part) -> FormatStats:
        """The same, given the `values` that are not missing, in order of appearance."""

        @cache
        def cell(index: int) -> Cell:
            return Cell(part.row(cells.index_of(values[index]) or 0), values[index])

        def first(marks: pl.Series) -> Cell:
            return cell(marks.arg_true()[0])

        found, readings = FormatStats({}, {}, {}), {}
        for index, candidate in enumerate(self.choices):
            if len(values) and not re.match(candidate.shape, cell(0).value):
                found.misfits[index] = cell(0)
                continue
            parsed = candidate.parse(values.head(_PROBE))
            if len(values) > _PROBE and not parsed.has_nulls():
                parsed = candidate.parse(values)
            if parsed.has_nulls():
                found.misfits[index] = first(parsed.is_null())
            else:
                readings[index] = parsed
        for one, other in combinations(readings, 2):
            if readings[one].dtype.is_temporal() != readings[other].dtype.is_temporal():
                continue  # Numbers that are all dates, such as 19971231, are meant as dates.
            if (differs := readings[one].cast(readings[other].dtype) != readings[other]).any():
                found.conflicts[one, other] = first(differs)
        if self.are_numbers and readings:
            units = units_of(values)
            found.units.update({unit: first(units == unit) for unit in units.drop_nulls().unique()})
        return found

    def check_plain(self, cells: pl.Series, part: Part) -> FormatStats | None:
        """The statistics of numbers as programs write them, which is far quicker. Else None."""
        if not self.are_numbers or self.choices[1].option != 'decimal="."':
            return None
        head = cells.head(_SAMPLE)
        if (numbers := _plain_numbers(head.head(_PROBE), pl.Float64)) is None:
            return None
        if len(places := np.flatnonzero(abs(numbers.to_numpy()) > 0)) < _PROBE // 2:
            places = np.flatnonzero(abs(parse_plain(head).to_numpy()) > 0)[:_PROBE]
        found = list(map(Cell, places.tolist(), head[places].to_list()))
        fraction = next((cell for cell in found if _PLAIN_FRACTION.fullmatch(cell.value)), None)
        if not found or _plain_numbers(cells, pl.Float64 if fraction else pl.Int64) is None:
            return None
        bare, other = (Cell(part.row(at), text) for at, text in (found[0], fraction or found[0]))
        # A fraction is neither a whole number nor one with a decimal comma.
        return FormatStats(dict.fromkeys((0, 2), other) if fraction else {}, {}, {"": bare}, True)

    def fitting(self, stats: Sequence[FormatStats]) -> list[int]:
        """The formats that fit every cell."""
        return [
            index
            for index in range(len(self.choices))
            if not any(index in found.misfits for found in stats)
        ]

    def settle(
        self, column: Column, stats: Sequence[FormatStats], row_index: RowIndex
    ) -> ValueFormat:
        """The column's format. It is an error if none fits, or two do and disagree."""
        misfits: dict[int, Cell] = {}
        conflicts: dict[tuple[int, int], Cell] = {}
        for start, found in reversed(list(zip(row_index.starts, stats, strict=False))):
            misfits |= {key: Cell(start + at, text) for key, (at, text) in found.misfits.items()}
            conflicts |= {k: Cell(start + at, text) for k, (at, text) in found.conflicts.items()}
        if not (fitting := self.fitting(stats)):
            row, value = max(misfits.values())  # Of the format that got furthest.
            message = misfit(column, value, self.expected, self.advice)
            raise InputError(row_index.place(row) + message)
        _require_one_unit(column, stats, row_index)
        best, *rivals = fitting
        for rival in rivals:
            if (cell := conflicts.get((best, rival))) and not self.is_plain(cell.value):
                raise InputError(
                    f"{row_index.place(cell.row)}, column {shown(column.name)}: "
                    f"{shown(cell.value)} can be read in two ways, and no other cell tells which.\n"
                    f"Pass {self.choices[best].option} or {self.choices[rival].option}."
                )
        return self.choices[best]


def parse_plain(cells: pl.Series) -> pl.Series:
    """Numbers as programs write them. Any other cell is null."""
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers.fill_nan(None) if math.isnan(numbers.sum()) else numbers


def _plain_numbers(cells: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    """The numbers, unless one is too great to be exact, or a cell is neither one nor missing."""
    numbers = parse_plain(cells) if dtype == pl.Float64 else cells.cast(dtype, strict=False)
    if numbers.null_count() > cells.null_count():
        others = cells.filter(numbers.is_null() & cells.is_not_null())
        texts = (others.unique() if len(others) > _SAMPLE // 10 else others).head(_SAMPLE)
        if not all(text.lower() in MISSING for text in set(texts.to_list())):
            return None
    ends = (end for end in (numbers.min(), numbers.max()) if isinstance(end, int | float))
    return numbers if all(abs(end) < EXACT for end in ends) else None


def misfit(column: Column, value: object, expected: str, advice: str = "") -> str:
    """What follows a row's place in the message on a cell that does not fit its role."""
    problem = f", column {shown(column.name)}: {shown(value)} is not {expected}."
    step = column.advice or advice.replace(
        "{cell}", json.dumps([str(value)[:60]], ensure_ascii=False)
    )
    return f"{problem}\n{step}".rstrip()


def formats_for(role: Role, reading: Reading, separator: str | None) -> Formats:
    """The formats of a number, time or flag in a source with this separator, if it has one."""
    if role is Role.FLAG:
        return Formats([ValueFormat("", _parse_flags)], "true, false, 1 or 0")
    if role is Role.COUNT:
        return Formats([ValueFormat("", _parse_counts)], "true, false or a number")
    whole = ValueFormat("", lambda cells: cells.cast(pl.Int64, strict=False))
    marks = reading.get("decimal") or ".,"
    numbers = [
        ValueFormat(f'decimal="{mark}"', partial(parse_numbers, mark=mark)) for mark in marks
    ]
    if role is Role.NUMBER:
        advice = _IF_MISSING + "Or correct the cell, or leave its row out with where=."
        return Formats([whole, *numbers], "a number", advice, partial(_has_point, separator), True)
    advice = _IF_MISSING + 'Or say how dates are written, as in date_format="%d/%m/%Y %H:%M".'
    if given := reading.get("date_format"):
        return Formats([ValueFormat("", partial(parse_given, day=given))], f"a date as {given}")
    dates = [
        ValueFormat(f'date_format="{day}"', partial(parse_usual_dates, day=day), shape_of(day))
        for day in DAYS
    ]
    return Formats([*dates, whole, numbers[0]], "a date in the column's format", advice)


def _require_one_unit(column: Column, stats: Sequence[FormatStats], row_index: RowIndex) -> None:
    """A currency may be left off, but 5 beside 7% could mean either 5% or 500%."""
    units: dict[str, Cell] = {}
    for start, found in zip(row_index.starts, stats, strict=False):
        units = {unit: Cell(start + at, text) for unit, (at, text) in found.units.items()} | units
    cells = sorted(cell for unit, cell in units.items() if unit or "%" in units)
    if len(cells) > 1:
        (_, usual), (row, odd), *_ = cells
        problem = misfit(column._replace(advice=""), odd, f"in the unit of {shown(usual)} above it")
        raise InputError(f"{row_index.place(row)}{problem}\nConvert the column to one unit.")


def _has_point(separator: str | None, value: str) -> bool:
    """Whether `1.234` or `1,234` has a decimal point. Decimal commas force other separators."""
    if "," in value and ("$" in value or "£" in value):
        return True
    return separator == "," or (separator not in (";", "\t", "|") and "," not in value)


def _parse_flags(cells: pl.Series, flags: Mapping[str, bool] = FLAGS) -> pl.Series:
    return cells.str.to_lowercase().replace_strict(flags, default=None, return_dtype=pl.Boolean)


def _parse_counts(cells: pl.Series) -> pl.Series:
    flags = _parse_flags(cells, MARKS)
    for mark in ".,":  # Where both fit, they agree on what is above 0.
        flags = flags.fill_null(parse_numbers(cells, mark) > 0) if flags.has_nulls() else flags
    return flags
