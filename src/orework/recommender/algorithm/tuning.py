"""`method="auto"`: chooses a method and its settings by validation, on a sample of the users."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from orework.engine import choose_engine
from orework.engine.run import Run
from orework.kernels.arrays import Ints
from orework.recommender.algorithm import fitting
from orework.recommender.algorithm.learning import Learner
from orework.recommender.algorithm.measures import Contender, Trial
from orework.recommender.algorithm.recency import Coefficients
from orework.recommender.algorithm.splitting import BUCKETS, Fold, RandomSplit, Split, TimeSplit
from orework.recommender.algorithm.training import Training
from orework.recommender.dataset import matrices
from orework.recommender.dataset.ratings import Dataset, Ratings
from orework.recommender.params import Method

_SAMPLED_ENTRIES = 1_000_000
_SAMPLED_ITEMS = 15_000
_LIST_LENGTH = 20
_VALIDATION_SHARE = 0.15
_MOST_USERS = 8000
_MOST_USERS_BY_TIME = 3000
_ENOUGH_USERS_BY_TIME = 100
_LEAST_TARGETS = 30
_MOST_EASE_ITEMS = 2000
# A family whose first trial is further behind the best than this is not searched.
_PROMISING = 0.98
_LEAST_GAIN = 1.003
# Long histories gain by twice the neighbours of a trial, which cost four times as much to discount.
_LONG_HISTORY = 40
_MORE_NEIGHBORS = 200
_MOST_ITEMS_FOR_MORE = 20_000

_Quality = Callable[[Method], float]


class _Family(NamedTuple):
    """Settings in a row along which quality rises and then falls, and where to start."""

    methods: Sequence[Method]
    start: int


_PLAIN = _Family([Method(beta=beta) for beta in (0.0, 0.15, 0.3, 0.5, 0.7)], 2)
_EASE = _Family([Method("ease", regularization=3.0 * 5**step) for step in range(6)], 2)
# The denser the data, the more popularity must be damped and near neighbours trusted.
_DISCOUNTED = _Family(
    [
        Method(alpha=alpha, beta=beta, power=power, discount=discount, symmetry=0.3)
        for alpha, beta, power, discount in [
            (0.2, 0.0, 1.0, 0.4),
            (0.25, 0.05, 1.4, 0.8),
            (0.25, 0.2, 1.6, 0.8),
            (0.4, 0.4, 2.1, 0.8),
            (0.4, 0.55, 2.6, 0.8),
            (0.4, 0.7, 3.0, 0.8),
        ]
    ],
    2,
)


class Choice(NamedTuple):
    """A method, and what was learnt about time if that is to be used."""

    method: Method
    coefficients: Coefficients | None = None


def choose(dataset: Dataset, seed: int, run: Run, most_entries: int = _SAMPLED_ENTRIES) -> Choice:
    """The settings with the best nDCG on rows held out of this dataset. The summary says which."""
    sample, share = dataset.sample(most_entries)
    trial, horizon = _validation(sample, seed, run)
    if trial is None:
        run.summary.notes.append("auto kept plain rp3beta: there are too few rows to validate on.")
        return Choice(Method())
    training = trial.training() if share == 1 else _of_popular_items(trial)
    attempt = cache(_attempts(trial, training, horizon, share))
    is_dense = training.statistics.pairs >= _LONG_HISTORY * training.statistics.users
    families = [_PLAIN, _DISCOUNTED, *[_EASE] * (training.width <= _MOST_EASE_ITEMS)]
    best = _search(families, lambda method: attempt(method)[0], is_dense)
    ndcg, learnt = attempt(best)
    if best.discount and is_dense and training.width <= _MOST_ITEMS_FOR_MORE:
        best = replace(best, neighbors=_MORE_NEIGHBORS)
    run.summary.notes.append(
        f"auto tried {attempt.cache_info().currsize} settings on {_held_out(trial, share)}, and"
        f" chose {best}. Validation nDCG@{_LIST_LENGTH}: {ndcg:.4f}."
    )
    return Choice(best, learnt)


def _attempts(
    trial: Trial, training: Training, horizon: float, share: float
) -> Callable[[Method], tuple[float, Coefficients | None]]:
    """A function that fits a method, and with a horizon its trends, and gives its nDCG."""
    sample, learner = trial.dataset, Learner(trial, horizon) if horizon else None
    plain = partial(Ratings.histories, min_rating=sample.min_rating)
    queries = learner.queries if learner else trial.queries(plain)

    def attempt(method: Method) -> tuple[float, Coefficients | None]:
        weights, learnt = fitting.fit(training, method), None
        if learner:
            learnt = learner.coefficients(weights, share)
            weights = learner.recency(learnt.trend).weights(weights)
        contender = Contender(weights, queries, training.statistics.popularity)
        return trial.measure(contender, ["new"])[0].mean_ndcg, learnt

    return attempt


def _validation(sample: Dataset, seed: int, run: Run) -> tuple[Trial | None, float]:
    """A trial with enough to find: by time if possible, and then with its horizon."""
    engine = choose_engine("local", run.engine.threads.count)
    # Another seed than a test split's, whose picks this one would otherwise continue.
    options: list[tuple[Split, float]] = [(RandomSplit(_VALIDATION_SHARE, seed + 2), 0)]
    if sample.calendar and (horizon := _horizon(sample)):
        options.insert(0, (TimeSplit(sample.calendar.last - horizon), horizon))
    for split, horizon in options:
        trial = Trial(sample, split, _LIST_LENGTH, engine)
        targets = np.concatenate(trial.folds.map(_targets_of_known_users).collect())
        if targets.sum() >= _LEAST_TARGETS:
            most = _MOST_USERS_BY_TIME if horizon else _MOST_USERS
            trial.buckets = -(-BUCKETS * most // int(np.count_nonzero(targets)))
            return trial, horizon
    return None, 0


def _targets_of_known_users(fold: Fold) -> Ints:
    return fold.targets.liked.lengths[fold.train.seen.lengths > 0]


def _horizon(sample: Dataset) -> float:
    """A month, doubled until enough earlier users come back in it or it is a quarter of all."""
    assert sample.calendar is not None
    [block], calendar = sample.blocks.collect(), sample.calendar
    rows, horizon = matrices.row_of_each(block.seen), calendar.month
    while 0 < 2 * horizon <= calendar.span / 4:
        late = np.bincount(rows[block.times > calendar.last - horizon], minlength=len(block.users))
        if np.count_nonzero((late > 0) & (late < block.seen.lengths)) >= _ENOUGH_USERS_BY_TIME:
            break
        horizon *= 2
    return horizon


def _of_popular_items(trial: Trial) -> Training:
    """The likes of the most popular items. A sample says little of the others, at a high cost."""
    part = trial.training_part
    seen = matrices.stacked([block.seen for block in part.blocks.collect()])
    counts = np.bincount(seen.columns, minlength=len(part.catalogue))
    is_kept = counts > np.sort(np.pad(counts, (_SAMPLED_ITEMS, 0)))[-_SAMPLED_ITEMS]
    part = replace(part, blocks=part.blocks.map(lambda it: it.only(is_kept[it.seen.columns])))
    return Training.of(part.histories(by_rating=False), len(counts), trial.engine)


def _search(families: Sequence[_Family], quality: _Quality, is_dense: bool) -> Method:
    """Climb each promising family from its start. A tie goes to what was tried first."""
    firsts = [quality(family.methods[family.start]) for family in families]
    promising = compress(families, (first >= _PROMISING * max(firsts) for first in firsts))
    return max((_climb(family, quality, is_dense) for family in promising), key=quality)


def _climb(family: _Family, quality: _Quality, upwards_first: bool) -> Method:
    methods, place = family
    for step in (1, -1) if upwards_first else (-1, 1):
        while 0 <= place + step < len(methods):
            if quality(methods[place + step]) <= _LEAST_GAIN * quality(methods[place]):
                break
            place += step
    return methods[place]


def _held_out(trial: Trial, share: float) -> str:
    users = f" of {share:.1%} of the users" if share < 1 else ""
    if isinstance(trial.split, TimeSplit) and (calendar := trial.dataset.calendar):
        return f"the rows{users} after {calendar.spell(trial.split.cut)}"
    return f"{_VALIDATION_SHARE:.0%} of the items{users}"
