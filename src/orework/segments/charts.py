"""What a report shows of segments, their profiles and their predictions."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import polars as pl

from orework.kernels.arrays import Floats
from orework.reports import colors, tallies, words
from orework.reports.plots import Curves, Pin, Scale, Scatter, Series
from orework.reports.rows import Bar, Bars, Cell, HeatMap
from orework.reports.story import Card, Section, Story, first_rows, nothing_found, tell
from orework.reports.words import counted, percent
from orework.segments.describing import _effects_of_shares, spell
from orework.segments.features import Category, Number
from orework.segments.mapping import map_of
from orework.segments.partition import Partition, center_name
from orework.segments.profiles import HEAD, Profile
from orework.segments.result import Predictions, Segments

_TOPIC = "Which customers are alike?"
_SHOWN = 10
_MOST_TRAITS, _LEVELS_OF_A_COLUMN = 14, 3
_CARD_COLUMNS, _CARD_FIGURES = 5, 8
# The difference from the average, in standard deviations, that gets the full colour.
_FULL_HEAT = 1.6

# A column, the row's label, and each segment's text and difference from the average.
_Trait = tuple[str, str, list[str], Floats]


@tell.register
def _segments(found: Segments) -> Story:
    overview = found.preview(_SHOWN)
    _, _, share, description = overview.row(0)
    finding = (
        f"{len(found):,} customers fall into {found.k:,} segments. The largest holds"
        f" {percent(share)}: {description}."
        if found.k > 1
        else f"One segment holds {'the only customer' if len(found) == 1 else 'all customers'}."
    )
    traits = _traits(found._partition)
    figures = [
        (f"{len(found):,}", "customers"),
        (f"{found.k:,}", "segments"),
        (f"{len(found._partition.encoding.columns):,}", "columns compared"),
    ]
    sections = [
        _sizes(overview["segment", "description", "size"], len(found), found.k),
        *([_heat_map(traits, len(overview)), _map(found)] if found.k > 1 else []),
        *([] if found.scores is None else [_choice(found.scores, found.k)]),
        _profiles(found, list(dict.fromkeys(trait[0] for trait in traits))),
    ]
    return Story(_TOPIC, finding, figures=figures, sections=sections)


def _sizes(segments: pl.DataFrame, customers: int, k: int) -> Section:
    bars = [
        Bar(
            f"{number}. {words.name(description, 160)}",
            size,
            f"{size:,} ({percent(size / customers)})",
            colors.of_group(int(number)),
        )
        for number, description, size in segments.head(_SHOWN).rows()
    ]
    part = f" These are the {len(bars)} largest of {k:,}." * (len(bars) < k)
    note = f"Customers in each, and what marks it out, with its average in brackets.{part}"
    return Section("The sizes of the segments", note, [Bars(bars)])


def _traits(partition: Partition) -> list[_Trait]:
    """The numbers and levels, from that in which the largest segments differ most."""
    order = partition.order[:_SHOWN]
    points, encoding, weights = partition.points[order], partition.encoding, partition.sizes[order]

    def strength(effects: Floats) -> float:
        # The root gives small segments a say.
        return round(float(np.sqrt(weights) @ np.square(effects)), 6)

    def of_category(column: Category) -> Iterator[_Trait]:
        shares = encoding.shares(points, column).round(9)
        effects = _effects_of_shares(shares, np.array(column.shares))
        levels = sorted(range(len(column.levels)), key=lambda at: -strength(effects[:, at]))
        # Of two levels, one says it all.
        for at in levels[-1:] if len(levels) == 2 else levels[:_LEVELS_OF_A_COLUMN]:
            label = f"{words.name(column.name)}: {words.name(column.levels[at])}"
            yield column.name, label, list(map(_whole_percent, shares[:, at])), effects[:, at]

    def of_number(column: Number) -> _Trait:
        values = encoding.values(points, column)
        if column.is_binary:
            texts = list(map(_whole_percent, values))
            effects = _effects_of_shares(values.clip(0, 1), np.array(column.center))
        else:
            texts = list(map(_brief, column.in_own_units(values)))
            effects = (values - column.center) / (column.spread or np.inf)
        return column.name, words.name(column.name), texts, effects

    traits = [*map(of_number, encoding.numbers)]
    traits += [trait for column in encoding.categories for trait in of_category(column)]
    return sorted(traits, key=lambda trait: -strength(trait[3]))


def _whole_percent(share: float) -> str:
    return f"{abs(share):.0%}"


def _brief(value: float | datetime) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m}"
    return words.short(value, 3 if abs(value) >= 100 else 2)


def _heat_map(traits: list[_Trait], count: int) -> Section:
    rows = [
        (label, list(map(Cell, texts, (effects / _FULL_HEAT).round(3).tolist())))
        for _, label, texts, effects in traits[:_MOST_TRAITS]
    ]
    note = (
        "Each segment's average, in the columns that differ most. The deeper the colour, the"
        " farther it is from the average of all customers."
    )
    return Section("What sets each segment apart", note, [HeatMap(range(count), rows)])


def _map(found: Segments) -> Section:
    centers, customers, segments, axes = map_of(found)
    centers = centers[:_SHOWN]
    groups = [(segments >= _SHOWN, colors.GREY)]
    groups += [(segments == at, colors.of_group(at)) for at in range(len(centers))]
    clouds = [Series(*customers[is_in].T, color) for is_in, color in groups]  # type: ignore[call-arg]
    pins = [Pin(x, y, str(at), colors.of_group(at)) for at, (x, y) in enumerate(centers)]

    def scale(direction: int, arrow: str) -> Scale:
        # A few far-off customers would squeeze all others into a corner.
        ends = np.quantile(customers[:, direction], [0.003, 0.997]) if len(customers) else []
        parts = (f"{'more' if up else 'less'} {words.name(name)}" for name, up in axes[direction])
        title = f"{arrow} {', '.join(parts)}" * bool(axes[direction])
        return Scale.around(title, [*centers[:, direction], *ends], None)

    dots = f"The dots are {counted(len(customers), 'customer')}, and the" if len(customers) else "The"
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
        " is where one more stops paying.",
        [Curves(x, Scale("From 0 to 1", -0.04, 1.05, "{:g}".format), lines, k)],
    )


def _profiles(found: Segments, columns: list[str]) -> Section:
    centers, profiled = found.centers.head(_SHOWN), found.preview_profile(_SHOWN)
    flags = {number.name for number in found._partition.encoding.numbers if number.is_binary}

    def card(number: int, size: int, share: float) -> Card:
        facts = [
            (name, (_whole_percent if name in flags else spell)(centers[number, center_name(name)]))
            for name in columns[:_CARD_COLUMNS]
        ]
        facts += _figures(profiled[:, 1:], number)
        title = f"{counted(size, 'customer')} ({percent(share)})"
        return Card(title, facts, str(number), colors.of_group(number))

    cards = [card(*row[:3]) for row in found.preview(_SHOWN).rows()]
    note = "The typical customer of each: averages, and the commonest value of each category."
    return Section("Profiles", note, cards=cards, style="figures")


def _figures(profile: pl.DataFrame, segment: int) -> list[tuple[str, str]]:
    """A segment's means and commonest values, each with a name such as "premium, mean"."""
    return [
        (", ".join(column.name.rsplit("_", 1)), words.name(spell(column[segment])))
        for column in profile.get_columns()[:_CARD_FIGURES]
    ]


@tell.register
def _profile(profile: Profile) -> Story:
    shown = profile.preview(_SHOWN)
    figures = shown.drop(HEAD)
    cards = [
        Card(
            f"{counted(customers, 'customer')}, {counted(rows, 'row')}",
            _figures(figures, number),
            str(number),
            colors.of_group(number),
        )
        for number, customers, rows in shown[HEAD].rows()
    ]
    sections = [Section("Profiles", cards=cards, style="figures")]
    means = [x for x in figures if x.name.endswith("_mean") and x.dtype.is_float() and x.count()]
    sections[:0] = map(_means, means[:4])
    if not means:
        return Story(_TOPIC, profile.headline, sections=sections)
    name, highest = words.quoted(means[0].name.removesuffix("_mean")), means[0].arg_max()
    among = f" of the {_SHOWN} largest" * (len(profile) > _SHOWN)
    finding = f"Segment {highest} has the highest mean {name}{among}: {spell(means[0].max())}."
    return Story(_TOPIC, finding, profile.headline, sections=sections)


def _means(column: pl.Series) -> Section:
    bars = [
        Bar(f"Segment {at}", mean or 0, spell(mean), colors.of_group(at))
        for at, mean in enumerate(column)
    ]
    return Section(f"Mean {words.quoted(column.name.removesuffix('_mean'))}", charts=[Bars(bars)])


@tell.register
def _predictions(found: Predictions) -> Story:
    if not len(found):
        return nothing_found(_TOPIC, found)
    counts = tallies.tally(found, "segment", "description")
    number, description, size = counts.row(0)
    return Story(
        _TOPIC,
        f"Segment {number} takes {size:,} of {counted(len(found), 'customer')}: {description}.",
        sections=[_sizes(counts, len(found), len(counts)), first_rows(found)],
    )
