"""`fit_recommender` and its model."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self, Unpack

import numpy as np
import polars as pl

from orework import checks, memory
from orework.engine import Blocks, EngineChoice
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.io.read import Data
from orework.orders.catalogue import Ids
from orework.plain_text import counted
from orework.public import public
from orework.recommender import fitting, matrices, storing
from orework.recommender import users as by_id
from orework.recommender.histories import NO_ITEMS, Histories, Query
from orework.recommender.intake import read_dataset, record_census
from orework.recommender.methods import choose_methods
from orework.recommender.product import column_factors
from orework.recommender.reading import (
    Columns,
    History,
    Labels,
)
from orework.recommender.results import Answer, Explanation, Neighbors, Recommendations
from orework.recommender.serving import BYTES_PER_ROW, Shelf
from orework.recommender.storing import Fitted
from orework.recommender.training import Training
from orework.recommender.tuning import choose_method
from orework.recommender.weights import FEWER_ROWS, Request
from orework.results.models import Contents, Model, SavedModel
from orework.summary import Summary
from orework.tables import steps
from orework.tables.steps import Tables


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
        request = self._fitted.shelf.request(n, only, exclude, include_seen)
        lists = self._own_lists(users, request, self._new_run(n=n))
        lists._model = self
        return lists

    @public()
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
            >>> model = fit_recommender({"user": [1, 1, 2], "item": ["jam", "tea", "oats"]})
            >>> model.recommend_for(["tea"]).table["item", "source"].rows()
            [('jam', 'model'), ('oats', 'popular')]
        """
        fitted, run = self._fitted, self._run.follow_up(history, engine, threads)
        request = fitted.shelf.request(n, only, exclude, include_seen)
        run.summary.settings["n"] = n
        with run.summary.phase("read"):
            given = Columns(user, item, rating, time, quantity)
            histories = by_id.newcomers(fitted, history, given, run, reading).persist()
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
        shelf, run = self._fitted.shelf, self._new_run(n=n)
        request, engine = shelf.request(n, only, exclude), run.engine
        catalogue = shelf.catalogue
        codes = np.arange(len(catalogue)) if items is None else catalogue.find("items", items)
        with run.summary.phase("similar"):
            ranges = np.array_split(codes, engine.shard_count(8 * request.n * len(codes)))
            queries = engine.spread(ranges).map(
                lambda part: Query(matrices.one_each(part), np.arange(len(part)), None)
            )
            scored = self._fitted.weights.score(queries, request, engine)
            tables = scored.map(shelf.neighbors).persist()
            return Neighbors(tables, steps.count_rows(tables), run)

    def explain(self, user: str | int, item: str | int) -> Explanation:
        """The items that a user has which make up the score of an item, given by id or label."""
        fitted, catalogue = self._fitted, self._fitted.shelf.catalogue
        codes = catalogue.find("item", [item], must_exist=True)
        if len(codes) != 1:
            raise ParameterError(f"{item!r} names {len(codes)} items.\nGive the id of one.")
        run = self._new_run(explain=[user, catalogue.columns(codes)[-1].item()])
        request = Request(1, column_factors(np.arange(len(catalogue)) == codes[0]), True)
        owned = by_id.items_of(fitted, by_id.user_ids(fitted, [user]))
        run.summary.counts["unknown users"] = int(owned is None)
        scored = fitted.weights.score(run.engine.spread([owned or NO_ITEMS]), request, run.engine)
        [table] = scored.map(fitted.shelf.contributions).collect()
        return Explanation.of(table, run)

    @property
    def headline(self) -> str:
        users, items = (counted(self.summary.counts[f"{noun}s"], noun) for noun in ("user", "item"))
        return f"A recommender for {users} and {items}, by {self._fitted.method}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The nearest neighbour of each of the most popular items."""
        shelf = self._fitted.shelf
        return self.similar(shelf.catalogue.vocabulary.ids[shelf.popular[:rows]], n=1).table

    @cached_property
    def _tables(self) -> Tables:  # type: ignore[override]
        return self.similar(n=len(self._fitted.shelf.catalogue))._tables

    @cached_property
    def _rows(self) -> int:  # type: ignore[override]
        return self._fitted.weights.parts.map(matrices.count_off_diagonal).reduce(sum)

    def __bool__(self) -> bool:
        return True

    def _contents(self) -> Contents:
        return storing.to_contents(self._fitted)

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        saved.require({"users", "items"} <= run.summary.counts.keys(), "its summary lacks counts")
        return cls(storing.from_saved(saved, run.engine), run)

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
        tables = scored.map(partial(self._fitted.shelf.recommendations, request)).persist()
        return Recommendations(tables, steps.count_rows(tables), run)


@public()
def fit_recommender(
    data: Data,
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    min_rating: float | None = None,
    labels: "Labels | None" = None,
    label: str | None = None,
    method: str = "rp3beta",
    neighbors: int = 100,
    prune: str | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    power: float | None = None,
    discount: float | None = None,
    shrink: float | None = None,
    regularization: float | None = None,
    seed: int = 0,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Recommender:
    """Learn which items lead to which, from the items that users have.

    Args:
        data: Rows of user and item. Of repeated pairs the latest counts, or else the best rated.
        user: The column of users. With no header, the first column.
        item: The column of items. With no header, the second, and a third is the rating.
        rating: A column of ratings. The lower half of a scale counts as seen but not liked.
        time: A column that says when.
        quantity: A column of quantities. Lines of zero or less are returns, and are left out.
        min_rating: The least rating that is a like.
        labels: A table of items and their names, or a mapping.
        label: The column of names in `labels`, by default its second; or else in `data`.
        method: `rp3beta`, `cosine`, `jaccard`, `llr`, `ease`, `cooccurrence`, or `auto`, which
            tunes the method and its settings on a validation split.
        neighbors: The weights to keep for each item.
        prune: Whether they are kept for each `"owned"` item (the default) or each `"candidate"`.
        alpha: For `rp3beta`, how much less a user with many items counts. By default 1.
        beta: For `rp3beta`, how much less a popular candidate counts. By default 0.3.
        power: For `rp3beta`, a power of the weights. Above 1, near neighbours gain. By default 1.
        discount: For `rp3beta`, the share to take off for paths of two steps. By default 0.
        shrink: For `cosine`, a number added to the denominator. By default 0.
        regularization: For `ease`, how strongly weights are drawn to zero. By default 300.
        seed: Picks the validation split of `auto`, unless there is a `time`.
        engine: `"local"`, `"spark"` or a SparkSession. A Spark DataFrame implies Spark.
        threads: The threads for kernels. By default all cores, or on Spark those of a task.
        **reading: How to read a file, and `where=` to keep only some rows.

    Examples:
        >>> seen = pl.DataFrame({"who": [1, 1, 2], "sku": ["jam", "tea", "tea"]})
        >>> fit_recommender(seen, user="who", item="sku").recommend().table.rows()
        [(2, 'jam', 1, 1.0, 'model')]
    """
    [chosen] = choose_methods(
        [method],
        neighbors=neighbors,
        prune=prune,
        alpha=alpha,
        beta=beta,
        power=power,
        discount=discount,
        shrink=shrink,
        regularization=regularization,
    )
    seed = checks.whole_number("seed", seed, least=0)
    if chosen.by_rating and min_rating is not None:
        raise ParameterError("cooccurrence uses every rating as it is.\nLeave out min_rating=.")

    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        given = Columns(user, item, rating, time, quantity, label)
        columns, dataset = read_dataset(data, given, min_rating, labels, run, reading)
    if chosen.name == "auto":
        with run.summary.phase("tune"):
            dataset = replace(dataset, blocks=dataset.blocks.persist())
            chosen = choose_method(dataset, columns.time is not None, seed, run)
    with run.summary.phase("fit"):
        catalogue, line = dataset.catalogue, None if chosen.by_rating else dataset.min_rating
        histories = dataset.histories(by_rating=chosen.by_rating).persist()
        del dataset  # Its ratings and times are larger than the histories.
        training = Training.of(histories, len(catalogue), run.engine, by_rating=chosen.by_rating)
        record_census(training.census, chosen, line, run.summary)
        weights, shelf = fitting.fit(training, chosen), Shelf(catalogue, training.census.popularity)
    spelling = columns, line, bool(reading.get("ignore_case"))
    fitted = Fitted(chosen, weights, shelf, histories, training.census.user_type, *spelling)
    return Recommender(fitted, run)
