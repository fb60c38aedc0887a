"""EASE: the linear model, with a zero diagonal, that best rebuilds X from itself."""

import numpy as np

from orework import memory
from orework.errors import ParameterError
from orework.recommender import matrices
from orework.recommender.kernels.matrix import Matrix

# The counts as sparse rows, the matrix that is inverted, and the weights with their columns.
_BYTES_PER_CELL = 6 + 8 + 6
_ROWS_AT_ONCE = 256


def require_memory(items: int) -> None:
    """Refuse a catalogue whose dense matrices would not fit."""
    advice = 'Use a pruned method, such as method="rp3beta".'
    memory.require(_BYTES_PER_CELL * items**2, f"EASE on {items:,} items", advice)


def solve(counts: list[Matrix], regularization: float) -> Matrix:
    """W[a, b] = -P[a, b] / P[b, b] off the diagonal, where P inverts C + regularization I.

    Args:
        counts: The rows of C, in runs.
        regularization: What is added to its diagonal.
    """
    from scipy.linalg import lapack

    width = sum(part.row_count for part in counts)
    gram = np.zeros((width, width))
    rows = ((part, row) for part in counts for row in range(part.row_count))
    for into, (part, row) in zip(gram, rows, strict=True):
        entries = slice(part.offsets[row], part.offsets[row + 1])
        into[part.columns[entries]] = part.values[entries]
    gram[np.diag_indices(width)] += regularization

    # The transpose is the same matrix in Fortran's order, which LAPACK overwrites with no copy.
    factor, failure = lapack.dpotrf(gram.T, overwrite_a=True)
    if failure:
        raise ParameterError(
            f"EASE cannot be solved at regularization={regularization:g}.\nRaise it."
        )
    half = lapack.dpotri(factor, overwrite_c=True)[0].T  # One triangle of P, and zeros.

    weights, scales = np.empty((width, width), np.float32), -1 / half.diagonal()
    for first in range(0, width, _ROWS_AT_ONCE):
        band = slice(first, first + _ROWS_AT_ONCE)
        weights[band] = (half[band] + half[:, band].T) * scales
    np.fill_diagonal(weights, 0)
    columns = np.tile(np.arange(width, dtype=matrices.column_type(width)), width)
    return Matrix(np.arange(width + 1) * width, columns, weights.ravel())
