"""Sniffs the `ReadSpec` of a text file from its head: separator, titles, header and width."""

import codecs
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

import polars as pl

from orework.errors import InputError, ParameterError
from orework.io import formulas
from orework.io.columns import name_columns
from orework.io.files import File
from orework.io.limits import MOST_COLUMNS, ROW_BYTES
from orework.io.params import Reading
from orework.io.parse.lines import whole_lines
from orework.io.parse.tokenizer import split_lines
from orework.io.sniff import graph_text, headers
from orework.io.sniff.graph_text import Dialect
from orework.io.sniff.headers import Row

# Where two fit equally well the earlier wins: it is the less likely to stand inside a cell.
SEPARATORS = ("\t", "::", ";", "|", ",")

_HEAD_BYTES = 64 << 10
_HEAD_LINES = 8
_SAMPLE_ROWS = 1000
_LONG_HEAD_BYTES = 4 << 20
_SAMPLE_CELLS = 1 << 20
_COMMENT = re.compile(rb"[#%]([ #%-]|$)|```\w*$|$")
_ROW = re.compile(rb"(?<![^\r\n])[ \t]*+(?![#%][\s#%-])[^\r\n]*?[^\s,;|]")
_SEPARATOR_LINE = re.compile(rb'"?sep=(.)"?')
# The zeros of UTF-16, or of a binary format.
_ZEROS = re.compile(rb"\0.?\0|^.?\0", re.DOTALL)


@dataclass(frozen=True)
class ReadSpec:
    """How a text file is laid out.

    Attributes:
        is_table: Whether cells stand in columns, or lines may hold any number of them.
        separator: What stands between cells.
        header: The row of names that stands above the data. Empty if there is none.
        columns: The names of a table's columns.
        widths: How many cells a table's rows may have.
        title_lines: The lines of titles and comments at the top.
        body_line: The lines before the first row of data.
        body_byte: The bytes before it.
        left_out: The rows between the header and the data, for each reason.
        absent: The separators that were ruled out only because the head has none.
        head: The first rows below the titles, with the header if there is one.
        is_first_apart: Whether a blank line follows the first row, and none of the next.
        dialect: What else is special, in the text of a graph.
    """

    is_table: bool
    separator: str
    header: Row
    columns: Sequence[str]
    widths: range
    title_lines: int
    body_line: int
    body_byte: int
    left_out: Mapping[str, int]
    absent: Sequence[str]
    head: Sequence[Row] = field(repr=False)
    is_first_apart: bool
    dialect: Dialect = field(default_factory=Dialect)

    @property
    def has_header(self) -> bool:
        return bool(self.header)

    @property
    def blanks(self) -> bytes:
        """The bytes that empty rows are made of."""
        return b'\r\n \t"' + self.separator.encode()


class _Sample(NamedTuple):
    rows: list[Row]
    lines: list[int]  # Where each row starts, and where one more would.


class _Top(NamedTuple):
    """What `ReadSpec` says of the rows above the data."""

    rows: list[Row]
    header: Row
    title_lines: int
    body_line: int
    left_out: dict[str, int]


def sniff_text(file: File, reading: Reading) -> ReadSpec | None:
    """The layout that the options and the file's head give, or None if it has no rows."""
    head = _read_head(file, reading.get("encoding"))
    lines = head.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    named, comments = _read_comments(lines)
    given, kind = reading.get("separator") or named, reading.get("layout")
    is_table, is_graph = kind not in ("lines", "adjacency"), kind in ("edges", "adjacency")
    text, separator, dialect = _find_syntax(lines[comments:], given, is_table, is_graph)
    sample = _sample(text, separator, dialect, comments)
    if not sample.rows:
        if split_lines(text, separator, 0).scan.position < len(text):
            raise InputError(f"{file.name}: the first row opens a quote that is not closed.")
        return None
    if is_table and not is_graph and comments and reading.get("header") is not False:
        sample = _with_commented_header(sample, lines[comments - 1], comments - 1, separator)
    top = _find_top(sample, reading, is_table)
    shaping = graph_text.usual_first(top.rows) if is_graph and not top.header else top.rows
    columns, widths = (
        _columns(shaping, bool(top.header), reading.get("names")) if is_table else ([], range(0))
    )
    if is_table and dialect.has_attributes:
        columns, widths = columns[:3], graph_text.WIDTHS_WITH_ATTRIBUTES
    body_line = min(top.body_line, len(lines))
    doubtful = ",;" if separator == " " != given and not dialect.takes_commas else ""
    return ReadSpec(
        is_table=is_table,
        separator=separator,
        header=top.header,
        columns=columns,
        widths=widths,
        title_lines=top.title_lines,
        body_line=body_line,
        body_byte=len(head) - sum(map(len, lines[body_line:])),
        left_out=top.left_out,
        absent=[mark for mark in doubtful if mark.encode() not in head],
        head=top.rows,
        is_first_apart=_has_one_gap(sample.lines),
        dialect=dialect,
    )


def _read_head(file: File, encoding: str | None) -> bytes:
    """The first whole lines: about 64 KB, or more if they are long or hold no rows."""
    head = b""
    with file.open_text(encoding) as stream:
        while more := stream.read(min(max(len(head), _HEAD_BYTES), 2 * _LONG_HEAD_BYTES)):
            head += more
            end = whole_lines(head, len(head) - 1)
            least = 1 if len(head) >= _LONG_HEAD_BYTES else _HEAD_LINES
            if len(head) >= _HEAD_BYTES and any(
                islice(_ROW.finditer(head, 0, end), least - 1, None)
            ):
                head = head[:end]
                break
            if len(head) > ROW_BYTES or head.count(b"\n") + head.count(b"\r") > _LONG_HEAD_BYTES:
                raise InputError(
                    f"{file.name} has no row that ends within its first {len(head) >> 20} MB."
                )
        head.decode()  # The file words the error.
    if _ZEROS.search(head[:64]):
        raise InputError(
            f"{file.name} is neither text nor of a known format.\n"
            'If it is text, name its encoding, as in encoding="utf-16-le".'
        )
    return head


def _find_syntax(
    lines: Sequence[bytes], given: str | None, is_table: bool, is_graph: bool
) -> tuple[memoryview, str, Dialect]:
    """The text to sample, its separator and its dialect."""
    text, dialect = memoryview(b"".join(lines).rstrip(b"\r\n") + b"\n"), Dialect()
    if is_graph:
        text, dialect = graph_text.without_comments(text)
    if given:
        return text, given, dialect
    # A very long line says no more than its start does.
    start = text if len(text) < 2 * _LONG_HEAD_BYTES else _start_of(text)
    separator = (_table_separator if is_table else _line_separator)(start)
    if is_graph:
        separator, dialect = graph_text.separators(
            start, separator, dialect, are_lists=not is_table
        )
    return text, separator, dialect


def _start_of(text: memoryview) -> memoryview:
    return memoryview(text[:_LONG_HEAD_BYTES].tobytes().decode(errors="ignore").encode() + b"\n")


def _find_top(sample: _Sample, reading: Reading, is_table: bool) -> _Top:
    header = reading.get("header")
    rows, lines = sample
    rule = next((at for at, row in enumerate(rows[:_HEAD_LINES]) if headers.is_rule(row)), 0)
    if is_ruled := is_table and header is not False and rule > 0:
        rows, lines = rows[:rule] + rows[rule + 1 :], lines[:rule] + lines[rule + 1 :]
    titles = headers.count_titles(rows, lines) if is_table and header is not False else 0
    rows, lines = rows[titles:], lines[titles:]
    if header is None:
        is_underlined = is_ruled and rule == titles + 1
        header = is_table and (is_underlined or headers.has_header(rows, reading.get("names")))
    if not header:
        return _Top(rows, [], lines[0], lines[0], {})
    rows = [formulas.restore(pl.Series(rows[0])).to_list(), *rows[1:]]
    if is_table and len(rows[0]) > 1 and headers.starts_with_units(rows[1:] or [[]]):
        return _Top([rows[0], *rows[2:]], rows[0], lines[0], lines[2], {"row of units": 1})
    return _Top(rows, rows[0], lines[0], lines[1], {})


def _has_one_gap(lines: Sequence[int]) -> bool:
    first, *others = (below - above > 1 for above, below in pairwise(lines[:_HEAD_LINES]))
    return first and not any(others)


def _with_commented_header(sample: _Sample, line: bytes, number: int, separator: str) -> _Sample:
    """NumPy writes its header as a comment, and a first column may be called `# of orders`."""
    if separator == " " or separator.encode() + b" " in line or not line.startswith((b"#", b"%")):
        return sample
    rows = _sample(memoryview(line), separator, Dialect(), number).rows + sample.rows
    is_alike = len(rows) > len(sample.rows) and len(rows[0]) == len(rows[1]) > 1
    if not is_alike or any(map(headers.is_figure, rows[0])) or not headers.names_figures(rows):
        return sample
    return _Sample(rows, [number, *sample.lines])


def _read_comments(lines: Sequence[bytes]) -> tuple[str | None, int]:
    """The separator that a spreadsheet's `sep=` line names, and the comment lines at the top."""
    separator = None
    for count, line in enumerate(lines):
        if found := _SEPARATOR_LINE.fullmatch(line.rstrip(b"\r\n")):
            separator = found[1].decode()
        elif not _COMMENT.match(line.strip()):
            return separator, count
    return separator, len(lines)


def _sample(text: memoryview, separator: str, dialect: Dialect, first_line: int) -> _Sample:
    [rows], lines, scan = dialect.split_lines(text, separator, len(text))
    rows = rows.head(_SAMPLE_ROWS).list.head(MOST_COLUMNS + 1)
    count = max(int((rows.list.len().cum_sum() <= _SAMPLE_CELLS).sum()), min(len(rows), 1))
    starts = [first_line + line for line in [*lines.head(count + 1).to_list(), scan.lines]]
    sample = rows.head(count).to_list()
    for row in sample if codecs.BOM_UTF8 in text.tobytes() else ():
        if row[0].startswith("\ufeff"):  # Where two files were pasted together.
            row[0] = row[0][1:].strip('"')
    return _Sample(sample, starts)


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
        counts = Counter(widths)
        del counts[1]
        return max(counts.values()) / len(widths) if counts else 0.0

    shares = {separator: regularity(separator) for separator in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    if shares[best] < 0.5 and regularity(" ") > 0.9:
        return " "
    return best if shares[best] >= 0.25 else ","


def _line_separator(text: memoryview) -> str:
    """The separator that splits the most lines, or else white space."""
    widths = {mark: _widths(text, mark) for mark in SEPARATORS}
    counts = {mark: len(each) - each.count(1) for mark, each in widths.items()}
    best = max(counts, key=counts.__getitem__)
    # Hadoop puts a tab after a line's key, whatever stands between the numbers that follow.
    is_numbers = best == "\t" and re.fullmatch(rb"[\d\s]*", text)
    return best if counts[best] and not is_numbers else " "


def _columns(
    rows: Sequence[Row], has_header: bool, names: Sequence[str] | None
) -> tuple[list[str], range]:
    """The names of a table's columns, and the widths that its rows may have."""
    first = rows[0]
    used = max((place for place, cell in enumerate(first, 1) if cell), default=len(first))
    least = used if has_header else len(first)
    # A separator at the end of every row makes a blank cell. At the end of only some rows, it is
    # the sign of a separator inside a cell, which has pushed the other cells along.
    spare = all(len(row) == len(first) + 1 and not row[-1] for row in rows[1:-1] or rows[1:])
    widths = range(least, len(first) + spare + 1)
    if names and len(names) not in range(used, widths.stop):
        raise ParameterError(f"names has {len(names)} names, but the rows have {len(first)} cells.")
    if has_header and used < len(first) and not any(any(row[used:]) for row in rows):
        first = first[:used]
    return name_columns(names or (first if has_header else [""] * len(first))), widths
