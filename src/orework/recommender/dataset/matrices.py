"""Rearranges sparse matrices."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Array, Codes, Flags, Floats, Ints, offsets_of, writable
from orework.kernels.encoding import count_codes
from orework.recommender.kernels.matrix import ONES, Matrix, scale_rows, scatter_rows, tally_columns
from orework.tables import lists

ONE_THREAD = Threads(1)

_LEAST_ENTRIES = 100_000
_MOST_ENTRIES = 8_000_000
_RUN_CELLS = 2_000_000


def column_type(width: int) -> type[np.unsignedinteger]:
    """The type for the columns of a product's right side, which are read once for each term."""
    return np.uint16 if width <= 1 << 16 else np.uint32


def with_columns_as(matrix: Matrix, dtype: type[np.unsignedinteger]) -> Matrix:
    """The same matrix with another type of column numbers."""
    return matrix._replace(columns=matrix.columns.astype(dtype, copy=False))


def one_each(columns: Array) -> Matrix:
    """The matrix whose row r has a single 1, in `columns[r]`."""
    return Matrix(np.arange(len(columns) + 1), columns.astype(np.uint32))


def row_of_each(matrix: Matrix) -> Codes:
    """The row that each entry is in."""
    return np.arange(matrix.row_count, dtype=np.uint32).repeat(matrix.lengths)


def keys(matrix: Matrix, rows: Ints | None = None) -> Ints:
    """A number for each entry, with its row, or `rows` of that, above its column."""
    numbers = np.arange(matrix.row_count) if rows is None else rows
    found: Ints = (numbers << 32).repeat(matrix.lengths) | matrix.columns
    return found


def are_among(values: Ints, ascending: Ints) -> Flags:
    """Whether each value, which is not negative, is one of the ascending ones."""
    return np.asarray(np.append(ascending, -1).take(ascending.searchsorted(values)) == values)


def only_entries(matrix: Matrix, is_kept: Flags, threads: Threads = ONE_THREAD) -> Matrix:
    """The same rows with only some of their entries."""

    def keep(rows: slice) -> Matrix:
        offsets, columns, values = rows_of(matrix, rows)
        kept = np.flatnonzero(is_kept[matrix.offsets[rows.start] : matrix.offsets[rows.stop]])
        kept_values = values.take(kept) if len(values) else ONES
        return Matrix(np.searchsorted(kept, offsets), columns.take(kept), kept_values)

    return stacked(threads.map(keep, _row_parts(matrix, threads)))


def rows_of(matrix: Matrix, rows: slice) -> Matrix:
    """A run of rows, without a copy of their entries."""
    offsets = matrix.offsets[rows.start : rows.stop + 1]
    span = slice(offsets[0], offsets[-1])
    return Matrix(offsets - offsets[0], matrix.columns[span], matrix.values[span])


def runs_of(matrix: Matrix, per_row: int) -> list[slice]:
    """Runs of rows that are small and quick enough to list `per_row` items for each at once."""
    costs = matrix.lengths + per_row
    return slices_by_cost(costs, int(costs.sum()) // _RUN_CELLS + 1)


def stacked(parts: Sequence[Matrix]) -> Matrix:
    """The rows of one or more matrices."""
    if len(parts) == 1:
        return parts[0]
    return Matrix(
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts]),
    )


def tally(matrix: Matrix, width: int, threads: Threads) -> Floats:
    """For each column, the sums of the powers 0, 1, -1 and -2 of the lengths of its rows."""
    tallies: list[Floats] = []

    def new_worker() -> Callable[[slice], None]:
        tallies.append(own := np.zeros((width, 4)))
        return lambda part: tally_columns(matrix, part.start, part.stop, own)

    threads.map_with(new_worker, _row_parts(matrix, threads))
    return sum(tallies[1:], tallies[0])


def transposed(matrix: Matrix, width: int, threads: Threads) -> Matrix:
    """The columns as rows, each ascending."""

    def count(part: slice) -> Ints:
        found = np.zeros(width, np.int64)
        count_codes(matrix.columns[matrix.offsets[part.start] : matrix.offsets[part.stop]], found)
        return found

    parts = _row_parts(matrix, threads)
    counts = threads.map(count, parts)
    offsets = offsets_of(np.sum(counts, 0))
    cursors = np.cumsum([offsets[:-1], *counts[:-1]], 0)
    values = memory.empty(len(matrix.values), np.float32)
    into = Matrix(offsets, memory.empty(offsets[-1], np.uint32), values)

    def scatter(index: int) -> None:
        scatter_rows(matrix, parts[index].start, parts[index].stop, cursors[index], into)

    threads.map(scatter, range(len(parts)))
    return into


def scale_rows_to_one(matrix: Matrix, threads: Threads) -> None:
    """Divide each row of positive values by its sum, in place."""
    threads.map(
        lambda part: scale_rows(matrix.offsets[part.start : part.stop + 1], matrix.values),
        _row_parts(matrix, threads),
    )


def close_gaps(arrays: Sequence[Array], starts: Sequence[int], used: Sequence[int]) -> list[Array]:
    """The arrays cut down to the `used[i]` elements from each `starts[i]`, moved in place."""
    ends = offsets_of(np.array(used)).tolist()
    for start, count, target in zip(starts, used, ends, strict=False):
        for array in arrays if start != target else ():
            array[target : target + count] = array[start : start + count]
    return [array[: ends[-1]] for array in arrays]


def count_off_diagonal(matrix: Matrix) -> int:
    """The entries that are not zero and not on the diagonal."""
    return int(np.count_nonzero((matrix.columns != row_of_each(matrix)) & (matrix.values != 0)))


def to_table(matrix: Matrix) -> pl.DataFrame:
    """Each row's lists of `items` and, unless they are all 1, of `values`."""
    table = {"items": lists.from_arrays(matrix.offsets, matrix.columns)}
    if len(matrix.values):
        table["values"] = lists.from_arrays(matrix.offsets, matrix.values)
    return pl.DataFrame(table)


def from_table(table: pl.DataFrame, width: int) -> Matrix | None:
    """The matrix that `to_table` gave, or None if the table holds none of this width."""
    if table.schema.get("items") not in (pl.List(pl.UInt16), pl.List(pl.UInt32)):
        return None
    offsets, codes = lists.flatten(table["items"])
    if codes.has_nulls() or offsets[-1] != len(codes):
        return None
    matrix = Matrix(offsets, writable(codes.to_numpy()))
    if "values" in table:
        numbers = lists.flatten(table["values"])[1].cast(pl.Float32).to_numpy()
        if len(numbers) != len(codes) or not np.isfinite(numbers).all():
            return None
        matrix = matrix._replace(values=writable(numbers))
    return matrix if matrix.columns.max(initial=0) < width else None


def _row_parts(matrix: Matrix, threads: Threads) -> list[slice]:
    count = len(threads.slices(len(matrix.columns), least=_LEAST_ENTRIES, most=_MOST_ENTRIES))
    return slices_by_cost(matrix.lengths, count)
