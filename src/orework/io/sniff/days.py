"""Recognises times that are stored as Unix seconds or milliseconds."""

import polars as pl

# The years 2001 to 2065. No count of days, weeks or orders comes near.
_UNIX_SECONDS = 10**9, 3 * 10**9


def as_dates(times: pl.Expr, first: float, last: float) -> pl.Expr | None:
    """The days that these numbers stand for, if their least and greatest show how."""
    for ticks in (1, 1000):
        if _UNIX_SECONDS[0] * ticks <= first and last < _UNIX_SECONDS[1] * ticks:
            return (times // (86_400 * ticks)).cast(pl.Int32).cast(pl.Date)
    return None
