"""Turns a column of times into plain numbers: seconds, wherever its unit is known."""

from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from orework.io.sniff.times import as_seconds, last_real_day
from orework.plain_text import counted
from orework.summary import Summary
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


def without_misdated(calendar: Calendar | None, lines: Tables, summary: Summary) -> Calendar | None:
    """The calendar of lines with plain times, ended before any few that lie far beyond the rest.

    Ages are measured from its end, so one such line would fade all others away.
    """
    if calendar is None or not calendar.is_dated:
        return calendar

    def by_day(table: pl.DataFrame) -> pl.DataFrame:
        day = (pl.col("time") / DAY).floor().cast(pl.Int64)
        return table.group_by(day=day).agg(pl.max("time"), rows=pl.len().cast(pl.Int64))

    def merge(parts: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(parts).group_by("day").agg(pl.max("time"), pl.sum("rows"))

    days = lines.map(by_day).reduce(merge).drop_nulls().sort("day")
    end = last_real_day(days["day"], days["rows"])
    if misdated := int(days["rows"][end + 1 :].sum()):
        calendar = calendar._replace(last=days["time"][end])
        summary.notes.append(
            f"The calendar ends at {calendar.spell(calendar.last)}. That time stands in for a far"
            f" later one in {counted(misdated, 'row')}."
        )
    return calendar
