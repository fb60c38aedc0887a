"""Types the columns of parts by their roles."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import polars as pl

from orework.engine import Threads
from orework.io.params import Reading
from orework.io.read.cleaning import clean_id_column, clean_id_lists, clean_text
from orework.io.read.columns import Column, Role, cells_of
from orework.io.read.parts import CellError, Fault, Ledger, Part
from orework.io.sniff.formats import Spellings, Survey, misfit, spellings_for
from orework.io.sniff.type_inference import (
    Clues,
    Levels,
    convert_distinct,
    gather_clues,
    merged_counts,
    tell_role,
)

Converter = Callable[[pl.Series], pl.Series]
# How a part spells a column: a survey of its numbers or dates, or clues to its role.
Evidence = Survey | Clues

_SPELLED = (Role.NUMBER, Role.TIME, Role.FLAG)
_CODED = (pl.Enum, pl.Categorical)
_FEW_ROWS = 50_000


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
                cleaned[key] = self._clean(cells_of(part.table, column.name), column)
            except CellError as error:
                advised = column._replace(advice=error.advice or column.advice)
                fault = Fault(part.row(error.index), misfit(advised, error.value, error.expected))
                return replace(part, table=pl.DataFrame(), fault=fault)
        part = replace(part, table=pl.DataFrame(cleaned))
        for key, column in self.columns.items():
            if column.role is Role.ID and not column.may_be_blank and cleaned[key].has_nulls():
                part = part.without(part.table[key].is_null(), f"blank {column.name}")
        return part

    def survey(self, part: Part) -> dict[str, Evidence]:
        """How a clean part spells those of its columns that are still to be converted."""
        keys = [] if part.fault else list(self.columns)
        found = self._threads_for(part).map(partial(self._survey, part), keys)
        return {key: each for key, each in zip(keys, found, strict=True) if each is not None}

    def convert(self, part: Part, converters: Mapping[str, Converter]) -> Part:
        """Give a clean part's columns the types that were settled on."""

        def converted(key: str) -> pl.Series:
            return convert_distinct(converters[key], cells_of(part.table, key)).alias(key)

        columns = self._threads_for(part).map(converted, list(converters))
        return replace(part, table=part.table.with_columns(columns))

    def settle(
        self, evidence: Sequence[Mapping[str, Evidence]], ledger: Ledger
    ) -> dict[str, Converter]:
        """From the surveys of all parts, how to convert each column that needs it."""
        converters: dict[str, Converter] = {}
        for key in evidence[0]:
            column, found = self.columns[key], [each[key] for each in evidence]
            if surveys := [each for each in found if isinstance(each, Survey)]:
                converters[key] = self._parser(column, surveys, ledger)
            else:
                clues = [each for each in found if isinstance(each, Clues)]
                converters[key] = self._told(column, clues, ledger)
        return converters

    def _threads_for(self, part: Part) -> Threads:
        return self.threads if part.table.height > _FEW_ROWS else Threads(1)

    def _survey(self, part: Part, key: str) -> Evidence | None:
        role, cells = self.columns[key].role, cells_of(part.table, key)
        if role in _SPELLED and cells.dtype == pl.String:
            return self._spellings[role].survey(cells, part)
        if role is Role.ANY and cells.dtype == pl.String:
            return gather_clues(cells, part, self._spellings)
        if role is Role.LEVEL or (role is Role.ANY and cells.dtype in _CODED):
            return gather_clues(cells, part, {})
        return None

    def _parser(self, column: Column, surveys: Sequence[Survey], ledger: Ledger) -> Converter:
        parse = self._spellings[column.role].settle(column, surveys, ledger).parse
        return partial(_parse_floats, parse) if column.role is Role.NUMBER else parse

    def _told(self, column: Column, clues: Sequence[Clues], ledger: Ledger) -> Converter:
        role = tell_role(clues, self._spellings)
        if role is not Role.LEVEL:
            surveys = [each.surveys[role] for each in clues]
            return self._parser(column._replace(role=role), surveys, ledger)
        if (counts := merged_counts(clues)) is None:
            return clean_text
        return Levels.of(counts).convert

    @cached_property
    def _spellings(self) -> dict[Role, Spellings]:
        return {role: spellings_for(role, self.reading, self.separator) for role in _SPELLED}

    def _clean(self, cells: pl.Series, column: Column) -> pl.Series:
        lower, role, dtype = bool(self.reading.get("ignore_case")), column.role, cells.dtype
        if role is Role.RAW:
            return cells
        if role is Role.ID:
            return clean_id_column(cells, self.threads, lower=lower)
        if role is Role.IDS:
            return clean_id_lists(cells, self.threads, lower=lower, divider=column.divider)
        if role in (Role.TIME, Role.ANY) and dtype in (pl.Date, pl.Datetime):
            return cells.cast(pl.Datetime("us"))
        if role in (Role.NUMBER, Role.ANY) and dtype == pl.Duration:
            return cells.dt.total_days(fractional=True)
        if role in (Role.LEVEL, Role.ANY) and dtype in _CODED:
            return cells  # Its few distinct values are cleaned later.
        if role is Role.ANY and (dtype.is_numeric() or dtype == pl.Boolean):
            return _numbers_as_stored(cells)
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


def _numbers_as_stored(cells: pl.Series) -> pl.Series:
    if cells.dtype in (pl.Float32, pl.Float64):
        return cells if math.isfinite(cells.sum()) else _finite(cells).cast(cells.dtype)
    return cells if cells.dtype.is_integer() or cells.dtype == pl.Boolean else _finite(cells)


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
