"""Detects words such as `NA` that stand for a missing id, since all other ids have a number."""

from functools import partial

import polars as pl

from orework.engine import Blocks
from orework.io.sniff.formats import MISSING
from orework.io.sniff.spec import ReadSpec

_WORDS = [word for word in MISSING if word.strip("-.\u2013\u2014")]
_PROBED_ROWS = 50


def may_have_null_ids(spec: ReadSpec, column: str) -> bool:
    """Whether the head leaves it open. A file whose quotes set `NA` apart does not."""
    if column not in spec.columns or "NA" in spec.quoting.nulls:
        return False
    place, rows = spec.columns.index(column), spec.head[spec.has_header :][:_PROBED_ROWS]
    cells = {cell for row in rows for cell in row[place : place + 1] if cell}
    return all(cell.lower() in _WORDS or any(map(str.isdigit, cell)) for cell in cells)


def null_words(ids: pl.Series) -> set[str]:
    """The ids that are words for a missing value."""
    short = ids.filter(ids.str.len_bytes() <= max(map(len, _WORDS))).unique()
    return set(short.filter(short.str.to_lowercase().is_in(_WORDS)))


def are_the_rest_numbered(ids: Blocks[pl.Series], words: set[str]) -> bool:
    """Whether there are other ids than these words, and each has a digit."""
    numbered, others = map(sum, zip(*ids.map(partial(_count, list(words))).collect(), strict=True))
    return numbered == others > 0


def _count(words: list[str], ids: pl.Series) -> tuple[int, int]:
    others = ids.filter(~ids.is_in(words))
    return int(others.str.contains("[0-9]").sum()), len(others)
