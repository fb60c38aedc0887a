"""The pages of profiles and of predictions."""

from typing import TYPE_CHECKING

import polars as pl

from orework.plain_text import counted
from orework.reports import colors, words
from orework.reports.rows import Bar, Bars, Label
from orework.reports.story import Card, Section, Story
from orework.results import tallies
from orework.results.stories import first_rows, nothing_found
from orework.segments.charts.stories import TOPIC, figures_of, sizes_of
from orework.segments.result.descriptions import spell

if TYPE_CHECKING:
    from orework.segments.result.predictions import Predictions
    from orework.segments.result.profiles import Profile

_COLUMNS = {"id": "Customer", "segment": "Segment", "distance": "Distance"}
_SHOWN = 10


def of_profile(profile: "Profile") -> Story:
    shown = profile.preview(_SHOWN)
    figures = shown[:, 3:]
    cards = [
        Card(
            f"{counted(customers, 'customer')}, {counted(rows, 'row')}",
            figures_of(figures, number),
            str(number),
            colors.of_group(number),
        )
        for number, customers, rows in shown[:, :3].rows()
    ]
    sections = [Section("Profiles", cards=cards, style="profiles")]
    means = [x for x in figures if x.name.endswith("_mean") and x.dtype.is_float() and x.count()]
    sections[:0] = map(_means, means[:4])
    if not means:
        return Story(TOPIC, profile.headline, sections=sections)
    name, highest = words.quoted(means[0].name.removesuffix("_mean")), means[0].arg_max()
    among = f" of the {_SHOWN} largest" if len(profile) > _SHOWN else ""
    finding = f"Segment {highest} has the highest mean {name}{among}: {spell(means[0].max())}."
    return Story(TOPIC, finding, profile.headline, sections=sections)


def _means(column: pl.Series) -> Section:
    bars = [
        (Label(f"Segment {at}"), Bar(mean or 0, spell(mean), colors.of_group(at)))
        for at, mean in enumerate(column)
    ]
    return Section(f"Mean {words.quoted(column.name.removesuffix('_mean'))}", charts=[Bars(bars)])


def of_predictions(found: "Predictions", show_customers: bool) -> Story:
    if not len(found):
        return nothing_found(TOPIC, found)
    counts = tallies.tally(found, "segment", "name" if found._origin.names else "description")
    number, description, size = counts.row(0)
    rows = [first_rows(found, names=_COLUMNS)] if show_customers else []
    return Story(
        TOPIC,
        f"Segment {number} takes {size:,} of {counted(len(found), 'customer')}: {description}.",
        sections=[sizes_of(counts.rename({"rows": "size"}), len(found), len(counts)), *rows],
    )
