"""Rolls many rows up to one for each key: order lines to recency, frequency and spend, say."""

import datetime as dt
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from orework.errors import InputError
from orework.io.columns import find_column
from orework.io.read import Column, Role
from orework.recipes.sections import Section
from orework.tables import steps
from orework.tables.steps import Tables

# In blocks the columns have padded names, which no name of the user's can be.
KEY = " key"

_ROLES = {
    "count": Role.TEXT,
    "distinct": Role.TEXT,
    "sum": Role.NUMBER,
    "mean": Role.NUMBER,
    "min": Role.ANY,
    "max": Role.ANY,
    "commonest": Role.ANY,
    "latest": Role.ANY,
    "days_since": Role.TIME,
}
_EXTRAS = {"sum": "times", "mean": "times", "latest": "by", "days_since": "until"}


class RollUp(NamedTuple):
    """How one new column is computed.

    Attributes:
        section: Its place in the recipe.
        name: The new column.
        how: One of the keys of `_ROLES`.
        inputs: The column of values and then any factor or time; or none, to count rows.
        until: The day to which `days_since` counts.
    """

    section: Section
    name: str
    how: str
    inputs: Sequence[Column]
    until: dt.date | None = None

    @property
    def is_zero_without_rows(self) -> bool:
        return self.how in ("count", "distinct", "sum")

    def expression(self) -> pl.Expr:
        if not self.inputs:
            return pl.len().cast(pl.Int64)
        value, *others = (pl.col(_in_blocks(column)) for column in self.inputs)
        match self.how:
            case "count":
                return value.count().cast(pl.Int64)
            case "distinct":
                return (value.n_unique() - value.has_nulls()).cast(pl.Int64)
            case "sum" | "mean":
                product = value * others[0] if others else value
                return product.sum() if self.how == "sum" else product.mean()
            case "min" | "max":
                return value.min() if self.how == "min" else value.max()
            case "commonest":
                return value.drop_nulls().mode().min()
            case "latest":
                time = pl.when(value.is_not_null()).then(others[0])
                return pl.when(time == time.max()).then(value).min()
        return (pl.lit(self.until, pl.Date) - value.max().dt.date()).dt.total_days()


def role_of(name: str, codes: Collection[str]) -> Role:
    """Keys and categories stay as typed, even if they look like numbers. Cells tell the rest."""
    for code in codes:
        with suppress(InputError):
            find_column(code, [name], "")
            return Role.TEXT
    return Role.ANY


def parse_roll_ups(section: Section, codes: Collection[str]) -> list[RollUp]:
    """The roll-ups in a table such as `{spend = {sum = "price", times = "quantity"}}`."""
    return [_parse(section.table(name), name, codes) for name in section.values]


def _parse(section: Section, name: str, codes: Collection[str]) -> RollUp:
    ways = [key for key in section.allow([*_ROLES, *_EXTRAS.values()]).values if key in _ROLES]
    if len(ways) != 1:
        raise section.mistake(f"a roll-up has exactly one of {', '.join(_ROLES)}.")
    [how] = ways
    section.allow([how, _EXTRAS.get(how, how)])
    role = role_of(name, codes) if _ROLES[how] is Role.ANY else _ROLES[how]
    inputs = [] if section.values == {"count": "*"} else [Column(section.text(how), role)]
    if "times" in section.values:
        inputs.append(Column(section.text("times"), Role.NUMBER))
    if how == "latest":
        inputs.append(Column(section.text("by"), Role.TIME))
    until = section.values.get("until")
    if until is not None and type(until) is not dt.date:
        raise section.mistake(f"'until' is a date such as 2024-12-31, unquoted, but got {until!r}.")
    return RollUp(section, name, how, inputs, until)


def columns_for(roll_ups: Sequence[RollUp]) -> dict[str, Column]:
    """What to read for these roll-ups."""
    return {_in_blocks(column): column for each in roll_ups for column in each.inputs}


def roll_up(tables: Tables, roll_ups: Sequence[RollUp], shards: int) -> Tables:
    """One row for each `KEY`, in no promised order."""
    figures = [_dated(each, tables).expression().alias(each.name) for each in roll_ups]
    return steps.shuffle(tables, [KEY], shards).map(lambda table: table.group_by(KEY).agg(figures))


def _dated(roll_up: RollUp, tables: Tables) -> RollUp:
    """Days are counted to the last day in the data, so that tomorrow's run gives the same."""
    if roll_up.how != "days_since":
        return roll_up
    [column] = roll_up.inputs
    key = _in_blocks(column)
    last = tables.map(lambda table: table.select(pl.col(key).max())).reduce(steps.concat)[key].max()
    if not isinstance(last, dt.datetime):
        raise roll_up.section.mistake(f"the column {column.name!r} holds no dates.")
    return roll_up._replace(until=roll_up.until or last.date())


def _in_blocks(column: Column) -> str:
    return f" {column.role.value} {column.name}"
