"""Guesses about a table of ratings."""

import re
from collections.abc import Sequence

_USUAL_NAMES = {
    "user": re.compile(r"(user|customer)[ _]?(id)?", re.IGNORECASE),
    "item": re.compile(r"(item|product|movie)[ _]?(id)?", re.IGNORECASE),
    "rating": re.compile(r"rating", re.IGNORECASE),
}


def usual_columns(columns: Sequence[str], *, has_header: bool) -> dict[str, str]:
    """The column for `user`, `item` and `rating`: by name, or else the first two or three."""
    if not has_header:
        return dict(zip(["item"] if len(columns) == 1 else _USUAL_NAMES, columns, strict=False))
    matches = {role: [*filter(name.fullmatch, columns)] for role, name in _USUAL_NAMES.items()}
    return {role: names[0] for role, names in matches.items() if len(names) == 1}
