"""The principal components of a wide sample, in which the search for centres is far cheaper.

k centres span fewer than k dimensions, and the first k principal components nearly hold the best
ones (Drineas et al., 2004). They come from a randomised SVD (Halko, Martinsson and Tropp, 2011).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orework.engine.blas import one_blas_thread
from orework.kernels.arrays import Floats
from orework.progress import stop_if_cancelled
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.rows import RowBatch, Rows

_SPARE_COMPONENTS = 20
# With fewer columns for each component, the search in all of them is cheap enough.
_LEAST_SAVING = 8
_POWER_STEPS = 3


class Subspace(NamedTuple):
    """A sample whose numbers are projected on the columns of `basis`. Categories are as before."""

    rows: Rows
    basis: Floats

    @classmethod
    def of(cls, sample: Rows, k: int) -> "Subspace | None":
        """The subspace for up to `k` centres, or None if the sample is not wide enough for one."""
        encoding, count = sample.encoding, k + _SPARE_COMPONENTS
        if len(encoding.numbers) < _LEAST_SAVING * count or sample.count <= count:
            return None
        numbers, codes = sample.pick(np.arange(sample.count))
        basis = np.random.default_rng(0).normal(size=(numbers.shape[1], count))
        with one_blas_thread():
            for _ in range(_POWER_STEPS):
                stop_if_cancelled()
                weighted = (numbers @ basis) * sample.weights[:, None]
                basis = np.linalg.qr((weighted.T @ numbers).T).Q
            projected = numbers @ basis
        plain = replace(encoding.numbers[0], factor=1.0)
        axes = [
            replace(plain, name=f" {at}", spread=x) for at, x in enumerate(projected.std(axis=0))
        ]
        smaller = Encoding([*axes, *encoding.categories], encoding.is_single)
        return cls(
            Rows.of(RowBatch(projected, codes), smaller, sample.threads, sample.weights), basis
        )

    def project(self, points: Floats) -> Floats:
        """Points of the whole space, in this one."""
        width = len(self.basis)
        return np.hstack([points[:, :width] @ self.basis, points[:, width:]])

    def lift(self, points: Floats) -> Floats:
        """Points of this space, in the whole one."""
        width = self.basis.shape[1]
        return np.hstack([points[:, :width] @ self.basis.T, points[:, width:]])
