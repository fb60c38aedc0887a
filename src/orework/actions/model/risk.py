"""Each customer's chance of the undesired outcome, by logistic regression."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from orework.actions.model.design import Factor, build_design, columns_of, multiply
from orework.kernels.arrays import Floats, Shorts


class RiskModel(NamedTuple):
    """Factors, of which the first is the intercept, with their coefficients and mean log odds."""

    factors: Sequence[Factor]
    coefficients: Sequence[Floats]
    means: Sequence[float]

    @property
    def columns(self) -> set[int]:
        return set().union(*map(columns_of, self.factors))

    def predict(self, codes: Mapping[int, Shorts], row_count: int) -> Floats:
        """The risk of each row. A factor whose columns are not all there counts as its mean."""
        known = [at for at, each in enumerate(self.factors) if columns_of(each) <= codes.keys()]
        design = build_design([self.factors[at] for at in known], codes, row_count)
        odds = multiply(design, np.concatenate([self.coefficients[at] for at in known]))
        return logistic(odds + np.delete(self.means, known).sum())


@dataclass
class DeferredRisk:
    """A risk model that is fitted on first use, because only advice and saving need it."""

    fit: Callable[[], RiskModel]

    @cached_property
    def model(self) -> RiskModel:
        return self.fit()


def logistic(odds: Floats) -> Floats:
    """The chance that has these log odds."""
    return 0.5 + np.tanh(odds / 2) / 2
