"""Renders a story as a page, or as a notebook's output."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from orework.plain_text import counted, one_line
from orework.redaction import without_secrets
from orework.reports import colors, words
from orework.reports.grid import Grid
from orework.reports.story import Card, Chart, Section, Story
from orework.summary import Summary, brief

if TYPE_CHECKING:
    from jinja2 import Environment, Template

# Each chart is drawn for a desk and for a phone, so that its text keeps its size on both.
_WIDTHS = {"wide": 760, "narrow": 330}
_MOST_FACTS = 30
_LONGEST_TEXT = 600
# A note gives ids only as examples, and those may be customers'.
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+)"""
_EXAMPLES = re.compile(rf",? such as {_QUOTED}(?:(?:, | and ){_QUOTED})*")


def as_page(story: Story, account: Section | None = None) -> str:
    """A whole document, which ends with the account of the run if there is one."""
    return _template().render(story=story, account=account, is_page=True)


def as_output(story: Story) -> str:
    """The same charts and rows, for a notebook."""
    return _template().render(story=story, account=None, is_page=False)


def account_of(
    summary: Summary, inputs: Sequence[str] = (), *, show_customers: bool = False
) -> Section:
    """The section on what a run read, which settings it used and what it left out."""
    # A page travels, so it names files but not where they are kept.
    files = {path: PurePosixPath(path).name for path in map(without_secrets, inputs)}
    notes = [without_secrets(note) for note in summary.notes[:_MOST_FACTS]]
    if not show_customers:
        notes = [_EXAMPLES.sub("", note) for note in notes]
    for path, name in files.items():
        notes = [note.replace(path.removesuffix(name), "") for note in notes]
    cards = _cards(summary, list(dict.fromkeys(files.values())))
    return Section("How this was made", cards=cards, style="account", remarks=notes)


def _cards(summary: Summary, files: Sequence[str]) -> list[Card]:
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


def environment(*packages: str) -> "Environment":
    """Finds templates in these packages and in this one, and escapes all text in them."""
    import jinja2

    loaders = [jinja2.PackageLoader(name, ".") for name in (*packages, __package__)]
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        finalize=_bounded,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@cache
def _template() -> "Template":
    helpers = {"grid_of": Grid.of, "drawings": _drawings, "ink_on": colors.ink_on}
    return environment().get_template("page.html", globals=helpers)
