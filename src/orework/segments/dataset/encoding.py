"""How a customer becomes a point: what was learnt about each column, and the space they span."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from orework.io.read import Role, clean_ids
from orework.kernels.arrays import Array, Codes, Floats, offsets_of, writable

Kind: TypeAlias = Literal["number", "time", "flag"]

_MICROSECONDS_A_DAY = 86_400e6
_ROLES = {"number": Role.NUMBER, "time": Role.TIME, "flag": Role.FLAG}


@dataclass(frozen=True)
class Number:
    """A column that is one coordinate: `(value - center) * factor`, within `limit` of zero.

    Attributes:
        name: The column's name.
        kind: What its cells are. Times count in days, and flags as 0 and 1.
        log: Whether the logarithm is taken first. All the figures below are then of logarithms.
        center: The mean, or under robust scaling the median. A missing value takes it.
        factor: The scale and the root of the weight together.
        limit: Where coordinates are clipped, if anywhere.
        spread: The standard deviation, or under robust scaling its like from the quartiles.
        is_binary: Whether all values were 0 or 1.
        tail_unit: For a long tail that automatic scaling compresses, the u of log(1 + x / u).
        clip: The least and the greatest value, if automatic scaling clips stray ones.
    """

    name: str
    kind: Kind
    log: bool
    center: float
    factor: float
    limit: float | None
    spread: float
    is_binary: bool
    tail_unit: float | None = None
    clip: tuple[float, float] | None = None

    @property
    def role(self) -> Role:
        return _ROLES[self.kind]

    @property
    def log_unit(self) -> float | None:
        """The u of log(1 + x / u), if a logarithm is taken."""
        return 1.0 if self.log else self.tail_unit

    @property
    def is_adjusted(self) -> bool:
        """Whether automatic scaling did more than standard scaling would."""
        return self.tail_unit is not None or self.clip is not None

    @property
    def is_linear(self) -> bool:
        """Whether the mean of some coordinates stands for the mean of their values."""
        return not (self.log or self.limit or self.is_adjusted)

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest coordinate."""
        if self.clip is None:
            return -(self.limit or np.inf), self.limit or np.inf
        low, high = self.clip
        return (low - self.center) * self.factor, (high - self.center) * self.factor

    def without_log(self, values: Floats) -> Floats:
        """The values with any logarithm undone."""
        unit = self.log_unit
        return np.sign(values) * np.expm1(np.abs(values)) * unit if unit else values

    def in_own_units(self, values: Floats) -> pl.Series:
        """Plain values as cells, with null for NaN."""
        cells = pl.Series(values, nan_to_null=True)
        if self.kind == "time":
            ticks = (cells * _MICROSECONDS_A_DAY).cast(pl.Int64, strict=False)
            return ticks.cast(pl.Datetime("us")).dt.round("1s")
        return cells


@dataclass(frozen=True)
class Category:
    """A column with a coordinate of 0 or 1 for each level.

    Attributes:
        name: The column's name.
        levels: In sort order, and then None if some cells were blank.
        shares: The share of all customers at each level.
        weights: What a squared difference in each level's coordinate counts for, scale included.
    """

    name: str
    levels: Sequence[str | None]
    shares: Sequence[float]
    weights: Sequence[float]
    role = Role.LEVEL

    def places(self, values: pl.Series) -> Codes:
        """The place of each text among the levels, whatever its case, or one past the last."""
        known = pl.Series([level for level in self.levels if level is not None], dtype=pl.String)
        if values.equals(known):
            return np.arange(len(known), dtype=np.uint32)
        places = values.cast(pl.Enum(known), strict=False).to_physical().cast(pl.UInt32)
        if places.has_nulls():
            # Cleaned as ids are, so that a code of 1.0 is also the code 1.
            keys = clean_ids(known, ignore_case=True)
            first = keys.arg_unique()
            likes = clean_ids(values, ignore_case=True).replace_strict(
                keys.gather(first), first, default=len(self.levels), return_dtype=pl.UInt32
            )
            places = places.fill_null(likes)
        return places.to_numpy()

    def lookup(self, cells: pl.Series) -> tuple[Codes, pl.Series]:
        """The level of each of a column's texts and then of a blank, and the column as an enum."""
        if not isinstance(cells.dtype, pl.Enum):
            cells = cells.cast(pl.Enum(cells.drop_nulls().unique()))
        assert isinstance(cells.dtype, pl.Enum)
        blank = len(self.levels) - (self.levels[-1] is None)
        return np.append(self.places(cells.dtype.categories), np.uint32(blank)), cells

    def codes(self, cells: pl.Series) -> Codes:
        """The level of each cell."""
        levels, cells = self.lookup(cells)
        return levels.take(as_codes(cells, blank=len(levels) - 1))


@dataclass(frozen=True)
class Encoding:
    """The space of points: the numbers, then each category's levels and a slot for unseen ones.

    Attributes:
        columns: In the table's order.
        is_single: Whether coordinates are float32, as all the numbers were.
    """

    columns: Sequence[Number | Category]
    is_single: bool

    @cached_property
    def numbers(self) -> list[Number]:
        return [column for column in self.columns if isinstance(column, Number)]

    @cached_property
    def categories(self) -> list[Category]:
        return [column for column in self.columns if isinstance(column, Category)]

    @property
    def dtype(self) -> type[np.floating]:
        return np.float32 if self.is_single else np.float64

    @cached_property
    def level_starts(self) -> Codes:
        """Where each category's levels start in the numbering of all levels."""
        counts = np.array([len(category.levels) + 1 for category in self.categories], np.int64)
        return offsets_of(counts).astype(np.uint32)

    @cached_property
    def places(self) -> dict[str, int]:
        """The first coordinate of each column."""
        starts = [*range(len(self.numbers)), *(self.level_starts + len(self.numbers)).tolist()]
        names = [number.name for number in self.numbers] + [each.name for each in self.categories]
        return dict(zip(names, starts, strict=False))

    @cached_property
    def metric(self) -> Floats:
        """What a squared difference in each coordinate counts for. An unseen level matches none."""
        levels = ([*category.weights, 0] for category in self.categories)
        return np.concatenate([np.ones(len(self.numbers)), *levels])

    @cached_property
    def level_weights(self) -> Floats:
        """The part of `metric` that is for levels."""
        return self.metric[len(self.numbers) :]

    @cached_property
    def middle(self) -> Floats:
        """The point at the centre of all customers."""
        levels = ([*category.shares, 0] for category in self.categories)
        return np.concatenate([np.zeros(len(self.numbers)), *levels])

    @cached_property
    def variance(self) -> float:
        """About the mean squared distance from the middle."""
        spreads = (number.spread * number.factor for number in self.numbers)
        of_levels = self.metric @ (self.middle * (1 - self.middle))
        return float(sum(spread * spread for spread in spreads) + of_levels)

    def values(self, points: Floats, number: Number) -> Floats:
        """The points' values of a number, with the scaling undone."""
        values = points[:, self.places[number.name]] / number.factor + number.center
        # The last digits are rounding error, which would turn a 0 into -3e-17.
        size = math.floor(math.log10(max(number.spread, abs(number.center), 1e-200)))
        rounded: Floats = values.round(13 - size) + 0.0
        return rounded

    def shares(self, points: Floats, category: Category) -> Floats:
        """For each point, the share of each of a category's levels."""
        start = self.places[category.name]
        return points[:, start : start + len(category.levels)].clip(0, 1)

    def translate(self, points: Floats, source: "Encoding") -> Floats:
        """Points of another encoding in this one. A column that it lacks takes the middle."""
        translated = np.tile(self.middle, (len(points), 1))
        theirs = {column.name: column for column in source.columns}
        for place, number in enumerate(self.numbers):
            if isinstance(old := theirs.get(number.name), Number):
                values = old.without_log(source.values(points, old))
                values = signed_log(values, number.log_unit) if number.log_unit else values
                translated[:, place] = ((values - number.center) * number.factor).clip(
                    *number.bounds
                )
        for category in self.categories:
            if isinstance(old := theirs.get(category.name), Category):
                places = category.places(pl.Series(old.levels, dtype=pl.String))
                own = translated[:, self.places[category.name] :][:, : len(category.levels) + 1]
                own[:] = 0
                np.add.at(own.T, places, source.shares(points, old).T)
        return translated

    def squared_gaps(self, points: Floats, others: Floats) -> Floats:
        """The squared distance of each point from its counterpart."""
        gaps: Floats = np.square(points - others) @ self.metric
        return gaps


def as_codes(cells: pl.Series, *, blank: int) -> Codes:
    """The codes of an enum, with `blank` for null."""
    codes = cells.to_physical()
    if codes.has_nulls():
        codes = codes.cast(pl.UInt32).fill_null(blank)
    return writable(codes.to_numpy().astype(np.uint32, copy=False))


def as_numbers(cells: pl.Series, log_unit: float | None = None) -> Array:
    """Numbers, times or flags as float64, or as the float32 that they were, with NaN for null."""
    if cells.dtype == pl.Datetime:
        cells = cells.to_physical() / _MICROSECONDS_A_DAY
    if cells.dtype != pl.Float64 and (log_unit or cells.dtype != pl.Float32):
        cells = cells.cast(pl.Float64)
    values = cells.to_numpy()
    return signed_log(values, log_unit) if log_unit else values


def signed_log(values: Floats, unit: float) -> Floats:
    """log(1 + x / unit), mirrored so that it is defined for refunds and debts too."""
    sizes = np.abs(values)
    if unit == 1:
        np.log1p(sizes, out=sizes)
    else:
        # Single precision runs on vectors, and its seven digits are plenty for a distance.
        with np.errstate(over="ignore"):
            ratios = np.multiply(
                sizes, 1 / unit, out=np.empty(len(sizes), np.float32), casting="same_kind"
            )
        ratios += 1
        sizes[:] = np.log(ratios, out=ratios)
    logs: Floats = np.copysign(sizes, values, out=sizes)
    return logs
