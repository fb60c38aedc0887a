"""What time adds to a model: faded histories, a trend for each item, and a score for each repeat.

A new item's score is (X W) times its trend, where X is faded. An item that the user has bought
is scored by a log-linear model instead. Both are odds of a purchase, raised to one power.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from orework.engine import Threads
from orework.kernels.arrays import Floats, Ints
from orework.recommender.algorithm.weights import BroadcastWeights, Weights
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Histories
from orework.recommender.dataset.ratings import Dataset, Ratings
from orework.recommender.kernels.matrix import Matrix, Singles

# Half-lives are in horizons.
_SALES_HALF_LIVES = (0.1, 1 / 3, 4 / 3, np.inf)
_HISTORY_HALF_LIFE = 4
_MOST_HALVINGS = 40
_MOST_LOG = 50
# Sums of multiples of this are exact, and so the same for any shards.
_UNIT = 2.0**-20

PAIR_FEATURES = 8


@dataclass(frozen=True)
class Clock:
    """How old a purchase is.

    Attributes:
        first: The earliest time, which also stands in for a missing one.
        now: The end of the training rows.
        horizon: How far ahead the model looks.
        is_dated: Whether these are seconds.
    """

    first: float
    now: float
    horizon: float
    is_dated: bool

    def ages(self, block: Ratings) -> Singles:
        """Each entry's age in horizons. With no times, or past `now`, it is zero."""
        if not len(block.times):
            return np.zeros(len(block.seen.columns), np.float32)
        ages: Floats = (self.now - block.times.clip(self.first, self.now)) / self.horizon
        return ages.astype(np.float32)


class Sales(NamedTuple):
    """Each item's faded `orders`, and those of `first`-time buyers: a row for each half-life."""

    orders: Floats
    first: Floats

    def trend_features(self) -> Floats:
        """A row for each item. What draws new buyers tells most about who else will buy it."""
        ones = np.ones(self.first.shape[1])
        return np.column_stack([ones, *np.log1p([*self.first, self.orders[1]])])

    def repeat_features(self) -> Floats:
        """A row for each item."""
        repeats = self.orders - self.first
        return np.log1p([*self.orders, repeats[1], repeats[3]]).T


class Coefficients(NamedTuple):
    """What validation learns.

    Attributes:
        horizon: How far ahead it looked.
        share: The share of the users that it saw, to which sales are scaled.
        trend: For `Sales.trend_features`.
        repeat: For `pair_features` and then `Sales.repeat_features`. Empty if nobody buys twice.
    """

    horizon: float
    share: float
    trend: Floats
    repeat: Floats


@dataclass(frozen=True)
class Recency:
    """The part of a model that depends on time.

    Attributes:
        clock: The ages of purchases.
        trends: What each item's score is multiplied by.
        item_logits: What each item adds to the logarithm of a repeat's score.
        pair_coefficients: For `pair_features`, which add the rest. Empty if there is no such model.
    """

    clock: Clock
    trends: Singles
    item_logits: Singles
    pair_coefficients: Floats

    @classmethod
    def of(cls, clock: Clock, sales: Sales, learnt: Coefficients) -> "Recency":
        """Apply what validation has learnt to these sales."""
        sales = Sales(sales.orders * learnt.share, sales.first * learnt.share)
        logs = _combined(sales.trend_features(), learnt.trend)
        trends = np.exp(logs.clip(-_MOST_LOG, _MOST_LOG)).astype(np.float32)
        of_pairs, of_items = np.split(learnt.repeat, [PAIR_FEATURES])
        logits = _combined(sales.repeat_features(), of_items).astype(np.float32)
        return cls(clock, trends, logits, of_pairs)

    def weights(self, plain: Weights) -> BroadcastWeights:
        """W with each candidate's column times its trend."""
        assert isinstance(plain, BroadcastWeights)
        matrix = plain.matrix
        return BroadcastWeights(matrix._replace(values=matrix.values * self.trends[matrix.columns]))

    def histories(self, min_rating: float | None, block: Ratings) -> Histories:
        """The faded rows of X, and the score of each repeat."""
        users, seen = (plain := block.histories(min_rating)).users, plain.seen
        weights = np.sqrt(_pair_sums(block, _faded(self.clock.ages(block), _HISTORY_HALF_LIFE)))
        faded = seen._replace(values=weights * seen.values if len(seen.values) else weights)
        if not len(self.pair_coefficients):
            return Histories(users, faded)
        logits = _combined(pair_features(block, self.clock), self.pair_coefficients)
        scores = np.exp((logits + self.item_logits[seen.columns]).clip(-_MOST_LOG, _MOST_LOG))
        scores *= user_scales(faded).repeat(seen.lengths) * (faded.values > 0)
        return Histories(users, faded, scores.astype(np.float32))


def user_scales(faded: Matrix) -> Floats:
    """How much greater each user's scores are than the odds that they stand for.

    Odds are for a user who does come back, and grow as the root of a history's size. Scores grow
    with its size, which makes them comparable between users, as an audience needs.
    """
    return np.sqrt(np.bincount(matrices.row_of_each(faded), faded.values, faded.row_count))


def fit_recency(dataset: Dataset, learnt: Coefficients, threads: Threads) -> Recency:
    """The trends and the model of repeats at the end of a dataset."""
    clock = clock_of(dataset, learnt.horizon)
    return Recency.of(clock, count_sales(dataset, clock, threads), learnt)


def clock_of(dataset: Dataset, horizon: float) -> Clock:
    """The clock that stands at the end of a dataset with times."""
    assert dataset.calendar is not None
    first, last, is_dated = dataset.calendar
    return Clock(first, last, horizon, is_dated)


def count_sales(dataset: Dataset, clock: Clock, threads: Threads) -> Sales:
    """The faded sales of every item."""
    count = partial(_count_sales, clock, dataset.min_rating, len(dataset.catalogue))
    parts = dataset.blocks.map(lambda block: np.sum(threads.map(count, [*block.in_runs()]), 0))
    return Sales(*parts.reduce(partial(np.sum, axis=0)))


def best_sellers(dataset: Dataset, length: float, popularity: Ints) -> Ints:
    """A key that orders the items by their buyers in the last `length`, and then in all."""
    assert dataset.calendar is not None
    start, least, width = dataset.calendar.last - length, dataset.min_rating, len(popularity)

    def count(block: Ratings) -> Ints:
        recent = block.only(block.times > start).latest().liked(least)
        return np.bincount(recent.seen.columns, minlength=width)

    buyers: Ints = dataset.blocks.map(count).reduce(partial(np.sum, axis=0))
    return buyers * (int(popularity.max()) + 1) + popularity


def filling_order(dataset: Dataset, learnt: Coefficients | None, popularity: Ints) -> Ints:
    """The key by which `auto` fills short lists: recent sales, if there are times."""
    if dataset.calendar is None:
        return popularity
    return best_sellers(dataset, learnt.horizon if learnt else dataset.calendar.month, popularity)


def pair_features(block: Ratings, clock: Clock) -> Singles:
    """For each pair: 1, its faded orders, the ages of its last and first, and its user's totals."""
    ages, pairs = clock.ages(block), block.latest()
    faded, rows = _faded(ages, 2), matrices.row_of_each(pairs.seen)
    orders, last = _pair_sums(block, faded), faded[block.pair_edges()[1:]]
    counts = [
        _pair_sums(block, _faded(ages, 0.5)) + 0.3,
        orders + 0.1,
        _pair_sums(block, np.ones_like(ages)),
    ]
    activity = [
        np.log1p(np.bincount(rows, each), dtype=np.float32)[rows] for each in (orders, last)
    ]
    since_first = np.log1p(ages[block.pair_edges()[:-1]])
    return np.array([np.ones_like(last), *np.log(counts), last, since_first, *activity]).T


def _count_sales(clock: Clock, min_rating: float | None, width: int, block: Ratings) -> Floats:
    block = block.liked(min_rating)
    # An item's first-time orders are counted in one cell, and its repeats in the next.
    cells, ages = (
        2 * block.seen.columns.astype(np.intp) + ~block.pair_edges()[:-1],
        clock.ages(block),
    )
    units = (np.rint(_faded(ages, half_life) / _UNIT) for half_life in _SALES_HALF_LIVES)
    sums = np.array([np.bincount(cells, each, 2 * width) for each in units]) * _UNIT
    return np.array([sums[:, ::2] + sums[:, 1::2], sums[:, ::2]])


def _faded(ages: Singles, half_life: float) -> Singles:
    halvings = np.minimum(ages / np.float32(half_life), _MOST_HALVINGS)
    weights: Singles = np.exp(halvings * np.float32(-np.log(2)))
    return weights


def _pair_sums(block: Ratings, values: Singles) -> Singles:
    starts = block.pair_edges()[:-1]
    return values if starts.all() else np.add.reduceat(values, np.flatnonzero(starts))


def _combined(features: Floats | Singles, coefficients: Floats) -> Floats:
    """Each row's weighted sum. BLAS could round a row differently in another block."""
    terms = (column * factor for column, factor in zip(features.T, coefficients, strict=False))
    return sum(terms, np.zeros(len(features)))
