"""The origin for JSON Lines. Values are read as text, as the cells of delimited text are."""

import codecs
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from orework.engine import Blocks, Engine
from orework.errors import InputError
from orework.tables.sources import pieces
from orework.tables.sources.columns import shown
from orework.tables.sources.files import File, wrong_encoding
from orework.tables.sources.parts import Fault, Part, Span
from orework.tables.sources.pieces import ROW_BYTES, Piece

_HEAD_BYTES = 1 << 20
_CHUNK_BYTES = 16 << 20


@dataclass(frozen=True)
class JsonFiles:
    """Files with an object on each line. The columns are the keys in the head of the first."""

    name: str
    files: Sequence[File]
    stored: pl.Schema
    encoding: str | None

    @classmethod
    def open(cls, name: str, files: Sequence[File], encoding: str | None) -> "JsonFiles":
        head = next(_chunks(Piece(files[0]), encoding, _HEAD_BYTES))
        if head.lstrip().startswith(b"["):
            raise InputError(f"{name} is one JSON array.\nSave it as JSON Lines, an object a line.")
        try:
            found = pl.read_ndjson(head, infer_schema_length=None).schema if head.strip() else {}
        except pl.exceptions.PolarsError as error:
            fault = _fault(head, [], error)
            raise InputError(f"{files[0].name}, row {fault.row + 1:,}{fault.message}") from error
        if not found:
            raise InputError(f"{name} has no rows.")
        stored = {
            key: pl.List(pl.String) if dtype == pl.List else pl.String()
            for key, dtype in found.items()
        }
        return cls(name, files, pl.Schema(stored), encoding)

    @property
    def columns(self) -> Sequence[str]:
        return self.schema.names()

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({**self.stored, **dict.fromkeys(self.files[0].partition, pl.String())})

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        stored, encoding = self.stored, self.encoding

        def read(piece: Piece, names: list[str]) -> Iterator[Part]:
            schema = pl.Schema({name: stored[name] for name in names})
            for text in _chunks(piece, encoding, _CHUNK_BYTES):
                yield _parse(text, schema, piece.file.name)

        return pieces.read_files(
            self.files,
            columns,
            stored.names()[0],
            read,
            lambda file: pieces.can_cut_text(file, encoding),
            engine,
        )


def _chunks(piece: Piece, encoding: str | None, size: int) -> Iterator[bytes]:
    """One or more runs of whole lines."""
    with pieces.open_lines(piece, encoding, 0) as read:
        text = read(size).removeprefix(codecs.BOM_UTF8)
        while more := read(size):
            if end := text.rfind(b"\n") + 1:
                yield text[:end]
            elif len(text) > ROW_BYTES:
                raise InputError(f"{piece.file.name} has a row of over {ROW_BYTES >> 20} MB.")
            text = text[end:] + more
        yield text


def _parse(text: bytes, schema: pl.Schema, file: str) -> Part:
    lines = text.count(b"\n") + (not text.endswith(b"\n") and bool(text))
    empty = Part(schema.to_frame(), [Span(file, lines)])
    try:
        table = pl.read_ndjson(text, schema=schema) if text.strip() else empty.table
    except pl.exceptions.PolarsError as error:
        lists = [key for key, dtype in schema.items() if dtype == pl.List]
        return replace(empty, fault=_fault(text, lists, error))
    if table.height == lines or table.is_empty():
        return replace(empty, table=table)
    is_row = pl.read_lines(text).to_series().str.contains(r"\S")
    return replace(empty, table=table, rows=is_row.arg_true().cast(pl.Int64))


def _fault(text: bytes, lists: Sequence[str], error: Exception) -> Fault:
    """Find the line that Polars failed on, which it does not tell."""
    for row, line in enumerate(text.split(b"\n")):
        try:
            record = json.loads(line.decode().strip() or "{}", parse_constant=int)
        except UnicodeDecodeError as cause:
            return Fault(row, wrong_encoding(cause))
        except (ValueError, RecursionError):
            return Fault(row, " is not valid JSON.\nPut one object on each line, and null for NaN.")
        if not isinstance(record, dict):
            return Fault(row, " is not a JSON object.")
        for key in lists:
            if not isinstance(record.get(key), list | None):
                return Fault(row, f", column {shown(key)}: {shown(record[key])} is not a list.")
    return Fault(0, f", or one below it, cannot be read: {str(error).splitlines()[0]}")
