"""Reads one piece of delimited text, and checks all of it against what was sniffed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise, takewhile

import polars as pl

from orework.engine import Threads
from orework.errors import InputError
from orework.io import formulas
from orework.io.files import File, wrong_encoding
from orework.io.limits import ROW_BYTES
from orework.io.params import Reading
from orework.io.parse.lines import count_lines, filled_length, tail_bytes, whole_lines
from orework.io.parse.tokenizer import Quoting, Split, split_table, utf8_error
from orework.io.parts import BadCutError, Fault, LateEscapeError, Part, Span
from orework.io.read import pieces
from orework.io.read.pieces import Piece
from orework.io.sniff.folders import begins_alike
from orework.io.sniff.footers import Footer, check_totals, find_footer
from orework.io.sniff.quoting import find_escape
from orework.io.sniff.spec import ReadSpec
from orework.io.sniff.text import UNCLOSED_QUOTE
from orework.kernels.delimited import MERGED_ROWS, OPEN_QUOTE, ROW_END, WRONG_WIDTH, Scan

LINE_COLUMNS = {"cells": pl.List(pl.String), "first": pl.String(), "rest": pl.List(pl.String)}
LEAST_TASK_BYTES = 256 << 10
# Each column of each part has a fixed cost, so a wide table is read in larger parts.
BYTES_A_COLUMN = 16 << 10
_SMALL_TEXT_BYTES = 512 << 10
_END_OF_FILE = b"\x1a"  # As DOS marks it.


@dataclass(frozen=True)
class PieceReader:
    """Reads some columns of one piece, about `task_bytes` for each thread at a time."""

    piece: Piece
    spec: ReadSpec
    names: Sequence[str]
    reading: Reading
    threads: Threads
    task_bytes: int = 4 << 20

    @cached_property
    def _places(self) -> dict[str, int]:
        """The place of each wanted column that this file has."""
        places = {name: place for place, name in enumerate(self.spec.columns)}
        return {name: places[name] for name in self.names if name in places}

    def read(self) -> Iterator[Part]:
        """The parts of the piece. The caller stops at the first that has a fault."""
        spec, text, encoding = self.spec, b"", self.reading.get("encoding")
        step = max(self.task_bytes * self.threads.count, BYTES_A_COLUMN * len(self.names))
        if not self.piece.number:
            yield replace(self.skipped(spec.body_line), left_out=spec.left_out)
        with pieces.open_lines(self.piece, encoding, len(spec.prelude), spec.blanks) as read:
            while more := read(max(step, len(text))):
                text += more
                if len(more) < self.task_bytes:
                    continue
                end = whole_lines(
                    text, filled_length(text, spec.blanks) - tail_bytes(spec.skip_footer)
                )
                parts, used = self._split(text, end)
                yield from parts
                text = text[used:]
                if len(text) > ROW_BYTES:
                    yield self._faulty(
                        f" is longer than {ROW_BYTES >> 20} MB, or has an open quote."
                    )
        yield from self._finish(text)

    def read_together(self, files: Sequence[File]) -> Part | None:
        """Small files as one text, which spares each the fixed costs. None if any is unusual."""
        texts = list(takewhile(bool, map(self._plain_text, files)))
        if len(texts) < len(files):
            return None
        text = b"".join(texts)
        [part], used = self._split(text, len(text))
        if part.fault or used < len(text):
            return None
        spans = [
            Span(file.name, count_lines(own, len(own)))
            for file, own in zip(files, texts, strict=True)
        ]
        return replace(part, spans=spans)

    def _plain_text(self, file: File) -> bytes:
        """A file with blank lines for its header. Nothing if it needs a look of its own."""
        spec = self.spec
        with file.open_text(self.reading.get("encoding")) as stream:
            text = stream.read(_SMALL_TEXT_BYTES)
            is_whole = text.endswith(b"\n") and not stream.read(1)
        # A quote that is left open would be closed by the next file.
        is_plain = is_whole and not spec.left_out and text.count(b'"') % 2 == 0
        if not (is_plain and begins_alike(text, spec)) or find_footer(text, spec).left_out:
            return b""
        return bytes(b"\n" * spec.body_line + text[len(spec.prelude) :])

    def skipped(self, lines: int) -> Part:
        """A part for lines that hold no rows."""
        types = {} if self.spec.is_table else LINE_COLUMNS
        table = pl.DataFrame(schema={name: types.get(name, pl.String) for name in self.names})
        return Part(table, [Span(self.piece.file.name, lines)])

    def _finish(self, text: bytes) -> Iterator[Part]:
        """The parts of the text that the piece ends with."""
        text = text.removesuffix(_END_OF_FILE)
        if not text.endswith((b"\n", b"\r")):
            text += b"\n" * bool(text)
        footer = find_footer(text, self.spec) if self.piece.is_last else Footer(len(text), {})
        are_totals = self._are_totals(footer) if footer.totals else True
        if are_totals is False:
            footer = find_footer(text, self.spec, has_totals=False)
        parts, used = self._split(text, footer.start)
        yield from parts
        if used < footer.start:
            yield self._faulty(
                f" {UNCLOSED_QUOTE}", InputError if self.piece.is_last else BadCutError
            )
        elif are_totals is None:
            yield self._faulty(
                " looks like a row of totals, but does not add up.\nPass "
                f"skip_footer={sum(footer.left_out.values())} to leave it out, or skip_footer=0 "
                "if it is data."
            )
        elif footer.left_out:
            yield replace(self.skipped(1), left_out=footer.left_out)

    def _are_totals(self, footer: Footer) -> bool | None:
        """Read the file's rows once more, with all columns, to see whether they add up."""
        spec = replace(self.spec, skip_footer=sum(footer.left_out.values()))
        again = replace(self, piece=Piece(self.piece.file), spec=spec, names=spec.columns)
        body = takewhile(lambda part: not part.fault, again.read())
        return check_totals(footer.totals, (part.table for part in body), spec.columns)

    def _split(self, text: bytes, end: int) -> tuple[list[Part], int]:
        """The parts of `text[:end]`, and the bytes used: all, but for a row with an open quote."""
        view = memoryview(text)
        if fault := self._check(text, end):
            return [replace(self.skipped(fault.row + 1), fault=fault)], end
        shares = self.threads.slices(end, least=LEAST_TASK_BYTES, most=max(end, 1))
        edges = [0, *(whole_lines(text, share.start) for share in shares[1:]), end]
        quoting = self.spec.quoting
        if quoting.escape != quoting.quote and quoting.escape.encode() not in text:
            quoting = quoting._replace(escape=quoting.quote)  # For the kernel's quick path.
        split_rows = partial(self._split_rows, quoting)
        splits = self.threads.map(split_rows, [view[a:b] for a, b in pairwise(edges)])
        if any(split.scan.ending == OPEN_QUOTE for split in splits[:-1]):
            # A thread began inside a quoted cell.
            edges, splits = [0, end], [split_rows(view[:end])]
        has_apostrophe = b"'" in text
        parts = [self._part(split, has_apostrophe) for split in splits]
        return parts, edges[-2] + splits[-1].scan.position

    def _check(self, text: bytes, end: int) -> Fault | None:
        """What keeps `text[:end]` from being split as the head was."""
        if error := utf8_error(memoryview(text)[:end]):
            return Fault(count_lines(text, error.start), wrong_encoding(error))
        is_open = self.spec.quoting[:2] == ('"', '"') and "escape" not in self.reading
        if is_open and b"\\" in text and find_escape(text[:end]) == "\\":
            return Fault(0, "", LateEscapeError)
        for mark in self.spec.absent:
            if (position := text.find(mark.encode(), 0, end)) >= 0:
                message = (
                    f' has the first "{mark}", but the rows above were split at spaces.\n'
                    f'Pass separator="{mark}" or separator=" ".'
                )
                return Fault(count_lines(text, position), message)
        return None

    def _split_rows(self, quoting: Quoting, text: memoryview) -> Split:
        spec = self.spec
        if not spec.is_table:
            return spec.dialect.split_lines(text, spec.separator, 1, quoting)
        least, most = spec.widths[0], max(spec.widths[-1], len(spec.columns))
        places, comments = list(self._places.values()), spec.dialect.comments
        return split_table(text, spec.separator, places, least, most, comments, quoting)

    def _part(self, split: Split, has_apostrophe: bool) -> Part:
        if self.spec.is_table:
            cells = map(formulas.restore, split.columns) if has_apostrophe else split.columns
            columns = dict(zip(self._places, cells, strict=True))
            if len(columns) < len(self.names):
                absent = pl.repeat(None, split.scan.rows, dtype=pl.String, eager=True)
                columns = {name: columns.get(name, absent) for name in self.names}
        else:
            columns = {name: _line_column(split.columns[0], name) for name in self.names}
        fault = self._fault(split.scan)
        table = pl.DataFrame(columns)
        span = Span(self.piece.file.name, split.scan.lines + bool(fault))
        rows = None if split.scan.lines == split.scan.rows else split.lines
        counts = Counter({"empty row": split.scan.empty_rows, "comment": split.scan.comments})
        return self._without_headers(Part(table, [span], rows, +counts, fault))

    def _without_headers(self, part: Part) -> Part:
        """Files that were pasted together repeat their header, and its byte-order mark."""
        header = self.spec.header
        tops = [
            (part.table.get_column(name), header[place])
            for name, place in self._places.items()
            if any(header[place : place + 1])
        ]
        if len(tops) < 2:
            return part
        repeats = None
        # The first column goes last, since it takes longer to compare.
        for cells, top in sorted(tops, key=lambda pair: pair[1] == header[0]):
            variants = [top, f"\ufeff{top}", f'\ufeff"{top}"']
            is_top = cells.is_in(variants) if top == header[0] else cells == top
            repeats = is_top if repeats is None else repeats & is_top
            if not repeats.any():
                return part
        assert repeats is not None
        return part.without(repeats, "repeated header")

    def _fault(self, scan: Scan) -> Fault | None:
        if scan.ending in (ROW_END, OPEN_QUOTE):
            return None
        if scan.ending == MERGED_ROWS:
            return Fault(
                scan.lines,
                " opens a quote that is closed on a later line, and the lines between look like "
                """rows.\nIf they are, pass quote="". If they are one cell, pass quote='"'.""",
            )
        if scan.ending != WRONG_WIDTH:
            return Fault(scan.lines, f" {UNCLOSED_QUOTE}")
        width, separator = len(self.spec.columns), self.spec.separator
        advice = "Put quotes around a cell that holds the separator"
        if scan.width < width:
            advice = "Give every row all its cells, even blank ones"
        if self.spec.dialect.comments and not self.spec.has_header:
            advice = 'Mend the row, or for lists of neighbours pass layout="adjacency"'
            if lone := sum(1 for _ in takewhile(lambda row: len(row) == 1, self.spec.head)):
                skipped = self.spec.body_line + lone
                advice = (
                    f"If the lines above the edges are counts, pass skip_rows={skipped}. {advice}"
                )
        if self.spec.has_header and {*map(len, self.spec.head[1:])} == {width + 1}:
            names = ["row", *self.spec.columns]
            advice += (
                f"; or, if the header lacks the first name, pass skip_rows={self.spec.body_line} "
                f"and names={names!r}"
            )
        return Fault(
            scan.lines,
            f" has {scan.width} cell{'s' * (scan.width > 1)}, but the table has {width} columns.\n"
            f"{advice}; or, if that is not {separator!r}, pass separator=.",
        )

    def _faulty(self, message: str, error: type[Exception] = InputError) -> Part:
        return replace(self.skipped(1), fault=Fault(0, message, error))


def _line_column(cells: pl.Series, name: str) -> pl.Series:
    if name == "cells":
        return cells
    return cells.list.first() if name == "first" else cells.list.slice(1)
