"""Detects how a text file quotes its cells, and so which bare words in it are missing values."""

import re
from collections.abc import Callable, Sequence
from itertools import islice, zip_longest

from orework.checks import as_list
from orework.io.params import Reading
from orework.io.parse.tokenizer import Quoting
from orework.io.sniff.headers import Row, is_figure

HIVE_SEPARATOR = "\x01"

_SPARK_PART = re.compile(r"part-\d+-(tid-\d+-)?[0-9a-f]{8}-[-0-9a-f]{27}[^/]*$")
_SAMPLED_LINES = 20
_NULL_WORDS = ("\\N", "NA", "NULL", "null")
_CODE = re.compile(r"(?!TRUE|FALSE)[A-Z]{2,5}")  # Of countries or regions, such as DE or EMEA.
_WITH_BACKSLASH, _DOUBLED = (
    re.compile(rb'(?:(?<![^,;|\t ])"(?:%s)*+"(?![^,;|\t \r])|[^"])*+' % inside)
    for inside in (rb'[^"\\]++|\\.', rb'[^"]++|""')
)
_QUOTED = re.compile(rb'"(?:[^"\\]++|\\"(?![,;|\t\r\n])|\\|"")*+"')
_BARE_TEXT = re.compile(rb"\b(?!(NA|NaN|nan|Inf|inf|TRUE|FALSE|true|false)\b)[A-Za-z]")


def sniff_quoting(head: bytes, name: str, reading: Reading) -> Quoting:
    """The quotes and escapes of the file that begins so. Hive has none."""
    is_hive = reading.get("separator", HIVE_SEPARATOR) == HIVE_SEPARATOR and b"\x01" in head
    quote = given if (given := reading.get("quote")) is not None else '"' * (not is_hive)
    escape = reading.get("escape") or find_escape(head) or ("\\" if is_spark_part(name) else "")
    return Quoting(quote, escape if escape not in ("", '"') else quote or '"')


def sniff_nulls(head: bytes, separator: str, reading: Reading) -> list[str]:
    """The bare words that the writer of this file uses for a missing value."""
    if (given := reading.get("null_values")) is not None:
        return as_list(given)
    if quotes_all_text(head):
        return ["NA"]
    return ["\\N"] if separator in ("\t", HIVE_SEPARATOR) else []


def shown_nulls(rows: Sequence[Row]) -> list[str]:
    """The words that a table's cells show to be missing. A writer has one for all columns."""
    words = [word for word in _NULL_WORDS if any(word in row for row in rows)]
    columns = [set(cells) - {""} for cells in zip_longest(*rows, fillvalue="")] if words else []
    return [word for word in words if word == "\\N" or _is_shown_missing(word, columns)]


def _is_shown_missing(word: str, columns: Sequence[set[str]]) -> bool:
    """Whether a word stands among figures, and no column has codes of which it could be one."""

    def has_only(test: Callable[[str], object], cells: set[str]) -> bool:
        return len(cells - {word}) > 1 and all(map(test, cells - {word}))

    if word == "NA" and any(has_only(_CODE.fullmatch, cells) for cells in columns):
        return False
    return any(word in cells and has_only(is_figure, cells) for cells in columns)


def find_escape(text: bytes) -> str | None:
    """A backslash or a quote, if the first lines that have `\\"` parse only with that escape."""
    found = set()
    for match in islice(re.finditer(rb'\\"[^\n]*', text), _SAMPLED_LINES):
        line = text[text.rfind(b"\n", 0, match.start()) + 1 : match.end()]
        fits = {"\\": _WITH_BACKSLASH.fullmatch(line), '"': _DOUBLED.fullmatch(line)}
        if not all(fits.values()):
            found |= {escape for escape, fit in fits.items() if fit}
    return min(found, default=None)


def quotes_all_text(head: bytes) -> bool:
    """Whether every word stands in quotes, needed or not, as R and Arrow write them."""
    if b'"' not in head or not re.search(rb'(?<![^,;|\s])"\w[\w .]*"(?![^,;|\s])', head):
        return False
    return not _BARE_TEXT.search(_QUOTED.sub(b"", head))


def is_spark_part(name: str) -> bool:
    """Whether a file is named as Spark names its own. By default they have no header."""
    return _SPARK_PART.search(name) is not None
