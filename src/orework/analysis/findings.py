"""The few findings that open the page. Each has passed its part's own test, or says that not."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from orework.analysis.parts import Parts
from orework.analysis.totals import Calendar, Totals
from orework.baskets.api import Comparison, Rules
from orework.communities.api import Families
from orework.engine import Engine
from orework.plain_text import counted
from orework.recommender.api import Evaluation
from orework.reports.words import listed, percent, quoted, short
from orework.segments.api import Moves, Segments
from orework.tables import steps

_BYTES_PER_CUSTOMER = 100


class Finding(NamedTuple):
    """A claim, what it rests on, and the revenue that it concerns if the lines have money."""

    part: str
    finding: str
    detail: str
    revenue: float | None = None


def findings_of(parts: Parts, totals: Totals, engine: Engine) -> Iterator[Finding]:
    """At most one finding of each part."""
    if parts.segments is not None:
        yield from _best_segment(parts.segments)
        if parts.moves is not None and totals.calendar:
            yield from _slipped(parts.segments, parts.moves, totals.calendar, engine)
    if parts.rules is not None:
        yield from _bundle(parts.rules)
    for name, comparison in {"trends": parts.trends, "groups": parts.differences}.items():
        if comparison is not None:
            yield from _difference(name, comparison)
    if parts.families is not None:
        yield from _family(parts.families, totals)
    if parts.evaluation is not None:
        yield from _offers(parts.evaluation)


def money(amount: float) -> str:
    """An amount, to the unit or in millions. The lines do not say their currency."""
    return f"{short(amount / 1e6)} million" if abs(amount) >= 1e6 else f"{amount:,.0f}"


def _top(segments: Segments) -> dict[str, Any] | None:
    """The segment whose customers spend most each, if there is money and more than one."""
    table = segments.segments
    if "revenue" not in table or len(table) < 2:
        return None
    return table.sort(-pl.col("revenue") / pl.col("size"), "segment").row(0, named=True)


def _best_segment(segments: Segments) -> Iterator[Finding]:
    if (top := _top(segments)) is None:
        return
    border = "" if top["is_distinct"] else " Its border is a convention, not a gap in the data."
    yield Finding(
        "segments",
        f"{percent(top['share'])} of customers, the {top['name']}, bring"
        f" {percent(top['revenue_share'])} of what known customers spend.",
        f"This segment has {counted(top['size'], 'customer')}, who spent"
        f" {money(top['revenue'])}.{border}",
        top["revenue"],
    )


def _slipped(segments: Segments, moves: Moves, days: Calendar, engine: Engine) -> Iterator[Finding]:
    """Those who changed segment without ordering, which can only be for the worse."""
    is_silent = pl.col("recency") >= (days.last - days.period_ago).days
    has_money = "revenue" in segments.segments
    spend = pl.col("spend") if has_money else pl.lit(0.0).alias("spend")
    route = ["from_name", "to_name"]
    moved = moves._tables.map(lambda table: table.filter(status="moved").select(_text_id(), *route))
    silent = segments._tables.map(lambda table: table.filter(is_silent).select(_text_id(), spend))
    both = steps.join(moved, silent, "id", engine.shard_count(_BYTES_PER_CUSTOMER * len(segments)))
    routes = both.map(lambda table: table.group_by(route).agg(pl.sum("spend"), customers=pl.len()))
    totals = steps.concat(routes.collect()).group_by(route).sum()
    for top in (
        totals.sort(-pl.col("spend"), -pl.col("customers").cast(int), *route)
        .head(1)
        .rows(named=True)
    ):
        count, spent = int(totals["customers"].sum()), round(float(totals["spend"].sum()), 2)
        yield Finding(
            "moves",
            f"{counted(count, 'customer')} ordered nothing in the last {days.period}, and slipped"
            " into another segment.",
            f"They had spent {money(spent)}. " * has_money
            + f"The move that matters most is from the {top['from_name']} to the {top['to_name']}.",
            spent if has_money else None,
        )


def _text_id() -> pl.Expr:
    return pl.col("id").cast(pl.String)


def _bundle(rules: Rules) -> Iterator[Finding]:
    for top in rules.preview(1).rows(named=True):
        yield Finding("bundles", rules._story().finding, _sales(top), top.get("revenue"))


def _difference(name: str, comparison: Comparison) -> Iterator[Finding]:
    for top in comparison.preview(1).drop_nulls("difference").rows(named=True):
        yield Finding(name, comparison._story().finding, _sales(top), top.get("revenue"))


def _sales(rule: dict[str, Any]) -> str:
    buyers = f" of {counted(rule['customers'], 'known customer')}" if rule.get("customers") else ""
    earned = f", and earned {money(rule['revenue'])} there" if "revenue" in rule else ""
    return f"These products share {counted(rule['count'], 'order')}{buyers}{earned}."


def _family(families: Families, totals: Totals) -> Iterator[Finding]:
    if not families.beats_chance:
        return
    top = families.families.row(0, named=True)
    leaders = list(dict.fromkeys(top["products"]))[:2]
    detail = f"It is led by {listed(map(quoted, leaders))}."
    share = f"is the most often bought of {len(families.families):,}"
    if totals.revenue and totals.revenue > 0:
        share = f"brings {percent(top['revenue'] / totals.revenue)} of revenue"
        detail = f"{detail} It earned {money(top['revenue'])}."
    finding = f"One family of {counted(top['size'], 'product')} that sell together {share}."
    yield Finding("families", finding, detail, top.get("revenue"))


def _offers(evaluation: Evaluation) -> Iterator[Finding]:
    if evaluation.verdict.outcome == "wins":
        story = evaluation._story()
        yield Finding("offers", story.finding, story.detail)
