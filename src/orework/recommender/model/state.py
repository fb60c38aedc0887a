"""A recommender's state: how it is fitted, and the tables that it is saved as."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine
from orework.engine.run import Run
from orework.errors import InputError
from orework.orders.catalogue import Catalogue
from orework.recommender.algorithm import fitting
from orework.recommender.algorithm.serving import ItemIndex
from orework.recommender.algorithm.training import Statistics, Training
from orework.recommender.algorithm.tuning import choose_method
from orework.recommender.algorithm.weights import BroadcastWeights, PartitionedWeights, Weights
from orework.recommender.dataset import matrices
from orework.recommender.dataset.encoding import Dataset
from orework.recommender.dataset.histories import Histories
from orework.recommender.dataset.reading import Columns
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.params import METHODS, ColumnParams, Method
from orework.results import validation
from orework.results.models import Contents, SavedModel
from orework.summary import Summary

_NUMBERS = pl.List(pl.Float32)


@dataclass(frozen=True)
class Fitted:
    """All that a recommender serves from.

    Attributes:
        method: What made the weights.
        weights: W.
        index: The items.
        histories: X, persisted, for the users of the fit.
        user_type: The type of their ids.
        columns: The columns of the fit, which new rows are expected to have too.
        min_rating: The least rating that is a like, or None if all are.
        ignore_case: Whether ids were put in lower case.
    """

    method: Method
    weights: Weights
    index: ItemIndex
    histories: Blocks[Histories]
    user_type: pl.DataType
    columns: Columns
    min_rating: float | None
    ignore_case: bool


def fit_model(
    dataset: Dataset, method: Method, seed: int, columns: Columns, ignore_case: bool, run: Run
) -> Fitted:
    """Fit a method, and account for it in the run's summary."""
    if method.name == "auto":
        with run.summary.phase("tune"):
            dataset = replace(dataset, blocks=dataset.blocks.persist())
            method = choose_method(dataset, "time" in columns, seed, run)
    with run.summary.phase("fit"):
        catalogue, line = dataset.catalogue, None if method.by_rating else dataset.min_rating
        histories = dataset.histories(by_rating=method.by_rating).persist()
        training = Training.of(histories, len(catalogue), run.engine, by_rating=method.by_rating)
        counts = training.statistics
        _record(counts, method, line, run.summary)
        weights, index = fitting.fit(training, method), ItemIndex(catalogue, counts.popularity)
    return Fitted(method, weights, index, histories, counts.user_type, columns, line, ignore_case)


def _record(counts: Statistics, method: Method, min_rating: float | None, summary: Summary) -> None:
    if not (likes := int(counts.popularity.sum())):
        raise InputError(f"No rating reaches min_rating={min_rating:g}.\nLower it.")
    summary.leave_out({"repeated pairs": summary.rows_kept - counts.pairs})
    summary.counts |= {"users": counts.users, "items": len(counts.popularity), "likes": likes}
    summary.settings |= method.settings
    if min_rating is not None:
        summary.counts["seen but not liked"] = counts.pairs - likes
        summary.settings["min_rating"] = min_rating


def to_contents(fitted: Fitted) -> Contents:
    """What to save. Histories and unpruned weights are written from where they are."""
    items = fitted.index.catalogue.to_table().with_columns(popularity=fitted.index.popularity)
    values = {
        "method": asdict(fitted.method),
        "columns": fitted.columns,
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
    index = ItemIndex(Catalogue.from_table(items), items["popularity"].to_numpy())

    weights: Weights
    if method.by_rating:
        parts = saved.tables("weights", engine).map(partial(_weights, saved, width))
        weights = PartitionedWeights.of(parts, engine)
    else:
        weights = BroadcastWeights(_weights(saved, width, saved.table("weights")))
    histories = saved.tables("histories", engine).map(partial(_histories, saved, width)).persist()
    user_type, *others = histories.map(lambda block: block.users.dtype).collect()
    saved.require(all(other == user_type for other in others), "its users are of several types")

    columns = ColumnParams.of(saved.value("columns", Columns)).present()
    reading = columns, saved.value("min_rating", float | None), saved.value("ignore_case", bool)
    return Fitted(method, weights, index, histories, user_type, *reading)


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
