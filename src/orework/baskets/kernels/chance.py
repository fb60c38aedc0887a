"""What chance would give for a rule, and how far its count is from that."""

import math
from typing import NamedTuple

from orework.baskets.kernels.measures import Counts, fisher_tail, log_choose
from orework.kernels.arrays import Codes, Csr, Flags, Floats, Ints
from orework.kernels.jit import inlined, kernel


class NullModel(NamedTuple):
    """Items that fall into baskets independently, at rates that depend on the basket's size.

    Attributes:
        group_of: The group of each code.
        row_of: For each code, its row of `presence`.
        presence: For each class of sizes, the probability that such a basket holds the item.
        baskets: For each group, its baskets in each class.
    """

    group_of: Codes
    row_of: Ints
    presence: Floats
    baskets: Floats


@kernel
def expect(
    antecedents: Csr,
    consequents: Csr,
    model: NullModel,
    first: int,
    last: int,
    mass: Floats,
    out: Floats,
) -> None:
    """The confidence of rules first..last under the model. `mass` has room for each class."""
    for rule in range(first, last):
        out[rule] = _confidence(antecedents, consequents, rule, model, mass)


@kernel
def screen(
    antecedents: Csr,
    consequents: Csr,
    counts: Counts,
    model: NullModel,
    supports: Floats,
    least: float,
    mass: Floats,
    out: Flags,
    first: int,
    last: int,
) -> None:
    """Mark among rules first..last, of one consequent, all whose strength may pass `least`."""
    for rule in range(first, last):
        hits, trials = counts.both[rule], counts.antecedent[rule]
        share = supports[consequents.values[rule]]
        out[rule] = _may_deviate(hits, trials, share, least) and _may_deviate(
            hits, trials, _confidence(antecedents, consequents, rule, model, mass), least
        )


@inlined
def _may_deviate(hits: int, trials: int, share: float, least: float) -> bool:
    """The deviance is at most the squared excess over the least variance between mean and hits."""
    excess = hits - trials * share
    variance = min(trials * share * (1 - share), hits * (1 - hits / trials))
    return (excess > 0) & (excess * excess >= least * variance)


@inlined
def _confidence(
    antecedents: Csr, consequents: Csr, rule: int, model: NullModel, mass: Floats
) -> float:
    group = model.group_of[antecedents.values[antecedents.offsets[rule]]]
    for size_class in range(len(mass)):
        mass[size_class] = model.baskets[group, size_class]
    covered = _require(antecedents, rule, model, mass)
    return _require(consequents, rule, model, mass) / covered if covered > 0 else 0.0


@inlined
def _require(sets: Csr, index: int, model: NullModel, mass: Floats) -> float:
    """Leave in `mass` the baskets that hold a set, and return their sum."""
    for code in sets.values[sets.offsets[index] : sets.offsets[index + 1]]:
        presence = model.presence[model.row_of[code]]
        for size_class in range(len(mass)):
            mass[size_class] *= presence[size_class]
    total = 0.0
    for baskets in mass:
        total += baskets
    return total


@kernel
def deviance(counts: Counts, shares: Floats, first: int, last: int, out: Floats) -> None:
    """The binomial deviance of rules first..last from these confidences. 0 for those not above."""
    for rule in range(first, last):
        hits, trials, share = counts.both[rule], counts.antecedent[rule], shares[rule]
        out[rule] = 0.0
        if hits > trials * share:
            out[rule] = 2 * hits * math.log(hits / (trials * share))
            misses = trials - hits
            if misses > 0:
                out[rule] += 2 * misses * math.log(misses / (trials * (1 - share)))


@kernel
def p_values(
    counts: Counts, totals: Ints, shares: Floats, first: int, last: int, out: Floats
) -> None:
    """The larger of Fisher's p-value, and the binomial one for these confidences. One-sided."""
    for rule in range(first, last):
        hits, trials, share = counts.both[rule], counts.antecedent[rule], shares[rule]
        out[rule] = 1.0
        if hits > trials * share:
            fisher = fisher_tail(hits, trials, counts.consequent[rule], totals[rule])
            out[rule] = max(fisher, _binomial_tail(hits, trials, share))


@inlined
def _binomial_tail(least: int, trials: int, share: float) -> float:
    """The probability of `least` or more. It is above the mean, so the terms fall."""
    logarithm = least * math.log(share) + (trials - least) * math.log1p(-share)
    tail = term = math.exp(log_choose(trials, least) + logarithm)
    for hits in range(least, trials):
        term *= (trials - hits) / (hits + 1) * share / (1 - share)
        tail += term
        if term <= tail * 1e-17:
            break
    return min(tail, 1.0)
