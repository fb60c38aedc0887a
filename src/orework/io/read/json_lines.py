"""The origin for JSON records. Values are read as text, as the cells of delimited text are."""

import codecs
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine, Threads
from orework.errors import InputError
from orework.io.columns import shown, with_types
from orework.io.files import File, wrong_encoding
from orework.io.limits import MOST_NESTING, ROW_BYTES, check_columns
from orework.io.parse.cleaning import cut_into_lists
from orework.io.parse.lines import count_lines
from orework.io.parts import HEAD_ROWS, BadCutError, Fault, Part, RowIndex, Span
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
    """Files of records. The columns are their keys, dotted if nested.

    Attributes:
        name: What messages call them.
        files: The files.
        first_keys: The keys and types in the head of the first file that has records.
        first_batch: That head.
        encoding: The option.
        engine: Where all records are searched for more keys, if more are asked for.
    """

    name: str
    files: Sequence[File]
    first_keys: pl.Schema
    first_batch: _Batch
    encoding: str | None
    engine: Engine

    @classmethod
    def open(
        cls, name: str, files: Sequence[File], encoding: str | None, engine: Engine
    ) -> "JsonFiles":
        for file in files:
            for text, part in _batches(Piece(file), encoding, _HEAD_BYTES):
                objects, fault = _load(text, part)
                RowIndex([replace(part, fault=fault or part.fault).stats()])
                if fields := _fields(objects):
                    check_columns(name, len(fields))
                    return cls(name, files, pl.Schema(fields), _Batch(text, part), encoding, engine)
        raise InputError(f"{name} has no rows.")

    @cached_property
    def columns(self) -> Sequence[str]:
        return self.schema.names()

    @cached_property
    def schema(self) -> pl.Schema:
        return self._schema_of(self._all_keys)

    @cached_property
    def first_schema(self) -> pl.Schema:
        return self._schema_of(self.first_keys)

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        leaves = list(_keys_of_leaves(self.first_keys))
        table = _parse(self.first_batch, self.first_keys, leaves).table.head(HEAD_ROWS)
        return with_types(table, dict.fromkeys(columns, pl.String))

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        are_known = all(name in self.first_schema for name in columns)
        keys, encoding = self.first_keys if are_known else self._all_keys, self.encoding

        def read(piece: Piece, names: list[str]) -> Iterator[Part]:
            return (_parse(each, keys, names) for each in _batches(piece, encoding, _CHUNK_BYTES))

        def can_cut(file: File) -> bool:
            return (
                cut
                and pieces.can_cut_text(file, encoding)
                and not _Form.of(file, encoding).is_array
            )

        any_stored = next(iter(_keys_of_leaves(keys)))
        return pieces.read_files(self.files, columns, any_stored, read, can_cut, engine)

    @cached_property
    def _all_keys(self) -> pl.Schema:
        """It takes a pass over the data, which a call that names its columns is spared."""
        known, encoding = dict(self.first_keys), self.encoding

        def search(files: Sequence[File]) -> dict[str, Any]:
            batches = (
                each for file in files for each in _batches(Piece(file), encoding, _CHUNK_BYTES)
            )
            return reduce(_with_keys_of, batches, known)

        shards = min(
            self.engine.shard_count(sum(file.size for file in self.files)), len(self.files)
        )
        shares = [
            self.files[each]
            for each in Threads(shards).slices(len(self.files), least=1, most=10_000)
        ]
        keys = reduce(_merged, self.engine.spread(shares).map(search).collect())
        check_columns(self.name, len(keys))
        return pl.Schema(keys)

    def _schema_of(self, keys: pl.Schema) -> pl.Schema:
        leaves = dict(chain.from_iterable(_leaf_types(*field) for field in keys.items()))
        return pl.Schema({**leaves, **pieces.partition_schema(self.files)})


def _keys_of_leaves(keys: Mapping[str, Any]) -> dict[str, str]:
    return {leaf: key for key in keys for leaf, _ in _leaf_types(key, keys[key])}


def _with_keys_of(known: dict[str, Any], batch: _Batch) -> dict[str, Any]:
    """The known keys and those of a batch. Polars is quick to tell that it has no new ones."""
    with suppress(pl.exceptions.PolarsError):
        seen = pl.scan_ndjson(batch.text, infer_schema_length=None).collect_schema()
        if _keys_of_leaves(seen).keys() <= _keys_of_leaves(known).keys():
            return known
    return _merged(known, _fields(_load(*batch)[0]))


def _merged(one: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _wider(one.get(key), other.get(key)) for key in {**one, **other}}


def _wider(one: Any, other: Any) -> Any:
    if isinstance(one, pl.Struct) and isinstance(other, pl.Struct):
        return pl.Struct(_merged(one.to_schema(), other.to_schema()))
    if isinstance(one, pl.List) and isinstance(other, pl.List):
        return pl.List(_wider(one.inner, other.inner))
    return other if one is None else one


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
    scan = records.Records(
        *records.cut_records(
            np.frombuffer(text, np.uint8), ord(form.opener), MOST_NESTING, out, lines
        )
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
        is_cut = ending == records.TEXT_ENDS and not piece.is_last
        fault = Fault(row, _INVALID, BadCutError if is_cut else InputError)
    return replace(part, spans=[Span(name, row + 1)], fault=fault)


def _parse(batch: _Batch, keys: pl.Schema, names: list[str]) -> Part:
    (text, part), owners = batch, _keys_of_leaves(keys)
    schema = pl.Schema({owners[name]: keys[owners[name]] for name in names})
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
