"""Guesses from a few cells whether a column holds words, which need no type inference."""

from collections import Counter
from collections.abc import Iterable

from orework.io.parse.numbers import may_be_number
from orework.io.sniff.formats import MISSING
from orework.io.sniff.spec import ReadSpec

SAMPLED_ROWS = 40


def starts_with_numbers(spec: ReadSpec | None, name: str) -> bool:
    """Whether a text file's first rows hold mostly numbers in this column."""
    if spec is None or name not in spec.columns:
        return False
    place, rows = spec.columns.index(name), spec.head[:SAMPLED_ROWS]
    return excess_of_words(row[place] for row in rows if place < len(row)) < 0


def excess_of_words(cells: Iterable[str | None]) -> int:
    """How many more of the cells are words than could be numbers."""
    excess = 0
    for cell, count in Counter(cells).items():
        if (text := (cell or "").strip()) and text.lower() not in MISSING:
            excess += -count if may_be_number(text) else count
    return excess
