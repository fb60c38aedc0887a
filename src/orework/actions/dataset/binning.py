"""Cuts a column of numbers into ranges with round edges and readable names."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Array, Floats, Ints

RANGE_COUNT = 4
# A column with no more distinct numbers than this is left as it is.
MOST_PLAIN_NUMBERS = 12
# Numbers are counted to this many digits, so that the histogram does not grow with the rows.
_DIGITS = 5
# How much of the rows an edge may pass over for the sake of being round.
_SLACK = 0.025
_GRID_BINS = 1024
# This is more than a float has signs and exponents, so only bits of the mantissa are ever dropped.
_SKETCH_SIZE = 8192


class Sketch(NamedTuple):
    """A histogram of bounded size, whose numbers have lost no more of their last bits than needed.

    A fixed number of digits would not tell apart large numbers that lie close together, such as
    dates written as 20240131. Sketches merge to the same one for any division into blocks.
    """

    numbers: Floats
    counts: Ints
    dropped_bits: int

    @classmethod
    def of(cls, numbers: Floats, counts: Ints, dropped_bits: int = 0) -> "Sketch":
        """From distinct, ascending numbers, which lose at least so many bits."""
        bits = numbers.view(np.uint64)
        if len(bits) > _SKETCH_SIZE:
            gap = np.partition(bits[1:] ^ bits[:-1], -_SKETCH_SIZE)[-_SKETCH_SIZE]
            dropped_bits = max(dropped_bits, int(gap).bit_length())
        numbers = (bits >> dropped_bits << dropped_bits).view(np.float64)
        firsts = np.flatnonzero(np.diff(numbers, prepend=-np.inf))
        return cls(numbers[firsts], np.add.reduceat(counts, firsts), dropped_bits)

    @classmethod
    def merge(cls, parts: Sequence["Sketch"]) -> "Sketch":
        """The sketch of all that these were made from."""
        numbers, counts, dropped_bits = zip(*parts, strict=True)
        return cls.of(*add_up(np.concatenate(numbers), np.concatenate(counts)), max(dropped_bits))


def format_number(number: float) -> str:
    """A number as a person writes it.

    Examples:
        >>> format_number(12.0), format_number(0.25), format_number(3e6)
        ('12', '0.25', '3000000')
    """
    return np.format_float_positional(number + 0.0, trim="-")


def name_ranges(edges: Sequence[float]) -> list[str]:
    """The names of the ranges that one or more edges make. An edge belongs to the range above.

    Examples:
        >>> name_ranges([12, 24.5])
        ['under 12', '12 to under 24.5', '24.5 or more']
    """
    words = [format_number(edge) for edge in edges]
    between = [f"{low} to under {high}" for low, high in pairwise(words)]
    return [f"under {words[0]}", *between, f"{words[-1]} or more"]


def coarsen(numbers: Floats, counts: Ints) -> tuple[Floats, Ints]:
    """A histogram of distinct, ascending numbers, with each rounded to a few digits."""
    sizes = np.log10(np.abs(numbers), out=np.zeros(len(numbers)), where=numbers != 0)
    scale = 10.0 ** np.clip(_DIGITS - 1 - np.floor(sizes), -300, 300)
    return add_up(np.round(numbers * scale) / scale, counts)


def add_up(numbers: Array, counts: Ints) -> tuple[Floats, Ints]:
    """A histogram with each number once, in ascending order."""
    distinct, places = np.unique(numbers, return_inverse=True)
    return distinct, np.bincount(places, counts, len(distinct)).astype(np.int64)


def choose_edges(numbers: Floats, counts: Ints) -> list[float]:
    """Round edges that cut a histogram into ranges of about equal counts. No range is empty."""
    below = np.append(0, np.cumsum(counts)) / counts.sum()
    edges: list[float] = []
    start = 0
    # Each range takes its share of what is left, so a very common value leaves ranges for the rest.
    for left in range(RANGE_COUNT, 1, -1):
        if start + 1 >= len(numbers):
            break
        goal = below[start] + (1 - below[start]) / left
        cut = start + 1 + int(np.argmin(np.abs(below[start + 1 : -1] - goal)))
        slack = _SLACK * (1 - below[start])
        for edge in _roundings(float(numbers[cut])):
            place = int(np.searchsorted(numbers, edge))
            if start < place < len(numbers) and abs(below[place] - below[cut]) <= slack:
                edges.append(edge)
                start = place
                break
    return edges


def choose_grid(sketch: Sketch, edges: Sequence[float]) -> list[float]:
    """These edges, and so many more that the numbers in one bin are all but equal."""
    numbers, counts, _ = sketch
    between = numbers[:-1] / 2 + numbers[1:] / 2
    if len(between) > _GRID_BINS:
        bins = np.cumsum(counts[:-1]) * _GRID_BINS // counts.sum()
        between = between[np.diff(bins, prepend=0) > 0]
    # An edge that parts the same two numbers as one of the given would only make an empty bin.
    is_new = ~np.isin(np.searchsorted(numbers, between), np.searchsorted(numbers, edges))
    return list(map(float, np.union1d(between[is_new], edges)))


def _roundings(number: float) -> list[float]:
    """The number to ever more digits, and at last as it is."""
    return [*(float(f"{number:.{digits}g}") for digits in range(1, _DIGITS + 1)), number]
