"""`report`: turns a result's story into a page, or into a notebook's output."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from os import PathLike
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from orework.errors import OutputError, ParameterError
from orework.plain_text import counted, one_line
from orework.redaction import without_secrets
from orework.reports import colors, words
from orework.reports.grid import Grid
from orework.reports.story import Card, Chart, Story, tell
from orework.summary import Summary, brief
from orework.tables import sinks
from orework.tables.result import Result
from orework.tables.sinks.place import Place

if TYPE_CHECKING:
    from jinja2 import Template

# Each chart is drawn for a desk and for a phone, so that its text keeps its size on both.
_WIDTHS = {"wide": 760, "narrow": 330}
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
    # A page travels, so it names files but not where they are kept.
    files = {path: PurePosixPath(path).name for path in map(without_secrets, inputs)}
    notes = [without_secrets(note) for note in summary.notes[:_MOST_FACTS]]
    for path, name in files.items():
        notes = [note.replace(path.removesuffix(name), "") for note in notes]
    account = _account(summary, list(dict.fromkeys(files.values())))
    return _template().render(story=story, account=account, notes=notes, is_page=True)


def as_output(result: Result) -> str:
    """The same charts and rows, for a notebook."""
    return _template().render(story=story_of(result), account=(), notes=(), is_page=False)


def _account(summary: Summary, files: Sequence[str]) -> list[Card]:
    read = [("from", words.listed(map(words.name, files)))] if files else []
    read += [("rows read", f"{summary.rows_read:,}")] if summary.rows_read else []
    left_out = [(reason, counted(rows, "row")) for reason, rows in summary.left_out.items()]
    facts = {
        "Data": read + [(name, f"{count:,}") for name, count in summary.counts.items()],
        "Settings": [(name, brief(value)) for name, value in summary.settings.items()],
        "Left out": left_out or ([("rows", "none")] if summary.rows_read else []),
    }
    return [Card(title, rows[:_MOST_FACTS]) for title, rows in facts.items() if rows]


def _drawings(chart: Chart) -> dict[str, str]:
    from markupsafe import Markup

    from orework.reports.canvas import to_svg

    # Matplotlib has escaped the text.
    return {name: Markup(to_svg(chart, width)) for name, width in _WIDTHS.items()}


def _bounded(value: object) -> object:
    """All plain text passes here on its way into a page, which therefore has a bounded size."""
    return one_line(value, _LONGEST_TEXT) if type(value) is str else value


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
    helpers = {"grid_of": Grid.of, "drawings": _drawings, "ink_on": colors.ink_on}
    return environment.get_template("page.html", globals=helpers)
