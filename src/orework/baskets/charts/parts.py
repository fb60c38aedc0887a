"""What the pages of itemsets, rules and comparisons share."""

from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from orework.reports import words
from orework.reports.story import SHOWN_ROWS, Table

TOPIC = "What is bought together?"

_SHARES = ["support", "confidence", "baseline", "chance", "share", "reference"]
_STYLES: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(_SHARES, words.percent),
    **dict.fromkeys(["count", "customers", "revenue"], "{:,.0f}".format),
    "lift": "{:,.1f}".format,
}


def named(items: list[object]) -> str:
    """Some items inside a sentence."""
    return words.listed(map(words.quoted, items))


def arrow(rule: Mapping[str, Any]) -> str:
    """A rule as a chart's label."""
    return in_group(
        rule, f"{words.together(rule['antecedent'])} → {words.together(rule['consequent'])}"
    )


def in_group(row: Mapping[str, Any], text: str) -> str:
    """A chart's label, behind its group if it has one."""
    return f"{words.name(row['group'])}: {text}" if "group" in row else text


def opening(row: Mapping[str, Any]) -> str:
    """The start of a sentence about a row that may have a group."""
    return f"In {words.quoted(row['group'])}, " if "group" in row else ""


def table(rows: pl.DataFrame, headings: Mapping[str, str], total: int) -> Table:
    """The first rows, with those of these columns that they have."""
    sources = {heading: name for name, heading in headings.items() if name in rows}
    is_list = [name for name, dtype in rows.schema.items() if dtype == pl.List]
    joined = pl.col(is_list).cast(pl.List(pl.String)).list.join(" + ")
    styles = {heading: _STYLES[name] for heading, name in sources.items() if name in _STYLES}
    return Table(rows.head(SHOWN_ROWS).with_columns(joined).select(**sources), total, styles)
