"""Finds the one type that holds all the values of a column, and converts to it.

SQLite and MongoDB type each value, not each column, and the last row may be the first of its kind.
So no type is fixed until all rows have been seen.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl

from orework.io.parse.cleaning import cut_into_lists

_EXACT = 2**53


class Types(NamedTuple):
    """The types of some columns, and the names of those with a number that a float would round."""

    schema: pl.Schema
    long: frozenset[str]

    @classmethod
    def of(cls, table: pl.DataFrame) -> "Types":
        return cls(table.schema, frozenset(cells.name for cells in table if _has_long(cells)))


def common_types(found: Iterable[Types]) -> Types:
    """All columns, in the order in which they first appear, each with its widest type."""
    common: dict[str, Any] = {}
    long = frozenset[str]()
    for each in found:
        long |= each.long
        for name, dtype in each.schema.items():
            common[name] = _widen(common.get(name, pl.Null()), dtype)
    # Only text holds both 2.5 and an id of 19 digits.
    common |= {name: _without_floats(common[name]) for name in long}
    return Types(pl.Schema(common), long)


def finalize(schema: pl.Schema) -> pl.Schema:
    """The final types. A column with no value is text, or goes if it stands for nested fields."""

    def is_stand_in(name: str) -> bool:
        is_void = schema[name] in (pl.Null, pl.List(pl.Null))
        return is_void and any(other.startswith(f"{name}.") for other in schema)

    return pl.Schema(
        {name: _null_as_text(schema[name]) for name in schema if not is_stand_in(name)}
    )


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
    schema = common_types(map(Types.of, tables)).schema
    return pl.concat(conform(table, schema) for table in tables)


def _has_long(cells: Any) -> bool:
    while cells.dtype == pl.List:
        cells = cells.rename("cell").explode()
    is_whole = cells.dtype.is_integer() or (cells.dtype == pl.Decimal and not cells.dtype.scale)
    return is_whole and any(abs(end or 0) > _EXACT for end in (cells.min(), cells.max()))


def _without_floats(dtype: Any) -> Any:
    if dtype == pl.List:
        return pl.List(_without_floats(dtype.inner))
    return pl.String() if dtype.is_float() else dtype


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


def _null_as_text(dtype: Any) -> Any:
    if dtype == pl.List:
        return pl.List(_null_as_text(dtype.inner))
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
