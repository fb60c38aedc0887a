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

import numpy as np

from orework import memory, progress
from orework.actions.algorithm.adjustment.bases import MOST_LEVELS, Sample
from orework.actions.algorithm.adjustment.regression import Regression
from orework.actions.algorithm.adjustment.screening import OUTCOME, Residuals
from orework.actions.kernels.design import add_products
from orework.actions.kernels.vectors import FLOATS
from orework.actions.model.design import Basis, Factor
from orework.engine import Threads
from orework.kernels.arrays import Ints

_ROUNDS, _INTERACTIONS_PER_ROUND = 8, 6
_LEAST_VALUES_PER_COLUMN, _LEAST_ROWS_PER_VALUE = 2, 20
_MOST_CELLS, _LEAST_ROWS_PER_CELL = 512, 20
# With more triples of columns than this, only those are tried that extend a chosen pair.
_MOST_TRIPLES = 120
_INTERACTION_KNOTS = 5

Columns = tuple[int, ...]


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
        self._coarse = {column: sample.coarse(column) for column in columns}

    def fit(self, threads: Threads) -> Regression:
        """The regression, once nothing more is worth adding."""
        regression = Regression(self._factors(), self.sample, threads)
        for _ in range(_ROUNDS):
            if not self.grow(self._residuals(regression), threads):
                break
            regression = Regression(self._factors(), self.sample, threads, regression)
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
            knots = round(min(max(self.row_count ** (1 / 3) / 1.2, 2), 40))
            return self.sample.spline(column, knots, self.steps[column])
        if self.sample.attributes[column].code_count > MOST_LEVELS:
            return self.sample.levels(column)
        return self.sample.values(column)

    def interaction(self, columns: Columns) -> Factor:
        """The product of these columns, or each value of a single column of numbers."""
        if len(columns) == 1:
            return (self.sample.levels(columns[0]),)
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
        count, means = regression.firsts[-1], regression.means
        groups = {OUTCOME: np.array([regression.desired])}
        groups |= {c: regression.firsts[at] + self._values[c] for at, c in enumerate(self.flexible)}
        columns = np.repeat(list(groups), list(map(len, groups.values())))
        targets = np.concatenate(list(groups.values()))
        reads = {OUTCOME: np.zeros_like(regression.reads[0])} | dict(enumerate(regression.reads))
        problems = [(regression.covariances(own), reads[at]) for at, own in groups.items()]
        slopes = np.vstack(regression.solve(problems))
        weights = np.vstack([-slopes.T, np.zeros((len(means) - count, len(targets)))])
        weights[targets, np.arange(len(targets))] += 1
        # The outcome's features add up to 1 in each row, so they can carry a constant.
        weights[count:] -= means @ weights
        variances = means[targets] * (1 - means[targets])
        variances -= regression.explained(slopes, np.hstack([own for own, _ in problems]))
        padded = memory.full((len(means), (len(targets) // FLOATS + 1) * FLOATS), 0, np.float32)
        padded[count:, 0] = 1
        padded[:, 1 : 1 + len(targets)] = weights / np.sqrt(np.maximum(variances, 1e-3))
        amounts = memory.full((len(self.sample.weights), padded.shape[1]), 0, np.float32)
        add_products(regression.design, self.sample.weights, padded, amounts)
        return Residuals(self.sample, self.row_count, amounts, columns)

    def _add_interactions(self, residuals: Residuals, waiting: set[int], threads: Threads) -> bool:
        """Add those whose cells explain most of a residual. Returns whether there were any."""
        if not (candidates := list(filter(waiting.isdisjoint, self._candidates()))):
            return False
        singles: list[Columns] = [each for each in candidates if len(each) == 1]
        bases = [
            *self._coarse.values(),
            *(basis for each in singles for basis in self.interaction(each)),
        ]
        place = {column: at for at, column in enumerate(self.columns)}.__getitem__
        own = {each: (at,) for at, each in enumerate(singles, len(self.columns))}
        triples = np.array(
            [(*(own.get(each) or map(place, each)), -1, -1)[:3] for each in candidates]
        )
        gains = residuals.product_gains(bases, triples, threads)
        # Other columns can stand in for the best pair, so each residual names only one.
        best = gains.argmax(axis=0)[np.argsort(-gains.max(axis=0), kind="stable")]
        named = dict.fromkeys(best[: np.count_nonzero(gains.max(axis=0))])
        chosen = [candidates[at] for at in named]
        simplest = [each for each in chosen if not any(set(part) < set(each) for part in chosen)]
        self.interactions += simplest[:_INTERACTIONS_PER_ROUND]
        return bool(chosen)

    def _candidates(self) -> list[Columns]:
        pairs: list[Columns] = list(combinations(self.columns, 2))
        if math.comb(len(self.columns), 3) <= _MOST_TRIPLES:
            triples: list[Columns] = list(combinations(self.columns, 3))
        else:
            grown = ({*pair, column} for pair in self.interactions for column in self.columns)
            triples = sorted({tuple(sorted(each)) for each in grown if len(each) == 3})
        held = {part for each in self.interactions for part in (each, *combinations(each, 2))}
        most = min(_MOST_CELLS, self.sample.size // _LEAST_ROWS_PER_CELL)
        size_of = {column: basis.size for column, basis in self._coarse.items()}.__getitem__
        sizes = {each: math.prod(map(size_of, each)) for each in pairs + triples}
        # Some amounts, such as prices, matter one by one and in no order.
        for column in filter(self.sample.is_numeric, self.columns):
            sizes[column,] = self.sample.attributes[column].code_count
        return [each for each, size in sizes.items() if each not in held and size <= most]

    def _add_steps(self, residuals: Residuals) -> set[int]:
        """Let splines jump where a residual does. Returns the columns that have new steps."""
        known = {column: len(self.steps[column]) for column in self.columns}
        for columns in dict.fromkeys([*combinations(self.columns, 1), *self.interactions]):
            for column in filter(self.sample.is_numeric, columns):
                within = [self._coarse[at] for at in columns if at != column]
                self.steps[column].update(residuals.steps(column, within))
        return {column for column, count in known.items() if len(self.steps[column]) > count}
