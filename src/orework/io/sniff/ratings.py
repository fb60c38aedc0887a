"""Guesses about a table of ratings: its columns, its scale, and whether it is a matrix."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from orework.errors import InputError
from orework.plain_text import counted

# Ratings with more distinct values than this are play counts or amounts, and not a scale.
MOST_LEVELS = 20

# A middle that fewer rows than this share reach is not that of a scale.
_LEAST_LIKED = 0.15
_LEAST_ONES = 0.4
# Values above a scale's top are strays if the top alone has this many times their rows.
_STRAY_RARITY = 20
_USUAL_NAMES = {
    "user": re.compile(r"(user|customer)[ _]?(id)?", re.IGNORECASE),
    "item": re.compile(r"(item|product|movie)[ _]?(id)?", re.IGNORECASE),
    "rating": re.compile(r"rating", re.IGNORECASE),
}
# A row of a table seldom has more than a user, an item, a rating and a time.
_WIDEST_ROW = 4
_HIGHEST_RATING = 10


def usual_columns(columns: Sequence[str], *, has_header: bool) -> dict[str, str]:
    """The column for `user`, `item` and `rating`: by name, or else the first two or three."""
    if not has_header:
        return dict(zip(["item"] if len(columns) == 1 else _USUAL_NAMES, columns, strict=False))
    matches = {role: [*filter(name.fullmatch, columns)] for role, name in _USUAL_NAMES.items()}
    return {role: names[0] for role, names in matches.items() if len(names) == 1}


def least_like(counts: Mapping[float, int], column: str) -> float | None:
    """The least rating that is a like, or None if all are.

    Args:
        counts: The rows of each value. With more than `MOST_LEVELS`, some of the lowest will do.
        column: The column's name, for the error that a value outside the scale raises.
    """
    levels = sorted(counts)
    low, high = levels[0], levels[-1]
    if len(levels) > MOST_LEVELS:
        return 0.0 if low < 0 else None
    if len(levels) == 1:
        return None
    if not _are_counts(counts):
        _refuse_strays(counts, column)
        if low < 0 and -low >= high / 2:
            return 0.0 if high > 0 else (low + high) / 2
        # A scale begins at 0 or 1, whether or not anyone has used its lower half.
        middle = (min(max(low, 0), 1) + high) / 2
        liked = sum(rows for level, rows in counts.items() if level >= middle)
        if high <= 1 or len(levels) == 2 or liked >= _LEAST_LIKED * sum(counts.values()):
            return middle
    return next(level for level in levels if level > 0) if low <= 0 else None


def _are_counts(counts: Mapping[float, int]) -> bool:
    """Whether these are whole numbers that grow rarer from 1, as purchases and plays do."""
    positive = {level: rows for level, rows in counts.items() if level > 0}
    if min(counts) < 0 or len(positive) < 2 or any(level % 1 for level in positive):
        return False
    ones, twos, greatest = positive.get(1, 0), positive.get(2, 0), positive[max(positive)]
    return ones >= max(_LEAST_ONES * sum(positive.values()), 1.2 * twos) and twos >= greatest


def _refuse_strays(counts: Mapping[float, int], column: str) -> None:
    """Raise for values, such as 99 for "not rated", that lie outside a scale of up to 5 or 10."""
    for top in (5, 10):
        scale = [level for level in counts if -top <= level <= top]
        strays = sorted(counts.keys() - scale, key=abs)
        if len(scale) < 2 or not strays:
            continue
        rows = sum(counts[level] for level in strays)
        is_far = len(strays) == 1 and abs(strays[0]) > 2 * top
        if is_far or counts[max(scale)] >= _STRAY_RARITY * rows:
            name = column if column.isidentifier() else f"`{column}`"
            raise InputError(
                f"The ratings run from {min(scale):g} to {max(scale):g}, but {column!r} is"
                f" {' or '.join(f'{level:g}' for level in strays[:3])} in {counted(rows, 'row')}.\n"
                f'Leave those out with where="{name} BETWEEN {min(scale):g} AND {max(scale):g}",'
                " or give the least like with min_rating=."
            )


def is_rating_matrix(array: Any, layout: str | None) -> bool:
    """Whether a NumPy array has a row for each user, rather than one for each rating."""
    if layout is not None or array.ndim != 2 or array.dtype.kind not in "biuf":
        return layout == "matrix"
    ids = array[:, :2]
    if array.shape[1] > _WIDEST_ROW or array.dtype == bool or (ids != np.floor(ids)).any():
        return True
    are_small = array.size > 0 and bool((np.abs(array) <= _HIGHEST_RATING).all())
    if are_small and ((array[:, 2:] == 0).any() or len(np.unique(ids, axis=0)) < len(ids)):
        raise InputError(
            f"The data is an array of shape {array.shape} with only small numbers.\n"
            'Pass layout="matrix" if it has a row for each user and a column for each item, or '
            'layout="table" if each row is a user, an item and a rating.'
        )
    return False
