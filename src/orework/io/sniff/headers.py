"""Detects the rows above a table's data: titles, the header, and a row of units."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse, islice, zip_longest

from orework.io.sniff.formats import MISSING

Row = list[str]

_TITLE_ROWS = 30
_FIGURE = re.compile(
    r"[-+(\u2212]?([$€£¥]\s?[-(]?)?[.,]?\d[-+\d.,:/'\s)]*([eET][-+]?\d[-+\d.:Z]*)?[$€£¥%]?"
)
_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d?){0,2}|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?")
_DIGIT = re.compile(r"\d")
_RULE = re.compile(r"[-=+:| ]*(---|===|:--|--:)[-=+:| ]*")
_CLOSING = re.compile(rb"```|\+[-+]+\+|\(\d+ rows?( affected)?\)|\d+ rows? (selected|in set).*")
_UNIT = re.compile(
    r"\[.+\]|\(.+\)|(in )?[kM]?([%$€£¥]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
    r"|(year|month|week|day|hour|minute|second|unit|piece|pc)s|[mk]?g|[mck]m|m?l|min|kWh"
)
# Fewer cells than these can share a trait by chance.
_SEVERAL = 3


def is_figure(cell: str) -> bool:
    """Whether a cell is a number, an amount, a date or a time of day."""
    return _FIGURE.fullmatch(cell) is not None


def counts_up(cells: Sequence[str], stem: str = "") -> bool:
    """Whether the cells count from 0 or from 1, each after the `stem`."""
    start = int(bool(cells) and cells[0] != f"{stem}0")
    return bool(cells) and all(cell == f"{stem}{n}" for n, cell in enumerate(cells, start))


def are_rising(cells: Sequence[str]) -> bool:
    """Whether the cells are whole numbers, each above the last."""
    are_whole = all(cell.isdecimal() and len(cell) < 20 for cell in cells)
    return are_whole and sorted({*cells}, key=int) == list(cells)


def is_closing(line: bytes) -> bool:
    """Whether a line is what a SQL client or a chat puts below a table."""
    return _CLOSING.fullmatch(line) is not None


def is_rule(row: Row, above: Row) -> bool:
    """Whether a row is the line that a SQL client or Markdown draws under a header."""
    is_whole = all(cell or not name for cell, name in zip(row, above, strict=False))
    return any(row) and is_whole and all(map(_RULE.fullmatch, filter(None, row)))


def names_figures(rows: Sequence[Row]) -> bool:
    """Whether the first row has a word above figures or numbered ids, as only a header has."""
    for top, below in _columns(rows):
        if not _is_present(top) or is_figure(top):
            continue
        if not _DIGIT.search(top) and _are_all(_DIGIT.search, top, below, least=_SEVERAL):
            return True
        if _are_all(_FIGURE.fullmatch, top, below, least=1):
            return True
    return False


def count_titles(rows: Sequence[Row], lines: Sequence[int]) -> int:
    """The rows above the header, given the line of each. None are skipped unless one follows."""
    filled = [len(row) - row.count("") for row in rows]
    width = Counter(reversed(filled)).most_common(1)[0][0]
    # An exported index leaves the header's first cell blank.
    full = [
        index
        for index, row in enumerate(rows[:_TITLE_ROWS])
        if filled[index] + (len(row) >= min(width, 3) and not row[0]) >= width
        and not _is_title(rows, index)
    ]
    if not full:
        return 0
    for index in full:
        is_set_apart = index > 0 and lines[index] > lines[index - 1] + 1
        if (index == full[0] or is_set_apart) and names_figures(rows[index:]):
            break
    else:
        index = full[0]
    are_short = max(filled[:index], default=0) <= max(2, width // 2)
    are_groups = index == 1 and not any(map(is_figure, rows[0])) and names_figures(rows[1:])
    is_header = has_header(rows[index:], None) and not any(map(is_figure, _unperiodic(rows[index])))
    return index if (index != full[0] or are_short or are_groups) and is_header else 0


def has_header(rows: Sequence[Row], names: Sequence[str] | None) -> bool:
    """Whether the first of these rows names the columns."""
    first = rows[0]
    others = [row for row in rows[1:] if row != first]
    if has_index(rows) or numbers_columns(first, others) or _names_periods(first, others):
        return True
    columns = zip(first, zip_longest(*others), strict=False)
    recurring = [top for top, cells in columns if top and top in cells]
    if names_figures(rows):
        # Else it is a row of data with a word where a number belongs.
        is_data = is_figure(first[0]) and any(map(_DECIMAL.fullmatch, first))
        return not is_data and (
            (2 * len(recurring) <= len(first) and len(first) > 2) or not recurring
        )
    if names:
        return [cell.casefold() for cell in first] == [name.casefold() for name in names]
    return not recurring and not any(map(is_figure, first))


def has_index(rows: Sequence[Row]) -> bool:
    """Whether a blank stands above a count of the rows, as pandas and R write their index."""
    (corner, *names), firsts = rows[0], [row[0] for row in rows[1:]]
    is_indexed = not corner and all(names) and counts_up(firsts)
    return is_indexed and (firsts[0] == "0" or not any(map(is_figure, names)))


def has_stray_figures(header: Row) -> bool:
    """Whether a header has figures that are neither periods nor a rising row of numbers."""
    figures = list(filter(is_figure, _unperiodic(header)))
    is_rising = are_rising(figures) and (len(figures) >= _SEVERAL or figures == ["0", "1"])
    return bool(figures) and bool(header[0]) and not is_rising


def starts_with_units(body: Sequence[Row]) -> bool:
    """Whether the first row below a header has only units, and only in columns of figures."""
    tops = list(filter(_is_present, body[0]))
    if not tops or not all(map(_UNIT.fullmatch, tops)) or any(map(_DIGIT.search, tops)):
        return False
    columns = (column for column in _columns(body) if _is_present(column[0]))
    return all(_are_all(_FIGURE.fullmatch, *column, least=_SEVERAL) for column in columns)


def _is_title(rows: Sequence[Row], index: int) -> bool:
    """Whether a row is a label with its value, or repeats the names of groups of columns."""
    cells = list(filter(None, rows[index]))
    if len(cells) <= 2 and "".join(cells[:1]).endswith(":"):
        return True
    are_groups = index == 0 and len(set(cells)) < len(cells) and not any(map(is_figure, cells))
    return are_groups and len(rows) > _SEVERAL and names_figures(rows[1:])


def numbers_columns(first: Row, others: Sequence[Row]) -> bool:
    """Whether the columns are called 0, 1, 2, as pandas calls those that have no names."""
    is_indexed = not is_figure(first[0])
    numbers = first[is_indexed:]
    if len(numbers) < 2 or numbers[0] != "0" or not counts_up(numbers) or not others:
        return False
    if is_indexed:
        return not first[0] or names_figures([first, *others])
    columns = [list(_values(*column)) for column in _columns([first, *others])]
    unlike = sum(len(cells) >= _SEVERAL and not any(map(str.isdecimal, cells)) for cells in columns)
    return 2 * unlike >= len(columns)


def _names_periods(first: Row, others: Sequence[Row]) -> bool:
    """Whether years or dates, after a word, stand above cells that are none."""
    places = [place for place, cell in enumerate(first) if _PERIOD.fullmatch(cell)]
    if len(places) < 2 or 0 in places or any(map(is_figure, _unperiodic(first))):
        return False
    below = [row[place] for row in others for place in places if any(row[place : place + 1])]
    return 10 * sum(1 for cell in below if _PERIOD.fullmatch(cell)) < len(below)


def _unperiodic(row: Row) -> Row:
    return [cell for cell in row if not _PERIOD.fullmatch(cell)]


def _columns(rows: Sequence[Row]) -> Iterator[tuple[str, Sequence[str]]]:
    """Each cell of the first row, with its column."""
    return zip(rows[0], zip_longest(*rows, fillvalue=""), strict=False)


def _values(top: str, column: Iterable[str]) -> Iterator[str]:
    """The cells that are present, and not `top` again."""
    return (cell for cell in column if cell != top and _is_present(cell))


def _are_all(test: Callable[[str], object], top: str, column: Sequence[str], least: int) -> bool:
    """Whether a column has `least` values or more, and all pass a test."""
    has_enough = any(islice(_values(top, column), least - 1, None))
    return has_enough and not any(_values(top, filterfalse(test, dict.fromkeys(column))))


def _is_present(cell: str) -> bool:
    return bool(cell) and cell.lower() not in MISSING
