"""Tests on the first rows of a table, to detect in which form it holds baskets."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise, zip_longest

from orework.io.parse.numbers import may_be_number
from orework.io.sniff.formats import FLAGS, MARKS, MISSING
from orework.io.sniff.headers import Row, are_rising, counts_up, is_figure, names_figures

# Fewer rows than these can look like a count of lines, or like a table, by chance.
_LEAST_COUNTED_ROWS = 3
_LEAST_TABLE_ROWS = 20
_MOST_LINES_AN_ORDER = 50
_NAME_OF_BASKETS = re.compile(r"(?i)(item|product|basket|transaction)s?([ _]?list)?")
_ZERO = re.compile(r"(0([.,]0*)?(e\+00)?|false|f|no|n)?")
_DATE_OR_AMOUNT = re.compile(r"\d+[-/.]\d\d?[-/.]\d+.*|\d\d?:\d\d.*|-?\d+[.,]\d+")


def is_one_hot(rows: Sequence[Row], has_header: bool) -> bool:
    """Whether the first row names items, above rows as wide as it is that hold flags or counts."""
    first, *body = rows
    if len(first) < 2 or {*map(len, body)} != {len(first)} or not may_name_items(first):
        return False
    if len(body) == 1 and not {*map(str.lower, body[0])} <= {"", "0", "1", "true", "false"}:
        return False  # `f t` can be a basket.
    # Rows of three flags are no baskets, for they name an item twice.
    has_repeats = len(first) > 2 and len(body) > 1 and len(set().union(*body) - {""}) <= 2
    return (has_header or has_repeats) and are_counts(body)


def may_name_items(first: Row) -> bool:
    """Whether the first row of a one-hot table is its header. Counts repeat, or have a zero."""
    is_numbered = len(first) > 2 and counts_up(first)
    are_counts = set(first) <= FLAGS.keys() or any(map(_is_zero, filter(None, first)))
    return is_numbered or (len(set(first)) == len(first) and not are_counts)


def starts_with_header(rows: Sequence[Row]) -> bool:
    """Whether the first row is words that never recur, above rows that fit under them."""
    first, *body = rows
    names = set(first) - {""}
    body = [row for row in body if row != first]
    if len(names) < 2 or any(map(is_figure, names)) or any(names & set(row) for row in body):
        return False
    if sum(any(row[len(first) :]) for row in body) > len(body) / 4:
        return False
    if len(body) >= _LEAST_TABLE_ROWS:
        return True
    if any(len(row) != len(first) for row in body):
        return False
    # In a table values repeat down a column, and stay in it. In baskets they wander.
    columns = [set(column) for column in zip(*body, strict=True)]
    distinct = sum(map(len, columns))
    stay = len(body) > 2 and len(set().union(*columns)) == distinct < len(body) * len(first)
    recur = len(body) > _LEAST_COUNTED_ROWS and 3 * len(set().union(*columns)) <= len(body) * len(
        first
    )
    return stay or recur or names_figures(rows)


def are_counts(rows: Sequence[Row]) -> bool:
    """Whether all cells are flags, or else numbers of which each column has a zero or a blank."""
    columns = [{cell.lower() for cell in column} for column in zip_longest(*rows, fillvalue="")]
    cells = set().union(*columns) - {"", *MISSING}
    if cells <= MARKS.keys():
        return bool(columns)
    # A column whose values all differ holds ids, which may start at 0.
    are_sparse = all(any(map(_is_zero, each)) and len(each) < max(len(rows), 5) for each in columns)
    return len(columns) > 1 and are_sparse and all(map(_is_count, cells))


def look_like_counts(rows: Sequence[Row]) -> bool:
    """Whether all cells are numbers, and a fifth of them zero."""
    cells = Counter(cell.lower() for row in rows for cell in row)
    zeros = sum(count for cell, count in cells.items() if _is_zero(cell))
    return all(map(_is_count, cells)) and 5 * zeros >= cells.total() > 0


def _is_zero(cell: str) -> bool:
    return cell in MISSING or _ZERO.fullmatch(cell) is not None


def _is_count(cell: str) -> bool:
    return _is_zero(cell) or cell in FLAGS or may_be_number(cell)


def are_numbered(names: Sequence[str]) -> bool:
    """Whether columns are called 0, 1, 2 or V1, V2, V3, and so have no meaning of their own."""
    stem = names[0].removesuffix("0").removesuffix("1") if names else ""
    return len(names) > 1 and counts_up(names, stem)


def repeat_values(rows: Sequence[Row]) -> bool:
    """Whether rows of one width often hold a value twice, as attributes do and baskets do not."""
    if len(rows) < _LEAST_COUNTED_ROWS or len({*map(len, rows)}) > 1:
        return False
    if all(len(set(row)) == len(row) for row in rows):
        return False
    padding = {"", "0", "-1"} - {a for row in rows for a, b in pairwise(row) if a != b and a}
    values = [
        [cell for cell in row if cell not in padding and cell.lower() not in MISSING]
        for row in rows
    ]
    return 10 * sum(len(set(row)) < len(row) for row in values) >= len(rows)


def counts_lines(rows: Sequence[Row]) -> bool:
    """Whether the first cells count the rows, from 0 or 1."""
    return len(rows) >= _LEAST_COUNTED_ROWS and counts_up([row[0] for row in rows])


def start_with_ids(rows: Sequence[Row]) -> bool:
    """Whether no first cell occurs again, although the other cells mostly do."""
    firsts, others = {row[0] for row in rows}, [cell for row in rows for cell in row[1:] if cell]
    are_apart = firsts.isdisjoint(others) or are_rising([row[0] for row in rows])
    has_repeats = 0 < 2 * len(set(others)) <= len(others)
    return len(firsts) == len(rows) >= _LEAST_TABLE_ROWS / 2 and are_apart and has_repeats


def starts_with_title(rows: Sequence[Row], is_set_apart: bool) -> bool:
    """Whether the first line is no basket: words that never recur, unlike those of the others."""
    first, *body = (list(filter(None, row)) for row in rows)
    items = {cell for row in body for cell in row}
    if len(body) < _LEAST_COUNTED_ROWS or any(is_figure(cell) or cell in items for cell in first):
        return False
    if all(map(is_figure, items)):
        return True
    return len(first) == 1 and (is_set_apart or bool(_NAME_OF_BASKETS.fullmatch(first[0])))


def are_order_lines(rows: Sequence[Row]) -> bool:
    """Whether rows without a header stand in columns that each have a meaning of their own."""
    distinct = list(dict.fromkeys(map(tuple, rows)))
    width = len(distinct[0])
    if len(distinct) < _LEAST_COUNTED_ROWS or width < 2 or {*map(len, distinct)} != {width}:
        return False
    columns = list(zip(*distinct, strict=True))
    # Blanks at the ends are the padding of shorter baskets.
    full = [column for column in columns if all(column)]
    if len(full) < 2:
        return False
    figures = {sum(n for cell, n in Counter(each).items() if is_figure(cell)) for each in full}
    if min(figures) == 0 and max(figures) >= 0.9 * len(distinct):
        return True
    if any(all(map(_DATE_OR_AMOUNT.fullmatch, column)) for column in full):
        return True
    return len(full) == width and _has_key(columns)


def _has_key(columns: Sequence[Sequence[str]]) -> bool:
    """Whether one of the first two columns holds ids of orders."""
    rows = len(columns[0])
    for place, keys in enumerate(columns[:2]):
        count = len(set(keys))
        if not max(2, rows / _MOST_LINES_AN_ORDER) <= count:
            continue
        others = {cell for other, cells in enumerate(columns) if other != place for cell in cells}
        is_grouped = count == sum(1 for _ in groupby(keys)) <= 0.8 * rows
        if rows < _LEAST_TABLE_ROWS:
            is_small_table = len(columns) == 2 and len(others) < rows > _LEAST_COUNTED_ROWS
            if is_small_table and is_grouped and others.isdisjoint(keys):
                return True
        elif is_grouped and count >= _LEAST_TABLE_ROWS / 4:
            return True
        elif len(columns) == 2 and count > rows / 4 and 2 * len(set(keys) - others) > count:
            return len(others) < count
    return False
