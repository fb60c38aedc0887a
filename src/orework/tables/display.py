"""Shows a few rows to a person, as text. Users' text always stays text."""

import math
from io import StringIO
from typing import TYPE_CHECKING

import polars as pl

from orework.plain_text import one_line, printable

if TYPE_CHECKING:
    from rich.table import Table

_REPR_WIDTH = 100


def terminal_table(preview: pl.DataFrame) -> "Table":
    """A table for Rich to print. Text wraps to fit the width, so that numbers stay whole."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, dtype in preview.schema.items():
        table.add_column(
            Text(one_line(name)),
            justify="right" if dtype.is_numeric() else "left",
            no_wrap=dtype.is_numeric(),
            overflow="fold",
        )
    for row in _cells(preview):
        table.add_row(*map(Text, row))
    return table


def extent(shown: int, rows: int) -> str:
    """A remark that only some of the rows are shown, or nothing if all are."""
    return f"Showing {shown:,} of {rows:,} rows." if 0 < shown < rows else ""


def as_text(headline: str, preview: pl.DataFrame, rows: int) -> str:
    """A result's repr."""
    from rich.console import Console

    page = StringIO()
    if preview.height:
        console = Console(file=page, width=_REPR_WIDTH, color_system=None, force_jupyter=False)
        console.print(terminal_table(preview))
    lines = [printable(headline), *page.getvalue().splitlines(), extent(preview.height, rows)]
    return "\n".join(line.rstrip() for line in lines).rstrip()


def _cells(preview: pl.DataFrame) -> list[tuple[str, ...]]:
    return list(zip(*map(cells_of, preview), strict=True))


def cells_of(column: pl.Series) -> list[str]:
    """The text of each of a few values."""
    values = column.to_list()
    style = _number_style(values) if column.dtype.is_float() else ""
    return [one_line(_spell(value, style)) for value in values]


def _number_style(numbers: list[float | None]) -> str:
    """One format for a column: its points line up, and its smallest number keeps two digits."""
    sizes = [abs(number) for number in numbers if number and math.isfinite(number)]
    smallest = min(sizes, default=1.0)
    if smallest < 1e-5 or max(sizes, default=1.0) >= 1e12:
        return ".2e"
    return f",.{max(2, 1 - math.floor(math.log10(smallest)))}f"


def _spell(value: object, style: str = "") -> str:
    if isinstance(value, list):
        return ", ".join(map(_spell, value))
    return "" if value is None else format(value, style)
