"""A row for each product and for each customer, for the look-up page and the workbook."""

from typing import NamedTuple

import polars as pl

from orework.analysis.parts import Parts
from orework.analysis.totals import Totals, sales_by
from orework.orders.dataset import Orders
from orework.results.result import Result
from orework.tables import steps

# The look-up page holds all of its data, and a browser must open it at once.
MOST_ROWS = 20_000
OFFERS = 5

_BYTES_PER_LINE = 48
_FROM_THE_LARGEST = [-pl.col("revenue"), -pl.col("lines"), pl.col("id")]


class Profiles(NamedTuple):
    """The products and the customers with most revenue, or without money with most lines.

    Attributes:
        products: `id`, `name`, `lines`, `revenue`, `family`, and the ids of its `offers`.
        customers: `id`, `lines`, `revenue`, favourite `family`, `segment`, the `earlier` segment's
            name, and the ids of its `offers` with their `reasons`. What no part gave is null.
        customer_count: How many customers there are in all.
    """

    products: pl.DataFrame
    customers: pl.DataFrame
    customer_count: int


def make_profiles(shop: Orders, totals: Totals, parts: Parts, most: int = MOST_ROWS) -> Profiles:
    """Only the chosen rows reach the driver."""
    products = totals.products.with_columns(family=pl.lit(None, pl.String))
    if parts.families is not None:
        families = parts.families.table.select("family", id=pl.col("vertex").cast(pl.String))
        products = totals.products.join(families, "id", "left", maintain_order="left")
    customers, count = _customers(shop, products.select("item", "family"), most)
    products = products.drop("item").sort(_FROM_THE_LARGEST).head(most)
    if parts.segments is not None:
        rfm = ["segment", "recency", "frequency"]
        customers = _with(customers, _rows_of(parts.segments, customers["id"], rfm))
    if parts.moves is not None:
        moves = _rows_of(parts.moves, customers["id"], ["from_name"])
        customers = _with(customers, moves.rename({"from_name": "earlier"}))
    if (model := parts.recommender) is not None:
        buyers = customers.filter(pl.col("lines") > 0)["id"]
        offers = model.recommend(buyers, n=OFFERS, reasons=True).table
        customers = _with(customers, _listed(offers, "user", offers="item", reasons="reason"))
        similar = model.similar(n=OFFERS).table
        products = _with(products, _listed(similar, "item", offers="neighbor"))
    no_money = [] if totals.revenue is not None else ["revenue"]
    return Profiles(products.drop(no_money), customers.drop(no_money), count)


def _customers(shop: Orders, families: pl.DataFrame, most: int) -> tuple[pl.DataFrame, int]:
    if "customer" not in shop.roles:
        return pl.DataFrame(schema={"id": pl.String, "lines": pl.Int64, "revenue": pl.Float64}), 0

    def by_family(lines: pl.DataFrame) -> pl.DataFrame:
        lines = lines.drop_nulls("customer").with_columns(id=pl.col("customer").cast(pl.String))
        if "item" not in lines:
            return sales_by(lines, "id").with_columns(family=pl.lit(None, pl.String))
        return sales_by(lines.join(families, "item", "left"), "id", "family")

    def by_customer(sales: pl.DataFrame) -> pl.DataFrame:
        sales = sales.group_by("id", "family").sum().sort(-pl.col("lines"), "family")
        favourite = pl.col("family").drop_nulls().first()
        return sales.group_by("id").agg(pl.sum("lines"), pl.sum("revenue").round(2), favourite)

    shards = shop.run.engine.shard_count(_BYTES_PER_LINE * len(shop))
    customers = steps.shuffle(shop.tables.map(by_family), ["id"], shards).map(by_customer).persist()
    return steps.first_rows(customers, _FROM_THE_LARGEST, most), steps.count_rows(customers)


def _rows_of(result: Result, ids: pl.Series, columns: list[str]) -> pl.DataFrame:
    """Some columns of a result with a row for each customer, for these customers."""
    as_text = pl.col("id").cast(pl.String)
    tables = result._tables.map(
        lambda table: table.select(as_text, *columns).filter(pl.col("id").is_in(ids.implode()))
    )
    return steps.concat(tables.collect())


def _listed(rows: pl.DataFrame, owner: str, **lists: str) -> pl.DataFrame:
    """For each owner's `id`, its ranked rows as lists of text."""
    texts = rows.select(pl.col(owner, *lists.values()).cast(pl.String))
    return texts.group_by(id=owner).agg(**{name: pl.col(source) for name, source in lists.items()})


def _with(table: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    return table.join(more, "id", "left", maintain_order="left")
