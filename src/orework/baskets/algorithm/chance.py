"""Tests rules against chance, given that a large basket is likely to hold anything.

The null model is the Rasch model, also known as the bipartite configuration model: the odds that a
basket holds an item are a factor for the item times one for the basket's size, and both are fitted
to give the observed counts and sizes. The p-values are corrected for every rule that the items
could form, and each size of rule gets its own part of the significance level.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from orework.baskets.algorithm.measures import SIDES, counts_of, fill, totals_of
from orework.baskets.dataset.codebook import Codebook
from orework.baskets.dataset.statistics import SizeHistogram, Statistics
from orework.baskets.kernels import chance as kernels
from orework.baskets.kernels.chance import NullModel
from orework.baskets.kernels.measures import Counts
from orework.engine import Threads
from orework.kernels.arrays import Array, Csr, Flags, Floats, Ints
from orework.tables import lists

# The most probability that data without any pattern gives even one rule.
SIGNIFICANCE = 0.05
# With millions of baskets, the least flaw of the model would be significant.
LEAST_ODDS_RATIO = 1.25

_CLASSES_PER_DOUBLING = 2
_FITTING_STEPS = 50


@dataclass(frozen=True)
class Chance:
    """What chance gives in some baskets.

    Attributes:
        model: The fitted null model. It knows one more code, which no basket holds.
        group_sizes: The baskets of each group.
        item_counts: The number of items in each group that can start a rule, and that can end one.
        is_sequential: Whether consequents are items of later orders.
        max_consequent: The most items in a consequent.
    """

    model: NullModel
    group_sizes: Ints
    item_counts: Ints
    is_sequential: bool
    max_consequent: int

    @classmethod
    def fit(
        cls, statistics: Statistics, codebook: Codebook, group_sizes: Ints, max_consequent: int = 1
    ) -> "Chance":
        """Fit the model to each group."""
        sides = 2 * codebook.group_of.astype(np.int64) + codebook.is_later
        # Items of one group and side that have the same count have the same factor.
        keys, row_of, items = np.unique(
            sides << 40 | statistics.item_counts, return_inverse=True, return_counts=True
        )
        baskets, sizes = _size_classes(statistics.sizes, codebook.group_count)
        presence = _fit(keys >> 40, keys & (1 << 40) - 1, items, baskets.repeat(2, axis=0), sizes)
        model = NullModel(
            np.append(codebook.group_of, np.uint32(0)),
            np.append(row_of, len(keys)),
            np.vstack([presence, np.zeros(baskets.shape[1])]),
            baskets,
        )
        item_counts = np.bincount(sides, minlength=2 * len(baskets)).reshape(-1, 2)
        return cls(model, group_sizes, item_counts, bool(codebook.is_later.any()), max_consequent)

    def confidences(self, antecedents: Csr, consequents: Csr, threads: Threads) -> Floats:
        """The confidence of each rule under the null model."""

        def expect(first: int, last: int, out: Floats) -> None:
            mass = np.empty(self.model.baskets.shape[1])
            kernels.expect(antecedents, consequents, self.model, first, last, mass, out)

        return fill(expect, antecedents.row_count, threads)

    def may_stand_out(self, pairs: pl.DataFrame, item_counts: Ints, threads: Threads) -> Flags:
        """A quick look at rules of two items, which rules out most and no real one."""
        groups = np.flatnonzero(self.group_sizes)
        fewest_tests = self.tests(groups, np.full_like(groups, 2)).min()
        least = float(least_deviance(SIGNIFICANCE / fewest_tests, int(item_counts.max())))
        supports = item_counts / self.group_sizes.clip(1)[self.model.group_of[:-1]]
        antecedents, consequents = map(lists.to_csr, pairs[SIDES])
        rules = antecedents, consequents, counts_of(pairs)
        marks = np.empty(len(pairs), np.bool_)

        def screen(part: slice) -> None:
            mass = np.empty(self.model.baskets.shape[1])
            kernels.screen(*rules, self.model, supports, least, mass, marks, part.start, part.stop)

        threads.map(screen, threads.slices(len(pairs), least=20_000, most=100_000))
        return marks

    def tests(self, groups: Array, sizes: Array) -> Floats:
        """What to multiply a p-value by, for rules of these groups with so many items in all.

        Each size of rule gets half of the significance that the smaller sizes have left.
        """
        longest = int(sizes.max(initial=0))
        distinct, of_group = np.unique(self.item_counts, axis=0, return_inverse=True)
        table = [
            [self._layer(x[0], x[1], size) for size in range(longest + 1)]
            for x in distinct.tolist()
        ]
        layers: Floats = np.array(table)[of_group[groups], sizes]
        return layers * np.count_nonzero(self.group_sizes)

    def tests_of(self, rules: pl.DataFrame) -> Floats:
        """`tests` for a table of rules."""
        sizes = (rules["antecedent"].list.len() + rules["consequent"].list.len()).to_numpy()
        groups = rules["group"].to_numpy() if "group" in rules else np.zeros_like(sizes)
        return self.tests(groups, sizes)

    def can_tell(self, item_counts: Ints) -> bool:
        """Whether a pair could pass at all: even if c of N baskets agree, p is (c / N) ** c."""
        groups = np.flatnonzero(self.group_sizes)
        most = np.zeros(len(self.group_sizes))
        np.maximum.at(most, self.model.group_of[:-1], item_counts)
        sizes = self.group_sizes[groups]
        hits = np.minimum(most[groups], sizes / math.e)
        best = (hits / sizes) ** hits * self.tests(groups, np.full_like(groups, 2))
        return bool((best <= SIGNIFICANCE).any())

    def judged(
        self, rules: pl.DataFrame, threads: Threads, tests: float | None = None
    ) -> pl.DataFrame:
        """Add the `expected` count, the `strength` of the excess, and the corrected `p_value`."""
        counts, totals = counts_of(rules), totals_of(rules, self.group_sizes)
        modelled = self.confidences(
            lists.to_csr(rules["antecedent"]), lists.to_csr(rules["consequent"]), threads
        )
        # A rule must also beat plain independence, which is all that its lift speaks of.
        shares = np.maximum(modelled, counts.consequent / totals.clip(1))
        expected = shares * counts.antecedent
        if self.is_sequential and "customers" in rules:
            counts = once_for_each(counts, rules["customers"].to_numpy())
        strengths = fill(partial(kernels.deviance, counts, shares), len(rules), threads)
        factors = self.tests_of(rules) if tests is None else tests
        # A share of 1 gives a p-value of 1 at no cost.
        shares[strengths < least_deviance(1 / factors, counts.both)] = 1
        chances = fill(partial(kernels.p_values, counts, totals, shares), len(rules), threads)
        p_values = np.minimum(chances * factors, 1)
        return rules.with_columns(expected=expected, strength=strengths, p_value=p_values)

    def _layer(self, items: int, later_items: int, size: int) -> float:
        if size < 2:
            return 1.0
        rules = math.comb(items, size - 1) * later_items
        if not self.is_sequential:
            splits = range(1, min(self.max_consequent, size - 1) + 1)
            rules = math.comb(items, size) * sum(math.comb(size, taken) for taken in splits)
        return float(min(max(rules, 1) << (size - 1), 10**280))


def stands_out() -> pl.Expr:
    """Whether a judged rule is significant, and far enough from chance to matter."""
    hits, expected, trials = pl.col("count"), pl.col("expected"), pl.col("antecedent_count")
    is_large = hits * (trials - expected) >= LEAST_ODDS_RATIO * expected * (trials - hits)
    return (pl.col("p_value") <= SIGNIFICANCE) & is_large


def least_deviance(p_values: Floats | float, hits: Ints | int) -> Floats:
    """What so low a p-value needs: a binomial tail is above `exp(-deviance / 2) / sqrt(8 hits)`."""
    least: Floats = -2 * np.log(p_values) - np.log(8.0 * np.maximum(hits, 1))
    return least


def once_for_each(counts: Counts, customers: Array) -> Counts:
    """Counts that are scaled down to one hit a customer, as a customer's orders are related."""
    trials = np.rint(counts.antecedent * (customers.clip(1) / counts.both.clip(1)))
    return Counts(customers.copy(), trials.astype(np.int64), counts.consequent)


def _size_classes(sizes: SizeHistogram, group_count: int) -> tuple[Floats, Floats]:
    """Each group's baskets in each class; and for each of its two sides, the items in those."""
    sizes = SizeHistogram(*(column[sizes.size > 0] for column in sizes))
    own, later = (
        (np.log2(size + 1) * _CLASSES_PER_DOUBLING).astype(np.int64) for size in sizes[1:3]
    )
    keys, places = np.unique(sizes.group << 16 | own << 8 | later, return_inverse=True)
    groups = keys >> 16
    classes = np.arange(len(keys)) - np.searchsorted(groups, groups)
    sums = np.zeros((group_count, 3, classes.max(initial=0) + 1))
    for row, weights in enumerate([np.ones_like(sizes.size), sizes.size, sizes.later_size]):
        sums[groups, row, classes] = np.bincount(places, sizes.baskets * weights)
    return sums[:, 0].copy(), sums[:, 1:].reshape(2 * group_count, -1)


def _fit(sides: Ints, counts: Ints, items: Ints, baskets: Floats, sizes: Floats) -> Floats:
    """Each row's presence, by iterative scaling. A row is `items` items of one side and count."""
    used, starts, side_of = np.unique(sides, return_index=True, return_inverse=True)
    baskets, tiny = baskets[sides], np.finfo(np.float64).tiny
    mean_sizes = sizes[used] / baskets[starts].clip(1)
    size_odds = mean_sizes[side_of]
    item_odds = (counts / (baskets * size_odds).sum(axis=1).clip(tiny))[:, None]
    for _ in range(_FITTING_STEPS):
        slots = np.add.reduceat(items[:, None] * item_odds / (1 + item_odds * size_odds), starts)
        size_odds = (mean_sizes / slots.clip(tiny))[side_of]
        room = (baskets * size_odds / (1 + item_odds * size_odds)).sum(axis=1)
        item_odds = (counts / room.clip(tiny))[:, None]
    presence: Floats = 1 - 1 / (1 + item_odds * size_odds)
    return presence
