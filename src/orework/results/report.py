"""`report`: writes results as one page."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import PurePosixPath
from typing import Any

from orework.errors import OutputError, ParameterError
from orework.io import write
from orework.io.write.place import Place
from orework.public import public
from orework.reports.page import account_of, as_page
from orework.reports.story import Story
from orework.results.models import Model
from orework.results.params import PageParams
from orework.results.result import Result
from orework.summary import Summary

__all__ = ["Model", "Result", "Summary", "report"]


@public(PageParams)
def report(
    result: Result | Sequence[Result],
    path: str | PathLike[str],
    *,
    title: str | None = None,
    show_customers: bool = PageParams.show_customers,
) -> None:
    """Write one or more results as one HTML page, which opens offline and can be mailed.

    The page appears whole or not at all, and replaces an earlier file.

    Args:
        result: What any call returned, or a model that `load` opened; or a list of them.
        path: A path or URL that ends in .html.
    """
    params = PageParams.of(locals())
    results: list[Any] = list(result) if isinstance(result, list | tuple) and result else [result]
    for each in (each for each in results if not isinstance(each, Result)):
        raise ParameterError(
            f"report takes a result or a model, but got a {type(each).__name__}.\n"
            "Pass what the call returned, as in report(rules, 'rules.html')."
        )
    place = check_page(path, [name for each in results for name in each._run.inputs])
    write.write_text(page_of(results, params), place)


def page_of(results: Sequence[Result], params: PageParams) -> str:
    """The page of one result, or a page with a chapter for each of several."""
    stories = [each._story(show_customers=params.show_customers) for each in results]
    accounts = [
        account_of(each.summary, each._run.inputs, show_customers=params.show_customers)
        for each in results
    ]
    if len(results) == 1:
        return as_page(replace(stories[0], title=params.title or ""), accounts[0])
    chapters = [
        replace(story, sections=[*story.sections, account])
        for story, account in zip(stories, accounts, strict=True)
    ]
    return as_page(Story("Report", "", chapters=chapters, title=params.title or ""))


def check_page(path: str | PathLike[str], inputs: Sequence[str]) -> Place:
    """Raise an `OutputError` unless a page may be written to `path`."""
    place = write.check_file(path, inputs)
    if PurePosixPath(place.name).suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"A report is a web page, but {place.name!r} is not.\nEnd it with .html.")
    return place
