"""Columns: what they are called, and what a miner wants of them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

import polars as pl

from orework.checks import closest
from orework.errors import InputError

MAX_LEVELS = 10_000
FAILED_FORMULA = r"^#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)$"

_LISTED = 12


class Role(Enum):
    """What a column is used for, which decides its type. Blank cells become null."""

    ID = "id"
    """Text, cleaned; or the whole numbers or dates that came in. A blank leaves its row out."""
    IDS = "ids"
    """A list of ids without blanks, never null. In text, a printed list or joined ids."""
    TEXT = "text"
    """String, trimmed and in Unicode NFC."""
    NUMBER = "number"
    """Float64, finite."""
    TIME = "time"
    """Datetime, in UTC if it had a zone. Plain numbers, whose unit is unknown, stay numbers."""
    FLAG = "flag"
    """Boolean, also from 0 and 1, or yes and no."""
    COUNT = "count"
    """Boolean: whether a flag is set, or a number is above 0."""
    RAW = "raw"
    """The cells as they are stored, for a miner that cleans only their distinct values."""
    LEVEL = "level"
    """An Enum in sort order, or with more than `MAX_LEVELS` values, `TEXT`.

    Values that differ only by case take their commonest spelling.
    """
    ANY = "any"
    """Inferred from all cells: numbers of any numeric type, `TIME`, `FLAG`, or else `LEVEL`."""


class Joining(NamedTuple):
    """How a cell of text holds a list.

    Attributes:
        separator: What stands between the values.
        has_brackets: Whether the list is printed as a program would, such as `['tea', 'jam']`.
        may_be_bare: Whether a list of one value may lack the brackets, as in R.
    """

    separator: str = ","
    has_brackets: bool = True
    may_be_bare: bool = False


class Column(NamedTuple):
    """A column to read.

    Attributes:
        name: The column's name, as the user wrote it.
        role: What it is used for.
        advice: The next step for a user whose cell does not fit, if the miner knows a better one.
        joining: For `IDS`, how a cell of text holds its ids.
        may_be_blank: For `ID`, whether a row with a blank is kept.
        may_be_encoded: For `RAW` and `TEXT`, whether text may come as a Categorical.
        dictionary: For `ID`, a name that lets much text come as codes. See `Source.read_encoded`.
    """

    name: str
    role: Role
    advice: str = ""
    joining: Joining = Joining()
    may_be_blank: bool = False
    may_be_encoded: bool = False
    dictionary: str = ""


def find_column(wanted: str, names: Sequence[str], where: str, advice: str = "") -> str:
    """The one of `names` that `wanted` means, whatever its case and padding."""
    if wanted in names:
        return wanted
    matches = [name for name in names if column_key(name) == column_key(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"In {where}, {wanted!r} could mean {listed(matches)}.\nSpell it exactly.")
    nearest = listed(closest(wanted, names, 5))
    raise InputError(f"{where} has no column {wanted!r}.\nThe closest: {nearest}.{advice}")


def cells_of(table: pl.DataFrame, name: str) -> pl.Series:
    """A column, renamed because Polars reads a name such as `^total$` as a pattern."""
    return table.get_column(name).rename("cell")


def select(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """These columns, whose names are never taken for patterns."""
    return pl.DataFrame({name: table.get_column(name) for name in names})


def with_types(table: pl.DataFrame, types: Mapping[str, Any]) -> pl.DataFrame:
    """The columns in `types`. Those that the table lacks are null."""
    own = {cells.name: cells for cells in table}
    return pl.DataFrame(
        {
            name: own[name] if name in own else pl.repeat(None, len(table), dtype=dtype, eager=True)
            for name, dtype in types.items()
        }
    )


def name_columns(cells: Iterable[str]) -> list[str]:
    """Distinct names from a header's cells. A blank or repeated one is named after its place."""
    names: dict[str, None] = {}
    for place, cell in enumerate(cells, 1):
        name = cell.strip() or f"column_{place}"
        while name in names:
            name = f"{name}_{place}"
        names[name] = None
    return list(names)


def listed(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    return ", ".join(map(shown, names[:_LISTED])) + (", ..." if len(names) > _LISTED else "")


def shown(value: object) -> str:
    """A cell or name, quoted and cut to a length that suits a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def column_key(name: str) -> str:
    """A name without its case, spaces and underscores."""
    return re.sub(r"^#|[\s_]", "", unicodedata.normalize("NFKC", name)).casefold()
