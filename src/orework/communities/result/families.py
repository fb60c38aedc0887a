"""Families of products: the communities of the graph of what is bought together."""

from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from orework.communities.dataset.co_purchases import CoPurchases
from orework.communities.model import Model
from orework.communities.result.communities import Communities
from orework.engine.run import Run
from orework.plain_text import counted
from orework.tables import steps

if TYPE_CHECKING:
    from orework.reports.story import Story

_LEADING, _NAMING, _KEYWORDS = 5, 3, 3
# A keyword is in at least this share of a family's sales, and this many times as common as overall.
_KEYWORD_SHARE, _KEYWORD_LIFT = 0.1, 2
_STOP_WORDS = ["and", "for", "pack", "set", "the", "with"]


class Families(Communities):
    """The family of every product.

    `.table` has a row for each product, in the order of the ids: its id as `vertex`, its `label` if
    there are labels, its `community` (null if it has none) and that one's name as `family`, its
    `role`, its `baskets`, and if the lines have money its `revenue`, less returns.
    """

    def __init__(self, model: Model, purchases: CoPurchases, run: Run) -> None:
        super().__init__(model, run)
        catalogue, self._purchases = purchases.catalogue, purchases
        table = steps.concat(self._tables.collect()).hstack(purchases.products)
        names = table["vertex"].cast(pl.String) if catalogue.labels is None else catalogue.labels
        self._members = (
            table.with_columns(label=names)
            .sort(-pl.col("baskets"), maintain_order=True)
            .drop_nulls("community")
        )
        family = self.families.sort("community")["name"].gather(table["community"]).alias("family")
        labels = [] if catalogue.labels is None else [names.alias("label")]
        table = table.select(
            "vertex", *labels, "community", family, "role", *purchases.products.columns
        )
        self._tables, self._schema = run.engine.spread([table]), table.schema

    @cached_property
    def families(self) -> pl.DataFrame:
        """A row for each family, from the highest `revenue`, or without money the most `lines`.

        The columns are `community`; `name`, from its three leading products; `keywords`, which its
        labels share; `size`; the ids and labels of its five leading products, by baskets, as
        `items` and `products`; `lines`, the sum of its products' baskets; and perhaps `revenue`.
        Of the products that have one label, only the first can lead.
        """
        is_first = pl.col("label").is_first_distinct()
        families = self._members.group_by("community").agg(
            name=pl.col("label").filter(is_first).head(_NAMING).str.join(" + "),
            size=pl.len().cast(pl.Int64),
            items=pl.col("vertex").filter(is_first).head(_LEADING),
            products=pl.col("label").filter(is_first).head(_LEADING),
            lines=pl.sum("baskets"),
            **({"revenue": pl.sum("revenue").round(4)} if "revenue" in self._members else {}),
        )
        joined = families.join(_keywords(self._members), "community", "left")
        joined = joined.sort(-pl.col("revenue" if "revenue" in joined else "lines"), "community")
        keywords = pl.col("keywords").fill_null([])
        return joined.select(
            "community", "name", keywords, pl.exclude("community", "name", "keywords")
        )

    @cached_property
    def links(self) -> pl.DataFrame:
        """The graph: two products `source` and `target`, their `weight` and shared `baskets`."""
        ids, links = self._purchases.catalogue.vocabulary.ids, self._purchases.links
        return links.with_columns(ids.gather(links[end]).alias(end) for end in ("source", "target"))

    @property
    def beats_chance(self) -> bool:
        """Whether there are families that shuffled baskets would not give.

        Every link has passed a test against chance, which shuffled baskets fail 99 times in 100.
        """
        return len(self.families) > 0

    @property
    def headline(self) -> str:
        products = counted(len(self), "product")
        if not len(self.families):
            advice = "Try more orders, or the customers as baskets."
            if len(self.links):
                advice = "Try a lower epsilon or mu, or give neither."
                return f"No family among {products}. {advice}"
            return f"No family among {products}: no two share more baskets than by chance. {advice}"
        families = counted(len(self.families), "family", "families")
        return f"{families}, with {len(self._members):,} of the {products}."

    def overview(self, rows: int = 15) -> pl.DataFrame:
        """The families that sell most, with their `size`, `name` and perhaps `revenue`."""
        return self.families.drop("keywords", "items", "products", "lines").head(rows)

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The leading product of each of the families that sell most."""
        ranked = self._readable().drop("family", "role")
        return (
            ranked.unique("community", keep="first", maintain_order=True)
            if len(self.families)
            else ranked
        ).head(rows)

    def _readable(self) -> pl.DataFrame:
        place = self.families.select("community", place=pl.row_index())
        ranked = self.table.join(place, "community", "left", maintain_order="left")
        return ranked.sort("place", -pl.col("baskets"), nulls_last=True, maintain_order=True).drop(
            "place"
        )

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.communities.charts import families

        return families.story(self)


def _keywords(members: pl.DataFrame) -> pl.DataFrame:
    """The words that mark out each community's labels by relative entropy, in their usual order."""
    lines, everything = pl.sum("baskets"), max(members["baskets"].sum(), 1)
    words = members.select(
        "vertex",
        "community",
        "baskets",
        whole=lines.over("community"),
        word=pl.col("label")
        .str.to_lowercase()
        .str.extract_all(r"\p{L}{3,}")
        .list.unique(maintain_order=True),
    ).explode("word", empty_as_null=False)
    counts = (
        words.with_columns(place=pl.int_range(pl.len()).over("vertex"))
        .group_by("community", "word", "whole")
        .agg(lines, products=pl.len(), place=pl.mean("place"))
    )
    share = pl.col("baskets") / pl.col("whole")
    lift = share / (lines.over("word") / everything)
    marked = counts.with_columns(score=share * lift.log()).filter(
        share >= _KEYWORD_SHARE,
        lift >= _KEYWORD_LIFT,
        pl.col("products") > 1,
        ~pl.col("word").is_in(_STOP_WORDS),
    )
    best = marked.sort(-pl.col("score"), "word").group_by("community").head(_KEYWORDS)
    return best.sort("place", "word").group_by("community").agg(keywords="word")
