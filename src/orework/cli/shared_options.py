"""The options that all miners share, on how to read the input and where to run."""

import csv
from typing import TYPE_CHECKING, Any

from typer import Option

from orework.errors import ParameterError

if TYPE_CHECKING:
    pass


def switch(*flags: str, help: str, panel: str | None = None) -> Any:
    """An option that takes no value, and whose help shows none."""
    return Option(*flags, help=help, metavar="", rich_help_panel=panel)


def list_option(help: str, panel: str | None = None) -> Any:
    """An option of type `list[str] | None`, given with commas or by repeating it."""
    return Option(help=help, metavar="A,B", callback=_split_at_commas, rich_help_panel=panel)


def _split_at_commas(values: list[str] | None) -> list[str] | None:
    # Read as CSV, so that a name in double quotes can hold a comma.
    rows = csv.reader(values or [], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] or None


def pairs(name: str, values: list[str] | None) -> dict[str, str]:
    """The mapping that a repeated `KEY=VALUE` option gives."""
    for value in values or []:
        if "=" not in value:
            raise ParameterError(f"{name} is given as KEY=VALUE, but got {value!r}.")
    return dict(value.split("=", 1) for value in values or [])
