"""Fits the risk: ridge logistic regression, with each factor's penalty set by empirical Bayes."""

from collections.abc import Sequence

import numpy as np

from orework import memory, progress
from orework.actions.algorithm.adjustment.bases import Sample
from orework.actions.algorithm.adjustment.screening import OUTCOME, Residuals
from orework.actions.algorithm.adjustment.selection import Selection
from orework.actions.kernels.vectors import FLOATS
from orework.actions.model.design import Factor, build_design, first_features, half_gram, multiply
from orework.actions.model.risk import RiskModel, logistic
from orework.engine import Threads
from orework.engine.blas import one_blas_thread
from orework.kernels.arrays import Array, Floats

_ROUNDS, _NEWTON_STEPS, _PENALTY_STEPS = 6, 12, 9
_FIRST_PENALTY, _LEAST_PENALTY = 4.0, 0.05
# A longer step in a row's log odds could overshoot, where an outcome is rare.
_LONGEST_STEP = 4


@one_blas_thread()
def fit_risk(sample: Sample, columns: Sequence[int]) -> RiskModel:
    """The chance of the undesired outcome, with the interactions that a score test calls for."""
    selection, is_undesired = Selection(sample, columns, sample.size), sample.rows.codes[-1] == 0
    for _ in range(_ROUNDS):
        factors: list[Factor] = [(), *((selection.main_effect(at),) for at in columns)]
        model, risks = _fit([*factors, *map(selection.interaction, selection.interactions)], sample)
        amounts = memory.full((len(risks), FLOATS), 0, np.float32)
        amounts[:, :2] = (sample.weights * [risks * (1 - risks), is_undesired - risks]).T
        if not selection.grow(
            Residuals(sample, sample.size, amounts, np.array([OUTCOME])), Threads(1)
        ):
            break
    return model


def _fit(factors: list[Factor], sample: Sample) -> tuple[RiskModel, Floats]:
    """The model by Newton's method, and the risk of each row of the sample."""
    firsts, is_undesired = first_features(factors), sample.rows.codes[-1] == 0
    design, count = build_design(factors, sample.rows.codes, len(is_undesired)), int(firsts[-1])

    def totals(amounts: Floats) -> Array:
        weighted = design.values * (sample.weights * amounts)[:, None]
        return np.bincount(design.features.ravel(), weighted.ravel(), count)

    coefficients, penalties = np.zeros(count), np.append(0, np.full(count - 1, _FIRST_PENALTY))
    undesired = sample.counts[-1][0] + 0.5
    coefficients[0] = np.log(undesired / (sample.size + 1 - undesired))
    risks = logistic(multiply(design, coefficients))
    for step in range(_NEWTON_STEPS):
        progress.stop_if_cancelled()
        half = half_gram(design, sample.weights * (risks * (1 - risks) + 1e-6), count)
        covariance = np.linalg.inv(half + half.T + np.diag(penalties))
        change = covariance @ (totals(is_undesired - risks) - penalties * coefficients)
        coefficients += change / max(np.abs(multiply(design, change)).max() / _LONGEST_STEP, 1)
        risks = logistic(multiply(design, coefficients))
        if 1 < step < _PENALTY_STEPS:
            # MacKay's update: a factor's degrees of freedom, over the size of its coefficients.
            freedom = np.add.reduceat(1 - penalties * covariance.diagonal(), firsts[:-1])
            own = (freedom + 0.1) / (np.add.reduceat(coefficients**2, firsts[:-1]) + 0.001)
            penalties[1:] = np.maximum(own, _LEAST_PENALTY).repeat(np.diff(firsts))[1:]
    means = np.add.reduceat(totals(np.ones(len(risks))) * coefficients, firsts[:-1]) / sample.size
    return RiskModel(factors, np.split(coefficients, firsts[1:-1]), means.tolist()), risks
