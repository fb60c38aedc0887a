"""What a report shows of classification rules."""

from typing import TYPE_CHECKING

from orework.actions.charts.names import COLUMNS
from orework.plain_text import counted
from orework.reports import words
from orework.reports.rows import Bar, Bars, Label
from orework.reports.story import SHOWN_ROWS, Section, Story
from orework.reports.words import percent
from orework.results.stories import first_rows, nothing_found

if TYPE_CHECKING:
    from orework.actions.api import ClassificationRules


def of_classification(rules: "ClassificationRules") -> Story:
    topic = "What decides the outcome?"
    if not len(rules):
        return nothing_found(topic, rules)
    best = rules.preview(SHOWN_ROWS)["rule", "count", "confidence"].rows()
    bars = [
        (Label(words.name(rule, 160)), Bar(n, f"{n:,} ({percent(share)})"))
        for rule, n, share in best
    ]
    rule, count, confidence = best[0]
    note = "The cases that each rule gets right, and their share of all that meet its conditions."
    return Story(
        topic,
        f"The surest rule is right in {percent(confidence)} of"
        f" {counted(round(count / confidence), 'case')}: {rule}.",
        rules.headline,
        sections=[
            Section("The surest rules", note, [Bars(bars)]),
            first_rows(rules, names=COLUMNS),
        ],
    )
