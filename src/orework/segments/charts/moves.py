"""The page on who moved between segments."""

from typing import TYPE_CHECKING, Any

import polars as pl

from orework.reports import colors, words
from orework.reports.rows import Bar, Bars, Label
from orework.reports.story import Section, Story
from orework.reports.words import percent

if TYPE_CHECKING:
    from orework.segments.result.moves import Moves

_SHOWN = 10


def of_moves(moves: "Moves") -> Story:
    """The largest moves, how many each segment kept, and where the new customers are."""
    counts, totals = moves.counts, moves._totals
    finding, _, _ = moves.headline.partition(" Besides")
    detail = ""
    if totals["moved"]:
        largest = counts.row(0, named=True)
        detail = (
            f"The largest move is from {_called(largest, 'from')} to {_called(largest, 'to')}:"
            f" {largest['customers']:,}, or {percent(largest['share'])} of them."
        )
    figures = [(f"{count:,}", status) for status, count in totals.items() if count]
    return Story("Who changed segment?", finding, detail, figures, sections(moves))


def sections(moves: "Moves") -> list[Section]:
    """The charts of some moves. Colours are those of the segments as they are now."""
    counts = moves.counts
    moved = [
        (Label(f"{_called(row, 'from')} → {_called(row, 'to')}"), _bar(row, row["customers"]))
        for row in counts.filter(status="moved").head(_SHOWN).to_dicts()
    ]
    stayed, new = (
        counts.filter(pl.col("status") == status).head(_SHOWN).sort("to_segment").to_dicts()
        for status in ("stayed", "new")
    )
    charts = {
        ("The largest moves", "Customers, and their share of the segment that they left."): Bars(
            moved
        ),
        ("Who stayed", "The share of each earlier segment that is still in it."): Bars(
            [(_label(row), _bar(row, row["share"])) for row in stayed], whole=1
        ),
        ("Where new customers are", "Those who were in no segment before."): Bars(
            [(_label(row), _bar(row, row["customers"])) for row in new]
        ),
    }
    return [
        Section(*texts, [chart], technical=place > 1)
        for place, (texts, chart) in enumerate(charts.items())
        if chart.rows
    ]


def _called(row: dict[str, Any], side: str) -> str:
    return words.name(row.get(f"{side}_name") or f"segment {row[f'{side}_segment']}")


def _label(row: dict[str, Any]) -> Label:
    return Label(_called(row, "to"), str(row["to_segment"]), colors.of_group(row["to_segment"]))


def _bar(row: dict[str, Any], value: float) -> Bar:
    text = f"{row['customers']:,} ({percent(row['share'])})"
    return Bar(value, text, colors.of_group(row["to_segment"]))
