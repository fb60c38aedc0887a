"""Reads from PostgreSQL with COPY, so that Polars parses the values and Python makes none."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import polars as pl
import psycopg
from psycopg.types.string import TextLoader

from orework.io.columns import name_columns
from orework.io.databases.values import exact_numbers

if TYPE_CHECKING:
    from sqlalchemy import Connection

Parser = Callable[[pl.Series], pl.Series]

_BATCH_ROWS = 100_000
_TIMESTAMP = "%Y-%m-%d %H:%M:%S%.f"
_PARSERS: dict[str, Parser] = {
    **dict.fromkeys(("int2", "int4", "int8"), lambda texts: texts.cast(pl.Int64)),
    **dict.fromkeys(("float4", "float8"), lambda texts: texts.cast(pl.Float64)),
    **dict.fromkeys(
        ("text", "varchar", "bpchar", "name", "uuid", "json", "jsonb"), lambda texts: texts
    ),
    "bool": lambda texts: texts == "t",
    "numeric": exact_numbers,
    "date": lambda texts: texts.str.to_date("%Y-%m-%d"),
    "timestamp": lambda texts: texts.str.to_datetime(_TIMESTAMP, time_unit="us"),
    "timestamptz": lambda texts: texts.str.to_datetime(
        f"{_TIMESTAMP}%#z", time_unit="us"
    ).dt.replace_time_zone(None),
}
_PARSER_OF_TYPE = {psycopg.postgres.types[name].oid: parse for name, parse in _PARSERS.items()}


def copy(connection: "Connection", statement: Any) -> Iterator[pl.DataFrame] | None:
    """The rows in batches, or None if a column is of a type that only the driver can parse."""
    session = connection.connection.driver_connection
    assert isinstance(session, psycopg.Connection)
    for name in ("json", "jsonb"):
        session.adapters.register_loader(name, TextLoader)  # Text, on the driver's path too.
    compiled = statement.compile(connection)
    query = psycopg.ClientCursor(session).mogrify(str(compiled), compiled.params)
    with session.cursor("orework") as cursor:  # A cursor is described without being run.
        columns = cursor.execute(query.encode()).description or []
    if not columns or any(column.type_code not in _PARSER_OF_TYPE for column in columns):
        return None
    names = name_columns(column.name for column in columns)
    return _batches(session, query, names, [_PARSER_OF_TYPE[each.type_code] for each in columns])


def _batches(
    session: psycopg.Connection, query: str, names: Sequence[str], parsers: Sequence[Parser]
) -> Iterator[pl.DataFrame]:
    command = f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER, ENCODING 'UTF8')"
    with session.cursor().copy(command.encode()) as stream:
        lines = iter(stream)
        header = bytes(next(lines))
        yield pl.DataFrame(schema=dict.fromkeys(names, pl.Null))
        while text := b"".join(map(bytes, islice(lines, _BATCH_ROWS))):
            table = pl.read_csv(header + text, infer_schema=False)
            yield pl.DataFrame(dict(zip(names, map(_parse, parsers, table), strict=True)))


def _parse(parser: Parser, texts: pl.Series) -> pl.Series:
    try:
        return parser(texts)
    except pl.exceptions.PolarsError:
        return texts  # Such as the date `infinity`. Mixed values are text, as from any database.
