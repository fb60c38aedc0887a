"""Tells what kind of input `data` is, and opens it."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from orework.engine import is_spark
from orework.errors import InputError, ParameterError
from orework.tables.reading import Reading, check_reading
from orework.tables.run import Run
from orework.tables.sources import frames
from orework.tables.sources.files import File, Format, NotFoundError, find_files
from orework.tables.sources.parts import Origin
from orework.tables.sources.source import Source
from orework.tables.sources.text import TextFiles

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from pyspark.sql import DataFrame

Data: TypeAlias = (
    "str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | pl.Series | pd.DataFrame | pa.Table"
    " | DataFrame | Mapping[str, Any] | Sequence[Any]"
)

_TEXT_OPTIONS = ("separator", "header", "names", "sheet")


def open_source(data: Data, run: Run, reading: Mapping[str, Any]) -> Source:
    """Look at the head of an input, and add its files to those that the run must not write over.

    Args:
        data: A path, URL, glob or folder; `-` for standard input; a table in memory; a Spark
            DataFrame; or on Spark the name of a table in the catalog.
        run: The run that will read it.
        reading: The options in `Reading`.
    """
    checked = check_reading(reading)
    if isinstance(data, str | os.PathLike):
        origin = _open_location(os.fspath(data), run, checked)
    else:
        origin = frames.SparkFrame(data) if is_spark(data) else frames.in_memory(data)
    if not isinstance(origin, TextFiles):
        for option in checked.keys() & _TEXT_OPTIONS:
            raise ParameterError(
                f"{origin.name} has named columns, so {option}= does not apply.\nLeave it out."
            )
    return Source(origin, run, checked)


def _open_location(location: str, run: Run, reading: Reading) -> Origin:
    try:
        name, files = find_files(location)
    except NotFoundError:
        if re.fullmatch(r"\w+(\.\w+){0,2}", location) and (
            table := frames.catalog_table(location, run.engine)
        ):
            return table
        raise
    run.inputs.extend(file.location for file in files if file.content is None)
    if files[0].name != name:
        run.inputs.append(
            location
        )  # Output that a folder or glob takes in would be read next time.
    if not (files := [file for file in files if file.size]):
        raise InputError(f"{name} is empty.")
    return _open_files(name, files, run, reading)


def _open_files(name: str, files: list[File], run: Run, reading: Reading) -> Origin:
    kind = files[0].format()
    if kind is Format.WORKBOOK:
        from orework.tables.sources.workbooks import sheet_as_text

        sheets = [sheet_as_text(file, reading.get("sheet"), run.summary) for file in files]
        name = sheets[0].name if len(sheets) == 1 else name
        return TextFiles.open(name, sheets, reading | {"separator": ",", "encoding": None})
    if "sheet" in reading:
        raise ParameterError(f"{name} is not a workbook, so sheet= does not apply.\nLeave it out.")
    if kind is Format.TEXT:
        return TextFiles.open(name, files, reading)
    if kind is Format.JSON:
        from orework.tables.sources.json_lines import JsonFiles

        return JsonFiles.open(name, files, reading.get("encoding"))
    from orework.tables.sources.columnar import ColumnarFiles

    return ColumnarFiles.open(name, files, kind)
