"""Turns a sheet into delimited text, since both have titles, headers and totals to be found."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from orework.errors import InputError
from orework.io import formulas
from orework.io.columns import listed
from orework.io.files import File
from orework.io.params import Reading
from orework.io.read.archives import Archive, Merged
from orework.summary import Summary

_NOTES = re.compile(r"(?i)read ?me|notes?|info|about|cover|contents|instructions|metadata")
# The library names an error by the first letters that follow. It leaves the cell blank.
_ERRORS = {"Div0": "#DIV/0!", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}


def sheet_as_text(file: File, reading: Reading, summary: Summary) -> File:
    """The sheet that the options name, or else the first table, with commas between cells."""
    wanted = reading.get("sheet")
    with file.open() as stream, _workbook_errors(file.name):
        workbook = _Workbook(file.name, stream.read())
        names = workbook.names
        sheet = workbook.first_table() if wanted is None else workbook.find(wanted)
        text = sheet.cells(reading.get("decimal")).write_csv(include_header=False).encode()
    if len(names) == 1:
        return replace(file, size=len(text), content=text)
    if wanted is None:
        summary.reading["sheet"] = sheet.name
        summary.notes.append(
            f"{file.name} has the sheets {listed(names)}, and {sheet.name!r} was read. "
            "To read another, pass sheet=."
        )
    return replace(file, name=f"{file.name} (sheet={sheet.name!r})", size=len(text), content=text)


class _Workbook:
    def __init__(self, name: str, content: bytes) -> None:
        self._name = name
        self._archive = Archive(name, content) if content.startswith(b"PK") else None
        self._reader = fastexcel.read_excel(content)
        self.names = self._reader.sheet_names

    def find(self, wanted: str | int) -> "_Sheet":
        key = str(wanted).strip().casefold()
        by_number = {str(number): name for number, name in enumerate(self.names, 1)}
        by_name = {name.strip().casefold(): name for name in self.names if isinstance(wanted, str)}
        if not (found := by_name.get(key) or by_number.get(key)):
            raise InputError(
                f"{self._name} has no sheet {wanted!r}.\nIts sheets: {listed(self.names)}."
            )
        if (sheet := self._load(found)).is_empty:
            raise InputError(f"{self._name} has no rows on the sheet {found!r}.")
        return sheet

    def first_table(self) -> "_Sheet":
        """The first sheet that is neither hidden nor notes, or else the first that has cells."""
        others = []
        for sheet in map(self._load, self.names):
            if sheet.is_table:
                return sheet
            others += [sheet] * (not sheet.is_empty)
        if not others:
            raise InputError(f"{self._name} has no rows.")
        return min(others, key=lambda sheet: sheet.is_aside)

    def _load(self, name: str) -> "_Sheet":
        return _Sheet(self._reader, name, self._archive.check_sheet(name) if self._archive else [])


class _Sheet:
    def __init__(self, reader: fastexcel.ExcelReader, name: str, merged: Sequence[Merged]) -> None:
        self._reader, self.name, self._merged = reader, name, merged
        self._texts = texts = self._load("string")
        self.is_empty = not (texts.height and texts.width)
        self.is_aside = texts.visible != "visible" or bool(_NOTES.fullmatch(name.strip()))
        # A single column of more than a page is data, such as baskets.
        self.is_table = not self.is_aside and texts.height > (1 if texts.width > 1 else 50)

    def cells(self, decimal: str | None) -> pl.DataFrame:
        """All cells as text, as a faithful export would write them."""
        batch, errors = self._texts.to_arrow_with_errors()
        cells = _with_errors(pl.DataFrame(batch), errors.errors if errors else [])
        cells = self._with_numbers_marked(self._with_all_digits(cells), decimal)
        cells = cells.select(pl.all().str.replace(r"^([0-9-]{10}) 00:00:00$", "$1"))
        if _any(cells, pl.all().str.starts_with("'")):  # The reader of text would take it off.
            cells = cells.select(
                formulas.defuse(pl.col(name)).alias(name) for name in cells.columns
            )
        return _with_merged(cells, self._merged, self._texts.selected_columns[0].absolute_index)

    def _load(self, dtype: Any) -> fastexcel.ExcelSheet:
        return self._reader.load_sheet(self.name, header_row=None, skip_rows=0, dtypes=dtype)

    def _with_all_digits(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The library rounds to nine decimals. If that shows, read the numbers themselves."""
        if not _any(cells, pl.all().str.contains(r"^-?[0-9]+\.[0-9]{8,9}$")):
            return cells
        return cells.select(
            pl.when(_floats(name) != exact).then(exact.cast(pl.String)).otherwise(name).alias(name)
            for name, exact in zip(cells.columns, pl.DataFrame(self._load("float")), strict=True)
        )

    def _with_numbers_marked(self, cells: pl.DataFrame, decimal: str | None) -> pl.DataFrame:
        """Numbers get the mark of the sheet's text. Those too long to be exact get an exponent."""

        def is_rounded(name: str) -> pl.Expr:
            whole = pl.col(name).cast(pl.Int128, strict=False)
            return (whole.abs() > 2**53) & (
                whole.cast(pl.Float64).cast(pl.Int128, strict=False) == whole
            )

        if decimal != "," and not _any(cells, *map(is_rounded, cells.columns)):
            return cells
        # Text that spells a number can be read as a float, but not as true or false.
        return cells.select(
            pl.when(as_flags.is_null())
            .then(name)
            .when(is_rounded(name))
            .then(_with_exponent(pl.col(name)))
            .otherwise(pl.col(name).str.replace(".", decimal or ".", literal=True))
            .alias(name)
            for name, as_flags in zip(
                cells.columns, pl.DataFrame(self._load("boolean")), strict=True
            )
        )


def _floats(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64, strict=False)


def _any(cells: pl.DataFrame, *tests: pl.Expr) -> bool:
    return any(cells.select(test.any() for test in tests).row(0))


def _with_exponent(whole: pl.Expr) -> pl.Expr:
    exponent = whole.str.strip_prefix("-").str.len_bytes() - 1
    return pl.format("{}E+{}", whole.str.replace(r"^(-?[0-9])([0-9]+?)0*$", "$1.$2"), exponent)


def _with_errors(cells: pl.DataFrame, errors: Sequence[Any]) -> pl.DataFrame:
    """Cells whose formula failed, as the sheet shows them. #N/A is a blank."""
    shown: dict[int, dict[int, str]] = {}
    for error in errors:
        if (kind := re.search(r"Error\((\w+)\)", error.detail)) and kind[1] != "NA":
            row, column = error.offset_position
            shown.setdefault(column, {})[row] = _ERRORS.get(kind[1], "#VALUE!")
    return cells.with_columns(
        cells[:, column].scatter(list(texts), list(texts.values()))
        for column, texts in shown.items()
    )


def _with_merged(cells: pl.DataFrame, merged: Sequence[Merged], first_column: int) -> pl.DataFrame:
    """A value that is merged down a column stands in each of those rows."""
    sources: dict[int, Any] = {}
    for column, first, last in merged:
        if 0 <= (place := column - first_column) < cells.width:
            if place not in sources:
                sources[place] = np.arange(cells.height)
            sources[place][first : last + 1] = first
    return cells.with_columns(cells[:, place].gather(rows) for place, rows in sources.items())


@contextmanager
def _workbook_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # On a damaged file the library may panic, with an exception that cannot be imported.
        expected = fastexcel.FastExcelError | LookupError | ParseError | RuntimeError | ValueError
        if not isinstance(error, expected) and type(error).__name__ != "PanicException":
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{name} cannot be read as a workbook: {cause}.\n"
            "Save it again, without a password, or as CSV."
        ) from error
