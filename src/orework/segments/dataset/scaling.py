"""Learns an encoding: the centre, the scale and the weight of each column."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from orework.checks import closest
from orework.engine import Threads
from orework.errors import InputError, ParameterError
from orework.io.columns import cells_of, listed, shown
from orework.kernels.arrays import Ints
from orework.segments.dataset.customers import Table
from orework.segments.dataset.encoding import Category, Encoding, Kind, Number, as_numbers
from orework.segments.dataset.ids import ID, hash_fractions
from orework.segments.dataset.statistics import Moments
from orework.segments.dataset.weights import Weights
from orework.tables import steps

_QUARTILE_ROWS = 200_000
_QUARTILES_OF_NORMAL = 1.349
_ROBUST_LIMIT = 4.0
# The variance of a category whose rows are split evenly in two.
_EVEN_SPLIT = 0.5
# Float32 must hold the squares of the coordinates, and float64 their sums over all rows.
_SINGLE_RANGE, _GREATEST = (1e-12, 1e12), 1e140


def learn_encoding(
    table: Table, scale: str, weights: Weights, log: Collection[str], threads: Threads
) -> Encoding:
    """The encoding of the table's columns, without those that weigh nothing."""
    statistics = table.statistics
    quartiles = _quartiles(table, log, threads) if scale == "robust" else {}
    columns: list[Number | Category] = []
    reaches = []
    for name, statistic in statistics.columns.items():
        dtype, weight = statistics.schema[name], weights.get(name, {})
        if weight.get(None) == 0:
            continue
        if isinstance(statistic, Moments):
            _check_number(name, dtype, weight, name in log)
            number = _number(
                name, dtype, statistic, scale, weight.get(None, 1), name in log, quartiles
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


def _number(
    name: str,
    dtype: pl.DataType,
    moments: Moments,
    scale: str,
    weight: float,
    log: bool,
    quartiles: Mapping[str, Sequence[float]],
) -> Number:
    spread = _rounded(math.sqrt(moments.variance))
    center, unit, limit = _rounded(moments.mean, spread), spread, None
    if scale == "none":
        unit = 1.0
    elif moments.has_two_values:
        unit = (moments.greatest - moments.least) / 2  # The spread of an even split.
    elif name in quartiles:
        low, center, high = quartiles[name]
        unit = spread = (high - low) / _QUARTILES_OF_NORMAL or spread
        limit = _ROBUST_LIMIT * math.sqrt(weight)
    kind: Kind = "time" if dtype == pl.Datetime else "flag" if dtype == pl.Boolean else "number"
    is_binary = moments.has_two_values and (moments.least, moments.greatest) == (0, 1)
    return Number(
        name, kind, log, center, math.sqrt(weight) / (unit or 1), limit, spread, is_binary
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
    reach = max(moments.greatest - moments.least, 0) * number.factor
    if not (reach < _GREATEST and math.isfinite(moments.squares)):
        raise InputError(
            f"Column {shown(number.name)} has values too large to square.\n"
            f"Correct them, or pass log=[{number.name!r}]."
        )
    return reach


def _quartiles(table: Table, log: Collection[str], threads: Threads) -> dict[str, list[float]]:
    """Of each number: exact, or for a long table those of a sample."""
    names = [
        name
        for name, statistic in table.statistics.columns.items()
        if isinstance(statistic, Moments)
    ]
    share = _QUARTILE_ROWS / table.statistics.rows

    def draw(rows: pl.DataFrame) -> pl.DataFrame:
        def of_part(part: slice) -> pl.DataFrame:
            drawn = np.flatnonzero(hash_fractions(rows[ID][part], 0) <= share)
            return pl.DataFrame({name: cells_of(rows, name)[part].gather(drawn) for name in names})

        parts = threads.slices(len(rows), least=_QUARTILE_ROWS // 4, most=_QUARTILE_ROWS)
        return steps.concat(threads.map(of_part, parts))

    def of_column(name: str) -> list[float]:
        # Sorting on vectors is quicker than the selections that it saves.
        values = np.sort(as_numbers(cells_of(sample, name).drop_nulls(), log=name in log))
        return [*map(float, np.quantile(values.astype(np.float64), [0.25, 0.5, 0.75]))]

    sample = table.tables.map(draw).reduce(steps.concat)
    filled = [name for name in names if cells_of(sample, name).count()]
    return dict(zip(filled, threads.map(of_column, filled), strict=True))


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
