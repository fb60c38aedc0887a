"""Types the columns of parts by their roles."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import polars as pl

from orework.engine import Blocks, Threads
from orework.io.columns import Column, Role, cells_of
from orework.io.params import Reading
from orework.io.parse.cleaning import (
    clean_id_column,
    clean_id_lists,
    clean_text,
    clean_text_ids,
    without_values,
)
from orework.io.parse.dates import COMPACT_DAY, shape_of
from orework.io.parse.levels import Levels, convert_distinct
from orework.io.parts import CellError, Fault, LostTextError, Part, RowIndex
from orework.io.sniff.formats import (
    Formats,
    FormatStats,
    ValueFormat,
    formats_for,
    misfit,
    parse_plain,
)
from orework.io.sniff.null_ids import are_the_rest_numbered, null_words
from orework.io.sniff.type_inference import (
    ColumnStats,
    column_stats,
    infer_role,
    merged_counts,
    plain_stats,
)

Converter = Callable[[pl.Series], pl.Series]
# What a part found in a column: the formats that fit it, what to infer its type from, or the
# words among its ids that may mean none.
Evidence = FormatStats | ColumnStats | set[str]

_FORMATTED = (Role.NUMBER, Role.TIME, Role.FLAG, Role.COUNT)
_INFERRED = (Role.NUMBER, Role.TIME, Role.FLAG)
_ENCODED = (pl.Enum, pl.Categorical)
_FEW_ROWS = 50_000


class Settled(NamedTuple):
    """How to convert the columns, and to what; the formats' options; the words that mean no id."""

    converters: dict[str, Converter]
    roles: dict[str, Role]
    formats: set[str]
    null_words: set[str]


@dataclass(frozen=True)
class Conversion:
    """The steps that type these columns: clean and check each part, settle, then convert.

    Attributes:
        columns: For each internal name, the column with its name as the source has it.
        reading: The options.
        separator: The separator, if the source is delimited text.
        threads: The threads for one part.
        open_ids: The id columns, by their names in the source, in which `NA` may mean none.
    """

    columns: Mapping[str, Column]
    reading: Reading
    separator: str | None
    threads: Threads
    open_ids: Collection[str] = ()

    def clean(self, part: Part) -> Part:
        """Do all that needs no knowledge of other parts, and rename the columns."""
        cleaned, has_words, lower = {}, {}, bool(self.reading.get("ignore_case"))
        for key, column in self.columns.items():
            try:
                cells = cells_of(part.table, column.name)
                if column.role is Role.ID and column.name in self.open_ids:
                    cleaned[key], has_words[key] = clean_text_ids(cells, self.threads, lower=lower)
                else:
                    cleaned[key] = self._clean(cells, column)
            except CellError as error:
                advised = column._replace(advice=error.advice or column.advice)
                fault = Fault(part.row(error.index), misfit(advised, error.value, error.expected))
                return replace(part, table=pl.DataFrame(), fault=fault)
        worded = frozenset(filter(has_words.get, has_words))
        return self._without_blank_ids(replace(part, table=pl.DataFrame(cleaned), worded=worded))

    def _without_blank_ids(self, part: Part) -> Part:
        for key, column in self.columns.items():
            if column.role is Role.ID and not column.may_be_blank and part.table[key].has_nulls():
                part = part.without(part.table[key].is_null(), f"blank {column.name}")
        return part

    def check(self, part: Part) -> dict[str, Evidence]:
        """The statistics of those columns of a clean part that are still to be converted."""
        keys = [] if part.fault else list(self.columns)
        found = self._threads_for(part).map(partial(self._check, part), keys)
        return {key: each for key, each in zip(keys, found, strict=True) if each is not None}

    def convert(self, part: Part, converters: Mapping[str, Converter]) -> Part:
        """Give a clean part's columns the types that were settled on."""

        def converted(key: str) -> pl.Series:
            return converters[key](cells_of(part.table, key)).alias(key)

        columns = self._threads_for(part).map(converted, list(converters))
        return self._without_blank_ids(replace(part, table=part.table.with_columns(columns)))

    def settle(
        self, parts: Blocks[Part], evidence: Sequence[Mapping[str, Evidence]], row_index: RowIndex
    ) -> Settled:
        """From the statistics of all parts, how to convert each column that needs it."""
        settled = Settled({}, {}, set(), set())
        evidence = self._with_full_stats(parts, evidence)
        for key in evidence[0]:
            column, found = self.columns[key], [each[key] for each in evidence]
            stats = [each for each in found if isinstance(each, FormatStats)]
            if columns := [each for each in found if isinstance(each, ColumnStats)]:
                role = Role.NUMBER if stats else infer_role(columns, self._formats)
                column = column._replace(role=role)
                stats = [
                    each.stats[role] if isinstance(each, ColumnStats) else each
                    for each in found
                    if role is not Role.LEVEL and not isinstance(each, set)
                ]
                if not stats:
                    counts = merged_counts(columns)
                    levels = clean_text if counts is None else Levels.of(counts).convert
                    settled.converters[key] = partial(convert_distinct, levels)
            if stats:
                role = settled.roles[key] = Role.NUMBER if column.role is Role.ANY else column.role
                chosen = self._formats[role].settle(column, stats, row_index)
                settled.converters[key] = _converter(role, chosen, stats)
                settled.formats.add(chosen.option)
            words = {word for each in found if isinstance(each, set) for word in each}
            if words and are_the_rest_numbered(parts.map(partial(_cells, key)), words):
                settled.converters[key] = partial(
                    convert_distinct, partial(without_values, values=list(words))
                )
                settled.null_words.update(words)
        return settled

    def certain(self, key: str, evidence: Evidence | None) -> tuple[Role, Converter] | None:
        """A column's role in one part, and its converter if all formats that fit there agree."""
        role = self.columns[key].role
        if isinstance(evidence, ColumnStats) and evidence.stats:
            role = infer_role([evidence], self._formats)
            evidence = evidence.stats.get(role)
        if not isinstance(evidence, FormatStats) or evidence.conflicts:
            return None
        role = Role.NUMBER if role is Role.ANY else role
        formats = self._formats[role]
        fitting = [formats.choices[index] for index in formats.fitting([evidence])]
        # Numbers such as 19971231 can still become dates later.
        fitting.sort(key=lambda each: bool(each.shape))
        return (role, _converter(role, fitting[0], [evidence])) if fitting else None

    def _threads_for(self, part: Part) -> Threads:
        return self.threads if part.table.height > _FEW_ROWS else Threads(1)

    def _check(self, part: Part, key: str) -> Evidence | None:
        role, cells = self.columns[key].role, cells_of(part.table, key)
        if role is Role.ID and self.columns[key].name in self.open_ids:
            return null_words(cells) if key in part.worded else set()
        if role is Role.TIME and cells.dtype.is_numeric():
            return self._formats[role].check(self._times_to_check(cells), part)
        if role in _FORMATTED and cells.dtype == pl.String:
            return self._formats[role].check(cells, part)
        if role is Role.ANY and cells.dtype == pl.String:
            plain = plain_stats(cells, part, self._formats[Role.NUMBER])
            return plain or self._full_stats(part, key)
        if role is Role.LEVEL or (role is Role.ANY and cells.dtype in _ENCODED):
            return column_stats(cells, part, {})
        return None

    def _full_stats(self, part: Part, key: str) -> ColumnStats:
        if (cells := cells_of(part.table, key)).dtype != pl.String:
            raise LostTextError
        return column_stats(cells, part, {role: self._formats[role] for role in _INFERRED})

    def _with_full_stats(
        self, parts: Blocks[Part], evidence: Sequence[Mapping[str, Evidence]]
    ) -> Sequence[Mapping[str, Evidence]]:
        """Look again at the columns that hold plain numbers in some parts, and words in others."""

        def is_mixed(key: str) -> bool:
            found = [each[key] for each in evidence]
            plain = [each for each in found if isinstance(each, FormatStats)]
            more = [each for each in found if isinstance(each, ColumnStats) and each.filled]
            if not (plain and more):
                return False
            stats = [*plain, *(each.stats[Role.NUMBER] for each in more)]
            are_numbers = infer_role(more, self._formats) is Role.NUMBER
            return not (are_numbers and self._formats[Role.NUMBER].fitting(stats))

        if not (keys := list(filter(is_mixed, evidence[0]))):
            return evidence
        again = parts.map(lambda part: {key: self._full_stats(part, key) for key in keys})
        return [{**old, **new} for old, new in zip(evidence, again.collect(), strict=True)]

    def _times_to_check(self, numbers: pl.Series) -> pl.Series:
        """Numbers as text. If the least or the greatest is no date such as 19971231, only that."""
        ends = _as_digits(pl.Series([numbers.min(), numbers.max()], dtype=numbers.dtype))
        plain = ends.filter(~ends.str.contains(shape_of(COMPACT_DAY)))
        return plain if len(plain) and "date_format" not in self.reading else _as_digits(numbers)

    @cached_property
    def _formats(self) -> dict[Role, Formats]:
        return {role: formats_for(role, self.reading, self.separator) for role in _FORMATTED}

    def _clean(self, cells: pl.Series, column: Column) -> pl.Series:
        lower, role, dtype = bool(self.reading.get("ignore_case")), column.role, cells.dtype
        if role is Role.RAW:
            return cells
        if role is Role.ID:
            return clean_id_column(cells, self.threads, lower=lower)
        if role is Role.IDS:
            return clean_id_lists(cells, self.threads, lower=lower, joining=column.joining)
        if role in (Role.TIME, Role.ANY) and dtype in (pl.Date, pl.Datetime):
            return cells.cast(pl.Datetime("us"))
        if role in (Role.NUMBER, Role.ANY) and dtype == pl.Duration:
            return cells.dt.total_days(fractional=True)
        if role in (Role.LEVEL, Role.ANY) and dtype in _ENCODED:
            return cells  # Its few distinct values are cleaned later.
        if role is Role.ANY and (dtype.is_numeric() or dtype == pl.Boolean):
            return _numbers_as_stored(cells)
        if role is Role.COUNT and (dtype.is_numeric() or dtype == pl.Boolean):
            return cells if dtype == pl.Boolean else _numbers_as_stored(cells) > 0
        if role is Role.FLAG and (dtype.is_numeric() or dtype == pl.Boolean):
            return _flags(cells)
        if role in _FORMATTED and (dtype.is_numeric() or dtype == pl.Boolean):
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
    if not cells.dtype.is_float() or math.isfinite(numbers.sum()):
        return numbers
    _refuse(cells, numbers.is_infinite(), "a finite number")
    return numbers.fill_nan(None)


def _refuse(cells: pl.Series, misfits: pl.Series, expected: str) -> None:
    if misfits.any():
        index = misfits.arg_true()[0]
        raise CellError(index, cells[index], expected)


def _converter(role: Role, chosen: ValueFormat, stats: Sequence[FormatStats]) -> Converter:
    if all(each.are_plain for each in stats):
        return parse_plain
    return partial(convert_distinct, partial(_parse, role, chosen.parse))


def _parse(role: Role, parse: Converter, cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return parse(cells).cast(pl.Float64) if role is Role.NUMBER else parse(cells)
    if role is not Role.TIME or not cells.dtype.is_numeric():  # It was parsed with its batch.
        return cells
    are_dates = parse(_as_digits(cells.head(1))).dtype.is_temporal()
    return parse(_as_digits(cells)) if are_dates else cells


def _as_digits(numbers: pl.Series) -> pl.Series:
    return numbers.cast(pl.String).str.strip_suffix(".0")


def _cells(key: str, part: Part) -> pl.Series:
    return cells_of(part.table, key)
