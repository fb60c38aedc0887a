"""Turns a SciPy or NumPy matrix into a table. Its rows and columns are numbered from 0."""

from typing import Any

import numpy as np
import polars as pl

from orework.errors import InputError
from orework.io.parts import MEMORY
from orework.io.read.frames import loaded
from orework.tables import lists


def is_sparse(data: object) -> bool:
    """Whether this is a SciPy matrix or array."""
    return bool((sparse := loaded("scipy.sparse")) and sparse.issparse(data))


def as_baskets(matrix: Any) -> pl.DataFrame:
    """For each row, the list `items` of the columns in which it is above 0."""
    bought = _compressed(matrix) > 0
    items = lists.from_arrays(bought.indptr.astype(np.int64), bought.indices.astype(np.int64))
    return items.to_frame("items")


def as_ratings(matrix: Any) -> pl.DataFrame:
    """The `user`, `item` and `rating` of each cell but 0 and NaN. Flags give no `rating`."""
    cells = _compressed(matrix).tocoo()
    ids = {"user": cells.row.astype(np.int64), "item": cells.col.astype(np.int64)}
    return pl.DataFrame(ids if (cells.data == 1).all() else ids | {"rating": cells.data})


def _compressed(matrix: Any) -> Any:
    """A copy in compressed rows, with each cell once and only if it has a value."""
    from scipy import sparse

    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{MEMORY} is an array of {matrix.dtype} and shape {matrix.shape}.\n"
            "A matrix has rows and columns of numbers."
        )
    stored = np.ma.filled(matrix, 0) if isinstance(matrix, np.ndarray) else matrix
    rows = sparse.csr_array(stored, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.data[np.isnan(rows.data)] = 0
    rows.eliminate_zeros()
    return rows
