"""`report`: writes a result as one page."""

from collections.abc import Sequence
from os import PathLike
from pathlib import PurePosixPath

from orework.errors import OutputError, ParameterError
from orework.io import write
from orework.io.write.place import Place
from orework.reports.page import as_page
from orework.results.models import Model
from orework.results.result import Result
from orework.summary import Summary

__all__ = ["Model", "Result", "Summary", "report"]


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
    write.write_text(as_page(result._story(), result.summary, result._run.inputs), place)


def check_page(path: str | PathLike[str], inputs: Sequence[str]) -> Place:
    """Raise an `OutputError` unless a page may be written to `path`."""
    place = write.check_file(path, inputs)
    if PurePosixPath(place.name).suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"A report is a web page, but {place.name!r} is not.\nEnd it with .html.")
    return place
