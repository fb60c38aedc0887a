"""Column statistics: the values that each column has, merged from a summary of every block."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orework.actions.dataset import binning
from orework.actions.dataset.attributes import Attribute
from orework.actions.dataset.cells import Cells, Text, too_many_values
from orework.errors import InputError
from orework.kernels.arrays import Floats, Ints
from orework.kernels.encoding import count_codes
from orework.tables.levels import MOST_LEVELS

_LEAST_ROWS_FOR_AN_ID = 50
_MOST_ROWS_PER_ID = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])id$)|[a-z](Id|ID)$")
_WHOLE = re.compile(r"[-+]?[0-9]{1,30}")


class Histogram(NamedTuple):
    """A column of numbers: its smallest few as they are, and the counts of all, rounded.

    The ranges of rules come from those, and the bins that regressions see from the `sketch`.
    """

    smallest: Floats
    numbers: Floats
    counts: Ints
    are_whole: bool
    sketch: binning.Sketch


Statistics = Counter[str] | Histogram


def summarize(cells: Cells) -> Statistics:
    """The statistics of one block's cells."""
    if cells.codes is None:
        numbers, counts = np.unique(cells.values, return_counts=True)
    else:
        counts = np.zeros(len(cells.values), np.int64)
        count_codes(cells.codes, counts)  # type: ignore[arg-type]
        if isinstance(cells, Text):
            frequencies = Counter[str]()
            for value, count in zip(cells.values, counts.tolist(), strict=True):
                if value is not None and count:
                    frequencies[value] += count
            return frequencies
        numbers = cells.values
    is_known = ~np.isnan(numbers) & (counts > 0)
    numbers, counts = numbers[is_known], counts[is_known]
    return Histogram(
        numbers[: binning.MOST_PLAIN_NUMBERS + 1].copy(),
        *binning.coarsen(numbers, counts),
        bool((numbers == np.floor(numbers)).all()),
        binning.Sketch.of(numbers, counts),
    )


def merge(name: str, parts: Sequence[Statistics]) -> Statistics:
    """The statistics of several blocks' cells in one column."""
    if len(parts) == 1:
        return parts[0]
    if histograms := [part for part in parts if isinstance(part, Histogram)]:
        smallest, numbers, counts, are_whole, sketches = zip(*histograms, strict=True)
        return Histogram(
            np.unique(np.concatenate(smallest))[: binning.MOST_PLAIN_NUMBERS + 1],
            *binning.add_up(np.concatenate(numbers), np.concatenate(counts)),
            all(are_whole),
            binning.Sketch.merge(sketches),
        )
    frequencies = Counter[str]()
    for part in parts:
        frequencies.update(part)  # type: ignore[arg-type]
    if len(frequencies) > MOST_LEVELS:
        raise too_many_values(name)
    return frequencies


def describe_text(
    name: str, frequencies: Counter[str], *, may_be_id: bool
) -> tuple[Attribute, Ints]:
    """The attribute and each value's count. A value takes its commonest use of capitals."""
    usual: dict[str, str] = {}
    counts = Counter[str]()
    for value in sorted(frequencies, key=lambda value: (-frequencies[value], value)):
        counts[usual.setdefault(value.lower(), value)] += frequencies[value]
    rows = counts.total()
    is_unique = rows >= _LEAST_ROWS_FOR_AN_ID and len(counts) > 0.9 * rows
    # An id may repeat, as in a row for each customer and month. Then its name gives it away.
    has_many = len(counts) > max(binning.MOST_PLAIN_NUMBERS, rows / _MOST_ROWS_PER_ID)
    if may_be_id and (is_unique or (has_many and _ID_NAME.search(name))):
        raise InputError(
            f"Column {name!r} looks like an id: it has {len(counts):,} different values in"
            f" {rows:,} rows.\nLeave it out, or name it in categorical= if it is none."
        )
    values = sorted(counts)
    if all(map(_WHOLE.fullmatch, values)):
        values.sort(key=int)
    return Attribute(name, "text", values), np.array([counts[value] for value in values], np.int64)


def describe_numbers(name: str, histogram: Histogram, edges: Sequence[float] | None) -> Attribute:
    """The attribute, cut at these edges, or else at chosen ones if it has many values."""
    if edges is None and len(histogram.smallest) <= binning.MOST_PLAIN_NUMBERS:
        if histogram.are_whole and np.abs(histogram.smallest).max(initial=0) >= 2**53:
            raise InputError(
                f"Column {name!r} holds numbers that are too long to be told apart.\n"
                "If they are codes, name it in categorical=."
            )
        points = histogram.smallest.tolist()
        return Attribute(
            name, "numbers", [binning.format_number(point) for point in points], points
        )
    if edges is None:
        if histogram.are_whole and (_ID_NAME.search(name) or _is_serial(histogram)):
            raise InputError(
                f"Column {name!r} looks like an id, and ranges of ids mean nothing.\nLeave it out,"
                " or name it in categorical= to use each value, or set its edges with bins=."
            )
        edges = binning.choose_edges(histogram.numbers, histogram.counts) or [
            float(histogram.smallest[-1])
        ]
    grid = binning.choose_grid(histogram.sketch, edges)
    return Attribute(name, "ranges", binning.name_ranges(edges), edges, grid=grid)


def _is_serial(histogram: Histogram) -> bool:
    """Whether whole numbers fill most of their span, and yet show no repeats."""
    rows, numbers = int(histogram.counts.sum()), histogram.numbers
    if rows < _LEAST_ROWS_FOR_AN_ID or len(numbers) < 2 or numbers[-1] - numbers[0] > 2 * rows:
        return False
    gaps = np.diff(numbers)
    spacing = np.maximum(np.append(gaps, gaps[-1]), np.append(gaps[0], gaps))
    # A number of the histogram stands for several only where they are too long for its digits.
    return bool((histogram.counts <= np.where(np.abs(numbers) < 1e5, 1, spacing + 1)).all())
