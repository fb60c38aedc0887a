"""Finds the rules that stand out from chance.

Every pair of items is tested. Longer rules come from a beam search that combines the strongest
antecedents of each consequent. One is kept only if it is productive, that is,
significantly more confident than each rule that lacks one item of its antecedent.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from orework.baskets.algorithm.chance import (
    LEAST_ODDS_RATIO,
    SIGNIFICANCE,
    Chance,
    once_for_each,
    stands_out,
)
from orework.baskets.algorithm.consequents import itemsets_of, search_rules
from orework.baskets.algorithm.counting import Totals, count_sets, with_totals
from orework.baskets.algorithm.measures import fisher, totals_of
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.kernels.measures import Counts
from orework.checks import DEFAULT_MAX_RESULTS
from orework.engine import Engine, Threads
from orework.kernels.arrays import Array, Codes, Csr, Floats
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import Problem
from orework.lattice.search import Found
from orework.tables import lists, steps

# For each consequent, so many of the strongest rules are extended, by so many antecedents.
BEAM_WIDTH = 8


def find_significant(
    baskets: Baskets, data: Transactions, problem: Problem, chance: Chance, engine: Engine
) -> Found:
    """Judged rules with their totals, in no order. Those above pairs may lack the confidence."""
    pairs = _pairs(baskets, data, problem, chance, engine)
    partners = pairs.tables.map(lambda table: _beam([table])).reduce(_beam)
    beam, tables, rows = partners, pairs.tables, pairs.rows
    for size in range(2, problem.sizes.most + 1):
        if not len(candidates := _extend(beam, partners, size)):
            break
        longer = _productive(candidates, baskets, problem, chance, engine.threads)
        longer = longer.select(partners.columns).cast(partners.schema)
        tables, rows = tables.chain(engine.spread([longer])), rows + len(longer)
        beam = _beam([longer])
    return Found(tables, rows)


def _pairs(
    baskets: Baskets, data: Transactions, problem: Problem, chance: Chance, engine: Engine
) -> Found:
    most = max(problem.cap.results, DEFAULT_MAX_RESULTS)
    cap = Cap(most, "pairs to test", "Pass significant=True with a higher min_count")
    problem = replace(problem, sizes=Sizes(1, 1), cap=cap)
    codebook, item_counts, threads = baskets.codebook, data.item_counts, engine.threads

    def screen(table: pl.DataFrame) -> pl.DataFrame:
        table = table[np.flatnonzero(chance.may_stand_out(table, item_counts, threads))]
        return chance.judged(codebook.with_group(table, "consequent"), threads).filter(stands_out())

    passed = Found.counted(search_rules(data, problem, 1, engine).pieces().map(screen))
    found = with_totals(passed, itemsets_of, baskets, engine)
    if not chance.is_sequential:
        return found
    # Only now are the customers known, each of whom counts once.
    return Found.counted(found.tables.map(lambda x: chance.judged(x, threads).filter(stands_out())))


def _beam(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """The strongest rules of each consequent."""
    rules = steps.concat(parts)
    antecedents = _matrix(rules["antecedent"])
    consequents, strengths = _matrix(rules["consequent"])[:, 0], rules["strength"].to_numpy()
    order = np.lexsort((*antecedents.T[::-1], -strengths, consequents))
    ranks = np.arange(len(order)) - np.searchsorted(consequents[order], consequents[order])
    return rules[order[ranks < BEAM_WIDTH]]


def _extend(beam: pl.DataFrame, partners: pl.DataFrame, size: int) -> Codes:
    """A row for each new rule: `size` ascending items of the antecedent, and the consequent."""
    if not len(beam):
        return np.empty((0, size + 1), np.uint32)
    left, right = (
        x.select(pl.col("consequent").list.first()).with_row_index() for x in (beam, partners)
    )
    shorter, added = left.join(right, on="consequent")["index", "index_right"].to_numpy().T
    parts = _matrix(beam["antecedent"])[shorter], _matrix(partners["antecedent"])[added]
    antecedents = np.sort(np.hstack(parts), axis=1)
    rules = np.hstack([antecedents, _matrix(beam["consequent"])[shorter]])
    distinct = pl.DataFrame(rules[np.diff(antecedents).all(axis=1)], orient="row").unique()
    return distinct.to_numpy(order="c")


def _productive(
    candidates: Codes, baskets: Baskets, problem: Problem, chance: Chance, threads: Threads
) -> pl.DataFrame:
    """The candidates that stand out from chance, and from each of their parts."""
    antecedents, consequents = candidates[:, :-1], candidates[:, -1:]
    parts = [np.delete(antecedents, place, axis=1) for place in range(antecedents.shape[1])]
    sets = [
        _csr(x) for y in [antecedents, *parts] for x in (y, np.sort(np.hstack([y, consequents])))
    ]
    covered, held, *simpler = count_sets(baskets, sets, threads)
    columns = {
        "antecedent": lists.from_arrays(*_csr(antecedents)),
        "consequent": lists.from_arrays(*_csr(consequents)),
        "count": held.baskets,
        "antecedent_count": covered.baskets,
        "consequent_count": baskets.statistics.item_counts[consequents[:, 0]],
    }
    rules = baskets.codebook.with_group(pl.DataFrame(columns | held.columns(baskets)), "consequent")
    least = problem.groups.min_counts if problem.groups else np.array([problem.min_count])
    is_kept, tests = held.baskets >= totals_of(rules, least), chance.tests_of(rules)
    for part in zip(simpler[::2], simpler[1::2], strict=True):
        is_kept &= _improvement(covered, held, *part, chance, threads) * tests <= SIGNIFICANCE
    return chance.judged(rules.filter(is_kept), threads).filter(stands_out())


def _improvement(
    covered: Totals,
    held: Totals,
    part_covered: Totals,
    part_held: Totals,
    chance: Chance,
    threads: Threads,
) -> Floats:
    """Fisher's p-value for a rule's gain on a simpler one, or 1 where the gain is small.

    One more item selects larger baskets, which alone raises the odds about as much as their size.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = (covered.sizes / covered.baskets) / (part_covered.sizes / part_covered.baskets)
        odds = held.baskets / (covered.baskets - held.baskets)
        part_odds = part_held.baskets / (part_covered.baskets - part_held.baskets)
        is_large = odds > LEAST_ODDS_RATIO * np.maximum(growth, 1) * part_odds
    counts = Counts(held.baskets, covered.baskets, part_held.baskets)
    if chance.is_sequential:
        counts = once_for_each(counts, held.customers)
    p_values, tested = np.ones(len(odds)), Counts(*(column[is_large] for column in counts))
    p_values[is_large] = fisher(tested, part_covered.baskets[is_large], threads)
    return p_values


def _matrix(sets: pl.Series) -> Codes:
    """Sets of one size, with a row for each."""
    values = lists.to_csr(sets).values
    return values.reshape(len(sets), len(values) // len(sets) if len(sets) else 1)


def _csr(sets: Array) -> Csr:
    return Csr(np.arange(len(sets) + 1) * sets.shape[1], sets.flatten())
