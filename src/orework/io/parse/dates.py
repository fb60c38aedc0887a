"""Parses dates and times of day. A cell that does not fit gives null."""

import re
from functools import cache

import polars as pl

from orework.errors import ParameterError

COMPACT_DAY = "%Y%m%d"
DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", COMPACT_DAY),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y", "%d.%m.%y"),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d/%B/%Y", "%B %d, %Y", "%B %d %Y", "%A, %B %d, %Y"),
)
_CLOCKS = (
    *("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M"),
    *("T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z", " %H:%M:%S%.f %z", " %H:%M:%S%.f UTC", "T%H:%M%#z"),
    *(" %I:%M:%S%.f %p", " %I:%M %p", ", %H:%M:%S", ", %H:%M", ", %I:%M:%S %p", ", %I:%M %p"),
    *("%H%M%S", "T%H%M%S"),
)
_FIELDS = {"Y": r"\d{4}", "y": r"\d\d", "m": r"\d\d?", "d": r"\d\d?", "B": "[A-Za-z]+"}
_FIELDS["A"] = _FIELDS["B"]
_PROBE = 64
_MANY = 10_000


def parse_given(cells: pl.Series, day: str) -> pl.Series:
    """A spreadsheet turns some cells of a column into dates of its own, which arrive as ISO."""
    times = _parse_dates(cells, day)
    if times.null_count() == cells.null_count() or day.startswith("%Y"):
        return times
    return times.fill_null(parse_usual_dates(cells, DAYS[0]))


def parse_usual_dates(cells: pl.Series, day: str) -> pl.Series:
    # Left to itself, the parser would take the 01 of 01/02/03 for a year.
    return _parse_dates(cells.set(~cells.str.contains(shape_of(day)), None), day)


@cache
def shape_of(day: str) -> str:
    """How every date in one of the `DAYS` begins. Both Python and Polars can match it."""
    if day == COMPACT_DAY:
        return r"^(19|20)\d{6}($|[ T]|\d{6}$)"
    shape = re.sub("%(.)", lambda field: _FIELDS[field[1]], day.replace(".", r"\."))
    return f"^{shape}($|[ ,T])"


def _parse_dates(cells: pl.Series, day: str) -> pl.Series:
    """Dates in the format `day`, each with or without a time of day."""
    clocks = [""] if re.search("%[HITRs+]", day) else list(_CLOCKS)
    if len(cells) > _MANY:  # The one that fits the first cells will most likely fit all.
        clocks.sort(key=lambda clock: _parse_times(cells.head(_PROBE), day, clock).null_count())
    times = pl.repeat(None, len(cells), dtype=pl.Datetime("us"), eager=True)
    for clock in clocks:
        if times.null_count() == cells.null_count():
            break
        times = times.fill_null(_parse_times(cells, day, clock))
    return times


def _parse_times(cells: pl.Series, day: str, clock: str) -> pl.Series:
    try:
        parsed = cells.str.to_datetime(day + clock, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise ParameterError(f"date_format={day!r} cannot be used: {error}") from error
    return parsed.dt.replace_time_zone(None)
