"""Detects the separator of a text file from its head."""

import re
from collections import Counter

from orework.io.parse.tokenizer import Quoting, split_lines
from orework.io.parts import HEAD_ROWS
from orework.io.sniff.quoting import HIVE_SEPARATOR

# Where two fit equally well the earlier wins: it is the less likely to stand inside a cell.
SEPARATORS = (HIVE_SEPARATOR, "\t", "::", ";", "|", ",")


def _widths(text: memoryview, separator: str, quoting: Quoting) -> list[int]:
    if separator != " " and separator.encode() not in text.tobytes():
        return []
    [rows] = split_lines(text, separator, len(text), quoting=quoting).columns
    return rows.head(HEAD_ROWS).list.len().to_list()


def table_separator(text: memoryview, quoting: Quoting) -> str:
    """The separator that gives the most rows one width."""

    def regularity(separator: str) -> float:
        widths = _widths(text, separator, quoting)
        counts = Counter(widths)
        del counts[1]
        return max(counts.values()) / len(widths) if counts else 0.0

    shares = {separator: regularity(separator) for separator in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    # One word above rows of several is the header of a single column.
    if shares[best] < 0.5 and regularity(" ") > 0.9 and _widths(text, " ", quoting)[0] > 1:
        return " "
    return best if shares[best] >= 0.25 else ","


def line_separator(text: memoryview, quoting: Quoting) -> str:
    """The separator that splits the most lines, or else white space."""
    widths = {mark: _widths(text, mark, quoting) for mark in SEPARATORS}
    counts = {mark: len(each) - each.count(1) for mark, each in widths.items()}
    best = max(counts, key=counts.__getitem__)
    # Hadoop puts a tab after a line's key, whatever stands between the numbers that follow.
    is_numbers = best == "\t" and re.fullmatch(rb"[\d\s]*", text)
    return best if counts[best] and not is_numbers else " "
