"""The tables and values that a recommender is saved as."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework.engine import Engine
from orework.kernels.arrays import writable
from orework.orders.catalogue import Catalogue
from orework.recommender.algorithm.recency import PAIR_FEATURES, Clock, Recency
from orework.recommender.algorithm.serving import ItemIndex
from orework.recommender.algorithm.weights import BroadcastWeights, PartitionedWeights, Weights
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Histories
from orework.recommender.dataset.reading import Columns
from orework.recommender.kernels.matrix import ONES, Matrix
from orework.recommender.model.state import Fitted
from orework.recommender.params import METHODS, ColumnParams, Method
from orework.results import validation
from orework.results.models import Contents, SavedModel
from orework.tables import lists

_NUMBERS = pl.List(pl.Float32)


def to_contents(fitted: Fitted) -> Contents:
    """What to save. Histories and unpruned weights are written from where they are."""
    items = fitted.index.catalogue.to_table().with_columns(popularity=fitted.index.popularity)
    values = {
        "method": asdict(fitted.method),
        "columns": fitted.columns,
        "min_rating": fitted.min_rating,
        "ignore_case": fitted.ignore_case,
        "bans_earlier": fitted.bans_earlier,
    }
    if recency := fitted.recency:
        items = items.with_columns(trend=recency.trends, repeat_logit=recency.item_logits)
        values |= {"clock": asdict(recency.clock), "repeat": recency.pair_coefficients.tolist()}
    weights = fitted.weights.parts.map(matrices.to_table)
    histories = fitted.histories.flat_map(Histories.in_runs).map(_history_table)
    return Contents(values, {"items": items, "weights": weights, "histories": histories})


def from_saved(saved: SavedModel, engine: Engine) -> Fitted:
    """The parts that `to_contents` gave, with every code checked against the catalogue."""
    method, items = saved.value("method", Method), saved.table("items")
    width, present = len(items), saved.manifest["values"]
    saved.require(method.name in METHODS, f"its method {method.name!r} is unknown")
    are_counted = validation.has_columns(items, {"popularity": pl.Int64})
    saved.require(width and are_counted and validation.are_items(items), "its items are unsound")
    index = ItemIndex(Catalogue.from_table(items), items["popularity"].to_numpy())

    weights: Weights
    if method.by_rating:
        parts = saved.tables("weights", engine).map(partial(_weights, saved, width))
        weights, recency = PartitionedWeights.of(parts, engine), None
    else:
        weights = BroadcastWeights(_weights(saved, width, saved.table("weights")))
        recency = _recency(saved, items) if "clock" in present else None
    histories = saved.tables("histories", engine).map(partial(_histories, saved, width)).persist()
    user_type, *others = histories.map(lambda block: block.users.dtype).collect()
    saved.require(all(other == user_type for other in others), "its users are of several types")
    return Fitted(
        *(method, weights, recency, index, histories, user_type),
        min_rating=saved.value("min_rating", float | None),
        columns=ColumnParams.of(saved.value("columns", Columns)).present(),
        ignore_case=saved.value("ignore_case", bool),
        bans_earlier="bans_earlier" in present and saved.value("bans_earlier", bool),
    )


def _history_table(block: Histories) -> pl.DataFrame:
    table = matrices.to_table(block.seen).with_columns(user=block.users)
    if len(block.repeats):
        return table.with_columns(repeats=lists.from_arrays(block.seen.offsets, block.repeats))
    return table


def _recency(saved: SavedModel, items: pl.DataFrame) -> Recency:
    clock, coefficients = saved.value("clock", Clock), np.array(saved.value("repeat", list[float]))
    columns = dict.fromkeys(["trend", "repeat_logit"], pl.Float32)
    is_finite = np.isfinite([clock.first, clock.now, clock.horizon, *coefficients]).all()
    is_whole = validation.has_columns(items, columns) and len(coefficients) in (0, PAIR_FEATURES)
    saved.require(is_finite and is_whole and clock.horizon > 0, "its trends are unsound")
    trends, logits = (items[name].to_numpy() for name in columns)
    return Recency(clock, trends, logits, coefficients)


def _weights(saved: SavedModel, width: int, table: pl.DataFrame) -> Matrix:
    matrix = _matrix(saved, width, table, matrices.column_type(width))
    is_whole = matrix.row_count == width and len(matrix.values) == len(matrix.columns)
    saved.require(is_whole, "its weights do not fit its items")
    return matrix


def _histories(saved: SavedModel, width: int, table: pl.DataFrame) -> Histories:
    saved.require("user" in table and validation.are_ids(table["user"]), "its users are unsound")
    seen, repeats = _matrix(saved, width, table, np.uint32), ONES
    saved.require(validation.rows_ascend(seen.offsets, seen.columns), "a history is out of order")
    if "repeats" in table:
        repeats = _matrix(saved, width, table.select("items", values="repeats"), np.uint32).values
    return Histories(table["user"].rechunk(), seen, writable(repeats))


def _matrix(saved: SavedModel, width: int, table: pl.DataFrame, dtype: Any) -> Matrix:
    has_numbers = table.schema.get("values", _NUMBERS) == _NUMBERS
    saved.require(has_numbers and not any(table.null_count().row(0)), "a list is missing")
    matrix = matrices.from_table(table, width)
    saved.require(matrix is not None, "a list names an item that is not there, or lacks a number")
    assert matrix is not None
    return matrices.with_columns_as(matrix, dtype)
