"""What a page says of a result, as plain values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import polars as pl

from orework.reports import words
from orework.tables.result import Result

if TYPE_CHECKING:
    from orework.reports.canvas import Canvas

SHOWN_ROWS = 10

_SHARES = ["support", "confidence", "precision", "recall", "coverage", "share", "risk", "uplift"]
_STYLES: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(_SHARES, words.percent),
    **dict.fromkeys(["effect", "mined_effect", "effect_low"], words.points),
    "count": "{:,.0f}".format,
    "lift": "{:,.1f}".format,
    "ndcg": "{:.4f}".format,
    "confirmed": {True: "yes", False: "no"}.__getitem__,
}


class Chart(Protocol):
    """A picture that can be drawn at any width."""

    def draw(self, canvas: "Canvas") -> None:
        """Draw from `canvas.top` down, and move that below the drawing."""


class Card(NamedTuple):
    """A few facts on one thing, each a term and its text. `badge` ties it to a chart's mark."""

    title: str
    facts: Sequence[tuple[str, str]]
    badge: str = ""
    color: str = ""


@dataclass(frozen=True)
class Table:
    """Some of `total` rows. `styles` spells the numbers of some columns."""

    rows: pl.DataFrame
    total: int = 0
    styles: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """A heading, a note on how to read what follows, and that.

    Attributes:
        style: Whether the cards hold `prose` under small terms, `profiles` beside their terms, or
            `reasons` under prominent ones.
        link: A text and an address.
    """

    heading: str
    note: str = ""
    charts: Sequence[Chart] = ()
    cards: Sequence[Card] = ()
    style: Literal["prose", "profiles", "reasons"] = "prose"
    table: Table | None = None
    link: tuple[str, str] | None = None


@dataclass(frozen=True)
class Story:
    """A page's content, from the top down.

    Attributes:
        topic: The question that the page answers.
        finding: The answer, in a plain sentence.
        detail: What the finding rests on.
        figures: A few headline numbers, each with what it counts.
        sections: The charts, and then the best rows.
    """

    topic: str
    finding: str
    detail: str = ""
    figures: Sequence[tuple[str, str]] = ()
    sections: Sequence[Section] = ()


@singledispatch
def tell(result: Result) -> Story:
    """The story of a result. Each miner's `charts` module registers those of its own."""
    return Story("Result", result.headline, sections=[first_rows(result)])


def first_rows(
    result: Result, heading: str = "The first rows", names: Mapping[str, str] | None = None
) -> Section:
    """A result's own preview. With `names`, only those of these columns that it has, so named."""
    rows = result.preview(SHOWN_ROWS)
    if names is None:
        return Section(heading, table=Table(rows, len(result)))
    # Where a label and an id get one name, the later takes the place of the earlier.
    sources = {name: column for column, name in names.items() if column in rows}
    styles = {name: _STYLES[column] for name, column in sources.items() if column in _STYLES}
    return Section(heading, table=Table(rows.select(**sources), len(result), styles))


def nothing_found(topic: str, result: Result, sections: Sequence[Section] = ()) -> Story:
    """The story of an empty result, whose headline says so and then what to try."""
    finding, _, advice = result.headline.rpartition(". ")
    if not finding:
        return Story(topic, result.headline, sections=sections)
    return Story(topic, f"{finding}.", advice, sections=sections)
