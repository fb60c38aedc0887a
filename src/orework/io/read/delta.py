"""The origin for Delta Lake tables.

The `deltalake` library replays the log, which gives the schema and the live files of the latest
version. Those are then read like any Parquet files, each where its shard runs.
"""

import json
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote

import polars as pl
import pyarrow as pa

from orework.engine import Blocks, Engine
from orework.errors import InputError
from orework.io.columns import cells_of, with_types
from orework.io.files import File
from orework.io.filesystems.failures import storage_errors
from orework.io.filesystems.locations import locate, scheme_of, url_of
from orework.io.filesystems.table_formats import DELTA_LOG
from orework.io.parts import HEAD_ROWS, Part
from orework.io.read.columnar import parquet_tables
from orework.io.read.pieces import Piece, read_files
from orework.redaction import without_secrets

_READER_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening"}
_READER_FEATURES |= {"v2Checkpoint", "vacuumProtocolCheck", "variantType"}
_WITH_SPARK = 'Read it with spark.read.format("delta").load(path), and pass the DataFrame.'


@dataclass(frozen=True)
class _DataFile(File):
    """A live file, with the typed values of its partition columns as one row."""

    constants: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)


@dataclass(frozen=True)
class DeltaTable:
    """One version of a Delta table.

    Attributes:
        name: What messages call it.
        url: Its folder, as `deltalake` takes it.
        version: The version that is read, whatever is committed meanwhile.
        schema: Its columns.
        stored_names: What the files call each column, which differs under column mapping.
        files: Its live files, oldest first.
        has_deletion_vectors: Whether single rows of live files may have been deleted.
    """

    name: str
    url: str
    version: int
    schema: pl.Schema
    stored_names: Mapping[str, str]
    files: Sequence[File]
    has_deletion_vectors: bool

    @classmethod
    def at(cls, location: str) -> "DeltaTable | None":
        """The latest version of the table in this folder, or None if there is no table."""
        if location in ("", "-") or scheme_of(location).startswith("http"):
            return None
        name = without_secrets(location)
        with storage_errors(InputError, f"{name} cannot be opened"):
            system, path = locate(location)
            log_folder = posixpath.join(path, DELTA_LOG)
            # Only `exists` tells of a server that is down, which should be waited for just once.
            if not (system.exists(path) and system.isdir(path) and system.isdir(log_folder)):
                return None
        url = url_of(system, path.rstrip("/"))
        with _snapshot(name, url, None) as log:
            features = set(log.protocol().reader_features or ())
            if unknown := ", ".join(sorted(features - _READER_FEATURES)):
                raise InputError(f"{name} is a Delta table that uses {unknown}.\n{_WITH_SPARK}")
            schema = pl.DataFrame(pa.schema(log.schema().to_arrow()).empty_table()).schema
            stored_names = _stored_names(log)
            files = _live_files(log, File(name, 0, system, path), stored_names)
            has_vectors = "deletionVectors" in features
            return cls(name, url, log.version(), schema, stored_names, files, has_vectors)

    @property
    def columns(self) -> Sequence[str]:
        return self.schema.names()

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        parts = (part for file in self.files for part in self._read(Piece(file), list(columns)))
        empty = pl.DataFrame(schema={name: self.schema[name] for name in columns})
        return next((part.table.head(HEAD_ROWS) for part in parts if part.table.height), empty)

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        if not self.files:
            return engine.spread([Part.of(self.head(columns, engine), self.name)])
        read = replace(self, files=())._read  # Each task would carry the list of files.
        return read_files(self.files, columns, self.columns[0], read, lambda _: True, engine)

    def _read(self, piece: Piece, names: list[str]) -> Iterator[Part]:
        file, types = piece.file, {name: self.schema[name] for name in names}
        assert isinstance(file, _DataFile)
        yield Part.of(pl.DataFrame(schema=types), file.name)
        is_live = self._live_rows.get(posixpath.basename(file.path))
        for start, stored in parquet_tables(piece, [self.stored_names[name] for name in names]):
            if is_live is not None:  # A vector may end before the file does.
                flags = is_live.slice(start, stored.height)
                stored = stored.filter(flags.extend_constant(True, stored.height - len(flags)))
            cells = {name: self._cells(name, stored, file) for name in names}
            yield Part.of(with_types(pl.DataFrame(cells), types), file.name)

    def _cells(self, name: str, stored: pl.DataFrame, file: _DataFile) -> pl.Series:
        dtype, stored_name = self.schema[name], self.stored_names[name]
        if name in file.constants.columns:
            return cells_of(file.constants, name).cast(dtype).new_from_index(0, stored.height)
        if stored_name not in stored.columns:  # The column was added after this file.
            return pl.repeat(None, stored.height, dtype=dtype, eager=True)
        if stored_name != name and "Struct" in str(dtype):
            raise InputError(f"{self.name} maps the nested fields of {name!r}.\n{_WITH_SPARK}")
        return cells_of(stored, stored_name).cast(dtype)

    @cached_property
    def _live_rows(self) -> dict[str, pl.Series]:
        """For the name of each file with deleted rows, a flag for each row. A task asks for it."""
        if not self.has_deletion_vectors:
            return {}
        with _snapshot(self.name, self.url, self.version) as log:
            vectors = pl.DataFrame(pa.table(log.deletion_vectors()))
        names = (posixpath.basename(unquote(path)) for path in vectors["filepath"])
        return dict(zip(names, vectors["selection_vector"], strict=True))


@contextmanager
def _snapshot(name: str, url: str, version: int | None) -> Iterator[Any]:
    if find_spec("deltalake") is None:
        raise InputError(
            f"{name} is a Delta table, and the library that reads those is not installed.\n"
            'In a clone of orework, run: pip install ".[delta]"'
        )
    import deltalake

    # The library has an S3 client of its own, which must be told that plain HTTP is meant.
    is_plain = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://")
    options = {"allow_http": "true"} if is_plain and url.startswith("s3") else None
    try:
        yield deltalake.DeltaTable(url, version, options)
    except (deltalake.exceptions.DeltaError, OSError, pa.ArrowException) as error:
        cause = without_secrets(str(error)).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{name} is a Delta table whose log cannot be read: {cause}.\n{_WITH_SPARK}"
        ) from None


def _stored_names(log: Any) -> dict[str, str]:
    is_mapped = log.metadata().configuration.get("delta.columnMapping.mode", "none") != "none"
    key = "delta.columnMapping.physicalName"
    fields = json.loads(log.schema().to_json())["fields"]
    return {each["name"]: each["metadata"][key] if is_mapped else each["name"] for each in fields}


def _live_files(log: Any, folder: File, stored_names: Mapping[str, str]) -> list[File]:
    if not log.file_uris():
        return []
    added = pa.table(log.get_add_actions(flatten=True))
    added = added.sort_by([("modification_time", "ascending"), ("path", "ascending")])
    constants = pl.DataFrame(
        {
            name: pl.Series(added[column])
            for name in log.metadata().partition_columns
            for column in {f"partition.{name}", f"partition.{stored_names[name]}"}
            if column in added.column_names
        }
    )
    files: list[File] = []
    for at, entry in enumerate(added.select(["path", "size_bytes"]).to_pylist()):
        path = unquote(entry["path"])
        if scheme_of(path) != "file" or path.startswith(("file:", "/")):
            raise InputError(f"{folder.name} is a shallow clone of a Delta table.\n{_WITH_SPARK}")
        title, place = (posixpath.join(each, path) for each in (folder.name, folder.path))
        row = constants[at : at + 1]
        files.append(_DataFile(title, entry["size_bytes"], folder.system, place, constants=row))
    return files
