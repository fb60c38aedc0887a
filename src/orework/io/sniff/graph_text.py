"""What is special in edge lists and adjacency lists: comment lines, and two kinds of separator."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from orework.io.parse.tokenizer import Quoting, Split, split_lines
from orework.kernels.delimited import ALL_MARKS, LONE_MARKS, NO_COMMENTS

WIDTHS_WITH_ATTRIBUTES = range(3, 1000)

_MARKED = re.compile(rb"\s*[#%]")
_LONE_MARK = re.compile(rb"\s*[#%]([\s#%-]|$)")
_MARKED_ID = re.compile(rb"[\s,;|][#%]\w")
_NUMBER_FIRST = re.compile(rb'\s*"?-?\d')
_NUMBERS = re.compile(rb"[-+\d\s.,eE]*")
_CSV_ROW = re.compile(rb"[^\s,;|]+([,;|] ?[^,;|]*)+")
_TWO_NUMBERS = re.compile(rb"\s*-?\d+[ \t]+-?\d")
_NUMBER_LIST = re.compile(rb"\s*-?\d+[ \t]+-?\d+(, *-?\d+)+,?\s*")
_WITH_ATTRIBUTES = re.compile(rb"\S+ \S+ \{.*\}")
_KEY_AND_COLON = re.compile(rb"\s*(\d+:|[^\s:,]+:(\s|$))")
_QUOTED = re.compile(rb'"[^"]*"')


@dataclass(frozen=True)
class Dialect:
    """How the text of a graph differs from a table's.

    Attributes:
        comments: Which lines are comments, as `kernels.delimited` names it.
        lead: What ends a line's first cell, if not the separator: the space of `1 2,6`.
        takes_commas: Whether commas divide cells as white space does, since all are numbers.
        are_lists: Whether the head has a line such as `1 2,6`, which no edge list has.
        has_attributes: Whether each edge ends with a dict, as NetworkX writes it.
    """

    comments: int = NO_COMMENTS
    lead: str = ""
    takes_commas: bool = False
    are_lists: bool = False
    has_attributes: bool = False

    def split_lines(self, text: memoryview, separator: str, fixed: int, quoting: Quoting) -> Split:
        if self.takes_commas:
            text = memoryview(text.tobytes().replace(b",", b" "))
        return split_lines(text, separator, fixed, self.lead, self.comments, quoting)


def without_comments(head: memoryview) -> tuple[memoryview, Dialect]:
    """The head with blank lines for its comments. Among text ids, `#jazz` is no comment."""
    text = head.tobytes()
    lines = text.splitlines()
    rows, has_marks = list(filter(bytes.strip, lines)), b"#" in text or b"%" in text
    if has_marks:
        rows = list(filterfalse(_MARKED.match, rows))
    are_numbers = bool(rows) and all(map(_NUMBER_FIRST.match, rows[1:] or rows))
    has_marked_ids = has_marks and any(map(_MARKED_ID.search, rows))
    are_comments = are_numbers and not has_marked_ids and not _may_be_rows(lines, rows)
    comment = _MARKED if are_comments else _LONE_MARK
    if has_marks:
        lines = [b"" if comment.match(line) else line for line in lines]
    kept = b"\n".join([*lines, b""])
    return memoryview(kept), Dialect(ALL_MARKS if comment is _MARKED else LONE_MARKS)


def _may_be_rows(lines: Sequence[bytes], rows: Sequence[bytes]) -> bool:
    """Whether a line such as `#1004,1001` would be a row: CSV has no comments, unlike an edge list.

    That holds unless the head has a line that is marked so, and is no row of figures.
    """
    is_csv = not _NUMBER_FIRST.match(rows[0]) or bool(_CSV_ROW.fullmatch(rows[0].strip()))
    marked = (line for line in lines if _MARKED.match(line) and not _LONE_MARK.match(line))
    return is_csv and all(_NUMBER_FIRST.match(line.lstrip()[1:]) for line in marked)


def separators(
    head: memoryview, guess: str, dialect: Dialect, *, are_lists: bool
) -> tuple[str, Dialect]:
    """The separator and the dialect of a head without comments, given the guess for any text."""
    lines = list(filter(bytes.strip, head.tobytes().splitlines()))
    if are_lists:
        return _of_lists(lines, guess, dialect)
    if lines and all(map(_WITH_ATTRIBUTES.fullmatch, lines)):
        return " ", replace(dialect, has_attributes=True)
    are_spaced = _NUMBERS.fullmatch(head) and any(map(_TWO_NUMBERS.match, lines))
    return " " if are_spaced or guess.encode() not in head.tobytes() else guess, dialect


def usual_first(rows: Sequence[list[str]]) -> list[list[str]]:
    """The rows behind one of the commonest width, so that an odd first row is the one at fault."""
    counts = Counter(map(len, rows))
    width = max(counts, key=lambda width: (counts[width], width))
    return [["cell"] * width, *rows]


def _of_lists(lines: list[bytes], guess: str, dialect: Dialect) -> tuple[str, Dialect]:
    lines = [(_QUOTED.sub(b"id", line) if b'"' in line else line).strip() for line in lines]
    if all(map(_KEY_AND_COLON.match, lines)) and not any(b"::" in line for line in lines):
        separator = "," if any(b"," in line for line in lines) else " "
        return separator, replace(dialect, lead=":", are_lists=True)
    if all(map(_NUMBERS.fullmatch, lines)):
        are_lists = any(map(_NUMBER_LIST.fullmatch, lines))
        return " ", replace(dialect, takes_commas=True, are_lists=are_lists)
    if listing := [line for line in lines if b"," in line]:
        for lead, pattern in ("\t", rb"[^\t,]+\t[^\t]+"), (" ", rb"[^\s,]+ +[^\s,]+(, *[^\s,]*)+"):
            if all(re.fullmatch(pattern, line) for line in listing):
                return ",", replace(dialect, lead=lead)
    return guess, dialect
