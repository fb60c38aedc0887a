"""What a report shows of the families of products."""

from typing import TYPE_CHECKING, Any

import polars as pl

from orework.plain_text import counted
from orework.reports import colors, words
from orework.reports.rows import Bar, Bars, Label
from orework.reports.story import Card, Section, Story, Table
from orework.results.stories import nothing_found

if TYPE_CHECKING:
    from orework.communities.result.families import Families

_TOPIC = "Which products belong together?"
_CARDS, _ROWS = 16, 70


def story(found: "Families") -> Story:
    """The page of the families, from the one that sells most."""
    families = found.families
    if not len(families):
        return nothing_found(_TOPIC, found)
    measure = "revenue" if "revenue" in families else "lines"
    rows = families.head(_ROWS).rows(named=True)
    placed = int(families["size"].sum())
    share = int(families["lines"].sum()) / int(found.table["baskets"].sum())
    groups = counted(len(families), "family", "families")
    finding = (
        f"{placed:,} of the {len(found):,} products form {groups}."
        f" The one that sells most is led by {words.quoted(rows[0]['products'][0])}."
    )
    detail = (
        "The products of a family are linked by sharing more baskets than they would if the"
        f" baskets were shuffled. Families hold {words.percent(share)} of the order lines."
    )
    figures = [
        words.figure(len(families), "family", "families"),
        words.figure(placed, "product in a family", "products in a family"),
        words.figure(found.summary.counts["baskets"], "basket"),
    ]
    sections = [_sales(rows[:_CARDS], measure, len(families)), _cards(rows[:_CARDS])]
    if len(rows) > _CARDS:
        sections.append(_more(rows[_CARDS:], measure, len(families) - _CARDS))
    return Story(_TOPIC, finding, detail, figures, sections)


def _title(family: dict[str, Any]) -> str:
    """Its keywords, or if its labels share none, its leading product."""
    keywords = " ".join(family["keywords"]).capitalize()
    return words.name(keywords or family["products"][0])


def _sales(rows: list[dict[str, Any]], measure: str, total: int) -> Section:
    bars = [
        (
            Label(_title(row), str(row["community"]), colors.of_group(at)),
            Bar(row[measure], f"{row[measure]:,.0f}", colors.of_group(at)),
        )
        for at, row in enumerate(rows)
    ]
    what = "revenue, less returns" if measure == "revenue" else "order lines"
    which = f"The first {len(rows)} of {total:,}, by" if len(rows) < total else "By"
    return Section("The families that sell most", f"{which} their {what}.", [Bars(bars)])


def _cards(rows: list[dict[str, Any]]) -> Section:
    def card(at: int, row: dict[str, Any]) -> Card:
        leading = " · ".join(map(words.name, row["products"]))
        facts = [(counted(row["size"], "product") + ", led by", leading)]
        return Card(_title(row), facts, str(row["community"]), colors.of_group(at))

    note = "The leading products are those in most baskets."
    return Section("What is in them", note, cards=[card(*each) for each in enumerate(rows)])


def _more(rows: list[dict[str, Any]], measure: str, total: int) -> Section:
    columns = {
        "Family": list(map(_title, rows)),
        "Led by": [words.together(row["products"][:2]) for row in rows],
        "Products": [row["size"] for row in rows],
        measure.capitalize(): [row[measure] for row in rows],
    }
    styles = dict.fromkeys(["Products", measure.capitalize()], "{:,.0f}".format)
    return Section("The next families", table=Table(pl.DataFrame(columns), total, styles))
