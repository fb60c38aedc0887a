"""From order lines to blocks of baskets, with their money, customers, groups and times."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.baskets.dataset.blocks import ANONYMOUS, BasketBlock, whole_baskets, with_shared_codes
from orework.baskets.dataset.items import Items
from orework.baskets.dataset.sequences import with_deadlines
from orework.engine import Blocks, Engine, Threads
from orework.errors import InputError
from orework.kernels.arrays import Array, Codes, Csr, Ints, writable
from orework.orders.dataset import Orders
from orework.tables import steps
from orework.tables.grouping import group
from orework.tables.ids import UNKNOWN, encode_ids
from orework.tables.steps import Tables

_MOST_DECIMALS = 6


class Encoding(NamedTuple):
    """Baskets of item codes, what the codes mean, and the units of `amounts` in one of money."""

    blocks: Blocks[BasketBlock]
    items: Items
    groups: pl.Series | None = None
    money_scale: float | None = None
    has_customers: bool = False


def encode_lines(orders: Orders, within: str | None) -> Encoding:
    """Group the lines into baskets. Lines of one basket in two groups make a basket in each."""
    engine, threads = orders.run.engine, orders.run.engine.threads
    orders.require(["basket", "item"], "baskets")
    required, optional = ["basket", "item"], ["amount", "customer"]
    if within is None:
        required += ["group"] * ("group" in orders.roles)
    else:
        # An order without a group starts no rule, but it still follows the earlier ones.
        orders.require(["customer", "time"], "within=")
        required, optional = [*required, "customer", "time"], ["group"]
    tables, catalogue = orders.select(required, optional)
    groups, scale, has_customers = None, None, "customer" in orders.roles
    if "group" in orders.roles:
        tables, groups = _with_group_codes(tables, orders.roles["group"], threads)
    if "amount" in optional and "amount" in orders.roles:
        scale = _money_scale(tables, orders.summary.rows_kept)
    if within is not None:
        tables = with_deadlines(tables, within, orders.roles["time"])
    tables = _whole_customers(tables, engine) if has_customers else whole_baskets(tables, engine)
    blocks = tables.map(partial(_block, money_scale=scale, threads=threads))
    return Encoding(blocks, Items.of(catalogue), groups, scale, has_customers)


def _with_group_codes(tables: Tables, column: str, threads: Threads) -> tuple[Tables, pl.Series]:
    """The lines with a code for each `group`, or `UNKNOWN` for a blank; and the groups' ids."""
    encoded = tables.map(lambda table: (table, encode_ids(table["group"].drop_nulls(), threads)))
    shared, vocabulary = with_shared_codes(encoded, threads)
    if not len(vocabulary):
        raise InputError(f"No order of a known customer has a {column!r}.\nLeave out by=.")

    def recode(table: pl.DataFrame, codes: Codes) -> pl.DataFrame:
        if len(codes) < len(table):
            known, codes = codes, np.full(len(table), UNKNOWN, np.uint32)
            codes[table["group"].is_not_null().to_numpy()] = known
        return table.with_columns(group=codes)

    return shared.map(lambda pair: recode(*pair)), vocabulary.ids


def _money_scale(tables: Tables, lines: int) -> float:
    """A power of ten at which no sum overflows. Whole numbers add up alike in any order."""
    largest = tables.map(lambda table: table["amount"].abs().max() or 0.0).reduce(max)
    room = math.log10(2**62 / lines) - math.log10(max(float(largest), 1))  # type: ignore[arg-type]
    return float(10.0 ** min(math.floor(room), _MOST_DECIMALS))


def _whole_customers(tables: Tables, engine: Engine) -> Tables:
    """All lines of a customer in one block. Where a basket names several, the first id counts."""
    size = tables.map(lambda table: int(table.estimated_size())).reduce(sum)
    if (shards := engine.shard_count(size)) == 1:
        return steps.shuffle(tables, ["basket"], 1)

    def with_owner(table: pl.DataFrame) -> pl.DataFrame:
        customers, baskets = (pl.col(name).cast(pl.String) for name in ("customer", "basket"))
        first = customers.min().over("basket")
        return table.with_columns(customer=first, owner=pl.coalesce(first, baskets))

    owned = steps.shuffle(tables, ["basket"], shards).map(with_owner)
    return steps.shuffle(owned, ["owner"], shards)


def _block(table: pl.DataFrame, money_scale: float | None, threads: Threads) -> BasketBlock:
    items = writable(table["item"].to_numpy())
    if table.width == 2:
        return BasketBlock(group(table["basket"], items, threads)[1])
    lines = group(table["basket"], np.arange(len(table), dtype=np.uint32), threads)[1]
    customers = _customers(table["customer"], lines, threads) if "customer" in table else None
    block = BasketBlock(lines, customers=customers)
    if "group" in table:
        block = _split_by_group(block, table["group"].to_numpy(), threads)
    offsets, order = block.rows
    if money_scale is not None:
        amounts = (table["amount"].fill_null(0) * money_scale).round().cast(pl.Int64)
        block = block._replace(amounts=amounts.to_numpy()[order])
    if "deadline" in table:
        times, deadlines = (
            _least_of_rows(table[name].to_numpy()[order], offsets) for name in ("time", "deadline")
        )
        block = block._replace(times=times, deadlines=deadlines)
    return block.with_codes(items[order])


def _customers(ids: pl.Series, lines: Csr, threads: Threads) -> Ints:
    """A number for the customer of each row of line numbers."""
    codes, vocabulary = encode_ids(ids.drop_nulls(), threads)
    ranks = vocabulary.ids.cast(pl.String).arg_sort().arg_sort().to_numpy()
    numbers = np.full(len(ids), len(ranks))
    numbers[ids.is_not_null().to_numpy()] = ranks[codes]
    first = _least_of_rows(numbers[lines.values], lines.offsets)
    return np.where(first == len(ranks), ANONYMOUS, first)


def _split_by_group(block: BasketBlock, groups: Array, threads: Threads) -> BasketBlock:
    """Rows of line numbers, so that the lines of each are of one group."""
    lines, customers = block.rows, block.customers
    own = groups[lines.values]
    first, lengths = own[lines.offsets[:-1]], np.diff(lines.offsets)
    if np.array_equal(own, first.repeat(lengths)):
        return block._replace(groups=first)
    keys = np.arange(lines.row_count).repeat(lengths) << 32 | own
    distinct, lines = group(pl.Series(keys), lines.values, threads)
    customers = None if customers is None else customers[distinct.to_numpy() >> 32]
    return BasketBlock(lines, groups[lines.values[lines.offsets[:-1]]], customers=customers)


def _least_of_rows(values: Array, offsets: Ints) -> Array:
    return np.minimum.reduceat(values, offsets[:-1])
