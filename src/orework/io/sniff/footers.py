"""Finds the lines below the data: totals, footnotes, and what a SQL client or a chat adds."""

import re
from collections import Counter
from typing import NamedTuple

from orework.io.parse.lines import TAIL_BYTES, filled_length, whole_lines
from orework.io.parse.tokenizer import split_lines
from orework.io.sniff.headers import is_figure
from orework.io.sniff.spec import ReadSpec

_TOTAL = re.compile(
    r"(?i)((grand |sub ?)?totals?( général| general| result)?|sum|summe|gesamt(summe|ergebnis)?"
    r"|totaal|totale|somme|suma|average|合計|合计|总计|итого)( ?\(.*\))? ?:?"
)
_CLOSING = re.compile(rb"```|\(\d+ rows?( affected)?\)|\d+ rows? selected\.")


class Footer(NamedTuple):
    """Where the data ends, and the rows after that, for each reason to leave them out."""

    start: int
    left_out: dict[str, int]


def find_footer(text: bytes, spec: ReadSpec) -> Footer:
    """The footer of the text that a file ends with. It may have no lines."""
    end = filled_length(text, spec.blanks)
    first = whole_lines(text, end - TAIL_BYTES)
    lines = text[first:end].splitlines(keepends=True)
    if lines:  # Its last cell may end in a quote, which passes for a blank.
        lines[-1] += re.split(rb"[\r\n]", text[end:], maxsplit=1)[0]
    footer, kinds = Footer(len(text), {}), Counter[str]()
    for index in reversed(range(len(lines))):
        if not lines[index].strip(spec.blanks):
            continue
        if not (kind := _kind_of(lines[index], spec)):
            break
        kinds[kind] += 1
        # A note is told from a row with blank cells by the gap or the totals above it.
        if kind != "footnote" or (index and not lines[index - 1].strip(spec.blanks)):
            footer = Footer(first + sum(map(len, lines[:index])), dict(kinds))
    return footer


def _kind_of(line: bytes, spec: ReadSpec) -> str | None:
    if _CLOSING.fullmatch(line.strip(spec.blanks)):
        return "closing line"
    if not (spec.is_table and spec.has_header) or line.count(b'"') % 2:
        return None
    text = line.decode(errors="replace").encode() + b"\n"
    rows = split_lines(memoryview(text), spec.separator, fixed=0).columns[0].to_list()
    if not rows:
        return None
    label, *others = rows[0]
    if _TOTAL.fullmatch(label) and all(cell == "-" or is_figure(cell) for cell in others):
        return "totals row"
    is_note = len(others) < 2 if label.endswith(":") else not others and " " in label
    return "footnote" if is_note and len(spec.columns) > 1 else None
