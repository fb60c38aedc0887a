"""What segments of order lines have besides: names, revenue, and products that set them apart."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
import polars as pl

from orework import checks
from orework.orders.customers import MEASURES, Customers, quintiles
from orework.orders.dataset import Orders
from orework.results.models import SavedModel
from orework.segments.algorithm.products import distinctive_products
from orework.segments.model import matching, storing
from orework.segments.model.partition import Partition
from orework.segments.model.rfm import Rfm
from orework.segments.params import ROLES
from orework.segments.result import naming
from orework.segments.result.descriptions import spell
from orework.segments.result.members import Members
from orework.segments.result.predictions import Origin
from orework.tables import steps
from orework.tables.steps import Tables


class Purchases:
    """The part of a result that comes from order lines.

    Args:
        rfm: What `predict` needs.
        figures: For each segment its `name`, revenue if the lines have money, and medians.
        find_products: Gives the distinctive products, if the lines have items.
    """

    def __init__(
        self, rfm: Rfm, figures: pl.DataFrame, find_products: Callable[[], pl.DataFrame] | None
    ) -> None:
        self.rfm, self.figures, self._find_products = rfm, figures, find_products

    @classmethod
    def restore(cls, saved: SavedModel, partition: Partition) -> "Purchases":
        rfm = storing.restore_rfm(saved, partition)
        types = {"name": pl.String} | {f"median_{name}": pl.Float64 for name in rfm.cutoffs}
        purchases = cls(rfm, storing.restore_figures(saved, "purchases", types, partition.k), None)
        if "products" in saved.manifest["tables"]:
            purchases.products = storing.restore_products(saved, partition.k)
        return purchases

    @cached_property
    def products(self) -> pl.DataFrame | None:
        return self._find_products() if self._find_products else None

    def descriptions(self) -> list[str]:
        """Each segment's median customer."""

        def words(row: dict[str, float]) -> Iterator[str]:
            recency, orders = row["median_recency"], row["median_frequency"]
            unit = " day" + "s" * (recency != 1) if self.rfm.is_dated else ""
            yield f"median: {spell(recency)}{unit} ago"
            yield f"{spell(orders)} order" + "s" * (orders != 1)
            if "median_spend" in row:
                yield f"spent {spell(row['median_spend'])}"

        return [", ".join(words(row)) for row in self.figures.to_dicts()]

    def overview(self) -> pl.DataFrame:
        """`figures`, with the names of each segment's `products` if the lines have items."""
        if (products := self.products) is None:
            return self.figures
        names = products["label" if "label" in products else "item"].cast(pl.String)
        lists = [names.filter(products["segment"] == at) for at in range(len(self.figures))]
        return self.figures.with_columns(products=pl.Series(lists, dtype=pl.List(pl.String)))


def describe_purchases(
    orders: Orders, customers: Customers, partition: Partition, kept_names: dict[int, str]
) -> tuple[Purchases, Tables]:
    """Score the customers and name the segments. Also returns the rows of the result."""
    engine, threads = orders.run.engine, orders.run.engine.threads
    cutoffs = quintiles(customers.tables, engine)
    members = Members(
        customers.tables.map(partial(naming.with_habits, span=customers.span)), partition, engine
    )
    names = [*cutoffs, "interval"]
    medians = pl.DataFrame(members.medians(names), names, orient="row").with_columns(
        is_new=members.shares("is_new")
    )
    given = {x: name for x, name in orders.params.present().items() if x in ROLES}
    roles = {x: name if checks.is_single(name) else list(name) for x, name in given.items()}
    called = naming.name_segments(medians, cutoffs, customers.span, kept_names)
    rfm = Rfm(roles, customers.as_of, customers.span, cutoffs, called)
    rows = customers.tables.map(lambda table: rfm.members(table, partition, threads)).persist()
    figures = pl.DataFrame({"name": called})
    if "spend" in cutoffs:
        figures = figures.hstack(_revenue(rows))
    shown = {f"median_{name}": name for name in MEASURES if name in cutoffs}
    figures = figures.hstack(medians.head(-1).select(**shown))
    find = partial(
        distinctive_products, customers.lines, rows, orders.catalogue, len(orders), engine
    )
    return Purchases(rfm, figures, find if "item" in orders.roles else None), rows


def names_to_keep(partition: Partition, earlier: Origin) -> dict[int, str]:
    """The earlier name of each segment that is still the nearest to its earlier self."""
    gaps = matching.gaps_to(
        partition.points[partition.order], partition.encoding, earlier.partition
    )
    numbers = np.arange(min(gaps.shape))
    is_same = (gaps.argmin(axis=1)[numbers] == numbers) & (gaps.argmin(axis=0)[numbers] == numbers)
    return {at: name for at, name in enumerate(earlier.names or []) if at in numbers[is_same]}


def _revenue(rows: Tables) -> pl.DataFrame:
    def add_up(parts: list[pl.DataFrame]) -> pl.DataFrame:
        return steps.concat(parts).group_by("segment").agg(pl.sum("spend"))

    totals = rows.map(lambda table: add_up([table])).reduce(add_up).sort("segment")
    revenue = pl.col("spend").round(4)
    share = pl.when(revenue.sum() > 0).then(revenue / revenue.sum())
    return totals.select(revenue=revenue, revenue_share=share)
