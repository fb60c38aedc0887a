"""Converts columns of few distinct values, each value once."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from orework.io.parse.cleaning import clean_text
from orework.tables.levels import encode_texts

# With this many cells for each value, it pays to find the distinct ones first.
REPEATS = 16


def convert_distinct(convert: Callable[[pl.Series], pl.Series], cells: pl.Series) -> pl.Series:
    """`convert(cells)`, which looks at each distinct text once if they repeat much."""
    if cells.dtype != pl.String or not (levels := encode_texts(cells, len(cells) // REPEATS)):
        return convert(cells)
    values = levels.values.replace("", None) if cells.has_nulls() else levels.values
    return convert(values).gather(pl.Series(levels.codes))


def _usual_spellings(values: pl.Series, counts: pl.Series) -> pl.Series:
    """For each value, the commonest of those that differ from it only by case or width."""
    lower = values.str.normalize("NFKC").str.to_lowercase()
    if lower.n_unique() == len(lower):
        return values
    table = pl.DataFrame({"value": values, "lower": lower, "count": counts})
    usual = pl.col("value").sort_by("count", "value", descending=[True, False]).first()
    totals = table.with_columns(pl.col("count").sum().over("value"))
    return totals.select(usual.over("lower")).to_series()


class Levels(NamedTuple):
    """Turns the cells of a column into an Enum of its levels, in sort order."""

    values: pl.Series
    levels: pl.Series

    @classmethod
    def of(cls, counts: pl.DataFrame) -> "Levels":
        """Values that differ only by case or padding take their commonest spelling."""
        levels = _usual_spellings(clean_text(counts["value"]), counts["count"])
        return cls(counts["value"], levels.cast(pl.Enum(levels.drop_nulls().unique().sort())))

    def convert(self, cells: pl.Series) -> pl.Series:
        if (self.values == self.levels.cast(pl.String)).all(ignore_nulls=False):
            return cells.cast(self.levels.dtype)
        return self.levels.gather(cells.cast(pl.Enum(self.values)).to_physical())
