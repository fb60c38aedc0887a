"""Finds the histories of the users who are asked for, wherever they are."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework.engine import Engine
from orework.errors import ParameterError
from orework.orders.catalogue import as_text
from orework.recommender.algorithm.product import NO_BAN
from orework.recommender.algorithm.weights import Request, Scored
from orework.recommender.dataset.histories import NO_HISTORY, Histories, Query
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.model.state import Fitted
from orework.tables import steps


def quick_list(fitted: Fitted, user: object, request: Request) -> pl.DataFrame | None:
    """One user's list by the shortest way, or None if it takes `lists_for` to make it."""
    if type(user) is not str:
        if type(user) is not int and not isinstance(user, np.integer):
            return None
        user = str(user) if type(fitted.user_type) is pl.String else user
    if (weights := fitted.quick_weights(request)) is None:
        return None
    serve = partial(fitted.index.one_list, weights, request, user)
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
    index, weights = fitted.index, fitted.scoring
    reasons = fitted.reasons(request)

    def numbered_lists(scored: Scored) -> tuple[pl.Series, pl.DataFrame]:
        return scored.query.tags, index.recommendations(request, reasons, scored)

    queries = fitted.histories.map(lambda block: block.among(wanted))
    answers = weights.score(queries, request, engine).map(numbered_lists).collect()
    is_unknown = np.ones(len(wanted), np.bool_)
    is_unknown[pl.concat(places for places, _ in answers).to_numpy()] = False
    unknown = pl.Series("user", np.flatnonzero(is_unknown))
    query = Query(NO_HISTORY, np.zeros(len(unknown), np.int64), unknown)
    no_scores = Matrix(np.zeros(len(unknown) + 1, np.int64), NO_BAN.columns)
    answers.append(numbered_lists(Scored(query, no_scores)))
    table = steps.concat([lists for _, lists in answers]).sort("user", maintain_order=True)
    return table.with_columns(user=wanted.gather(table["user"])), len(unknown)


def history_of(fitted: Fitted, user: pl.Series) -> Histories | None:
    """One user's history, on the driver, or None if the user is unknown."""

    def find(block: Histories) -> Histories | None:
        rows = block.among(user).rows
        return block.part(slice(rows[0], rows[0] + 1)) if len(rows) else None

    return next(filter(None, fitted.histories.map(find).collect()), None)


def best_users(fitted: Fitted, request: Request, n: int, engine: Engine) -> pl.DataFrame:
    """The n users with the best positive scores for the one item that the request allows."""

    def best_of(table: pl.DataFrame) -> pl.DataFrame:
        positive = table.filter(pl.col("score") > 0)
        return positive.sort("score", descending=True, maintain_order=True).head(n)

    def scores(scored: Scored) -> pl.DataFrame:
        users = scored.query.tags.filter(scored.best.lengths > 0)
        return best_of(pl.DataFrame({"user": users, "score": scored.best.values}))

    scored = fitted.scoring.score(fitted.histories.map(Histories.everyone), request, engine)
    # Blocks are in the order of the users' ids, so a tie goes to the smaller.
    table = best_of(steps.concat(scored.map(scores).collect()))
    return table.select("user", pl.int_range(1, pl.len() + 1).alias("rank"), "score")
