"""Writes a result to a table of a SQL database, in one transaction."""

import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import polars as pl

from orework.errors import InputError, OutputError
from orework.io.databases.address import Address
from orework.io.databases.connections import connect
from orework.io.write.text import flat_columns

_BATCH_ROWS = 20_000
_MYSQL = ("mysql", "mariadb")
_WITHOUT_INFINITY = (*_MYSQL, "mssql")


@dataclass(frozen=True)
class DatabaseTable:
    """A table to write. Its name may begin with a schema, as in `reports.rules`."""

    address: Address
    name: str
    overwrite: bool

    def check(self, inputs: Sequence[str]) -> None:
        """Raise an `OutputError` unless the table may be written."""
        if self.address.scheme.startswith("mongodb"):
            raise OutputError(
                "Results are not written to MongoDB.\nWrite a .jsonl file, which mongoimport reads."
            )
        if self.address.url_of(self.name) in inputs:
            raise OutputError(
                f"Writing the table {self.name!r} would change the input.\nChoose another name."
            )
        if self.address.file is None or self.address.file.exists():
            with self._connect() as connection:
                self._existing(connection)

    def write(self, tables: Iterable[pl.DataFrame], schema: pl.Schema) -> None:
        """Store the rows. Until all of them are committed, readers see the earlier table."""
        with self._connect() as connection:
            dialect = connection.dialect.name
            if dialect == "sqlite":  # Python's driver would commit each CREATE and DROP at once.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            empty = _storable(schema.to_frame(), dialect)
            with self._emptied(connection, empty.schema) as target:
                for table in tables:
                    for rows in table.iter_slices(_BATCH_ROWS):
                        _insert(connection, target, _storable(rows, dialect))
            connection.commit()

    @contextmanager
    def _emptied(self, connection: Any, schema: pl.Schema) -> Iterator[Any]:
        """An empty table with these columns, which is the target once the block has ended."""
        new, old = _define(self.name, schema), self._existing(connection)
        if old is not None and _has_same_columns(old, new, connection.dialect):
            connection.execute(new.delete())  # Its grants, indexes and views stay.
            yield new
        elif connection.dialect.name in (*_MYSQL, "oracle"):
            # These commit at each CREATE and DROP, so the table is filled under another name.
            prefix = f"{new.schema}." if new.schema else ""
            draft = _define(f"{prefix}orework_{uuid.uuid4().hex[:16]}", schema)
            draft.create(connection)
            try:
                yield draft
                _rename(connection, draft, new, is_taken=old is not None)
            finally:
                connection.rollback()
                draft.drop(connection, checkfirst=True)
        else:
            if old is not None:
                new.drop(connection)
            new.create(connection)
            yield new

    def _existing(self, connection: Any) -> list[Any] | None:
        """The columns of the table that is there now, if it may be replaced."""
        import sqlalchemy as sa

        catalog, (schema, _, name) = sa.inspect(connection), self.name.rpartition(".")
        if not catalog.has_table(name, schema or None):
            return None
        if name in catalog.get_view_names(schema or None):  # DELETE would reach its tables.
            raise OutputError(f"{self.name!r} is a view.\nChoose another name.")
        if not self.overwrite:
            raise OutputError(
                f"The table {self.name!r} exists already in {self.address.name}.\n"
                "To replace it, pass overwrite=True."
            )
        return list(catalog.get_columns(name, schema or None))

    @contextmanager
    def _connect(self) -> Iterator[Any]:
        finding = f"Cannot write the table {self.name!r} in {self.address.name}"
        try:
            with connect(self.address, finding, writes=True) as connection:
                yield connection
        except InputError as error:
            raise OutputError(str(error)) from None


def _storable(table: pl.DataFrame, dialect: str) -> pl.DataFrame:
    """The rows in types that the database holds without loss. Lists become JSON text."""

    def stored(column: pl.Expr, dtype: Any) -> pl.Expr:
        if dtype.is_float():
            largest = sys.float_info.max
            wide = column.cast(pl.Float64)
            return wide.fill_nan(None).clip(-largest, largest) if is_finite else wide
        if dtype in (pl.UInt64, pl.Int128, pl.Decimal):  # SQLite would round a decimal to a float.
            exact = pl.Decimal(38, getattr(dtype, "scale", 0))
            return column.cast(pl.String if dialect == "sqlite" else exact)
        if dtype == pl.Datetime:
            return column.cast(pl.Datetime("us"))  # In UTC, if it had a zone.
        if dtype == pl.Duration:
            return column.dt.to_string()
        if dtype in (pl.Boolean, pl.Date, pl.Binary):
            return column
        return column.cast(pl.Int64 if dtype.is_integer() else pl.String)

    is_finite = dialect in _WITHOUT_INFINITY
    return table.select(map(stored, flat_columns(table.schema), table.dtypes))


def _define(name: str, schema: pl.Schema) -> Any:
    import sqlalchemy as sa
    from sqlalchemy.dialects import mssql, mysql

    def varied(usual: Any, on_mysql: Any, on_mssql: Any) -> Any:
        return usual.with_variant(on_mysql, *_MYSQL).with_variant(on_mssql, "mssql")

    types = {
        pl.Int64: sa.BigInteger(),
        pl.Float64: sa.Double(),
        pl.Boolean: sa.Boolean(),
        pl.Date: sa.Date(),
        pl.Datetime: varied(sa.DateTime(), mysql.DATETIME(fsp=6), mssql.DATETIME2),
        pl.Binary: varied(sa.LargeBinary(), mysql.LONGBLOB(), mssql.VARBINARY),
        pl.String: varied(sa.Text(), mysql.LONGTEXT(), mssql.NVARCHAR()),
    }

    def type_of(dtype: Any) -> Any:
        return sa.Numeric(38, dtype.scale) if dtype == pl.Decimal else types[type(dtype)]

    owner, _, table = name.rpartition(".")
    columns = [
        sa.Column(column, type_of(dtype), key=f"c{place}")
        for place, (column, dtype) in enumerate(schema.items())
    ]
    return sa.Table(table, sa.MetaData(), *columns, schema=owner or None, mysql_charset="utf8mb4")


def _has_same_columns(existing: Sequence[Any], table: Any, dialect: Any) -> bool:
    def spelled(kind: Any) -> str:
        """The type without its collation, and under the name that MySQL reports it by."""
        text = str(kind.compile(dialect)).split(" CHARACTER SET")[0].split(" COLLATE")[0]
        return _MYSQL_SPELLINGS.get(text, text).replace("DECIMAL", "NUMERIC")

    if any(each["type"]._isnull for each in existing):  # A type that SQLAlchemy does not know.
        return False
    theirs = [(each["name"], spelled(each["type"])) for each in existing]
    return theirs == [(column.name, spelled(column.type)) for column in table.columns]


_MYSQL_SPELLINGS = {"BIGINT(20)": "BIGINT", "TINYINT(1)": "BOOL"}


def _rename(connection: Any, draft: Any, target: Any, *, is_taken: bool) -> None:
    """Give the draft the target's name. What had that name is dropped."""
    quote = connection.dialect.identifier_preparer
    source, name = quote.format_table(draft), quote.format_table(target)
    if connection.dialect.name not in _MYSQL:
        if is_taken:
            target.drop(connection)
        connection.exec_driver_sql(f"ALTER TABLE {source} RENAME TO {quote.quote(target.name)}")
    elif is_taken:  # One atomic exchange.
        steps = f"{name} TO {source}_old, {source} TO {name}, {source}_old TO {source}"
        connection.exec_driver_sql(f"RENAME TABLE {steps}")
    else:
        connection.exec_driver_sql(f"RENAME TABLE {source} TO {name}")


def _insert(connection: Any, target: Any, rows: pl.DataFrame) -> None:
    if connection.dialect.driver != "psycopg" or pl.Binary in rows.dtypes:
        rows.columns = target.columns.keys()
        connection.execute(target.insert(), rows.to_dicts())
        return
    name = connection.dialect.identifier_preparer.format_table(target).replace("%%", "%")
    rows.write_csv(text := BytesIO(), include_header=False, quote_style="non_numeric")
    command = f"COPY {name} FROM STDIN (FORMAT csv, ENCODING 'UTF8')"
    with connection.connection.driver_connection.cursor().copy(command) as stream:
        stream.write(text.getbuffer())
