"""Tests a rule's share in each group against its share in the others, or in the period before."""

import math
from typing import NamedTuple

from orework.baskets.kernels.measures import fisher_tail
from orework.kernels.arrays import Flags, Floats, Ints
from orework.kernels.jit import inlined, kernel


class Samples(NamedTuple):
    """A row for each rule and a column for each group: its hits, in how many trials, by whom."""

    hits: Ints
    trials: Ints
    buyers: Ints


class Differences(NamedTuple):
    """For each of those cells, the two shares, and how clear their difference is."""

    share: Floats
    reference: Floats
    chi_square: Floats
    p_value: Floats


class Design(NamedTuple):
    """What a group is held against: all others, or the one before unless it `is_first` of a series.

    `tests` has for each rule what its p-values are multiplied by.
    """

    is_periodic: bool
    is_first: Flags
    tests: Floats


@kernel
def compare_shares(
    samples: Samples, design: Design, first: int, last: int, out: Differences
) -> None:
    """Fill in rules first..last, with Fisher's two-sided test as twice the smaller tail."""
    for rule in range(first, last):
        all_hits, all_trials = _sum(samples.hits[rule]), _sum(samples.trials[rule])
        all_buyers = _sum(samples.buyers[rule])
        other_hits = other_trials = other_buyers = 0
        # A table with h hits has a probability above `exp(-chi_square) / (4 * h)`.
        least = math.log(design.tests[rule] / (4 * max(all_hits, 1)))
        for group in range(samples.hits.shape[1]):
            hits, trials = samples.hits[rule, group], samples.trials[rule, group]
            buyers = samples.buyers[rule, group]
            if not design.is_periodic:
                other_hits, other_trials = all_hits - hits, all_trials - trials
                other_buyers = all_buyers - buyers
            elif design.is_first[group]:
                other_hits = other_trials = other_buyers = 0
            out.share[rule, group] = hits / trials
            out.reference[rule, group] = other_hits / other_trials
            # One customer's baskets are no independent evidence, so all counts are scaled down.
            scale = min(max(buyers, 1) / max(hits, 1), max(other_buyers, 1) / max(other_hits, 1))
            table = hits, trials - hits, other_hits, other_trials - other_hits
            out.chi_square[rule, group] = scale * _chi_square(*table)
            out.p_value[rule, group] = min(_fisher(table, scale, least) * design.tests[rule], 1.0)
            other_hits, other_trials, other_buyers = hits, trials, buyers


@inlined
def _chi_square(hits: int, misses: int, other_hits: int, other_misses: int) -> float:
    trials, other_trials = float(hits + misses), float(other_hits + other_misses)
    margins = trials * other_trials * (hits + other_hits) * (misses + other_misses)
    excess = float(hits) * other_misses - float(misses) * other_hits
    return (trials + other_trials) * excess * excess / margins if margins else 0.0


@inlined
def _fisher(table: tuple[int, int, int, int], scale: float, least_chi_square: float) -> float:
    hits, misses = _scaled(table[0], scale), _scaled(table[1], scale)
    other_hits, other_misses = _scaled(table[2], scale), _scaled(table[3], scale)
    if _chi_square(hits, misses, other_hits, other_misses) <= max(least_chi_square, 0.0):
        return 1.0
    if float(hits) * other_misses < float(misses) * other_hits:
        hits, misses, other_hits, other_misses = misses, hits, other_misses, other_hits
    total = hits + misses + other_hits + other_misses
    return 2 * fisher_tail(hits, hits + misses, hits + other_hits, total)


@inlined
def _scaled(count: int, scale: float) -> int:
    return math.floor(count * scale + 0.5)


@inlined
def _sum(counts: Ints) -> int:
    total = 0
    for count in counts:
        total += count
    return total
