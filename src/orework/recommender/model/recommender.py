"""`Recommender`: the questions that a fitted model answers."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self, Unpack, cast

import numpy as np
import polars as pl

from orework import checks, memory
from orework.engine import Blocks, EngineChoice, choose_engine
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.orders.catalogue import Ids
from orework.orders.dataset import Orders
from orework.plain_text import counted
from orework.public import public
from orework.recommender.algorithm.product import column_factors
from orework.recommender.algorithm.serving import BYTES_PER_ROW
from orework.recommender.algorithm.weights import FEWER_ROWS, Request
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import NO_HISTORY, Histories, Query
from orework.recommender.dataset.reading import History
from orework.recommender.model import accuracy, carts, saving
from orework.recommender.model import users as by_id
from orework.recommender.model.state import Fitted
from orework.recommender.params import ApplyParams, ColumnParams
from orework.recommender.result import (
    Answer,
    Audience,
    Evaluation,
    Explanation,
    Neighbors,
    Recommendations,
)
from orework.results.models import Contents, Model, SavedModel
from orework.summary import Summary
from orework.tables import steps
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.reports.story import Story


class Recommender(Answer, Model):
    """Weights between items, and the histories of the users that they were fitted to.

    `.table` has every item's neighbours, as `similar` gives them.
    """

    KIND = "recommender"

    def __init__(self, fitted: Fitted, run: Run) -> None:
        # The rows of a `Result` are made on first use: most models are only ever asked for lists.
        self._fitted, self._run = fitted, run

    def recommend(
        self,
        users: Ids | None = None,
        *,
        n: int = 10,
        only: Ids | None = None,
        exclude: Ids | None = None,
        include_seen: bool = False,
        reasons: bool = False,
    ) -> Recommendations:
        """The best n items for each user. Short lists and unknown users get popular items.

        Args:
            users: One id or many, whose order the rows keep. By default all users, by id.
            n: The length of each list, if that many items are eligible.
            only: The only items to offer, by id or label.
            exclude: Items never to offer.
            include_seen: Also offer the items that a user has.
            reasons: Add the owned item that counts most for each offer.
        """
        request = self._fitted.index.request(n, only, exclude, include_seen, reasons)
        lists = self._own_lists(users, request, self._new_run(n=n))
        lists._model, lists._request = self, request
        return lists

    @public(ApplyParams)
    def recommend_for(
        self,
        history: "History | Orders",
        *,
        user: str | None = None,
        item: str | None = None,
        rating: str | None = None,
        time: str | None = None,
        quantity: str | None = None,
        n: int = 10,
        only: Ids | None = None,
        exclude: Ids | None = None,
        include_seen: bool = False,
        reasons: bool = False,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> Recommendations:
        """Like `recommend`, from these histories. Items that the model lacks are skipped.

        Only these rows lead to offers, but a user whom the model knows is not offered what the fit
        saw either.

        Args:
            history: `Orders`, or rows whose columns need naming only if they differ from the fit's.
                Or one user's list of items, or mapping of items to ratings; that user gets the
                id 0. Items may be given by their labels.

        Examples:
            >>> from orework import fit_recommender
            >>> model = fit_recommender({"user": [1, 1, 2], "item": ["jam", "tea", "oats"]})
            >>> model.recommend_for(["tea"]).table["item", "source"].rows()
            [('jam', 'model'), ('oats', 'popular')]
        """
        if isinstance(history, Orders):
            history = history.for_call(
                ColumnParams.of(locals()).present() | reading, engine, threads
            )
            run = history.run
            run.inputs += self._run.inputs
            run.id_forms = self._run.id_forms | run.id_forms
        else:
            run = self._run.follow_up(history, engine, threads)
        fitted = self._fitted
        request = fitted.index.request(n, only, exclude, include_seen, reasons)
        run.summary.settings["n"] = n
        is_plain = not (user or item or rating or time or quantity or reading)
        table = carts.quick_list(fitted, history, request, run.summary) if is_plain else None
        if table is not None:
            return Recommendations.of(table, run)
        with run.summary.phase("read"):
            given = ColumnParams.of(locals()).present()
            histories, has_users = carts.read_histories(fitted, history, given, run, reading)
            users = histories.map(lambda block: len(block.users)).reduce(sum)
            if has_users and fitted.bans_earlier and not include_seen:
                engines, size = (self._run.engine, run.engine), self.summary.rows_read
                histories = carts.with_earlier_items(fitted, histories, *engines, size)
        with run.summary.phase("recommend"):
            return self._lists(histories, users, request, run)

    apply = recommend_for

    def similar(
        self,
        items: Ids | None = None,
        *,
        n: int = 10,
        only: Ids | None = None,
        exclude: Ids | None = None,
    ) -> Neighbors:
        """The n items that each item points to most. An unknown item gets a warning and no rows.

        Args:
            items: One or many, by id or label, whose order the rows keep. By default all, by id.
            n: The most neighbours for an item.
            only: The only neighbours to list.
            exclude: Neighbours never to list.
        """
        index, run = self._fitted.index, self._new_run(n=n)
        request, engine = index.request(n, only, exclude), run.engine
        catalogue = index.catalogue
        codes = np.arange(len(catalogue)) if items is None else catalogue.find("items", items)
        with run.summary.phase("similar"):
            ranges = np.array_split(codes, engine.shard_count(8 * request.n * len(codes)))
            queries = engine.spread(ranges).map(
                lambda part: Query(matrices.one_each(part), np.arange(len(part)), None)
            )
            scored = self._fitted.weights.score(queries, request, engine)
            tables = scored.map(index.neighbors).persist()
            return Neighbors(tables, steps.count_rows(tables), run)

    def explain(self, user: "str | int | History", item: str | int) -> Explanation:
        """The owned items that make up the score of an item.

        Args:
            user: A user's id, or a cart as `recommend_for` takes it.
            item: The item, by id or label.
        """
        fitted, (code, name, request) = self._fitted, self._one_item(item)
        run, is_cart = self._new_run(explain=name), not checks.is_single(user)
        if is_cart:
            history = carts.one_history(fitted, cast(History, user), run)
        else:
            found = by_id.history_of(fitted, by_id.user_ids(fitted, [user]))
            run.summary.counts["unknown users"] = int(found is None)
            history = found or Histories(pl.Series("user", [0]), NO_HISTORY)
        query = history.item_by_item(code)
        scored = fitted.scoring.score(run.engine.spread([query]), request, run.engine)
        explanation = Explanation.of(scored.map(fitted.index.contributions).collect()[0], run)
        explanation._item = name
        if not is_cart:
            explanation._subject = f"user {user!r}"
        return explanation

    def audience(self, item: str | int, n: int = 100, *, include_seen: bool = False) -> Audience:
        """The n users to whom an item is best offered: those with the highest scores for it.

        Args:
            item: The item, by id or label.
            n: The most users to list. Those with nothing that points to the item are left out.
            include_seen: Also list users who have the item.
        """
        _, name, request = self._one_item(item)
        run = self._new_run(audience=name, n=(n := checks.whole_number("n", n)))
        with run.summary.phase("audience"):
            request = request._replace(include_seen=include_seen)
            audience = Audience.of(by_id.best_users(self._fitted, request, n, run.engine), run)
        audience._item = name
        return audience

    @property
    def headline(self) -> str:
        users, items = (counted(self.summary.counts[f"{noun}s"], noun) for noun in ("user", "item"))
        trends = " and recent trends" if self._fitted.recency else ""
        return f"A recommender for {users} and {items}, by {self._fitted.method}{trends}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The nearest neighbour of each of the most popular items."""
        index = self._fitted.index
        return self.similar(index.catalogue.vocabulary.ids[index.popular[:rows]], n=1).table

    @cached_property
    def _tables(self) -> Tables:  # type: ignore[override]
        return self.similar(n=len(self._fitted.index.catalogue))._tables

    @cached_property
    def _rows(self) -> int:  # type: ignore[override]
        return self._fitted.weights.parts.map(matrices.count_off_diagonal).reduce(sum)

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.recommender import charts

        return charts.of_model(self, show_customers)

    def __bool__(self) -> bool:
        return True

    def _contents(self) -> Contents:
        return saving.to_contents(self._fitted)

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        saved.require({"users", "items"} <= run.summary.counts.keys(), "its summary lacks counts")
        return cls(saving.from_saved(saved, run.engine), run)

    def _new_run(self, **settings: object) -> Run:
        engine = self._run.engine
        return replace(self._run, summary=Summary(settings={"engine": engine.name, **settings}))

    def _one_item(self, item: str | int) -> tuple[int, object, Request]:
        """An item's code, its name, and a request for its score alone."""
        catalogue = self._fitted.index.catalogue
        codes = catalogue.find("item", [item], must_exist=True)
        if len(codes) != 1:
            raise ParameterError(f"{item!r} names {len(codes)} items.\nGive the id of one.")
        request = Request(1, column_factors(np.arange(len(catalogue)) == codes[0]), True)
        return int(codes[0]), catalogue.columns(codes)[-1].item(), request

    def _test(self, n: int, include_seen: bool) -> Evaluation:
        """An evaluation of the model's method on a sample of its own users, for a report."""
        run = Run(choose_engine("local", self._run.engine.threads.count))
        trial, method, share = accuracy.own_trial(self._fitted, n, run.engine)
        found = Evaluation.of_trial(trial, [method], include_seen, 0, run)
        found._share = share
        return found

    def _own_lists(self, users: Ids | None, request: Request, run: Run) -> Recommendations:
        fitted = self._fitted
        if users is None:
            with run.summary.phase("recommend"):
                return self._lists(fitted.histories, self.summary.counts["users"], request, run)
        users = checks.as_list(users)
        if len(users) == 1 and (table := by_id.quick_list(fitted, users[0], request)) is not None:
            return Recommendations.of(table, run)
        with run.summary.phase("recommend"):
            wanted = by_id.user_ids(fitted, users)
            table, unknown = by_id.lists_for(fitted, wanted, request, run.engine)
        run.summary.counts |= {"users served": len(wanted), "unknown users": unknown}
        return Recommendations.of(table, run)

    def _lists(
        self, histories: Blocks[Histories], users: int, request: Request, run: Run
    ) -> Recommendations:
        size = users * request.n * BYTES_PER_ROW
        memory.require(size // run.engine.shard_count(size), "The result", FEWER_ROWS)
        queries = histories.flat_map(
            lambda block: map(Histories.everyone, block.in_runs(request.n))
        )
        fitted = self._fitted
        as_rows = partial(fitted.index.recommendations, request, fitted.reasons(request))
        tables = fitted.scoring.score(queries, request, run.engine).map(as_rows).persist()
        return Recommendations(tables, steps.count_rows(tables), run)
