"""Rows on their way from an origin to a miner, with what it takes to name each in an error.

A part does not know how many rows come before it. So it does not raise what it finds wrong, but
carries it to the driver, which names the first fault of the input on every engine.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Literal, NamedTuple, Protocol

import polars as pl

from orework import memory
from orework.engine import Blocks, Engine
from orework.errors import InputError
from orework.io.columns import select

MEMORY = "The data"
HEAD_ROWS = 1000

_HEAD_BLOCKS = 16
_CHECKED_BYTES = 512 << 20


class Span(NamedTuple):
    """Consecutive rows of one file. In text every line is a row, as an editor numbers them."""

    file: str
    rows: int


class Fault(NamedTuple):
    """A row that cannot be read: its number in the part, the rest of the message, and the error."""

    row: int
    message: str
    error: type[Exception] = InputError


class CellError(Exception):
    """The cell at `index` of a column does not fit the column's role."""

    def __init__(self, index: int, value: object, expected: str, advice: str = "") -> None:
        self.index, self.value, self.expected, self.advice = index, value, expected, advice


class BadCutError(Exception):
    """A file was cut into byte ranges in the middle of a quoted cell."""


class LateEscapeError(Exception):
    """Only below its head does a file show that it escapes quotes with a backslash."""


class LostTextError(Exception):
    """A column was parsed in early batches, and later ones show that it has another type."""


class PartStats(NamedTuple):
    """What a part tells the driver about itself."""

    spans: Sequence[Span]
    kept: int
    left_out: Mapping[str, int]
    fault: Fault | None


class _Numbering(NamedTuple):
    """The numbers of some consecutive rows: `start` plus each of `rows`, or else their index."""

    start: int
    height: int
    rows: "pl.Series | Sequence[_Numbering] | None"

    def row(self, index: int) -> int:
        if self.rows is None or isinstance(self.rows, pl.Series):
            return self.start + (index if self.rows is None else int(self.rows[index]))
        for each in self.rows:
            if index < each.height:
                break
            index -= each.height
        return self.start + each.row(index)

    def numbers(self) -> pl.Series:
        if self.rows is None:
            return pl.int_range(self.start, self.start + self.height, eager=True)
        if isinstance(self.rows, pl.Series):
            return self.rows + self.start
        return pl.concat(each.numbers() for each in self.rows) + self.start


@dataclass(frozen=True)
class Part:
    """Rows of the input.

    Attributes:
        table: The rows that are still in.
        spans: The range of the input that they were read from.
        rows: Each row's number in that range, from 0. None if it is the row's index. A joined
            part keeps those of its members, since they are seldom asked for.
        left_out: The number of rows dropped so far, for each reason.
        fault: The first thing found wrong.
        worded: The columns of ids that may hold a word for a missing one.
    """

    table: pl.DataFrame
    spans: Sequence[Span]
    rows: pl.Series | Sequence[_Numbering] | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    fault: Fault | None = None
    worded: frozenset[str] = frozenset()

    @classmethod
    def of(cls, table: pl.DataFrame, file: str = MEMORY) -> "Part":
        """All rows of a table."""
        return cls(table, [Span(file, table.height)])

    def stats(self) -> PartStats:
        return PartStats(self.spans, self.table.height, self.left_out, self.fault)

    def row(self, index: int) -> int:
        """The number of the table's row `index`."""
        return _Numbering(0, self.table.height, self.rows).row(index)

    def numbers(self) -> pl.Series:
        """The numbers of all the table's rows."""
        return _Numbering(0, self.table.height, self.rows).numbers()

    def without(self, unwanted: pl.Series, reason: str) -> "Part":
        """Leave out the rows that are marked true, and count them."""
        if not (count := int(unwanted.sum())):
            return self
        keep = ~unwanted.fill_null(False)
        left_out = Counter(self.left_out) + Counter({reason: count})
        rows = self.numbers().filter(keep)
        return replace(self, table=self.table.filter(keep), rows=rows, left_out=left_out)


class Origin(Protocol):
    """Where rows come from."""

    @property
    def name(self) -> str:
        """What messages call it."""

    @property
    def columns(self) -> Sequence[str]:
        """The names of its columns."""

    @property
    def schema(self) -> pl.Schema:
        """Their types as they are stored, which can take longer to find than their names."""

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        """These columns of the first rows, at most `HEAD_ROWS`, for sniffing."""

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        """These columns of all rows, in order. Text is cut into byte ranges only if `cut`."""


@dataclass(frozen=True)
class Spread:
    """Tables of one schema that an engine holds, such as a query's rows. Only it can read them.

    `inputs` are the files that they came from, which no output may change.
    """

    tables: Blocks[pl.DataFrame]
    schema: pl.Schema
    name: str
    inputs: Sequence[str] = ()

    @property
    def columns(self) -> Sequence[str]:
        return self.schema.names()

    def head(self, columns: Sequence[str], engine: Engine) -> pl.DataFrame:
        return first_rows(self.tables.map(lambda table: select(table, columns)), HEAD_ROWS)

    def parts(self, columns: Sequence[str], engine: Engine, *, cut: bool) -> Blocks[Part]:
        name = self.name
        return self.tables.map(lambda table: Part.of(select(table, columns), name))


class RowIndex:
    """The statistics of all parts, on the driver. It numbers their rows through the whole input."""

    def __init__(self, part_stats: Sequence[PartStats]) -> None:
        """Raises the first fault, if any part has one."""
        self.part_stats = part_stats
        self.starts = [0, *accumulate(_length(each.spans) for each in part_stats)]
        for start, each in zip(self.starts, part_stats, strict=False):
            if fault := each.fault:
                raise fault.error(self.place(start + fault.row) + fault.message)

    def place(self, row: int) -> str:
        """The file of a row, and the row's number in it, from 1."""
        file, before = "", 0
        for span in (span for each in self.part_stats for span in each.spans):
            if span.file != file:
                file, before = span.file, 0
            if row < span.rows:
                break
            row, before = row - span.rows, before + span.rows
        return f"{file}, row {before + row + 1:,}"


def first_rows(tables: Blocks[pl.DataFrame], count: int) -> pl.DataFrame:
    """Up to `count` rows from the top of the first blocks, on the driver."""
    heads = tables.enumerate().map(lambda pair: pair[1].head(count * (pair[0] < _HEAD_BLOCKS)))
    return pl.concat(heads.collect()).head(count)


def join_parts(
    parts: Iterable[Part], size: float, step: int = _CHECKED_BYTES, reserve: int = _CHECKED_BYTES
) -> Iterator[Part]:
    """Join neighbours, with no copy of their cells, until they hold `size` bytes or a fault.

    After each `step` of bytes, `reserve` more must be free.
    """
    waiting, held, total = [], 0.0, 0.0
    for part in parts:
        waiting.append(part)
        # The estimate leaves out the view that each string has.
        more = part.table.estimated_size() + 16 * part.table.height * part.table.width
        if (total + more) // step > total // step:
            advice = 'Use a part of the input, or engine="spark".'
            memory.require(reserve, f"Reading more of {part.spans[0].file}", advice)
        held, total = held + more, total + more
        if part.fault:
            break
        if held >= size:
            yield join(waiting)
            waiting, held = [], 0.0
    if waiting:
        yield join(waiting)


def join(parts: list[Part], how: Literal["vertical", "vertical_relaxed"] = "vertical") -> Part:
    """Neighbours as one part, with no copy of their cells."""
    if len(parts) == 1:
        return parts[0]
    starts = [0, *accumulate(_length(part.spans) for part in parts[:-1])]
    rows = [
        _Numbering(start, part.table.height, part.rows)
        for part, start in zip(parts, starts, strict=True)
    ]
    fault = parts[-1].fault
    return Part(
        pl.concat((part.table for part in parts), how=how, rechunk=False),
        [span for part in parts for span in part.spans],
        rows,
        sum((Counter(part.left_out) for part in parts), Counter()),
        fault and fault._replace(row=starts[-1] + fault.row),
    )


def _length(spans: Sequence[Span]) -> int:
    return sum(span.rows for span in spans)
