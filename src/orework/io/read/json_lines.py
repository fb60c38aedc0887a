"""The origin for JSON records. Values are read as text, as the cells of delimited text are."""

import codecs
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine
from orework.errors import InputError
from orework.io.columns import shown
from orework.io.files import File, wrong_encoding
from orework.io.limits import MOST_NESTING, ROW_BYTES, check_columns
from orework.io.parse.cleaning import cut_into_lists
from orework.io.parse.lines import count_lines
from orework.io.parts import Fault, Part, RowIndex, Span
from orework.io.read import pieces
from orework.io.read.pieces import Piece
from orework.kernels import records

_HEAD_BYTES = 1 << 20
_CHUNK_BYTES = 16 << 20
# An object with more keys than this has data for keys, and stays one column.
_MOST_FIELDS = 1000
_ARRAY = re.compile(rb"\s*\[\s*(?=[\[{]|\]\s*$)")
_INVALID = " is not valid JSON.\nSave the file as one object on each line, or as one array of them."


class _Form(NamedTuple):
    """Whether a file's records stand in one array, and the bracket that each begins with."""

    is_array: bool
    opener: bytes

    @classmethod
    def of(cls, file: File, encoding: str | None) -> "_Form":
        with file.open_text(encoding) as stream:
            head = stream.read(1 << 16).removeprefix(codecs.BOM_UTF8)
        array = _ARRAY.match(head)
        first = head[array.end() if array else 0 :].lstrip()
        return cls(bool(array), b"[" if first.startswith(b"[") else b"{")


class _Batch(NamedTuple):
    """Objects, one on each line, and a part without columns that says where they stood."""

    text: bytes
    part: Part


@dataclass(frozen=True)
class JsonFiles:
    """Files of records. The columns are the keys in the head of the first, dotted if nested."""

    name: str
    files: Sequence[File]
    stored: pl.Schema
    encoding: str | None

    @classmethod
    def open(cls, name: str, files: Sequence[File], encoding: str | None) -> "JsonFiles":
        for file in files:
            for text, part in _batches(Piece(file), encoding, _HEAD_BYTES):
                objects, fault = _load(text, part)
                RowIndex([replace(part, fault=fault or part.fault).stats()])
                if fields := _fields(objects):
                    check_columns(name, len(fields))
                    return cls(name, files, pl.Schema(fields), encoding)
        raise InputError(f"{name} has no rows.")

    @property
    def columns(self) -> Sequence[str]:
        return self.schema.names()

    @property
    def schema(self) -> pl.Schema:
        leaves = dict(chain.from_iterable(_leaf_types(*field) for field in self.stored.items()))
        return pl.Schema({**leaves, **dict.fromkeys(self.files[0].partition, pl.String())})

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        stored, encoding = self.stored, self.encoding
        keys = {leaf: key for key in stored for leaf, _ in _leaf_types(key, stored[key])}

        def read(piece: Piece, names: list[str]) -> Iterator[Part]:
            schema = pl.Schema({keys[name]: stored[keys[name]] for name in names})
            return (_parse(each, schema, names) for each in _batches(piece, encoding, _CHUNK_BYTES))

        def can_cut(file: File) -> bool:
            return (
                cut
                and pieces.can_cut_text(file, encoding)
                and not _Form.of(file, encoding).is_array
            )

        return pieces.read_files(self.files, columns, self.columns[0], read, can_cut, engine)


def _batches(piece: Piece, encoding: str | None, size: int) -> Iterator[_Batch]:
    """One or more batches. The last may have a fault."""
    form, name = _Form.of(piece.file, encoding), piece.file.name
    with pieces.open_lines(piece, encoding, 0) as read:
        text = read(size).removeprefix(codecs.BOM_UTF8)
        text = text.replace(b"[", b" ", 1) if form.is_array else text
        while True:
            (objects, part), scan = _cut(text, form, name)
            text = text[scan.position :]
            is_closed = form.is_array and text.lstrip(b", \t\r\n").startswith(b"]")
            is_sound = scan.ending == records.TEXT_ENDS or is_closed
            if not (is_sound and len(text) <= ROW_BYTES and (more := read(max(size, len(text))))):
                yield _Batch(objects, _with_rest(part, text, scan.ending, form, piece))
                return
            yield _Batch(objects, part)
            text += more


def _cut(text: bytes, form: _Form, name: str) -> tuple[_Batch, records.Records]:
    most = text.count(form.opener) + 1
    out, lines = np.empty(len(text) * 4 // 3 + 12 * most, np.uint8), np.empty(most, np.int64)
    scan = records.cut_records(
        np.frombuffer(text, np.uint8), ord(form.opener), MOST_NESTING, out, lines
    )
    # An array may be all on one line, so its rows are its elements.
    rows = pl.int_range(scan.rows, eager=True) if form.is_array else pl.Series(lines[: scan.rows])
    part = Part(pl.DataFrame(), [Span(name, scan.rows if form.is_array else scan.lines)], rows)
    return _Batch(out[: scan.size].tobytes(), part), scan


def _with_rest(part: Part, rest: bytes, ending: int, form: _Form, piece: Piece) -> Part:
    """A piece's last part, with the lines after its last record, and what is wrong with them."""
    [(name, row)] = part.spans
    left = rest.lstrip(b", \t\r\n")
    row += 0 if form.is_array else count_lines(rest, len(rest) - len(left))
    if len(rest) > ROW_BYTES:
        fault = Fault(row, f" is longer than {ROW_BYTES >> 20} MB, or is not closed.")
    elif left.rstrip() == b"]" * form.is_array:
        # The line of the last record counts even if nothing ends it.
        return replace(part, spans=[Span(name, row + (piece.is_last and not form.is_array))])
    elif ending == records.TOO_DEEP:
        fault = Fault(row, f" is nested more than {MOST_NESTING} levels deep, or is not closed.")
    elif left.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        fault = Fault(row, wrong_encoding(UnicodeError()))
    else:
        fault = Fault(row, _INVALID, ending == records.TEXT_ENDS and not piece.is_last)
    return replace(part, spans=[Span(name, row + 1)], fault=fault)


def _parse(batch: _Batch, schema: pl.Schema, names: list[str]) -> Part:
    text, part = batch
    try:
        table = pl.read_ndjson(text, schema=schema) if text else schema.to_frame()
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        unknown = Fault(part.row(0), f", or one below it, cannot be read: {cause}")
        table, fault = schema.to_frame(), _find_fault(text, part, schema) or unknown
        part = replace(part, rows=part.numbers().clear(), fault=fault)
    leaves = dict(chain.from_iterable(map(_leaves, table.columns, table)))
    return replace(part, table=pl.DataFrame({name: leaves[name] for name in names}))


def _load(text: bytes, part: Part) -> tuple[list[dict[str, Any]], Fault | None]:
    """The objects, up to the first that is not valid. Polars does not tell which that is."""
    objects, decoder = [], json.JSONDecoder(parse_int=str, parse_float=str)
    with suppress(ValueError):
        return decoder.decode(f"[{b','.join(text.splitlines()).decode()}]"), None
    for index, line in enumerate(text.splitlines()):
        try:
            objects.append(decoder.decode(line.decode()))
        except ValueError as error:
            message = wrong_encoding(error) if isinstance(error, UnicodeError) else _INVALID
            return objects, Fault(part.row(index), message)
    return objects, None


def _find_fault(text: bytes, part: Part, schema: pl.Schema) -> Fault | None:
    objects, fault = _load(text, part)
    for index, record in enumerate(objects):
        for key, dtype in schema.items():
            kind = {pl.List: list, pl.Struct: dict}.get(dtype.base_type(), object)
            if not isinstance(record.get(key), kind | None):
                expected = "a list" if kind is list else "an object"
                problem = f", column {shown(key)}: {shown(record[key])} is not {expected}."
                return Fault(part.row(index), problem)
    return fault


def _fields(objects: Sequence[dict[str, Any]], in_list: bool = False) -> dict[str, Any]:
    values = defaultdict(list)
    for key, value in chain.from_iterable(each.items() for each in objects):
        values[key].append(value)
    # A key with half a surrogate pair is no text.
    keys = (key for key in values if key.encode(errors="replace").decode() == key)
    return {key: _type_of(values[key], in_list) for key in keys}


def _type_of(values: Sequence[Any], in_list: bool) -> pl.DataType:
    kinds = set(map(type, values)) - {NoneType}
    if kinds == {dict}:
        fields = _fields(list(filter(None, values)), in_list)
        return pl.Struct(fields) if 0 < len(fields) <= _MOST_FIELDS else pl.String()
    if list in kinds and not in_list:
        lists = (each for each in values if isinstance(each, list))
        return pl.List(_type_of(list(chain.from_iterable(lists)), in_list=True))
    return pl.String()


def _leaf_types(name: str, dtype: Any) -> Iterator[tuple[str, pl.DataType]]:
    """The columns that a key gives. A path that leads through a list gives lists."""
    if isinstance(dtype, pl.List):
        yield from ((leaf, pl.List(inner)) for leaf, inner in _leaf_types(name, dtype.inner))
    elif isinstance(dtype, pl.Struct):
        for field in dtype.fields:
            yield from _leaf_types(f"{name}.{field.name}", field.dtype)
    else:
        yield name, dtype


def _leaves(name: str, cells: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    """The cells of the columns that `_leaf_types` names."""
    dtype = cells.dtype
    if isinstance(dtype, pl.Struct):
        for field in cells.struct.unnest():
            yield from _leaves(f"{name}.{field.name}", field)
    elif isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
        lists = cells.rename("cell")
        elements = lists.explode(empty_as_null=False, keep_nulls=False)
        for leaf, values in _leaves(name, elements):
            yield leaf, cut_into_lists(values, lists.list.len().fill_null(0))
    else:
        yield name, cells
