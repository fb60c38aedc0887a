"""Detects a first line that counts a graph's vertices and edges, such as `8 13`.

It looks just like an edge, so it is left out only if the rest of the file bears out its figures.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from orework.errors import InputError
from orework.io.columns import Column, Role
from orework.io.sniff.headers import Row

if TYPE_CHECKING:
    from orework.io.read import Source

# In a smaller graph, the first edge often has such figures by accident.
_LEAST_LINES = 5


class _Body(NamedTuple):
    """The lines below the first, their cells, their greatest id, and the counts that are ids."""

    lines: int
    cells: int
    greatest: int
    ids: set[int]

    def fits(self, vertices: int, edges: int) -> bool:
        """Whether these are so many edges, once or in both directions, as lines or as lists."""
        if self.cells % self.lines == 0 and self.lines in (edges, 2 * edges):
            return True
        return self.lines == vertices and self.cells - vertices in (edges, 2 * edges)


def leading_counts(head: Sequence[Row]) -> list[int]:
    """The numbers of the first line, if it could count the others. Matrix Market has three."""
    first = head[0]
    are_whole = all(cell.isascii() and cell.isdigit() and len(cell) < 12 for cell in first)
    return list(map(int, first)) if are_whole and len(first) <= 3 < len(head) else []


def may_count(counts: Sequence[int], rows: int) -> bool:
    """Whether a file that could be read whole, with so many rows, needs a closer look."""
    return len(counts) > 1 and any(rows - 1 in (count, 2 * count) for count in counts)


def is_count_line(below: "Source", counts: Sequence[int], line: int) -> bool:
    """Whether the lines `below` prove that line number `line` counts them. In doubt, it refuses."""
    body = _read_body(below, counts)
    if body.lines < _LEAST_LINES:
        return False
    pairs = [(n, m) for n, m in permutations(counts, 2) if n / 2 <= m <= n * n]
    if len(counts) == 3:
        return counts[0] == counts[1] >= body.greatest and body.fits(*counts[1:])
    if any(body.fits(n, m) and body.greatest <= n and body.greatest < m for n, m in pairs):
        return True
    if any(body.greatest <= n == body.lines != m == body.cells / 2 for n, m in pairs):
        raise InputError(
            f"{below.name} is a METIS file, whose lines leave out their own vertex.\n"
            "Save the graph as an edge list."
        )
    is_lone_count = len(counts) == 1 and counts[0] in (body.lines, body.greatest, body.greatest + 1)
    if is_lone_count or any(
        body.fits(n, m) and (body.greatest <= n or m not in body.ids) for n, m in pairs
    ):
        raise InputError(
            f"{below.name}, row {line} may count the vertices and edges below it.\n"
            f"Pass skip_rows={line} if it does, or skip_rows={line - 1} if it is part of the graph."
        )
    return False


def _read_body(lines: "Source", counts: Sequence[int]) -> _Body:
    def summarize(table: pl.DataFrame) -> _Body:
        ids = table["cells"].list.head(2).explode(empty_as_null=False).cast(pl.Int64, strict=False)
        seen = set(ids.filter(ids.is_in(counts)).unique())
        cells = int(table["cells"].list.len().cast(pl.Int64).sum())
        return _Body(len(table), cells, int(ids.fill_null(0).to_numpy().max(initial=0)), seen)

    parts = lines.read({"cells": Column("cells", Role.IDS)}).map(summarize).collect()
    rows, cells, greatest, ids = zip(*parts, strict=True)
    return _Body(sum(rows), sum(cells), max(greatest), set().union(*ids))
