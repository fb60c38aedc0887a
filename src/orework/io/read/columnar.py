"""The origin for Parquet, ORC and Arrow files, which are shared out by their groups of rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from orework import memory
from orework.engine import Blocks, Engine
from orework.errors import InputError
from orework.io.columns import cells_of, shown
from orework.io.files import File
from orework.io.parts import Part
from orework.io.read.pieces import Piece, read_files
from orework.io.sniff.file_formats import Format

_SCAN_ROWS = 1 << 21


class _Groups(NamedTuple):
    """An open file: its schema, its number of groups, and a reader of some columns of one."""

    schema: pa.Schema
    groups: int
    read: Callable[[int, list[str]], Any]
    rows: Sequence[int] = ()  # Of each group, in a Parquet file.


@dataclass(frozen=True)
class ColumnarFiles:
    """Files that state their own types. Those of the first hold for all."""

    name: str
    files: Sequence[File]
    kind: Format
    stored: pa.Schema

    @classmethod
    def open(cls, name: str, files: Sequence[File], kind: Format) -> "ColumnarFiles":
        with _open(files[0], kind) as opened:
            # pandas saves an index that has no name under one that no user would know.
            fields = [each for each in opened.schema if not each.name.startswith("__index_level_")]
        return cls(name, files, kind, pa.schema(fields))

    @property
    def columns(self) -> Sequence[str]:
        return list(dict.fromkeys([*self.stored.names, *self.files[0].partition]))

    @property
    def schema(self) -> pl.Schema:
        stored = pl.DataFrame(self.stored.empty_table()).schema
        return pl.Schema({**stored, **dict.fromkeys(self.files[0].partition, pl.String())})

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        kind, stored = self.kind, self.stored

        def read(piece: Piece, names: list[str]) -> Iterator[Part]:
            return _read(piece, kind, pa.schema(map(stored.field, names)))

        return read_files(
            self.files, columns, stored.names[0], read, lambda file: file.content is None, engine
        )


def _read(piece: Piece, kind: Format, schema: pa.Schema) -> Iterator[Part]:
    file = piece.file
    # Each file has an Enum of its own, so those become String.
    types = {
        name: _plain(dtype) for name, dtype in pl.DataFrame(schema.empty_table()).schema.items()
    }
    yield Part.of(pl.DataFrame(schema=types), file.name)
    with _open(file, kind) as opened:
        for missing in set(schema.names) - set(opened.schema.names):
            raise InputError(f"{file.name} has no column {shown(missing)}, unlike the first file.")
        groups = piece.of(opened.groups)
        # A group is read whole, and a few bytes can hold any number of equal rows.
        largest = max(opened.rows[groups.start : groups.stop], default=0)
        advice = "Save it in smaller groups of rows."
        memory.require(8 * largest * len(schema), f"A group of rows in {file.name}", advice)
        is_alike = all(opened.schema.field(each.name).type == each.type for each in schema)
        if opened.rows and file.is_local and is_alike:
            tables = _scan_parquet(file.path, schema.names, opened.rows, groups)
        else:
            # Arrow's cast refuses to lose anything.
            batches = (opened.read(group, schema.names).select(schema.names) for group in groups)
            tables = (pl.DataFrame(batch.cast(schema)) for batch in batches)
        for table in tables:
            # One by one, because Polars reads a name such as * as a pattern.
            cast = {name: cells_of(table, name).cast(dtype) for name, dtype in types.items()}
            yield Part.of(pl.DataFrame(cast), file.name)


def _scan_parquet(
    path: str, names: list[str], rows: Sequence[int], groups: range
) -> Iterator[pl.DataFrame]:
    """Polars reads Parquet several times faster than Arrow, but not through fsspec."""
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    places = {name: place for place, name in enumerate(scan.collect_schema())}
    scan = scan.select(pl.nth([places[name] for name in names]))
    starts = [0, *accumulate(rows)]
    for _, run in groupby(groups, lambda group: starts[group] // _SCAN_ROWS):
        members = list(run)
        yield scan[starts[members[0]] : starts[members[-1] + 1]].collect()


def _plain(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_plain(dtype.inner))
    return pl.String if isinstance(dtype, pl.Enum | pl.Categorical) else dtype


@contextmanager
def _open(file: File, kind: Format) -> Iterator[_Groups]:
    opener = {Format.PARQUET: _parquet, Format.ORC: _orc, Format.ARROW: _arrow}[kind]
    with file.open() as stream:
        try:
            yield opener(stream)
        except (pa.ArrowException, pl.exceptions.PolarsError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{file.name} cannot be read as {kind.name}: {cause}") from error


def _parquet(stream: Any) -> _Groups:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream)
    rows = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    return _Groups(file.schema_arrow, len(rows), file.read_row_group, rows)


def _orc(stream: Any) -> _Groups:
    from pyarrow.orc import ORCFile

    file = ORCFile(stream)
    return _Groups(file.schema, file.nstripes, file.read_stripe)


def _arrow(stream: Any) -> _Groups:
    has_index = stream.read(6) == b"ARROW1"
    stream.seek(0)
    if has_index:
        file = pa.ipc.open_file(stream)
        return _Groups(file.schema, file.num_record_batches, lambda at, _: file.get_batch(at))
    batches = pa.ipc.open_stream(stream)
    return _Groups(batches.schema, 1, lambda at, _: batches.read_all())
