"""Between Polars' list columns and the flat arrays that kernels use, without copying."""

import numpy as np
import polars as pl
import pyarrow as pa

from orework.kernels.arrays import Array, Csr, Ints, writable


def from_arrays(offsets: Ints, values: Array | pl.Series) -> pl.Series:
    """The column whose list r is `values[offsets[r] : offsets[r + 1]]`."""
    # By way of Polars, because PyArrow imports pandas when it meets a NumPy array.
    newest = pl.CompatLevel.newest()
    arrays = (pl.Series(array).to_arrow(compat_level=newest) for array in (offsets, values))
    return pl.Series(pa.LargeListArray.from_arrays(*arrays))


def of_one(values: Array) -> pl.Series:
    """A column with a list for each value."""
    return from_arrays(np.arange(len(values) + 1), values)


def flatten(lists: pl.Series) -> tuple[Ints, pl.Series]:
    """The offsets, from 0, and the values of a list column without nulls."""
    offsets = lists.rechunk().to_physical().to_arrow(compat_level=pl.CompatLevel.newest()).offsets
    starts = pl.Series(offsets).to_numpy()
    values = lists.explode(empty_as_null=False, keep_nulls=False)
    return (starts - starts[0] if starts[0] else writable(starts)), values


def to_csr(code_lists: pl.Series) -> Csr:
    """A column of lists of codes, for a kernel."""
    offsets, values = flatten(code_lists)
    return Csr(offsets, writable(values.cast(pl.UInt32).to_numpy()))
