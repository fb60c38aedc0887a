"""SQL databases and MongoDB as input. Their drivers are imported only when rows are read."""

from collections.abc import Mapping, Sequence
from typing import Any

from orework.errors import ParameterError
from orework.io.databases.address import Address
from orework.io.databases.address import is_database_url as is_database_url
from orework.io.databases.database import Database, Split
from orework.io.databases.documents import MongoQuery
from orework.io.databases.relational import SqlQuery

__all__ = ["Database", "mongo", "sql"]


def sql(
    url: str,
    query: str,
    *,
    split_by: str | None = None,
    parts: int | None = None,
    password_env: str | None = None,
) -> Database:
    """Rows of a SQL database, as input for any call. Nothing is read until that call.

    Args:
        url: Such as `postgresql://user@host/shop`, `mariadb://...`, `mysql://...`, `mssql://...`,
            `sqlite:///shop.db`, or any other URL that SQLAlchemy has a driver for.
        query: A SELECT statement, or the name of a table or view.
        split_by: A column by whose ranges the rows are read in parallel, and ordered.
        parts: The number of those ranges. 4 by default.
        password_env: The environment variable that holds the password.

    Examples:
        >>> sql("postgresql://ann:secret@localhost/shop", "orders")
        <The table 'orders' in postgresql://ann@localhost/shop>
    """
    return SqlQuery.of(Address.of(url, password_env), query, Split.of(split_by, parts))


def mongo(
    url: str,
    collection: str,
    query: str | Mapping[str, object] | Sequence[Mapping[str, object]] | None = None,
    *,
    split_by: str | None = None,
    parts: int | None = None,
    password_env: str | None = None,
) -> Database:
    """Documents of a MongoDB collection, as input for any call. Nested fields get dotted names.

    Args:
        url: Such as `mongodb://user@host/shop`, with the name of the database.
        collection: The name of a collection or view.
        query: A filter, or a list of aggregation stages; or either as Extended JSON.
        split_by: A field by whose ranges the documents are read in parallel, and ordered.
        parts: The number of those ranges. 4 by default.
        password_env: The environment variable that holds the password.
    """
    address = Address.of(url, password_env)
    return MongoQuery.of(address, collection, query, Split.of(split_by, parts))


def from_options(url: str, query: Any = None, collection: Any = None, **options: Any) -> Database:
    """The database input that a URL and the options of a command or recipe describe."""
    if url.lower().startswith("mongodb"):
        return mongo(url, collection, query, **options)
    if collection is not None:
        raise ParameterError("collection= is for MongoDB.\nName a table with query=.")
    return sql(url, query, **options)
