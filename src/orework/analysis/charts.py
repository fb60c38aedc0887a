"""The page of an analysis: the findings, and then a chapter for each part."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from orework.analysis.findings import Finding, money
from orework.analysis.parts import Parts
from orework.analysis.totals import Totals
from orework.baskets.api import Rules
from orework.reports import colors, words
from orework.reports.story import SHOWN_ROWS, Card, Section, Story, Table
from orework.summary import Summary

_SEGMENT_BUNDLES = 3
_RULES_TO_CHOOSE_FROM = 300
_MOST_FEES = 10


def analysis_story(
    findings: Sequence[Finding],
    parts: Parts,
    totals: Totals,
    summary: Summary,
    show_customers: bool,
) -> Story:
    """The first finding is the headline, and the others follow it."""
    lead = findings[0] if findings else Finding("", "Nothing in these orders stands out.", "")
    cards = [
        Card(each.finding, [("", each.detail)], str(number), colors.BLUE)
        for number, each in enumerate(findings[1:], 1)
    ]
    sections = [Section("What else stands out", cards=cards, style="findings")] if cards else []
    stories = list(_chapters(parts, show_customers))
    chapters = [story for story in stories if story.sections]
    empty = [story.finding for story in stories if not story.sections]
    sections += [*_missing(parts, empty), *_fees(totals)]
    topic = "Shop review"
    if totals.calendar:
        topic += " · {} to {}".format(*(f"{day.day} {day:%B %Y}" for day in totals.calendar))
    return Story(topic, lead.finding, lead.detail, _figures(totals, summary), sections, chapters)


def _figures(totals: Totals, summary: Summary) -> list[tuple[str, str]]:
    figures = (
        [] if totals.revenue is None else [(words.short(totals.revenue), "revenue, less returns")]
    )
    nouns = [noun for noun in ("order", "customer", "product") if f"{noun}s" in summary.counts]
    return figures + [words.figure(summary.counts[f"{noun}s"], noun) for noun in nouns]


def _chapters(parts: Parts, show_customers: bool) -> Iterator[Story]:
    """Each part's own story, cut down to what a meeting has time for."""
    comparisons = [each for each in (parts.trends, parts.differences) if each]
    results = [parts.rules, *comparisons, parts.families, parts.segments, parts.moves]
    for result in (each for each in (*results, parts.evaluation) if each is not None):
        story = result._story(show_customers=show_customers)
        sections = [_shortened(section) for section in story.sections if not section.technical]
        if result is parts.segments and parts.segment_rules:
            sections.append(_segment_bundles(parts.segment_rules))
        yield replace(story, sections=sections)


def _shortened(section: Section) -> Section:
    table = section.table and replace(section.table, rows=section.table.rows.head(SHOWN_ROWS))
    return replace(section, table=table, cards=section.cards[:SHOWN_ROWS])


def _segment_bundles(rules: Rules) -> Section:
    best = rules.preview(_RULES_TO_CHOOSE_FROM).group_by("group", maintain_order=True)
    cards = [
        Card(
            words.name(group),
            [
                (
                    f"{words.percent(rule['confidence'])} of the time, in {rule['count']:,} orders",
                    f"{words.together(rule['antecedent'])} → {words.together(rule['consequent'])}",
                )
                for rule in rows.head(_SEGMENT_BUNDLES).rows(named=True)
            ],
        )
        for (group,), rows in best
    ]
    note = "The rules that stand out most within each segment's own orders."
    return Section("Each segment's bundles", note, cards=cards)


def _fees(totals: Totals) -> Iterator[Section]:
    if (fees := totals.fees).is_empty():
        return
    columns = {"Id": "id", "Name": "name", "Lines": "lines", "Revenue": "revenue"}
    if totals.revenue is None:
        del columns["Revenue"]
    yield Section(
        "These items look like postage or fees",
        "They count as products here. To keep them out of all parts, pass their ids to --exclude.",
        table=Table(
            fees.head(_MOST_FEES).select(**columns),
            len(fees),
            {"Revenue": money, "Lines": "{:,}".format},
        ),
    )


def _missing(parts: Parts, empty: Sequence[str]) -> Iterator[Section]:
    """The parts that found nothing, and those that were skipped, with the flags that add them."""
    skipped = [re.sub(r"\b([a-z]+)=", r"--\1", line) for line in skipped_lines(parts)]
    if lines := [*empty, *skipped]:
        yield Section("What is not on this page", remarks=lines)


def skipped_lines(parts: Parts) -> list[str]:
    """A line for each part that was skipped, with what would add it."""
    return [f"The part on {name} is skipped. {why}" for name, why in parts.skipped.items()]
