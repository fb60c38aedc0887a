"""Tables as Excel workbooks, in which no value is rounded, cut short or run as a formula."""

import math
import re
from collections.abc import Mapping
from io import BytesIO
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from orework.errors import OutputError
from orework.io.write.text import flat_columns

MAX_ROWS = 1_048_575  # Below the header.

_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_MAX_EXACT_NUMBER = 10**15 - 1
_MAX_COLUMN_WIDTH = 60
_SAMPLED_ROWS = 1000
_SHEET = "orework"
_COUNTS = re.compile(r"(\w+_)?(count|customers|baskets|size)")
_SHARES = re.compile(r"(\w+_)?(share|support|confidence|precision|recall|coverage|risk)")


def holds_only_a_result(workbook: bytes) -> bool:
    """Whether the only sheet of a workbook is one that `write_workbook` made."""
    import fastexcel

    try:
        return fastexcel.read_excel(workbook).sheet_names == [_SHEET]
    except fastexcel.FastExcelError:
        return False  # It may be locked with a password.


def write_workbook(table: pl.DataFrame, file: BinaryIO) -> None:
    """Write a table as the only sheet of a workbook."""
    write_sheets({_SHEET: table}, file)


def write_sheets(tables: Mapping[str, pl.DataFrame], file: BinaryIO) -> None:
    """Write a sheet for each table, with a frozen header, filters, widths and number formats."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    sheets = {name: _cells(table) for name, table in tables.items()}
    packed = BytesIO()
    with TemporaryDirectory(prefix="orework-") as scratch:
        workbook = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        for name, cells in sheets.items():
            sheet = workbook.add_worksheet(name)
            _lay_out(workbook, sheet, cells)
            for row, values in enumerate(cells.iter_rows(), start=1):
                _write_row(sheet, row, values)
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
    file.write(packed.getbuffer())


def _cells(table: pl.DataFrame) -> pl.DataFrame:
    if table.width > _MAX_COLUMNS:
        raise _too_large(f"The result has {table.width:,} columns", _MAX_COLUMNS)
    return pl.DataFrame([_fit(column) for column in table.select(flat_columns(table.schema))])


def _fit(column: pl.Series) -> pl.Series:
    """The column as numbers or truth values if Excel keeps those as they are, or else as text."""
    if column.dtype.is_float() or column.dtype == pl.Boolean:
        return column
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() <= _MAX_EXACT_NUMBER).all():
        return column
    text = column.cast(pl.String)
    # Excel counts in UTF-16, where a character beyond U+FFFF takes two places.
    lengths = text.str.len_chars() + text.str.count_matches(r"[^\x00-\uFFFF]")
    if too_long := lengths.filter(lengths > _MAX_CELL_LENGTH).head(1).to_list():
        raise _too_large(
            f"A cell of column {column.name!r} has {too_long[0]:,} characters", _MAX_CELL_LENGTH
        )
    return text


def _too_large(finding: str, limit: int) -> OutputError:
    return OutputError(f"{finding}, but Excel holds {limit:,}.\nWrite a .parquet or .csv file.")


def _lay_out(workbook: Any, sheet: Any, cells: pl.DataFrame) -> None:
    for index, column in enumerate(cells.head(_SAMPLED_ROWS)):
        shown = column.round(3) if column.dtype.is_float() else column
        widest = max(len(str(value)) for value in [column.name, *shown])
        style = workbook.add_format({"num_format": _number_format(column)})
        sheet.set_column(index, index, min(widest + 4, _MAX_COLUMN_WIDTH), style)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, cells.height, cells.width - 1)
    sheet.set_row(0, None, workbook.add_format({"bold": True, "bg_color": "#eef5fa", "bottom": 1}))
    _write_row(sheet, 0, tuple(cells.columns))


def _number_format(column: pl.Series) -> str:
    """How Excel shows a column. The cells keep all of their digits."""
    if not column.dtype.is_float():
        # Other whole numbers may be ids, which take no separator.
        return "#,##0" if _COUNTS.fullmatch(column.name) else "General"
    sizes = np.abs(column.drop_nulls().to_numpy())
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    usual = float(np.median(sizes)) if len(sizes) else 1.0
    if _SHARES.fullmatch(column.name) and (sizes <= 1).all():
        return "0.0%" if usual >= 0.05 else "0.00%"
    if usual < 1e-4:
        return "0.0E+00"
    return "#,##0.00" if usual >= 1 else "0.0000"


def _write_row(sheet: Any, row: int, values: tuple[Any, ...]) -> None:
    for column, value in enumerate(values):
        if isinstance(value, str):
            _write_text(sheet, row, column, value)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif value is not None and math.isfinite(value):
            sheet.write_number(row, column, value)
        elif value is not None:
            sheet.write_string(row, column, str(value))


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such text for its own markup, and copies it into the sheet unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
