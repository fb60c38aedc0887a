"""All that the commands print. Rows go to standard output, and the rest to standard error."""

import sys
import traceback
from dataclasses import replace
from typing import TYPE_CHECKING

from orework.cli.spelling import respell
from orework.errors import OutputError
from orework.plain_text import printable
from orework.redaction import without_secrets

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console

    from orework.results.result import Result
    from orework.summary import Summary

_PREVIEW_ROWS = 15


def console(*, stderr: bool = False) -> "Console":
    """A console that takes no text for markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: str, style: str = "", *, stderr: bool = False) -> None:
    """Print lines that may hold the user's text, and leave their wrapping to the terminal."""
    console(stderr=stderr).print(printable(text), style=style, soft_wrap=True)


def warn(message: str) -> None:
    say(f"Warning: {without_secrets(message)}", "yellow", stderr=True)


def fail(message: str) -> None:
    say(f"Error: {without_secrets(message)}", "red", stderr=True)


def show_traceback() -> None:
    say(without_secrets(traceback.format_exc()), stderr=True)


def show_summary(summary: "Summary", details: "pl.DataFrame | None" = None) -> None:
    """The account of a run, and a small table that belongs to it."""
    from orework.tables.display import terminal_table

    text = repr(replace(summary, notes=list(map(respell, summary.notes))))
    options = summary.reading_options()
    say(text.replace(options, respell(options), 1), "dim", stderr=True)
    if details is not None and details.height:
        console(stderr=True).print("", terminal_table(details), style="dim")
    say("", stderr=True)


def show_headline(result: "Result", *, stderr: bool = False) -> None:
    say(respell(result.headline), "bold", stderr=stderr)


def show_preview(result: "Result", advice: str) -> None:
    """The finding and its best rows, with `advice` on how to get the rest."""
    from orework.tables.display import extent, terminal_table

    show_headline(result)
    if len(result):
        preview = result.preview(_PREVIEW_ROWS)
        console().print("", terminal_table(preview), "")
        if remark := extent(preview.height, len(result)):
            say(f"{remark} {advice}".strip(), "dim")


def stream_rows(result: "Result") -> None:
    """All rows, as CSV."""
    from orework.io.write import write_csv

    table = result.table
    try:
        write_csv(table, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write standard output: {error.strerror}.") from error
