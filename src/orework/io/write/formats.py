"""The formats that a table can be written in, by the ending of the file's name."""

from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from orework.errors import OutputError
from orework.io.write import excel, graphml, text


class Format(NamedTuple):
    """How to write one kind of file.

    Attributes:
        ending: The ending of its name.
        write: Writes a table, or for GraphML a graph, to an open file.
        has_parts: Whether a folder of such files is read as one table.
        max_rows: The most rows that a file holds, if there is a limit.
    """

    ending: str
    write: Callable[[Any, BinaryIO], None]
    has_parts: bool = True
    max_rows: int | None = None

    def check_length(self, rows: int) -> None:
        """Refuse a result that would be cut short."""
        if self.max_rows is not None and rows > self.max_rows:
            raise OutputError(
                f"The result has {rows:,} rows, but a {self.ending} file holds {self.max_rows:,}.\n"
                "Write a .parquet or .csv file, or ask for fewer results."
            )


def _write_parquet(table: pl.DataFrame, file: BinaryIO) -> None:
    # An Enum is only how text is held in memory. Saved as one, it would copy its whole vocabulary
    # into each file's metadata.
    columns = [
        pl.nth(index).cast(text.without_enums(dtype)) for index, dtype in enumerate(table.dtypes)
    ]
    try:
        table.lazy().select(columns).sink_parquet(file)
    except pl.exceptions.ComputeError as error:  # How Polars reports a full disk.
        raise OSError(str(error)) from error


FORMATS = {
    format.ending: format
    for format in (
        Format(".csv", text.write_csv),
        Format(".tsv", partial(text.write_csv, separator="\t")),
        Format(".parquet", _write_parquet),
        Format(".jsonl", text.write_json_lines),
        Format(".xlsx", excel.write_workbook, has_parts=False, max_rows=excel.MAX_ROWS),
    )
}
GRAPHML = Format(".graphml", graphml.write_graphml, has_parts=False)
