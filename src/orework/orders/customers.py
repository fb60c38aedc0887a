"""Rolls order lines up to a row for each customer: recency, frequency and spend (RFM)."""

import datetime as dt
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Engine, Threads
from orework.errors import InputError, ParameterError
from orework.io.sniff.times import as_dates
from orework.kernels.arrays import Codes, Ints, offsets_of, writable
from orework.orders.dataset import Orders
from orework.orders.kernels import add_lines
from orework.tables import steps
from orework.tables.ids import all_whole, encode_ids, order_keys
from orework.tables.steps import Tables

MEASURES = ("recency", "frequency", "spend")

_BYTES_PER_LINE = 48
# The core of the days lacks this share of the lines at each end.
_OUTER_SHARE, _YEAR = 0.05, dt.timedelta(days=365)
_FIFTHS = np.arange(1, 5)


class Customers(NamedTuple):
    """The customers who had bought something by a day.

    Attributes:
        tables: In the order of `customer`, with `recency` and `tenure` (the days since the last
            and the first purchase), `frequency` (the orders with a purchase) and, if the lines
            have money, `spend` net of returns.
        lines: The lines that were rolled up.
        as_of: The last day that counts. It is a number if the times are.
        span: The days from the first line to that day, without lines of a stray date.
    """

    tables: Tables
    lines: Tables
    as_of: dt.date | float
    span: float


def roll_up_customers(orders: Orders, as_of: dt.date | float | None) -> Customers:
    """Roll up the lines until the end of `as_of`. The others are counted in the summary.

    By default that is the last day of the lines, so that tomorrow's run gives the same table. A
    stray date such as 2099-12-31 is passed over, or everyone would seem to have lapsed.
    """
    orders.require(["customer", "time"], "recency, frequency and spend")
    optional = ["basket", "item", "quantity", "amount"]
    lines = orders.select(["customer", "time"], optional, returns=True).tables
    # An Enum's order and hashes are its own, and those of its text are the same everywhere.
    lines = lines.map(lambda table: table.with_columns(pl.col(pl.Enum).cast(pl.String)))
    lines, first, last = _by_day(lines)
    start, end = _usual_days(lines, first, last)
    day = _checked_day(as_of, first, end, orders.roles["time"])
    if "amount" in orders.roles:
        _check_amounts(lines, orders)
    if _days_between(day, last) > 0:
        lines = lines.map(lambda table: table.filter(pl.col("time") <= day))
    engine, threads = orders.run.engine, orders.run.engine.threads
    shards = engine.shard_count(_BYTES_PER_LINE * len(orders))
    by_customer = steps.shuffle(lines, ["customer"], shards)
    rolled = by_customer.map(lambda table: _rolled(table, day, threads)).persist()
    as_numbers = _account_for(rolled, orders, day)
    buyers = rolled.map(lambda table: table.filter(pl.col("frequency") > 0).drop("lines"))
    if shards > 1:  # Each shard is in order already.
        buyers = steps.sort(buyers, order_keys("customer", as_numbers), shards)
    return Customers(buyers.persist(), lines, day, max(_days_between(start, day), 0))


def _by_day(lines: Tables) -> tuple[Tables, dt.date | float, dt.date | float]:
    """The lines with days for their times, unless their unit is unknown; and the first and last."""
    time = pl.col("time")
    ends = lines.map(lambda table: table.select(time.min().append(time.max()))).reduce(steps.concat)
    first, last = ends.select(time.min().append(time.max()))["time"]
    days = time.dt.date() if isinstance(first, dt.date) else as_dates(time, first, last)
    if days is None:
        return lines, first, last
    first, last = pl.DataFrame({"time": [first, last]}).select(days)["time"]
    return lines.map(lambda table: table.with_columns(days)), first, last


def _usual_days(
    lines: Tables, first: dt.date | float, last: dt.date | float
) -> tuple[dt.date | float, dt.date | float]:
    """The first and last day, but for a few lines beyond a gap of a year and of the core's span."""
    if not isinstance(first, dt.date) or _days_between(first, last) <= _YEAR.days:
        return first, last

    def add_up(parts: list[pl.DataFrame]) -> pl.DataFrame:
        return steps.concat(parts).group_by("time").agg(pl.sum("len"))

    def count(table: pl.DataFrame) -> pl.DataFrame:
        return table.group_by("time").agg(pl.len().cast(pl.Int64))

    days, counts = lines.map(count).reduce(add_up).sort("time")
    passed = counts.to_numpy().cumsum()
    outer = int(_OUTER_SHARE * passed[-1])
    low, high = passed.searchsorted([outer + 1, passed[-1] - outer]).tolist()
    stretches = (days.diff() > max(days[high] - days[low], _YEAR)).fill_null(False).cum_sum()
    usual = days.filter(stretches == stretches[low])
    return usual[0], usual[-1]


def _check_amounts(lines: Tables, orders: Orders) -> None:
    """Refuse money that is all negative, which would make the best customers the worst."""
    amount = pl.col("amount")
    paid = pl.when(~pl.col("is_return")).then(amount)
    figures = {"blanks": amount.null_count(), "least": paid.min(), "greatest": paid.max()}
    blocks = lines.map(lambda table: table.select(**figures)).reduce(steps.concat)
    column = orders.params.amount or orders.params.price
    if (blocks["least"] < 0).any() and not (blocks["greatest"] > 0).any():
        raise InputError(
            f"Column {column!r} gives only negative amounts to purchases.\n"
            "Change its sign, or mark returns by a negative quantity."
        )
    if blanks := sum(blocks["blanks"]):
        orders.summary.notes.append(f"Lines without an amount add nothing to spend: {blanks:,}.")


def _checked_day(
    as_of: dt.date | float | None, first: dt.date | float, last: dt.date | float, column: str
) -> dt.date | float:
    if as_of is None:
        return last
    if isinstance(as_of, dt.date) != isinstance(last, dt.date):
        raise ParameterError(
            f"as_of={as_of} is not a time like those in column {column!r}.\n"
            f"Pass one such as as_of={last}."
        )
    if _days_between(first, as_of) < 0:
        raise ParameterError(
            f"as_of={as_of} is before the first order line.\nPass a day from {first} to {last}."
        )
    return as_of


def _days_between(earlier: dt.date | float, later: dt.date | float) -> float:
    start, end = (day.toordinal() if isinstance(day, dt.date) else day for day in (earlier, later))
    return end - start


def _rolled(lines: pl.DataFrame, day: dt.date | float, threads: Threads) -> pl.DataFrame:
    """A row for each customer in order of their ids, also for one who only returned things."""
    codes, vocabulary = encode_ids(lines["customer"], threads)
    lines, count = lines.with_columns(customer=codes), len(vocabulary)
    halves = [partial(_sums, lines, codes, count), partial(_purchases, lines, day)]
    sums, purchases = threads.map(lambda half: half(), halves)
    table = sums.with_row_index("code").join(purchases, "code", "left", maintain_order="left")
    figures = (table[name] for name in (*MEASURES, "tenure", "lines") if name in table)
    return pl.DataFrame([vocabulary.ids.alias("customer"), *figures])


def _sums(lines: pl.DataFrame, codes: Codes, count: int) -> pl.DataFrame:
    """The `lines` and any `spend` of each customer's code."""
    counts, sums, amounts = np.zeros(count, np.int64), np.zeros(count), np.empty(0)
    if "amount" in lines:
        amounts = writable(lines.select(net_amount(lines).fill_null(0)).to_series().to_numpy())
    add_lines(codes, amounts, counts, sums)
    # Without the last digits, 168469.6 + 2.9 - 168469.6 is 2.9.
    spend = {"spend": sums.round(6) + 0.0} if "amount" in lines else {}
    return pl.DataFrame({"lines": counts, **spend})


def _purchases(lines: pl.DataFrame, day: dt.date | float) -> pl.DataFrame:
    """The `frequency`, `recency` and `tenure` of each `code` that has a purchase."""
    keys = [name for name in ("customer", "basket", "time", "is_return") if name in lines]
    # A line that only goes on with the order before it adds nothing.
    is_new = pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()) for key in keys)
    bought = lines.select(keys).filter(is_new & ~pl.col("is_return")).group_by(code="customer")
    since = {"recency": day - pl.max("time"), "tenure": day - pl.min("time")}
    if isinstance(day, dt.date):
        since = {name: each.dt.total_days() for name, each in since.items()}
    order = pl.col("basket" if "basket" in lines else "time")
    return bought.agg(frequency=order.n_unique().cast(pl.Int64), **since)


def net_amount(lines: pl.DataFrame) -> pl.Expr:
    """A return costs money, also where an export gives only its quantity a minus sign."""
    amount = pl.col("amount")
    if "quantity" not in lines:
        return amount
    return pl.when(pl.col("quantity") < 0).then(-amount.abs()).otherwise(amount)


def _account_for(rolled: Tables, orders: Orders, day: dt.date | float) -> bool:
    """Count the lines that no buyer has. Returns whether all ids spell whole numbers."""

    def of_block(table: pl.DataFrame) -> tuple[int, int, bool]:
        bought = table.filter(pl.col("frequency") > 0)
        return int(table["lines"].sum()), int(bought["lines"].sum()), all_whole(table["customer"])

    in_time, of_buyers, as_numbers = zip(*rolled.map(of_block).collect(), strict=True)
    late, unbought = len(orders) - sum(in_time), sum(in_time) - sum(of_buyers)
    orders.summary.leave_out({f"after {day}": late, "customers with only returns": unbought})
    if not sum(of_buyers):
        raise InputError(f"The order lines hold only returns until {day}, and no purchase.")
    return all(as_numbers)


def quintiles(customers: Tables, engine: Engine) -> dict[str, list[float]]:
    """For each measure, the least values that 1, 2, 3 and 4 fifths of the customers do not pass."""
    customers = customers.persist()
    blocks = customers.map(lambda table: (len(table), table.columns)).collect()
    count, names = sum(rows for rows, _ in blocks), [x for x in MEASURES if x in blocks[0][1]]
    # The measures are sorted one after the other, so one pass finds the ranks of all.
    ranks = (np.arange(len(names))[:, None] * count + (_FIFTHS * count - 1) // 5).ravel()

    def value_counts(table: pl.DataFrame) -> pl.DataFrame:
        counts = (np.unique(table[name].to_numpy(), return_counts=True) for name in names)
        return pl.concat(
            pl.DataFrame({"value": values.astype(float), "rows": rows}).with_columns(measure=place)
            for place, (values, rows) in enumerate(counts)
        )

    shards = engine.shard_count(_BYTES_PER_LINE * count)
    ordered = steps.sort(customers.map(value_counts), ["measure", "value"], shards).persist()
    starts = offsets_of(np.array(ordered.map(lambda table: table["rows"].sum()).collect()))

    def pick(numbered: tuple[int, pl.DataFrame]) -> list[float]:
        place, table = numbered
        own = ranks[(ranks >= starts[place]) & (ranks < starts[place + 1])] - starts[place]
        places: Ints = table["rows"].to_numpy().cumsum().searchsorted(own, "right")
        return table["value"].gather(places).to_list()

    values = [value for block in ordered.enumerate().map(pick).collect() for value in block]
    return {name: values[4 * place : 4 * place + 4] for place, name in enumerate(names)}


def with_scores(customers: pl.DataFrame, cutoffs: Mapping[str, Sequence[float]]) -> pl.DataFrame:
    """Add each measure's score from 1 to 5. The best is 5, and equal values get equal scores."""
    scores = {}
    for name, values in cutoffs.items():
        passed = np.searchsorted(values, customers[name].to_numpy())
        scores[f"{name}_score"] = pl.Series(5 - passed if name == "recency" else 1 + passed)
    return customers.with_columns(**scores)
