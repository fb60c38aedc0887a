"""The page of a comparison of groups or periods."""

from typing import TYPE_CHECKING, Any

import polars as pl

from orework.baskets.algorithm.measures import SIDES
from orework.baskets.charts import parts
from orework.baskets.dataset.codebook import Codebook
from orework.baskets.result.headlines import group_noun
from orework.reports.rows import Bar, Bars, Label, against
from orework.reports.story import SHOWN_ROWS, Section, Story
from orework.reports.words import figure, percent
from orework.results.stories import nothing_found

if TYPE_CHECKING:
    from orework.baskets.result.comparison import Comparison

_BARS = 6
_HEADINGS = {
    "higher": "More common in a group",
    "lower": "Less common in a group",
    "rising": "Rising",
    "falling": "Falling",
}
_COLUMNS = {
    "rule": "Rule",
    "count": "Baskets",
    "customers": "Customers",
    "share": "Here",
    "reference": "Against",
}


def comparison_story(comparison: "Comparison", codebook: Codebook) -> Story:
    """The clearest differences, each way."""
    period, best = comparison._rules.spec.scope.every, comparison._best
    topic = "What is rising or falling?" if period else "How do the groups differ?"
    if comparison._clear.is_empty():
        return nothing_found(topic, comparison)
    assert codebook.groups is not None
    best = codebook.items.shown(best, SIDES).with_columns(group=codebook.groups[best["group"]])
    best, unclear = best.drop_nulls("difference"), best.filter(pl.col("difference").is_null())
    elsewhere = f"in the {period} before" if period else "in all other groups"
    figures = [
        figure(comparison.summary.counts["rules"], "rule"),
        figure(
            codebook.group_count, group_noun(comparison._rules.codebook, comparison._rules.spec)
        ),
        figure(comparison.summary.counts["clear differences"], "clear difference"),
    ]
    kinds = best.partition_by("difference", maintain_order=True)
    sections = [_bars(rows, _HEADINGS[rows["difference"][0]], elsewhere) for rows in kinds]
    if len(best) < _BARS and len(unclear):
        sections.append(_bars(unclear, "The next largest, which chance could explain", elsewhere))
    rows = best.head(SHOWN_ROWS)
    rows = rows.with_columns(rule=pl.Series(list(map(_label, rows.rows(named=True)))))
    table = parts.table(rows, _COLUMNS, len(comparison._clear))
    sections.append(Section("The clearest differences", table=table, technical=True))
    finding = _finding(best.row(0, named=True), elsewhere, comparison._rules.spec.within)
    return Story(topic, finding, comparison.headline, figures, sections)


def _finding(top: dict[str, Any], elsewhere: str, within: str | None) -> str:
    left, right = parts.named(top["antecedent"]), parts.named(top["consequent"])
    claims = {
        ("support", False): f"of baskets hold both {left} and {right}",
        ("confidence", False): f"of baskets with {left} also hold {right}",
        ("support", True): f"of orders hold {left} and are followed by {right}",
        ("confidence", True): f"of orders with {left} are followed by {right}",
    }
    return (
        f"{parts.opening(top)}{percent(top['share'])} {claims[top['measure'], within is not None]},"
        f" against {percent(top['reference'])} {elsewhere}."
    )


def _label(row: dict[str, Any]) -> str:
    return parts.arrow(row) + (" (confidence)" if row["measure"] == "confidence" else "")


def _bars(rows: pl.DataFrame, heading: str, elsewhere: str) -> Section:
    bars = [
        (
            Label(_label(row)),
            Bar(row["share"], percent(row["share"])),
            against(row["reference"], percent(row["reference"])),
        )
        for row in rows.head(_BARS).rows(named=True)
    ]
    note = (
        "The share of baskets that hold both sides, unless a rule differs only in its confidence."
    )
    return Section(
        heading,
        note,
        [Bars(bars, ("Here", elsewhere.capitalize()))],
        technical=heading == _HEADINGS["lower"],
    )
