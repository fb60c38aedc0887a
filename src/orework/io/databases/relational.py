"""Queries on SQL databases, through SQLAlchemy."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from orework.errors import InputError, ParameterError
from orework.io.columns import find_column, shown
from orework.io.databases import values
from orework.io.databases.address import Address
from orework.io.databases.database import CONNECT_SECONDS, Database, Split, needing_extra

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine

_FETCH_ROWS, _BATCH_ROWS = 500, 50_000
_SELECT = re.compile(r"(\s|\(|--.*\n|/\*(?s:.*?)\*/)*+(select|with|values)\b", re.IGNORECASE)
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mariadb": "mysql+pymysql",
    "mysql": "mysql+pymysql",
    "mssql": "mssql+pymssql",
    "sqlserver": "mssql+pymssql",
}
_TIMEOUTS = {"psycopg": "connect_timeout", "pymysql": "connect_timeout", "pymssql": "login_timeout"}
_READ_ONLY = "SET TRANSACTION READ ONLY"
# A batch can wait for the one before it to be stored, and MySQL would hang up after a minute.
_MYSQL_SETTINGS = ("SET SESSION net_write_timeout = 3600", _READ_ONLY)
_SETTINGS = {
    "postgresql": (_READ_ONLY, "SET LOCAL DateStyle = 'ISO'"),
    "mariadb": _MYSQL_SETTINGS,
    "mysql": _MYSQL_SETTINGS,
}


class _Range(NamedTuple):
    """The keys that reach all of `floors`, and lie below `ceiling`. Nulls are a range apart."""

    key: str
    floors: Sequence[Any] = ()
    ceiling: Any = None
    is_null: bool = False


@dataclass(frozen=True, repr=False)
class SqlQuery(Database):
    """A SELECT statement, or a table."""

    query: str

    @classmethod
    def of(cls, address: Address, query: object, split: Split | None) -> "SqlQuery":
        if not isinstance(query, str) or not query.strip():
            raise ParameterError(
                f"{address.name} is a database.\nName a table, or give a SELECT, with query=."
            )
        return cls(address, split, query.strip().rstrip("; \t\r\n"))

    @property
    def name(self) -> str:
        if _SELECT.match(self.query):
            return f"The query on {self.address.name}"
        return f"The table {shown(self.query)} in {self.address.name}"

    def ranges(self, split: Split) -> Sequence[_Range]:
        """Ranges with equally many rows, for a key of any type that can be ordered."""
        with self._connect() as connection:
            import sqlalchemy as sa

            nothing = sa.select(sa.text("*")).select_from(self._subquery()).where(sa.false())
            name = find_column(split.key, list(connection.execute(nothing).keys()), self.name)
            key = _column(name)
            keyed = sa.select(key).select_from(self._subquery()).where(key.is_not(None))
            count = connection.scalar(keyed.with_only_columns(sa.func.count())) or 0
            ranked = keyed.with_only_columns(
                key.label("fence"), sa.func.row_number().over(order_by=key).label("place")
            ).subquery()
            places = {count * part // split.parts + 1 for part in range(1, split.parts)} - {1}
            chosen = sa.select(ranked.c.fence).where(ranked.c.place.in_(sorted(places)))
            fences = list(connection.scalars(chosen.order_by(ranked.c.place)))
        # A server may sort keys in one way and compare them in another, as MySQL does enums. With
        # all earlier fences as its floors, a range overlaps no other even then.
        ranges = [_Range(name, fences[:at], fence) for at, fence in enumerate([*fences, None])]
        return [*ranges, _Range(name, is_null=True)]

    def batches(self, key_range: _Range | None) -> Iterator[pl.DataFrame]:
        with self._connect() as connection:
            statement = self._statement() if key_range is None else self._within(key_range)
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

    def _statement(self) -> Any:
        import sqlalchemy as sa

        if _SELECT.match(self.query):
            # A colon would mark a parameter, and a closing comment would hide what follows it.
            return sa.text(self.query.replace(":", r"\:") + "\n").columns()
        # Any other text is quoted as a name, so no other kind of statement can run.
        schema, _, table = self.query.rpartition(".")
        return sa.select(sa.text("*")).select_from(sa.table(table, schema=schema or None))

    def _subquery(self) -> Any:
        return self._statement().subquery("source")

    def _within(self, key_range: _Range) -> Any:
        import sqlalchemy as sa

        def fence(value: object) -> Any:
            # The server reads a value of no stated type as one of the key's own type.
            return sa.type_coerce(value, sa.types.UserDefinedType())

        key, rows = _column(key_range.key), sa.select(sa.text("*")).select_from(self._subquery())
        if key_range.is_null:
            return rows.where(key.is_(None))
        bounds = [key.is_not(None), *(key >= fence(floor) for floor in key_range.floors)]
        if key_range.ceiling is not None:
            bounds.append(key < fence(key_range.ceiling))
        return rows.where(*bounds).order_by(key)

    @contextmanager
    def _connect(self) -> Iterator["Connection"]:
        """A connection that cannot write, or at least never commits."""
        engine = _create_engine(self.address)
        from sqlalchemy.exc import SQLAlchemyError

        failures = (SQLAlchemyError, engine.dialect.loaded_dbapi.Error)
        try:
            connection = engine.connect()
        except (*failures, TypeError, ValueError) as error:  # The last two are for a bad option.
            raise self.address.unreachable(_cause(error)) from None
        try:
            with connection:
                for setting in _SETTINGS.get(engine.dialect.name, ()):
                    connection.exec_driver_sql(setting)
                yield connection
        except failures as error:
            advice = "Check query=, which is a SELECT statement or the name of a table."
            raise self.address.failure(
                f"{self.name} cannot be read", _cause(error), advice
            ) from None


def _create_engine(address: Address) -> "Engine":
    with needing_extra("sql"):
        import sqlalchemy as sa

    if address.file:
        if not address.file.is_file():
            raise InputError(f"{address.name} was not found.")
        read_only = {"mode": "ro", "uri": "true"}
        url = sa.URL.create("sqlite", database=address.file.as_uri(), query=read_only)
        return sa.create_engine(url, poolclass=sa.NullPool, query_cache_size=0)
    try:
        url = sa.make_url(f"{_DRIVERS.get(address.scheme, address.scheme)}://{address.location}")
        url = url.set(username=address.user, password=address.password)
        timeout = _TIMEOUTS.get(url.get_driver_name())
        waiting = {timeout: CONNECT_SECONDS} if timeout and timeout not in url.query else {}
        if address.scheme in _DRIVERS:
            with needing_extra("sql"):
                url.get_dialect().import_dbapi()
        return sa.create_engine(
            url, poolclass=sa.NullPool, query_cache_size=0, connect_args=waiting
        )
    except InputError:
        raise
    except (sa.exc.SQLAlchemyError, ImportError, ValueError) as error:
        advice = f"Begin the URL with {', '.join(_DRIVERS)} or sqlite, or install its driver."
        raise address.failure(f"{address.name} cannot be opened", error, advice) from None


def _column(name: str) -> Any:
    import sqlalchemy as sa

    return sa.column(sa.quoted_name(name, quote=True))


def _cause(error: Exception) -> str:
    """The driver's own words, without the statement and the links that SQLAlchemy adds."""
    match getattr(error, "orig", error).args:
        case [int(), message] | [(int(), message)] | [message]:
            return message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    return str(getattr(error, "orig", error))
