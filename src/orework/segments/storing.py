"""A partition as the values and tables of a saved model, and back."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from orework.segments.features import Category, Encoding, Number
from orework.segments.partition import Partition
from orework.tables.models import SavedModel


def encoding_values(encoding: Encoding) -> dict[str, Any]:
    return {"columns": list(map(asdict, encoding.columns)), "is_single": encoding.is_single}


def centers_table(partition: Partition) -> pl.DataFrame:
    columns = {"point": partition.points, "size": partition.sizes, "error": partition.errors}
    return pl.DataFrame(columns | {"segment": partition.numbers})


def restore_partition(saved: SavedModel) -> Partition:
    """The partition, checked for all that the kernels assume of it."""
    columns = [
        Category(**column) if "levels" in column else Number(**column)
        for column in saved.values["columns"]
    ]
    encoding = Encoding(columns, bool(saved.values["is_single"]))
    saved.require(columns, "it has no columns")
    for category in encoding.categories:
        lengths = {len(category.levels), len(category.shares), len(category.weights)}
        saved.require(len(lengths) == 1 and category.levels, "a category's lists differ in length")
    for number in encoding.numbers:
        figures = [number.center, number.factor, number.spread, number.limit or 1.0]
        is_sound = all(isinstance(figure, float) for figure in figures) and number.role
        saved.require(is_sound and np.isfinite(figures).all(), "a column's scale is not a number")

    table = saved.table("centers")
    points = np.array(table["point"].to_numpy(), np.float64, order="C")
    shape = (len(table), len(encoding.stretch))
    saved.require(len(table) and points.shape == shape, "its centres do not fit its columns")
    saved.require(np.isfinite(points).all(), "a centre is not a number")
    sizes, numbers = (table[name].cast(pl.Int64).to_numpy() for name in ("size", "segment"))
    saved.require(sorted(numbers) == list(range(len(table))), "its segments are misnumbered")
    return Partition(encoding, points, sizes, table["error"].to_numpy(), numbers)
