"""Profiles: for each segment, the count, mean, median and commonest value of some columns."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from orework.engine import Engine, Threads
from orework.engine.run import Run
from orework.errors import InputError
from orework.io.read import Column, Source
from orework.io.sniff.identifiers import is_id_name
from orework.results.result import Result
from orework.segments.dataset.customers import column_for, is_readable
from orework.segments.dataset.ids import SEGMENT
from orework.segments.result.aggregates import aggregate
from orework.tables import steps
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.reports.story import Story

# In blocks the profiled columns are called by their place, so that no name of the user's can clash.
KEY, CUSTOMERS = " key", " customers"
_MEMBER = " member"
HEAD = ["segment", "customers", "rows"]
_BYTES_PER_CELL = 24
_JOINED_AT_ONCE = 1 << 20


class Profile(Result):
    """One row for each segment.

    `.table` has `segment`, the `customers` that are covered and their `rows`. For each column x it
    has `x_count`, `x_mean` and `x_median` unless x is text, and `x_commonest`,
    `x_commonest_count` and `x_commonest_share`.
    """

    def __init__(self, table: pl.DataFrame, run: Run) -> None:
        super().__init__(run.engine.spread([table]), table.schema, len(table), run)
        self.table = table

    @property
    def headline(self) -> str:
        customers, rows = self.table["customers"].sum(), self.table["rows"].sum()
        reasons = ", ".join(f"{count:,} ({why})" for why, count in self.summary.left_out.items())
        return (
            f"A profile of {len(self):,} segments, from {rows:,} rows on {customers:,} customers."
            + (reasons and f" Left out: {reasons}.")
        )

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The means of numbers, and the commonest texts."""
        return main_figures(self.table.head(rows), HEAD)

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.segments.charts import follow_ups

        return follow_ups.of_profile(self)


def main_figures(table: pl.DataFrame, first: Sequence[str]) -> pl.DataFrame:
    """These columns of a profile, then the mean of each number and the commonest of each text."""
    names = [
        name.removesuffix("_commonest") for name in table.columns if name.endswith("_commonest")
    ]
    shown = [f"{name}_mean" if f"{name}_mean" in table else f"{name}_commonest" for name in names]
    return pl.DataFrame({name: table.get_column(name) for name in [*first, *shown]})


class Subject(NamedTuple):
    """The columns to profile, under their names in blocks."""

    columns: Mapping[str, Column]

    @classmethod
    def of(
        cls, source: Source, names: Sequence[str], categories: Sequence[str], key: str | None
    ) -> "Subject":
        """These columns of a source, or if there are none all but its ids."""
        chosen = names or [
            name
            for name, dtype in source.schema.items()
            if name != key and is_readable(dtype) and not is_id_name(name)
        ]
        resolved, as_levels = (
            dict.fromkeys(map(source.resolve, chosen)),
            set(map(source.resolve, categories)),
        )
        return cls({f" {at}": column_for(name, as_levels) for at, name in enumerate(resolved)})


def attach(related: Tables, members: Tables, engine: Engine, *, is_key_shared: bool) -> Tables:
    """Add `SEGMENT` and `CUSTOMERS` to related rows, from members with a `KEY` and a `SEGMENT`.

    A row counts once in each segment that has a customer with its key. With none, it gets null.
    """
    sizes = [
        tables.map(lambda table: (int(table.estimated_size()), table.schema[KEY])).collect()
        for tables in (related, members)
    ]
    shards = engine.shard_count(sum(size for side in sizes for size, _ in side))
    if sizes[0][0][1] != sizes[1][0][1]:
        related, members = (
            tables.map(lambda table: table.cast({KEY: pl.String})) for tables in (related, members)
        )
    if is_key_shared:
        members = steps.shuffle(members, [KEY], shards).map(
            lambda table: table.group_by(KEY, SEGMENT).len(CUSTOMERS)
        )
    else:
        members = members.map(lambda table: table.with_columns(pl.lit(1).alias(CUSTOMERS)))
    threads = engine.threads
    return steps.cogroup(related, members, KEY, shards).map(
        lambda pair: _joined_in_parts(*pair, threads)
    )


def _joined_in_parts(
    related: pl.DataFrame, members: pl.DataFrame, threads: Threads
) -> pl.DataFrame:
    """One join of many millions of keys would not hear Ctrl-C for seconds."""
    count = (len(related) + len(members)) // _JOINED_AT_ONCE + 1

    def split(table: pl.DataFrame) -> list[pl.DataFrame]:
        slices = threads.slices(len(table), least=_JOINED_AT_ONCE, most=_JOINED_AT_ONCE)
        cuts = threads.map(lambda rows: steps.split_by_hash(table[rows], [KEY], count), slices)
        return [steps.concat(pieces) for pieces in zip(*cuts, strict=True)]

    pairs = list(zip(split(related), split(members), strict=True))
    return steps.concat(threads.map(lambda pair: _joined(*pair), pairs))


def _joined(related: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """All rows of a key are here, so its customers can be counted with just one of them."""
    members = members.with_row_index(_MEMBER)
    table = related.join(members, KEY, "left", maintain_order="left")
    places, rows = table[_MEMBER].fill_null(len(members)).to_numpy(), np.arange(len(table))
    counted = np.empty(len(members) + 1, np.int64)
    counted[places] = rows
    customers = table[CUSTOMERS] * pl.Series(counted[places] == rows)
    return table.drop(KEY, _MEMBER).with_columns(customers)


def summarise(tables: Tables, subject: Subject, k: int, prefix: str, run: Run) -> Profile:
    """The profile of rows that have a `SEGMENT`, and if they are related rows also `CUSTOMERS`."""
    names = {key: prefix + column.name for key, column in subject.columns.items()}
    tables = tables.persist()
    figures = tables.map(_coverage).reduce(
        lambda parts: steps.concat(parts).group_by("segment").sum()
    )
    if strays := figures.filter(pl.col("segment").is_null())["rows"].sum():
        if len(figures) == 1:
            raise InputError(
                "No row of the related table has a customer's key.\n"
                "Name its column with on=, and the customers' with key=."
            )
        run.summary.leave_out({"no such customer": int(strays)})
    covered = _for_each_segment(figures.drop_nulls("segment").sort("segment"), k)
    table = pl.DataFrame({"segment": range(k)}).hstack(covered)
    shards = run.engine.shard_count(run.summary.rows_read * _BYTES_PER_CELL * len(names))
    of_columns = aggregate(tables, SEGMENT, list(names), shards, run.engine.threads)
    for key, of_column in of_columns.items():
        named = of_column.rename({part: f"{names[key]}_{part}" for part in of_column.columns[1:]})
        table = table.hstack(_for_each_segment(named, k))
    counts = (name for name in table.columns[1:] if name in HEAD or name.endswith("_count"))
    table = table.with_columns(
        table.get_column(name).fill_null(0).cast(pl.Int64) for name in counts
    )
    return Profile(table, run)


def _for_each_segment(figures: pl.DataFrame, k: int) -> list[pl.Series]:
    """The other columns of a table in order of `segment`, with nulls for those that it lacks."""
    if len(figures) < k:
        every = pl.DataFrame({"segment": range(k)})
        figures = every.join(figures, "segment", "left", maintain_order="left")
    return figures.get_columns()[1:]


def _coverage(table: pl.DataFrame) -> pl.DataFrame:
    figures = table.group_by(segment=SEGMENT).agg(
        customers=pl.sum(CUSTOMERS) if CUSTOMERS in table else pl.len(), rows=pl.len()
    )
    return figures.cast({"customers": pl.Int64, "rows": pl.Int64})
