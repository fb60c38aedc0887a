"""The page of itemsets."""

from typing import TYPE_CHECKING, Any

import polars as pl

from orework.baskets.charts import parts
from orework.baskets.dataset.codebook import Codebook
from orework.plain_text import counted
from orework.reports import words
from orework.reports.rows import Bar, Bars, Label, against
from orework.reports.story import SHOWN_ROWS, Section, Story
from orework.reports.words import figure, percent
from orework.results.stories import nothing_found
from orework.tables import steps

if TYPE_CHECKING:
    from orework.baskets.result.itemsets import Itemsets

_MOST_SIZES = 20
_COLUMNS = {
    "group": "Group",
    "items": "Products",
    "count": "Baskets",
    "support": "Share",
    "revenue": "Revenue",
    "customers": "Customers",
}


def itemsets_story(found: "Itemsets", codebook: Codebook) -> Story:
    """The combinations that earn most, or else the commonest."""
    passes = [] if found.passes is None or found.passes.is_empty() else [_passes(found.passes)]
    if not len(found):
        return nothing_found(parts.TOPIC, found, passes)
    size, columns = pl.col("items").list.len(), {"items": "labels"}
    counts = found._encoded.map(lambda table: table.group_by(size).len()).reduce(steps.concat)
    sizes = counts.group_by("items").agg(pl.col("len").cast(pl.Int64).sum()).sort("items")
    least = min(2, sizes["items"][-1])
    best = codebook.shown(found._best(SHOWN_ROWS, least), columns)
    kind, earns = "combinations" if least > 1 else "products", "revenue" in best
    figures = [
        figure(found.summary.counts["baskets"], "basket"),
        figure(len(codebook.items), "product"),
        figure(len(found), "frequent set"),
    ]
    rows = parts.table(codebook.shown(found._best(SHOWN_ROWS), columns), _COLUMNS, len(found))
    heading = "The sets that earn most" if earns else "The commonest sets"
    sections = [_bars(best, kind), _sizes(sizes), *passes, Section(heading, table=rows)]
    return Story(parts.TOPIC, _finding(best.row(0, named=True)), found.headline, figures, sections)


def _finding(top: dict[str, Any]) -> str:
    are_several, items = len(top["items"]) > 1, parts.opening(top) + parts.named(top["items"])
    if "revenue" in top:
        earn = "together earn" if are_several else "earns"
        return f"{items} {earn} most: {top['revenue']:,.0f} in {counted(top['count'], 'basket')}."
    every = "its" if "group" in top else "all"
    verb = "are together" if are_several else "is"
    return f"{items} {verb} in {percent(top['support'])} of {every} baskets."


def _bars(best: pl.DataFrame, kind: str) -> Section:
    rows = best.rows(named=True)
    labels = [Label(parts.in_group(row, words.together(row["items"]))) for row in rows]
    if "revenue" in best:
        heading = f"The {kind} that earn most"
        note = "The money on their own items, in the baskets that hold them all."
        bars = [Bar(money, words.short(money)) for money in best["revenue"]]
    else:
        heading, note = f"The commonest {kind}", "The share of baskets that hold each."
        bars = [Bar(share, percent(share)) for share in best["support"]]
    return Section(heading, note, [Bars(list(zip(labels, bars, strict=True)))])


def _sizes(sizes: pl.DataFrame) -> Section:
    rows = sizes.head(_MOST_SIZES).rows()
    bars = [(Label(counted(size, "product")), Bar(sets, f"{sets:,}")) for size, sets in rows]
    if larger := sizes["len"][_MOST_SIZES:].sum():
        bars.append((Label("More"), Bar(float(larger), f"{larger:,}")))
    return Section("Frequent sets by size", charts=[Bars(bars)], technical=True)


def _passes(passes: pl.DataFrame) -> Section:
    rows = passes.head(_MOST_SIZES)["size", "candidates", "frequent"].rows()
    bars = [
        (Label(f"Pass {size}"), against(tried, f"{tried:,}"), Bar(kept, f"{kept:,}"))
        for size, tried, kept in rows
    ]
    tried, kept = passes["candidates"].sum(), passes["frequent"].sum()
    part = f" These are the first {len(rows)} passes." if len(rows) < len(passes) else ""
    return Section(
        f"{kept:,} of Apriori's {counted(int(tried), 'candidate')} survived",
        f"Each pass counts sets of one more product, made from the survivors of the last.{part}",
        [Bars(bars, ("Candidates", "Survivors"))],
        technical=True,
    )
