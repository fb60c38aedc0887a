"""The page of rules."""

import math
from typing import TYPE_CHECKING, Any

import polars as pl

from orework.baskets.charts import parts
from orework.baskets.charts.families import MOST_FAMILIES, family_graphs, in_families
from orework.baskets.dataset.codebook import Codebook
from orework.baskets.model import RuleSet
from orework.baskets.result import headlines
from orework.baskets.result.comparison import LABELS
from orework.plain_text import counted
from orework.reports import colors, words
from orework.reports.plots import Pin, Scale, Scatter, Series
from orework.reports.rows import Bar, Bars, Label, against
from orework.reports.story import SHOWN_ROWS, Section, Story
from orework.reports.words import figure, percent
from orework.results.stories import nothing_found
from orework.tables import steps

if TYPE_CHECKING:
    from orework.baskets.result.rules import Rules

_RULES_IN_FAMILIES = 300
# The rules in one cell of this grid are one dot.
_CELLS_ACROSS, _CELLS_UP = 70, 40
_LIFTS = {0: "Lift under 2", 2: "2 to 5", 5: "5 to 10", 10: "10 or more"}
_COLUMNS = {
    "group": "Group",
    "antecedent": "Baskets with",
    "consequent": "Also hold",
    "count": "Baskets",
    "customers": "Customers",
    "revenue": "Revenue",
    "confidence": "Confidence",
    "lift": "Lift",
}
_LATER_COLUMNS = _COLUMNS | {
    "antecedent": "Orders with",
    "consequent": "Followed by",
    "count": "Orders",
    "baseline": "Anyway",
}


def rules_story(result: "Rules", codebook: Codebook) -> Story:
    """The rules that stand out from chance. Others are only listed."""
    rules, is_plain = result._rules, codebook.keys is None
    topic = parts.TOPIC if rules.spec.within is None else "What is bought next?"
    best = result._highlights.best(_RULES_IN_FAMILIES).head(_RULES_IN_FAMILIES)
    if best.is_empty():
        return nothing_found(topic, result)
    best = codebook.shown(best, LABELS).with_columns(pl.col(*LABELS).cast(pl.List(pl.String)))
    figures = [
        figure(rules.basket_count, headlines.basket_noun(rules.spec)),
        figure(len(codebook.items), "product"),
        figure(len(result), "rule"),
    ]
    if (real := best.filter("is_real")).is_empty():
        finding = "Chance alone could explain every one of these rules."
        dots = [_all_rules(rules, real)] if is_plain and best["count"].sum() else []
        sections = [*dots, _listed(best, rules, "The most frequent rules")]
        return Story(topic, finding, result.headline, figures, sections)
    top = real.row(0, named=True)
    figures.append(
        (f"{words.short(top['lift'], 2)}\N{MULTIPLICATION SIGN}", "lift of the top rule")
    )
    families = in_families(real) if is_plain else []
    leaders = (
        pl.concat(x.head(1) for x in families[:MOST_FAMILIES])
        if is_plain
        else real.head(SHOWN_ROWS)
    )
    sections = [
        *([family_graphs(families, len(real))] if is_plain else []),
        _leading_rules(leaders, rules, are_numbered=is_plain),
        *([_all_rules(rules, leaders)] if is_plain else []),
        *([_earners(real)] if "revenue" in real else []),
        _listed(real, rules, "The best rules"),
    ]
    return Story(topic, _finding(top, rules), result.headline, figures, sections)


def _finding(top: dict[str, Any], rules: RuleSet) -> str:
    left, right, noun = (
        parts.named(top["antecedent"]),
        parts.named(top["consequent"]),
        headlines.basket_noun(rules.spec),
    )
    claim, every = f"also hold {right}", "all its" if "group" in top else "all"
    if rules.spec.within is not None:
        claim = f"are followed by {right} within {headlines.span(rules.spec.within)}"
    return (
        f"{parts.opening(top)}{percent(top['confidence'])} of {noun}s with {left} {claim},"
        f" against {percent(top['baseline'])} of {every} {noun}s."
    )


def _leading_rules(leaders: pl.DataFrame, rules: RuleSet, *, are_numbered: bool) -> Section:
    bars = [
        (
            Label(parts.arrow(rule), *_badge(at)) if are_numbered else Label(parts.arrow(rule)),
            Bar(rule["confidence"], percent(rule["confidence"])),
            against(rule["baseline"], percent(rule["baseline"])),
        )
        for at, rule in enumerate(leaders.rows(named=True))
    ]
    each = (
        " of each group of products"
        if are_numbered
        else "s of the groups"
        if "group" in leaders
        else "s"
    )
    noun, note = "baskets", "How often a basket holds the product after the arrow."
    if rules.spec.within is not None:
        noun, note = "orders", "How often the customer goes on to buy the product after the arrow."
    legend = (
        f"{noun.capitalize()} with the first part",
        f"All {noun}" + " of the group" * ("group" in leaders),
    )
    return Section(f"The top rule{each}", note, [Bars(bars, legend)])


def _earners(best: pl.DataFrame) -> Section:
    rows = best.sort("revenue", descending=True, maintain_order=True).head(MOST_FAMILIES)
    bars = [
        (Label(parts.arrow(x)), Bar(x["revenue"], words.short(x["revenue"])))
        for x in rows.rows(named=True)
    ]
    note = "The money on a rule's own products, in the baskets that hold them all."
    return Section(f"What earns most of the {counted(len(best), 'best rule')}", note, [Bars(bars)])


def _listed(best: pl.DataFrame, rules: RuleSet, heading: str) -> Section:
    note = "Ranked by how many more baskets they cover than chance would give."
    if rules.selection.is_significant:
        note = "Ranked by how far they are from chance, with the products taking turns."
    table = parts.table(
        best, _COLUMNS if rules.spec.within is None else _LATER_COLUMNS, rules.found.rows
    )
    return Section(heading, f"{note} Rules that only repeat another are left out.", table=table)


def _badge(family: int) -> tuple[str, str]:
    return str(family + 1), colors.of_group(family)


def _all_rules(rules: RuleSet, leaders: pl.DataFrame) -> Section:
    dots, baskets = _thinned(rules), rules.basket_count
    classes = [dots.filter(pl.col("level") == level) for level in range(len(_LIFTS))]
    clouds = [
        Series(part["count"] / baskets, part["confidence"], color, name)
        for part, color, name in zip(classes, colors.AMOUNTS, _LIFTS.values(), strict=True)
    ]
    pins = [
        Pin(count / baskets, confidence, *_badge(at))
        for at, (count, confidence) in enumerate(leaders["count", "confidence"].rows())
    ]
    both = pl.concat([dots["count", "confidence"], leaders["count", "confidence"]])
    x = Scale.around("Support: share of all baskets", both["count"] / baskets, _tick, log=True)
    y = Scale.around("Confidence: how often the rule holds", both["confidence"], _tick)
    merged = ", or several that are alike" if len(dots) < rules.found.rows else ""
    return Section(
        "How common and how sure the rules are",
        f"Each dot is a rule{merged}. Lift is how many times as likely the rule makes its product."
        + " The numbers mark the top rules above." * bool(pins),
        [Scatter(x, y, clouds, pins)],
        technical=True,
    )


def _tick(share: float) -> str:
    return percent(share) if round(share, 9) <= 1 else ""


def _thinned(rules: RuleSet) -> pl.DataFrame:
    """In each cell of a grid, the `count`, `confidence` and `level` of lift of one rule."""
    tables = rules.found.tables.map(lambda table: table.filter(pl.col("count") > 0))
    least, floor = rules.selection.min_count, rules.selection.min_confidence
    least = 1 if rules.selection.is_recounted else least
    most = tables.map(lambda table: table["count"].to_numpy().max(initial=0)).reduce(max)
    across = pl.col("count").log() * (_CELLS_ACROSS / math.log((most + 1) / least))
    up = pl.col("confidence") * (_CELLS_UP / max(1 - floor, 0.01))
    cell = across.cast(pl.Int32) * 10_000 + up.cast(pl.Int32)

    def thin(parts: list[pl.DataFrame]) -> pl.DataFrame:
        figures = pl.col("count", "confidence", "lift").max()
        return steps.concat(parts).group_by(cell.alias("cell")).agg(figures).drop("cell")

    dots = tables.map(lambda table: thin([table["count", "confidence", "lift"]])).reduce(thin)
    level = pl.sum_horizontal(pl.col("lift") >= edge for edge in _LIFTS) - 1
    return dots.with_columns(level=level).sort("count", "confidence")
