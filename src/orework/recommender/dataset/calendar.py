"""Turns a column of times into plain numbers: seconds, wherever its unit is known."""

from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from orework.io.sniff.ratings import as_seconds
from orework.tables.steps import Tables

DAY = 86_400.0

_MONTH = 30 * DAY


class Calendar(NamedTuple):
    """The first and last time. If `is_dated` they are seconds since 1970, or else of any unit."""

    first: float
    last: float
    is_dated: bool

    @property
    def span(self) -> float:
        return self.last - self.first

    @property
    def month(self) -> float:
        """30 days, or its stand-in for less than two months or an unknown unit."""
        if not self.is_dated:
            return self.span / 10
        return _MONTH if self.span >= 2 * _MONTH else self.span / 4

    def spell(self, time: float) -> str:
        """A time, for people."""
        if self.is_dated:
            return (
                datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M").removesuffix(" 00:00")
            )
        return f"{time:.10g}"

    def spell_length(self, length: float) -> str:
        """A length of time, as `holdout=` takes it."""
        return f"{length / DAY:.4g}d" if self.is_dated else f"{length:.6g}"


def with_plain_times(lines: Tables) -> tuple[Tables, Calendar | None]:
    """The lines with `time` as floats, and their calendar unless every time is blank."""

    def extremes(parts: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(parts).select(pl.min("time").append(pl.max("time")))

    ends = lines.map(lambda table: extremes([table.select("time")])).reduce(extremes)
    seconds = None if ends["time"].has_nulls() else as_seconds(ends["time"])
    plain = pl.col("time").to_physical().cast(pl.Float64) if seconds is None else seconds
    first, last = ends.select(plain).to_series()
    calendar = None if first is None else Calendar(first, last, seconds is not None)
    return lines.map(lambda table: table.with_columns(time=plain)), calendar
