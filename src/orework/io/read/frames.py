"""Origins that are tables already: in memory or in Spark."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from orework.engine import Blocks, Engine
from orework.errors import InputError, ParameterError
from orework.io.columns import name_columns, select
from orework.io.parts import HEAD_ROWS, MEMORY, Part, first_rows


class Frame(ABC):
    """A table in this process. Only the columns that are used are converted to Polars."""

    name = MEMORY
    columns: Sequence[str]
    index_names: Sequence[str] = ()

    @abstractmethod
    def select(self, columns: Sequence[str]) -> pl.DataFrame:
        """These columns, as Polars."""

    @cached_property
    def schema(self) -> pl.Schema:
        return self.select(self.columns).schema

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        return self.select(columns).head(HEAD_ROWS)

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        table = self.select(columns)
        # Asking for the exact size would walk over every string.
        shards = min(engine.shard_count(16 * table.height * table.width), table.height)
        if shards <= 1:
            return engine.spread([Part.of(table)])
        edges = (table.height * shard // shards for shard in range(shards + 1))
        return engine.spread([Part.of(table[first:last]) for first, last in pairwise(edges)])


class _Eager(Frame):
    def __init__(self, table: pl.DataFrame) -> None:
        self._table, self.columns = table, table.columns

    def select(self, columns: Sequence[str]) -> pl.DataFrame:
        return select(self._table, columns)


class _Lazy(Frame):
    def __init__(self, query: pl.LazyFrame) -> None:
        self._query, self.schema = query, query.collect_schema()
        self.columns = self.schema.names()

    def select(self, columns: Sequence[str]) -> pl.DataFrame:
        return self._query.select(pl.nth([self.columns.index(name) for name in columns])).collect()

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        return _Lazy(self._query.head(HEAD_ROWS)).select(columns)


class ArrayFrame(Frame):
    """A NumPy array of two dimensions, as a table without a header."""

    def __init__(self, array: Any) -> None:
        self._array, self.columns = array, name_columns([""] * array.shape[1])

    def select(self, columns: Sequence[str]) -> pl.DataFrame:
        places = {name: place for place, name in enumerate(self.columns)}
        return pl.DataFrame({name: _series(self._array[:, places[name]]) for name in columns})

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        return ArrayFrame(self._array[:HEAD_ROWS]).select(columns)


class _Arrow(Frame):
    def __init__(self, table: Any) -> None:
        self._table, self.columns = table, name_columns(table.column_names)

    def select(self, columns: Sequence[str]) -> pl.DataFrame:
        chosen = self._table.select([self.columns.index(name) for name in columns])
        return pl.DataFrame(chosen.rename_columns(list(columns)))


class _Pandas(Frame):
    def __init__(self, frame: Any) -> None:
        self._cells = [frame.iloc[:, index] for index in range(frame.shape[1])]
        self.columns = name_columns(map(str, frame.columns))
        self.index_names = [str(name) for name in frame.index.names]
        self._places = {name: place for place, name in enumerate(self.columns)}
        # A miner that looks at the schema before it reads must not pay for the copy twice.
        self._converted: dict[int, pl.Series] = {}

    def select(self, columns: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame({name: self._convert(self._places[name]) for name in columns})

    def _convert(self, place: int) -> pl.Series:
        if place not in self._converted:
            cells = self._cells[place]
            dense = cells.sparse.to_dense() if hasattr(cells, "sparse") else cells
            self._converted[place] = _series(dense)
        return self._converted[place]


@dataclass
class SparkFrame:
    """A Spark DataFrame."""

    frame: Any
    name: str = MEMORY

    @cached_property
    def columns(self) -> Sequence[str]:
        return name_columns(self.frame.columns)

    @cached_property
    def schema(self) -> pl.Schema:
        from orework.engine.spark.types import schema_of

        types = schema_of(self._select(self.columns)).dtypes()
        return pl.Schema(zip(self.columns, types, strict=True))

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        parts = SparkFrame(self.frame.limit(HEAD_ROWS)).parts(columns, engine, cut=False)
        return first_rows(parts.map(lambda part: part.table), HEAD_ROWS)

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        names, name = dict(zip(_plain_names(columns), columns, strict=True)), self.name
        tables = engine.from_spark(self._select(columns))
        return tables.map(lambda table: Part.of(table.rename(names), name))

    def _select(self, columns: Sequence[str]) -> Any:
        """Spark gives a meaning to dots and backticks in names, so columns go by their place."""
        plain = _plain_names(self.columns)
        chosen = [plain[self.columns.index(name)] for name in columns]
        return self.frame.toDF(*plain).select(chosen).toDF(*_plain_names(columns))


def catalog_table(name: str, engine: Engine) -> SparkFrame | None:
    """The table of this name, if the engine has a catalog that holds one."""
    frame = engine.catalog_table(name)
    return None if frame is None else SparkFrame(frame, name)


def loaded(name: str) -> Any:
    """A module, if the program uses it. This waits for a thread that is still importing it."""
    return import_module(name) if sys.modules.get(name) else None


def in_memory(data: Any) -> Frame:
    """The origin for a table, an array, a column, a dict of columns, or a list of rows."""
    if isinstance(data, pl.DataFrame):
        return _Eager(data)
    if isinstance(data, pl.LazyFrame):
        return _Lazy(data)
    if isinstance(data, pl.Series):
        return _Eager(data.to_frame(data.name or "items"))
    if (pandas := loaded("pandas")) and isinstance(data, pandas.DataFrame | pandas.Series):
        return _Pandas(pandas.DataFrame(data))
    if hasattr(data, "__arrow_c_stream__"):
        return _Arrow(pa.table(data))
    if isinstance(data, np.ndarray):
        return _of_array(np.asarray(data) if isinstance(data, np.matrix) else data)
    if isinstance(data, Mapping):
        columns = {str(name): _series(cells) for name, cells in data.items()}
        if len({len(cells) for cells in columns.values()}) > 1:
            raise InputError(f"{MEMORY} has columns of different lengths.")
        return _Eager(pl.DataFrame(columns))
    if isinstance(data, list | tuple):
        if not data:
            raise InputError(f"{MEMORY} has no rows.")
        rows = _series(data)
        return _Eager(rows.struct.unnest() if rows.dtype == pl.Struct else rows.to_frame("items"))
    if hasattr(data, "headline"):
        raise ParameterError(
            f"data is a result, {type(data).__name__}.\n"
            "Pass the rows that it was mined from, or else its .table."
        )
    raise ParameterError(
        "data is a path, a NumPy array, or a Polars, pandas, Arrow or Spark table, "
        f"but got {type(data).__name__}."
    )


def _of_array(array: Any) -> Frame:
    if array.dtype.names:
        return in_memory({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2):
        raise InputError(
            f"{MEMORY} is an array of shape {array.shape}.\nPass one with rows and columns."
        )
    return ArrayFrame(array.reshape(len(array), 1) if array.ndim == 1 else array)


def _series(values: Any) -> pl.Series:
    try:
        return pl.Series(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    # Python objects of mixed types, such as 7 beside "7A", have only text in common.
    try:
        return pl.Series(pa.array([_as_text(value) for value in values]))
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"{MEMORY} holds values that do not make a column: {error}") from error


def _as_text(value: Any) -> object:
    if isinstance(value, dict):
        return {key: _as_text(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", 0) == 1:
        return [_as_text(each) for each in value]
    is_missing = not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")
    return None if is_missing else str(value)


def _plain_names(columns: Sequence[str]) -> list[str]:
    return [f"c{place}" for place in range(len(columns))]
