"""Turns a sheet into delimited text, since both have titles, headers and totals to be found."""

from dataclasses import replace

import fastexcel
import polars as pl

from orework.errors import InputError
from orework.summary import Summary
from orework.tables.sources.columns import listed
from orework.tables.sources.files import File


def sheet_as_text(file: File, sheet: str | int | None, summary: Summary) -> File:
    """The sheet that `sheet` names, or else the first that has cells, with commas between cells."""
    with file.open() as stream:
        content = stream.read()
    try:
        workbook = fastexcel.read_excel(content)
        names = workbook.sheet_names
        for name in names if sheet is None else [_find_sheet(file, sheet, names)]:
            cells = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if cells.height and cells.width:
                break
        else:
            raise InputError(f"{file.name} has no rows.")
        text = pl.DataFrame(cells).write_csv(include_header=False).encode()
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file.name} cannot be read as a workbook: {cause}") from error
    if len(names) == 1:
        return replace(file, size=len(text), content=text)
    if sheet is None:
        summary.notes.append(
            f"{file.name} has the sheets {listed(names)}, and {name!r} was read. "
            "To read another, pass sheet=."
        )
    return replace(file, name=f"{file.name} (sheet={name!r})", size=len(text), content=text)


def _find_sheet(file: File, sheet: str | int, names: list[str]) -> str:
    wanted = str(sheet).strip().casefold()
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_name = {name.strip().casefold(): name for name in names if isinstance(sheet, str)}
    if found := by_name.get(wanted) or by_number.get(wanted):
        return found
    raise InputError(f"{file.name} has no sheet {sheet!r}.\nIts sheets: {listed(names)}.")
