"""Recognises times that are stored as numbers: days such as 20241231, and Unix seconds."""

import datetime as dt

import polars as pl

# The years 2001 to 2065. No count of days, weeks or orders comes near.
_UNIX_SECONDS = 10**9, 3 * 10**9


def as_dates(times: pl.Expr, first: float, last: float) -> pl.Expr | None:
    """The days that these numbers stand for, if their least and greatest show how."""
    if _is_compact_date(first) and _is_compact_date(last):
        return times.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
    for ticks in (1, 1000):
        if _UNIX_SECONDS[0] * ticks <= first and last < _UNIX_SECONDS[1] * ticks:
            return (times // (86_400 * ticks)).cast(pl.Int32).cast(pl.Date)
    return None


def _is_compact_date(number: float) -> bool:
    try:
        return (
            number % 1 == 0
            and 1900 <= dt.date.fromisoformat(str(int(number))).year < 2100
            and number < 10**8
        )
    except ValueError:
        return False
