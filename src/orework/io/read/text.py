"""The origin for delimited text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, zip_longest

import polars as pl

from orework.engine import Blocks, Engine, Threads
from orework.errors import InputError
from orework.io import formulas
from orework.io.columns import find_column
from orework.io.files import File, wrong_encoding
from orework.io.limits import ROW_BYTES, check_columns
from orework.io.params import Reading
from orework.io.parse.lines import TAIL_BYTES, count_lines, filled_length, whole_lines
from orework.io.parse.tokenizer import Split, split_table, utf8_error
from orework.io.parts import Fault, Part, Span
from orework.io.read import pieces
from orework.io.read.pieces import Piece
from orework.io.sniff.footers import Footer, find_footer
from orework.io.sniff.spec import ReadSpec, sniff_text
from orework.kernels.delimited import OPEN_QUOTE, ROW_END, WRONG_WIDTH, Scan

_LINE_COLUMNS = {"cells": pl.List(pl.String), "first": pl.String(), "rest": pl.List(pl.String)}
_TASK_BYTES = 4 << 20
_LEAST_TASK_BYTES = 256 << 10
_SHARE_BYTES = 3 << 20
_SHARES_A_BATCH = 4
# Each column of each part has a fixed cost, so a wide table is read in larger parts.
_BYTES_A_COLUMN = 16 << 10
_END_OF_FILE = b"\x1a"  # As DOS marks it.


@dataclass(frozen=True)
class TextFiles:
    """Text files that are laid out alike. The first shows how."""

    name: str
    files: Sequence[File]
    spec: ReadSpec
    reading: Reading

    @classmethod
    def open(cls, name: str, files: Sequence[File], reading: Reading) -> "TextFiles":
        for index, file in enumerate(files):
            if spec := sniff_text(file, reading):
                return cls(name, files[index:], spec, reading)
        raise InputError(f"{name} has no rows.")

    @cached_property
    def columns(self) -> Sequence[str]:
        return self.schema.names()

    @cached_property
    def schema(self) -> pl.Schema:
        stored = dict.fromkeys(self.spec.columns, pl.String()) or _LINE_COLUMNS
        return pl.Schema({**stored, **dict.fromkeys(self.files[0].partition, pl.String())})

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        rows = self.spec.head[self.spec.has_header :]
        cells = dict(zip(self.spec.columns, zip_longest(*rows), strict=False))
        blank = [None] * len(rows)
        return pl.DataFrame(
            {name: [cell or None for cell in cells.get(name, blank)] for name in columns},
            dict.fromkeys(columns, pl.String),
        )

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        check_columns(self.name, len(self.spec.columns))
        first, spec, threads = self.files[0].name, replace(self.spec, head=()), engine.threads
        settled = self.reading | {"separator": spec.separator, "header": spec.has_header}
        encoding = self.reading.get("encoding")

        def read(piece: Piece, names: list[str]) -> Iterator[Part]:
            # Each file has its own header, and may have its columns in another order.
            own = spec if piece.file.name == first else sniff_text(piece.file, settled)
            if own is None:
                return iter([_Reader(piece, spec, names, threads).skipped(0)])
            if not own.has_header:
                own = replace(own, columns=spec.columns, widths=spec.widths)
            if cut and piece.file.is_local and pieces.can_cut_text(piece.file, encoding):
                return _read_in_shares(piece, own, names, threads)
            return _Reader(piece, own, names, threads).read(encoding)

        return pieces.read_files(
            self.files,
            columns,
            self.columns[0],
            read,
            lambda file: cut and pieces.can_cut_text(file, encoding),
            engine,
        )


def _read_in_shares(
    piece: Piece, spec: ReadSpec, names: list[str], threads: Threads
) -> Iterator[Part]:
    """Each thread fetches its own text, and is done with it while it is in the cache."""
    size = piece.file.size // piece.shares
    most = max(_SHARE_BYTES, _BYTES_A_COLUMN * len(names))
    count = len(threads.slices(size, least=_LEAST_TASK_BYTES, most=most))

    def read(number: int) -> list[Part]:
        share = Piece(piece.file, piece.number * count + number, piece.shares * count)
        parts = []
        for part in _Reader(share, spec, names, Threads(1)).read(None):
            parts.append(part)
            if part.fault:
                break
        return parts

    # In batches, so that a fault or a lack of memory stops the reading soon.
    for first in range(0, count, step := _SHARES_A_BATCH * threads.count):
        for parts in threads.map(read, range(count)[first : first + step]):
            yield from parts


class _Reader:
    """Reads some columns of one piece, a few megabytes at a time."""

    def __init__(self, piece: Piece, spec: ReadSpec, names: list[str], threads: Threads) -> None:
        self._piece, self._spec, self._names, self._threads = piece, spec, names, threads
        places = {name: place for place, name in enumerate(spec.columns)}
        self._places = [
            places[name if name in places else find_column(name, spec.columns, piece.file.name)]
            for name in (names if spec.is_table else ())
        ]

    def read(self, encoding: str | None) -> Iterator[Part]:
        """The parts of the piece. The caller stops at the first that has a fault."""
        spec, text = self._spec, b""
        step = max(_TASK_BYTES * self._threads.count, _BYTES_A_COLUMN * len(self._names))
        if self._piece.number:
            yield self.skipped(0)
        else:
            yield replace(self.skipped(spec.body_line), left_out=spec.left_out)
        with pieces.open_lines(self._piece, encoding, spec.body_byte, spec.blanks) as read:
            while more := read(max(step, len(text))):
                text += more
                if len(more) < _TASK_BYTES:
                    continue
                end = whole_lines(text, filled_length(text, spec.blanks) - TAIL_BYTES)
                parts, used = self._split(text, end)
                yield from parts
                text = text[used:]
                if len(text) > ROW_BYTES:
                    yield self._faulty(
                        f" is longer than {ROW_BYTES >> 20} MB, or has an open quote."
                    )
        yield from self._finish(text)

    def skipped(self, lines: int) -> Part:
        """A part for lines that hold no rows."""
        types = {} if self._spec.is_table else _LINE_COLUMNS
        table = pl.DataFrame(schema={name: types.get(name, pl.String) for name in self._names})
        return Part(table, [Span(self._piece.file.name, lines)])

    def _finish(self, text: bytes) -> Iterator[Part]:
        """The parts of the text that the piece ends with."""
        text = text.removesuffix(_END_OF_FILE)
        if not text.endswith((b"\n", b"\r")):
            text += b"\n" * bool(text)
        footer = find_footer(text, self._spec) if self._piece.is_last else Footer(len(text), {})
        parts, used = self._split(text, footer.start)
        yield from parts
        if used < footer.start:
            yield self._faulty(" opens a quote that is not closed.", not self._piece.is_last)
        elif footer.left_out:
            yield replace(self.skipped(1), left_out=footer.left_out)

    def _split(self, text: bytes, end: int) -> tuple[list[Part], int]:
        """The parts of `text[:end]`, and the bytes used: all, but for a row with an open quote."""
        view = memoryview(text)
        if fault := self._check(text, end):
            return [replace(self.skipped(fault.row + 1), fault=fault)], end
        shares = self._threads.slices(end, least=_LEAST_TASK_BYTES, most=max(end, 1))
        edges = [0, *(whole_lines(text, share.start) for share in shares[1:]), end]
        splits = self._threads.map(self._split_rows, [view[a:b] for a, b in pairwise(edges)])
        if any(split.scan.ending == OPEN_QUOTE for split in splits[:-1]):
            # A thread began inside a quoted cell.
            edges, splits = [0, end], [self._split_rows(view[:end])]
        has_apostrophe = b"'" in text
        parts = [self._part(split, has_apostrophe) for split in splits]
        return parts, edges[-2] + splits[-1].scan.position

    def _check(self, text: bytes, end: int) -> Fault | None:
        """What keeps `text[:end]` from being split as the head was."""
        if error := utf8_error(memoryview(text)[:end]):
            return Fault(count_lines(text, error.start), wrong_encoding(error))
        for mark in self._spec.absent:
            if (position := text.find(mark.encode(), 0, end)) >= 0:
                message = (
                    f' has the first "{mark}", but the rows above were split at spaces.\n'
                    f'Pass separator="{mark}" or separator=" ".'
                )
                return Fault(count_lines(text, position), message)
        return None

    def _split_rows(self, text: memoryview) -> Split:
        spec = self._spec
        if not spec.is_table:
            return spec.dialect.split_lines(text, spec.separator, fixed=1)
        least, most = spec.widths[0], max(spec.widths[-1], len(spec.columns))
        return split_table(text, spec.separator, self._places, least, most, spec.dialect.comments)

    def _part(self, split: Split, has_apostrophe: bool) -> Part:
        if self._spec.is_table:
            cells = map(formulas.restore, split.columns) if has_apostrophe else split.columns
            columns = dict(zip(self._names, cells, strict=True))
        else:
            columns = {name: _line_column(split.columns[0], name) for name in self._names}
        fault = self._fault(split.scan)
        table = pl.DataFrame(columns)
        span = Span(self._piece.file.name, split.scan.lines + bool(fault))
        rows = None if split.scan.lines == split.scan.rows else split.lines
        return self._without_headers(Part(table, [span], rows, fault=fault))

    def _without_headers(self, part: Part) -> Part:
        """Files that were pasted together repeat their header, and its byte-order mark."""
        header = self._spec.header
        tops = [
            (cells, header[place])
            for cells, place in zip(part.table, self._places, strict=False)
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
        if scan.ending != WRONG_WIDTH:
            return Fault(scan.lines, " opens a quote that is not closed.")
        width, separator = len(self._spec.columns), self._spec.separator
        advice = "Put quotes around a cell that holds the separator"
        if scan.width < width:
            advice = "Give every row all its cells, even blank ones"
        if self._spec.dialect.comments and not self._spec.has_header:
            advice = 'Mend the row, or for lists of neighbours pass layout="adjacency"'
        return Fault(
            scan.lines,
            f" has {scan.width} cell{'s' * (scan.width > 1)}, but the table has {width} columns.\n"
            f"{advice}; or, if that is not {separator!r}, pass separator=.",
        )

    def _faulty(self, message: str, is_bad_cut: bool = False) -> Part:
        return replace(self.skipped(1), fault=Fault(0, message, is_bad_cut))


def _line_column(cells: pl.Series, name: str) -> pl.Series:
    if name == "cells":
        return cells
    return cells.list.first() if name == "first" else cells.list.slice(1)
