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
        firsts: Each factor's first feature, and then the first of the outcome's.
        design: The sample's design matrix, with the features of the outcome.
        means: The mean of each of those features.
        degrees_of_freedom: The number of independent features.
    """

    def __init__(self, factors: Sequence[Factor], sample: Sample) -> None:
        self.factors, self.firsts = factors, first_features(factors)
        self._columns = list(map(columns_of, factors))
        outcome, count = sample.values(len(sample.attributes) - 1), int(self.firsts[-1])
        _require_room(count + outcome.size)
        self.design = build_design([*factors, (outcome,)], sample.rows.codes, len(sample.weights))
        moments = gram_matrix(self.design, sample.weights / sample.size, count + outcome.size)
        self.means = moments[count:].sum(axis=0)
        # Many cells of an interaction have no rows. Their coefficients stay 0.
        self._used = used = np.flatnonzero(self.means[:count] > 0)
        self._factor_of = np.searchsorted(self.firsts, used, "right") - 1
        self._covariance = moments[used]
        self._covariance -= np.outer(self.means[used], self.means)
        self._ridged, ridge = self._covariance.take(used, axis=1), _RIDGE / sample.size
        self._ridged.flat[:: len(used) + 1] += ridge
        self._precision = np.linalg.inv(self._ridged)
        self.degrees_of_freedom = len(used) - float(self._precision.trace()) * ridge

    @property
    def desired(self) -> int:
        """The feature that says whether a row has the desired outcome."""
        return int(self.firsts[-1]) + 1

    def reading(self, column: int) -> Flags:
        """Whether each factor reads this column."""
        return np.array([column in columns for columns in self._columns], np.bool_)

    def covariances(self, features: Ints | Sequence[int]) -> Floats:
        """A column for each of these features: its covariance with each feature that has rows."""
        columns: Floats = self._covariance[:, features]
        return columns

    def indicators(self, count: int) -> Floats:
        """In the same form, a column for each of the first features that is 1 for itself."""
        columns: Floats = (self._used[:, None] == np.arange(count)).astype(np.float64)
        return columns

    def solve(self, columns: Floats, is_dropped: Flags) -> Floats:
        """For each of such columns, a row of coefficients that leaves out some factors."""
        dropped = np.flatnonzero(is_dropped[self._factor_of])
        out = np.zeros((columns.shape[1], self.firsts[-1]))
        if 2 * len(dropped) > len(self._used):
            kept = np.flatnonzero(~is_dropped[self._factor_of])
            out[:, self._used[kept]] = np.linalg.solve(self._ridged[kept][:, kept], columns[kept]).T
            return out
        # By the Schur complement, it costs less to take a few features out than to start again.
        solved, own = columns.T @ self._precision, self._precision[dropped]
        if len(dropped):
            solved -= np.linalg.solve(own[:, dropped], solved.T[dropped]).T @ own
            solved[:, dropped] = 0
        out[:, self._used] = solved
        return out

    def explained(self, coefficients: Floats, columns: Floats) -> Floats:
        """The variance that each row of coefficients explains of the target with that column."""
        variances: Floats = (coefficients[:, self._used] * columns.T).sum(axis=1)
        return variances


def _require_room(count: int) -> None:
    advice = "Use fewer columns, or pass adjust=False."
    if count >= MOST_FEATURES:
        raise LimitError(f"The columns have too many values to be held equal.\n{advice}")
    require(48 * count**2, f"Holding {count:,} values equal", advice)
