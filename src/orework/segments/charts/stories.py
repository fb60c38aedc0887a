"""What a report shows of segments, their profiles and their predictions."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from orework.kernels.arrays import Floats
from orework.plain_text import counted
from orework.reports import colors, words
from orework.reports.plots import Curves, Pin, Scale, Scatter, Series
from orework.reports.rows import Bar, Bars, Cell, HeatMap, Label
from orework.reports.story import Card, Section, Story
from orework.reports.words import figure, percent
from orework.results import tallies
from orework.results.stories import first_rows, nothing_found
from orework.segments.charts.projection import map_of
from orework.segments.dataset.encoding import Number
from orework.segments.model.partition import Partition
from orework.segments.result.descriptions import effects_of_shares, spell

if TYPE_CHECKING:
    from orework.segments.result.profiles import Profile
    from orework.segments.result.segments import Predictions, Segments

_TOPIC = "Which customers are alike?"
_COLUMNS = {"id": "Customer", "segment": "Segment", "distance": "Distance"}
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
    overview = found.preview(_SHOWN)
    _, _, share, description = overview.row(0)
    marks = re.sub(r" \([^()]*\)(?=, |$)", "", description)  # Without the figures in brackets.
    finding = (
        f"{len(found):,} customers fall into {found.k:,} segments. The largest holds"
        f" {percent(share)}: {words.name(marks, 140)}."
        if found.k > 1
        else f"One segment holds {'the only customer' if len(found) == 1 else 'all customers'}."
    )
    traits = _traits(found._partition)
    figures = [
        figure(len(found), "customer"),
        figure(found.k, "segment"),
        figure(len(found._partition.encoding.columns), "column compared", "columns compared"),
    ]
    sections = [
        _sizes(overview["segment", "description", "size"], len(found), found.k),
        *([_heat_map(traits, len(overview)), _map(found)] if found.k > 1 else []),
        *([] if found.scores is None else [_choice(found.scores, found.k)]),
        _profiles(found, traits),
    ]
    return Story(_TOPIC, finding, figures=figures, sections=sections)


def _sizes(segments: pl.DataFrame, customers: int, k: int) -> Section:
    bars = [
        (
            Label(words.name(description, 160), str(number), colors.of_group(int(number))),
            Bar(size, f"{size:,} ({percent(size / customers)})", colors.of_group(int(number))),
        )
        for number, description, size in segments.head(_SHOWN).rows()
    ]
    part = f" These are the {len(bars)} largest of {k:,}." if len(bars) < k else ""
    note = f"Customers in each, and what marks it out, with its average in brackets.{part}"
    return Section("The sizes of the segments", note, [Bars(bars)])


def _traits(partition: Partition) -> list[_Trait]:
    """The numbers and levels, from that in which the largest segments differ most."""
    order, encoding = partition.order[:_SHOWN], partition.encoding
    points = partition.points[order]
    # The root gives small segments a say.
    weights = np.sqrt(partition.sizes[order])

    def weakness(trait: _Trait) -> float:
        return -round(float(weights @ np.square(trait.effects)), 6)

    traits = [_of_number(column, encoding.values(points, column)) for column in encoding.numbers]
    for column in encoding.categories:
        shares = encoding.shares(points, column).T
        levels = [
            _of_shares(f"{words.name(column.name)}: {words.name(level)}", own, usual)
            for level, own, usual in zip(column.levels, shares, column.shares, strict=True)
        ]
        # Of two levels, one says it all.
        traits += (
            levels[1:] if len(levels) == 2 else sorted(levels, key=weakness)[:_LEVELS_OF_A_COLUMN]
        )
    return sorted(traits, key=weakness)


def _of_number(column: Number, values: Floats) -> _Trait:
    if column.is_binary:
        return _of_shares(words.name(column.name), values, column.center)
    usual, *texts = map(_brief, column.in_own_units(np.append(column.center, values)))
    effects = (values - column.center) / (column.spread or np.inf)
    return _Trait(words.name(column.name), usual, texts, effects.round(6))


def _of_shares(label: str, shares: Floats, usual: float) -> _Trait:
    shares = shares.round(9).clip(0, 1)
    effects = effects_of_shares(shares, np.array(usual)).round(6)
    return _Trait(label, _whole_percent(usual), list(map(_whole_percent, shares)), effects)


def _whole_percent(share: float) -> str:
    return f"{abs(share):.0%}"


def _brief(value: float | datetime) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m}"
    return words.short(value, 3 if abs(value) >= 100 else 2)


def _heat_map(traits: list[_Trait], count: int) -> Section:
    rows = [
        (label, list(map(Cell, texts, (effects / _FULL_HEAT).round(3).tolist())))
        for label, _, texts, effects in traits[:_MOST_TRAITS]
    ]
    note = (
        "Each segment's average, in the columns that differ most. The deeper the colour, the"
        " farther it is from the average of all customers."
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
    return Section("A map of the customers", note, [chart])


def _choice(scores: pl.DataFrame, k: int) -> Section:
    x = Scale("Number of segments", 0.6, len(scores) + 0.4, "{:g}".format, is_whole=True)
    lines = [
        Series(scores["k"], scores["explained"], name="Differences explained"),
        Series(scores["k"], scores["silhouette"], name="Separation (silhouette)"),
    ]
    return Section(
        f"Why {counted(k, 'segment')}",
        "More segments always explain more of the differences between customers. The dashed line"
        " is the number chosen, after which one more gains little.",
        [Curves(x, Scale("Score, from 0 to 1", -0.04, 1.05, "{:g}".format), lines, k)],
    )


def _profiles(found: "Segments", traits: list[_Trait]) -> Section:
    profiled = found.preview_profile(_SHOWN)

    def card(number: int, size: int, share: float) -> Card:
        own = sorted(traits, key=lambda trait: -abs(trait.effects[number]))[:_CARD_TRAITS]
        facts = [(x.label, f"{x.texts[number]} (all: {x.usual})") for x in own]
        facts += _figures(profiled[:, 1:], number)
        title = f"{counted(size, 'customer')} ({percent(share)})"
        return Card(title, facts, str(number), colors.of_group(number))

    cards = [card(*row[:3]) for row in found.preview(_SHOWN).rows()]
    note = "The averages in which each segment stands out most, beside those of all customers."
    return Section("Profiles", note, cards=cards, style="profiles")


def _figures(profile: pl.DataFrame, segment: int) -> list[tuple[str, str]]:
    """A segment's means and commonest values, each with a name such as "premium, mean"."""
    return [
        (", ".join(map(words.name, column.name.rsplit("_", 1))), words.name(spell(column[segment])))
        for column in profile.get_columns()[:_CARD_FIGURES]
    ]


def of_profile(profile: "Profile") -> Story:
    shown = profile.preview(_SHOWN)
    figures = shown[:, 3:]
    cards = [
        Card(
            f"{counted(customers, 'customer')}, {counted(rows, 'row')}",
            _figures(figures, number),
            str(number),
            colors.of_group(number),
        )
        for number, customers, rows in shown[:, :3].rows()
    ]
    sections = [Section("Profiles", cards=cards, style="profiles")]
    means = [x for x in figures if x.name.endswith("_mean") and x.dtype.is_float() and x.count()]
    sections[:0] = map(_means, means[:4])
    if not means:
        return Story(_TOPIC, profile.headline, sections=sections)
    name, highest = words.quoted(means[0].name.removesuffix("_mean")), means[0].arg_max()
    among = f" of the {_SHOWN} largest" if len(profile) > _SHOWN else ""
    finding = f"Segment {highest} has the highest mean {name}{among}: {spell(means[0].max())}."
    return Story(_TOPIC, finding, profile.headline, sections=sections)


def _means(column: pl.Series) -> Section:
    bars = [
        (Label(f"Segment {at}"), Bar(mean or 0, spell(mean), colors.of_group(at)))
        for at, mean in enumerate(column)
    ]
    return Section(f"Mean {words.quoted(column.name.removesuffix('_mean'))}", charts=[Bars(bars)])


def of_predictions(found: "Predictions", show_customers: bool) -> Story:
    if not len(found):
        return nothing_found(_TOPIC, found)
    counts = tallies.tally(found, "segment", "description")
    number, description, size = counts.row(0)
    rows = [first_rows(found, names=_COLUMNS)] if show_customers else []
    return Story(
        _TOPIC,
        f"Segment {number} takes {size:,} of {counted(len(found), 'customer')}: {description}.",
        sections=[_sizes(counts, len(found), len(counts)), *rows],
    )
