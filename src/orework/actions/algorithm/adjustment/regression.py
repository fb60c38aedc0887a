"""Least squares on one set of features, for any target and without any of the columns."""

import math
from collections.abc import Sequence

import numpy as np

from orework import memory
from orework.actions.algorithm.adjustment.bases import Sample
from orework.actions.algorithm.adjustment.inversion import Inversion, invert
from orework.actions.kernels.design import write_covariances
from orework.actions.model.design import (
    MOST_FEATURES,
    Factor,
    build_design,
    first_features,
    half_gram,
)
from orework.engine import Threads
from orework.errors import LimitError
from orework.kernels.arrays import Flags, Floats, Ints

# In rows. It only makes the matrix invertible, as the features of each factor add up to 1.
_RIDGE = 0.1
# With fewer features, a regression is solved sooner than a thread takes it up.
_LEAST_FEATURES_TO_SHARE = 200


class Regression:
    """The covariances of the features, from which each regression follows without the rows.

    Attributes:
        factors: The factors.
        firsts: Each factor's first feature, and then the first of the outcome's.
        reads: For each column, whether each factor reads it.
        design: The sample's design matrix, with the features of the outcome.
        means: The mean of each of those features.
        degrees_of_freedom: The number of independent features.
    """

    def __init__(
        self,
        factors: Sequence[Factor],
        sample: Sample,
        threads: Threads,
        earlier: "Regression | None" = None,
    ) -> None:
        """It is quicker after an `earlier` one whose factors are the first of these."""
        self.factors, self.firsts = factors, first_features(factors)
        self.reads = np.zeros((len(sample.attributes), len(factors)), np.bool_)
        for at, factor in enumerate(factors):
            for basis in factor:
                self.reads[basis.column, at] = True
        outcome, count = sample.values(len(sample.attributes) - 1), int(self.firsts[-1])
        _require_room(count + outcome.size)
        self.design = build_design([*factors, (outcome,)], sample.rows.codes, len(sample.weights))
        self._half = half_gram(self.design, sample.weights / sample.size, count + outcome.size)
        self.means = self._half[count:].sum(axis=0) + self._half[:, count:].sum(axis=1)
        # Many cells of an interaction have no rows. Their coefficients stay 0.
        self._used = used = np.flatnonzero(self.means[:count] > 0)
        self._factor_of = np.searchsorted(self.firsts, used, "right") - 1
        self._threads = threads if len(used) >= _LEAST_FEATURES_TO_SHARE else Threads(1)
        ridged, ridge = self.covariances(used), _RIDGE / sample.size
        ridged.flat[:: len(used) + 1] += ridge
        known = earlier._inversion if earlier else None
        self._inversion: Inversion = invert(ridged, known, self._threads)
        self.degrees_of_freedom = len(used) - float(self._inversion.inverse.trace()) * ridge

    @property
    def desired(self) -> int:
        """The feature that says whether a row has the desired outcome."""
        return int(self.firsts[-1]) + 1

    def covariances(self, features: Ints | Sequence[int]) -> Floats:
        """A column for each of these features: its covariance with each feature that has rows."""
        wanted, shape = np.asarray(features, np.int64), (len(self._used), len(features))
        columns = memory.empty(math.prod(shape), np.float64).reshape(shape)

        def write(part: slice) -> None:
            write_covariances(self._half, self.means, self._used[part], wanted, columns[part])

        rows = 100_000 // max(len(wanted), 1) + 1
        self._threads.map(write, self._threads.slices(len(columns), least=rows, most=32 * rows))
        return columns

    def indicators(self, count: int) -> Floats:
        """In the same form, a column for each of the first features that is 1 for itself."""
        columns: Floats = (self._used[:, None] == np.arange(count)).astype(np.float64)
        return columns

    def solve(self, problems: Sequence[tuple[Floats, Flags]]) -> list[Floats]:
        """For such columns and the factors to leave out, a row of coefficients for each column."""
        return self._threads.map(lambda problem: self._solve(*problem), problems)

    def _solve(self, columns: Floats, is_dropped: Flags) -> Floats:
        dropped, (matrix, _, inverse) = np.flatnonzero(is_dropped[self._factor_of]), self._inversion
        out = np.zeros((columns.shape[1], self.firsts[-1]))
        if 2 * len(dropped) > len(self._used):
            kept = np.flatnonzero(~is_dropped[self._factor_of])
            out[:, self._used[kept]] = np.linalg.solve(matrix[kept].take(kept, 1), columns[kept]).T
            return out
        # By the Schur complement, it costs less to take a few features out than to start again.
        solved, own = columns.T @ inverse, inverse[dropped]
        if len(dropped):
            solved -= np.linalg.solve(own.take(dropped, 1), solved.T[dropped]).T @ own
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
    memory.require(64 * count**2, f"Holding {count:,} values equal", advice)
