"""All that a recommender serves from, and how it is fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from orework.engine import Blocks, Threads
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.recommender.algorithm import fitting, tuning
from orework.recommender.algorithm.recency import Recency, filling_order, fit_recency
from orework.recommender.algorithm.serving import ItemIndex
from orework.recommender.algorithm.training import Statistics, Training
from orework.recommender.algorithm.weights import BroadcastWeights, Request, Weights
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Histories
from orework.recommender.dataset.ratings import Dataset, Ratings
from orework.recommender.dataset.reading import Columns
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.params import Method
from orework.summary import Summary

_MANY_REPEATS = 0.15


@dataclass(frozen=True)
class Fitted:
    """A recommender's state.

    Attributes:
        method: What made the weights.
        weights: W.
        recency: What time adds, if the model uses it.
        index: The items.
        histories: X, persisted, for the users of the fit.
        user_type: The type of their ids.
        min_rating: The least rating that is a like, or None if all are.
        columns: The columns of the fit, which new rows are expected to have too.
        ignore_case: Whether ids were put in lower case.
        bans_earlier: Whether `apply` leaves out what the fit saw of a user.
        timed_rows: The dataset if it has times, for a report's test. It is not saved.
        is_auto: Whether `auto` chose the method, for the same test. Nor is this.
    """

    method: Method
    weights: Weights
    recency: Recency | None
    index: ItemIndex
    histories: Blocks[Histories]
    user_type: pl.DataType
    min_rating: float | None
    columns: Columns
    ignore_case: bool
    bans_earlier: bool = True
    timed_rows: Dataset | None = None
    is_auto: bool = False

    @cached_property
    def scoring(self) -> Weights:
        """What histories are multiplied by: W, with any trends."""
        return self.weights if self.recency is None else self.recency.weights(self.weights)

    def quick_weights(self, request: Request) -> Matrix | None:
        """The same as one matrix, if one product with it answers the request."""
        needs_more = request.reasons or (request.include_seen and self.recency is not None)
        weights = self.scoring
        return weights.matrix if type(weights) is BroadcastWeights and not needs_more else None

    def reasons(self, request: Request) -> Matrix | None:
        """The same as one matrix, if the request asks for reasons."""
        if not request.reasons:
            return None
        if not isinstance(self.scoring, BroadcastWeights):
            raise ParameterError(
                "reasons=True needs weights that one machine holds, which cooccurrence lacks.\n"
                "Use another method, or explain one offer at a time."
            )
        return self.scoring.matrix


def fit_model(
    dataset: Dataset, method: Method, seed: int, columns: Columns, ignore_case: bool, run: Run
) -> Fitted:
    """Fit a method, and account for it in the run's summary."""
    engine, is_auto, learnt, recency = run.engine, method.name == "auto", None, None
    if is_auto or dataset.calendar:
        dataset = replace(dataset, blocks=dataset.blocks.persist())
    if is_auto:
        with run.summary.phase("tune"):
            method, learnt = tuning.choose(dataset, seed, run)
    with run.summary.phase("fit"):
        catalogue, least = dataset.catalogue, None if method.by_rating else dataset.min_rating
        if learnt is None:
            histories = dataset.histories(by_rating=method.by_rating).persist()
        else:
            recency = fit_recency(dataset, learnt, engine.threads)
            weigh = partial(_in_runs, partial(recency.histories, least), engine.threads)
            histories = dataset.blocks.map(weigh).persist()
        training = Training.of(histories, len(catalogue), engine, by_rating=method.by_rating)
        counts = training.statistics
        _record(counts, method, least, run.summary)
        _record_repeats(dataset, counts.pairs, recency, is_auto, "rating" in columns, run.summary)
        weights, popularity = fitting.fit(training, method), counts.popularity
        if is_auto:
            popularity = filling_order(dataset, learnt, popularity)
    served = method, weights, recency, ItemIndex(catalogue, popularity), histories, counts.user_type
    timed_rows = dataset if dataset.calendar else None
    return Fitted(*served, least, columns, ignore_case, timed_rows=timed_rows, is_auto=is_auto)


def _in_runs(weigh: Callable[[Ratings], Histories], threads: Threads, block: Ratings) -> Histories:
    runs = threads.map(weigh, [*block.in_runs()])
    repeats = np.concatenate([run.repeats for run in runs])
    return Histories(block.users, matrices.stacked([run.seen for run in runs]), repeats)


def _record(counts: Statistics, method: Method, min_rating: float | None, summary: Summary) -> None:
    if not (likes := int(counts.popularity.sum())):
        raise InputError(f"No rating reaches min_rating={min_rating:g}.\nLower it.")
    summary.counts |= {"users": counts.users, "items": len(counts.popularity), "likes": likes}
    summary.settings |= method.settings
    if min_rating is not None:
        summary.counts["seen but not liked"] = counts.pairs - likes
        summary.settings["min_rating"] = min_rating


def _record_repeats(
    dataset: Dataset,
    pairs: int,
    recency: Recency | None,
    is_auto: bool,
    is_rated: bool,
    summary: Summary,
) -> None:
    needs_orders = dataset.calendar and (recency or not is_rated)
    purchases = dataset.entry_count() if needs_orders else summary.rows_kept
    summary.leave_out({"repeated pairs": summary.rows_kept - (purchases if recency else pairs)})
    if recency and dataset.calendar:
        summary.settings["horizon"] = dataset.calendar.spell_length(recency.clock.horizon)
    if not is_rated and (share := 1 - pairs / purchases) >= _MANY_REPEATS:
        better = ", and ranks it best with time= and the default method"
        summary.counts["repeat purchases"] = purchases - pairs
        summary.notes.append(
            f"{share:.0%} of the purchases are repeats. Lists leave out what a user has bought;"
            f" include_seen=True offers that too{'' if is_auto and dataset.calendar else better}."
        )
