"""Learns an encoding: the centre, the scale and the weight of each column."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from orework.checks import closest
from orework.engine import Threads
from orework.errors import InputError, ParameterError
from orework.io.columns import cells_of, listed, shown
from orework.kernels.arrays import Floats, Ints
from orework.segments.dataset import tails
from orework.segments.dataset.customers import ColumnOptions, Table
from orework.segments.dataset.encoding import Category, Encoding, Kind, Number, as_numbers
from orework.segments.dataset.ids import ID, hash_fractions
from orework.segments.dataset.statistics import Moments

# The rows whose quantiles each kind of scaling goes by.
_SAMPLE_ROWS = {"auto": 10_000, "robust": 200_000}
_HASHED_AT_ONCE = 200_000
_QUARTILES_OF_NORMAL = 1.349
_ROBUST_LIMIT = 4.0
# The variance of a category whose rows are split evenly in two.
_EVEN_SPLIT = 0.5
# Float32 must hold the squares of the coordinates, and float64 their sums over all rows.
_SINGLE_RANGE, _GREATEST = (1e-12, 1e12), 1e140


def learn_encoding(
    table: Table,
    scale: str,
    options: ColumnOptions,
    long_tails: Mapping[str, bool],
    threads: Threads,
) -> Encoding:
    """The encoding of the table's columns, without those that weigh nothing.

    `long_tails` settles for some columns whether automatic scaling takes their logarithm.
    """
    statistics, weights, log = table.statistics, options.weights, options.log
    samples = _samples(table, _SAMPLE_ROWS[scale], log, threads) if scale in _SAMPLE_ROWS else {}
    columns: list[Number | Category] = []
    reaches = []
    for name, statistic in statistics.columns.items():
        dtype, weight = statistics.schema[name], weights.get(name, {})
        if weight.get(None) == 0:
            continue
        if isinstance(statistic, Moments):
            _check_number(name, dtype, weight, name in log)
            root = math.sqrt(weight.get(None, 1))
            number = _standard(name, dtype, statistic, scale, name in log, root)
            if name in samples and scale == "robust":
                number = _robust(number, samples[name], root)
            elif name in samples:
                number = tails.adjusted(
                    number, samples[name], statistic, root, long_tails.get(name)
                )
            reaches.append(_reach(number, statistic))
            columns.append(number)
        elif name in log:
            raise ParameterError(f"log= names {shown(name)}, which holds text, not numbers.")
        else:
            assert statistic is not None
            columns.append(_category(name, dtype, statistic, scale, weight))
    if not columns:
        raise ParameterError("Every column has a weight of 0.\nGive at least one a larger weight.")
    types = {statistics.schema[column.name] for column in columns if isinstance(column, Number)}
    fits = _SINGLE_RANGE[0] < max(reaches, default=1) < _SINGLE_RANGE[1]
    return Encoding(columns, is_single=fits and types == {pl.Float32()})


def _standard(
    name: str, dtype: pl.DataType, moments: Moments, scale: str, log: bool, root: float
) -> Number:
    unit = spread = _rounded(math.sqrt(moments.variance))
    if scale == "none":
        unit = 1.0
    elif moments.has_two_values:
        unit = (moments.greatest - moments.least) / 2  # The spread of an even split.
    kind: Kind = "time" if dtype == pl.Datetime else "flag" if dtype == pl.Boolean else "number"
    is_binary = moments.has_two_values and (moments.least, moments.greatest) == (0, 1)
    center = _rounded(moments.mean, spread)
    return Number(name, kind, log, center, root / (unit or 1), None, spread, is_binary)


def _robust(number: Number, sample: Floats, root: float) -> Number:
    low, center, high = np.quantile(sample, [0.25, 0.5, 0.75]).tolist()
    spread = (high - low) / _QUARTILES_OF_NORMAL or number.spread
    return replace(
        number,
        center=center,
        factor=root / (spread or 1),
        limit=_ROBUST_LIMIT * root,
        spread=spread,
    )


def _category(
    name: str, dtype: pl.DataType, counts: Ints, scale: str, weights: Mapping[str | None, float]
) -> Category:
    assert isinstance(dtype, pl.Enum)
    levels = [*dtype.categories, None][: len(counts) - (counts[-1] == 0)]
    shares = counts[: len(levels)] / counts.sum()
    factor = 1.0 if scale == "none" else 1 / max(1 - math.fsum(shares**2), _EVEN_SPLIT)
    of_levels = [factor * weights.get(None, 1)] * len(levels)
    category = Category(name, levels, shares.tolist(), of_levels)
    for level, weight in weights.items():
        if level is not None:
            if (place := category.places(pl.Series([level]))[0]) == len(levels):
                nearest = listed(closest(level, dtype.categories, 5))
                raise ParameterError(
                    f"Column {shown(name)} has no level {shown(level)} to give a weight to.\n"
                    f"The closest: {nearest}."
                )
            of_levels[place] *= weight
    return category


def _check_number(
    name: str, dtype: pl.DataType, weights: Mapping[str | None, float], log: bool
) -> None:
    if log and not dtype.is_numeric():
        raise ParameterError(f"log= names {shown(name)}, which does not hold numbers.")
    for level in weights.keys() - {None}:
        raise ParameterError(
            f"Column {shown(name)} is not a category, so it has no level {shown(level)}.\n"
            f"To make it one, pass categories=[{name!r}]."
        )


def _reach(number: Number, moments: Moments) -> float:
    """How far apart two coordinates can be."""
    if number.is_adjusted:
        return 1.0
    reach = max(moments.greatest - moments.least, 0) * number.factor
    if not (reach < _GREATEST and math.isfinite(moments.squares)):
        raise InputError(
            f"Column {shown(number.name)} has values too large to square.\n"
            f"Correct them, or pass log=[{number.name!r}]."
        )
    return reach


def _samples(table: Table, rows: int, log: Collection[str], threads: Threads) -> dict[str, Floats]:
    """The sorted values of about so many rows, for each number that has more than two values."""
    share = rows / table.statistics.rows
    names = [
        name
        for name, statistic in table.statistics.columns.items()
        if isinstance(statistic, Moments) and not statistic.has_two_values
    ]

    def draw(block: pl.DataFrame) -> list[Floats]:
        def of_part(part: slice) -> Ints:
            return np.flatnonzero(hash_fractions(block[ID][part], 0) <= share) + int(part.start)

        columns = [cells_of(block, name) for name in names]
        if share < 1:
            parts = threads.slices(len(block), least=_HASHED_AT_ONCE, most=_HASHED_AT_ONCE)
            drawn = pl.Series(
                np.concatenate(threads.map(of_part, parts)), dtype=pl.get_index_type()
            )
            columns = [cells.gather(drawn) for cells in columns]
        pairs = zip(names, columns, strict=True)
        return [as_numbers(cells, float(name in log)) for name, cells in pairs]

    def merge(parts: list[list[Floats]]) -> list[Floats]:
        columns = (np.concatenate(each, dtype=np.float64) for each in zip(*parts, strict=True))
        return [values[~np.isnan(values)] for values in columns]

    drawn = table.tables.map(draw).reduce(merge) if names else []
    return {name: np.sort(values) for name, values in zip(names, drawn, strict=True) if len(values)}


def _rounded(value: float, size: float | None = None) -> float:
    """A sum's result without the last digits, which depend on the order of the rows.

    It is cut to 32 bits of `size`. Rows then have the very same coordinates in any order and on
    any engine, so that even exact ties fall the same way.
    """
    size = value if size is None else size
    if not (size and math.isfinite(size)):
        return value
    unit = math.ldexp(1, max(math.frexp(size)[1] - 32, math.frexp(value)[1] - 48))
    return round(value / unit) * unit
