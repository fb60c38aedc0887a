"""An input that has been opened, and the reading of its columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from orework.engine import Blocks
from orework.engine.run import Run
from orework.errors import InputError
from orework.io.columns import Column, find_column
from orework.io.params import Reading
from orework.io.parse.cleaning import note_case_variants
from orework.io.parts import BadCutError, Fault, Origin, Part, PartStats, RowIndex, first_rows
from orework.io.read.condition import Condition
from orework.io.read.conversion import Conversion
from orework.io.read.frames import ArrayFrame, Frame
from orework.io.read.text import TextFiles
from orework.io.sniff.spec import ReadSpec

_NOTED_ROWS = 10_000


@dataclass(frozen=True)
class Source:
    """An input whose columns are known, and whose rows are not yet read. It stays on the driver.

    Text in the `"lines"` layout has three columns: `cells`, the list of a line's cells; and
    `first` and `rest`, for lines that begin with an id.
    """

    origin: Origin
    run: Run
    reading: Reading

    @property
    def name(self) -> str:
        """What messages call the input."""
        return self.origin.name

    @property
    def columns(self) -> Sequence[str]:
        """The names of the columns. Without a header they are `column_1`, `column_2` and so on."""
        return self.origin.columns

    @property
    def schema(self) -> pl.Schema:
        """The types of the columns as they are stored. Text has only String."""
        return self.origin.schema

    @property
    def spec(self) -> ReadSpec | None:
        """What the head of a text file or sheet showed. None for inputs that have types."""
        return self.origin.spec if isinstance(self.origin, TextFiles) else None

    @property
    def has_header(self) -> bool:
        """Whether the columns have names of their own, and not just those of their places."""
        if self.spec:
            return self.spec.has_header or "names" in self.reading
        return not isinstance(self.origin, ArrayFrame)

    @cached_property
    def _first_schema(self) -> Mapping[str, pl.DataType]:
        """The columns that text and JSON show at once. Finding the others takes a search."""
        return getattr(self.origin, "first_schema", {})

    def type_of(self, column: str) -> pl.DataType:
        """The type of one column as it is stored."""
        return self._first_schema.get(column) or self.schema[column]

    def head(self, names: Sequence[str]) -> pl.DataFrame:
        """The first rows of some columns, as they are stored."""
        return self.origin.head(names, self.run.engine)

    def reopen(self, changes: Reading) -> "Source":
        """The same text with other options for its layout, without opening the input again."""
        assert isinstance(self.origin, TextFiles)
        reading = self.reading | changes
        return Source(
            TextFiles.open(self.origin.name, self.origin.files, reading), self.run, reading
        )

    def resolve(self, name: object) -> str:
        """The column that a user means by `name`, whatever its case and padding."""
        if str(name) in self._first_schema:
            return str(name)
        advice = ""
        if (spec := self.spec) and not spec.has_header and not self.reading.get("names"):
            advice = "\nNo header was found. Pass header=True, or name the columns with names=."
        elif spec and re.fullmatch(r"column_\d+", str(name)):
            advice = "\nThe first row was taken for a header. If it is data, pass header=False."
        elif isinstance(self.origin, Frame) and str(name) in self.origin.index_names:
            advice = "\nIt is the index, which is not read. Call reset_index() first."
        return find_column(str(name), self.columns, self.name, advice)

    def read(
        self,
        columns: Mapping[str, Column],
        leave_out: Mapping[str, pl.Expr] | None = None,
        refuse: Mapping[str, pl.Expr] | None = None,
    ) -> Blocks[pl.DataFrame]:
        """Read and type some columns, and count the rows in the run's summary.

        Args:
            columns: For each name that the blocks are to have, the column to read.
            leave_out: For each reason, a condition on the typed columns that drops a row.
            refuse: For each message, a condition that is an error. It names the first such row.

        Returns:
            Persisted blocks of one schema, in row order. Some may be empty, but not all.
        """
        spec = self.spec
        named = {key: each._replace(name=self.resolve(each.name)) for key, each in columns.items()}
        separator = spec.separator if spec else None
        conversion = Conversion(named, self.reading, separator, self.run.engine.threads)
        try:
            parts, part_stats = self._read(conversion, leave_out or {}, cut=True)
        except BadCutError:
            parts, part_stats = self._read(conversion, leave_out or {}, cut=False)
        if refuse:
            RowIndex(parts.map(lambda part: _refused(part, refuse).stats()).collect())
        self._record(part_stats)
        return parts.map(_table)

    def note_odd_ids(self, tables: Blocks[pl.DataFrame], key: str, noun: str) -> None:
        """Report the case variants in the first rows of a column whose ids are never gathered."""
        ids = first_rows(tables.map(lambda table: table.select(key)), _NOTED_ROWS)[key].drop_nulls()
        if not ids.dtype.is_numeric():
            note_case_variants(ids.unique(maintain_order=True), noun, self.run.summary)

    def _read(
        self, conversion: Conversion, leave_out: Mapping[str, pl.Expr], *, cut: bool
    ) -> tuple[Blocks[Part], Sequence[PartStats]]:
        parts = self._parts(conversion, cut=cut).map(conversion.clean).persist()
        reports = parts.map(lambda part: (part.stats(), conversion.check(part))).collect()
        row_index = RowIndex([each for each, _ in reports])
        converters = conversion.settle([evidence for _, evidence in reports], row_index)
        if not converters and not leave_out:
            return parts, row_index.part_stats
        parts = parts.map(
            lambda part: _leave_out(conversion.convert(part, converters), leave_out)
        ).persist()
        return parts, parts.map(Part.stats).collect()

    def _parts(self, conversion: Conversion, *, cut: bool) -> Blocks[Part]:
        names = dict.fromkeys(column.name for column in conversion.columns.values())
        if not (sql := self.reading.get("where")):
            return self.origin.parts(list(names), self.run.engine, cut=cut)
        condition = Condition.parse(sql, self.resolve, self.reading, conversion.separator)
        names |= dict.fromkeys(condition.columns.values())
        parts = self.origin.parts(list(names), self.run.engine, cut=cut)
        return condition.apply(parts, {name: self.type_of(name) for name in names})

    def _record(self, part_stats: Sequence[PartStats]) -> None:
        left_out: dict[str, int] = {}
        for each in part_stats:
            for reason, rows in each.left_out.items():
                left_out[reason] = left_out.get(reason, 0) + rows
        if not (kept := sum(each.kept for each in part_stats)):
            reasons = ", ".join(f"{rows:,} ({reason})" for reason, rows in left_out.items())
            detail = f" left to use.\nLeft out: {reasons}." if left_out else "."
            raise InputError(f"{self.name} has no rows{detail}")
        summary = self.run.summary
        summary.rows_read += kept + sum(left_out.values())
        summary.leave_out(dict(sorted(left_out.items())))
        spec = self.spec
        if spec and not spec.is_table:
            # No header confirms this choice, so the user should see it.
            separator = spec.separator
            summary.settings["separator"] = {" ": "space", "\t": "tab"}.get(
                separator, repr(separator)
            )
        if spec and spec.title_lines:
            summary.notes.append(f"{self.name}: the rows begin on line {spec.title_lines + 1}.")


def _refused(part: Part, refuse: Mapping[str, pl.Expr]) -> Part:
    found = (
        (part.table.select(marks.arg_true()).to_series(), why) for why, marks in refuse.items()
    )
    faults = [Fault(part.row(rows[0]), why) for rows, why in found if len(rows)]
    return replace(part, fault=min(faults, default=None))


def _leave_out(part: Part, leave_out: Mapping[str, pl.Expr]) -> Part:
    for reason, condition in leave_out.items():
        part = part.without(part.table.select(condition).to_series(), reason)
    return part


def _table(part: Part) -> pl.DataFrame:
    return part.table
