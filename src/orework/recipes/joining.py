"""Builds the customer table: one row for each customer, whatever is joined to it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from orework.engine import Threads
from orework.engine.run import Run
from orework.errors import InputError
from orework.io.columns import cells_of, find_column, shown
from orework.io.parse.cleaning import clean_id_column
from orework.io.parts import CellError, Spread
from orework.io.read import Column, Role, Source
from orework.orders.customers import roll_up_customers
from orework.orders.dataset import Orders
from orework.orders.encoding import encode_orders
from orework.orders.params import OrderParams
from orework.recipes import rollups
from orework.recipes.recipe import Join, Recipe, Selection
from orework.recipes.rollups import KEY
from orework.segments.dataset.customers import is_readable
from orework.segments.params import DayParams
from orework.tables import steps
from orework.tables.ids import all_whole, order_keys
from orework.tables.steps import Tables

_PLACE, _MATCHES = " place", " matches"
_ADVICE = "Correct the cell, leave its row out with 'where', or choose 'columns'."


class _Side(NamedTuple):
    """The rows of one side of a join, with their columns and about how many bytes they take."""

    tables: Tables
    schema: pl.Schema
    size: int

    @classmethod
    def of(cls, tables: Tables) -> "_Side":
        found = tables.map(lambda table: (table.schema, int(table.estimated_size()))).collect()
        return cls(tables, found[0][0], sum(size for _, size in found))


class _Matches(NamedTuple):
    """What a join did in one block. The examples are the first in sort order, if there are any."""

    matched: int
    unmatched: int
    stray: str | None
    repeat: tuple[str, int] | None


def build_customers(recipe: Recipe, sources: Mapping[str, Source], run: Run) -> tuple[Spread, str]:
    """The customer table, in the order of its source or else of its ids; and the id's name."""
    head, first = recipe.customers, sources[recipe.customers.source]
    id_name = first.resolve(head.key)
    side = _read(head, recipe, first, run, note="")
    tables = side.tables
    if head.roll_ups:
        shards = run.engine.shard_count(side.size)
        tables = rollups.roll_up(tables, head.roll_ups, shards).persist()
        as_numbers = tables.map(lambda table: all_whole(table[KEY])).reduce(all)
        tables = steps.sort(tables, order_keys(KEY, as_numbers), shards)
    _refuse_clashes(head, side, [id_name])
    tables = tables.map(lambda table: table.rename({KEY: id_name}))
    if recipe.joins:
        lower = any(source.reading.get("ignore_case") for source in sources.values())
        side = _Side.of(steps.number_rows(tables, _PLACE))
        for join in recipe.joins:
            other = _read(join.other, recipe, sources[join.other.source], run, join.other.source)
            side = _join(side, other, join, lower, run)
        in_order = steps.sort(side.tables, [_PLACE], run.engine.shard_count(side.size))
        tables = in_order.map(lambda table: table.drop(_PLACE))
    tables = tables.persist()
    return Spread(tables, steps.schema_of(tables), "The customer table", run.inputs), id_name


def _read(wanted: Selection, recipe: Recipe, source: Source, run: Run, note: str) -> _Side:
    """`KEY` and the selected columns. With a `note`, the rows are counted apart under it."""
    own = Run(run.engine) if note else run
    with recipe.sources[wanted.source].in_messages():
        read = _read_purchases if wanted.orders else partial(_read_columns, codes=recipe.codes)
        tables = read(wanted, replace(source, run=own))
    if note:
        run.summary.counts[f"rows of {note}"] = own.summary.rows_read
        run.summary.leave_out({f"{note}: {why}": n for why, n in own.summary.left_out.items()})
        run.summary.notes += own.summary.notes
    return _Side.of(tables)


def _read_columns(wanted: Selection, source: Source, codes: Collection[str]) -> Tables:
    key = source.resolve(wanted.key)
    if wanted.roll_ups:
        columns = rollups.columns_for(wanted.roll_ups)
    else:
        named = [(source.resolve(name), new) for name, new in wanted.columns] or [
            (name, None) for name, dtype in source.schema.items() if is_readable(dtype)
        ]
        columns = {
            new or name: Column(name, rollups.role_of(new or name, codes), _ADVICE)
            for name, new in named
            if new or name != key
        }
    return source.read({KEY: Column(key, Role.ID), **columns})


def read_lines(wanted: Selection, source: Source) -> Orders:
    """The order lines of a selection that has `orders`."""
    return encode_orders(
        source, OrderParams.of({**wanted.orders, "customer": wanted.key}), daily_baskets=False
    )


def _read_purchases(wanted: Selection, source: Source) -> Tables:
    customers = roll_up_customers(read_lines(wanted, source), DayParams.of(wanted.orders).as_of)
    return customers.tables.map(lambda table: table.rename({"customer": KEY}))


def _join(customers: _Side, other: _Side, join: Join, lower: bool, run: Run) -> _Side:
    names, roll_ups = [name for name in customers.schema if name != _PLACE], join.other.roll_ups
    key = find_column(join.key, names, f"{join.other.section.place}: the customer table")
    _refuse_clashes(join.other, other, names)
    types = (customers.schema[key], other.schema[KEY])
    as_text = join.is_look_up or types[0] != types[1] or not types[0].is_integer()
    spell = partial(_keys, as_text=as_text, lower=lower, is_loose=join.is_look_up)
    lefts = customers.tables.map(lambda table: table.with_columns(spell(table.get_column(key))))
    rights = other.tables.map(lambda table: table.with_columns(spell(table[KEY])))

    shards = run.engine.shard_count(customers.size + other.size)
    if roll_ups:
        rights = rollups.roll_up(rights, roll_ups, shards)
        rights = rights.map(lambda table: table.with_columns(pl.lit(1).alias(_MATCHES)))
    else:
        one_each = partial(_one_for_each_key, drop_copies=join.is_look_up)
        rights = steps.shuffle(rights, [KEY], shards).map(one_each)
    joined = steps.join(lefts, rights, KEY, shards, "left").persist()
    _account_for(joined.map(partial(_count_matches, key=key)).collect(), join, key, run)

    zeros = [each.name for each in roll_ups if each.is_zero_without_rows]
    zeros += [name for name in ("frequency", "spend") if join.other.orders and name in other.schema]

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        filled = (cells_of(table, name).fill_null(0).alias(name) for name in zeros)
        return table.with_columns(filled).drop(KEY, _MATCHES)

    return _Side.of(joined.map(finish))


def _keys(cells: pl.Series, *, as_text: bool, lower: bool, is_loose: bool) -> pl.Series:
    """Keys that are equal if they mean the same, as 7, "7" and "7.0" do."""
    if not as_text:
        return cells.alias(KEY)
    try:
        keys = clean_id_column(cells, Threads(1), lower=lower or is_loose).cast(pl.String)
    except CellError as error:
        message = f"Column {shown(cells.name)} is no key: {error.value} is not {error.expected}."
        raise InputError(message) from None
    return (keys.str.replace_all(r"\s", "") if is_loose else keys).alias(KEY)


def _one_for_each_key(table: pl.DataFrame, drop_copies: bool) -> pl.DataFrame:
    """With the number of its rows, so that a repeat is found without multiplying anything."""
    if table[KEY].n_unique() == len(table):
        return table.with_columns(pl.lit(1, pl.UInt32).alias(_MATCHES))
    rows = table.unique() if drop_copies else table
    return rows.with_columns(pl.len().over(KEY).alias(_MATCHES)).unique(KEY)


def _count_matches(joined: pl.DataFrame, key: str) -> _Matches:
    found = pl.DataFrame({"key": joined.get_column(key), "matches": joined[_MATCHES]})
    strays = found.filter(pl.col("matches").is_null())["key"].cast(pl.String)
    repeats = found.filter(pl.col("matches") > 1).cast({"key": pl.String}).sort("key")
    stray = next(iter(strays.drop_nulls().sort()), None)
    return _Matches(len(found) - len(strays), len(strays), stray, next(repeats.iter_rows(), None))


def _account_for(blocks: Sequence[_Matches], join: Join, key: str, run: Run) -> None:
    source, place = join.other.source, join.other.section.place
    if repeat := min((each.repeat for each in blocks if each.repeat), default=None):
        raise InputError(
            f"{place}: the join would repeat customers, as {source!r} has {repeat[1]:,} rows for "
            f"{shown(repeat[0])}.\nSay how to make them one, as in: roll_up = "
            '{ rows = { count = "*" } }'
        )
    stray = min((each.stray for each in blocks if each.stray), default=None)
    example = f", such as {shown(stray)}" if stray else ""
    if not any(each.matched for each in blocks):
        raise InputError(
            f"{place}: no customer's {shown(key)}{example and example + ','} is in the column "
            f"{shown(join.other.key)} of {source!r}.\nCheck 'key' and 'on'."
        )
    if unmatched := sum(each.unmatched for each in blocks):
        run.summary.counts[f"customers not in {source}"] = unmatched
        run.summary.notes.append(
            f"Customers whose {shown(key)} is not in {source!r} were kept: {unmatched:,}{example}."
        )


def _refuse_clashes(wanted: Selection, side: _Side, taken: Sequence[str]) -> None:
    for name in [each.name for each in wanted.roll_ups] or side.schema.names():
        if name in taken:
            raise wanted.section.mistake(
                f"the customers have a column {name!r} already.\n"
                'Give this one another name, as in: columns = { new = "old" }'
            )
