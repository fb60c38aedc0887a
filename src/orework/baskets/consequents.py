"""Finds the rules: those with one consequent by search, and longer ones by chaining these."""

from dataclasses import replace
from functools import reduce

import polars as pl

from orework.baskets.measures import COUNT_COLUMNS
from orework.baskets.pruning import ITEMSET
from orework.engine import Engine, Threads
from orework.kernels.arrays import Ints, writable
from orework.lattice import search
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Sizes
from orework.lattice.search import Found, Problem
from orework.options import DEFAULT_MAX_RESULTS
from orework.tables import lists, steps
from orework.tables.ids import look_up

_SIDES = ["antecedent", "consequent"]


def find_rules(data: Transactions, problem: Problem, max_consequent: int, engine: Engine) -> Found:
    """Tables of `antecedent` and `consequent`, as lists of codes, and the `COUNT_COLUMNS`."""
    item_counts, threads = data.item_counts, engine.threads
    found = search.find(data, problem, engine)
    singles = Found(
        found.tables.map(lambda table: _as_rules(table, item_counts, threads)), found.rows
    )
    longer = _longer_rules(singles, problem, max_consequent, engine)
    if not longer:
        return singles
    chained = reduce(lambda left, right: left.chain(right), (found.tables for found in longer))
    rows = singles.rows + sum(found.rows for found in longer)
    counts = _consequent_counts(data, problem, 1 + len(longer), engine)
    shards = Found(chained, rows + counts.rows).shard_count(engine)
    return Found(
        singles.tables.chain(steps.join(chained, counts.tables, "consequent", shards)), rows
    )


def _as_rules(table: pl.DataFrame, item_counts: Ints, threads: Threads) -> pl.DataFrame:
    consequents = writable(table["consequent"].to_numpy())
    columns = [
        table["items"],
        lists.of_one(consequents),
        table["count"],
        table["cover"],
        look_up(consequents, item_counts, threads),
    ]
    return pl.DataFrame(dict(zip(_SIDES + COUNT_COLUMNS, columns, strict=True)))


def _longer_rules(singles: Found, problem: Problem, most: int, engine: Engine) -> list[Found]:
    """The rules with 2, 3, ... consequents, without the consequents' count.

    If A -> B + x is confident, then so are A -> B and A + B -> x, which hold its two counts.
    """

    def as_step(table: pl.DataFrame) -> pl.DataFrame:
        added = pl.col("consequent").list.first()
        return table.select(itemset="antecedent", added=added, new_count="count")

    def extend(joined: pl.DataFrame) -> pl.DataFrame:
        is_new = pl.col("added") > pl.col("consequent").list.last()
        confidences = joined["new_count"].to_numpy() / joined["antecedent_count"].to_numpy()
        longer = pl.col("consequent").list.concat("added")
        kept = joined.filter(is_new, confidences >= least_confidence)
        return kept.select(
            "antecedent", longer, pl.col("new_count").alias("count"), "antecedent_count"
        )

    least_confidence, last, longer = problem.min_confidence, singles, list[Found]()
    for _ in range(1, most):
        shards = Found(last.tables, last.rows + singles.rows).shard_count(engine)
        keyed = last.tables.map(lambda table: table.with_columns(ITEMSET))
        joined = steps.join(keyed, singles.tables.map(as_step), "itemset", shards)
        last = Found.counted(joined.map(extend))
        if not last.rows:
            break
        longer.append(last)
        problem.cap.check(singles.rows + sum(found.rows for found in longer))
    return longer


def _consequent_counts(data: Transactions, problem: Problem, most: int, engine: Engine) -> Found:
    if problem.consequents is not None:
        data = data._replace(item_counts=data.item_counts * problem.consequents)
    cap = replace(problem.cap, results=max(problem.cap.results, DEFAULT_MAX_RESULTS))
    found = search.find(data, Problem("all", problem.min_count, Sizes(2, most), cap), engine)
    names = {"items": "consequent", "count": "consequent_count"}
    return Found(found.tables.map(lambda table: table.rename(names)), found.rows)
