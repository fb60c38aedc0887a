"""Counts each rule in every group, and tests each group against the others or the period before."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.baskets.algorithm.chance import LEAST_ODDS_RATIO, SIGNIFICANCE
from orework.baskets.algorithm.consequents import itemsets_of
from orework.baskets.algorithm.counting import Totals, count_in_groups, gathered
from orework.baskets.algorithm.measures import SIDES, fisher
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.kernels.measures import Counts
from orework.baskets.model import RuleSet
from orework.engine import Engine, Threads
from orework.kernels.arrays import Array, Codes, Floats, Ints
from orework.tables import lists
from orework.tables.categories import as_categories
from orework.tables.ids import map_lists

_BYTES_PER_ROW = 300
# Below this chi-square, a p-value is so large that no correction leaves it under 1.
_LEAST_CHI_SQUARE = 2


class Compared(NamedTuple):
    """The distinct rules, in codes of the items, and a row for each `rule` of them and `group`."""

    rules: pl.DataFrame
    cells: pl.DataFrame


class _Test(NamedTuple):
    """One measure in each cell and in what it is compared with, and how clear the difference is."""

    share: Floats
    reference: Floats
    chi_square: Floats
    p_value: Floats


def compare(rules: RuleSet, baskets: Baskets, wanted: Codes | None, engine: Engine) -> Compared:
    """Each rule in each wanted group that has baskets."""
    threads, groups = engine.threads, np.flatnonzero(baskets.group_sizes)
    distinct = _distinct(rules, engine)
    advice = "Raise min_support or set max_size, or use fewer groups."
    memory.require(len(distinct) * len(groups) * _BYTES_PER_ROW, "The comparison", advice)
    sets = [lists.to_csr(x) for x in (itemsets_of(distinct), *distinct[SIDES])]
    both, antecedent, consequent = (
        Totals(*(field[:, groups] for field in totals))
        for totals in count_in_groups(baskets, sets, threads)
    )
    sizes = np.broadcast_to(baskets.group_sizes[groups], both.baskets.shape)
    # Rules were picked for their counts, so the correction is for all that could have been picked.
    lengths, largest = np.diff(sets[0].offsets), baskets.group_sizes.argmax()
    tests = 2 * rules.chance.tests(np.full_like(lengths, largest), lengths)
    is_periodic = baskets.spec.scope.every is not None
    support, confidence = (
        _test(both, trials, tests, is_periodic, threads) for trials in (sizes, antecedent.baskets)
    )
    with np.errstate(invalid="ignore"):
        lift = (
            both.baskets
            * sizes.astype(float)
            / (antecedent.baskets * consequent.baskets.astype(float))
        )
    columns = {
        "rule": np.arange(len(distinct), dtype=np.uint32).repeat(len(groups)),
        "group": np.tile(groups.astype(np.uint32), len(distinct)),
        "baskets": sizes.ravel(),
        "count": both.baskets.ravel(),
        "support": support.share,
        "confidence": confidence.share,
        "lift": lift.ravel(),
        **both.columns(baskets),
        "reference_support": support.reference,
        "reference_confidence": confidence.reference,
    }
    cells = pl.DataFrame(columns, nan_to_null=True).hstack(
        _verdict(support, confidence, is_periodic)
    )
    if wanted is not None:
        cells = cells.filter(np.isin(columns["group"], wanted))
    items = np.tile(np.arange(len(rules.codebook.items), dtype=rules.codebook.item_of.dtype), 2)
    return Compared(pl.DataFrame({x: map_lists(distinct[x], items, threads) for x in SIDES}), cells)


def _distinct(rules: RuleSet, engine: Engine) -> pl.DataFrame:
    """Each rule once, as lists of `Codebook.slot_of`, in the order in which they first come."""
    table, slots = pl.concat(gathered(rules.found, engine)), rules.codebook.slot_of
    sides = {side: map_lists(table[side], slots, engine.threads) for side in SIDES}
    return pl.DataFrame(sides).unique(maintain_order=True)


def _reference(counts: Ints, is_periodic: bool) -> Ints:
    """For each cell, the count in the period before, or else in all other groups."""
    if is_periodic:
        return np.hstack([np.zeros_like(counts[:, :1]), counts[:, :-1]])
    others: Ints = counts.sum(axis=1, keepdims=True) - counts
    return others


def _test(both: Totals, trials: Ints, tests: Floats, is_periodic: bool, threads: Threads) -> _Test:
    """Fisher's two-sided test of each cell's share of its trials against its reference."""
    own = [both.baskets, trials, both.customers + both.anonymous]
    other = [_reference(counts, is_periodic).ravel() for counts in own]
    (hits, trials, buyers), (other_hits, other_trials, other_buyers) = (
        (x.ravel() for x in own),
        other,
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        share, reference = hits / trials, other_hits / other_trials
        pooled = (hits + other_hits) / (trials + other_trials)
        # One customer's baskets are no independent evidence, so all counts are scaled down.
        scale = np.fmin(buyers / hits, other_buyers / other_hits)
        variance = pooled * (1 - pooled) * (1 / trials + 1 / other_trials)
        chi_square = np.nan_to_num(scale * (share - reference) ** 2 / variance, copy=False)
    tested, p_values = np.flatnonzero(chi_square > _LEAST_CHI_SQUARE), np.ones(len(hits))
    table = np.array([x[tested] for x in (hits, trials, other_hits, other_trials)])
    table[1::2] -= table[::2]
    chances = _two_sided(np.rint(table * scale[tested]).astype(np.int64), threads)
    p_values[tested] = np.minimum(chances * tests[tested // both.baskets.shape[1]], 1)
    return _Test(share, reference, chi_square, p_values)


def _two_sided(table: Array, threads: Threads) -> Floats:
    """Twice the smaller tail, for rows of hits and misses, and of the reference's."""
    hits, misses, other_hits, other_misses = table
    is_higher = hits * other_misses.astype(float) >= misses * other_hits.astype(float)
    excess = np.where(is_higher, hits, misses)
    marked = excess + np.where(is_higher, other_hits, other_misses)
    return 2 * fisher(Counts(excess, hits + misses, marked), table.sum(axis=0), threads)


def _verdict(support: _Test, confidence: _Test, is_periodic: bool) -> pl.DataFrame:
    """The `difference` if it is clear, with the `measure`, `strength` and `p_value` behind it."""
    are_clear = [(test.p_value <= SIGNIFICANCE) & _is_large(test) for test in (support, confidence)]
    by_support = are_clear[0] | (~are_clear[1] & (support.p_value <= confidence.p_value))
    test = _Test(*(np.where(by_support, *pair) for pair in zip(support, confidence, strict=True)))
    is_clear = pl.Series(are_clear[0] | are_clear[1])

    def named(is_first: Array, names: list[str]) -> pl.Expr:
        return pl.when(is_clear).then(
            as_categories(pl.Series((~is_first).view(np.uint8)), pl.Enum(names))
        )

    words = ["rising", "falling"] if is_periodic else ["higher", "lower"]
    return pl.select(
        difference=named(test.share > test.reference, words),
        measure=named(by_support, ["support", "confidence"]),
        strength=pl.Series(test.chi_square),
        p_value=pl.Series(test.p_value),
    )


def _is_large(test: _Test) -> Array:
    odds, other_odds = test.share * (1 - test.reference), test.reference * (1 - test.share)
    return np.maximum(odds, other_odds) >= LEAST_ODDS_RATIO * np.minimum(odds, other_odds)
