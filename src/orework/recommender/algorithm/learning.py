"""Learns the coefficients of `Recency` from the last period of the training rows."""

from functools import cached_property, partial

import numpy as np

from orework.engine.blas import one_blas_thread
from orework.kernels.arrays import Array, Flags, Floats
from orework.recommender.algorithm import recency
from orework.recommender.algorithm.measures import Trial
from orework.recommender.algorithm.recency import Coefficients, Recency
from orework.recommender.algorithm.weights import Request, Weights, score_query
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Query
from orework.recommender.kernels.matrix import Matrix

# Where the coefficients start, and stay if the last period says little.
_TREND_PRIOR = np.array([-3.0, 0, 0.5, 0.2, -0.45, 0])
_REPEAT_PRIOR = np.array([-1.2, 0.2, 0.5, 0.5, -0.2, 0, 0.4, -0.5, 0.1, 0.3, 0, -0.7, 0, 0.4])
_PRIOR_STRENGTH = 50
_CANDIDATES = 60
# A score that predicts next to nothing must not be divided by its coefficient.
_LEAST_SCORE_COEFFICIENT = 0.25
_MOST_STEPS = 25
_DIGITS = 3


class Learner:
    """Fits logistic models of who buys what, to a split by time that is on the driver."""

    def __init__(self, trial: Trial, horizon: float) -> None:
        self._trial, self._horizon = trial, horizon
        self._clock = recency.clock_of(trial.training_part, horizon)
        self._sales = recency.count_sales(trial.training_part, self._clock, trial.engine.threads)
        self._prior = self.recency(_TREND_PRIOR)
        self.queries = trial.queries(partial(self._prior.histories, trial.dataset.min_rating))

    def recency(self, trend: Floats) -> Recency:
        """The training part's trends by these coefficients, with no model of repeats."""
        learnt = Coefficients(self._horizon, 1, trend, np.empty(0))
        return Recency.of(self._clock, self._sales, learnt)

    def coefficients(self, weights: Weights, share: float) -> Coefficients:
        """The coefficients for this W, on a sample with this share of the users."""
        trend, of_score = self._trend(weights)
        # Dividing all log-odds by that of the score keeps their order, and scores linear in X.
        rounded = ((each / of_score).round(_DIGITS) for each in (trend, self._repeat))
        return Coefficients(self._horizon, share, *rounded)

    def _trend(self, weights: Weights) -> tuple[Floats, float]:
        """The coefficients of items, and of log (X W), that tell which candidates were bought."""
        parts = self.queries.map(partial(self._candidates, self._prior.weights(weights).matrix))
        items, scores, bought = map(np.concatenate, zip(*parts.collect(), strict=True))
        if not bought.any():
            return _TREND_PRIOR, 1
        features = self._sales.trend_features()[items]
        logs = np.log(scores / self._prior.trends[items], dtype=np.float64)
        found = regress(np.column_stack([features, logs]), bought, np.append(_TREND_PRIOR, 1))
        return found[:-1], max(found[-1], _LEAST_SCORE_COEFFICIENT)

    @cached_property
    def _repeat(self) -> Floats:
        """The coefficients that best tell which of their items the users bought again."""
        if all(block.pair_edges().all() for block in self._trial.dataset.blocks.collect()):
            return np.empty(0)
        features, bought, weights, of_items = [], [], [], self._sales.repeat_features()
        for train, targets in self._trial.folds.collect():
            is_tested = self._trial.is_tested(targets)
            block = train.only(is_tested.repeat(train.seen.lengths))
            pairs = block.latest().seen
            of_pairs = recency.pair_features(block, self._clock)
            features.append(np.column_stack([of_pairs, of_items[pairs.columns]]))
            bought.append(matrices.are_among(matrices.keys(pairs), matrices.keys(targets.liked)))
            # Lists are judged user by user, so long histories must not drown out the rest.
            weights.append(1 / pairs.lengths.repeat(pairs.lengths))
        rows = np.vstack(features), np.concatenate(bought)
        return regress(*rows, _REPEAT_PRIOR, np.concatenate(weights))

    def _candidates(self, weights: Matrix, query: Query) -> tuple[Array, Array, Flags]:
        request = Request(min(_CANDIDATES, weights.row_count))
        best = score_query(weights, request, self._trial.engine.threads, query).best
        best = matrices.only_entries(best, best.values > 0)
        odds = best.values / recency.user_scales(query.seen)[query.rows].repeat(best.lengths)
        wanted = matrices.keys(query.tags.liked)
        return (
            best.columns,
            odds,
            matrices.are_among(matrices.keys(best, query.rows), wanted),
        )


@one_blas_thread()
def regress(
    features: Floats, outcomes: Flags, prior: Floats, weights: Floats | None = None
) -> Floats:
    """Logistic regression by Newton's method, with a ridge that pulls towards `prior`.

    The first feature is the constant 1, whose coefficient is hardly pulled.
    """
    pull = np.array([0.1, *[_PRIOR_STRENGTH] * (len(prior) - 1)])
    found, weights = prior.copy(), np.ones(1) if weights is None else weights / weights.mean()
    found[0] += np.log(outcomes.sum() + 1) - np.logaddexp.reduce(np.append(features @ prior, 0))
    for _ in range(_MOST_STEPS):
        chances = 1 / (1 + np.exp(-(features @ found).clip(-30, 30)))
        curvature = (features.T * (weights * chances * (1 - chances))) @ features + np.diag(pull)
        slope = (weights * (outcomes - chances)) @ features - pull * (found - prior)
        step = np.linalg.solve(curvature, slope)
        # A full step can overshoot while the chances are far off.
        found += step / max(np.abs(step[1:]).max(), np.abs(step[0]) / 4, 1)
        if np.abs(step).max() < 0.01:
            break
    return found
