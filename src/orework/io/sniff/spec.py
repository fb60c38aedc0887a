"""`ReadSpec`: how a text file is laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from orework.io.params import Reading
from orework.io.parse.tokenizer import Quoting
from orework.io.sniff.graph_text import Dialect
from orework.io.sniff.headers import Row


@dataclass(frozen=True)
class ReadSpec:
    """How a text file is laid out.

    Attributes:
        is_table: Whether cells stand in columns, or lines may hold any number of them.
        separator: What stands between cells.
        quoting: How cells are quoted, and which are missing.
        shown_nulls: Those of the missing cells that were told from the values, not the format.
        header: The row of names that stands above the data. Empty if there is none.
        columns: The names of a table's columns.
        widths: How many cells a table's rows may have.
        title_lines: The lines of titles and comments at the top.
        body_line: The lines before the first row of data.
        left_out: The rows between the header and the data, for each reason.
        absent: The separators that were ruled out only because the head has none.
        head: The first rows below the titles, with the header if there is one.
        is_first_apart: Whether a blank line follows the first row, and none of the next.
        is_header_doubtful: Whether the header may just as well be a row of data.
        prelude: The bytes before the first row of data.
        skip_footer: The filled lines to leave out at the end. None if they are to be sniffed.
        dialect: What else is special, in the text of a graph.
    """

    is_table: bool
    separator: str
    quoting: Quoting
    shown_nulls: Sequence[str]
    header: Row
    columns: Sequence[str]
    widths: range
    title_lines: int
    body_line: int
    left_out: Mapping[str, int]
    absent: Sequence[str]
    head: Sequence[Row] = field(repr=False)
    is_first_apart: bool
    is_header_doubtful: bool
    prelude: bytes = field(repr=False)
    skip_footer: int | None
    dialect: Dialect = field(default_factory=Dialect)

    @property
    def has_header(self) -> bool:
        return bool(self.header)

    @property
    def blanks(self) -> bytes:
        """The bytes that empty rows are made of."""
        return b'\r\n \t"' + self.separator.encode()

    def options(self) -> Reading:
        """The options that give this layout with no guess."""
        return {
            "separator": self.separator,
            "header": self.has_header,
            "skip_rows": self.title_lines,
            "quote": self.quoting.quote,
            "escape": self.quoting.escape,
            "null_values": list(self.quoting.nulls),
        }
