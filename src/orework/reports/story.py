"""What a page says of a result, as plain values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import polars as pl

if TYPE_CHECKING:
    from orework.reports.canvas import Canvas

SHOWN_ROWS = 10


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
            `reasons` under prominent ones; or are the `account` of a run, or a page's `findings`.
        link: A text and an address.
        remarks: Sentences in small print, at the end.
        technical: Whether it is for an analyst, and a summary of several results leaves it out.
    """

    heading: str
    note: str = ""
    charts: Sequence[Chart] = ()
    cards: Sequence[Card] = ()
    style: Literal["prose", "profiles", "reasons", "account", "findings"] = "prose"
    table: Table | None = None
    link: tuple[str, str] | None = None
    remarks: Sequence[str] = ()
    technical: bool = False


@dataclass(frozen=True)
class Story:
    """A page's content, from the top down.

    Attributes:
        topic: The question that the page answers.
        finding: The answer, in a plain sentence.
        detail: What the finding rests on.
        figures: A few headline numbers, each with what it counts.
        sections: The charts, and then the best rows.
        chapters: Whole stories that follow, on a page of several results.
        title: The user's own title for the page.
    """

    topic: str
    finding: str
    detail: str = ""
    figures: Sequence[tuple[str, str]] = ()
    sections: Sequence[Section] = ()
    chapters: Sequence["Story"] = ()
    title: str = ""
