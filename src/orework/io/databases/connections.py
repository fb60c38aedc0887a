"""Connects to SQL databases through SQLAlchemy, and rewords what their drivers raise."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from orework.errors import InputError
from orework.io.databases.address import Address
from orework.io.databases.database import CONNECT_SECONDS, needing_extra

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine

_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mariadb": "mysql+pymysql",
    "mysql": "mysql+pymysql",
    "mssql": "mssql+pymssql",
    "sqlserver": "mssql+pymssql",
}
_TIMEOUTS = {
    **dict.fromkeys(("psycopg", "psycopg2", "pymysql"), "connect_timeout"),
    "pymssql": "login_timeout",
}


@contextmanager
def connect(
    address: Address, finding: str, advice: str = "", *, writes: bool = False
) -> Iterator["Connection"]:
    """A connection. A statement that fails on it is an `InputError` of `finding` and `advice`."""
    engine = _create_engine(address, writes=writes)
    from sqlalchemy.exc import SQLAlchemyError

    failures = (SQLAlchemyError, engine.dialect.loaded_dbapi.Error)
    try:
        connection = engine.connect()
    except (*failures, TypeError, ValueError) as error:  # The last two are for a bad option.
        raise address.unreachable(_cause(error)) from None
    try:
        with connection:
            yield connection
    except (*failures, OverflowError) as error:
        raise address.failure(finding, _cause(error), advice) from None


def _create_engine(address: Address, *, writes: bool) -> "Engine":
    with needing_extra("sql"):
        import sqlalchemy as sa

    if address.file:
        if not (writes or address.file.is_file()):
            raise InputError(f"{address.name} was not found.")
        mode = {"mode": "rwc" if writes else "ro", "uri": "true"}
        url = sa.URL.create("sqlite", database=address.file.as_uri(), query=mode)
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


def _cause(error: Exception) -> str:
    """The driver's own words, without the statement and the links that SQLAlchemy adds."""
    match getattr(error, "orig", error).args:
        case [int(), message] | [(int(), message)] | [message]:
            return message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    return str(getattr(error, "orig", error))
