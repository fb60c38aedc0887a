"""The SQL that reads a query: whole, or by ranges of a key. It imports SQLAlchemy."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import ClauseElement, Executable

# Comments, strings and quoted names, which hide what they hold; brackets; and words.
_TOKEN = re.compile(
    r"--[^\n]*|/\*.*?\*/|'[^']*'|\"[^\"]*\"|`[^`]*`|\[[^]]*]|(\$\w*\$).*?\1|[()]|\w+", re.DOTALL
)


class KeyRange(NamedTuple):
    """The keys that reach all `lower_bounds`, and lie below `upper_bound`. Nulls are apart."""

    key: str
    lower_bounds: Sequence[Any] = ()
    upper_bound: Any = None
    is_null: bool = False


class Statements:
    """Statements on a SELECT, or on the table that any other text is taken to name."""

    def __init__(self, query: str, *, is_select: bool, dialect: sa.Dialect) -> None:
        self._dialect = dialect
        # SQL Server allows no WITH inside a subquery, so the clause stays at the front.
        self._with_clause, body = split_with_clause(query) if is_select else ("", query)
        self._rows: Any = _text(body).columns() if is_select else _table(body)
        self._source = self._rows.subquery("source")

    def all_rows(self) -> Any:
        return self._whole(self._rows)

    def no_rows(self) -> Any:
        return self._whole(self._star().where(sa.false()))

    def count_keys(self, name: str) -> Any:
        return self._whole(self._keys(name).with_only_columns(sa.func.count()))

    def keys_at(self, name: str, ranks: Sequence[int]) -> Any:
        """The keys that have these ranks, from 1, among all that are not null."""
        key = self._column(name)
        rank = sa.func.row_number().over(order_by=key)
        ranked = self._keys(name).with_only_columns(key.label("bound"), rank.label("place"))
        bound, place = ranked.subquery().c
        return self._whole(sa.select(bound).where(place.in_(ranks)).order_by(place))

    def rows_in(self, key_range: KeyRange) -> Any:
        key = self._column(key_range.key)
        if key_range.is_null:
            return self._whole(self._star().where(key.is_(None)))
        tests = [key.is_not(None), *(key >= _untyped(each) for each in key_range.lower_bounds)]
        if key_range.upper_bound is not None:
            tests.append(key < _untyped(key_range.upper_bound))
        return self._whole(self._star().where(*tests).order_by(key))

    def _star(self) -> Any:
        return sa.select(sa.text("*")).select_from(self._source)

    def _keys(self, name: str) -> Any:
        key = self._column(name)
        return sa.select(key).select_from(self._source).where(key.is_not(None))

    def _column(self, name: str) -> Any:
        # Oracle stores a plain name in capitals, and SQLAlchemy reports it in lower case.
        if self._dialect.requires_name_normalize:
            name = self._dialect.denormalize_name(name)
        return sa.column(sa.quoted_name(str(name), quote=True))

    def _whole(self, statement: Any) -> Any:
        return _With(_text(self._with_clause), statement) if self._with_clause else statement


def split_with_clause(query: str) -> tuple[str, str]:
    """A query's WITH clause, which may be empty, and the SELECT that follows it.

    Examples:
        >>> split_with_clause("WITH a AS (SELECT ')' AS b) SELECT b FROM a")
        ("WITH a AS (SELECT ')' AS b) ", 'SELECT b FROM a')
    """
    tokens = (each for each in _TOKEN.finditer(query) if not each[0].startswith(("--", "/*")))
    if next(tokens)[0].lower() == "with":
        depth, previous = 0, ""
        for token in tokens:
            word = token[0].lower()
            if not depth and (word in ("select", "values") or (previous, word) == (")", "(")):
                return query[: token.start()], query[token.start() :]
            depth, previous = depth + (word == "(") - (word == ")"), word
    return "", query


class _With(Executable, ClauseElement):
    """A statement behind a WITH clause that is given as text."""

    inherit_cache = False

    def __init__(self, clause: Any, statement: Any) -> None:
        self.parts = clause, statement


@compiles(_With)
def _compile_with(element: _With, compiler: Any, **options: Any) -> str:
    return "".join(compiler.process(part, **options) for part in element.parts)


def _text(sql: str) -> sa.TextClause:
    # A colon would mark a parameter, and a closing comment would hide what follows it.
    return sa.text(sql.replace(":", r"\:") + "\n")


def _table(name: str) -> Any:
    """The text is quoted as a name, so no other kind of statement can run."""
    schema, _, table = name.rpartition(".")
    return sa.select(sa.text("*")).select_from(sa.table(table, schema=schema or None))


def _untyped(value: object) -> Any:
    """The server reads a value of no stated type as one of the key's own type."""
    return sa.type_coerce(value, sa.types.UserDefinedType())
