"""An input that has been opened, and the reading of its columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from orework.engine import Blocks
from orework.engine.run import Run
from orework.errors import InputError
from orework.io.params import Reading
from orework.io.read.cleaning import note_case_variants
from orework.io.read.columns import Column, find_column
from orework.io.read.condition import Condition
from orework.io.read.frames import Frame
from orework.io.read.parts import Account, BadCutError, Ledger, Origin, Part
from orework.io.read.roles import Typing
from orework.io.read.text import TextFiles
from orework.io.sniff.layout import Layout

_NOTED_ROWS = 10_000
_NOTED_BLOCKS = 16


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
    def layout(self) -> Layout | None:
        """What the head of a text file or sheet showed. None for inputs that have types."""
        return self.origin.layout if isinstance(self.origin, TextFiles) else None

    def reopen(self, changes: Reading) -> "Source":
        """The same text with other options for its layout, without opening the input again."""
        assert isinstance(self.origin, TextFiles)
        reading = self.reading | changes
        return Source(
            TextFiles.open(self.origin.name, self.origin.files, reading), self.run, reading
        )

    def resolve(self, name: object) -> str:
        """The column that a user means by `name`, whatever its case and padding."""
        advice = ""
        if (layout := self.layout) and not layout.has_header and not self.reading.get("names"):
            advice = "\nNo header was found. Pass header=True, or name the columns with names=."
        elif layout and re.fullmatch(r"column_\d+", str(name)):
            advice = "\nThe first row was taken for a header. If it is data, pass header=False."
        elif isinstance(self.origin, Frame) and str(name) in self.origin.index_names:
            advice = "\nIt is the index, which is not read. Call reset_index() first."
        return find_column(str(name), self.columns, self.name, advice)

    def read(
        self, columns: Mapping[str, Column], leave_out: Mapping[str, pl.Expr] | None = None
    ) -> Blocks[pl.DataFrame]:
        """Read and type some columns, and count the rows in the run's summary.

        Args:
            columns: For each name that the blocks are to have, the column to read.
            leave_out: For each reason, a condition on the typed columns that drops a row.

        Returns:
            Persisted blocks of one schema, in row order. Some may be empty, but not all.
        """
        layout = self.layout
        named = {key: each._replace(name=self.resolve(each.name)) for key, each in columns.items()}
        separator = layout.separator if layout else None
        typing = Typing(named, self.reading, separator, self.run.engine.threads)
        try:
            parts, accounts = self._read(typing, leave_out or {}, cut=True)
        except BadCutError:
            parts, accounts = self._read(typing, leave_out or {}, cut=False)
        self._record(accounts)
        return parts.map(_table)

    def note_odd_ids(self, tables: Blocks[pl.DataFrame], key: str, noun: str) -> None:
        """Report the case variants in the first rows of a column whose ids are never gathered."""

        def head(numbered: tuple[int, pl.DataFrame]) -> pl.Series:
            place, table = numbered
            return table[key].head(_NOTED_ROWS * (place < _NOTED_BLOCKS)).drop_nulls()

        ids = pl.concat(tables.enumerate().map(head).collect()).head(_NOTED_ROWS)
        if not ids.dtype.is_numeric():
            note_case_variants(ids.unique(maintain_order=True), noun, self.run.summary)

    def _read(
        self, typing: Typing, leave_out: Mapping[str, pl.Expr], *, cut: bool
    ) -> tuple[Blocks[Part], Sequence[Account]]:
        parts = self._parts(typing, cut=cut).map(typing.clean).persist()
        reports = parts.map(lambda part: (part.account(), typing.survey(part))).collect()
        ledger = Ledger([account for account, _ in reports])
        converters = typing.settle([evidence for _, evidence in reports], ledger)
        if not converters and not leave_out:
            return parts, ledger.accounts
        parts = parts.map(
            lambda part: _leave_out(typing.convert(part, converters), leave_out)
        ).persist()
        return parts, parts.map(Part.account).collect()

    def _parts(self, typing: Typing, *, cut: bool) -> Blocks[Part]:
        names = dict.fromkeys(column.name for column in typing.columns.values())
        if not (sql := self.reading.get("where")):
            return self.origin.parts(list(names), self.run.engine, cut=cut)
        condition = Condition.parse(sql, self.resolve, self.reading, typing.separator)
        names |= dict.fromkeys(condition.columns.values())
        parts = self.origin.parts(list(names), self.run.engine, cut=cut)
        return condition.apply(parts, self.schema)

    def _record(self, accounts: Sequence[Account]) -> None:
        left_out: dict[str, int] = {}
        for account in accounts:
            for reason, rows in account.left_out.items():
                left_out[reason] = left_out.get(reason, 0) + rows
        if not (kept := sum(account.kept for account in accounts)):
            reasons = ", ".join(f"{rows:,} ({reason})" for reason, rows in left_out.items())
            detail = f" left to use.\nLeft out: {reasons}." if left_out else "."
            raise InputError(f"{self.name} has no rows{detail}")
        summary = self.run.summary
        summary.rows_read += kept + sum(left_out.values())
        summary.leave_out(dict(sorted(left_out.items())))
        layout = self.layout
        if layout and not layout.is_table:
            # No header confirms this choice, so the user should see it.
            separator = layout.separator
            summary.settings["separator"] = {" ": "space", "\t": "tab"}.get(
                separator, repr(separator)
            )
        if layout and layout.title_lines:
            summary.notes.append(f"{self.name}: the rows begin on line {layout.title_lines + 1}.")


def _leave_out(part: Part, leave_out: Mapping[str, pl.Expr]) -> Part:
    for reason, condition in leave_out.items():
        part = part.without(part.table.select(condition).to_series(), reason)
    return part


def _table(part: Part) -> pl.DataFrame:
    return part.table
