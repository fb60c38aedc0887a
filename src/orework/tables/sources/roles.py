"""Types the columns of parts by their roles."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from orework.engine import Threads
from orework.tables.reading import Reading
from orework.tables.sources.cleaning import clean_id_column, clean_id_lists, clean_text
from orework.tables.sources.columns import Column, Role
from orework.tables.sources.parts import CellError, Fault, Ledger, Part
from orework.tables.sources.spellings import Spellings, Survey, misfit, spellings_for

Converter = Callable[[pl.Series], pl.Series]
# How a part spells a column: a survey of its numbers or dates, or the counts of its categories.
Evidence = Survey | pl.DataFrame

_SPELLED = (Role.NUMBER, Role.TIME, Role.FLAG)


@dataclass(frozen=True)
class Typing:
    """The steps that type these columns: clean and survey each part, settle, then convert.

    Attributes:
        columns: For each internal name, the column with its name as the source has it.
        reading: The options.
        separator: The separator, if the source is delimited text.
        threads: The threads for one part.
    """

    columns: Mapping[str, Column]
    reading: Reading
    separator: str | None
    threads: Threads

    def clean(self, part: Part) -> Part:
        """Do all that needs no knowledge of other parts, and rename the columns."""
        cleaned = {}
        for key, column in self.columns.items():
            try:
                cleaned[key] = self._clean(part.table.get_column(column.name), column.role)
            except CellError as error:
                fault = Fault(part.row(error.index), misfit(column, error.value, error.expected))
                return replace(part, table=pl.DataFrame(), fault=fault)
        part = replace(part, table=pl.DataFrame(cleaned))
        for key, column in self.columns.items():
            if column.role is Role.ID and cleaned[key].has_nulls():
                part = part.without(part.table[key].is_null(), f"blank {column.name}")
        return part

    def survey(self, part: Part) -> dict[str, Evidence]:
        """How a clean part spells those of its columns that are still to be converted."""
        evidence: dict[str, Evidence] = {}
        for key in () if part.fault else self.columns:
            role, cells = self.columns[key].role, part.table.get_column(key)
            if role is Role.CATEGORY:
                evidence[key] = cells.rename("value").drop_nulls().value_counts()
            elif role in _SPELLED and cells.dtype == pl.String:
                evidence[key] = self._spellings(role).survey(cells, part)
        return evidence

    def settle(
        self, evidence: Sequence[Mapping[str, Evidence]], ledger: Ledger
    ) -> dict[str, Converter]:
        """From the surveys of all parts, how to convert each column that needs it."""
        converters: dict[str, Converter] = {}
        for key in evidence[0]:
            column, found = self.columns[key], [each[key] for each in evidence]
            if surveys := [each for each in found if isinstance(each, Survey)]:
                parse = self._spellings(column.role).settle(column, surveys, ledger).parse
                is_number = column.role is Role.NUMBER
                converters[key] = partial(_parse_floats, parse) if is_number else parse
            else:
                counts = pl.concat(each for each in found if isinstance(each, pl.DataFrame))
                converters[key] = _merge_cases(counts)
        return converters

    def _spellings(self, role: Role) -> Spellings:
        return spellings_for(role, self.reading, self.separator)

    def _clean(self, cells: pl.Series, role: Role) -> pl.Series:
        lower, dtype = bool(self.reading.get("ignore_case")), cells.dtype
        if role is Role.RAW:
            return cells
        if role is Role.ID:
            return clean_id_column(cells, self.threads, lower=lower)
        if role is Role.IDS:
            return clean_id_lists(cells, self.threads, lower=lower)
        if role is Role.TIME and dtype in (pl.Date, pl.Datetime):
            return cells.cast(pl.Datetime("us"))
        if role is Role.FLAG and (dtype.is_numeric() or dtype == pl.Boolean):
            return _flags(cells)
        if role in _SPELLED and (dtype.is_numeric() or dtype == pl.Boolean):
            return cells if role is Role.TIME and dtype.is_integer() else _finite(cells)
        return clean_text(cells.fill_nan(None) if dtype.is_float() else cells, self.threads)


def _flags(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Boolean:
        return cells
    numbers = _finite(cells)
    _refuse(cells, (numbers != 0) & (numbers != 1), "true, false, 1 or 0")
    return numbers == 1


def _finite(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64)
    if not cells.dtype.is_float() or numbers.is_finite().all():
        return numbers
    _refuse(cells, numbers.is_infinite(), "a finite number")
    return numbers.fill_nan(None)


def _refuse(cells: pl.Series, misfits: pl.Series, expected: str) -> None:
    if misfits.any():
        index = misfits.arg_true()[0]
        raise CellError(index, cells[index], expected)


def _parse_floats(parse: Converter, cells: pl.Series) -> pl.Series:
    return parse(cells).cast(pl.Float64)


def _merge_cases(counts: pl.DataFrame) -> Converter:
    """Respell each category as the commonest of those that differ from it only by case."""
    value = pl.col("value")
    changes = (
        counts.group_by(value)
        .sum()
        .sort("count", "value", descending=[True, False])
        .with_columns(usual=value.first().over(value.str.to_lowercase()))
        .filter(value != pl.col("usual"))
    )
    return lambda cells: cells.replace(changes["value"], changes["usual"])
