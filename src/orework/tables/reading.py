"""The options that say how to read an input. Every public call takes them."""

import inspect
import traceback
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, cast

from orework import options
from orework.errors import ParameterError

LAYOUTS = ("table", "lines", "edges", "adjacency")

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class Reading(TypedDict, total=False):
    """How to read an input. Whatever is left out, or None, is told from the input itself.

    Attributes:
        layout: `"table"`, or `"lines"` for text with any number of cells on a line. For a graph,
            `"edges"` or `"adjacency"`, which may have comment lines anywhere.
        separator: What stands between cells. `" "` is any run of spaces and tabs.
        header: Whether the first row holds the names of the columns.
        names: Names for the columns of a text file or sheet.
        decimal: The decimal mark, `"."` or `","`.
        date_format: The spelling of dates, such as `"%d/%m/%Y"`.
        encoding: The encoding of text. UTF-8 by default.
        sheet: The name of a workbook's sheet, or its number from 1.
        where: A SQL condition that rows must pass.
        ignore_case: Whether to put ids in lower case, so that `85A` and `85a` are one.
    """

    layout: str | None
    separator: str | None
    header: bool | None
    names: Sequence[str] | None
    decimal: str | None
    date_format: str | None
    encoding: str | None
    sheet: str | int | None
    where: str | None
    ignore_case: bool | None


def check_reading(reading: Mapping[str, Any]) -> Reading:
    """The options that were given, checked and in their standard spelling."""
    checked = {}
    for name, value in reading.items():
        if name not in Reading.__annotations__:
            known = ", ".join(closest(name, [*_own_options(), *Reading.__annotations__], 3))
            raise ParameterError(f"There is no option {name}.\nThe closest: {known}.")
        if value is not None:
            checked[name] = _check(name, value)
    return cast(Reading, checked)


def closest(wanted: str, known: Iterable[str], count: int) -> list[str]:
    """The `count` names that are most like `wanted`, the likeliest first."""
    from difflib import SequenceMatcher

    def likeness(name: str) -> float:
        return SequenceMatcher(None, wanted[:100].casefold(), name[:100].casefold()).ratio()

    return sorted(known, key=likeness, reverse=True)[:count]


def _own_options() -> Sequence[str]:
    """The options of the public call under way, whose `**reading` took in one that it lacks."""
    for frame, _ in traceback.walk_stack(None):
        code, is_ours = frame.f_code, frame.f_globals.get("__name__", "").startswith("orework.")
        if is_ours and code.co_flags & inspect.CO_VARKEYWORDS and code.co_kwonlyargcount:
            return [name for name in inspect.getargs(code).args if name not in ("self", "data")]
    return []


def _check(name: str, value: object) -> object:
    match name, value:
        case "layout", _:
            return options.one_of(name, value, LAYOUTS)
        case "header" | "ignore_case", bool():
            return value
        case "header" | "ignore_case", _:
            expected = "True or False"
        case "decimal", "." | ",":
            return value
        case "decimal", _:
            expected = '"." or ","'
        case "names", [*names] if names and all(isinstance(each, str) for each in names):
            return names
        case "names", _:
            expected = "a list of column names"
        case "separator", str(text) if text and not set(text) & set('"\r\n'):
            return _SEPARATOR_NAMES.get(text, text)
        case "separator", _:
            expected = "one or more characters other than quotes and line ends"
        case "encoding", str(text) if _is_encoding(text):
            return text
        case "encoding", _:
            expected = 'the name of an encoding, such as "cp1252"'
        case "sheet", int():
            return options.whole_number(name, value)
        case _, str(text) if text.strip():
            return text
        case _:
            expected = "text"
    raise ParameterError(f"{name} is {expected}, but got {value!r}.")


def _is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True
