"""What a report shows of itemsets, rules and offers."""

import math
from copy import deepcopy
from typing import TYPE_CHECKING

import polars as pl

from orework.baskets.algorithm.pruning import BY_LEVERAGE
from orework.baskets.model import RuleSet
from orework.engine.run import Run
from orework.lattice.search import Found
from orework.lattice.top import TOP_ORDER
from orework.plain_text import counted
from orework.reports import colors, words
from orework.reports.graphs import FAMILY_SIZE, Families, Family
from orework.reports.plots import Pin, Scale, Scatter, Series
from orework.reports.rows import Bar, Bars, Label, against
from orework.reports.story import SHOWN_ROWS, Section, Story, Table
from orework.reports.words import figure, percent
from orework.results import tallies
from orework.results.stories import first_rows, nothing_found
from orework.tables import steps

if TYPE_CHECKING:
    from orework.baskets.api import Itemsets, Offers, Rules

_TOPIC = "What is bought together?"
_RULES_TO_PRUNE, _RULES_IN_FAMILIES = 200_000, 300
_MOST_FAMILIES = 6
_LEAST_LIFT = 1.1
_MOST_SIZES = 20
# The rules in one cell of this grid are one dot.
_CELLS_ACROSS, _CELLS_UP = 70, 40
_SET_COLUMNS = {"items": "Products", "count": "Baskets", "support": "Share"}
_OFFER_COLUMNS = {
    "basket": "Cart",
    "item": "Offer",
    "label": "Offer",
    "antecedent": "Because of",
    "antecedent_labels": "Because of",
    "confidence": "Confidence",
    "lift": "Lift",
}
_LIFTS = {0: "Lift under 2", 2: "2 to 5", 5: "5 to 10", 10: "10 or more"}


def rules_story(rules: "Rules") -> Story:
    if not len(rules):
        return nothing_found(_TOPIC, rules)
    best = (
        _strongest(rules)
        .preview(_RULES_IN_FAMILIES)
        .with_columns(
            pl.col("antecedent", "consequent").cast(pl.List(pl.String)),
            usual=pl.col("confidence") / pl.col("lift"),
        )
    )
    families = _families(_originals(best))
    leaders = pl.concat(family.head(1) for family in families[:_MOST_FAMILIES])
    top, baskets = best.row(0, named=True), rules._basket_count
    finding = (
        f"{percent(top['confidence'])} of baskets with {_named(top['antecedent'])} also hold"
        f" {_named(top['consequent'])}, against {percent(top['usual'])} of all baskets."
    )
    figures = [
        figure(baskets, "basket"),
        figure(rules.summary.counts["items"], "product"),
        figure(len(rules), "rule"),
        (f"{words.short(top['lift'], 2)}\N{MULTIPLICATION SIGN}", "lift of the top rule"),
    ]
    sections = [
        _family_graphs(families, len(best)),
        _leading_rules(leaders),
        _all_rules(rules, leaders),
        _best_rules(best, len(rules)),
    ]
    return Story(_TOPIC, finding, rules.headline, figures, sections)


def _strongest(rules: "Rules") -> "Rules":
    """The rules of highest leverage, since to prune tens of millions would take a minute."""
    if len(rules) <= _RULES_TO_PRUNE:
        return rules
    top = steps.first_rows(rules._encoded.tables, BY_LEVERAGE, _RULES_TO_PRUNE)
    run = Run(rules._run.engine, deepcopy(rules.summary))
    found = Found(run.engine.spread([top]), len(top))
    return type(rules)(RuleSet(found, rules._items, rules._basket_count, None), run)


def _named(items: list[str]) -> str:
    return words.listed(map(words.quoted, items))


def _arrows(rules: pl.DataFrame) -> pl.DataFrame:
    """A row for each pair of an item on the left of a rule and one on its right."""
    sides = ["antecedent", "consequent"]
    for side in sides:
        rules = rules.explode(side, empty_as_null=False)
    return rules


def _originals(rules: pl.DataFrame) -> pl.DataFrame:
    """The rules that link their products for the first time, and more often than chance does.

    A product that is in most baskets rides along in many longer rules, and would join all families.
    """
    arrows = _arrows(rules.with_row_index("rule"))
    ends = "antecedent", "consequent"
    pairs = arrows.select(pl.struct(a=pl.min_horizontal(ends), b=pl.max_horizontal(ends)))
    arrows = arrows.with_columns(is_new=pairs.to_series().is_first_distinct())
    is_original = pl.col("is_new").all().over("rule") & (pl.col("lift") >= _LEAST_LIFT)
    return rules[arrows.filter(is_original | (pl.col("rule") == 0))["rule"].unique().sort()]


def _families(rules: pl.DataFrame) -> list[pl.DataFrame]:
    """The rules in groups about the same products, each in order, and the best group first."""
    import networkx as nx

    # Numbered, as the order of a set of texts changes from run to run.
    names = pl.concat([rules["antecedent"], rules["consequent"]]).explode(empty_as_null=False)
    number = {name: at for at, name in enumerate(names.unique(maintain_order=True))}
    links = _arrows(rules).group_by("antecedent", "consequent", maintain_order=True).len()
    graph = nx.Graph()
    graph.add_weighted_edges_from((number[a], number[b], count) for a, b, count in links.rows())
    groups = nx.community.greedy_modularity_communities(graph, weight="weight")
    home = {node: at for at, group in enumerate(groups) for node in group}
    homes = pl.Series([home[number[items[0]]] for items in rules["consequent"]])
    return rules.with_columns(family=homes).partition_by("family", maintain_order=True)


def _family_graphs(families: list[pl.DataFrame], rules: int) -> Section:
    shown = [_family(family) for family in families[:_MOST_FAMILIES]]
    which = f" Here are the first {len(shown)}." if len(shown) < len(families) else ""
    return Section(
        f"{counted(len(families), 'family', 'families')} of products that sell together",
        f"Grouped from the {counted(rules, 'best rule')}.{which} An arrow leads to a product that"
        " tends to come with another. The thicker it is, the surer the rule.",
        [Families(shown)],
    )


def _family(rules: pl.DataFrame) -> Family:
    arrows = _arrows(rules)
    ends = arrows.select(pl.concat_list("consequent", "antecedent").explode(empty_as_null=False))
    members = ends.to_series().unique(maintain_order=True).to_list()
    place = {name: at for at, name in enumerate(members[:FAMILY_SIZE])}
    surest = arrows.group_by("antecedent", "consequent", maintain_order=True).agg(
        pl.max("confidence")
    )
    strengths = {
        (place[start], place[end]): confidence
        for start, end, confidence in surest.rows()
        if start in place and end in place and start != end
    }
    title = counted(len(members), "product")
    if len(place) < len(members):
        title = f"The top {len(place)} of {title}"
    return Family(title, list(map(words.name, place)), strengths)


def _leading_rules(leaders: pl.DataFrame) -> Section:
    rows = leaders["antecedent", "consequent", "confidence", "usual"].rows()
    bars = [
        (
            Label(f"{words.together(left)} → {words.together(right)}", *_badge(at)),
            Bar(confidence, percent(confidence)),
            against(usual, percent(usual)),
        )
        for at, (left, right, confidence, usual) in enumerate(rows)
    ]
    return Section(
        "The top rule of each family",
        "How often a basket holds the product after the arrow.",
        [Bars(bars, ("Baskets with the first part", "All baskets"))],
    )


def _badge(family: int) -> tuple[str, str]:
    return str(family + 1), colors.of_group(family)


def _all_rules(rules: "Rules", leaders: pl.DataFrame) -> Section:
    dots, baskets = _thinned(rules), rules._basket_count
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
    merged = ", or several that are alike" if len(dots) < len(rules) else ""
    return Section(
        "How common and how sure the rules are",
        f"Each dot is a rule{merged}. Lift is how many times as likely the rule makes its product."
        " The numbers mark the top rules above.",
        [Scatter(x, y, clouds, pins)],
    )


def _tick(share: float) -> str:
    return percent(share) if round(share, 9) <= 1 else ""


def _thinned(rules: "Rules") -> pl.DataFrame:
    """In each cell of a grid, the `count`, `confidence` and `level` of lift of one rule."""
    tables, settings = rules._encoded.tables, rules.summary.settings
    least, floor = settings["min_count"], settings["min_confidence"]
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


def _best_rules(best: pl.DataFrame, total: int) -> Section:
    rows = best.head(SHOWN_ROWS)["antecedent", "consequent", "count", "confidence", "lift"]
    rows.columns = ["Baskets with", "Also hold", "Baskets", "Confidence", "Lift"]
    rows = rows.with_columns(pl.col(pl.List(pl.String)).list.join(" + "))
    styles = {"Baskets": "{:,}".format, "Confidence": percent, "Lift": "{:,.1f}".format}
    return Section(
        "The best rules",
        "Ranked by how many more baskets they cover than chance would give. Rules that only repeat"
        " a simpler one are left out.",
        table=Table(rows, total, styles),
    )


def itemsets_story(found: "Itemsets") -> Story:
    passes = [] if found.passes is None or found.passes.is_empty() else [_passes(found.passes)]
    if not len(found):
        return nothing_found(_TOPIC, found, passes)
    size, baskets = pl.col("items").list.len(), found._basket_count
    counts = found._encoded.map(lambda table: table.group_by(size).len()).reduce(steps.concat)
    sizes = counts.group_by("items").agg(pl.col("len").cast(pl.Int64).sum()).sort("items")
    least = min(2, sizes["items"][-1])
    sets = found._encoded.map(lambda table: table.filter(size >= least))
    best = found._items.shown(steps.first_rows(sets, TOP_ORDER, SHOWN_ROWS), ["items"])
    items, count = best["items", "count"].row(0)
    verb, kind = ("are together", "combinations") if least > 1 else ("is", "products")
    bars = [
        (Label(words.together(x)), Bar(n, percent(n / baskets)))
        for x, n in best["items", "count"].rows()
    ]
    figures = [figure(baskets, "basket"), figure(found.summary.counts["items"], "product")]
    return Story(
        _TOPIC,
        f"{_named(items)} {verb} in {percent(count / baskets)} of all baskets.",
        found.headline,
        [*figures, figure(len(found), "frequent set")],
        [
            Section(f"The commonest {kind}", "The share of baskets that hold each.", [Bars(bars)]),
            _sizes(sizes),
            *passes,
            first_rows(found, "The commonest sets", _SET_COLUMNS),
        ],
    )


def _sizes(sizes: pl.DataFrame) -> Section:
    rows = sizes.head(_MOST_SIZES).rows()
    bars = [(Label(counted(size, "product")), Bar(sets, f"{sets:,}")) for size, sets in rows]
    if larger := sizes["len"][_MOST_SIZES:].sum():
        bars.append((Label("More"), Bar(float(larger), f"{larger:,}")))
    return Section("Frequent sets by size", charts=[Bars(bars)])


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
    )


def offers_story(offers: "Offers") -> Story:
    topic = "What to offer for each cart?"
    if not len(offers):
        return nothing_found(topic, offers)
    items, carts = tallies.offered_items(offers), tallies.count_lists(offers)
    *_, name, count = items.row(0)
    return Story(
        topic,
        f"{words.quoted(name)} is offered most, for {count:,} of the {counted(carts, 'cart')}"
        " that a rule fits.",
        figures=[
            figure(carts, "cart"),
            figure(len(offers), "offer"),
            figure(len(items), "product"),
        ],
        sections=[
            Section("The products offered most", "In how many carts.", [tallies.commonest(items)]),
            first_rows(offers, "The first offers", _OFFER_COLUMNS),
        ],
    )
