"""The plain totals of the order lines, against which the findings are read."""

import datetime as dt
from typing import NamedTuple

import polars as pl

from orework.baskets.params import Period
from orework.io.sniff.times import as_dates
from orework.orders.customers import net_amount
from orework.orders.dataset import Orders
from orework.tables import steps

# Each period must fit into the data twice, so that the last can be compared with the one before.
_PERIODS: dict[Period, tuple[int, str]] = {
    "quarter": (183, "-3mo"),
    "month": (61, "-1mo"),
    "week": (0, "-1w"),
}
_FEES = (
    "adjustment|carriage|charges?|commission|coupons?|debt|delivery|deposit|discount|fees?|freight"
    "|manual|postage|samples|shipping|surcharge|tip|voucher"
)
# A fee's name is short and ends in such a word, unlike that of a carriage clock.
_FEE_NAME = rf"(?i)^\W*(\w+\W+){{0,2}}({_FEES})\W*$"


class Calendar(NamedTuple):
    """The first and the last day of the lines."""

    first: dt.date
    last: dt.date

    @property
    def period(self) -> Period:
        """The longest period by which these days can be compared."""
        days = (self.last - self.first).days
        return next(name for name, (least, _) in _PERIODS.items() if days >= least)

    @property
    def period_ago(self) -> dt.date:
        """The day one such period before the last."""
        day: dt.date = pl.Series([self.last]).dt.offset_by(_PERIODS[self.period][1]).item()
        return day


class Totals(NamedTuple):
    """What the lines add up to.

    Attributes:
        revenue: All money, less returns. None if the lines have no money.
        products: For each item's code its `id` and `name` as text, `lines` and `revenue`.
        calendar: None if the lines have no dates.
    """

    revenue: float | None
    products: pl.DataFrame
    calendar: Calendar | None

    @property
    def fees(self) -> pl.DataFrame:
        """The products that look like postage, fees or bookings, from the most money or lines."""
        is_fee = pl.col("name").str.contains(_FEE_NAME)
        size = pl.col("lines" if self.revenue is None else "revenue").abs()
        return self.products.filter(is_fee).sort(size, descending=True, maintain_order=True)


def add_up(shop: Orders) -> Totals:
    """The totals of all lines, and of each product that has any."""
    lines = shop.tables if "item" in shop.roles else shop.tables.map(_with_blank_items)
    by_item = lines.map(lambda table: sales_by(table, "item")).reduce(
        lambda parts: steps.concat(parts).group_by("item").sum()
    )
    revenue = round(float(by_item["revenue"].sum()), 2) if "amount" in shop.roles else None
    sold = by_item.drop_nulls("item").sort("item").with_columns(pl.col("revenue").round(2))
    ids, *labels = (each.cast(pl.String) for each in shop.catalogue.gather(sold["item"]))
    products = sold.with_columns(id=ids, name=labels[0] if labels else ids)
    return Totals(revenue, products, _calendar(shop))


def sales_by(lines: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """For each key, the `lines` that are purchases and the `revenue` less returns, or else 0."""
    money = net_amount(lines) if "amount" in lines else pl.lit(0.0)
    figures = lines.select(*keys, lines=(~pl.col("is_return")).cast(pl.Int64), revenue=money)
    return figures.group_by(keys).sum()


def _with_blank_items(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.with_columns(item=pl.lit(None, pl.UInt32))


def _calendar(shop: Orders) -> Calendar | None:
    if "time" not in shop.roles:
        return None
    time = pl.col("time")
    ends = time.min().append(time.max())
    both = shop.tables.map(lambda table: table.select(ends)).reduce(steps.concat).select(ends)
    first, last = both["time"]
    if first is None:
        return None
    days = time.dt.date() if isinstance(first, dt.date) else as_dates(time, first, last)
    return None if days is None else Calendar(*both.select(days)["time"])
