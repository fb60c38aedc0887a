"""EASE: the linear model, with a zero diagonal, that best rebuilds X from itself."""

import numpy as np

from orework import memory
from orework.engine import Threads
from orework.engine.blas import one_blas_thread
from orework.errors import ParameterError
from orework.kernels.arrays import Floats
from orework.progress import Listener, listener, reporting_to
from orework.recommender.dataset import matrices
from orework.recommender.kernels.matrix import Matrix

# The counts as sparse rows, the matrix that is inverted, and the weights with their columns.
_BYTES_PER_CELL = 6 + 8 + 6
_LEAST_BAND, _MOST_BAND = 96, 384


def require_memory(items: int) -> None:
    """Refuse a catalogue whose dense matrices would not fit."""
    advice = 'Use a pruned method, such as method="rp3beta".'
    memory.require(_BYTES_PER_CELL * items**2, f"EASE on {items:,} items", advice)


def solve(counts: list[Matrix], regularization: float, threads: Threads) -> Matrix:
    """W[a, b] = -P[a, b] / P[b, b] off the diagonal, where P inverts C + regularization I.

    Args:
        counts: The rows of C, in runs.
        regularization: What is added to its diagonal.
        threads: They share each step's bands of rows.
    """
    width = sum(part.row_count for part in counts)
    gram = np.zeros((width, width))
    rows = ((part, row) for part in counts for row in range(part.row_count))
    for into, (part, row) in zip(gram, rows, strict=True):
        entries = slice(part.offsets[row], part.offsets[row + 1])
        into[part.columns[entries]] = part.values[entries]
    gram[np.diag_indices(width)] += regularization

    step = min(max(width // 16, _LEAST_BAND), _MOST_BAND)
    bands = [slice(first, min(first + step, width)) for first in range(0, width, step)]
    try:
        for done, band in enumerate(bands, 1):
            with one_blas_thread(), reporting_to(Listener()):
                _sweep(gram, band, bands, threads)
            listener().advance(done, len(bands))
    except np.linalg.LinAlgError:
        raise ParameterError(
            f"EASE cannot be solved at regularization={regularization:g}.\nRaise it."
        ) from None

    weights, scales = np.empty((width, width), np.float32), -1 / gram.diagonal()
    columns = np.empty((width, width), matrices.column_type(width))
    for band in bands:
        weights[band], columns[band] = _whole_rows(gram, band) * scales, np.arange(width)
    np.fill_diagonal(weights, 0)
    return Matrix(np.arange(width + 1) * width, columns.ravel(), weights.ravel())


def _sweep(matrix: Floats, pivots: slice, bands: list[slice], threads: Threads) -> None:
    """One step of symmetric Gauss-Jordan elimination. After all, the matrix is minus its inverse.

    LAPACK needs as many operations, but does them in one call, which Ctrl-C cannot end. Only the
    blocks on and below the diagonal are kept up to date.
    """
    root = np.linalg.inv(np.linalg.cholesky(matrix[pivots, pivots]))
    scaled = root @ _whole_rows(matrix, pivots)

    def update(band: slice) -> None:
        matrix[band, : band.stop] -= scaled[:, band].T @ scaled[:, : band.stop]

    threads.map(update, [band for band in reversed(bands) if band != pivots])
    solved = root.T @ scaled
    solved[:, pivots] = -root.T @ root
    matrix[pivots, : pivots.stop] = solved[:, : pivots.stop]
    matrix[pivots.stop :, pivots] = solved[:, pivots.stop :].T


def _whole_rows(matrix: Floats, band: slice) -> Floats:
    """Some rows of a symmetric matrix, from its blocks on and below the diagonal."""
    return np.hstack([matrix[band, : band.stop], matrix[band.stop :, band].T])
