"""Mines the shop, and writes its tables, its analysis, each miner's report and an index."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from orework.demo import checks
from orework.demo.checks import Check
from orework.demo.export import export
from orework.demo.review import review
from orework.demo.shop import Shop
from orework.errors import OutputError
from orework.io import write
from orework.reports import colors, page
from orework.reports.story import Card, Section, Story

INDEX = "index.html"

_MINERS: dict[str, Callable[[Shop], Check]] = {
    "rules": checks.rules,
    "recommend": checks.recommend,
    "communities": checks.communities,
    "segments": checks.segments,
    "actions": checks.actions,
}
_TABLES = ("customers", "orders", "gifts")
EXPORT, REVIEW = "export.csv", "review"
_FILES = [
    INDEX,
    EXPORT,
    REVIEW,
    *(f"{name}.html" for name in _MINERS),
    *(f"{name}.csv" for name in _TABLES),
]
_TOPIC = "The orework demo"
_MARK = "Synthetic shop"


class Stop(NamedTuple):
    """One command, its check, its story and the path of its page."""

    command: str
    check: Check
    story: Story
    page: str


def about(shop: Shop) -> str:
    """Where the data comes from."""
    return (
        f"This shop is synthetic: {len(shop.customers):,} customers and"
        f" {shop.orders['order'].n_unique():,} orders were generated, with planted patterns."
    )


def tour(shop: Shop, folder: Path) -> Iterator[Stop]:
    """Give each miner's outcome as it comes. The folder is complete when all have been taken."""
    _check_folder(folder)
    # The index comes first and last, so that the folder of an interrupted demo is known for one.
    _write(page.as_page(Story(_TOPIC, "The demo has not finished.")), folder / INDEX)
    for name in _TABLES:
        _write(getattr(shop, name).write_csv(), folder / f"{name}.csv")
    _write((lines := export(shop)).write_csv(), folder / EXPORT)
    analysis, check = review(lines)
    analysis.write(folder / REVIEW, overwrite=True, title=_MARK)
    stops = [Stop("analyze", check, analysis._story(), f"{REVIEW}/{INDEX}")]
    yield stops[0]
    for command, miner in _MINERS.items():
        check = miner(shop)
        stops.append(Stop(command, check, story := check.result._story(), f"{command}.html"))
        marked = replace(story, topic=f"{story.topic} · {_MARK}")
        _write(
            page.as_page(marked, page.account_of(check.result.summary)), folder / f"{command}.html"
        )
        yield stops[-1]
    _write(page.as_page(_index(shop, stops)), folder / INDEX)


def _check_folder(folder: Path) -> None:
    """Files of these names may be the user's own, unless the index shows that they are a demo's."""
    taken = [name for name in _FILES if (folder / name).exists()]
    index = folder / INDEX
    if taken and not (index.is_file() and f"<title>{_TOPIC}<".encode() in index.read_bytes()):
        raise OutputError(
            f"The demo would replace {str(folder / taken[0])!r}.\nName another folder."
        )


def _write(text: str, path: Path) -> None:
    write.write_text(text, write.check_file(path, []))


def _index(shop: Shop, stops: list[Stop]) -> Story:
    passed = sum(stop.check.passed for stop in stops)
    figures = [
        (len(shop.customers), "customers"),
        (shop.orders["order"].n_unique(), "orders"),
        (shop.orders["product"].n_unique(), "products"),
        (len(shop.gifts), "gift cards"),
    ]
    return Story(
        _TOPIC,
        f"{passed} of the {len(stops)} commands found what was planted in this shop.",
        f"{about(shop)} The miners were not told the answers.",
        [(f"{count:,}", noun) for count, noun in figures],
        list(map(_section, stops)),
    )


def _section(stop: Stop) -> Section:
    _, check, story, path = stop
    verdict = ("Found", "✓", colors.BLUE) if check.passed else ("Missed", "✗", colors.ORANGE)
    cards = [
        Card("Planted", [("", check.planted)]),
        Card(verdict[0], [("", check.found)], *verdict[1:]),
    ]
    charts = next((part.charts[:1] for part in story.sections if part.charts), ())
    return Section(story.topic, story.finding, charts, cards, link=("Open the report", path))
