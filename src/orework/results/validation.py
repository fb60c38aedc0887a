"""Tests that the tables of a saved model hold what kernels assume, which check nothing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from orework.kernels.arrays import Array, Ints
from orework.tables import lists

_CODE_LISTS = (pl.List(pl.UInt8), pl.List(pl.UInt16), pl.List(pl.UInt32))


def has_columns(table: pl.DataFrame, types: Mapping[str, Any]) -> bool:
    """Whether these columns are there, with these types and only finite values."""
    return all(
        table.schema.get(name) == dtype and _is_filled(table.get_column(name))
        for name, dtype in types.items()
    )


def is_id_type(dtype: pl.DataType) -> bool:
    """Whether the reader can give ids of this type."""
    return dtype.is_integer() or dtype.is_temporal() or dtype in (pl.String, pl.Enum, pl.Boolean)


def are_ids(ids: pl.Series) -> bool:
    """Whether each row has an id of its own."""
    return is_id_type(ids.dtype) and ids.drop_nulls().n_unique() == len(ids)


def are_items(table: pl.DataFrame) -> bool:
    """Whether each row has an `id` of its own, and any `label` is text."""
    return are_ids(table["id"]) and table.schema.get("label", pl.String) == pl.String


def are_sets(code_lists: pl.Series, width: int) -> bool:
    """Whether each list has one or more codes, which ascend and are below `width`."""
    if code_lists.dtype not in _CODE_LISTS or code_lists.has_nulls():
        return False
    offsets, codes = lists.flatten(code_lists)
    if codes.has_nulls() or not np.diff(offsets).all():
        return False
    return bool((codes < width).all()) and rows_ascend(offsets, codes.to_numpy())


def rows_ascend(offsets: Ints, values: Array) -> bool:
    """Whether each value is greater than the one before it in its row."""
    rises = np.ones(len(values) + 1, np.bool_)
    np.greater(values[1:], values[:-1], out=rises[1:-1])
    rises[offsets] = True
    return bool(rises.all())


def _is_filled(column: pl.Series) -> bool:
    return not column.has_nulls() and (not column.dtype.is_float() or column.is_finite().all())
