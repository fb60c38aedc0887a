"""Sniffs the `ReadSpec` of a text file from its head: separator, titles, header and width."""

import codecs
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from orework.errors import InputError, ParameterError
from orework.io import formulas
from orework.io.columns import name_columns
from orework.io.files import File
from orework.io.limits import MOST_COLUMNS
from orework.io.params import Reading
from orework.io.parse.tokenizer import STANDARD_QUOTING, Quoting, split_lines
from orework.io.parts import HEAD_ROWS
from orework.io.sniff import graph_text, headers
from orework.io.sniff.graph_text import Dialect
from orework.io.sniff.head import HEAD_LINES, LONG_HEAD_BYTES, read_head
from orework.io.sniff.headers import Row
from orework.io.sniff.quoting import (
    HIVE_SEPARATOR,
    is_spark_part,
    quotes_all_text,
    shown_nulls,
    sniff_nulls,
    sniff_quoting,
)
from orework.io.sniff.separators import line_separator, table_separator
from orework.io.sniff.spec import ReadSpec

UNCLOSED_QUOTE = 'opens a quote that is not closed.\nIf quotes are ordinary text, pass quote="".'

_SAMPLE_CELLS = 1 << 20
_COMMENT = re.compile(rb"[#%]([ #%-]|$)|```\w*$|\+[-+]+\+$|$")
_QUOTED_NAMES = re.compile(rb'"[^"\n]*"( "[^"\n]*")+\r?\n')
_SEPARATOR_LINE = re.compile(rb'"?sep=(.)"?')


class _Sample(NamedTuple):
    rows: list[Row]
    lines: list[int]  # Where each row starts, and the line after the last.


class _Top(NamedTuple):
    """What `ReadSpec` says of the rows above the data."""

    rows: list[Row]
    header: Row
    title_lines: int
    body_line: int
    left_out: dict[str, int]
    is_doubtful: bool


def sniff_text(file: File, reading: Reading) -> ReadSpec | None:
    """The layout that the options and the file's head give, or None if it has no rows."""
    head = read_head(file, reading.get("encoding"), reading.get("skip_rows") or 0)
    lines = head.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    named, comments = _read_comments(lines)
    comments = given if (given := reading.get("skip_rows")) is not None else comments
    kind, body = reading.get("layout"), _without_closing(lines[comments:])
    is_table, is_graph = kind not in ("lines", "adjacency"), kind in ("edges", "adjacency")
    mark, quoting = reading.get("separator") or named, sniff_quoting(body, file.name, reading)
    text, separator, dialect = _find_syntax(body, mark, quoting, is_table, is_graph)
    sample = _sample(text, separator, dialect, quoting, comments)
    if not sample.rows:
        if split_lines(text, separator, 0, quoting=quoting).scan.position < len(text):
            raise InputError(f"{file.name}: the first row {UNCLOSED_QUOTE}")
        return None
    is_quoted = quotes_all_text(body)
    if is_table:
        sample = _with_row_names(sample, is_quoted)
    if comments and given is None and not is_graph and separator != " ":
        sample = _with_last_comment(sample, lines[comments - 1], separator, is_table, file.name)
    is_hive = separator == HIVE_SEPARATOR
    if is_hive and not headers.names_figures(sample.rows):
        reading = {"header": False, **reading}
    top = _find_top(sample, reading, is_table, is_hive or is_spark_part(file.name))
    shaping = graph_text.usual_first(top.rows) if is_graph and not top.header else top.rows
    columns, widths = (
        _columns(shaping, bool(top.header), reading.get("names")) if is_table else ([], range(0))
    )
    if is_table and dialect.has_attributes:
        columns, widths = columns[:3], graph_text.WIDTHS_WITH_ATTRIBUTES
    body_line = min(top.body_line, len(lines))
    is_spaced = separator == " " != mark and not dialect.takes_commas and not is_quoted
    nulls, is_open = sniff_nulls(body, separator, reading), "null_values" not in reading
    shown = shown_nulls(top.rows[bool(top.header) :]) if is_table and is_open else []
    shown = [word for word in shown if word not in nulls and not is_quoted]
    return ReadSpec(
        is_table=is_table,
        separator=separator,
        quoting=quoting._replace(nulls=[*nulls, *shown], is_doubtful="quote" not in reading),
        shown_nulls=shown,
        header=top.header,
        columns=columns,
        widths=widths,
        title_lines=top.title_lines,
        body_line=body_line,
        left_out=top.left_out,
        absent=[each for each in ",;" * is_spaced if each.encode() not in head],
        head=top.rows,
        is_first_apart=_has_one_gap(sample.lines),
        is_header_doubtful=top.is_doubtful,
        prelude=head[: len(head) - sum(map(len, lines[body_line:]))],
        skip_footer=reading.get("skip_footer"),
        dialect=dialect,
    )


def _without_closing(lines: list[bytes]) -> bytes:
    """The text without a SQL client's last lines, which a short file has in its head."""
    end = len(lines)
    while end > 1 and (not (line := lines[end - 1].strip()) or headers.is_closing(line)):
        end -= 1
    return b"".join(lines[:end])


def _find_syntax(
    body: bytes, given: str | None, quoting: Quoting, is_table: bool, is_graph: bool
) -> tuple[memoryview, str, Dialect]:
    """The text to sample, its separator and its dialect."""
    text, dialect = memoryview(body.rstrip(b"\r\n") + b"\n"), Dialect()
    if is_graph:
        text, dialect = graph_text.without_comments(text)
    if given or (is_table and _QUOTED_NAMES.match(body)):
        return text, given or " ", dialect
    # A very long line says no more than its start does.
    start = text if len(text) < 2 * LONG_HEAD_BYTES else _start_of(text)
    separator = (table_separator if is_table else line_separator)(start, quoting)
    if is_graph:
        separator, dialect = graph_text.separators(
            start, separator, dialect, are_lists=not is_table
        )
    return text, separator, dialect


def _start_of(text: memoryview) -> memoryview:
    return memoryview(text[:LONG_HEAD_BYTES].tobytes().decode(errors="ignore").encode() + b"\n")


def _find_top(sample: _Sample, reading: Reading, is_table: bool, is_job_output: bool) -> _Top:
    """The rows above the data. The output of Spark or Hive has no titles, and seldom a header."""
    header, (rows, lines) = reading.get("header"), sample
    may_have_titles = is_table and header is not False and not is_job_output
    rule = next(
        (
            at
            for at, row in enumerate(rows[:HEAD_LINES])
            if at and headers.is_rule(row, rows[at - 1])
        ),
        0,
    )
    unruled = (
        _Sample(rows[:rule] + rows[rule + 1 :], lines[:rule] + lines[rule + 1 :])
        if rule
        else sample
    )
    titles = 0
    if may_have_titles and "skip_rows" not in reading:
        titles = headers.count_titles(*unruled)
    if may_have_titles and rule == titles + 1:
        (rows, lines), left_out, header = unruled, {"rule": 1}, True
    else:
        titles, left_out = titles + (0 < rule <= titles), {}
    rows, lines = rows[titles:], lines[titles:]
    is_doubtful = False
    if header is None:
        header = is_table and headers.has_header(rows, reading.get("names"))
        if is_job_output and any(map(headers.is_figure, rows[0])):
            header = False
        is_unproven = is_job_output or headers.has_stray_figures(rows[0])
        is_doubtful = is_unproven and "names" not in reading
    if not header:
        return _Top(rows, [], lines[0], lines[0], {}, False)
    rows = [formulas.restore(pl.Series(rows[0])).to_list(), *rows[1:]]
    if is_table and len(rows[0]) > 1 and headers.starts_with_units(rows[1:] or [[]]):
        left_out |= {"row of units": 1}
        return _Top([rows[0], *rows[2:]], rows[0], lines[0], lines[2], left_out, is_doubtful)
    return _Top(rows, rows[0], lines[0], lines[1], left_out, is_doubtful)


def _has_one_gap(lines: Sequence[int]) -> bool:
    first, *others = (below - above > 1 for above, below in pairwise(lines[:HEAD_LINES]))
    return first and not any(others)


def _with_row_names(sample: _Sample, is_quoted: bool) -> _Sample:
    """R's `write.table` gives the column of row names no cell in the header."""
    first, *body = sample.rows
    is_short = {*map(len, body)} == {len(first) + 1} and any(row[-1] for row in body)
    labels = [row[0] for row in body]
    are_numbers = (
        len(body) > 2 and headers.counts_up(labels) and not any(map(headers.is_figure, first))
    )
    are_labels = len(set(labels)) == len(labels) and (is_quoted or are_numbers)
    return _Sample([["", *first], *body], sample.lines) if is_short and are_labels else sample


def _with_last_comment(
    sample: _Sample, line: bytes, separator: str, is_table: bool, name: str
) -> _Sample:
    """A comment that splits as the rows do is the header, as NumPy writes it, or else in doubt."""
    rows, number = sample.rows, sample.lines[0] - 1
    if separator.encode() + b" " in line or not line.startswith((b"#", b"%")):
        return sample
    own = _sample(memoryview(line), separator, Dialect(), STANDARD_QUOTING, number).rows
    cells = own[0] if own else []
    if len(list(filter(None, cells))) < 2 or headers.names_figures(rows):
        return sample
    if is_table and len(cells) != len(rows[0]):
        return sample
    if is_table and headers.has_header([cells, *rows], None):
        return _Sample([cells, *rows], [number, *sample.lines])
    raise InputError(
        f"{name}, row {number + 1:,} begins as a comment, but has cells as the rows have.\n"
        f"Pass skip_rows={number + 1} if it is a comment, or skip_rows={number} if it is a row."
    )


def _read_comments(lines: Sequence[bytes]) -> tuple[str | None, int]:
    """The separator that a spreadsheet's `sep=` line names, and the comment lines at the top."""
    separator = None
    for count, line in enumerate(lines):
        if found := _SEPARATOR_LINE.fullmatch(line.rstrip(b"\r\n")):
            separator = found[1].decode()
        elif not _COMMENT.match(line.strip()):
            return separator, count
    return separator, len(lines)


def _sample(
    text: memoryview, separator: str, dialect: Dialect, quoting: Quoting, first_line: int
) -> _Sample:
    [rows], lines, scan = dialect.split_lines(text, separator, len(text), quoting)
    rows = rows.head(HEAD_ROWS).list.head(MOST_COLUMNS + 1)
    count = max(int((rows.list.len().cum_sum() <= _SAMPLE_CELLS).sum()), min(len(rows), 1))
    starts = [first_line + line for line in [*lines.head(count + 1).to_list(), scan.lines]]
    sample = rows.head(count).to_list()
    for row in sample if codecs.BOM_UTF8 in text.tobytes() else ():
        if row[0].startswith("\ufeff"):  # Where two files were pasted together.
            row[0] = row[0][1:].strip('"')
    return _Sample(sample, starts)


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
