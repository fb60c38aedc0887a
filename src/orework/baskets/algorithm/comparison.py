"""Counts each rule in every group, and tests each group against the others or the period before."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.baskets.algorithm.chance import LEAST_ODDS_RATIO, SIGNIFICANCE
from orework.baskets.algorithm.consequents import itemsets_of
from orework.baskets.algorithm.counting import Totals, count_in_groups, gathered
from orework.baskets.algorithm.measures import SIDES
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.dataset.groups import split_periods
from orework.baskets.kernels.comparison import Design, Differences, Samples, compare_shares
from orework.baskets.model import RuleSet
from orework.engine import Engine, Threads
from orework.kernels.arrays import Array, Codes, Flags, Ints
from orework.tables import lists
from orework.tables.categories import as_categories
from orework.tables.ids import map_lists

_BYTES_PER_ROW = 300


class Compared(NamedTuple):
    """The distinct rules, in codes of the items, and a row for each `rule` of them and `group`."""

    rules: pl.DataFrame
    cells: pl.DataFrame
    groups: Ints


def compare(rules: RuleSet, baskets: Baskets, wanted: Codes | None, engine: Engine) -> Compared:
    """Each rule in each wanted group that has baskets."""
    threads, distinct = engine.threads, _distinct(rules, engine)
    groups, is_first = _needed_groups(baskets, wanted)
    advice = "Raise min_support or set max_size, or use fewer groups."
    memory.require(len(distinct) * len(groups) * _BYTES_PER_ROW, "The comparison", advice)
    sets = [lists.to_csr(x) for x in (itemsets_of(distinct), *distinct[SIDES])]
    totals, (itemsets, *sides) = count_in_groups(baskets, sets, groups, threads)
    both = Totals(*(field.take(itemsets, axis=0) for field in totals))
    antecedent, consequent = (totals.baskets.take(nodes, axis=0) for nodes in sides)
    sizes = np.tile(baskets.group_sizes[groups], (len(distinct), 1))
    # Rules were picked for their counts, so the correction is for all that could have been picked.
    lengths, largest = np.diff(sets[0].offsets), baskets.group_sizes.argmax()
    tests = 2 * rules.chance.tests(np.full_like(lengths, largest), lengths)
    design = Design(baskets.spec.scope.every is not None, is_first, tests)
    buyers = both.customers + both.anonymous
    shown = slice(None) if wanted is None else np.isin(groups, wanted)

    def cells_of(grid: Array) -> Array:
        return grid[:, shown].ravel()

    support, confidence = (
        Differences(*map(cells_of, _test(Samples(both.baskets, trials, buyers), design, threads)))
        for trials in (sizes, antecedent)
    )
    both, sizes = Totals(*map(cells_of, both)), cells_of(sizes)
    lift = np.multiply(both.baskets, sizes, dtype=float)
    with np.errstate(invalid="ignore"):
        lift /= np.multiply(cells_of(antecedent), cells_of(consequent), dtype=float)
    columns = {
        "rule": np.arange(len(distinct), dtype=np.uint32).repeat(len(groups[shown])),
        "group": np.tile(groups[shown].astype(np.uint32), len(distinct)),
        "baskets": sizes,
        "count": both.baskets,
        "support": support.share,
        "confidence": confidence.share,
        "lift": lift,
        **both.columns(baskets),
        "reference_support": support.reference,
        "reference_confidence": confidence.reference,
    }
    verdict = _verdict(support, confidence, design.is_periodic)
    items = np.tile(np.arange(len(rules.codebook.items), dtype=rules.codebook.item_of.dtype), 2)
    return Compared(
        pl.DataFrame({side: map_lists(distinct[side], items, threads) for side in SIDES}),
        pl.DataFrame(columns, nan_to_null=True).hstack(verdict),
        groups[shown],
    )


def _needed_groups(baskets: Baskets, wanted: Codes | None) -> tuple[Ints, Flags]:
    """The groups to count, and which are the first period of their value of `by=`."""
    assert baskets.codebook.groups is not None
    is_needed, series = baskets.group_sizes > 0, np.zeros(len(baskets.group_sizes))
    if baskets.spec.scope.every is not None:
        series = split_periods(baskets.codebook.groups)[0].rle_id().to_numpy()
    if wanted is not None:
        is_needed &= np.isin(series, series[wanted])
    return np.flatnonzero(is_needed), np.diff(series[is_needed], prepend=-1) != 0


def _distinct(rules: RuleSet, engine: Engine) -> pl.DataFrame:
    """Each rule once, as lists of `Codebook.slot_of`, in the order in which they first come."""
    table, slots = pl.concat(gathered(rules.found, engine)), rules.codebook.slot_of
    sides = {side: map_lists(table[side], slots, engine.threads) for side in SIDES}
    return pl.DataFrame(sides).unique(maintain_order=True)


def _test(samples: Samples, design: Design, threads: Threads) -> Differences:
    rules, groups = samples.hits.shape
    out = Differences(*np.empty((4, rules, groups)))
    parts = threads.slices(rules, least=1000, most=200_000 // groups + 1)
    threads.map(lambda part: compare_shares(samples, design, part.start, part.stop, out), parts)
    return out


def _verdict(support: Differences, confidence: Differences, is_periodic: bool) -> pl.DataFrame:
    """The `difference` if it is clear, with the `measure`, `strength` and `p_value` behind it."""
    in_support, in_confidence = _is_clear(support), _is_clear(confidence)
    by_support = in_support | ~in_confidence
    is_above = np.where(
        by_support, support.share > support.reference, confidence.share > confidence.reference
    )
    is_clear = pl.Series(in_support | in_confidence)

    def named(is_first: Flags, names: list[str]) -> pl.Expr:
        return pl.when(is_clear).then(
            as_categories(pl.Series((~is_first).view(np.uint8)), pl.Enum(names))
        )

    return pl.select(
        difference=named(is_above, ["rising", "falling"] if is_periodic else ["higher", "lower"]),
        measure=named(by_support, ["support", "confidence"]),
        strength=pl.Series(np.where(by_support, support.chi_square, confidence.chi_square)),
        p_value=pl.Series(np.where(by_support, support.p_value, confidence.p_value)),
    )


def _is_clear(test: Differences) -> Flags:
    """Whether each difference is significant, and large enough to matter."""
    is_clear = test.p_value <= SIGNIFICANCE
    share, reference = test.share[is_clear], test.reference[is_clear]
    odds = np.sort([share * (1 - reference), reference * (1 - share)], axis=0)
    is_clear[is_clear.copy()] = odds[1] >= LEAST_ODDS_RATIO * odds[0]
    return is_clear
