"""The origin for delimited text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import polars as pl

from orework.engine import Blocks, Engine, Threads
from orework.errors import InputError
from orework.io.files import File
from orework.io.limits import check_columns
from orework.io.params import Reading
from orework.io.parts import Part
from orework.io.read import pieces
from orework.io.read.delimited import BYTES_A_COLUMN, LEAST_TASK_BYTES, LINE_COLUMNS, PieceReader
from orework.io.read.pieces import Piece
from orework.io.sniff.folders import sniff_later_file
from orework.io.sniff.spec import ReadSpec
from orework.io.sniff.text import sniff_text

_KEPT_ROWS = 20
_SHARE_BYTES = 3 << 20
_SHARES_A_BATCH = 4


@dataclass(frozen=True)
class TextFiles:
    """Text files that are laid out alike. The first shows how, and each other one is checked."""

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
    def first_schema(self) -> pl.Schema:
        stored = dict.fromkeys(self.spec.columns, pl.String()) or LINE_COLUMNS
        return pl.Schema({**stored, **pieces.partition_schema(self.files)})

    @cached_property
    def schema(self) -> pl.Schema:
        """With the columns that only later files have."""
        later = self.files[1:] if self.spec.has_header else ()
        specs = filter(None, (sniff_later_file(file, self.spec, self.reading) for file in later))
        more = {name: pl.String() for spec in specs for name in spec.columns}
        return pl.Schema({**self.first_schema, **more})

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        rows, blanks = self.spec.head[self.spec.has_header :], {"", *self.spec.quoting.nulls}
        cells = dict(zip(self.spec.columns, zip_longest(*rows), strict=False))
        blank = [None] * len(rows)
        return pl.DataFrame(
            {
                name: [None if cell in blanks else cell for cell in cells.get(name, blank)]
                for name in columns
            },
            dict.fromkeys(columns, pl.String),
        )

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        check_columns(self.name, len(self.spec.columns))
        spec, reading = replace(self.spec, head=self.spec.head[:_KEPT_ROWS]), self.reading
        first, threads, encoding = self.files[0].name, engine.threads, reading.get("encoding")

        def can_cut(file: File) -> bool:
            return cut and not spec.skip_footer and pieces.can_cut_text(file, encoding)

        def read(piece: Piece, names: list[str]) -> Iterator[Part]:
            file = piece.file
            own = spec if file.name == first else sniff_later_file(file, spec, reading)
            if own is None:
                return iter([PieceReader(piece, spec, names, reading, threads).skipped(0)])
            pieces.require_columns(file, names, own.columns, spec.columns)
            if file.size > 2 * LEAST_TASK_BYTES and file.is_local and can_cut(file):
                return _read_in_shares(piece, own, names, reading, threads)
            return PieceReader(piece, own, names, reading, threads).read()

        def read_together(files: list[File], names: list[str]) -> Part | None:
            return PieceReader(Piece(files[0]), spec, names, reading, Threads(1)).read_together(
                files
            )

        any_stored = next(iter(self.first_schema))
        return pieces.read_files(
            self.files, columns, any_stored, read, can_cut, engine, read_together
        )


def _read_in_shares(
    piece: Piece, spec: ReadSpec, names: list[str], reading: Reading, threads: Threads
) -> Iterator[Part]:
    """Each thread fetches its own text, and is done with it while it is in the cache."""
    size = piece.file.size // piece.shares
    most = max(_SHARE_BYTES, BYTES_A_COLUMN * len(names))
    count = len(threads.slices(size, least=LEAST_TASK_BYTES, most=most))

    def read(number: int) -> list[Part]:
        share = Piece(piece.file, piece.number * count + number, piece.shares * count)
        parts = []
        for part in PieceReader(share, spec, names, reading, Threads(1)).read():
            parts.append(part)
            if part.fault:
                break
        return parts

    # In batches, so that a fault or a lack of memory stops the reading soon.
    for first in range(0, count, step := _SHARES_A_BATCH * threads.count):
        for parts in threads.map(read, range(count)[first : first + step]):
            yield from parts
