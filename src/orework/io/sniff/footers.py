"""Finds the lines below the data: totals, footnotes, and what a SQL client or a chat adds."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from orework.io.columns import cells_of
from orework.io.parse.cleaning import clean_text
from orework.io.parse.lines import filled_length, tail_bytes, whole_lines
from orework.io.parse.numbers import parse_numbers
from orework.io.parse.tokenizer import split_lines
from orework.io.sniff.headers import Row, is_closing, is_figure
from orework.io.sniff.spec import ReadSpec

FOOTER_KINDS = ("totals row", "footnote", "closing line", "footer")

_TOTAL = re.compile(
    r"(?i)((grand |sub ?)?totals?( général| general| result)?|sum|all|summe|gesamt(summe|ergebnis)?"
    r"|totaal|totale|somme|suma|average|合計|合计|总计|итого)( ?\(.*\))? ?:?"
)
_LABEL = re.compile(rf"(?i)^(grand|sub|{_TOTAL.pattern.removeprefix('(?i)')})|[ :]")
_CENT = 0.01


class Footer(NamedTuple):
    """The lines below the data.

    Attributes:
        start: Where the data ends.
        left_out: The number of filled lines after that, for each reason.
        totals: The rows among them that look like totals. `check_totals` must confirm them.
    """

    start: int
    left_out: dict[str, int]
    totals: Sequence[Row] = ()


class _Sums(NamedTuple):
    """Of a column's numbers. `fractions` counts those that are not whole."""

    total: float = 0
    filled: int = 0
    fractions: int = 0
    greatest: float = 0

    def plus(self, cells: pl.Series) -> "_Sums":
        numbers = cells.drop_nulls().to_numpy()
        return _Sums(
            self.total + numbers.sum(),
            self.filled + len(numbers),
            self.fractions + int((numbers % 1 != 0).sum()),
            abs(numbers).max(initial=self.greatest),
        )


def find_footer(text: bytes, spec: ReadSpec, *, has_totals: bool = True) -> Footer:
    """The footer of the text that a file ends with. It may have no lines."""
    end = filled_length(text, spec.blanks)
    first = whole_lines(text, end - tail_bytes(spec.skip_footer))
    lines = text[first:end].splitlines(keepends=True)
    if lines:  # Its last cell may end in a quote, which passes for a blank.
        lines[-1] += re.split(rb"[\r\n]", text[end:], maxsplit=1)[0]
    footer, kinds, totals = Footer(len(text), {}), Counter[str](), list[Row]()
    for index in (at for at in reversed(range(len(lines))) if lines[at].strip(spec.blanks)):
        if spec.skip_footer is None:
            kind, row = _kind_of(lines[index], spec)
        else:
            kind, row = "footer" * (kinds.total() < spec.skip_footer), []
        if not kind or (row and not has_totals):
            break
        kinds[kind] += 1
        totals += [row] * bool(row)
        # A note is told from a row with blank cells by the gap or the totals above it.
        if kind != "footnote" or (index and not lines[index - 1].strip(spec.blanks)):
            footer = Footer(first + sum(map(len, lines[:index])), dict(kinds), list(totals))
    return footer


def check_totals(
    rows: Sequence[Row], body: Iterable[pl.DataFrame], columns: Sequence[str]
) -> bool | None:
    """True if the rows add up the `body`, False if they are like its own, and None if in doubt."""
    places = {at for row in rows for at, cell in enumerate(row[: len(columns)]) if is_figure(cell)}
    if len({_label(row) for row in rows}) < len(rows) or not places:
        return False
    found = {(at, mark): _Sums() for at in places for mark in ".,"}
    for table in body:
        for (at, mark), sums in found.items():
            found[at, mark] = sums.plus(
                parse_numbers(clean_text(cells_of(table, columns[at])), mark)
            )
    are_data = True
    for row in rows:
        figures = [at for at in places if any(map(is_figure, row[at : at + 1]))]
        checks = [[_compare(row, at, mark, found[at, mark]) for mark in ".,"] for at in figures]
        if figures and 2 * sum(any(adds for adds, _ in each) for each in checks) >= len(figures):
            return True
        is_whole = len(list(filter(None, row))) >= len(columns)
        are_data &= is_whole and all(any(is_usual for _, is_usual in each) for each in checks)
    return False if are_data else None


def ends_with_totals(names: Sequence[str], first_rows: Callable[[], Sequence[Row]]) -> bool:
    """Whether the last column is named as the margin of a pivot table is, and sums the others."""
    if len(names) < 3 or not _TOTAL.fullmatch(names[-1]) or not (rows := first_rows()):
        return False
    cells = pl.Series([cell for row in rows for cell in row])
    *others, last = parse_numbers(cells, ".").fill_null(0).to_numpy().reshape(len(rows), -1).T
    return bool(last.any() and (abs(sum(others) - last) <= _CENT * len(others)).all())


def _label(row: Row) -> str:
    return next(filter(None, row)).lower()


def _compare(row: Row, place: int, mark: str, column: _Sums) -> tuple[bool, bool]:
    """Whether a figure is the sum or mean of its column as rounded, and whether it is in range."""
    if (figure := parse_numbers(pl.Series([row[place]]), mark)[0]) is None:
        return False, False
    expected = column.total / (max(column.filled, 1) if "average" in _label(row) else 1)
    last_digit = 10.0 ** -len(f"{figure:f}".partition(".")[2].rstrip("0"))
    # The rows may be shown rounded, and their errors add up as those of a random walk.
    slack = last_digit / 2 + _CENT * math.sqrt(column.fractions) + 1e-9 * abs(figure)
    adds_up = column.filled > 1 and figure != 0 and abs(figure - expected) <= slack
    return adds_up, abs(figure) <= column.greatest


def _kind_of(line: bytes, spec: ReadSpec) -> tuple[str, Row]:
    """Why a line is no data, or else a blank; and its cells if it looks like totals."""
    if is_closing(line.strip(spec.blanks)):
        return "closing line", []
    if not (spec.is_table and spec.has_header) or line.count(b'"') % 2:
        return "", []
    first = line.lstrip(spec.blanks).partition(spec.separator.encode())[0].strip(spec.blanks)
    if not _LABEL.search(first.decode(errors="replace")):
        return "", []  # Most files end so, and a folder may hold thousands.
    text = line.decode(errors="replace").encode() + b"\n"
    rows = split_lines(memoryview(text), spec.separator, len(text)).columns[0].to_list()
    if not rows or not any(rows[0]):
        return "", []
    label, *others = filter(None, rows[0])
    if _TOTAL.fullmatch(label) and all(cell == "-" or is_figure(cell) for cell in others):
        return "totals row", rows[0]
    is_note = len(others) < 2 if label.endswith(":") else not others and " " in label
    return "footnote" * (is_note and len(spec.columns) > 1), []
