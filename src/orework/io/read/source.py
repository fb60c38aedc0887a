"""An input that has been opened, and the reading of its columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import polars as pl

from orework.checks import as_list
from orework.engine import Blocks
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.columns import Column, Role, find_column, listed
from orework.io.params import Reading
from orework.io.parse.cleaning import note_case_variants, without_values
from orework.io.parts import (
    BadCutError,
    Fault,
    LateEscapeError,
    LostTextError,
    Origin,
    Part,
    PartStats,
    RowIndex,
    first_rows,
)
from orework.io.read.batches import Batches
from orework.io.read.condition import Condition
from orework.io.read.conversion import Conversion, Settled
from orework.io.read.frames import ArrayFrame, Frame
from orework.io.read.text import TextFiles
from orework.io.sniff.footers import FOOTER_KINDS
from orework.io.sniff.headers import is_figure
from orework.io.sniff.null_ids import may_have_null_ids
from orework.io.sniff.spec import ReadSpec
from orework.tables.ids import decoded

_WHOLE_OR_BLANK = re.compile(r"\s*(-?\d+(\.0*)?|NA|NaN|NULL|null)?\s*")
_NOTED_ROWS = 10_000


class EncodedRows(NamedTuple):
    """Blocks, and for each of their columns that holds codes in place of ids, the id of each."""

    tables: Blocks[pl.DataFrame]
    dictionaries: Mapping[str, pl.Series]


class _Outcome(NamedTuple):
    parts: Blocks[Part]
    part_stats: Sequence[PartStats]
    settled: Settled
    dictionaries: Mapping[str, pl.Series]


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
        own = self.origin.reading | changes
        if "separator" not in reading:
            own.pop("separator", None)  # A sheet's one column may hold lines.
        origin = TextFiles.open(self.name, self.origin.files, own)
        return Source(origin, self.run, reading)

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
        *,
        may_be_empty: bool = False,
    ) -> Blocks[pl.DataFrame]:
        """Read and type some columns, and count the rows in the run's summary.

        Args:
            columns: For each name that the blocks are to have, the column to read.
            leave_out: For each reason, a condition on the typed columns that drops a row.
            refuse: For each message, a condition that is an error. It names the first such row.
            may_be_empty: Whether an input with no rows left is no error.

        Returns:
            Persisted blocks of one schema, in row order. Some may be empty.
        """
        return self.read_encoded(columns, leave_out, refuse, may_be_empty=may_be_empty).tables

    def read_encoded(
        self,
        columns: Mapping[str, Column],
        leave_out: Mapping[str, pl.Expr] | None = None,
        refuse: Mapping[str, pl.Expr] | None = None,
        *,
        may_be_empty: bool = False,
    ) -> EncodedRows:
        """Like `read`, for columns of ids that name a `dictionary`.

        If one machine reads much text, they come as UInt32 codes in no promised order. Columns that
        name the same dictionary share their codes.
        """
        named = {key: each._replace(name=self.resolve(each.name)) for key, each in columns.items()}
        self._refuse_doubts(list(named.values()))
        cut, may_infer, outcome = True, True, None
        while outcome is None:
            try:
                outcome = self._read(named, leave_out or {}, cut=cut, may_infer=may_infer)
            except BadCutError:
                cut = False
            except LostTextError:
                may_infer = False
            except LateEscapeError:
                escaped = self.reopen({"escape": "\\"})
                return escaped.read_encoded(columns, leave_out, refuse, may_be_empty=may_be_empty)
        parts, part_stats, settled, dictionaries = outcome
        if refuse:
            RowIndex(parts.map(lambda part: _refused(part, refuse).stats()).collect())
        left_out = sum((Counter(each.left_out) for each in part_stats), Counter[str]())
        self._record(sum(each.kept for each in part_stats), left_out, may_be_empty)
        self._record_options(settled, left_out)
        self._record_id_forms(named)
        return EncodedRows(parts.map(_table), dictionaries)

    def note_odd_ids(
        self, tables: Blocks[pl.DataFrame], key: str, noun: str, dictionary: pl.Series | None = None
    ) -> None:
        """Report the case variants in the first rows of a column whose ids are never gathered."""
        ids = first_rows(tables.map(lambda table: table.select(key)), _NOTED_ROWS)[key].drop_nulls()
        ids = decoded(ids, dictionary)
        if not ids.dtype.is_numeric():
            note_case_variants(ids.unique(maintain_order=True), noun, self.run.summary)

    def _refuse_doubts(self, columns: Sequence[Column]) -> None:
        roles = {column.role for column in columns}
        if self.reading.get("item_separator") and Role.IDS not in roles:
            raise ParameterError(
                "item_separator= is for a basket in each row, and these are read as single items.\n"
                "Leave it out, or pass the input itself to the mining of itemsets or rules."
            )
        if not (self.spec and self.spec.is_header_doubtful) or self._file_count > 1:
            return
        # To ask for a column by a word of the first row is to say that it is the header.
        if roles == {Role.RAW} or any(
            is_figure(each.name) for each in columns if each.role is not Role.RAW
        ):
            raise InputError(
                f"The first row of {self.name}, {listed(self.spec.header)}, may be data.\n"
                "Pass header=False if it is, or header=True if it names the columns."
            )

    @property
    def _file_count(self) -> int:
        return len(self.origin.files) if isinstance(self.origin, TextFiles) else 0

    def _read(
        self,
        columns: Mapping[str, Column],
        leave_out: Mapping[str, pl.Expr],
        *,
        cut: bool,
        may_infer: bool,
    ) -> _Outcome:
        conversion, engine = self._conversion(columns), self.run.engine
        parts, batches = self._parts(conversion, cut=cut).map(conversion.clean), None
        if engine.distributed or engine.shard_count(0) > 1:
            parts = parts.persist()
            reports = parts.map(lambda part: (part.stats(), conversion.check(part))).collect()
        else:
            batches = Batches(parts.stream(), conversion, may_infer=may_infer)
            parts, reports = engine.spread(batches.parts), batches.reports
        row_index = RowIndex([stats for stats, _ in reports])
        settled = conversion.settle(parts, [evidence for _, evidence in reports], row_index)
        if batches:
            del parts  # So that each batch is let go as it is converted.
            parts = engine.spread([batches.converted(settled)])
        elif settled.converters:
            parts = parts.map(partial(conversion.convert, converters=settled.converters))
        elif not leave_out:
            return _Outcome(parts, row_index.part_stats, settled, {})
        parts = parts.map(partial(_leave_out, leave_out=leave_out)).persist()
        dictionaries = batches.dictionaries if batches else {}
        return _Outcome(parts, parts.map(Part.stats).collect(), settled, dictionaries)

    def _conversion(self, columns: Mapping[str, Column]) -> Conversion:
        spec, threads = self.spec, self.run.engine.threads
        if spec is None:
            return Conversion(columns, self.reading, None, threads)
        ids = [each.name for each in columns.values() if each.role is Role.ID]
        is_open = "null_values" not in self.reading
        open_ids = [name for name in ids if is_open and may_have_null_ids(spec, name)]
        return Conversion(columns, self.reading, spec.separator, threads, open_ids)

    def _parts(self, conversion: Conversion, *, cut: bool) -> Blocks[Part]:
        names = dict.fromkeys(column.name for column in conversion.columns.values())
        condition = None
        if sql := self.reading.get("where"):
            condition = Condition.parse(sql, self.resolve, self.reading, conversion.separator)
            names |= dict.fromkeys(condition.columns.values())
        origin, nulls = self.origin, as_list(self.reading.get("null_values"))
        parts = origin.parts(list(names), self.run.engine, cut=cut)
        if not self.spec and nulls:
            parts = parts.map(partial(_with_nulls, nulls))
        if condition:
            return condition.apply(parts, {name: self.type_of(name) for name in names})
        return parts

    def _record(self, kept: int, left_out: Counter[str], may_be_empty: bool) -> None:
        if not kept and not may_be_empty:
            reasons = ", ".join(f"{rows:,} ({reason})" for reason, rows in left_out.items())
            detail = f" left to use.\nLeft out: {reasons}." if left_out else "."
            raise InputError(f"{self.name} has no rows{detail}")
        summary = self.run.summary
        summary.rows_read += kept + left_out.total()
        summary.leave_out(dict(sorted(left_out.items())))
        if self.spec and self.spec.title_lines:
            line = self.spec.title_lines + 1
            summary.notes.append(f"{self.name}: the rows begin on line {line}.")

    def _record_id_forms(self, columns: Mapping[str, Column]) -> None:
        """Note which ids other programs would read as numbers, for `Result.to_pandas`."""
        for key in (key for key, column in columns.items() if column.role is Role.ID):
            self.run.id_forms[key] = False
            if (spec := self.spec) and columns[key].name in spec.columns:
                place = spec.columns.index(columns[key].name)
                cells = (row[place] for row in spec.head[spec.has_header :] if len(row) > place)
                self.run.id_forms[key] = all(map(_WHOLE_OR_BLANK.fullmatch, cells))

    def _record_options(self, settled: Settled, left_out: Counter[str]) -> None:
        """Add the options that would repeat this read with no guess to the summary."""
        options: dict[str, object] = {}
        if spec := self.spec:
            options = {"layout": "table", **spec.options()}
            options["null_values"] = [*spec.quoting.nulls, *sorted(settled.null_words)]
            footer = sum(left_out[kind] for kind in FOOTER_KINDS)
            if self._file_count == 1 or not footer:
                options["skip_footer"] = footer
            if self._file_count > 1 and "names" in self.reading:
                del options["header"]  # Each file is searched for it.
        for name in ("decimal", "date_format"):
            chosen = [each.split('"')[1] for each in settled.formats if each.startswith(name)]
            options |= {name: chosen[0]} if len(chosen) == 1 else {}
        given = {name: value for name, value in self.reading.items() if name != "where"}
        self.run.summary.reading |= options | given


def _with_nulls(values: Sequence[str], part: Part) -> Part:
    columns = {cells.name: without_values(cells, values) for cells in part.table}
    return replace(part, table=pl.DataFrame(columns))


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
