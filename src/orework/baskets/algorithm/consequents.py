"""Finds the rules: those with one consequent by search, and longer ones by chaining these."""

import math
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import polars as pl

from orework import memory
from orework.baskets.algorithm.measures import COUNT_COLUMNS, SIDES
from orework.baskets.kernels.chaining import Links, find_links, unite_rows
from orework.checks import DEFAULT_MAX_RESULTS
from orework.engine import Engine, Threads
from orework.kernels.arrays import Ints, offsets_of, writable
from orework.lattice import search
from orework.lattice.database import Transactions
from orework.lattice.kernels.families import Sizes
from orework.lattice.problem import Problem
from orework.lattice.search import Found
from orework.lattice.trie import build_trie
from orework.tables import lists, steps
from orework.tables.ids import look_up

_BYTES_PER_RULE = 250


def search_rules(
    data: Transactions, problem: Problem, max_consequent: int, engine: Engine
) -> Found:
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
    return pl.DataFrame(dict(zip(SIDES + COUNT_COLUMNS, columns, strict=True)))


def _longer_rules(singles: Found, problem: Problem, most: int, engine: Engine) -> list[Found]:
    """The rules with 2, 3, ... consequents, without the consequents' count.

    If A -> B + x is confident, then so are A -> B and A + B -> x, which hold its two counts.
    """
    if most == 1:
        return []
    certain = partial(_count_certain, most=most, max_size=problem.sizes.most + 1)
    problem.cap.check(singles.tables.map(certain).reduce(sum))
    links = singles.tables.map(lambda table: table.rename({"antecedent": "itemset"}))
    last, longer, total = singles, list[Found](), singles.rows
    for _ in range(1, most):
        shards = Found(last.tables, last.rows + singles.rows).shard_count(engine)
        keyed = last.tables.map(lambda table: table.with_columns(itemset=itemsets_of(table)))
        pairs = steps.cogroup(keyed, links, "itemset", shards)
        last = Found.counted(pairs.map(partial(_extend, problem=problem, found_before=total)))
        if not last.rows:
            break
        longer.append(last)
        problem.cap.check(total := total + last.rows)
    return longer


def _count_certain(singles: pl.DataFrame, most: int, max_size: int) -> int:
    """A floor on the number of rules: items that always follow an antecedent do so in any group."""
    certain = singles.filter(pl.col("count") == pl.col("antecedent_count"))
    antecedents = lists.to_csr(certain["antecedent"])
    found = pl.DataFrame(
        {"node": build_trie(antecedents).nodes, "size": np.diff(antecedents.offsets)}
    )
    shapes = found.group_by("node", "size").len("items").group_by("size", "items").len()
    return sum(
        times * math.comb(items, taken)
        for size, items, times in shapes.iter_rows()
        for taken in range(1, min(most, items, max_size - size) + 1)
    )


def _extend(
    pair: tuple[pl.DataFrame, pl.DataFrame], problem: Problem, found_before: int
) -> pl.DataFrame:
    """The rules that are one consequent longer, from rules and the singles that they lead to."""
    rules, singles = pair
    nodes = build_trie(lists.to_csr(pl.concat([singles["itemset"], rules["itemset"]]))).nodes
    starts, itemsets = nodes[: len(singles)], nodes[len(singles) :]
    order = np.argsort(starts, kind="stable")
    offsets = offsets_of(np.bincount(starts, minlength=nodes.max(initial=0) + 1))
    added = lists.to_csr(singles["consequent"]).values
    links = Links(offsets, added[order], singles["count"].to_numpy()[order])
    consequents = lists.to_csr(rules["consequent"])
    lasts, covers = consequents.values[consequents.offsets[1:] - 1], rules["antecedent_count"]
    link = partial(
        find_links, itemsets, lasts, writable(covers.to_numpy()), links, problem.min_confidence
    )

    count = link(np.empty((0, 2), np.int64))
    problem.cap.check(found_before + count)
    problem.cap.check_memory(count * _BYTES_PER_RULE)
    link(pairs := np.empty((count, 2), np.int64))
    shorter, chosen = (
        rules["antecedent", "consequent", "antecedent_count"][pairs[:, 0]],
        order[pairs[:, 1]],
    )
    return shorter.select(
        "antecedent",
        _united(shorter["consequent"], singles["consequent"].gather(chosen)).alias("consequent"),
        singles["count"].gather(chosen),
        "antecedent_count",
    )


def itemsets_of(rules: pl.DataFrame) -> pl.Series:
    """For each rule, the ascending codes of both its sides."""
    return _united(rules["antecedent"], rules["consequent"])


def _united(lefts: pl.Series, rights: pl.Series) -> pl.Series:
    left, right = lists.to_csr(lefts), lists.to_csr(rights)
    values = memory.empty(len(left.values) + len(right.values), np.uint32)
    unite_rows(left, right, values)
    return lists.from_arrays(left.offsets + right.offsets, values).cast(lefts.dtype)


def _consequent_counts(data: Transactions, problem: Problem, most: int, engine: Engine) -> Found:
    if problem.consequents is not None:
        data = data._replace(item_counts=data.item_counts * problem.consequents)
    cap = replace(problem.cap, results=max(problem.cap.results, DEFAULT_MAX_RESULTS))
    sets = Problem("all", problem.min_count, Sizes(2, most), cap, groups=problem.groups)
    found = search.find(data, sets, engine)
    names = {"items": "consequent", "count": "consequent_count"}
    return Found(found.tables.map(lambda table: table.rename(names)), found.rows)
