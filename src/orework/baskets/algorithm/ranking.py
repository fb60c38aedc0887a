"""Picks the few results that a person should see first."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from orework.baskets.algorithm.consequents import itemsets_of
from orework.baskets.algorithm.measures import SIDES
from orework.kernels.arrays import Ints
from orework.tables import lists, steps
from orework.tables.steps import Keys, Tables

# A product's rules after its first few wait until the other products have had as many.
_RULES_PER_TURN = 2


def best_of_each_group(tables: Tables, by: Keys, count: int) -> pl.DataFrame:
    """The first `count` rows of each `group`, if there are groups, in ascending order of `by`."""
    if "group" not in steps.schema_of(tables):
        return steps.first_rows(tables, by, count)

    def keep_first(parts: list[pl.DataFrame]) -> pl.DataFrame:
        table, first = steps.concat(parts), by[0] if isinstance(by[0], pl.Expr) else pl.col(by[0])
        table = table.filter(first.rank("min").over("group") <= count).sort(by)
        return table.filter(pl.int_range(pl.len()).over("group") < count)

    return tables.map(lambda table: keep_first([table])).reduce(keep_first)


def in_turns(table: pl.DataFrame, group_sizes: Ints) -> pl.DataFrame:
    """Each group's first row from the largest group down, then each one's second, and so on."""
    if "group" not in table:
        return table
    sizes = pl.Series(-group_sizes[table["group"].to_numpy()])
    return table.sort(pl.int_range(pl.len()).over("group"), pl.lit(sizes), "group")


def varied(rules: pl.DataFrame, apart: Sequence[str] = ()) -> pl.DataFrame:
    """The first rule of each itemset, in an order in which no one product fills the top.

    Rules that differ in the columns `apart` do not crowd each other.
    """
    rules = rules.with_columns(itemset=itemsets_of(rules[SIDES]))
    rules = rules.unique(["itemset", *apart], keep="first", maintain_order=True)
    offsets, codes = lists.to_csr(rules["itemset"])
    owners = np.arange(len(rules)).repeat(np.diff(offsets))
    items = pl.DataFrame({"code": codes, **{name: rules[name][owners] for name in apart}})
    earlier = items.select(pl.int_range(pl.len()).over(items.columns)).to_series().to_numpy()
    turns = np.maximum.reduceat(earlier, offsets[:-1]) // _RULES_PER_TURN
    return rules[np.argsort(turns, kind="stable")].drop("itemset")
