"""Chooses the features to adjust for, by forward double selection.

Every column is in from the start. Interactions, and jumps in a column of numbers, are added while
the residuals of the outcome or of a flexible column show them. Looking at both matters: a feature
that shows only faintly in the outcome still biases the effect if it drives who gets the change
(Belloni, Chernozhukov and Hansen, 2014).
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from orework import memory, progress
from orework.actions.algorithm.adjustment.bases import MOST_LEVELS, Sample
from orework.actions.algorithm.adjustment.regression import Regression
from orework.actions.kernels.design import Singles, add_products, sum_by_cell
from orework.actions.kernels.vectors import FLOATS
from orework.actions.model.design import Basis, Factor
from orework.engine import Threads
from orework.kernels.arrays import Floats, Ints, Shorts, offsets_of

_ROUNDS, _INTERACTIONS_PER_ROUND, _STEPS_PER_ROUND = 8, 4, 4
# As a normal deviate. Thousands of candidates are tested.
_SIGNIFICANT = 4.5
# A feature is left out if it could move an effect by less than this many standard errors.
_NEGLIGIBLE_BIAS = 0.25
_LEAST_VALUES_PER_COLUMN, _LEAST_ROWS_PER_VALUE = 2, 20
_MOST_CELLS, _LEAST_ROWS_PER_CELL = 512, 20
# With more triples of columns than this, only those are tried that extend a chosen pair.
_MOST_TRIPLES = 120
_BINS, _INTERACTION_KNOTS, _WINDOWS = 4, 5, 24
_ROWS_PER_TASK = 4_000_000

Columns = tuple[int, ...]


class Residuals(NamedTuple):
    """The residuals of the outcome, and then of some values of flexible columns.

    Attributes:
        amounts: For each row, its weight, and then its weighted residuals, each of variance 1.
        columns: The column of each residual.
    """

    amounts: Singles
    columns: Ints


class Selection:
    """The factors so far, for some of a sample's columns.

    Attributes:
        interactions: The sets of columns whose product is a factor.
        steps: For each column of numbers, the codes at which its splines may jump.
    """

    def __init__(self, sample: Sample, columns: Sequence[int], row_count: int) -> None:
        self.sample, self.columns, self.row_count = sample, columns, row_count
        self.interactions: list[Columns] = []
        self.steps: defaultdict[int, set[int]] = defaultdict(set)
        self.flexible = [column for column in columns if sample.attributes[column].is_flexible]
        self._values = self._common_values()
        self._coarse = {
            column: sample.bins(column, _BINS)
            if sample.is_numeric(column)
            else sample.levels(column)
            for column in columns
        }

    def fit(self, threads: Threads) -> Regression:
        """The regression, once nothing more is worth adding."""
        regression = Regression(self._factors(), self.sample)
        for _ in range(_ROUNDS):
            if not self.grow(self._residuals(regression), threads):
                break
            regression = Regression(self._factors(), self.sample)
        return regression

    def grow(self, residuals: Residuals, threads: Threads) -> bool:
        """Add the features that these residuals call for. Returns whether there were any."""
        progress.stop_if_cancelled()
        # A missing step shows in its column's interactions too, so those wait for a round.
        stepped = self._add_steps(residuals)
        return self._add_interactions(residuals, stepped, threads) or bool(stepped)

    def main_effect(self, column: int) -> Basis:
        """A spline with more knots for more rows, or the column's values."""
        if self.sample.is_numeric(column):
            knots = round(min(max(self.row_count ** (1 / 3) / 1.6, 2), 33))
            return self.sample.spline(column, knots, self.steps[column])
        if self.sample.attributes[column].code_count > MOST_LEVELS:
            return self.sample.levels(column)
        return self.sample.values(column)

    def interaction(self, columns: Columns) -> Factor:
        """The product of these columns."""
        return tuple(
            self.sample.spline(column, _INTERACTION_KNOTS, self.steps[column])
            if self.sample.is_numeric(column)
            else self._coarse[column]
            for column in columns
        )

    def absorbed(self) -> list[int]:
        """The columns that have too many values for a feature each."""
        return [
            column
            for column in self.columns
            if column not in self.flexible and not self.sample.is_numeric(column)
            if self.sample.attributes[column].code_count > MOST_LEVELS
        ]

    def _factors(self) -> list[Factor]:
        """The values of each flexible column, and then all other factors."""
        sample, absorbed = self.sample, self.absorbed()
        bases = [sample.values(column) for column in self.flexible]
        for column in self.columns:
            if column in absorbed:
                bases.append(sample.mean_of(column, sample.is_desired))
                for other, values in self._values.items():
                    places = sample.values(other).features[sample.rows.codes[other]]
                    bases += [sample.mean_of(column, places == value) for value in values]
            elif sample.is_numeric(column) or column not in self.flexible:
                bases.append(self.main_effect(column))
        return [(basis,) for basis in bases] + list(map(self.interaction, self.interactions))

    def _common_values(self) -> dict[int, Ints]:
        """Each flexible column's commonest values but the first, which follows from the others."""
        ranked = {}
        for column in self.flexible:
            counts = np.bincount(self.sample.values(column).features, self.sample.counts[column])
            common = np.argsort(-counts, kind="stable")[1:]
            ranked[column] = common[counts[common] >= _LEAST_ROWS_PER_VALUE]
        # As many are taken as fill the vectors of residuals that the least number would need.
        lengths, most = np.array(list(map(len, ranked.values()))), _LEAST_VALUES_PER_COLUMN
        room = (np.minimum(lengths, most).sum() + 1) // FLOATS * FLOATS + FLOATS - 2
        while most < FLOATS and np.minimum(lengths, most + 1).sum() <= room:
            most += 1
        return {column: values[:most] for column, values in ranked.items()}

    def _residuals(self, regression: Regression) -> Residuals:
        """Those of the outcome given all columns, and of a flexible column given the others."""
        count, means = len(regression.precision), regression.means
        groups = [np.array([regression.desired])]
        groups += [regression.firsts[at] + self._values[c] for at, c in enumerate(self.flexible)]
        columns = np.repeat([-1, *self.flexible], list(map(len, groups)))
        targets = np.concatenate(groups)
        covariances = regression.covariance[:, targets]
        slopes = regression.precision @ covariances
        for column in self.flexible:
            own, features = columns == column, regression.features_of(regression.reading(column))
            slopes[:, own] = regression.without(features, slopes[:, own])
        weights = np.vstack([-slopes, np.zeros((len(means) - count, len(targets)))])
        weights[targets, np.arange(len(targets))] += 1
        # The outcome's features add up to 1 in each row, so they can carry a constant.
        weights[count:] -= means @ weights
        variances = means[targets] * (1 - means[targets]) - (slopes * covariances).sum(axis=0)
        padded = _zeros(len(means), (len(targets) // FLOATS + 1) * FLOATS)
        padded[count:, 0] = 1
        padded[:, 1 : 1 + len(targets)] = weights / np.sqrt(np.maximum(variances, 1e-3))
        amounts = _zeros(len(self.sample.weights), padded.shape[1])
        add_products(regression.design, self.sample.weights, padded, amounts)
        return Residuals(amounts, columns)

    def _add_interactions(self, residuals: Residuals, waiting: set[int], threads: Threads) -> bool:
        """Add those whose cells explain most of a residual. Returns whether there were any."""
        if not (candidates := list(filter(waiting.isdisjoint, self._candidates()))):
            return False
        codes, sizes = self._encode({at: self._coarse[at] for at in self.columns})
        triples = np.array([(*each, -1)[:3] for each in candidates])

        def test(part: slice) -> Floats:
            sums, starts = _cross_tables(codes, sizes, triples[part], residuals)
            squares = np.add.reduceat(sums[:, 1:] ** 2 / np.maximum(sums[:, :1], 1), starts)
            cells = np.add.reduceat(sums[:, 0] > 0, starts, dtype=np.int64)
            squares[:, 1:][(triples[part, :, None] == residuals.columns[1:]).any(axis=1)] = 0
            return self._gains(squares, cells - 1)

        most = _ROWS_PER_TASK // codes.shape[1] + 1
        gains = np.vstack(
            threads.map(test, threads.slices(len(triples), least=most // 8 + 1, most=most))
        )
        # Other columns can stand in for the best pair, so each residual names only one.
        best = gains.argmax(axis=0)[np.argsort(-gains.max(axis=0), kind="stable")]
        chosen = [
            candidates[at] for at in dict.fromkeys(best[: np.count_nonzero(gains.max(axis=0))])
        ]
        simplest = [each for each in chosen if not any(set(part) < set(each) for part in chosen)]
        self.interactions += simplest[:_INTERACTIONS_PER_ROUND]
        return bool(chosen)

    def _candidates(self) -> list[Columns]:
        pairs = list(combinations(self.columns, 2))
        if math.comb(len(self.columns), 3) <= _MOST_TRIPLES:
            triples: list[Columns] = list(combinations(self.columns, 3))
        else:
            grown = ({*pair, column} for pair in self.interactions for column in self.columns)
            triples = sorted({tuple(sorted(each)) for each in grown if len(each) == 3})
        held = {part for each in self.interactions for part in (each, *combinations(each, 2))}
        most = min(_MOST_CELLS, self.sample.size // _LEAST_ROWS_PER_CELL)
        return [
            each
            for each in [*pairs, *triples]
            if each not in held and math.prod(self._coarse[at].size for at in each) <= most
        ]

    def _add_steps(self, residuals: Residuals) -> set[int]:
        """Let splines jump where a residual does. Returns the columns that have new steps."""
        known = {column: len(self.steps[column]) for column in self.columns}
        for columns in [*((column,) for column in self.columns), *self.interactions]:
            for column in filter(self.sample.is_numeric, columns):
                gains = self._step_gains(column, [at for at in columns if at != column], residuals)
                reach = 2 * (len(gains) // _WINDOWS) + 1
                for _ in range(_STEPS_PER_ROUND):
                    if gains[best := int(gains.argmax())] > 0:
                        self.steps[column].add(best + 1)
                        gains[max(best - reach, 0) : best + reach] = 0
        return {column for column, count in known.items() if len(self.steps[column]) > count}

    def _step_gains(self, column: int, others: list[int], residuals: Residuals) -> Floats:
        """For each edge of the grid, how the rows just below it differ from those just above."""
        count = self.sample.attributes[column].code_count
        fine = Basis(column, count, np.arange(count, dtype=np.uint16))
        codes, sizes = self._encode(dict(enumerate([fine, *(self._coarse[at] for at in others)])))
        triple = np.array([[*range(len(others) + 1), -1, -1][:3]])
        sums, _ = _cross_tables(codes, sizes, triple, residuals)
        totals = sums.reshape(count, -1, sums.shape[1])[:-1].cumsum(axis=0)
        totals = np.concatenate([np.zeros_like(totals[:1]), totals])
        edges, window = np.arange(1, count - 1), count // _WINDOWS + 1
        below = totals[edges] - totals[np.maximum(edges - window, 0)]
        above = totals[np.minimum(edges + window, count - 1)] - totals[edges]
        left, right = below[:, :, :1], above[:, :, :1]
        contrasts = (above[:, :, 1:] * left - below[:, :, 1:] * right) ** 2
        squares = (contrasts / np.maximum(left * right * (left + right), 1)).sum(axis=1)
        squares[:, np.isin(residuals.columns, [column, *others])] = 0
        gains: Floats = self._gains(squares, np.count_nonzero(left * right, axis=(1, 2))).max(1)
        return gains

    def _gains(self, squares: Floats, freedom: Ints) -> Floats:
        """How far each chi-square exceeds chance, or 0 if it is not worth a feature."""
        degrees = np.maximum(freedom, 1)[:, None]
        spread = 2 / (9 * degrees)  # Wilson and Hilferty's approximation.
        is_worthy = squares > degrees * (1 - spread + _SIGNIFICANT * np.sqrt(spread)) ** 3
        if squares.shape[1] > 1:
            # An omitted feature shifts an effect by its deviates for the outcome and the change,
            # over the root of the rows. Both deviates grow with rows that are not in the sample.
            deviates = np.maximum(squares - degrees - np.sqrt(2 * degrees), 0) + 1
            products = deviates[:, :1] * deviates[:, 1:] * self.row_count / self.sample.size**2
            is_biasing = products > _NEGLIGIBLE_BIAS**2
            is_worthy &= np.column_stack([is_biasing.any(axis=1), is_biasing])
        # Of two candidates that explain as much, the one with fewer cells wins.
        return np.where(is_worthy, np.maximum(squares - 2 * degrees, 1), 0)

    def _encode(self, bases: dict[int, Basis]) -> tuple[Shorts, Ints]:
        """Each basis's feature for each row, at its key, and last a column of one value."""
        codes = np.zeros((max(bases) + 2, len(self.sample.weights)), np.uint16)
        sizes = np.ones(len(codes), np.int64)
        for at, (column, size, features, _) in bases.items():
            codes[at], sizes[at] = features.take(self.sample.rows.codes[column]), size
        return codes, sizes


def _cross_tables(
    codes: Shorts, sizes: Ints, triples: Ints, residuals: Residuals
) -> tuple[Floats, Ints]:
    """The weight and the residuals in each cell, and where each triple's cells start."""
    starts = offsets_of(sizes[triples].prod(axis=1))
    sums = _zeros(starts[-1], residuals.amounts.shape[1])
    sum_by_cell(codes, sizes, triples, residuals.amounts, sums)
    return sums[:, : 1 + len(residuals.columns)].astype(np.float64), starts[:-1]


def _zeros(rows: int, width: int) -> Singles:
    """A matrix in which no vector straddles two cache lines."""
    matrix = memory.empty(rows * width, np.float32).reshape(rows, width)
    matrix.fill(0)
    return matrix
