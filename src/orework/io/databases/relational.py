"""Queries on SQL databases, through SQLAlchemy."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

import polars as pl

from orework.errors import ParameterError
from orework.io.columns import find_column, shown
from orework.io.databases import values
from orework.io.databases.address import Address
from orework.io.databases.connections import connect
from orework.io.databases.database import Database, Split

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from orework.io.databases.statements import KeyRange, Statements

_FETCH_ROWS, _BATCH_ROWS = 500, 50_000
_SELECT = re.compile(r"(\s|\(|--.*\n|/\*(?s:.*?)\*/)*+(select|with|values)\b", re.IGNORECASE)
_TABLE_READ = re.compile(r"\b(?:from|join)\s+([\w.\"`\[\]]+)", re.IGNORECASE)
_READ_ONLY = "SET TRANSACTION READ ONLY"
# A batch can wait for the one before it to be stored, and MySQL would hang up after a minute.
_MYSQL_SETTINGS = ("SET SESSION net_write_timeout = 3600", _READ_ONLY)
_SETTINGS = {
    "postgresql": (_READ_ONLY, "SET LOCAL DateStyle = 'ISO'"),
    "mariadb": _MYSQL_SETTINGS,
    "mysql": _MYSQL_SETTINGS,
}


@dataclass(frozen=True, repr=False)
class SqlQuery(Database):
    """A SELECT statement, or a table."""

    query: str

    @classmethod
    def of(cls, address: Address, query: object, split: Split | None) -> "SqlQuery":
        if not isinstance(query, str) or not (query := query.strip("; \t\r\n")):
            raise ParameterError(
                f"{address.name} is a database.\nName a table, or give a SELECT, with query=."
            )
        return cls(address, split, query)

    @property
    def name(self) -> str:
        if _SELECT.match(self.query):
            return f"The query on {self.address.name}"
        return f"The table {shown(self.query)} in {self.address.name}"

    @property
    def inputs(self) -> list[str]:
        tables = _TABLE_READ.findall(self.query) if _SELECT.match(self.query) else [self.query]
        file = [str(self.address.file)] if self.address.file else []
        return [*file, *map(self.address.url_of, tables)]

    def _ranges(self, split: Split) -> Sequence["KeyRange"]:
        """Ranges with equally many rows, for a key of any type that can be ordered."""
        with self._connect() as (connection, sql):
            from orework.io.databases.statements import KeyRange

            key = find_column(split.key, list(connection.execute(sql.no_rows()).keys()), self.name)
            count = connection.scalar(sql.count_keys(key)) or 0
            ranks = {count * part // split.parts + 1 for part in range(1, split.parts)} - {1}
            found = connection.scalars(sql.keys_at(key, sorted(ranks)))
            bounds = [bytes(each) if isinstance(each, memoryview) else each for each in found]
        # A server may sort keys in one way and compare them in another, as MySQL does enums. With
        # all earlier boundaries as its lower bounds, a range overlaps no other even then.
        ranges = [KeyRange(key, bounds[:at], bound) for at, bound in enumerate([*bounds, None])]
        return [*ranges, KeyRange(key, is_null=True)]

    def _batches(self, key_range: "KeyRange | None") -> Iterator[pl.DataFrame]:
        with self._connect() as (connection, sql):
            statement = sql.all_rows() if key_range is None else sql.rows_in(key_range)
            if connection.dialect.driver == "psycopg":
                from orework.io.databases import postgresql

                if (copied := postgresql.copy(connection, statement)) is not None:
                    yield from copied
                    return
            result = connection.execution_options(yield_per=_FETCH_ROWS).execute(statement)
            names, rows = list(result.keys()), chain.from_iterable(result.partitions())
            yield values.from_rows(names, [])
            while len(batch := values.from_rows(names, islice(rows, _BATCH_ROWS))):
                yield batch

    @contextmanager
    def _connect(self) -> Iterator[tuple["Connection", "Statements"]]:
        """A connection that cannot write, or at least never commits, and the SQL to run on it."""
        advice = "Check query=, which is a SELECT statement or the name of a table."
        with connect(self.address, f"{self.name} cannot be read", advice) as connection:
            from orework.io.databases.statements import Statements

            for setting in _SETTINGS.get(connection.dialect.name, ()):
                connection.exec_driver_sql(setting)
            is_select = bool(_SELECT.match(self.query))
            yield (
                connection,
                Statements(self.query, is_select=is_select, dialect=connection.dialect),
            )
