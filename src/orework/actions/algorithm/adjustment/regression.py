"""Least squares on one set of features, for any target and without any of the columns."""

from collections.abc import Sequence

import numpy as np

from orework.actions.algorithm.adjustment.bases import Sample
from orework.actions.model.design import (
    MOST_FEATURES,
    Factor,
    build_design,
    columns_of,
    first_features,
    gram_matrix,
)
from orework.errors import LimitError
from orework.kernels.arrays import Flags, Floats, Ints
from orework.memory import require

# In rows. It only makes the matrix invertible, as the features of each factor add up to 1.
_RIDGE = 0.1


class Regression:
    """The covariances of the features, from which each regression follows without the rows.

    Attributes:
        factors: The factors.
        design: The sample's design matrix. Its features end with those of the outcome.
        firsts: Each factor's first feature, and the number of features.
        means: The mean of each feature, with those of the outcome.
        covariance: The covariance of each feature with each, and then with those of the outcome.
        precision: The inverse of the features' covariance.
    """

    def __init__(self, factors: Sequence[Factor], sample: Sample) -> None:
        self.factors, self.firsts = factors, first_features(factors)
        self._sizes = np.diff(self.firsts)
        outcome = sample.values(len(sample.attributes) - 1)
        count = int(self.firsts[-1])
        _require_room(count + outcome.size)
        self.design = build_design([*factors, (outcome,)], sample.rows.codes, len(sample.weights))
        moments = gram_matrix(self.design, sample.weights, count + outcome.size) / sample.size
        self.means = moments[count:].sum(axis=0)
        self.covariance = moments[:count] - np.outer(self.means[:count], self.means)
        # Many cells of an interaction have no rows. Their coefficients stay 0.
        self._is_used = self.means[:count] > 0
        used = np.flatnonzero(self._is_used)
        ridged = self.covariance[used[:, None], used] + np.eye(len(used)) * (_RIDGE / sample.size)
        self.precision = np.zeros((count, count))
        self.precision[used[:, None], used] = np.linalg.inv(ridged)

    @property
    def desired(self) -> int:
        """The feature that says whether a row has the desired outcome."""
        return int(self.firsts[-1]) + 1

    def features_of(self, is_chosen: Sequence[bool] | Flags) -> Ints:
        """The features of some factors, but for those that no row has."""
        return np.flatnonzero(np.repeat(is_chosen, self._sizes) & self._is_used)

    def reading(self, column: int) -> list[bool]:
        """Whether each factor reads this column."""
        return [column in columns_of(factor) for factor in self.factors]

    def without(self, features: Ints, solved: Floats) -> Floats:
        """What `precision @ x` would have been without these features, by the Schur complement."""
        if not len(features):
            return solved
        own = self.precision[:, features]
        return solved - own @ np.linalg.solve(own[features], solved[features])


def _require_room(count: int) -> None:
    advice = "Use fewer columns, or pass adjust=False."
    if count >= MOST_FEATURES:
        raise LimitError(f"The columns have too many values to be held equal.\n{advice}")
    require(48 * count**2, f"Holding {count:,} values equal", advice)
