"""The blocked inverse against NumPy's."""

import numpy as np

from orework.actions.algorithm.adjustment.inversion import invert
from orework.engine import Threads
from orework.engine.blas import one_blas_thread


@one_blas_thread()
def test_an_inverse_is_right_from_any_earlier_one_and_the_same_on_any_threads():
    rows = np.random.default_rng(0).random((400, 600))  # Too few for a full rank, but for a ridge.
    matrix = np.cov(rows.T) + 1e-5 * np.eye(600)
    expected, corner = np.linalg.inv(matrix), matrix[:290, :290]
    for earlier in None, invert(corner, None, Threads(1)), invert(2 * corner, None, Threads(1)):
        one, many = (invert(matrix, earlier, Threads(count)).inverse for count in (1, 3))
        assert np.array_equal(one, many)
        assert np.abs(one - expected).max() < 1e-9 * np.abs(expected).max()
