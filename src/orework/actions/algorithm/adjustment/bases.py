"""The features that stand for each column: one for each value, or a linear spline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orework.actions.dataset.attributes import Attribute
from orework.actions.dataset.rows import Rows
from orework.actions.kernels.design import add_by_code
from orework.actions.model.design import Basis
from orework.kernels.arrays import Flags, Floats, Ints

# With more values than this, a feature for each would make the regression too slow.
MOST_LEVELS = 600
_COARSE_BINS, _RARE_ROWS, _MOST_POOLED = 4, 200, 0.15


@dataclass(frozen=True)
class Sample:
    """The rows that the regressions are fitted on. The last attribute is the outcome."""

    rows: Rows
    attributes: Sequence[Attribute]

    @cached_property
    def weights(self) -> Floats:
        return self.rows.weights.astype(np.float64)

    @cached_property
    def size(self) -> int:
        return int(self.rows.weights.sum())

    @cached_property
    def counts(self) -> list[Floats]:
        """For each column, the number of rows with each code."""
        return [self.totals(column, self.weights) for column in range(len(self.attributes))]

    @property
    def is_desired(self) -> Flags:
        is_desired: Flags = self.rows.codes[-1] == 1
        return is_desired

    def totals(self, column: int, amounts: Floats) -> Floats:
        """The sum of the rows' amounts for each code of a column."""
        totals = np.zeros(self.attributes[column].code_count)
        add_by_code(self.rows.codes[column], amounts, totals)
        return totals

    def columns_but(self, leaks: Sequence[int]) -> list[int]:
        """The columns to hold equal."""
        return [column for column in range(len(self.attributes) - 1) if column not in leaks]

    def is_numeric(self, column: int) -> bool:
        return self.attributes[column].kind == "ranges"

    def values(self, column: int) -> Basis:
        """A feature for each value or range that rules test, and one for a missing cell."""
        attribute = self.attributes[column]
        return Basis(column, len(attribute.values) + 1, attribute.places_of_codes)

    def levels(self, column: int, least: int = 1) -> Basis:
        """A feature for each of the commonest values with so many rows, and one for the rest."""
        counts = self.counts[column]
        size = min(
            int(min(np.count_nonzero(counts >= least) + 1, np.count_nonzero(counts))), MOST_LEVELS
        )
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        return Basis(column, size, np.minimum(ranks, size - 1).astype(np.uint16))

    def coarse(self, column: int) -> Basis:
        """Few features, to cross with others: ranges, or the values with the rare ones pooled."""
        if self.is_numeric(column):
            return self.bins(column, _COARSE_BINS)
        counts, least = self.counts[column], min(self.size // 100, _RARE_ROWS)
        is_tail = counts[counts < least].sum() <= _MOST_POOLED * self.size
        return self.levels(column, least if is_tail else 1)

    def mean_of(self, column: int, is_met: Flags) -> Basis:
        """For each value, the share of its rows that meet a test (Mundlak's device)."""
        hits, counts = self.totals(column, self.weights * is_met), self.counts[column]
        shares = np.where(counts > 0, hits / np.maximum(counts, 1), hits.sum() / self.size)
        return Basis(column, 2, np.zeros(len(counts), np.uint16), shares.astype(np.float32))

    def bins(self, column: int, count: int) -> Basis:
        """Up to so many ranges of about equal size, and one for a missing cell."""
        edges = np.unique(self._quantiles(column, np.arange(1, count) / count)) + 1
        codes = np.arange(self.attributes[column].code_count)
        bins = np.searchsorted(np.append(edges[edges < codes[-1]], codes[-1]), codes, "right")
        return Basis(column, int(bins[-1]) + 1, bins.astype(np.uint16))

    def spline(self, column: int, count: int, steps: Iterable[int]) -> Basis:
        """Hat functions at about so many quantiles, which may also jump at these codes."""
        edges = np.array(self.attributes[column].grid)
        # Knots lie closer in the tails, where the quantiles are far apart.
        even = np.linspace(0, 1, count)[1:-1]
        shares = even - np.sin(2 * np.pi * even) / 9
        jumps = [code for step in steps for code in (step - 1, step)]
        knots = np.unique([0, len(edges), *self._quantiles(column, shares), *jumps])
        places = _positions(edges)
        spots = np.interp(places, places[knots], np.arange(len(knots)))
        # A missing cell lies all the way at one more knot.
        features = np.minimum(np.append(spots, len(knots)).astype(np.uint16), len(knots) - 1)
        fractions = np.append(spots, len(knots)) - features
        return Basis(column, len(knots) + 1, features, fractions.astype(np.float32))

    def _quantiles(self, column: int, shares: Floats) -> Ints:
        below = np.cumsum(self.counts[column][:-1])
        codes: Ints = np.searchsorted(below, shares * below[-1])
        return codes


def _positions(edges: Floats) -> Floats:
    """Where each bin lies, on a scale that is linear for the bulk and logarithmic for a tail."""
    gap = (edges[-1] - edges[0]) / len(edges) or 1
    bounds = np.concatenate([[edges[0] - gap], edges, [edges[-1] + gap]])
    middles = (bounds[1:] + bounds[:-1]) / 2
    low, middle, high = middles[np.array([1, 2, 3]) * len(middles) // 4]
    positions: Floats = np.arcsinh((middles - middle) / (3 * (high - low)))
    return positions
