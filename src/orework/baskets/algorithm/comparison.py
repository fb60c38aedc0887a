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
from orework.baskets.kernels.comparison import Differences, Samples, compare_shares
from orework.baskets.model import RuleSet
from orework.engine import Engine, Threads
from orework.kernels.arrays import Codes, Flags, Floats, Ints
from orework.tables import lists
from orework.tables.categories import as_categories
from orework.tables.ids import map_lists

_BYTES_PER_ROW = 300


class Compared(NamedTuple):
    """The distinct rules, in codes of the items, and a row for each `rule` of them and `group`."""

    rules: pl.DataFrame
    cells: pl.DataFrame


def compare(rules: RuleSet, baskets: Baskets, wanted: Codes | None, engine: Engine) -> Compared:
    """Each rule in each wanted group that has baskets."""
    threads, groups = engine.threads, np.flatnonzero(baskets.group_sizes)
    distinct = _distinct(rules, engine)
    advice = "Raise min_support or set max_size, or use fewer groups."
    memory.require(len(distinct) * len(groups) * _BYTES_PER_ROW, "The comparison", advice)
    sets = [lists.to_csr(x) for x in (itemsets_of(distinct), *distinct[SIDES])]
    totals, (itemsets, *sides) = count_in_groups(baskets, sets, groups, threads)
    both = Totals(*(np.ascontiguousarray(field[itemsets]) for field in totals))
    antecedent, consequent = (np.ascontiguousarray(totals.baskets[nodes]) for nodes in sides)
    sizes = np.tile(baskets.group_sizes[groups], (len(distinct), 1))
    # Rules were picked for their counts, so the correction is for all that could have been picked.
    lengths, largest = np.diff(sets[0].offsets), baskets.group_sizes.argmax()
    tests = 2 * rules.chance.tests(np.full_like(lengths, largest), lengths)
    is_periodic = baskets.spec.scope.every is not None
    support, confidence = (
        _test(both, trials, tests, is_periodic, threads) for trials in (sizes, antecedent)
    )
    with np.errstate(invalid="ignore"):
        lift = np.multiply(both.baskets, sizes, dtype=float) / np.multiply(
            antecedent, consequent, dtype=float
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
        cells = cells.filter(pl.col("group").is_in(wanted.tolist()))
    items = np.tile(np.arange(len(rules.codebook.items), dtype=rules.codebook.item_of.dtype), 2)
    return Compared(pl.DataFrame({x: map_lists(distinct[x], items, threads) for x in SIDES}), cells)


def _distinct(rules: RuleSet, engine: Engine) -> pl.DataFrame:
    """Each rule once, as lists of `Codebook.slot_of`, in the order in which they first come."""
    table, slots = pl.concat(gathered(rules.found, engine)), rules.codebook.slot_of
    sides = {side: map_lists(table[side], slots, engine.threads) for side in SIDES}
    return pl.DataFrame(sides).unique(maintain_order=True)


def _test(
    both: Totals, trials: Ints, tests: Floats, is_periodic: bool, threads: Threads
) -> Differences:
    """The cells of one measure, end to end, with corrected p-values."""
    samples = Samples(both.baskets, trials, both.customers + both.anonymous)
    out = Differences(*np.empty((4, *trials.shape)))
    parts = threads.slices(len(trials), least=1000, most=200_000 // trials.shape[1] + 1)
    threads.map(
        lambda part: compare_shares(samples, is_periodic, part.start, part.stop, out), parts
    )
    np.minimum(out.p_value * tests[:, None], 1, out=out.p_value)
    return Differences(*(field.ravel() for field in out))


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
