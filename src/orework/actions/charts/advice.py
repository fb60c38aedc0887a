"""What a report shows of advice."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from orework.actions.charts.names import COLUMNS, TOPIC
from orework.kernels.arrays import Ints
from orework.plain_text import counted
from orework.reports.rows import Bar, Bars, Label
from orework.reports.story import Section, Story
from orework.reports.words import quoted
from orework.results import tallies
from orework.results.stories import first_rows, nothing_found

if TYPE_CHECKING:
    from orework.actions.api import Advice


def _spread_of_risk(advice: "Advice") -> Section:
    def count(table: pl.DataFrame) -> Ints:
        risks = table.filter(pl.col("rank").fill_null(1) == 1)["risk"].to_numpy()
        return np.histogram(risks, 10, (0, 1))[0]

    counts = advice._tables.map(count).reduce(lambda parts: np.sum(parts, axis=0)).tolist()
    bars = [
        (Label(f"{at}0% to {at + 1}0%".removeprefix("0")), Bar(n, f"{n:,}"))
        for at, n in enumerate(counts)
    ]
    note = "The number of customers, by their own chance of the undesired outcome."
    return Section("Who is at risk", note, [Bars(bars[::-1])])


def of_advice(advice: "Advice", show_customers: bool) -> Story:
    risks = [_spread_of_risk(advice)] if advice._has_own_risk else []
    if not (counts := advice.summary.counts)["advised"]:
        return nothing_found(TOPIC, advice, risks)
    actions = tallies.tally(advice, "action").drop_nulls("action")
    actions = actions.with_columns(pl.col("action").str.replace_all(" -> ", " → ", literal=True))
    action, customers = actions.row(0)
    names = {key: name for key, name in COLUMNS.items() if show_customers or key != "id"}
    return Story(
        TOPIC,
        f"The commonest advice, for {customers:,} of {counted(counts['customers'], 'customer')},"
        f" is {quoted(action)}.",
        advice._caveat,
        [
            (f"{counts['advised']:,}", "customers advised"),
            (f"{len(actions):,}", "different actions"),
        ],
        [
            Section(
                "The actions advised most", "For how many customers.", [tallies.commonest(actions)]
            ),
            *risks,
            first_rows(advice, names=names),
        ],
    )
