"""`report`: turns a result's story into a page, or into a notebook's output."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from os import PathLike
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from orework.errors import OutputError, ParameterError
from orework.redaction import without_secrets
from orework.reports import colors, words
from orework.reports.story import Card, Story, Table, tell
from orework.summary import Summary, brief
from orework.tables import display, sinks
from orework.tables.result import Result
from orework.tables.sinks.place import Place

if TYPE_CHECKING:
    from jinja2 import Template

# Each chart is drawn for a desk and for a phone, so that its text keeps its size on both.
_WIDTHS = {"wide": 760, "narrow": 330}
_MOST_COLUMNS = 9
_MOST_FACTS = 30
_LONGEST_TEXT = 600


def report(result: Result, path: str | PathLike[str]) -> None:
    """Write a result or a model as one HTML page, which opens offline and can be mailed.

    The page appears whole or not at all, and replaces an earlier file.

    Args:
        result: What any call returned, or a model that `load` opened.
        path: A path or URL that ends in .html.
    """
    if not isinstance(result, Result):
        raise ParameterError(
            f"report takes a result or a model, but got a {type(result).__name__}.\n"
            "Pass what the call returned, as in report(rules, 'rules.html')."
        )
    place = check_page(path, result._run.inputs)
    sinks.write_text(as_page(story_of(result), result), place)


def check_page(path: str | PathLike[str], inputs: Sequence[str]) -> Place:
    """Raise an `OutputError` unless a page may be written to `path`."""
    place = sinks.check_file(path, inputs)
    if PurePosixPath(place.name).suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"A report is a web page, but {place.name!r} is not.\nEnd it with .html.")
    return place


def story_of(result: Result) -> Story:
    """What the `charts` module of the result's miner has to tell of it."""
    for kind in type(result).__mro__:
        package = kind.__module__.rpartition(".")[0]
        if package.startswith("orework.") and find_spec(f"{package}.charts"):
            import_module(f"{package}.charts")
    return tell(result)


def as_page(story: Story, result: Result | None = None) -> str:
    """A whole document, which ends with the account of the result's run if there is one."""
    summary, inputs = (Summary(), []) if result is None else (result.summary, result._run.inputs)
    account, notes = _account(summary, inputs), map(without_secrets, summary.notes[:_MOST_FACTS])
    return _template().render(story=story, account=account, notes=notes, is_page=True)


def as_output(result: Result) -> str:
    """The same charts and rows, for a notebook."""
    return _template().render(story=story_of(result), account=(), notes=(), is_page=False)


def _account(summary: Summary, inputs: Sequence[str]) -> list[Card]:
    # A page travels, so it names files but not where they are kept.
    files = dict.fromkeys(PurePosixPath(without_secrets(path)).name for path in inputs)
    read = [("from", words.listed(map(words.name, files)))] if files else []
    read += [("rows read", f"{summary.rows_read:,}")] if summary.rows_read else []
    left_out = [(reason, words.counted(rows, "row")) for reason, rows in summary.left_out.items()]
    facts = {
        "Data": read + [(name, f"{count:,}") for name, count in summary.counts.items()],
        "Settings": [(name, brief(value)) for name, value in summary.settings.items()],
        "Left out": left_out or [("rows", "none")] * bool(summary.rows_read),
    }
    return [Card(title, rows[:_MOST_FACTS]) for title, rows in facts.items() if rows]


class _Column(NamedTuple):
    name: str
    is_number: bool
    cells: list[str]


def _columns(table: Table) -> list[_Column]:
    def spelled(column: pl.Series) -> _Column:
        if style := table.styles.get(column.name):
            return _Column(column.name, True, ["" if x is None else style(x) for x in column])
        return _Column(column.name, column.dtype.is_numeric(), display.cells_of(column))

    return list(map(spelled, table.rows.get_columns()[:_MOST_COLUMNS]))


def _extent(table: Table) -> str:
    hidden = table.rows.width - _MOST_COLUMNS
    columns = f" Not shown: {words.counted(hidden, 'more column')}." if hidden > 0 else ""
    return display.extent(len(table.rows), table.total) + columns


def _drawings(chart: Any) -> dict[str, str]:
    from markupsafe import Markup

    from orework.reports.canvas import to_svg

    # Matplotlib has escaped the text.
    return {name: Markup(to_svg(chart, width)) for name, width in _WIDTHS.items()}


def _bounded(value: object) -> object:
    """All plain text passes here on its way into a page, which therefore has a bounded size."""
    return display.one_line(value, _LONGEST_TEXT) if type(value) is str else value


@cache
def _template() -> "Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("orework.reports", "."),
        autoescape=True,
        finalize=_bounded,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = {"columns": _columns, "extent": _extent, "drawings": _drawings}
    return environment.get_template("page.html", globals=helpers | {"ink_on": colors.ink_on})
