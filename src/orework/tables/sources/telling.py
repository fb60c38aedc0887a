"""Tells whether a column of text holds numbers, dates, flags, categories or free text.

As with spellings, each part gathers clues and the driver judges them all, so that the role never
depends on which rows came first, or on how the input was cut.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from orework.tables.sources.cleaning import clean_text
from orework.tables.sources.columns import MAX_LEVELS, Role
from orework.tables.sources.parts import Part
from orework.tables.sources.spellings import MISSING, Cell, Spellings, Survey

_SHAPES = {
    Role.NUMBER: r"^[-+]?\d+([.,]\d{3})*([.,]\d+)?$",
    Role.TIME: r"^(\d{1,4}[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{1,4}|[a-z]+ \d\d?, \d{4})($|[ t])",
    Role.FLAG: "^(true|false)$",
    # A leading zero marks a code, such as a postcode.
    Role.ID: r"^0\d+$",
}
# Where nearly all cells are numbers or dates, the others are mistakes, and must be reported. A
# column of a few values, such as 1, 2, 3 and "4+", is a category all the same.
_NEARLY_ALL = 0.95
_FEW_VALUES = 12


class Clues(NamedTuple):
    """What one part knows of a column.

    Attributes:
        counts: Each `value` with its `count`. None if there are more than `MAX_LEVELS`.
        filled: The number of cells that are neither blank nor a word for a missing number.
        shaped: For each role, the number of cells that look as if they had it.
        surveys: For each role that the column may have, how the part spells it.
    """

    counts: pl.DataFrame | None
    filled: int
    shaped: Mapping[Role, int]
    surveys: Mapping[Role, Survey]


def gather_clues(cells: pl.Series, part: Part, spellings: Mapping[Role, Spellings]) -> Clues:
    """The clues in a column of clean text, or of categories. With no spellings, only the counts."""
    grouped = cells.to_frame("value").group_by("value", maintain_order=True).len("count")
    counts = grouped.drop_nulls().cast({"value": pl.String, "count": pl.Int64})
    few = counts if len(counts) <= MAX_LEVELS else None
    if not spellings:
        return Clues(few, 0, {}, {})
    lower = pl.col("lower")
    filled = counts.with_columns(lower=pl.col("value").str.to_lowercase()).filter(
        ~lower.is_in(MISSING)
    )
    sums = filled.select(
        (pl.col("count") * lower.str.contains(shape)).sum().alias(role.value)
        for role, shape in _SHAPES.items()
    )
    shaped = dict(zip(_SHAPES, sums.row(0), strict=True))

    def survey(role: Role) -> Survey:
        if len(filled) and not shaped[role] and role is not Role.NUMBER:
            first = Cell(part.row(cells.index_of(filled["value"][0]) or 0), filled["value"][0])
            return Survey(dict.fromkeys(range(len(spellings[role].choices)), first), {})
        return spellings[role].survey_values(filled["value"], cells, part)

    return Clues(
        few, int(filled["count"].sum()), shaped, {role: survey(role) for role in spellings}
    )


def tell_role(clues: Sequence[Clues], spellings: Mapping[Role, Spellings]) -> Role:
    """`NUMBER`, `TIME`, `FLAG` or else `LEVEL`, from the clues of all parts."""
    if not (filled := sum(each.filled for each in clues)):
        return Role.LEVEL
    shaped = {role: sum(each.shaped[role] for each in clues) for role in _SHAPES}
    if shaped[Role.ID]:
        return Role.LEVEL
    if shaped[Role.FLAG] == filled:
        return Role.FLAG
    for role in (Role.NUMBER, Role.TIME):
        if spellings[role].fitting([each.surveys[role] for each in clues]):
            return role
    counts = merged_counts(clues)
    for role in (Role.NUMBER, Role.TIME):
        if shaped[role] >= _NEARLY_ALL * filled and (counts is None or len(counts) > _FEW_VALUES):
            return role
    return Role.LEVEL


def merged_counts(clues: Sequence[Clues]) -> pl.DataFrame | None:
    """The counts of all parts together, or None if there are more than `MAX_LEVELS` values."""
    tables = [each.counts for each in clues if each.counts is not None]
    if len(tables) < len(clues):
        return None
    counts = pl.concat(tables).group_by("value").sum()
    return counts if len(counts) <= MAX_LEVELS else None


class Levels(NamedTuple):
    """Turns the cells of a column into an Enum of its levels, in sort order."""

    values: pl.Series
    levels: pl.Series

    @classmethod
    def of(cls, counts: pl.DataFrame) -> "Levels":
        """Values that differ only by case or padding take their commonest spelling."""
        clean = pl.col("clean")
        table = (
            counts.with_columns(clean=clean_text(counts["value"]))
            .with_columns(pl.col("count").sum().over(clean))
            .sort("count", "clean", descending=[True, False])
            .with_columns(level=clean.first().over(clean.str.to_lowercase()))
        )
        levels = table["level"]
        return cls(table["value"], levels.cast(pl.Enum(levels.drop_nulls().unique().sort())))

    def __call__(self, cells: pl.Series) -> pl.Series:
        if (self.values == self.levels.cast(pl.String)).all(ignore_nulls=False):
            return cells.cast(self.levels.dtype)
        return self.levels.gather(cells.cast(pl.Enum(self.values)).to_physical())
