"""Guesses about times: the unit of those that are plain numbers, and the last that is no slip."""

import numpy as np
import polars as pl

# From 1979 to 2096, in seconds. No count of days, weeks or orders comes near.
_UNIX_TIMES = 3e8, 4e9
# The last rows are misdated if they are this rare, after a pause of both these lengths.
_MOST_MISDATED = 0.01
_LEAST_PAUSE_DAYS, _LEAST_USUAL_PAUSES = 60, 10


def as_seconds(ends: pl.Series) -> pl.Expr | None:
    """How to get seconds since 1970 from the column with these extremes. None for a plain count."""
    time = pl.col(ends.name)
    if ends.dtype.is_temporal():
        return time.dt.epoch("us") / 1e6
    return time / float(ticks) if (ticks := _ticks(ends[-1])) else None


def as_dates(times: pl.Expr, first: float, last: float) -> pl.Expr | None:
    """The days that these numbers stand for, if their least and greatest show how."""
    if (ticks := _ticks(last)) and ticks == _ticks(first):
        return (times // (86_400 * ticks)).cast(pl.Int32).cast(pl.Date)
    return None


def _ticks(time: float) -> int | None:
    """How many make a second, if this is a Unix time."""
    units = (1, 10**3, 10**6, 10**9)
    return next((each for each in units if _UNIX_TIMES[0] <= time / each <= _UNIX_TIMES[1]), None)


def last_real_day(days: pl.Series, rows: pl.Series) -> int:
    """The place, among ascending days with this many rows each, of the last that is no slip.

    A typo, or 9999-12-31 for "open", lies far beyond all other days.
    """
    if len(days) < 2:
        return 0
    total = int(rows.sum())
    pauses, later = np.diff(days.to_numpy()), total - rows.cum_sum().to_numpy()[:-1]
    least = max(_LEAST_PAUSE_DAYS, _LEAST_USUAL_PAUSES * np.sort(pauses)[(len(pauses) - 1) // 2])
    ends = np.flatnonzero((pauses > least) & (later <= _MOST_MISDATED * total))
    return int(ends[0]) if len(ends) else len(pauses)
