"""Tells from the head of a text file how it is laid out: separator, titles, header and width."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from orework.errors import InputError, ParameterError
from orework.tables.reading import Reading
from orework.tables.sources import graph_text
from orework.tables.sources.columns import name_columns
from orework.tables.sources.files import File
from orework.tables.sources.graph_text import Dialect
from orework.tables.sources.pieces import ROW_BYTES, whole_lines
from orework.tables.sources.spellings import MISSING
from orework.tables.sources.splitting import split_lines

# Where two fit equally well the earlier wins: it is the less likely to stand inside a cell.
SEPARATORS = ("\t", "::", ";", "|", ",")

_HEAD_BYTES = 64 << 10
_HEAD_LINES = 8
_SAMPLE_ROWS = 1000
_TITLE_ROWS = 30
_COMMENT = re.compile(rb"[#%]([ #%-]|$)|$")
_SEPARATOR_LINE = re.compile(rb'"?sep=(.)"?')
_FIGURE = re.compile(r"[-+(]?[.,]?\d[-+\d.,:/ )]*([eET][-+]?\d[-+\d.:Z]*)?")

Row = list[str]


@dataclass(frozen=True)
class Layout:
    """How a text file is laid out.

    Attributes:
        is_table: Whether cells stand in columns, or lines may hold any number of them.
        separator: What stands between cells.
        has_header: Whether a row of names stands above the data.
        columns: The names of a table's columns.
        widths: How many cells a table's rows may have.
        title_lines: The lines of titles and comments at the top.
        body_line: The lines before the first row of data.
        body_byte: The bytes before it.
        absent: The separators that were ruled out only because the head has none.
        head: The first rows below the titles, with the header if there is one.
        dialect: What else is special, in the text of a graph.
    """

    is_table: bool
    separator: str
    has_header: bool
    columns: Sequence[str]
    widths: range
    title_lines: int
    body_line: int
    body_byte: int
    absent: Sequence[str]
    head: Sequence[Row] = field(repr=False)
    dialect: Dialect = field(default_factory=Dialect)


class _Sample(NamedTuple):
    rows: list[Row]
    lines: list[int]  # Where each row starts, and where one more would.


def find_layout(file: File, reading: Reading) -> Layout | None:
    """The layout that the options and the file's head give, or None if it has no rows."""
    head = _read_head(file, reading.get("encoding"))
    lines = head.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    kind, dialect = reading.get("layout"), Dialect()
    separator, comments = _read_comments(lines)
    text = memoryview(b"".join(lines[comments:]).rstrip(b"\r\n") + b"\n")
    is_table = kind not in ("lines", "adjacency")
    given = reading.get("separator") or separator
    if is_graph := kind in ("edges", "adjacency"):
        text, dialect = graph_text.without_comments(text)
    separator = given or (_table_separator if is_table else _line_separator)(text)
    if is_graph and not given:
        separator, dialect = graph_text.separators(text, separator, dialect, are_lists=not is_table)
    sample = _sample(text, separator, dialect)
    if not sample.rows:
        if split_lines(text, separator, 0).scan.position < len(text):
            raise InputError(f"{file.name}: the first row opens a quote that is not closed.")
        return None
    header = reading.get("header")
    titles = _count_titles(sample) if is_table and header is not False else 0
    rows = sample.rows[titles:]
    if header is None:
        header = is_table and _has_header(rows, reading.get("names"))
    shaping = graph_text.usual_first(rows) if is_graph and not header else rows
    columns, widths = (
        _columns(shaping, header, reading.get("names")) if is_table else ([], range(0))
    )
    if is_table and dialect.has_attributes:
        columns, widths = columns[:3], graph_text.WIDTHS_WITH_ATTRIBUTES
    body_line = min(comments + sample.lines[titles + header], len(lines))
    doubtful = ",;" if separator == " " != given and not dialect.takes_commas else ""
    return Layout(
        is_table=is_table,
        separator=separator,
        has_header=header,
        columns=columns,
        widths=widths,
        title_lines=comments + sample.lines[titles],
        body_line=body_line,
        body_byte=len(head) - sum(map(len, lines[body_line:])),
        absent=[mark for mark in doubtful if mark.encode() not in head],
        head=rows,
        dialect=dialect,
    )


def is_figure(cell: str) -> bool:
    """Whether a cell is a number, a date or a time of day."""
    return _FIGURE.fullmatch(cell) is not None


def names_figures(rows: Sequence[Row]) -> bool:
    """Whether the first row has a word above a column of figures, which only a header has."""
    for top, *below in zip_longest(*rows, fillvalue=""):
        if _is_present(top) and not is_figure(top):
            cells = [cell for cell in below if _is_present(cell) and cell != top]
            if cells and all(map(is_figure, cells)):
                return True
    return False


def _read_head(file: File, encoding: str | None) -> bytes:
    """The first whole lines: about 64 KB, or more if the lines are long."""
    head = b""
    with file.open_text(encoding) as stream:
        while more := stream.read(max(len(head), _HEAD_BYTES)):
            head += more
            end = whole_lines(head, len(head) - 1)
            has_enough = len(head) > ROW_BYTES or len(head[:end].splitlines()) >= _HEAD_LINES
            if len(head) >= _HEAD_BYTES and has_enough:
                if not end:
                    raise InputError(f"{file.name}, row 1 is longer than {ROW_BYTES >> 20} MB.")
                head = head[:end]
                break
        if "\0" in head.decode()[:64]:
            raise InputError(
                f"{file.name} is neither text nor of a known format.\n"
                'If it is text, name its encoding, as in encoding="utf-16-le".'
            )
    return head


def _read_comments(lines: Sequence[bytes]) -> tuple[str | None, int]:
    """The separator that a spreadsheet's `sep=` line names, and the comment lines at the top."""
    separator = None
    for count, line in enumerate(lines):
        if found := _SEPARATOR_LINE.fullmatch(line.rstrip(b"\r\n")):
            separator = found[1].decode()
        elif not _COMMENT.match(line.strip()):
            return separator, count
    return separator, len(lines)


def _sample(text: memoryview, separator: str, dialect: Dialect) -> _Sample:
    [rows], lines, scan = dialect.split_lines(text, separator, len(text))
    starts = [*lines.head(_SAMPLE_ROWS + 1), scan.lines]
    return _Sample(rows.head(_SAMPLE_ROWS).to_list(), starts)


def _widths(text: memoryview, separator: str) -> list[int]:
    if separator != " " and separator.encode() not in text.tobytes():
        return []
    return (
        split_lines(text, separator, len(text)).columns[0].head(_SAMPLE_ROWS).list.len().to_list()
    )


def _table_separator(text: memoryview) -> str:
    """The separator that gives the most rows one width."""

    def regularity(separator: str) -> float:
        widths = _widths(text, separator)
        counts = Counter(width for width in widths if width > 1)
        return max(counts.values()) / len(widths) if counts else 0.0

    shares = {separator: regularity(separator) for separator in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    if shares[best] < 0.5 and regularity(" ") > 0.9:
        return " "
    return best if shares[best] >= 0.25 else ","


def _line_separator(text: memoryview) -> str:
    """The separator that splits the most lines, or else white space."""
    counts = {mark: sum(width > 1 for width in _widths(text, mark)) for mark in SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    # Hadoop puts a tab after a line's key, whatever stands between the numbers that follow.
    is_numbers = best == "\t" and re.fullmatch(rb"[\d\s]*", text)
    return best if counts[best] and not is_numbers else " "


def _count_titles(sample: _Sample) -> int:
    """The rows above the header. None are skipped unless a header does follow."""
    rows, lines = sample
    filled = [sum(map(bool, row)) for row in rows]
    width = Counter(reversed(filled)).most_common(1)[0][0]
    # An exported index leaves the header's first cell blank.
    full = [
        index
        for index, row in enumerate(rows[:_TITLE_ROWS])
        if filled[index] + (len(row) > 2 and not row[0]) >= width
    ]
    if not full:
        return 0
    for index in full:
        is_set_apart = index > 0 and lines[index] > lines[index - 1] + 1
        if (index == full[0] or is_set_apart) and names_figures(rows[index:]):
            break
    else:
        index = full[0]
    are_titles = index != full[0] or max(filled[:index], default=0) <= max(2, width // 2)
    is_header = _has_header(rows[index:], None) and not any(map(is_figure, rows[index]))
    return index if are_titles and is_header else 0


def _has_header(rows: Sequence[Row], names: Sequence[str] | None) -> bool:
    first = rows[0]
    if names_figures(rows):
        return True
    if names:
        return [cell.casefold() for cell in first] == [name.casefold() for name in names]
    others = [row for row in rows[1:] if row != first]
    recurs = any(
        top and top == cell for row in others for top, cell in zip(first, row, strict=False)
    )
    return not recurs and not any(map(is_figure, first))


def _columns(
    rows: Sequence[Row], has_header: bool, names: Sequence[str] | None
) -> tuple[list[str], range]:
    """The names of a table's columns, and the widths that its rows may have."""
    first = rows[0]
    used = max(place for place, cell in enumerate(first, 1) if cell)
    least = used if has_header else len(first)
    # A separator at the end of every row makes a blank cell. At the end of only some rows, it is
    # the sign of a separator inside a cell, which has pushed the other cells along.
    spare = all(len(row) == len(first) + 1 and not row[-1] for row in rows[1:-1] or rows[1:])
    widths = range(least, len(first) + spare + 1)
    if names and len(names) not in range(used, widths.stop):
        raise ParameterError(f"names has {len(names)} names, but the rows have {len(first)} cells.")
    if has_header and not any(any(row[used:]) for row in rows):
        first = first[:used]
    return name_columns(names or (first if has_header else [""] * len(first))), widths


def _is_present(cell: str) -> bool:
    return bool(cell) and cell.lower() not in MISSING
