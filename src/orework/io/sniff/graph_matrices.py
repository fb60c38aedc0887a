"""Detects a table that is an adjacency matrix, and where it has the names of its vertices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from orework.io.sniff.headers import Row

if TYPE_CHECKING:
    from orework.io.read import Source

_SEEN_ROWS = 32
# A narrower table may be a short edge list that happens to be square.
_LEAST_WIDTH = 5


class MatrixSpec(NamedTuple):
    """Whether a matrix names its vertices in its first row, and in its first column."""

    has_column_names: bool
    has_row_names: bool


def sniff_matrix(source: "Source", *, is_sure: bool) -> MatrixSpec | None:
    """The form of the matrix, if the first rows look like one or the user `is_sure` of it."""
    if len(source.columns) < 3 and not is_sure:
        return None
    rows, length = _first_rows(source)
    names, firsts = rows[0], [row[0] for row in rows[1:]]
    are_labels = len(set(names[1:])) == len(names) - 1 >= length - 1 and set(firsts) <= set(
        names[1:]
    )
    is_corner = _number(names[0]) is None and len(set(firsts)) == len(firsts)
    if is_corner and are_labels and (body := _numbers([row[1:] for row in rows[1:]])):
        # pandas numbers the rows and the columns of any table, also of a few edges.
        are_places = names[1:] == [str(place) for place in range(len(names) - 1)]
        if is_sure or not are_places or _is_adjacency(body, length - 1):
            return MatrixSpec(True, True)
    # pandas writes the numbers of the columns above a matrix, which makes one row too many.
    is_numbered = names == [str(place) for place in range(len(names))] and length != len(names)
    is_open = source.spec is not None and "header" not in source.reading
    has_names = source.has_header or (is_numbered and is_open)
    cells = _numbers(rows[has_names:])
    if is_sure:
        return MatrixSpec(has_names, has_names and (not cells or not names[0]))
    return MatrixSpec(has_names, False) if _is_adjacency(cells, length - has_names) else None


def holds_flags(source: "Source", column: str) -> bool:
    """Whether a column of a wide table is mostly zeros, or only zeros and ones, as no ids are."""
    if len(source.columns) < _LEAST_WIDTH or source.type_of(column).is_nested():
        return False
    cells = [_number(cell or "") for cell in source.head([column]).to_series().cast(pl.String)]
    return len(cells) > 2 and (set(cells) <= {0, 1} or 2 * cells.count(0) > len(cells))


def _first_rows(source: "Source") -> tuple[Sequence[Row], int]:
    """The first rows as text, below the names if there are any, and how many the head has."""
    if source.spec:
        return source.spec.head[:_SEEN_ROWS], len(source.spec.head)
    head = source.head(source.columns)
    rows = [
        ["" if cell is None else str(cell) for cell in row] for row in head.head(_SEEN_ROWS).rows()
    ]
    return [list(source.columns)] * source.has_header + rows, len(head) + source.has_header


def _is_adjacency(cells: Sequence[Sequence[float]], length: int) -> bool:
    """Adjacency lists may be square too, but never repeat a vertex or have a constant diagonal."""
    width = len(cells[0]) if cells else 0
    if not min(width, 8) <= length <= width or width < 3 or any(len(row) != width for row in cells):
        return False
    if {cell for row in cells for cell in row} <= {0, 1}:
        return True
    places = range(len(cells))
    is_symmetric = all(
        cells[row][column] == cells[column][row] for row in places for column in places
    )
    has_even_diagonal = len({cells[at][at] for at in places}) == 1
    return (is_symmetric and has_even_diagonal) or (
        width >= _LEAST_WIDTH and (is_symmetric or has_even_diagonal)
    )


def _numbers(rows: Sequence[Row]) -> list[list[float]]:
    """The cells as numbers, with 0 for a blank, or nothing if one is no number."""
    numbers = []
    for row in rows:
        cells = [_number(cell or "0") for cell in row]
        if None in cells:
            return []
        numbers.append([cell for cell in cells if cell is not None])
    return numbers


def _number(cell: str) -> float | None:
    try:
        return float({"true": "1", "false": "0"}.get(cell.lower(), cell).replace(",", "."))
    except ValueError:
        return None
