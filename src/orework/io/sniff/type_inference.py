"""Type inference: whether a column of text holds numbers, dates, flags, categories or free text.

Each part collects statistics and the driver judges them all, so that the type never depends on
which rows came first, or on how the input was cut.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.io.columns import FAILED_FORMULA, MAX_LEVELS, Role
from orework.io.parse.levels import REPEATS
from orework.io.parse.numbers import NUMBER_LIKE
from orework.io.parts import Part
from orework.io.sniff.formats import EXACT, MISSING, Cell, Formats, FormatStats
from orework.tables.levels import encode_texts
from orework.tables.views import view_chunks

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
_ZERO_ZERO = int.from_bytes(b"00")
# Where nearly all cells are numbers or dates, the others are mistakes, and must be reported. A
# column of a few values, such as 1, 2, 3 and "4+", is a category all the same.
_NEARLY_ALL = 0.95
_FEW_VALUES = 12
# So few words among many numbers stand for missing ones, however often they occur.
_STAND_INS = 3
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


class ColumnStats(NamedTuple):
    """What one part knows of a column.

    Attributes:
        counts: Each `value` with its `count`. None if there are more than `MAX_LEVELS`.
        filled: The number of cells that are neither blank nor a word for a missing number.
        broken: The number of those that are infinite, or the error of a spreadsheet's formula.
        words: A few of the values that look like nothing but words.
        traits: Which of "code", "long" and "fraction" describe one of its plain numbers.
        shaped: For each role, the number of cells that look as if they had it.
        stats: For each role that the column may have, the formats that fit the part.
    """

    counts: pl.DataFrame | None
    filled: int
    broken: int
    words: frozenset[str]
    traits: frozenset[str]
    shaped: Mapping[Role, int]
    stats: Mapping[Role, FormatStats]


def plain_stats(cells: pl.Series, part: Part, numbers: Formats) -> FormatStats | None:
    """The statistics of numbers as programs write them, which need no inference. Else None."""
    stats = numbers.check_plain(cells, part)
    return None if stats is None or _has_leading_zero(cells) else stats


def _has_leading_zero(cells: pl.Series) -> bool:
    """Whether a cell begins with 00 to 09. A view has the first bytes, and is quick to test."""
    starts = (chunk.views.view(">u2")[2::8] for chunk in view_chunks(cells.drop_nulls()))
    return any(((each >= _ZERO_ZERO) & (each <= _ZERO_ZERO + 9)).any() for each in starts)


def column_stats(cells: pl.Series, part: Part, formats: Mapping[Role, Formats]) -> ColumnStats:
    """The statistics of clean text or categories. With no formats, only the counts."""
    values, counts = _tally(cells)
    few = pl.DataFrame([values, counts]) if len(values) <= MAX_LEVELS else None
    if not formats:
        return ColumnStats(few, 0, 0, frozenset(), frozenset(), {}, {})
    shaped, broken, traits = dict.fromkeys(_SHAPES, 0), 0, frozenset[str]()
    if not _are_plain_words(values):
        shaped, broken, traits, has_missing = _match_shapes(values, counts)
        if has_missing:
            is_filled = ~values.str.to_lowercase().is_in(MISSING)
            values, counts = values.filter(is_filled), counts.filter(is_filled)
    words = _words(values, counts, shaped)
    first = Cell(part.row(cells.index_of(values[0]) or 0), values[0]) if len(values) else None

    def check(role: Role) -> FormatStats:
        if first and not shaped[role]:
            return FormatStats(dict.fromkeys(range(len(formats[role].choices)), first), {}, {})
        return formats[role].check_values(values, cells, part)

    stats = {role: check(role) for role in formats}
    return ColumnStats(few, int(counts.sum()), broken, words, traits, shaped, stats)


def _words(values: pl.Series, counts: pl.Series, shaped: Mapping[Role, int]) -> frozenset[str]:
    if max(shaped.values()) == counts.sum():
        return frozenset()
    if shaped[Role.NUMBER] or shaped[Role.TIME]:
        values = values.filter(
            ~values.str.contains(_SHAPES[Role.NUMBER]) & ~values.str.contains(_SHAPES[Role.TIME])
        )
    few = values.head(_FEW_WORDS).unique()
    return frozenset((few if len(few) > _STAND_INS else values.unique()).head(_STAND_INS + 1))


def _are_plain_words(values: pl.Series) -> bool:
    """Whether a few values are nothing but categories. Python tells before Polars has begun."""
    return len(values) <= _FEW_WORDS and not any(
        len(value) > _LONGEST_WORD
        or value.lower() in MISSING
        or any(re.search(shape, value) for shape in _TESTS)
        for value in values.to_list()
    )


def _match_shapes(
    values: pl.Series, counts: pl.Series
) -> tuple[dict[Role, int], int, frozenset[str], bool]:
    """What `ColumnStats` calls shaped, broken and traits, and whether any cell says "missing"."""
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
        "long": (abs(numbers.to_numpy()) >= EXACT).any(),
        "fraction": texts.str.contains("[.eE]").any(),
    }
    return frozenset(trait for trait, is_found in found.items() if is_found)


def _tally(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Values in order of appearance, and their counts. Too many for levels, they may repeat."""
    if cells.dtype == pl.String:
        if levels := encode_texts(cells, max(MAX_LEVELS + 1, len(cells) // REPEATS)):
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


def infer_role(parts: Sequence[ColumnStats], formats: Mapping[Role, Formats]) -> Role:
    """`NUMBER`, `TIME`, `FLAG` or else `LEVEL`, from the statistics of all parts."""
    if not (filled := sum(each.filled for each in parts)):
        return Role.LEVEL
    shaped = {role: sum(each.shaped[role] for each in parts) for role in _SHAPES}
    traits = frozenset().union(*(each.traits for each in parts))
    if "code" in traits or traits == {"long"}:
        return Role.LEVEL
    if shaped[Role.FLAG] == filled:
        return Role.FLAG
    for role in (Role.NUMBER, Role.TIME):
        if formats[role].fitting([each.stats[role] for each in parts]):
            return role
    broken = sum(each.broken for each in parts)
    if 0 < broken < filled == broken + shaped[Role.NUMBER]:
        return Role.NUMBER
    counts = merged_counts(parts)
    words = frozenset().union(*(each.words for each in parts))
    has_stand_ins = 0 < len(words) <= _STAND_INS and not re.search(r"\d", "".join(words))
    role = max((Role.NUMBER, Role.TIME), key=shaped.__getitem__)
    is_varied = counts is None or len(counts) > _FEW_VALUES
    is_typed = has_stand_ins or shaped[role] >= _NEARLY_ALL * filled
    return role if is_varied and is_typed else Role.LEVEL


def merged_counts(parts: Sequence[ColumnStats]) -> pl.DataFrame | None:
    """The counts of all parts together, or None if there are more than `MAX_LEVELS` values."""
    tables = [each.counts for each in parts if each.counts is not None]
    if len(tables) < len(parts):
        return None
    counts = tables[0] if len(tables) == 1 else pl.concat(tables).group_by("value").sum()
    return counts if len(counts) <= MAX_LEVELS else None
