"""Finds the histories of the users who are asked for, wherever they are."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.orders.catalogue import as_text
from orework.recommender.algorithm.product import NO_BAN
from orework.recommender.algorithm.weights import BroadcastWeights, Request, Scored
from orework.recommender.dataset import matrices
from orework.recommender.dataset.encoding import Dataset, encode_ratings
from orework.recommender.dataset.histories import Histories, Query
from orework.recommender.dataset.reading import Columns, History, is_empty, read_history
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.model.state import Fitted
from orework.tables import steps

_NO_HISTORY = Matrix(np.zeros(2, np.int64), NO_BAN.columns)


def quick_list(fitted: Fitted, user: object, request: Request) -> pl.DataFrame | None:
    """One user's list by the shortest way, or None if it takes `lists_for` to make it."""
    if type(user) is not str:
        if type(user) is not int and not isinstance(user, np.integer):
            return None
        user = str(user) if type(fitted.user_type) is pl.String else user
    if type(fitted.weights) is not BroadcastWeights:
        return None
    serve = partial(fitted.index.one_list, fitted.weights.matrix, request, user)
    for table in fitted.histories.map(serve).collect():
        if table is not None:
            return table
    return None


def user_ids(fitted: Fitted, users: list[Any]) -> pl.Series:
    """Distinct ids of the model's type, or as text if some cannot have that type."""
    texts = as_text("users", users, ignore_case=fitted.ignore_case).alias("user")
    if texts.has_nulls():
        raise ParameterError(f"A user's id is blank: {users[texts.is_null().arg_true()[0]]!r}.")
    texts = texts.unique(maintain_order=True)
    if fitted.user_type.is_integer():
        typed = texts.cast(fitted.user_type, strict=False)
    elif fitted.user_type == pl.Date:
        typed = texts.str.to_date("%F", strict=False)
    elif fitted.user_type == pl.Boolean:
        typed = texts == "true"
    else:
        return texts
    return typed if typed.cast(pl.String).equals(texts) else texts


def lists_for(
    fitted: Fitted, wanted: pl.Series, request: Request, engine: Engine
) -> tuple[pl.DataFrame, int]:
    """These users' lists in their order, and the number of them who are unknown."""
    index = fitted.index

    def numbered_lists(scored: Scored) -> tuple[pl.Series, pl.DataFrame]:
        return scored.query.tags, index.recommendations(request, scored)

    queries = fitted.histories.map(lambda block: block.among(wanted))
    answers = fitted.weights.score(queries, request, engine).map(numbered_lists).collect()
    is_unknown = np.ones(len(wanted), np.bool_)
    is_unknown[pl.concat(places for places, _ in answers).to_numpy()] = False
    unknown = pl.Series("user", np.flatnonzero(is_unknown))
    query = Query(_NO_HISTORY, np.zeros(len(unknown), np.int64), unknown)
    no_scores = Matrix(np.zeros(len(unknown) + 1, np.int64), NO_BAN.columns)
    answers.append(numbered_lists(Scored(query, no_scores)))
    table = steps.concat([lists for _, lists in answers]).sort("user", maintain_order=True)
    return table.with_columns(user=wanted.gather(table["user"])), len(unknown)


def new_histories(
    fitted: Fitted, history: History, given: Columns, run: Run, reading: Reading
) -> Blocks[Histories]:
    """New users' histories, read as the fit's were, without the items that the model lacks."""
    if is_empty(history):
        return run.engine.spread([Histories(pl.Series("user", [0]), _NO_HISTORY)])
    if fitted.ignore_case:
        reading = {**reading, "ignore_case": True}
    tables = read_history(history, fitted.columns, given, run, reading)
    catalogue = fitted.index.catalogue
    width = len(catalogue)
    blocks = encode_ratings(tables, run, None, catalogue).blocks
    known = blocks.map(lambda block: block.only(block.seen.columns < width))
    return Dataset(known, catalogue, fitted.min_rating).histories(by_rating=fitted.method.by_rating)


def items_of(fitted: Fitted, user: pl.Series) -> Query | None:
    """A query with a row for each item that one user has, or None if the user is unknown."""
    return next(filter(None, fitted.histories.map(partial(_entries_of, user)).collect()), None)


def _entries_of(user: pl.Series, block: Histories) -> Query | None:
    if not len(rows := block.among(user).rows):
        return None
    _, items, values = matrices.rows_of(block.seen, slice(rows[0], rows[0] + 1))
    return Query(Matrix(np.arange(len(items) + 1), items, values), np.arange(len(items)), None)
