"""What a report shows of segments."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from orework.kernels.arrays import Floats
from orework.plain_text import counted
from orework.reports import colors, words
from orework.reports.plots import Curves, Pin, Scale, Scatter, Series
from orework.reports.rows import Bar, Bars, Cell, HeatMap, Label, against
from orework.reports.story import Card, Section, Story
from orework.reports.words import figure, percent
from orework.segments.algorithm.stability import STABLE
from orework.segments.charts import moves
from orework.segments.charts.projection import map_of
from orework.segments.dataset.encoding import Number
from orework.segments.model.partition import Partition
from orework.segments.result.descriptions import effects_of_number, effects_of_shares, spell
from orework.segments.result.members import Averages

if TYPE_CHECKING:
    from orework.segments.result.segments import Segments

TOPIC = "Which customers are alike?"
_AVERAGES = "The members' mean or share, or for a column with a long tail or strays their median."
_CENTERS = "Each segment's centre. Where a logarithm was taken, it lies below the members' mean."
_SHOWN = 10
_MOST_TRAITS, _LEVELS_OF_A_COLUMN = 14, 3
_CARD_TRAITS, _CARD_FIGURES = 5, 8
# The difference from the average, in standard deviations, that gets the full colour.
_FULL_HEAT = 1.6


class _Trait(NamedTuple):
    """A number or a level: its text for all customers, and each segment's text and difference."""

    label: str
    usual: str
    texts: list[str]
    effects: Floats


def of_segments(found: "Segments") -> Story:
    """Sizes and revenue, what sets each segment apart, how firm that is, and profiles."""
    overview, traits = found.preview(_SHOWN), _traits(found._partition, found._averages)
    figures = [
        figure(len(found), "customer"),
        figure(found.k, "segment"),
        figure(len(found._partition.encoding.columns), "column compared", "columns compared"),
    ]
    sections = [sizes_of(overview, len(found), found.k)]
    if found.k > 1:
        sections += [_heat_map(traits, len(overview), found._averages), *_products(found)]
        sections += [*([_stability(found)] if found.verdict else []), _map(found)]
    sections += moves.sections(found._moves) if found._moves else []
    sections += [] if found.scores is None else [_choice(found.scores, found.k)]
    sections.append(_profiles(found, traits))
    return Story(TOPIC, _finding(found), found.verdict if found.k > 1 else "", figures, sections)


def _finding(found: "Segments") -> str:
    if found.k == 1:
        return f"One segment holds {'the only customer' if len(found) == 1 else 'all customers'}."
    table, opening = (
        found.preview(found.k),
        f"{len(found):,} customers fall into {found.k:,} segments.",
    )
    if "revenue_share" in table and table["revenue_share"].count():
        best = table.row(table["revenue_share"].arg_max() or 0, named=True)
        return (
            f"{opening} The {words.name(best['name'])} are {percent(best['share'])} of them, and"
            f" bring {percent(best['revenue_share'])} of the revenue."
        )
    largest = table.row(table["size"].arg_max() or 0, named=True)
    # Without the figures in brackets.
    marks = largest.get("name") or re.sub(r" \([^()]*\)(?=, |$)", "", largest["description"])
    return f"{opening} The largest holds {percent(largest['share'])}: {words.name(marks, 140)}."


def _label(row: dict[str, Any]) -> Label:
    text = words.name(row.get("name") or row["description"], 160)
    return Label(text, str(row["segment"]), colors.of_group(int(row["segment"])))


def sizes_of(segments: pl.DataFrame, customers: int, k: int) -> Section:
    rows = segments.head(_SHOWN).to_dicts()
    sizes = [f"{row['size']:,} ({percent(row['size'] / customers)})" for row in rows]
    part = f" These are {len(rows)} of {k:,}." if len(rows) < k else ""
    if rows[0].get("revenue_share") is not None:
        pairs = [
            (
                _label(row),
                against(row["share"], size),
                Bar(row["revenue_share"], percent(row["revenue_share"])),
            )
            for row, size in zip(rows, sizes, strict=True)
        ]
        note = f"Each segment's share of the customers, and of the revenue net of returns.{part}"
        return Section("Customers and revenue", note, [Bars(pairs, ["Customers", "Revenue"])])
    bars = [
        (_label(row), Bar(row["size"], size, colors.of_group(int(row["segment"]))))
        for row, size in zip(rows, sizes, strict=True)
    ]
    marks = "" if "name" in segments else ", and what marks it out, with its average in brackets"
    return Section("The sizes of the segments", f"Customers in each{marks}.{part}", [Bars(bars)])


def _products(found: "Segments") -> list[Section]:
    products = found._purchases.products if found._purchases else None
    if products is None or products.is_empty():
        return []

    def card(row: dict[str, Any]) -> Card:
        facts = [
            (
                words.name(own.get("label", own["item"])),
                f"{own['lift']:.1f}\N{MULTIPLICATION SIGN}, {own['customers']:,} buyers",
            )
            for own in products.filter(segment=row["segment"]).to_dicts()
        ]
        text, badge, color = _label(row)
        return Card(text, facts or [("No product stands out", "")], badge, color)

    note = (
        "How many times its usual share of the order lines a product has in the segment. Only"
        " differences that chance cannot explain are shown."
    )
    cards = list(map(card, found.preview(_SHOWN).to_dicts()))
    return [Section("The products that set each apart", note, cards=cards, style="profiles")]


def _stability(found: "Segments") -> Section:
    bars = [
        (
            _label(row),
            Bar(
                row["stability"],
                f"{row['stability']:.2f}{', stands apart' * is_apart}",
                _label(row).color,
            ),
        )
        for row, is_apart in zip(
            found.preview(_SHOWN).to_dicts(), found._stability["is_distinct"], strict=False
        )
    ]
    note = (
        "How far each segment comes back when the customers are resampled and divided anew. At 1 it"
        f" has the very same members, and below {STABLE} it should not be relied on."
    )
    return Section("How stable the segments are", note, [Bars(bars, whole=1)], technical=True)


def _traits(partition: Partition, averages: Averages) -> list[_Trait]:
    """The numbers and levels, from that in which the largest segments differ most."""
    order, encoding = partition.order[:_SHOWN], partition.encoding
    points = partition.points[order]
    # The root gives small segments a say.
    weights = np.sqrt(partition.sizes[order])

    def weakness(trait: _Trait) -> float:
        return -round(float(weights @ np.square(trait.effects)), 6)

    typical = averages.typical[[*range(len(order)), -1]]
    traits = [
        _of_number(column, encoding.values(points, column), values, averages)
        for column, values in zip(encoding.numbers, typical.T, strict=False)
    ]
    for column in encoding.categories:
        shares = encoding.shares(typical[:-1], column).T
        levels = [
            _of_shares(f"{words.name(column.name)}: {words.name(level)}", own, usual)
            for level, own, usual in zip(column.levels, shares, column.shares, strict=True)
        ]
        # Of two levels, one says it all.
        traits += (
            levels[1:] if len(levels) == 2 else sorted(levels, key=weakness)[:_LEVELS_OF_A_COLUMN]
        )
    return sorted(traits, key=weakness)


def _of_number(column: Number, centers: Floats, typical: Floats, averages: Averages) -> _Trait:
    """`typical` has each segment's figure, and then that of all customers."""
    *texts, usual = map(
        _whole_percent if column.is_binary else _brief, column.in_own_units(typical)
    )
    label = words.name(column.name) + ", median" * averages.is_median(column)
    return _Trait(label, usual, texts, effects_of_number(column, centers).round(6))


def _of_shares(label: str, shares: Floats, usual: float) -> _Trait:
    shares = shares.round(9).clip(0, 1)
    effects = effects_of_shares(shares, np.array(usual)).round(6)
    return _Trait(label, _whole_percent(usual), list(map(_whole_percent, shares)), effects)


def _whole_percent(share: float | None) -> str:
    return "" if share is None else f"{abs(share):.0%}"


def _brief(value: float | datetime | None) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m}"
    return words.short(value, 3 if abs(value) >= 100 else 2)


def _heat_map(traits: list[_Trait], count: int, averages: Averages) -> Section:
    rows = [
        (label, list(map(Cell, texts, (effects / _FULL_HEAT).round(3).tolist())))
        for label, _, texts, effects in traits[:_MOST_TRAITS]
    ]
    note = (
        f"{_AVERAGES if averages.is_plain else _CENTERS} The deeper the colour, the farther it is"
        " from that of all customers."
    )
    return Section("What sets each segment apart", note, [HeatMap(range(count), rows)])


def _map(found: "Segments") -> Section:
    centers, customers, segments, axes = map_of(found)
    centers = centers[:_SHOWN]
    groups = [(segments >= _SHOWN, colors.GREY)]
    groups += [(segments == at, colors.of_group(at)) for at in range(len(centers))]
    clouds = [Series(*customers[is_in].T, color) for is_in, color in groups]  # type: ignore[call-arg]
    pins = [Pin(x, y, str(at), colors.of_group(at)) for at, (x, y) in enumerate(centers)]

    def scale(direction: int, arrow: str) -> Scale:
        parts = (f"{'more' if up else 'less'} {words.name(name)}" for name, up in axes[direction])
        title = f"{arrow} {', '.join(parts)}" if axes[direction] else ""
        return Scale.around(title, [*centers[:, direction], *customers[:, direction]], None)

    dots = (
        f"The dots are {counted(len(customers), 'customer')}, and the" if len(customers) else "The"
    )
    note = f"{dots} numbers mark the segments' centres. What is alike lies close together."
    chart = Scatter(scale(0, "→"), scale(1, "↑"), clouds, pins)
    return Section("A map of the customers", note, [chart], technical=True)


def _choice(scores: pl.DataFrame, k: int) -> Section:
    x = Scale("Number of segments", 0.6, len(scores) + 0.4, "{:g}".format, is_whole=True)
    lines = [
        Series(scores["k"], scores["explained"], name="Differences explained"),
        Series(scores["k"], scores["silhouette"], name="Separation (silhouette)"),
    ]
    return Section(
        f"Why {counted(k, 'segment')}",
        "More segments always explain more of the differences between customers. The dashed line"
        " is the number chosen.",
        [Curves(x, Scale("Score, from 0 to 1", -0.04, 1.05, "{:g}".format), lines, k)],
        technical=True,
    )


def _profiles(found: "Segments", traits: list[_Trait]) -> Section:
    profiled = found.preview_profile(_SHOWN)

    def card(row: dict[str, Any]) -> Card:
        number, size, share = row["segment"], row["size"], row["share"]
        own = sorted(traits, key=lambda trait: -abs(trait.effects[number]))[:_CARD_TRAITS]
        facts = [(x.label, f"{x.texts[number]} (all: {x.usual})") for x in own]
        facts += figures_of(profiled[:, 1:], number)
        title = f"{counted(size, 'customer')} ({percent(share)})"
        title = f"{words.name(row['name'])}: {title}" if "name" in row else title
        return Card(title, facts, str(number), colors.of_group(number))

    cards = list(map(card, found.preview(_SHOWN).to_dicts()))
    note = "The figures in which each segment stands out most, beside those of all customers."
    return Section("Profiles", note, cards=cards, style="profiles")


def figures_of(profile: pl.DataFrame, segment: int) -> list[tuple[str, str]]:
    """A segment's means and commonest values, each with a name such as "premium, mean"."""
    return [
        (", ".join(map(words.name, column.name.rsplit("_", 1))), words.name(spell(column[segment])))
        for column in profile.get_columns()[:_CARD_FIGURES]
    ]
