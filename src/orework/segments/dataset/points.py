"""The dataset that k-means is fitted on: a customer table, and its rows as points."""

from typing import NamedTuple

import polars as pl

from orework.engine import Blocks
from orework.io.read import Source
from orework.segments.dataset.customers import ColumnOptions, Table, read_customers
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.ids import ID
from orework.segments.dataset.rows import Rows
from orework.segments.dataset.scaling import learn_encoding
from orework.segments.params import ColumnParams


class Customers(NamedTuple):
    """A block of rows with their ids."""

    ids: pl.Series
    rows: Rows


class Dataset(NamedTuple):
    """The table that was read, how it is encoded, and its encoded blocks."""

    table: Table
    encoding: Encoding
    blocks: Blocks[Customers]

    @property
    def size(self) -> int:
        return self.table.statistics.rows


def encode_customers(source: Source, params: ColumnParams) -> Dataset:
    """Read a row for each customer, learn the scale of each column, and encode the rows."""
    summary, threads = source.run.summary, source.run.engine.threads
    options = ColumnOptions.of(params, source)
    table = read_customers(source, options)
    encoding = learn_encoding(table, params.scale, options.weights, options.log, threads)
    summary.counts |= {"customers": table.statistics.rows, "columns": len(encoding.columns)}
    summary.settings["scale"] = params.scale
    blocks = table.tables.map(
        lambda rows: Customers(rows[ID], Rows.encode(rows, encoding, threads))
    )
    return Dataset(table, encoding, blocks.persist())
