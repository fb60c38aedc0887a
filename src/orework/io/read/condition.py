"""`where=`: keeps the rows that pass a SQL condition.

Text has no types, so a column that the condition names is taken as numbers or as dates if all its
cells are such and the condition then makes sense, and otherwise as text.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product

import polars as pl

from orework.engine import Blocks
from orework.errors import ParameterError
from orework.io.columns import Column, Role
from orework.io.limits import MOST_CONDITION_TERMS
from orework.io.params import Reading
from orework.io.parse.cleaning import clean_text
from orework.io.parts import Part, PartStats, RowIndex
from orework.io.read.conversion import Converter
from orework.io.sniff.formats import Formats, FormatStats, formats_for

_TYPES = {Role.NUMBER: pl.Float64(), Role.TIME: pl.Datetime("us"), Role.TEXT: pl.String()}
_MOST_TRIALS = 4096
# A comment, a text or a number; or else, in the group, a name, a keyword or an operator.
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|$)|'[^']*'|(?:[(,]\s*-)?[\d.]+|("[^"]*"|\w+|[<>!]=|<>|[^\s(),])""",
    re.DOTALL,
)

Stats = dict[tuple[str, Role], FormatStats]


@dataclass(frozen=True)
class Condition:
    """A condition on the rows of one source.

    Attributes:
        sql: The condition.
        columns: For each name in it, the source's name for that column.
        formats: How the source may write numbers and times.
    """

    sql: str
    columns: Mapping[str, str]
    formats: Mapping[Role, Formats]

    @classmethod
    def parse(
        cls, sql: str, resolve: Callable[[str], str], reading: Reading, separator: str | None
    ) -> "Condition":
        _check_length(sql)
        try:
            names = pl.sql_expr(sql).meta.root_names()
        except pl.exceptions.PolarsError as error:
            raise _unusable(sql, error) from error
        formats = {role: formats_for(role, reading, separator) for role in (Role.NUMBER, Role.TIME)}
        return cls(sql, {name: resolve(name) for name in names}, formats)

    def apply(self, parts: Blocks[Part], schema: Mapping[str, pl.DataType]) -> Blocks[Part]:
        """The parts without the rows that fail."""
        types = {name: schema[column] for name, column in self.columns.items()}
        texts = [name for name, dtype in types.items() if dtype == pl.String]
        converters: dict[str, Converter] = {}
        if texts:
            parts = parts.persist()
            reports = parts.map(lambda part: self._check(part, texts)).collect()
            row_index = RowIndex([each for each, _ in reports])
            converters = self._settle(types, texts, [stats for _, stats in reports], row_index)
        return parts.map(lambda part: self._filter(part, converters))

    def _check(self, part: Part, texts: Sequence[str]) -> tuple[PartStats, Stats]:
        cells = {name: clean_text(part.table[self.columns[name]]) for name in texts}
        return part.stats(), {
            (name, role): formats.check(cells[name], part)
            for name, (role, formats) in product(texts, self.formats.items())
        }

    def _settle(
        self,
        types: Mapping[str, pl.DataType],
        texts: Sequence[str],
        stats: Sequence[Stats],
        row_index: RowIndex,
    ) -> dict[str, Converter]:
        found = {key: [each[key] for each in stats] for key in stats[0]}
        possible = [
            [role for role, formats in self.formats.items() if formats.fitting(found[name, role])]
            for name in texts
        ]
        converters: dict[str, Converter] = dict.fromkeys(texts, lambda cells: cells)
        for name, role in self._choose_roles(types, texts, possible).items():
            if role is not Role.TEXT:
                column = Column(self.columns[name], role, "The condition in where= needs one.")
                chosen = self.formats[role].settle(column, found[name, role], row_index)
                converters[name] = chosen.parse
        return converters

    def _choose_roles(
        self, types: Mapping[str, pl.DataType], texts: Sequence[str], possible: list[list[Role]]
    ) -> dict[str, Role]:
        """The first roles for which the condition can be computed."""
        failure = None
        for trial in islice(_trials(possible), _MOST_TRIALS):
            roles = dict(zip(texts, trial, strict=True))
            schema = {**types, **{name: _TYPES[role] for name, role in roles.items()}}
            try:
                self._passes(pl.DataFrame(schema=schema).clear(1))
            except ParameterError as error:
                failure = failure or error
            else:
                return roles
        assert failure
        raise failure

    def _filter(self, part: Part, converters: Mapping[str, Converter]) -> Part:
        cells = {name: part.table[column] for name, column in self.columns.items()}
        cells |= {name: convert(clean_text(cells[name])) for name, convert in converters.items()}
        passes = self._passes(pl.DataFrame(cells) if cells else part.table)
        return part.without(~passes.fill_null(False), "where")

    def _passes(self, table: pl.DataFrame) -> pl.Series:
        try:
            passes = table.sql(f"SELECT *, ({self.sql}\n) AS __passes FROM self")["__passes"]
        except pl.exceptions.PolarsError as error:
            raise _unusable(self.sql, error) from error
        if passes.dtype != pl.Boolean:
            raise _unusable(self.sql, "it is not true or false")
        return passes


def _check_length(sql: str) -> None:
    terms = (token for token in _TOKEN.finditer(sql) if token[1])
    if any(islice(terms, MOST_CONDITION_TERMS, None)):
        raise ParameterError(
            f"where= has more than {MOST_CONDITION_TERMS:,} names, keywords and operators.\n"
            "For many values of one column, write IN ('a', 'b', ...), which may be of any length."
        )


def _trials(possible: list[list[Role]]) -> Iterator[Sequence[Role]]:
    yield from product(*([*roles, Role.TEXT] for roles in possible))
    # The condition needs a type that some cell does not have. Settling on it names that cell.
    yield from product((Role.TEXT, Role.NUMBER, Role.TIME), repeat=len(possible))


def _unusable(sql: str, cause: object) -> ParameterError:
    return ParameterError(
        f"The condition {sql!r} cannot be used: {str(cause).splitlines()[0].rstrip('.')}.\n"
        "where= takes SQL, with 'text' in single quotes and \"column names\" in double quotes."
    )
