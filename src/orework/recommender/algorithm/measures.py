"""Measures lists against the items that were held out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from orework.engine import Blocks, Engine
from orework.kernels.arrays import Flags, Floats, Ints
from orework.recommender.algorithm.product import column_factors
from orework.recommender.algorithm.serving import ItemIndex
from orework.recommender.algorithm.splitting import (
    BUCKETS,
    Fold,
    RandomSplit,
    Split,
    Targets,
    split_ratings,
)
from orework.recommender.algorithm.training import Training
from orework.recommender.algorithm.weights import Request, Scored, Weights
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Histories, Query
from orework.recommender.dataset.ratings import Dataset, Ratings
from orework.recommender.kernels.matrix import Matrix

# Sums of multiples of this are exact, and so the same for any shards.
_UNIT = 2.0**-30


class Totals(NamedTuple):
    """Sums over the users with a target. `users` and `ndcg` have one for each bucket of users."""

    users: Ints
    hits: int
    recall: float
    ndcg: Floats
    is_offered: Flags

    @property
    def mean_ndcg(self) -> float:
        return float(self.ndcg.sum()) / max(int(self.users.sum()), 1)


class Contender(NamedTuple):
    """A way to make lists: weights, the histories that they score, and what fills short lists."""

    weights: Weights
    queries: Blocks[Query]
    popularity: Ints


@dataclass
class Trial:
    """A split of a dataset, on which lists of n items are measured for the first `buckets`."""

    dataset: Dataset
    split: Split
    n: int
    engine: Engine
    buckets: int = BUCKETS

    @cached_property
    def folds(self) -> Blocks[Fold]:
        return split_ratings(self.dataset, self.split, self.engine.threads)

    @cached_property
    def training_part(self) -> Dataset:
        """The dataset without what was held out."""
        blocks, calendar = self.folds.map(lambda fold: fold.train), self.dataset.calendar
        # A random split has no past and future.
        if calendar is None or isinstance(self.split, RandomSplit):
            return replace(self.dataset, blocks=blocks, calendar=None)
        first = calendar.first
        last = blocks.map(lambda block: float(block.times.max(initial=first))).reduce(max)
        calendar = calendar._replace(last=min(last, calendar.last))
        return replace(self.dataset, blocks=blocks, calendar=calendar)

    @cached_property
    def is_known(self) -> Flags:
        """Which items are in the training rows. No method can offer the others."""
        width = len(self.dataset.catalogue)
        counts = self.folds.map(lambda fold: np.bincount(fold.train.seen.columns, minlength=width))
        return np.greater(counts.reduce(partial(np.sum, axis=0)), 0)

    def training(self, *, by_rating: bool = False) -> Training:
        """The training rows, ready to be fitted any number of times."""
        histories = self.training_part.histories(by_rating=by_rating)
        width = len(self.dataset.catalogue)
        return Training.of(histories, width, self.engine, by_rating=by_rating).persisted()

    def is_tested(self, targets: Targets) -> Flags:
        """Which users of a fold get a list."""
        return _is_tested(targets, self.buckets)

    def queries(self, weigh: Callable[[Ratings], Histories]) -> Blocks[Query]:
        """The tested users' histories, as `weigh` makes them, tagged with their `Targets`."""
        return self.folds.map(partial(_query, weigh, self.buckets)).persist()

    def measure(self, contender: Contender, targets: Sequence[str]) -> list[Totals]:
        """The totals for `new` items alone, or for `repeat` and `all`, which share their lists."""
        index = ItemIndex(self.dataset.catalogue, contender.popularity)
        n, include_seen = min(self.n, len(self.is_known)), "new" not in targets
        request = Request(n, column_factors(self.is_known), include_seen)
        scored = contender.weights.score(contender.queries, request, self.engine)
        parts = scored.map(partial(_all_totals, index, request, targets))
        return parts.reduce(lambda found: [_add(each) for each in zip(*found, strict=True)])


def margin(sums: Floats, users: Ints) -> float:
    """Half the 95% interval of the mean over users, from the sums of their buckets."""
    if (freedom := int(np.count_nonzero(users)) - 1) < 1:
        return np.inf
    residuals = sums - users * (sums.sum() / users.sum())
    error = np.sqrt(np.sum(residuals**2) * (freedom + 1) / freedom) / users.sum()
    # A series for the quantile of Student's t, good to 2% from two degrees of freedom.
    return float(error * (1.96 + 2.37 / freedom + 2.82 / freedom**2 + 3.6 / freedom**3))


def _is_tested(targets: Targets, buckets: int) -> Flags:
    return (targets.liked.lengths > 0) & (targets.buckets < buckets)


def _query(weigh: Callable[[Ratings], Histories], buckets: int, fold: Fold) -> Query:
    histories, rows = weigh(fold.train), np.flatnonzero(_is_tested(fold.targets, buckets))
    return Query(histories.seen, rows, fold.targets, histories.repeats)


def _all_totals(
    index: ItemIndex, request: Request, targets: Sequence[str], scored: Scored
) -> list[Totals]:
    lists, query, width = index.filled(request, scored), scored.query, len(index.popularity)
    return [_totals(lists, query, query.tags.of_kind(it), request.n, width) for it in targets]


def _totals(lists: Matrix, query: Query, wanted: Matrix, n: int, width: int) -> Totals:
    tests, buckets = wanted.lengths[query.rows], query.tags.buckets[query.rows]
    rows = matrices.row_of_each(lists)
    is_offered = np.bincount(lists.columns[tests[rows] > 0], minlength=width) > 0
    hits = np.flatnonzero(
        matrices.are_among(matrices.keys(lists, query.rows), matrices.keys(wanted))
    )
    rows, ranks = rows[hits], hits - lists.offsets[rows[hits]]
    gains = 1 / np.log2(np.arange(n) + 2)
    ideals = np.cumsum(gains)[np.minimum(tests[rows], n) - 1]
    ndcg = np.bincount(buckets[rows], _exact(gains[ranks] / ideals), BUCKETS).astype(np.float64)
    users = np.bincount(buckets[tests > 0], minlength=BUCKETS)
    return Totals(users, len(hits), float(_exact(1 / tests[rows]).sum()), ndcg, is_offered)


def _exact(shares: Floats) -> Floats:
    return np.rint(shares / _UNIT) * _UNIT


def _add(parts: Sequence[Totals]) -> Totals:
    # For flags, a sum is an "or".
    return Totals(*(sum(column[1:], column[0]) for column in zip(*parts, strict=True)))
