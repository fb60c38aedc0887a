"""The origin for Parquet, ORC and Arrow files, which are shared out by their groups of rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, groupby
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from orework import memory
from orework.engine import Blocks, Engine, Threads
from orework.errors import InputError
from orework.io.columns import cells_of, shown, with_types
from orework.io.files import File
from orework.io.parts import HEAD_ROWS, Part
from orework.io.read.pieces import Piece, partition_schema, read_files, require_columns
from orework.io.sniff.file_formats import Format

_SCAN_ROWS = 1 << 21


class _Groups(NamedTuple):
    """An open file: its schema, its number of groups, and a reader of some columns of one."""

    schema: pa.Schema
    groups: int
    read: Callable[[int, list[str]], Any]
    rows: Sequence[int] = ()  # Of each group, in a Parquet file.
    int96_paths: Sequence[str] = ()  # The Parquet columns that hold Spark's default timestamps.


@dataclass(frozen=True)
class ColumnarFiles:
    """Files that state their own types.

    Attributes:
        name: What messages call them.
        files: The files.
        kind: Their format.
        stored: The columns of all files, each in a type that holds its values in all of them.
        first_columns: The columns of the first file.
    """

    name: str
    files: Sequence[File]
    kind: Format
    stored: pl.Schema
    first_columns: Sequence[str]

    @classmethod
    def open(
        cls, name: str, files: Sequence[File], kind: Format, threads: Threads
    ) -> "ColumnarFiles":
        def describe(file: File) -> pa.Schema:
            with _open(file, kind) as opened:
                return opened.schema.remove_metadata()

        schemas = [_types(schema) for schema, _ in groupby(threads.map(describe, files))]
        stored: dict[str, Any] = {}
        for column, dtype in chain.from_iterable(schema.items() for schema in schemas):
            known = stored.get(column, dtype)
            # A column whose types do not meet is refused only if it is read.
            stored[column] = _common_type(known, dtype) or known
        return cls(name, files, kind, pl.Schema(stored), list(schemas[0]))

    @cached_property
    def columns(self) -> Sequence[str]:
        return self.schema.names()

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({**self.stored, **partition_schema(self.files)})

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        table = pl.DataFrame()
        if names := [name for name in columns if name in self.stored]:
            for file in self.files:
                with _open(file, self.kind) as opened:
                    first_group = Piece(file, 0, max(opened.groups, 1))
                *_, last = self._read(first_group, names, HEAD_ROWS)
                if len(table := last.table.head(HEAD_ROWS)):
                    break
        return with_types(table, {name: self.schema[name] for name in columns})

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        read = replace(self, files=())._read  # Each task would carry the list of files.
        return read_files(
            self.files, columns, self.columns[0], read, lambda file: file.content is None, engine
        )

    def _read(self, piece: Piece, names: list[str], limit: int | None = None) -> Iterator[Part]:
        file, types = piece.file, {name: self.stored[name] for name in names}
        yield Part.of(pl.DataFrame(schema=types), file.name)
        with _open(file, self.kind) as opened:
            own = dict.fromkeys(filter(_is_data, opened.schema.names))
            require_columns(file, names, own, self.first_columns)
            present = [name for name in names if name in own] or opened.schema.names[:1]
            for table in _tables(opened, piece, present, limit):
                widened = {
                    name: _widened(cells_of(table, name), types[name], file, name)
                    for name in present
                    if name in types
                }
                typed = with_types(pl.DataFrame(widened) if widened else table, types)
                yield Part.of(typed, file.name)


def parquet_tables(piece: Piece, names: list[str]) -> Iterator[tuple[int, pl.DataFrame]]:
    """Runs of rows, each with its first row's number: of these columns, if the file has any."""
    with _open(piece.file, Format.PARQUET) as opened:
        own = opened.schema.names
        start = sum(opened.rows[: piece.of(opened.groups).start])
        for table in _tables(opened, piece, [name for name in names if name in own] or own[:1]):
            yield start, table
            start += table.height


def _tables(
    opened: _Groups, piece: Piece, names: list[str], limit: int | None = None
) -> Iterator[pl.DataFrame]:
    file, groups = piece.file, piece.of(opened.groups)
    # A group is read whole, and a few bytes can hold any number of equal rows.
    largest = max(opened.rows[groups.start : groups.stop], default=0)
    advice = "Save it in smaller groups of rows."
    memory.require(8 * largest * len(names), f"A group of rows in {file.name}", advice)
    # Polars would clamp an INT96 timestamp such as 9999-12-31.
    prefixes = tuple(f"{name}." for name in names)
    has_int96 = any(f"{path}.".startswith(prefixes) for path in opened.int96_paths)
    if opened.rows and file.is_local and not has_int96:
        return _scan_parquet(file.path, names, opened.rows, groups, limit)
    return (pl.DataFrame(opened.read(at, names).select(names)) for at in groups)


def _is_data(name: str) -> bool:
    """pandas saves an index that has no name under one that no user would know."""
    return not name.startswith("__index_level_")


def _types(schema: pa.Schema) -> dict[str, Any]:
    """Each file has an Enum of its own, so those become String."""
    stored = pl.DataFrame(schema.empty_table()).schema
    return {name: _plain(dtype) for name, dtype in stored.items() if _is_data(name)}


def _common_type(one: Any, other: Any) -> Any:
    """The type for the values of both, or None if they are of different kinds."""
    pair = (one, other)
    if one == other or pl.Null in pair:
        return other if one == pl.Null else one
    if one == pl.List and other == pl.List:
        return (inner := _common_type(one.inner, other.inner)) and pl.List(inner)
    if pl.String in pair and not any(each.is_nested() for each in pair):
        return pl.String()
    are_numbers = all(each.is_numeric() or each == pl.Boolean for each in pair)
    zones = {getattr(each, "time_zone", None) for each in pair}
    if are_numbers or (all(each in (pl.Date, pl.Datetime) for each in pair) and len(zones) == 1):
        empty = (pl.DataFrame(schema={"cell": each}) for each in pair)
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    return None


def _widened(cells: pl.Series, dtype: Any, file: File, name: str) -> pl.Series:
    """The cells in the type of all files, unless that would change a value."""
    own = _plain(cells.dtype)
    if _common_type(own, dtype) == dtype:
        wide = cells.cast(dtype, strict=False)
        is_exact = own == dtype or dtype in (pl.String, pl.List(pl.String))
        if is_exact or not cells.count() or wide.cast(own, strict=False).equals(cells):
            return wide
    raise InputError(
        f"{file.name} holds {shown(name)} as {own}, which does not fit the {dtype} of the other "
        "files.\nSave the column with one type in all of them."
    )


def _scan_parquet(
    path: str, names: list[str], rows: Sequence[int], groups: range, limit: int | None
) -> Iterator[pl.DataFrame]:
    """Polars reads Parquet several times faster than Arrow, but not through fsspec."""
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    places = {name: place for place, name in enumerate(scan.collect_schema())}
    scan = scan.select(pl.nth([places[name] for name in names]))
    starts = [0, *accumulate(rows)]
    for _, run in groupby(groups, lambda group: starts[group] // _SCAN_ROWS):
        members = list(run)
        first, last = starts[members[0]], starts[members[-1] + 1]
        yield scan.slice(first, limit or last - first).collect()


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

    # In nanoseconds, which is Arrow's default, an INT96 timestamp must lie in 1677 to 2262.
    file = ParquetFile(stream, coerce_int96_timestamp_unit="us")
    int96 = [column.path for column in file.schema if column.physical_type == "INT96"]
    rows = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    return _Groups(file.schema_arrow, len(rows), file.read_row_group, rows, int96)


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
