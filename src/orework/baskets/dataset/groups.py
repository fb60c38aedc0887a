"""Gives order lines a `group`: from a column, a period, or a table of customers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import polars as pl

from orework.baskets.params import Period, ScopeParams
from orework.engine import moved
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.columns import find_column
from orework.io.read import Column, Data, Role, open_source
from orework.orders.dataset import Orders
from orework.results.result import Result
from orework.tables import steps
from orework.tables.ids import without_dictionary
from orework.tables.steps import Tables

# For each period, its length as Polars spells it, and the format of its name.
_PERIODS = {
    "day": ("1d", "%Y-%m-%d"),
    "week": ("1w", "%G-W%V"),
    "month": ("1mo", "%Y-%m"),
    "quarter": ("1q", "%Y-Q%q"),
    "year": ("1y", "%Y"),
}
_BEFORE_PERIOD = ", "


def with_groups(orders: Orders, scope: ScopeParams, *, ignore_case: bool) -> Orders:
    """The same lines, with the role `group` if the options ask for one."""
    by = scope.by if isinstance(scope.by, str) else None
    if scope.groups is not None:
        orders = _with_customer_groups(orders, scope.groups, by, ignore_case)
    elif by is not None:
        orders = orders.with_column(by, "group")
    return orders if scope.every is None else _with_periods(orders, scope.every)


def group_names(ids: pl.Series, scope: ScopeParams) -> pl.Series:
    """What the result calls these groups, such as "Spain", "2024-Q4" or "Spain, 2024-Q4"."""
    if scope.every is None:
        return without_dictionary(ids)
    if ids.dtype != pl.Struct:
        return ids.dt.to_string(_PERIODS[scope.every][1])
    values, starts = ids.struct.unnest()
    return values.cast(pl.String) + _BEFORE_PERIOD + group_names(starts, scope)


def split_periods(names: pl.Series) -> tuple[pl.Series, pl.Series]:
    """For the names that `every=` gives, the value of `by=`, or null without it; and the period."""
    parts = names.str.extract_groups(f"(?s)^(?:(.*){_BEFORE_PERIOD})?(.*)$").struct.unnest()
    return parts.to_series(0), parts.to_series(1)


def _with_periods(orders: Orders, every: Period) -> Orders:
    orders.require(["time"], "every=")
    schema, name = steps.schema_of(orders.tables), orders.roles["time"]
    if not schema["time"].is_temporal():
        raise ParameterError(
            f"every= needs dates, but {name!r} holds plain numbers.\n"
            "If they number the periods, name the column with by=."
        )
    tables = orders.tables.map(lambda x: x.with_columns(period=_starts(x["time"].dt.date(), every)))
    group = pl.col("period")
    if "group" in orders.roles:
        value = pl.col("group") if schema["group"].is_numeric() else pl.col("group").cast(pl.String)
        group = pl.when(value.is_not_null() & group.is_not_null()).then(pl.struct(value, group))
        name = f"{orders.roles['group']} or {name}"
    tables = tables.map(lambda table: table.with_columns(group=group).drop("period"))
    return replace(orders, tables=tables, roles={**orders.roles, "group": name})


def _starts(dates: pl.Series, every: Period) -> pl.Series:
    """The first day of each date's period. The calendar is consulted once for each day."""
    days = dates.to_physical()
    first, last = (cast(int, bound or 0) for bound in (days.min(), days.max()))
    calendar = pl.int_range(first, last + 1, eager=True).cast(pl.Date)
    return calendar.dt.truncate(_PERIODS[every][0]).gather((days - first).cast(pl.UInt32))


def _with_customer_groups(
    orders: Orders, table: "Data | Result", by: str | None, ignore_case: bool
) -> Orders:
    """Joins in shards, as there are too many customers for the driver."""
    orders.require(["customer"], "a table of groups")
    groups, name = _read_groups(table, orders, by, ignore_case)
    columns = [role for role in orders.roles if role != "group"] + ["is_return"]
    # The number 1 and the text "1" are the same id.
    key = pl.col("customer").cast(pl.String).alias("key")
    lines = orders.tables.map(lambda block: block.select(*columns, key))
    size = lines.map(lambda block: int(block.estimated_size())).reduce(sum)
    right = groups.map(lambda block: block.select(key, "group"))
    pairs = steps.cogroup(lines, right, "key", orders.run.engine.shard_count(size))
    joined = pairs.map(lambda pair: _join(*pair)).persist()
    if not joined.map(lambda block: block["group"].count()).reduce(sum):
        raise InputError(
            "The table of groups has none of the customers.\n"
            f"Put their ids in its first column, or in one named {orders.roles['customer']!r}."
        )
    return replace(orders, tables=joined, roles={**orders.roles, "group": name})


def _join(lines: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    groups = groups.drop_nulls().unique()
    if groups["key"].n_unique() < len(groups):
        raise InputError("The table of groups puts a customer in two.\nKeep one row for each.")
    return lines.join(groups, on="key", how="left", maintain_order="left").drop("key")


def _read_groups(
    table: "Data | Result", orders: Orders, by: str | None, ignore_case: bool
) -> tuple[Tables, str]:
    """Blocks of `customer` and `group`, and the name of the groups' column."""
    run, customer = orders.run, orders.roles["customer"]
    if isinstance(table, Result):
        key, name = _columns(table._schema.names(), customer, by)
        pairs = table._tables.map(lambda block: block.select(customer=key, group=name))
        return moved(pairs, table._run.engine, run.engine), name
    source = open_source(table, Run(run.engine, inputs=run.inputs), {"ignore_case": ignore_case})
    key, name = _columns(source.columns, customer, by)
    return source.read({"customer": Column(key, Role.ID), "group": Column(name, Role.ID)}), name


def _columns(names: Sequence[str], customer: str, by: str | None) -> tuple[str, str]:
    """The customers are named as in the lines, or come first. Groups come next, or are segments."""
    key = next((name for name in names if name.casefold() == customer.casefold()), names[0])
    if not (others := [name for name in names if name != key]):
        raise InputError(f"The table of groups has only the column {key!r}.\nAdd the groups.")
    if by is not None:
        return key, find_column(by, others, "The table of groups")
    if "segment" in others:
        return key, "name" if "name" in others else "segment"
    return key, others[0]
