"""Tells whether a column of text holds numbers, dates, flags, categories or free text.

As with spellings, each part gathers clues and the driver judges them all, so that the role never
depends on which rows came first, or on how the input was cut.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.io.read.cleaning import clean_text
from orework.io.read.columns import FAILED_FORMULA, MAX_LEVELS, Role
from orework.io.read.numbers import NUMBER_LIKE
from orework.io.read.parts import Part
from orework.io.sniff.formats import MISSING, Cell, Spellings, Survey
from orework.tables.levels import code_texts

_SHAPES = {
    Role.NUMBER: NUMBER_LIKE,
    Role.TIME: (
        r"(?i)^(\d{1,4}[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{1,4}|[a-z, ]+ \d\d?,? \d{4})($|[ ,t])"
    ),
    Role.FLAG: "(?i)^(true|false)$",
}
_BROKEN_NUMBER = f"{FAILED_FORMULA}|^[-+]?(?i:inf|infinity)$"
# A leading zero marks a code, such as a postcode. So do more digits than a float keeps.
_CODE = r"^0[0-9]+$"
_EXACT = 2**53
# Where nearly all cells are numbers or dates, the others are mistakes, and must be reported. A
# column of a few values, such as 1, 2, 3 and "4+", is a category all the same.
_NEARLY_ALL = 0.95
_FEW_VALUES = 12
# With this many cells for each value, it pays to find the distinct ones first.
_REPEATS = 16
_FEW_WORDS = _LONGEST_WORD = 64
_TESTS = (*_SHAPES.values(), _BROKEN_NUMBER)
_TOTALS = [
    pl.col("count").filter(test).sum().alias(str(place))
    for place, test in enumerate(
        [
            *(pl.col("value").str.contains(shape) for shape in _TESTS),
            pl.col("value").str.to_lowercase().is_in(MISSING),
        ]
    )
]


class Clues(NamedTuple):
    """What one part knows of a column.

    Attributes:
        counts: Each `value` with its `count`. None if there are more than `MAX_LEVELS`.
        filled: The number of cells that are neither blank nor a word for a missing number.
        broken: The number of those that are infinite, or the error of a spreadsheet's formula.
        traits: Which of "code", "long" and "fraction" describe one of its plain numbers.
        shaped: For each role, the number of cells that look as if they had it.
        surveys: For each role that the column may have, how the part spells it.
    """

    counts: pl.DataFrame | None
    filled: int
    broken: int
    traits: frozenset[str]
    shaped: Mapping[Role, int]
    surveys: Mapping[Role, Survey]


def gather_clues(cells: pl.Series, part: Part, spellings: Mapping[Role, Spellings]) -> Clues:
    """The clues in a column of clean text, or of categories. With no spellings, only the counts."""
    values, counts = _tally(cells)
    few = pl.DataFrame([values, counts]) if len(values) <= MAX_LEVELS else None
    if not spellings:
        return Clues(few, 0, 0, frozenset(), {}, {})
    shaped, broken, traits = dict.fromkeys(_SHAPES, 0), 0, frozenset[str]()
    if not _are_plain_words(values):
        shaped, broken, traits, has_missing = _look_closely(values, counts)
        if has_missing:
            is_filled = ~values.str.to_lowercase().is_in(MISSING)
            values, counts = values.filter(is_filled), counts.filter(is_filled)
    first = Cell(part.row(cells.index_of(values[0]) or 0), values[0]) if len(values) else None

    def survey(role: Role) -> Survey:
        if first and not shaped[role]:
            return Survey(dict.fromkeys(range(len(spellings[role].choices)), first), {}, {})
        return spellings[role].survey_values(values, cells, part)

    surveys = {role: survey(role) for role in spellings}
    return Clues(few, int(counts.sum()), broken, traits, shaped, surveys)


def _are_plain_words(values: pl.Series) -> bool:
    """Whether a few values are nothing but categories. Python tells before Polars has begun."""
    return len(values) <= _FEW_WORDS and not any(
        len(value) > _LONGEST_WORD
        or value.lower() in MISSING
        or any(re.search(shape, value) for shape in _TESTS)
        for value in values.to_list()
    )


def _look_closely(
    values: pl.Series, counts: pl.Series
) -> tuple[dict[Role, int], int, frozenset[str], bool]:
    """What `Clues` calls shaped, broken and traits, and whether any cell says "missing"."""
    # Plain numbers are by far the commonest cells, and need no pattern.
    numbers = values.cast(pl.Float64, strict=False)
    is_plain = numbers.is_finite().fill_null(False)
    shaped, broken, missing = dict.fromkeys(_SHAPES, 0), 0, 0
    plain = int(counts.filter(is_plain).sum())
    traits = _traits(values.filter(is_plain), numbers.filter(is_plain)) if plain else frozenset()
    if not is_plain.all():
        others = pl.DataFrame({"value": values, "count": counts}).filter(~is_plain)
        *totals, broken, missing = others.select(_TOTALS).row(0)
        shaped = dict(zip(_SHAPES, totals, strict=True))
    shaped[Role.NUMBER] += plain
    return shaped, broken, traits, missing > 0


def _traits(texts: pl.Series, numbers: pl.Series) -> frozenset[str]:
    found = {
        "code": texts.str.contains(_CODE).any(),
        "long": (abs(numbers.to_numpy()) >= _EXACT).any(),
        "fraction": texts.str.contains("[.eE]").any(),
    }
    return frozenset(trait for trait, is_found in found.items() if is_found)


def _tally(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Values in order of appearance, and their counts. Too many for levels, they may repeat."""
    if cells.dtype == pl.String:
        if levels := code_texts(cells, max(MAX_LEVELS + 1, len(cells) // _REPEATS)):
            values, counts = levels.values, pl.Series("count", np.bincount(levels.codes))
            if cells.has_nulls():
                values, counts = values.filter(values != ""), counts.filter(values != "")
            return values.alias("value"), counts
    elif cells.head(2 * MAX_LEVELS).drop_nulls().n_unique() <= MAX_LEVELS:
        grouped = cells.to_frame("value").group_by("value", maintain_order=True).len("count")
        values, counts = grouped.drop_nulls()
        return values.cast(pl.String), counts.cast(pl.Int64)
    values = cells.drop_nulls().cast(pl.String)
    return values, pl.Series(np.ones(len(values), np.int64))


def convert_distinct(convert: Callable[[pl.Series], pl.Series], cells: pl.Series) -> pl.Series:
    """`convert(cells)`, which looks at each distinct text once if they repeat much."""
    if cells.dtype != pl.String or not (levels := code_texts(cells, len(cells) // _REPEATS)):
        return convert(cells)
    values = levels.values.replace("", None) if cells.has_nulls() else levels.values
    return convert(values).gather(pl.Series(levels.codes))


def tell_role(clues: Sequence[Clues], spellings: Mapping[Role, Spellings]) -> Role:
    """`NUMBER`, `TIME`, `FLAG` or else `LEVEL`, from the clues of all parts."""
    if not (filled := sum(each.filled for each in clues)):
        return Role.LEVEL
    shaped = {role: sum(each.shaped[role] for each in clues) for role in _SHAPES}
    traits = frozenset().union(*(each.traits for each in clues))
    if "code" in traits or traits == {"long"}:
        return Role.LEVEL
    if shaped[Role.FLAG] == filled:
        return Role.FLAG
    for role in (Role.NUMBER, Role.TIME):
        if spellings[role].fitting([each.surveys[role] for each in clues]):
            return role
    broken = sum(each.broken for each in clues)
    if 0 < broken < filled == broken + shaped[Role.NUMBER]:
        return Role.NUMBER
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
    counts = tables[0] if len(tables) == 1 else pl.concat(tables).group_by("value").sum()
    return counts if len(counts) <= MAX_LEVELS else None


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
