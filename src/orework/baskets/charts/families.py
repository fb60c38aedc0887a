"""Draws the best rules as groups of products that sell together."""

import polars as pl

from orework.plain_text import counted
from orework.reports import words
from orework.reports.graphs import FAMILY_SIZE, Families, Family
from orework.reports.story import Section

MOST_FAMILIES = 6
_LEAST_LIFT = 1.1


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


def in_families(rules: pl.DataFrame) -> list[pl.DataFrame]:
    """The rules in groups about the same products, each in order, and the best group first."""
    import networkx as nx

    rules = _originals(rules)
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


def family_graphs(families: list[pl.DataFrame], rules: int) -> Section:
    """A graph for each of the first families, which come from so many rules."""
    shown = [_family(family) for family in families[:MOST_FAMILIES]]
    which = f" Here are the first {len(shown)}." if len(shown) < len(families) else ""
    return Section(
        f"{counted(len(families), 'group')} of products that sell together",
        f"Grouped from the {counted(rules, 'best rule')}.{which} An arrow leads to a product that"
        " tends to come with another. The thicker it is, the surer the rule.",
        [Families(shown)],
        technical=True,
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
