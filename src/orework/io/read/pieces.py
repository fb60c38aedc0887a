"""Shares files out between shards, and reads each share where its shard runs."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl

from orework.engine import Blocks, Engine
from orework.errors import InputError
from orework.io.columns import listed, shown
from orework.io.files import File, is_utf8
from orework.io.parse.lines import BLANK_BYTES, TAIL_BYTES, filled_length
from orework.io.parts import Part, join_parts

_LINE_END = re.compile(rb"\r\n?|\n")

_BLOCK_COLUMNS = 8
_SMALL_BYTES = 128 << 10
_BATCH_FILES = 100
_WINDOW_BYTES = 64 << 10


class Piece(NamedTuple):
    """The part of a file that is share `number` of `shares`."""

    file: File
    number: int = 0
    shares: int = 1

    @property
    def is_last(self) -> bool:
        return self.number == self.shares - 1

    def of(self, count: int) -> range:
        """This piece's share of `count` things."""
        return range(count * self.number // self.shares, count * (self.number + 1) // self.shares)


def read_files(
    files: Sequence[File],
    columns: Sequence[str],
    any_stored: str,
    read: Callable[[Piece, list[str]], Iterator[Part]],
    can_cut: Callable[[File], bool],
    engine: Engine,
    read_together: Callable[[list[File], list[str]], Part | None] = lambda files, names: None,
) -> Blocks[Part]:
    """These columns of the files.

    Args:
        files: The files, none of them empty.
        columns: Columns that are stored in the files or named by their folders.
        any_stored: A column to read for the number of rows, if no stored one is asked for.
        read: Yields one or more parts for a piece and some stored columns.
        can_cut: Whether a file can be read in several pieces.
        engine: Where the pieces are read.
        read_together: One part for several small files, or None if each needs `read`.
    """
    partitions = partition_schema(files)
    from_folders = [name for name in columns if name in partitions]
    stored = [name for name in columns if name not in from_folders] or [any_stored]
    # Each column of each block has a fixed cost, so one machine reads a wide table in larger ones.
    block_bytes = engine.block_bytes * (
        1 if engine.distributed else max(len(columns) / _BLOCK_COLUMNS, 1)
    )

    def read_pieces(pieces: list[Piece]) -> Iterator[Part]:
        for batch in _batches(pieces):
            values = [
                pl.lit(batch[0].file.partition.get(name), pl.String).alias(name)
                for name in from_folders
            ]
            for part in read_batch(batch):
                yield replace(part, table=part.table.with_columns(values)) if values else part

    def read_batch(batch: list[Piece]) -> Iterator[Part]:
        if len(batch) > 1 and (part := read_together([each.file for each in batch], stored)):
            for piece in batch:
                piece.file.require_unchanged()
            yield part
        else:
            for piece in batch:
                yield from _unless_changed(piece.file, partial(read, piece, stored))

    shards = _share_out(files, engine.shard_count(sum(file.size for file in files)), can_cut)
    return engine.generate(shards, lambda pieces: join_parts(read_pieces(pieces), block_bytes))


def partition_schema(files: Sequence[File]) -> dict[str, pl.DataType]:
    """The columns that `key=value` folders give."""
    return {name: pl.String() for file in files for name in file.partition}


def require_columns(
    file: File, wanted: Collection[str], own: Collection[str], first: Collection[str]
) -> None:
    """A file may lack columns, which are null there. If it also has new ones, they are renamed."""
    missing = [name for name in wanted if name in first and name not in own]
    if missing and (new := [name for name in own if name not in first]):
        raise InputError(
            f"{file.name} has no column {shown(missing[0])}, unlike the first file, "
            f"but it has {listed(new)}.\nGive the columns the same names in all files."
        )


def _batches(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Runs of small files of one partition. Any other piece stands alone."""

    def key(at: int) -> object:
        file, _, shares = pieces[at]
        is_small = shares == 1 and file.size <= _SMALL_BYTES
        return (file.partition, at // _BATCH_FILES) if is_small else at

    return ([pieces[at] for at in run] for _, run in groupby(range(len(pieces)), key))


def _unless_changed(file: File, read: Callable[[], Iterator[Part]]) -> Iterator[Part]:
    """The parts. A change of the file comes before any fault, which it may have caused."""
    try:
        for part in read():
            if part.fault:
                file.require_unchanged()
            yield part
    except InputError:
        file.require_unchanged()
        raise
    file.require_unchanged()


def can_cut_text(file: File, encoding: str | None) -> bool:
    """Whether a reader can start in the middle of a text file."""
    is_stored = file.content is None and file.size > 2 * TAIL_BYTES
    return is_stored and is_utf8(encoding) and not file.compression()


@contextmanager
def open_lines(
    piece: Piece, encoding: str | None, skip: int, blanks: bytes = b""
) -> Iterator[Callable[[int], bytes]]:
    """A function that reads a piece of text: whole lines, from after the first `skip` bytes.

    `blanks` are the bytes that empty rows are made of.
    """
    with piece.file.open_text(encoding) as stream:
        if piece.shares == 1:
            yield _read_from(stream, skip)
            return
        stream.seek(tail := max(piece.file.size - BLANK_BYTES, 0))
        filled = tail + filled_length(stream.read(), blanks)
        share = piece.of(max(filled - TAIL_BYTES - skip, 0))
        stop = piece.file.size if piece.is_last else _next_line(stream, skip + share.stop)
        stream.seek(_next_line(stream, skip + share.start) if piece.number else skip)
        yield lambda size: stream.read(min(size, stop - stream.tell()))


def _read_from(stream: Any, skip: int) -> Callable[[int], bytes]:
    # A stream that recodes cannot seek, and gives more bytes than it is asked for.
    waiting = [stream.read(skip)[skip:]] if skip else []
    return lambda size: waiting.pop() + stream.read(size) if waiting else stream.read(size)


def _next_line(stream: Any, position: int) -> int:
    """Where the first line after `position` starts. The pieces on both sides ask, and agree."""
    while True:
        stream.seek(position)
        window = stream.read(_WINDOW_BYTES + 1)
        if (end := _LINE_END.search(window)) and end.start() < _WINDOW_BYTES:
            return position + end.end()
        if len(window) <= _WINDOW_BYTES:
            return position + len(window)
        position += _WINDOW_BYTES


def _share_out(
    files: Sequence[File], shards: int, can_cut: Callable[[File], bool]
) -> list[list[Piece]]:
    """Up to `shards` runs of pieces, of about equal size."""
    total, done = sum(file.size for file in files), 0.0
    runs: dict[int, list[Piece]] = {}
    for file in files:
        shares = round(file.size * shards / total)
        shares = shares if shares > 1 and can_cut(file) else 1
        for number in range(shares):
            shard = int((done + file.size / shares / 2) * shards / total)
            runs.setdefault(shard, []).append(Piece(file, number, shares))
            done += file.size / shares
    return list(runs.values())
