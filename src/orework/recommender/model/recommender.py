"""`Recommender`: the questions that a fitted model answers."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
import polars as pl

from orework import checks, memory
from orework.engine import Blocks, EngineChoice
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.orders.catalogue import Ids
from orework.plain_text import counted
from orework.public import public
from orework.recommender.algorithm.product import column_factors
from orework.recommender.algorithm.serving import BYTES_PER_ROW
from orework.recommender.algorithm.weights import FEWER_ROWS, Request
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import NO_ITEMS, Histories, Query
from orework.recommender.dataset.reading import (
    History,
)
from orework.recommender.model import state
from orework.recommender.model import users as by_id
from orework.recommender.model.state import Fitted
from orework.recommender.params import ApplyParams, ColumnParams
from orework.recommender.result import Answer, Explanation, Neighbors, Recommendations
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
    ) -> Recommendations:
        """The best n items for each user. Short lists and unknown users get popular items.

        Args:
            users: One id or many, whose order the rows keep. By default all users, by id.
            n: The length of each list, if that many items are eligible.
            only: The only items to offer, by id or label.
            exclude: Items never to offer.
            include_seen: Also offer the items that a user has.
        """
        request = self._fitted.index.request(n, only, exclude, include_seen)
        lists = self._own_lists(users, request, self._new_run(n=n))
        lists._model = self
        return lists

    @public(ApplyParams)
    def recommend_for(
        self,
        history: History,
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
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> Recommendations:
        """Like `recommend`, from these histories alone. Items that the model lacks are skipped.

        Args:
            history: Rows as `fit_recommender` takes them, whose columns need naming only if they
                differ from the fit's. Or one user's list of items, or mapping of items to ratings;
                that user gets the id 0.

        Examples:
            >>> from orework import fit_recommender
            >>> model = fit_recommender({"user": [1, 1, 2], "item": ["jam", "tea", "oats"]})
            >>> model.recommend_for(["tea"]).table["item", "source"].rows()
            [('jam', 'model'), ('oats', 'popular')]
        """
        fitted, run = self._fitted, self._run.follow_up(history, engine, threads)
        request = fitted.index.request(n, only, exclude, include_seen)
        run.summary.settings["n"] = n
        with run.summary.phase("read"):
            given = ColumnParams.of(locals()).present()
            histories = by_id.new_histories(fitted, history, given, run, reading).persist()
            users = histories.map(lambda block: len(block.users)).reduce(sum)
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

    def explain(self, user: str | int, item: str | int) -> Explanation:
        """The items that a user has which make up the score of an item, given by id or label."""
        fitted, catalogue = self._fitted, self._fitted.index.catalogue
        codes = catalogue.find("item", [item], must_exist=True)
        if len(codes) != 1:
            raise ParameterError(f"{item!r} names {len(codes)} items.\nGive the id of one.")
        run = self._new_run(explain=[user, catalogue.columns(codes)[-1].item()])
        request = Request(1, column_factors(np.arange(len(catalogue)) == codes[0]), True)
        owned = by_id.items_of(fitted, by_id.user_ids(fitted, [user]))
        run.summary.counts["unknown users"] = int(owned is None)
        scored = fitted.weights.score(run.engine.spread([owned or NO_ITEMS]), request, run.engine)
        [table] = scored.map(fitted.index.contributions).collect()
        return Explanation.of(table, run)

    @property
    def headline(self) -> str:
        users, items = (counted(self.summary.counts[f"{noun}s"], noun) for noun in ("user", "item"))
        return f"A recommender for {users} and {items}, by {self._fitted.method}."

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

        return charts.of_model(self)

    def __bool__(self) -> bool:
        return True

    def _contents(self) -> Contents:
        return state.to_contents(self._fitted)

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        saved.require({"users", "items"} <= run.summary.counts.keys(), "its summary lacks counts")
        return cls(state.from_saved(saved, run.engine), run)

    def _new_run(self, **settings: Any) -> Run:
        engine = self._run.engine
        return Run(engine, Summary(settings={"engine": engine.name, **settings}), self._run.inputs)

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
        scored = self._fitted.weights.score(queries, request, run.engine)
        tables = scored.map(partial(self._fitted.index.recommendations, request)).persist()
        return Recommendations(tables, steps.count_rows(tables), run)
