"""Counts known rules in other baskets, as a holdout test."""

from dataclasses import replace

import numpy as np
import polars as pl

from orework.baskets.algorithm.chance import Chance
from orework.baskets.algorithm.consequents import itemsets_of
from orework.baskets.algorithm.counting import count_sets, gathered
from orework.baskets.algorithm.measures import SIDES, with_measures
from orework.baskets.dataset.codebook import Codebook
from orework.baskets.dataset.encoding import Baskets, BasketSpec
from orework.baskets.dataset.groups import split_periods
from orework.baskets.model import RuleSet
from orework.baskets.params import ScopeParams
from orework.engine import Engine
from orework.errors import ParameterError
from orework.lattice.search import Found
from orework.orders.dataset import Orders
from orework.orders.params import OrderParams
from orework.tables import lists
from orework.tables.ids import map_lists


def spec_for(rows: object, given: BasketSpec, rules: RuleSet) -> BasketSpec:
    """How to make baskets like those of the rules. What is given replaces what they had."""
    own, columns = rules.spec, given.columns.present()
    renames = any(
        name in columns and columns[name] != getattr(own.columns, name)
        for name in ("basket", "item")
    )
    has_same_form = not renames and not isinstance(rows, Orders | list | tuple)
    if has_same_form:
        money = dict.fromkeys(["price", "amount"]) if columns.keys() & {"price", "amount"} else {}
        columns = own.columns.present() | money | columns
    if not isinstance(rows, Orders):
        labels = columns.get("labels", own.columns.labels) if own.scope.level else None
        columns |= {"label": None, "labels": labels}
    scope = given.scope if given.scope.present() else own.scope
    scope = replace(scope, every=None, level=own.scope.level)
    if _without_periods(rules).groups is None:
        scope = ScopeParams(level=scope.level)
    elif scope.by is None and scope.groups is None:
        raise ParameterError("A saved model has no table of groups.\nPass it again with groups=.")
    leading_id = own.leading_id if given.leading_id is None and has_same_form else given.leading_id
    return BasketSpec(OrderParams(**columns), scope, own.sequence, leading_id, own.ignore_case)


def _without_periods(rules: RuleSet) -> Codebook:
    """The rules' book with each group named by its value of `by=` alone, if it has one."""
    codebook = rules.codebook
    if codebook.groups is None or rules.spec.scope.every is None:
        return codebook
    values = split_periods(codebook.groups)[0]
    return replace(codebook, groups=None if values.has_nulls() else values)


def recount(rules: RuleSet, found: Found, baskets: Baskets, engine: Engine) -> RuleSet:
    """The same rules in the same order. Only they are tested, so p-values correct for no others."""
    threads, codebook = engine.threads, rules.codebook
    if baskets.codebook.groups is not None:
        codebook = _without_periods(rules)
    codes = codebook.codes_in(baskets.codebook)
    sizes = np.append(baskets.group_sizes, 0)[codebook.groups_in(baskets.codebook)]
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
