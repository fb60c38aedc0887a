"""The dataset that k-means is fitted on: a customer table, and its rows as points."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from orework.engine import Blocks
from orework.io.read import Source
from orework.segments.dataset.customers import ColumnOptions, Table, read_customers
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.ids import ID
from orework.segments.dataset.rows import Rows
from orework.segments.dataset.scaling import learn_encoding
from orework.segments.dataset.tails import notes_on
from orework.segments.params import ColumnParams


class Customers(NamedTuple):
    """A block of rows with their ids."""

    ids: pl.Series
    rows: Rows


class Dataset(NamedTuple):
    """The table that was read, how it is encoded, and its encoded blocks.

    With `ignores_strays`, no k is chosen that gives a few customers a segment of their own.
    `least_k` is the fewest segments to choose where no number stands out.
    """

    table: Table
    encoding: Encoding
    blocks: Blocks[Customers]
    ignores_strays: bool
    least_k: int = 2

    @property
    def size(self) -> int:
        return self.table.statistics.rows


def encode_customers(
    source: Source, params: ColumnParams, earlier: Encoding | None, long_tails: Collection[str] = ()
) -> Dataset:
    """Read a row for each customer, learn the scale of each column, and encode the rows.

    An `earlier` encoding gives the default columns, and its choice of logarithms holds, so that a
    refit is steady. `long_tails` are the columns that are known to have one.
    """
    is_long = dict.fromkeys(long_tails, True)
    if earlier is not None:
        params = _like(params, earlier)
        is_long = {number.name: bool(number.log_unit) for number in earlier.numbers} | is_long
    summary, threads = source.run.summary, source.run.engine.threads
    options = ColumnOptions.of(params, source)
    table = read_customers(source, options)
    encoding = learn_encoding(table, params.scale, options, is_long, threads)
    summary.notes += notes_on(encoding)
    summary.counts |= {"customers": table.statistics.rows, "columns": len(encoding.columns)}
    summary.settings["scale"] = params.scale
    blocks = table.tables.map(
        lambda rows: Customers(rows[ID], Rows.encode(rows, encoding, threads))
    )
    return Dataset(table, encoding, blocks.persist(), params.scale == "auto")


def _like(params: ColumnParams, earlier: Encoding) -> ColumnParams:
    if params.columns is not None:
        return params
    return replace(
        params,
        columns=[column.name for column in earlier.columns],
        categories=params.categories or [category.name for category in earlier.categories],
        log=params.log or [number.name for number in earlier.numbers if number.log],
    )
