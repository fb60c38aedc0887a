"""A partition as the values and tables of a saved model, and back."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from orework.engine import Engine
from orework.results import validation
from orework.results.models import SavedModel
from orework.segments.dataset.encoding import Category, Encoding, Number
from orework.segments.model.partition import Partition
from orework.tables.steps import Tables

# Squared distances stay finite below this.
_LARGEST = 1e150


def encoding_values(encoding: Encoding) -> dict[str, Any]:
    return {"columns": list(map(asdict, encoding.columns)), "is_single": encoding.is_single}


def centers_table(partition: Partition) -> pl.DataFrame:
    columns = {"point": partition.points, "size": partition.sizes, "error": partition.errors}
    return pl.DataFrame(columns | {"segment": partition.numbers})


def restore_partition(saved: SavedModel) -> Partition:
    """The partition, checked for all that the kernels assume of it."""
    columns = saved.value("columns", list[Number | Category])
    encoding = Encoding(columns, saved.value("is_single", bool))
    saved.require(0 < len({column.name for column in columns}) == len(columns), "it lacks a column")
    saved.require(all(map(_is_category, encoding.categories)), "a category is malformed")
    saved.require(all(map(_is_number, encoding.numbers)), "a column's scale is malformed")

    table = saved.table("centers")
    point = pl.Array(pl.Float64, len(encoding.metric))
    types = {"point": point, "size": pl.Int64, "error": pl.Float64, "segment": pl.Int64}
    is_whole = len(table) and validation.has_columns(table, types)
    saved.require(is_whole, "its centres do not fit its columns")
    points, sizes, errors, numbers = (np.array(table[name].to_numpy(), order="C") for name in types)
    saved.require((np.abs(points) < _LARGEST).all(), "a centre is not a number")
    saved.require(((sizes > 0) & (sizes < 2**40) & (errors >= 0)).all(), "a size is malformed")
    saved.require(sorted(numbers) == list(range(len(table))), "its segments are misnumbered")
    return Partition(encoding, points, sizes, errors, numbers)


def restore_members(saved: SavedModel, k: int, engine: Engine) -> tuple[Tables, pl.DataType]:
    """The members, each block checked where it is read, and the type of their ids."""
    id_type = saved.table("ids").schema["id"]
    saved.require(validation.is_id_type(id_type), "its ids are malformed")
    types = {"id": id_type, "segment": pl.Int64, "distance": pl.Float64}

    def checked(table: pl.DataFrame) -> pl.DataFrame:
        is_sound = table.columns == list(types) and validation.has_columns(table, types)
        saved.require(is_sound and table["segment"].is_between(0, k - 1).all(), "a member is lost")
        return table

    return saved.tables("members", engine).map(checked), id_type


def restore_profile(saved: SavedModel, k: int) -> pl.DataFrame:
    """All that was profiled, with a row for each segment."""
    table = saved.table("profile")
    is_whole = table.columns[:1] == ["segment"] and table["segment"].to_list() == list(range(k))
    saved.require(is_whole, "its profile lacks a segment")
    return table


def _is_category(category: Category) -> bool:
    levels, figures = category.levels, np.array([*category.shares, *category.weights])
    is_whole = 0 < len(set(levels)) == len(levels) == len(category.shares) == len(category.weights)
    return is_whole and bool(((figures >= 0) & (figures < _LARGEST)).all())


def _is_number(number: Number) -> bool:
    figures = [number.center, number.factor, number.spread, number.limit or 1.0]
    return bool(np.isfinite(figures).all()) and number.factor > 0
