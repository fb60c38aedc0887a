"""The exact medians of columns of numbers, in each segment and among all customers."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from orework.engine import Engine, Threads
from orework.io.columns import cells_of
from orework.kernels.arrays import Array, Floats, offsets_of
from orework.segments.dataset.encoding import as_numbers
from orework.segments.dataset.ids import SEGMENT
from orework.segments.result.aggregates import aggregate
from orework.tables import steps
from orework.tables.steps import Tables

_BYTES_PER_CELL = 48
_CELLS_FOR_THREADS = 1 << 20


def medians_of(tables: Tables, names: Sequence[str], k: int, rows: int, engine: Engine) -> Floats:
    """A line for each `SEGMENT` and then one for all, with NaN where all cells are missing."""
    shards, threads = engine.shard_count(_BYTES_PER_CELL * len(names) * rows), engine.threads
    if shards > 1:
        return _by_rank(tables, names, k, shards, threads)
    whole = steps.shuffle(tables, [SEGMENT], 1)
    return whole.map(lambda table: _by_selection(table, names, k, threads)).collect()[0]


def _by_selection(table: pl.DataFrame, names: Sequence[str], k: int, threads: Threads) -> Floats:
    """With all rows at hand, a column needs no sort and no memory but its own copy."""
    segments = table[SEGMENT].to_numpy()
    order = segments.astype(np.min_scalar_type(k)).argsort(kind="stable")
    edges = offsets_of(np.bincount(segments, minlength=k)).tolist()

    def of_column(name: str) -> list[float]:
        values = as_numbers(cells_of(table, name)).take(order)
        return [*(_median(values[start:stop]) for start, stop in pairwise(edges)), _median(values)]

    pool = threads if len(table) * len(names) > _CELLS_FOR_THREADS else Threads(1)
    return np.array(pool.map(of_column, names)).T


def _median(values: Array) -> float:
    """It reorders the values. NumPy sorts NaN last."""
    if not (count := len(values) - np.count_nonzero(np.isnan(values))):
        return np.nan
    values.partition(middle := count // 2)
    lower = values[middle] if count % 2 else values[:middle].max()
    return (float(lower) + float(values[middle])) / 2


def _by_rank(tables: Tables, names: Sequence[str], k: int, shards: int, threads: Threads) -> Floats:
    keys = [str(place) for place in range(len(names))]

    def twice(table: pl.DataFrame) -> pl.DataFrame:
        cells = (as_numbers(cells_of(table, name)) for name in names)
        own = pl.DataFrame(dict(zip(keys, cells, strict=True)), nan_to_null=True)
        everyone = pl.lit(k, pl.Int64)
        return pl.concat(own.with_columns(segment=x) for x in (table[SEGMENT], everyone))

    medians = np.full((k + 1, len(names)), np.nan)
    figures = aggregate(tables.map(twice), "segment", keys, shards, threads)
    for place, table in enumerate(figures.values()):
        medians[table["segment"].to_numpy(), place] = table["median"].to_numpy()
    return medians
