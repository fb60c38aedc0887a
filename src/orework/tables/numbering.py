"""Codes ids that are too many for the driver, such as vertices, across all blocks."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from orework.engine import Engine, Threads
from orework.tables import steps
from orework.tables.ids import all_whole, code_ids, order_keys
from orework.tables.steps import Tables


class Numbered(NamedTuple):
    """Tables with codes in place of ids, and tables of each `code` and its `id`, in order."""

    tables: Tables
    ids: Tables


def number_ids(tables: Tables, columns: Sequence[str], engine: Engine) -> Numbered:
    """Give the ids in these columns one set of codes, in the ids' order. Rows may be reordered."""
    shards, threads = engine.shard_count(steps.size_in_bytes(tables)), engine.threads
    if shards == 1:
        both = (
            steps.regroup(tables, columns, 1)
            .map(lambda table: _number_block(table, columns, threads))
            .persist()
        )
        return Numbered(both.map(lambda pair: pair[0]), both.map(lambda pair: pair[1]))

    seen = tables.map(lambda table: _stacked(table, columns).unique().to_frame("id"))
    distinct = steps.regroup(seen, ["id"], shards).map(pl.DataFrame.unique).persist()
    as_numbers = distinct.map(lambda table: all_whole(table["id"])).reduce(all)
    ids = steps.number_rows(steps.sort(distinct, order_keys("id", as_numbers), shards), "code")
    for column in columns:
        tables = _replace_ids(tables, column, ids, shards)
    return Numbered(tables, ids)


def _number_block(
    table: pl.DataFrame, columns: Sequence[str], threads: Threads
) -> tuple[pl.DataFrame, pl.DataFrame]:
    codes, vocabulary = code_ids(_stacked(table, columns), threads)
    coded = zip(columns, codes.reshape(len(columns), len(table)), strict=True)
    return (
        table.with_columns(pl.Series(name, values, pl.Int64) for name, values in coded),
        pl.DataFrame({"code": pl.int_range(len(vocabulary), eager=True), "id": vocabulary.ids}),
    )


def _replace_ids(tables: Tables, column: str, ids: Tables, shards: int) -> Tables:
    codes = ids.map(lambda table: table.rename({"id": column, "code": "_code"}))
    joined = steps.join(tables, codes, column, shards)
    return joined.map(lambda table: table.with_columns(table["_code"].alias(column)).drop("_code"))


def _stacked(table: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    return pl.concat(table[column] for column in columns)
