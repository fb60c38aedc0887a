"""A recommender's parts, and the tables that they are saved as."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine
from orework.orders.catalogue import Catalogue
from orework.recommender import matrices
from orework.recommender.histories import Histories
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.methods import METHODS, Method
from orework.recommender.reading import Columns
from orework.recommender.serving import Shelf
from orework.recommender.weights import HeldWeights, SpreadWeights, Weights
from orework.results import validation
from orework.results.models import Contents, SavedModel

_NUMBERS = pl.List(pl.Float32)


@dataclass(frozen=True)
class Fitted:
    """All that a recommender serves from.

    Attributes:
        method: What made the weights.
        weights: W.
        shelf: The items.
        histories: X, persisted, for the users of the fit.
        user_type: The type of their ids.
        columns: The columns of the fit, which new rows are expected to have too.
        min_rating: The least rating that is a like, or None if all are.
        ignore_case: Whether ids were put in lower case.
    """

    method: Method
    weights: Weights
    shelf: Shelf
    histories: Blocks[Histories]
    user_type: pl.DataType
    columns: Columns
    min_rating: float | None
    ignore_case: bool


def to_contents(fitted: Fitted) -> Contents:
    """What to save. Histories and unpruned weights are written from where they are."""
    items = fitted.shelf.catalogue.to_table().with_columns(popularity=fitted.shelf.popularity)
    values = {
        "method": asdict(fitted.method),
        "columns": fitted.columns.named,
        "min_rating": fitted.min_rating,
        "ignore_case": fitted.ignore_case,
    }
    weights = fitted.weights.parts.map(matrices.to_table)
    histories = fitted.histories.flat_map(Histories.in_runs).map(
        lambda block: matrices.to_table(block.seen).with_columns(user=block.users)
    )
    return Contents(values, {"items": items, "weights": weights, "histories": histories})


def from_saved(saved: SavedModel, engine: Engine) -> Fitted:
    """The parts that `to_contents` gave, with every code checked against the catalogue."""
    method, items = saved.value("method", Method), saved.table("items")
    width = len(items)
    saved.require(method.name in METHODS, f"its method {method.name!r} is unknown")
    are_counted = validation.has_columns(items, {"popularity": pl.Int64})
    saved.require(width and are_counted and validation.are_items(items), "its items are unsound")
    shelf = Shelf(Catalogue.from_table(items), items["popularity"].to_numpy())

    weights: Weights
    if method.by_rating:
        parts = saved.tables("weights", engine).map(partial(_weights, saved, width))
        weights = SpreadWeights.of(parts, engine)
    else:
        weights = HeldWeights(_weights(saved, width, saved.table("weights")))
    histories = saved.tables("histories", engine).map(partial(_histories, saved, width)).persist()
    user_type, *others = histories.map(lambda block: block.users.dtype).collect()
    saved.require(all(other == user_type for other in others), "its users are of several types")

    columns, min_rating = saved.value("columns", Columns), saved.value("min_rating", float | None)
    reading = columns, min_rating, saved.value("ignore_case", bool)
    return Fitted(method, weights, shelf, histories, user_type, *reading)


def _weights(saved: SavedModel, width: int, table: pl.DataFrame) -> Matrix:
    matrix = _matrix(saved, width, table, matrices.column_type(width))
    is_whole = matrix.row_count == width and len(matrix.values) == len(matrix.columns)
    saved.require(is_whole, "its weights do not fit its items")
    return matrix


def _histories(saved: SavedModel, width: int, table: pl.DataFrame) -> Histories:
    saved.require("user" in table and validation.are_ids(table["user"]), "its users are unsound")
    seen = _matrix(saved, width, table, np.uint32)
    saved.require(validation.rows_ascend(seen.offsets, seen.columns), "a history is out of order")
    return Histories(table["user"].rechunk(), seen)


def _matrix(saved: SavedModel, width: int, table: pl.DataFrame, dtype: Any) -> Matrix:
    has_numbers = table.schema.get("values", _NUMBERS) == _NUMBERS
    saved.require(has_numbers and not any(table.null_count().row(0)), "a list is missing")
    matrix = matrices.from_table(table, width)
    saved.require(matrix is not None, "a list names an item that is not there, or lacks a number")
    assert matrix is not None
    return matrices.with_columns_as(matrix, dtype)
