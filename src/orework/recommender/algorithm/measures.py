"""Measures a method's lists against the items that were held out."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from orework.engine import Blocks, Engine, Threads
from orework.kernels.arrays import Flags, Floats, Ints
from orework.recommender.algorithm import fitting
from orework.recommender.algorithm.product import column_factors
from orework.recommender.algorithm.serving import ItemIndex
from orework.recommender.algorithm.splitting import BUCKETS, Fold
from orework.recommender.algorithm.training import Training
from orework.recommender.algorithm.weights import BroadcastWeights, Request, Scored, Weights
from orework.recommender.dataset import matrices
from orework.recommender.dataset.encoding import Dataset
from orework.recommender.dataset.histories import Query
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.params import Method


class Totals(NamedTuple):
    """Sums over the users with a test item. `ndcg` has one for each bucket of users."""

    users: int
    hits: int
    recall: float
    ndcg: Floats
    is_offered: Flags

    @property
    def mean_ndcg(self) -> float:
        return float(self.ndcg.sum()) / self.users


@dataclass(frozen=True)
class Trial:
    """A split of a dataset, on which any number of methods can be fitted and measured."""

    dataset: Dataset
    folds: Blocks[Fold]
    n: int
    engine: Engine

    @cached_property
    def test_users(self) -> int:
        """The number of users with a liked item among those held out."""
        counts = self.folds.map(lambda fold: int(np.count_nonzero(fold.answers.liked.lengths)))
        return counts.reduce(sum)

    @cached_property
    def is_known(self) -> Flags:
        """Which items are in the training rows. No method can offer the others."""
        width = len(self.dataset.catalogue)
        counts = self.folds.map(lambda fold: np.bincount(fold.train.seen.columns, minlength=width))
        return np.greater(counts.reduce(partial(np.sum, axis=0)), 0)

    @property
    def training_part(self) -> Dataset:
        """The dataset without what was held out."""
        return replace(self.dataset, blocks=self.folds.map(lambda fold: fold.train))

    def measure(self, method: Method) -> Totals:
        """Fit a method to the training rows, and measure its lists."""
        training = self._prepare(by_rating=True) if method.by_rating else self._likes
        return self._measure(fitting.fit(training, method), training, method.by_rating)

    def measure_popularity(self) -> Totals:
        """Measure lists of the most liked items that each user does not have."""
        width = len(self.dataset.catalogue)
        nothing = Matrix(np.zeros(width + 1, np.int64), np.empty(0, matrices.column_type(width)))
        return self._measure(BroadcastWeights(nothing), self._likes, False)

    @cached_property
    def _likes(self) -> Training:
        return self._prepare(by_rating=False).persisted()

    def _prepare(self, *, by_rating: bool) -> Training:
        histories = self.training_part.histories(by_rating=by_rating)
        return Training.of(histories, len(self.dataset.catalogue), self.engine, by_rating=by_rating)

    def _measure(self, weights: Weights, training: Training, by_rating: bool) -> Totals:
        index = ItemIndex(self.dataset.catalogue, training.statistics.popularity)
        request = Request(min(self.n, training.width), column_factors(self.is_known))
        queries = self.folds.map(partial(_query, self.dataset.min_rating, by_rating))
        scored = weights.score(queries, request, self.engine)
        return scored.map(partial(_totals, index, request, self.engine.threads)).reduce(_add)


def _query(min_rating: float | None, by_rating: bool, fold: Fold) -> Query:
    seen = fold.train.histories(min_rating, by_rating=by_rating).seen
    return Query(seen, np.flatnonzero(fold.answers.liked.lengths), fold.answers)


def _totals(index: ItemIndex, request: Request, threads: Threads, scored: Scored) -> Totals:
    (liked, buckets), users, width = scored.query.tags, scored.query.rows, len(index.popularity)
    lists = index.filled(request, scored)
    rows = matrices.row_of_each(lists)
    wanted = matrices.row_of_each(liked).astype(np.int64) * width + liked.columns
    hits = _found_in(wanted, users[rows] * width + lists.columns, threads)
    rows, ranks = rows[hits], hits - lists.offsets[rows[hits]]

    gains, tests = 1 / np.log2(np.arange(request.n) + 2), liked.lengths[users[rows]]
    ideals = np.cumsum(gains)[np.minimum(tests, request.n) - 1]
    ndcg = np.bincount(buckets[users[rows]], gains[ranks] / ideals, BUCKETS).astype(np.float64)
    is_offered = np.bincount(lists.columns, minlength=width) > 0
    return Totals(len(users), len(hits), float(np.sum(1 / tests)), ndcg, is_offered)


def _found_in(ascending: Ints, values: Ints, threads: Threads) -> Ints:
    """The positions of the values that are among the ascending ones."""
    padded = np.append(ascending, -1)

    def find(part: slice) -> Flags:
        return np.asarray(padded.take(ascending.searchsorted(values[part])) == values[part])

    parts = threads.slices(len(values), least=50_000, most=1_000_000)
    return np.flatnonzero(np.concatenate(threads.map(find, parts)))


def _add(parts: list[Totals]) -> Totals:
    # For flags, a sum is an "or".
    return Totals(*(sum(column[1:], column[0]) for column in zip(*parts, strict=True)))
