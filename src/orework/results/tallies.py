"""Counts the values of a result where its rows are, and draws the commonest."""

import polars as pl

from orework.reports import words
from orework.reports.rows import Bar, Bars, Label
from orework.reports.story import SHOWN_ROWS
from orework.results.result import Result
from orework.tables import steps


def tally(result: Result, *columns: str) -> pl.DataFrame:
    """The `rows` with each value, as text, from the commonest. Not for columns of customers."""

    def of_block(table: pl.DataFrame) -> pl.DataFrame:
        counts = table.group_by(columns).agg(rows=pl.len().cast(pl.Int64))
        return counts.with_columns(pl.col(columns).cast(pl.String))

    def add_up(parts: list[pl.DataFrame]) -> pl.DataFrame:
        return steps.concat(parts).group_by(columns).agg(pl.sum("rows"))

    return result._tables.map(of_block).reduce(add_up).sort(-pl.col("rows"), *columns)


def offered_items(result: Result) -> pl.DataFrame:
    """The tally of a result's `item`, with its label if it has one."""
    return tally(result, *(name for name in ("item", "label") if name in result._schema))


def count_lists(result: Result) -> int:
    """The number of lists in a result that ranks each from 1."""
    return result._tables.map(lambda table: int((table["rank"] == 1).sum())).reduce(sum)


def commonest(counts: pl.DataFrame) -> Bars:
    """The first rows of a tally, each named by its last column of values."""
    first = counts.head(SHOWN_ROWS).rows()
    return Bars([(Label(words.name(value)), Bar(rows, f"{rows:,}")) for *_, value, rows in first])
