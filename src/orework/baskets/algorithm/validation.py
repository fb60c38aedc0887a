"""Counts known rules in other baskets: the holdout evaluation of Webb (2007)."""

from dataclasses import replace

import numpy as np
import polars as pl

from orework.baskets.algorithm.chance import Chance
from orework.baskets.algorithm.consequents import itemsets_of
from orework.baskets.algorithm.counting import count_sets, gathered
from orework.baskets.algorithm.measures import SIDES, with_measures
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.model import RuleSet
from orework.engine import Engine
from orework.lattice.search import Found
from orework.tables import lists
from orework.tables.ids import map_lists


def recount(rules: RuleSet, found: Found, baskets: Baskets, engine: Engine) -> RuleSet:
    """The same rules in the same order. Only they are tested, so p-values correct for no others."""
    threads, codes = engine.threads, rules.codebook.codes_in(baskets.codebook)
    sizes = np.append(baskets.group_sizes, 0)[rules.codebook.groups_in(baskets.codebook)]
    chance = Chance.fit(baskets.statistics, baskets.codebook, baskets.group_sizes)
    chance = replace(chance, group_sizes=sizes, is_sequential=baskets.spec.within is not None)

    def count(table: pl.DataFrame) -> pl.DataFrame:
        table = table.select(name for name in [*SIDES, "group"] if name in table)
        there = {side: map_lists(table[side], codes, threads) for side in SIDES}
        sets = [map_lists(itemsets_of(table), codes, threads), *there.values()]
        both, antecedent, consequent = count_sets(baskets, list(map(lists.to_csr, sets)), threads)
        counted = table.with_columns(
            **there,
            count=both.baskets,
            antecedent_count=antecedent.baskets,
            consequent_count=consequent.baskets,
            **both.columns(baskets),
        )
        judged = chance.judged(with_measures(counted, sizes, threads), threads, found.rows or 1)
        return judged.with_columns(table[SIDES]).fill_nan(None)

    tables = engine.spread(list(map(count, gathered(found, engine))))
    selection = replace(rules.selection, is_recounted=True)
    return replace(
        rules,
        found=Found(tables, found.rows),
        group_sizes=sizes,
        basket_count=len(baskets),
        selection=selection,
    )
