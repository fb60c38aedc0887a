"""Finds out which values each column has, from a small account of every block."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orework.actions import ranges
from orework.actions.attributes import Attribute
from orework.actions.cells import Cells, Text, too_many_values
from orework.errors import InputError
from orework.kernels.arrays import Floats, Ints
from orework.kernels.encoding import count_codes
from orework.tables.levels import MOST_LEVELS

_LEAST_ROWS_FOR_AN_ID = 50
_MOST_ROWS_PER_ID = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])id$)|[a-z](Id|ID)$")
_WHOLE = re.compile(r"[-+]?[0-9]{1,30}")


class Tally(NamedTuple):
    """A column of numbers: its smallest few as they are, and the counts of all, rounded."""

    smallest: Floats
    numbers: Floats
    counts: Ints
    are_whole: bool


Survey = Counter[str] | Tally


def survey(cells: Cells) -> Survey:
    """The account of one block's cells."""
    if cells.codes is None:
        numbers, counts = np.unique(cells.values, return_counts=True)
    else:
        counts = np.zeros(len(cells.values), np.int64)
        count_codes(cells.codes, counts)  # type: ignore[arg-type]
        if isinstance(cells, Text):
            spellings = Counter[str]()
            for value, count in zip(cells.values, counts.tolist(), strict=True):
                if value is not None and count:
                    spellings[value] += count
            return spellings
        numbers = cells.values
    is_known = ~np.isnan(numbers) & (counts > 0)
    numbers = numbers[is_known]
    return Tally(
        numbers[: ranges.MOST_PLAIN_NUMBERS + 1].copy(),
        *ranges.coarsen(numbers, counts[is_known]),
        bool((numbers == np.floor(numbers)).all()),
    )


def merge(name: str, parts: Sequence[Survey]) -> Survey:
    """The account of several blocks' cells in one column."""
    if len(parts) == 1:
        return parts[0]
    if tallies := [part for part in parts if isinstance(part, Tally)]:
        smallest, numbers, counts, are_whole = zip(*tallies, strict=True)
        return Tally(
            np.unique(np.concatenate(smallest))[: ranges.MOST_PLAIN_NUMBERS + 1],
            *ranges.add_up(np.concatenate(numbers), np.concatenate(counts)),
            all(are_whole),
        )
    spellings = Counter[str]()
    for part in parts:
        spellings.update(part)  # type: ignore[arg-type]
    if len(spellings) > MOST_LEVELS:
        raise too_many_values(name)
    return spellings


def describe_text(name: str, spellings: Counter[str], *, may_be_id: bool) -> tuple[Attribute, Ints]:
    """The attribute and each value's count. A value takes its commonest use of capitals."""
    usual: dict[str, str] = {}
    counts = Counter[str]()
    for value in sorted(spellings, key=lambda value: (-spellings[value], value)):
        counts[usual.setdefault(value.lower(), value)] += spellings[value]
    rows = counts.total()
    is_unique = rows >= _LEAST_ROWS_FOR_AN_ID and len(counts) > 0.9 * rows
    # An id may repeat, as in a row for each customer and month. Then its name gives it away.
    has_many = len(counts) > max(ranges.MOST_PLAIN_NUMBERS, rows / _MOST_ROWS_PER_ID)
    if may_be_id and (is_unique or (has_many and _ID_NAME.search(name))):
        raise InputError(
            f"Column {name!r} looks like an id: it has {len(counts):,} different values in"
            f" {rows:,} rows.\nLeave it out, or name it in categorical= if it is none."
        )
    values = sorted(counts)
    if all(map(_WHOLE.fullmatch, values)):
        values.sort(key=int)
    return Attribute(name, "text", values), np.array([counts[value] for value in values], np.int64)


def describe_numbers(name: str, tally: Tally, edges: Sequence[float] | None) -> Attribute:
    """The attribute, cut at these edges, or else at chosen ones if it has many values."""
    if edges is None and len(tally.smallest) <= ranges.MOST_PLAIN_NUMBERS:
        if tally.are_whole and np.abs(tally.smallest).max(initial=0) >= 2**53:
            raise InputError(
                f"Column {name!r} holds numbers that are too long to be told apart.\n"
                "If they are codes, name it in categorical=."
            )
        points = tally.smallest.tolist()
        return Attribute(name, "numbers", [ranges.spell(point) for point in points], points)
    if edges is None:
        if tally.are_whole and (_ID_NAME.search(name) or _is_serial(tally)):
            raise InputError(
                f"Column {name!r} looks like an id, and ranges of ids mean nothing.\nLeave it out,"
                " or name it in categorical= to use each value, or set its edges with bins=."
            )
        edges = ranges.choose_edges(tally.numbers, tally.counts) or [float(tally.smallest[-1])]
    return Attribute(name, "ranges", ranges.name_ranges(edges), edges)


def _is_serial(tally: Tally) -> bool:
    """Whether whole numbers fill most of their span, and yet show no repeats."""
    rows, numbers = int(tally.counts.sum()), tally.numbers
    if rows < _LEAST_ROWS_FOR_AN_ID or len(numbers) < 2 or numbers[-1] - numbers[0] > 2 * rows:
        return False
    gaps = np.diff(numbers)
    room = np.maximum(np.append(gaps, gaps[-1]), np.append(gaps[0], gaps))
    # A number of the tally stands for several only where they are too long for its digits.
    return bool((tally.counts <= np.where(np.abs(numbers) < 1e5, 1, room + 1)).all())
