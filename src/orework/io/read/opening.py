"""Opens any kind of input."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import polars as pl

from orework.engine import is_spark
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.files import File, NotFoundError, find_files
from orework.io.params import DATABASE_OPTIONS, Reading, ReadParams
from orework.io.parts import Origin, Spread
from orework.io.read import frames, graphs, matrices
from orework.io.read.delta import DeltaTable
from orework.io.read.source import Source
from orework.io.read.text import TextFiles
from orework.io.sniff.file_formats import Format, sniff_format
from orework.io.sniff.json_tables import as_records

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    from pyspark.sql import DataFrame
    from scipy.sparse import sparray, spmatrix

    from orework.io.databases import Database

Data: TypeAlias = (
    "str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | pl.Series | pd.DataFrame | pa.Table"
    " | DataFrame | Database | Spread | Mapping[str, object] | Sequence[object]"
    " | np.ndarray | sparray | spmatrix"
)

_TEXT_OPTIONS = (
    *("separator", "header", "names", "sheet"),
    *("skip_rows", "skip_footer", "quote", "escape"),
)
_SHEET_SYNTAX: Reading = {"separator": ",", "encoding": None, "quote": '"', "escape": '"'}


def open_source(data: Data, run: Run, reading: Mapping[str, Any]) -> Source:
    """Look at the head of an input, and add its files to those that the run must not write over.

    Args:
        data: A path, URL, glob or folder; `-` for standard input; a table in memory; a Spark
            DataFrame; a database; or on Spark the name of a table in the catalog.
        run: The run that will read it.
        reading: The options in `Reading`. With a database's URL, also those of `sql` or `mongo`.
    """
    given = ReadParams(**reading).present()
    database = {name: given.pop(name) for name in DATABASE_OPTIONS if name in given}
    checked = cast(Reading, given)
    origin = _open(data, run, checked, database)
    if not isinstance(origin, TextFiles):
        for option in checked.keys() & _TEXT_OPTIONS:
            raise ParameterError(
                f"{origin.name} has named columns, so {option}= does not apply.\nLeave it out."
            )
    return Source(origin, run, checked)


def _open(data: Data, run: Run, reading: Reading, database: Mapping[str, Any]) -> Origin:
    from orework.io import databases  # Only on demand, for a quick start.

    if isinstance(data, str | os.PathLike):
        location = os.fspath(data)
        if not database and not databases.is_database_url(location):
            return _open_location(location, run, reading)
        data = databases.from_options(location, **database)
    elif database:
        raise ParameterError(f"{next(iter(database))}= goes with a database's URL.\nLeave it out.")
    if isinstance(data, databases.Database):
        data = data.read(run.engine)
    if isinstance(data, Spread):
        run.inputs += data.inputs
        return data
    if matrices.is_sparse(data) and reading.get("layout") not in ("edges", "adjacency", "matrix"):
        raise ParameterError(
            "A SciPy matrix holds baskets, ratings or a graph.\nPass data.toarray()."
        )
    if graph := graphs.in_memory(data):
        return graph
    return frames.SparkFrame(data) if is_spark(data) else frames.in_memory(data)


def _open_location(location: str, run: Run, reading: Reading) -> Origin:
    if delta := DeltaTable.at(location):
        run.inputs.append(delta.url)
        return delta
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
    kind = sniff_format(files[0], reading)
    if kind is Format.WORKBOOK:
        from orework.io.read.workbooks import sheet_as_text

        sheets = [sheet_as_text(file, reading, run.summary) for file in files]
        name = sheets[0].name if len(sheets) == 1 else name
        return TextFiles.open(name, sheets, reading | _SHEET_SYNTAX)
    if "sheet" in reading:
        raise ParameterError(f"{name} is not a workbook, so sheet= does not apply.\nLeave it out.")
    if kind is Format.TEXT:
        return TextFiles.open(name, files, reading)
    if kind in graphs.FORMATS:
        return graphs.from_files(name, files, kind, reading.get("encoding"))
    if kind is Format.JSON:
        from orework.io.read.json_lines import JsonFiles

        files = [as_records(file, reading.get("encoding")) for file in files]
        return JsonFiles.open(name, files, reading.get("encoding"), run.engine)
    from orework.io.read.columnar import ColumnarFiles

    return ColumnarFiles.open(name, files, kind, run.engine.threads)
