"""The parts of a report that the stories of all results share."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from orework.reports import words
from orework.reports.story import SHOWN_ROWS, Section, Story, Table

if TYPE_CHECKING:
    from orework.results.result import Result

_SHARES = ["support", "confidence", "precision", "recall", "coverage", "share", "risk", "uplift"]
_STYLES: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(_SHARES, words.percent),
    **dict.fromkeys(["effect", "mined_effect", "effect_low"], words.points),
    **dict.fromkeys(["adjusted_effect", "mined_adjusted_effect"], words.points),
    "count": "{:,.0f}".format,
    "lift": "{:,.1f}".format,
    "ndcg": "{:.4f}".format,
    "confirmed": {True: "yes", False: "no"}.__getitem__,
}


def plain_story(result: "Result", *, show_customers: bool) -> Story:
    """The story of a table that no miner has made, any of whose columns may name customers."""
    hidden = Section(
        "The first rows", "They may name customers. To show them, pass --show-customers."
    )
    return Story(
        "Result", result.headline, sections=[first_rows(result) if show_customers else hidden]
    )


def first_rows(
    result: "Result", heading: str = "The first rows", names: Mapping[str, str] | None = None
) -> Section:
    """A result's own preview. With `names`, only those of these columns that it has, so named."""
    rows = result.preview(SHOWN_ROWS)
    if names is None:
        return Section(heading, table=Table(rows, len(result)))
    # Where a label and an id get one name, the later takes the place of the earlier.
    sources = {name: column for column, name in names.items() if column in rows}
    styles = {name: _STYLES[column] for name, column in sources.items() if column in _STYLES}
    return Section(heading, table=Table(rows.select(**sources), len(result), styles))


def nothing_found(topic: str, result: "Result", sections: Sequence[Section] = ()) -> Story:
    """The story of an empty result, whose headline says so and then what to try."""
    finding, _, advice = result.headline.rpartition(". ")
    if not finding:
        return Story(topic, result.headline, sections=sections)
    return Story(topic, f"{finding}.", advice, sections=sections)
