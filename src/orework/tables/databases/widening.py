"""Finds the one type that holds all the values of a column, and converts to it.

SQLite and MongoDB type each value, not each column, and the last row may be the first of its kind.
So no type is fixed until all rows have been seen.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from orework.tables.sources.cleaning import cut_into_lists


def common_schema(schemas: Iterable[pl.Schema]) -> pl.Schema:
    """All columns, in the order in which they first appear, each with its widest type."""
    common: dict[str, Any] = {}
    for schema in schemas:
        for name, dtype in schema.items():
            common[name] = _widen(common.get(name, pl.Null()), dtype)
    return pl.Schema(common)


def settled(schema: pl.Schema) -> pl.Schema:
    """The final types. A column with no value is text, or goes if it stands for nested fields."""

    def is_stand_in(name: str) -> bool:
        is_void = schema[name] in (pl.Null, pl.List(pl.Null))
        return is_void and any(other.startswith(f"{name}.") for other in schema)

    return pl.Schema({name: _filled(schema[name]) for name in schema if not is_stand_in(name)})


def conform(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The table with exactly these columns. Those that it lacks are null."""
    if table.schema == schema:
        return table
    absent = pl.repeat(None, len(table), eager=True)
    return pl.DataFrame(
        {
            name: _convert(table.get_column(name, default=absent), dtype)
            for name, dtype in schema.items()
        }
    )


def stack(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The rows of tables whose columns and types may differ."""
    schema = common_schema(table.schema for table in tables)
    return pl.concat(conform(table, schema) for table in tables)


def _widen(one: Any, other: Any) -> Any:
    if one == other or pl.Null in (one, other):
        return other if one == pl.Null else one
    if pl.List in (one, other):
        return pl.List(_widen(*(each.inner if each == pl.List else each for each in (one, other))))
    if one.is_numeric() and other.is_numeric():
        if one.is_float() or other.is_float():
            return pl.Float64()
        return pl.Decimal(38, max(getattr(each, "scale", 0) for each in (one, other)))
    return pl.String()


def _filled(dtype: Any) -> Any:
    if dtype == pl.List:
        return pl.List(_filled(dtype.inner))
    return pl.String() if dtype == pl.Null else dtype


def _convert(cells: pl.Series, dtype: Any) -> pl.Series:
    if cells.dtype == dtype or cells.dtype == pl.Null:
        return cells.cast(dtype)
    if dtype == pl.List:
        if cells.dtype == pl.List:
            lengths, values = cells.list.len(), cells.explode(empty_as_null=False, keep_nulls=False)
        else:
            lengths, values = cells.is_not_null().cast(pl.Int64), cells.drop_nulls()
        lists = cut_into_lists(_convert(values, dtype.inner), lengths.fill_null(0))
        return pl.select(pl.when(cells.is_not_null()).then(lists)).to_series()
    if dtype == pl.String and cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if dtype == pl.String and cells.dtype == pl.Duration:
        return cells.dt.to_string()
    return cells.cast(dtype)
