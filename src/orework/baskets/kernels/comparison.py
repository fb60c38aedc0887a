"""Tests a rule's share in each group against its share in the others, or in the period before."""

import math
from typing import NamedTuple

from orework.baskets.kernels.measures import fisher_tail
from orework.kernels.arrays import Floats, Ints
from orework.kernels.jit import inlined, kernel

# Below this chi-square, a p-value is so large that no correction leaves it under 1.
_LEAST_CHI_SQUARE = 2


class Samples(NamedTuple):
    """A row for each rule and a column for each group: its hits, in how many trials, by whom."""

    hits: Ints
    trials: Ints
    buyers: Ints


class Differences(NamedTuple):
    """For each of those cells, the two shares, and how clear their difference is. No correction."""

    share: Floats
    reference: Floats
    chi_square: Floats
    p_value: Floats


@kernel
def compare_shares(
    samples: Samples, is_periodic: bool, first: int, last: int, out: Differences
) -> None:
    """Fill in rules first..last, with Fisher's two-sided test as twice the smaller tail."""
    for rule in range(first, last):
        all_hits, all_trials = _sum(samples.hits[rule]), _sum(samples.trials[rule])
        all_buyers = _sum(samples.buyers[rule])
        other_hits = other_trials = other_buyers = 0
        for group in range(samples.hits.shape[1]):
            hits, trials = samples.hits[rule, group], samples.trials[rule, group]
            buyers = samples.buyers[rule, group]
            if not is_periodic:
                other_hits, other_trials = all_hits - hits, all_trials - trials
                other_buyers = all_buyers - buyers
            out.share[rule, group] = hits / trials
            out.reference[rule, group] = other_hits / other_trials
            # One customer's baskets are no independent evidence, so all counts are scaled down.
            scale = min(max(buyers, 1) / max(hits, 1), max(other_buyers, 1) / max(other_hits, 1))
            tested = _test(hits, trials - hits, other_hits, other_trials - other_hits, scale)
            out.chi_square[rule, group], out.p_value[rule, group] = tested
            other_hits, other_trials, other_buyers = hits, trials, buyers


@inlined
def _test(
    hits: int, misses: int, other_hits: int, other_misses: int, scale: float
) -> tuple[float, float]:
    trials, other_trials = float(hits + misses), float(other_hits + other_misses)
    margins = trials * other_trials * (hits + other_hits) * (misses + other_misses)
    if margins == 0:
        return 0.0, 1.0
    excess = float(hits) * other_misses - float(misses) * other_hits
    chi_square = scale * (trials + other_trials) * excess * excess / margins
    if chi_square <= _LEAST_CHI_SQUARE:
        return chi_square, 1.0
    if excess < 0:
        hits, misses, other_hits, other_misses = misses, hits, other_misses, other_hits
    both, drawn = _scaled(hits, scale), _scaled(hits, scale) + _scaled(misses, scale)
    marked = both + _scaled(other_hits, scale)
    total = drawn + _scaled(other_hits, scale) + _scaled(other_misses, scale)
    return chi_square, 2 * fisher_tail(both, drawn, marked, total)


@inlined
def _scaled(count: int, scale: float) -> int:
    return math.floor(count * scale + 0.5)


@inlined
def _sum(counts: Ints) -> int:
    total = 0
    for count in counts:
        total += count
    return total
