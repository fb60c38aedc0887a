"""The page of a comparison of groups or periods."""

from typing import TYPE_CHECKING, Any

import polars as pl

from orework.baskets.algorithm.measures import SIDES
from orework.baskets.charts import parts
from orework.baskets.dataset.codebook import Codebook
from orework.reports.rows import Bar, Bars, Label, against
from orework.reports.story import Section, Story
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
    "group": "Group",
    "antecedent": "Baskets with",
    "consequent": "Also hold",
    "count": "Baskets",
    "customers": "Customers",
    "measure": "Measure",
    "share": "Here",
    "reference": "Against",
}


def comparison_story(comparison: "Comparison", codebook: Codebook) -> Story:
    """The clearest differences, each way."""
    period, best = comparison._rules.spec.scope.every, comparison._best.drop_nulls("difference")
    topic = "What is rising or falling?" if period else "How do the groups differ?"
    if best.is_empty():
        return nothing_found(topic, comparison)
    assert codebook.groups is not None
    best = codebook.items.shown(best, SIDES).with_columns(group=codebook.groups[best["group"]])
    elsewhere = f"in the {period} before" if period else "in all other groups"
    figures = [
        figure(comparison.summary.counts["rules"], "rule"),
        figure(codebook.group_count, period or "group"),
        figure(comparison.summary.counts["clear differences"], "clear difference"),
    ]
    sections = [_bars(x, elsewhere) for x in best.partition_by("difference", maintain_order=True)]
    note = (
        "Support is the share of all baskets with both sides, confidence of those with the first."
    )
    table = parts.table(best, _COLUMNS, len(comparison._clear))
    sections.append(Section("The clearest differences", note, table=table))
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


def _bars(rows: pl.DataFrame, elsewhere: str) -> Section:
    bars = [
        (
            Label(parts.arrow(row) + " (confidence)" * (row["measure"] == "confidence")),
            Bar(row["share"], percent(row["share"])),
            against(row["reference"], percent(row["reference"])),
        )
        for row in rows.head(_BARS).rows(named=True)
    ]
    note = (
        "The share of baskets that hold both sides, unless a rule differs only in its confidence."
    )
    return Section(
        _HEADINGS[rows["difference"][0]], note, [Bars(bars, ("Here", elsewhere.capitalize()))]
    )
