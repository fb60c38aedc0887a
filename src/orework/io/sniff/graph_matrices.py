"""Detects a table that is an adjacency matrix, and where it has the names of its vertices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from orework.io.sniff.headers import Row, counts_up
from orework.io.sniff.indexes import saved_index

if TYPE_CHECKING:
    from orework.io.read import Source

_SEEN_ROWS = 32
# A narrower table may be a short edge list that happens to be square.
_LEAST_WIDTH = 5


class MatrixSpec(NamedTuple):
    """Whether a matrix names its vertices above and before the cells, and the columns to skip."""

    has_column_names: bool
    has_row_names: bool
    index_columns: int = 0


def sniff_matrix(source: "Source", *, is_sure: bool) -> MatrixSpec | None:
    """The form of the matrix, if the first rows look like one or the user `is_sure` of it."""
    if len(source.columns) < 3 and not is_sure:
        return None
    rows, length = _first_rows(source)
    index = len(saved_index(source))
    for skipped in range(index + 1):
        if _is_labelled([row[skipped:] for row in rows], length, is_sure):
            return MatrixSpec(True, True, skipped)
    # pandas writes the numbers of the columns above a matrix, which makes one row too many.
    is_numbered = rows[0][0] == "0" and counts_up(rows[0]) and length != len(rows[0])
    is_open = source.spec is not None and "header" not in source.reading
    has_names = source.has_header or (is_numbered and is_open)
    body = rows[has_names:]
    index -= index > 0 and not _numbers([row[:index] for row in body])
    has_row_names = not _numbers([row[index : index + 1] for row in body])
    cells = _numbers([row[index + has_row_names :] for row in body])
    is_matrix = is_sure or _is_adjacency(cells, length - has_names)
    return MatrixSpec(has_names, has_row_names, index) if is_matrix else None


def _is_labelled(rows: Sequence[Row], length: int, is_sure: bool) -> bool:
    """Whether the first row and the first column have the same names, around numbers."""
    if not all(rows):
        return False
    (corner, *names), firsts = rows[0], [row[0] for row in rows[1:]]
    are_distinct = len(set(names)) == len(names) >= length - 1 and len(set(firsts)) == len(firsts)
    if _number(corner) is not None or not are_distinct or not set(firsts) <= set(names):
        return False
    cells = _numbers([row[1:] for row in rows[1:]])
    # pandas numbers the rows and the columns of any table, also of a few edges.
    are_places = names[:1] == ["0"] and counts_up(names)
    return bool(cells) and (is_sure or not are_places or _is_adjacency(cells, length - 1))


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
