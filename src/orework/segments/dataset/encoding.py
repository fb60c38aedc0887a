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
    """

    name: str
    kind: Kind
    log: bool
    center: float
    factor: float
    limit: float | None
    spread: float
    is_binary: bool

    @property
    def role(self) -> Role:
        return _ROLES[self.kind]

    def in_own_units(self, values: Floats) -> pl.Series:
        """The cells that `as_numbers` would turn into these values."""
        if self.log:
            values = np.sign(values) * np.expm1(np.abs(values))
        if self.kind == "time":
            ticks = pl.Series(values * _MICROSECONDS_A_DAY).cast(pl.Int64)
            return ticks.cast(pl.Datetime("us")).dt.round("1s")
        return pl.Series(values)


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
        values = points[:, self.numbers.index(number)] / number.factor + number.center
        # The last digits are rounding error, which would turn a 0 into -3e-17.
        size = math.floor(math.log10(max(number.spread, abs(number.center), 1e-200)))
        rounded: Floats = values.round(13 - size) + 0.0
        return rounded

    def shares(self, points: Floats, category: Category) -> Floats:
        """For each point, the share of each of a category's levels."""
        start = len(self.numbers) + int(self.level_starts[self.categories.index(category)])
        return points[:, start : start + len(category.levels)].clip(0, 1)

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


def as_numbers(cells: pl.Series, *, log: bool) -> Array:
    """Numbers, times or flags as float64, or as the float32 that they were, with NaN for null."""
    if cells.dtype == pl.Datetime:
        cells = cells.to_physical() / _MICROSECONDS_A_DAY
    if cells.dtype != pl.Float64 and (log or cells.dtype != pl.Float32):
        cells = cells.cast(pl.Float64)
    values = cells.to_numpy()
    # This logarithm is defined for zero, and for refunds and debts too.
    return np.copysign(np.log1p(np.abs(values)), values) if log else values
