"""A partition as the values and tables of a saved model, and back."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from orework.engine import Engine
from orework.kernels.arrays import Floats
from orework.orders.customers import MEASURES
from orework.results import validation
from orework.results.models import SavedModel
from orework.segments.dataset.encoding import Category, Encoding, Number
from orework.segments.model.partition import Partition
from orework.segments.model.rfm import Rfm
from orework.segments.params import ROLES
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


def restore_members(saved: SavedModel, k: int, engine: Engine) -> tuple[Tables, pl.Schema]:
    """The members, each block checked where it is read, and their columns."""
    schema = saved.table("ids").schema
    types = {"id": schema["id"], "segment": pl.Int64, "distance": pl.Float64}
    is_known = validation.is_id_type(schema["id"]) and schema.names()[:3] == list(types)
    saved.require(
        is_known and not any(x.is_nested() for x in schema.dtypes()), "its ids are malformed"
    )

    def checked(table: pl.DataFrame) -> pl.DataFrame:
        is_sound = table.schema == schema and validation.has_columns(table, types)
        saved.require(is_sound and table["segment"].is_between(0, k - 1).all(), "a member is lost")
        return table

    return saved.tables("members", engine).map(checked), schema


def restore_profile(saved: SavedModel, k: int) -> pl.DataFrame:
    """All that was profiled, with a row for each segment."""
    table = saved.table("profile")
    is_whole = table.columns[:1] == ["segment"] and table["segment"].to_list() == list(range(k))
    saved.require(is_whole, "its profile lacks a segment")
    return table


def restore_averages(saved: SavedModel, partition: Partition) -> tuple[Floats, Floats]:
    """The means and the typical values."""
    table, kind = saved.table("averages"), pl.Array(pl.Float64, len(partition.encoding.metric))
    is_whole = validation.has_columns(table, {"means": kind, "typical": kind})
    saved.require(is_whole and len(table) == partition.k + 1, "its averages do not fit its columns")
    return table["means"].to_numpy(), table["typical"].to_numpy()


def restore_figures(saved: SavedModel, name: str, types: Mapping[str, Any], k: int) -> pl.DataFrame:
    """A table with a row for each segment, at least these columns, and otherwise floats."""
    table = saved.table(name)
    is_whole = len(table) == k and validation.has_columns(table, types)
    is_plain = all(cells.name in types or cells.dtype == pl.Float64 for cells in table)
    saved.require(is_whole and is_plain, f"its {name} lack a segment")
    return table


def restore_rfm(saved: SavedModel, partition: Partition) -> Rfm:
    """What the model keeps of its order lines."""
    rfm: Rfm = saved.value("orders", Rfm)
    is_scored = list(rfm.cutoffs) in (list(MEASURES), list(MEASURES[:2]))
    is_known = rfm.roles.keys() <= set(ROLES) and partition.encoding.places.keys() <= {
        *rfm.cutoffs,
        "tenure",
    }
    saved.require(
        is_scored and is_known and len(rfm.names) == partition.k, "its order lines are malformed"
    )
    return rfm


def restore_products(saved: SavedModel, k: int) -> pl.DataFrame:
    """The products that set each segment apart."""
    table = saved.table("products")
    types = {"segment": pl.Int64, "customers": pl.Int64, "lift": pl.Float64}
    is_named = (
        validation.is_id_type(table.schema["item"])
        and table.schema.get("label", pl.String) == pl.String
    )
    is_whole = validation.has_columns(table, types) and table["segment"].is_between(0, k - 1).all()
    saved.require(is_named and is_whole, "its products are malformed")
    return table


def _is_category(category: Category) -> bool:
    levels, figures = category.levels, np.array([*category.shares, *category.weights])
    is_whole = 0 < len(set(levels)) == len(levels) == len(category.shares) == len(category.weights)
    return is_whole and bool(((figures >= 0) & (figures < _LARGEST)).all())


def _is_number(number: Number) -> bool:
    figures = [
        number.center,
        number.factor,
        number.spread,
        number.limit or 1.0,
        *(number.clip or ()),
    ]
    return (
        bool(np.isfinite(figures).all())
        and number.factor > 0
        and 0 < (number.log_unit or 1) < _LARGEST
    )
