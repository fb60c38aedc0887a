"""The options that say how to read an input. Every public call that reads takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypedDict

from orework import checks
from orework.checks import expect
from orework.params import (
    COLUMN,
    FLAG,
    Kind,
    Params,
    choice,
    option,
    split_at_commas,
    text,
    whole_number,
)

DATABASE_OPTIONS = ("query", "collection", "split_by", "parts", "password_env")

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "} | {
    name: chr(code) for code in (1, 2) for name in (f"\\x0{code}", f"\\00{code}", f"\\u000{code}")
}


def _separator(name: str, value: object) -> str:
    is_sound = isinstance(value, str) and value and not set(value) & set('"\r\n')
    expect(is_sound, name, value, "one or more characters other than quotes and line ends")
    return _SEPARATOR_NAMES.get(str(value), str(value))


def _item_separator(name: str, value: object) -> str:
    return "" if value == "" else _separator(name, value)


def _character(name: str, value: object) -> object:
    is_sound = isinstance(value, str) and len(value) == 1 and " " < value < "\x7f"
    expect(is_sound or (name, value) == ("quote", ""), name, value, "one ASCII character")
    return value


def _null_values(name: str, value: object) -> list[str]:
    cells = checks.as_list(value)
    are_sound = all(isinstance(cell, str) and "\n" not in cell for cell in cells)
    expect(are_sound, name, value, 'a list of texts, such as ["NA", "-"]')
    return [cell.strip() for cell in cells if cell.strip()]


def _names(name: str, value: object) -> list[str]:
    names = list(value) if isinstance(value, Sequence) and not isinstance(value, str) else []
    are_text = all(isinstance(each, str) for each in names)
    expect(names and are_text, name, value, "a list of column names")
    return names


def _decimal(name: str, value: object) -> object:
    expect(value in (".", ","), name, value, '"." or ","')
    return value


def _encoding(name: str, value: str) -> str:
    try:
        "a".encode(value)
    except (LookupError, TypeError, ValueError):
        expect(False, name, value, 'the name of an encoding, such as "cp1252"')
    return value


def _sheet(name: str, value: object) -> str | int:
    return checks.whole_number(name, value) if isinstance(value, int) else checks.text(name, value)


_file = partial(option, None, panel="Input")
_database = partial(option, None, panel="Input from a database's URL")


@dataclass(frozen=True, kw_only=True)
class ReadParams(Params):
    """How to read an input. Whatever is None is sniffed from the input itself."""

    layout: str | None = _file(
        choice("table", "lines", "one-hot", "attributes", "edges", "adjacency", "matrix"),
        "table, or lines for any number of cells on a line. For baskets also one-hot or "
        "attributes; for a graph edges, adjacency or matrix.",
    )
    separator: str | None = _file(
        Kind("TEXT", _separator), "What divides the cells. A space is any run of spaces and tabs."
    )
    header: bool | None = _file(FLAG, "Whether the first row names the columns.")
    names: Sequence[str] | None = _file(
        Kind("A,B", _names, gather=split_at_commas), "Names for the columns of text or a sheet."
    )
    skip_rows: int | None = _file(
        whole_number(0), "The lines of titles or comments above the header or the first row."
    )
    skip_footer: int | None = _file(
        whole_number(0), "The filled lines of totals or notes below the last row."
    )
    quote: str | None = _file(
        Kind("MARK", _character), "What encloses a cell. If blank, quotes are ordinary text."
    )
    escape: str | None = _file(
        Kind("MARK", _character), "What stands before a quote in quotes. Spark has a backslash."
    )
    null_values: str | Sequence[str] | None = _file(
        Kind("A,B", _null_values, gather=lambda name, words: ",".join(words).split(",")),
        "The cells that are missing, such as NA. A cell in quotes matches only with its quotes.",
    )
    item_separator: str | None = _file(
        Kind("TEXT", _item_separator),
        "What divides the items of a basket within a cell. If blank, a cell is one item.",
    )
    decimal: str | None = _file(Kind("MARK", _decimal), "The decimal mark: a point or a comma.")
    date_format: str | None = _file(text("FORMAT"), "How dates are written, such as %d/%m/%Y.")
    encoding: str | None = _file(Kind("NAME", _encoding), "The text's encoding, if not UTF-8.")
    sheet: str | int | None = _file(Kind("NAME", _sheet), "A workbook's sheet, by name or number.")
    where: str | None = _file(text("SQL"), "Keep only the rows that pass this condition.")
    ignore_case: bool | None = _file(
        FLAG, "Put ids in lower case, so that 85A and 85a are one.", flags=["--ignore-case"]
    )
    query: object = _database(Kind("TEXT"), "A table or SELECT. For MongoDB, a filter or pipeline.")
    collection: str | None = _database(text("NAME"), "MongoDB's collection.")
    split_by: str | None = _database(COLUMN, "Read ranges of this column in parallel.")
    parts: int | None = _database(whole_number(), "How many ranges. By default 4.")
    password_env: str | None = _database(
        text("NAME"), "The environment variable that holds the password."
    )


class Reading(TypedDict, total=False):
    """The keywords of `ReadParams`, for the type checker's view of `**reading`."""

    layout: str | None
    separator: str | None
    header: bool | None
    names: Sequence[str] | None
    skip_rows: int | None
    skip_footer: int | None
    quote: str | None
    escape: str | None
    null_values: str | Sequence[str] | None
    item_separator: str | None
    decimal: str | None
    date_format: str | None
    encoding: str | None
    sheet: str | int | None
    where: str | None
    ignore_case: bool | None
    query: object
    collection: str | None
    split_by: str | None
    parts: int | None
    password_env: str | None
