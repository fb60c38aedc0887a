"""The measures of rules, from their counts."""

import math
from typing import NamedTuple

from orework.kernels.arrays import Floats, Ints
from orework.kernels.jit import inlined, kernel


class Counts(NamedTuple):
    """For each rule, the baskets that hold both sides, the antecedent, and the consequent."""

    both: Ints
    antecedent: Ints
    consequent: Ints


class Measures(NamedTuple):
    """The measures of each rule, named as their columns are."""

    support: Floats
    confidence: Floats
    lift: Floats
    leverage: Floats
    conviction: Floats


@kernel
def measure(counts: Counts, totals: Ints, first: int, last: int, out: Measures) -> None:
    """Fill in the measures of rules first..last, among so many baskets: for each, or for all.

    Each is one division of exact products, so equal ratios give equal floats.
    """
    for rule in range(max(first, 0), last):
        total = totals[rule] if len(totals) > 1 else totals[0]
        both, antecedent = float(counts.both[rule]), float(counts.antecedent[rule])
        consequent = float(counts.consequent[rule])
        out.support[rule] = both / total
        out.confidence[rule] = both / antecedent
        out.lift[rule] = both * total / (antecedent * consequent)
        out.leverage[rule] = (both * total - antecedent * consequent) / (float(total) * total)
        expected_misses, misses = antecedent * (total - consequent), (antecedent - both) * total
        out.conviction[rule] = expected_misses / misses if misses or not both else math.inf


@kernel
def fisher(counts: Counts, totals: Ints, first: int, last: int, out: Floats) -> None:
    """For rules first..last, the chance of so high a count if the two sides were independent."""
    for rule in range(first, last):
        both, antecedent = counts.both[rule], counts.antecedent[rule]
        out[rule] = fisher_tail(both, antecedent, counts.consequent[rule], totals[rule])


@inlined
def fisher_tail(both: int, antecedent: int, consequent: int, total: int) -> float:
    """Fisher's one-sided p-value."""
    if float(both) * total >= float(antecedent) * consequent:
        return _upper_tail(both, antecedent, consequent, total)
    # A lower count is a higher count of the antecedent without the consequent.
    return 1 - _upper_tail(antecedent - both + 1, antecedent, total - consequent, total)


@inlined
def _upper_tail(least: int, drawn: int, marked: int, total: int) -> float:
    """The hypergeometric chance of `least` or more. It is above the mean, so the terms fall."""
    most = min(drawn, marked)
    if least > most:
        return 0.0
    ways = log_choose(marked, least) + log_choose(total - marked, drawn - least)
    tail = term = math.exp(ways - log_choose(total, drawn))
    for hits in range(least, most):
        term *= (marked - hits) / (hits + 1) * (drawn - hits) / (total - marked - drawn + hits + 1)
        tail += term
        if term <= tail * 1e-17:
            break
    return min(tail, 1.0)


@inlined
def log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
