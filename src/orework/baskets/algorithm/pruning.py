"""Drops the rules that say nothing new."""

import polars as pl

from orework.baskets.algorithm.consequents import itemsets_of
from orework.engine import Engine, Threads
from orework.lattice.search import Found
from orework.lattice.trie import find_redundant
from orework.tables import lists, steps
from orework.tables.steps import Tables

# The simpler rule and then the smaller ids settle every tie between rules.
TIES = [pl.col("antecedent").list.len(), pl.col("antecedent"), pl.col("consequent")]
BY_STRENGTH = [-pl.col("strength"), -pl.col("confidence"), *TIES]
BY_LEVERAGE = [-pl.col("leverage"), -pl.col("confidence"), *TIES]


def prune(rules: Found, engine: Engine) -> Tables:
    """Drop each rule for which a simpler one is as confident; then keep each itemset's best.

    A simpler rule has the same consequent and a part of the antecedent. It passes every threshold
    that the longer rule passes, so it is sure to be among `rules`.
    """
    shards, threads = rules.shard_count(engine), engine.threads
    by_consequent = steps.shuffle(rules.pieces(), ["consequent"], shards)
    needed = by_consequent.map(lambda table: without_redundant(table, "confidence", threads))
    keyed = needed.map(lambda table: table.with_columns(itemset=itemsets_of(table)))
    return steps.shuffle(keyed, ["itemset"], shards).map(_best_of_each_itemset)


def without_redundant(rules: pl.DataFrame, score: str, threads: Threads) -> pl.DataFrame:
    """The rules that score higher than all with the same consequent and part of the antecedent."""
    first_with_consequent = pl.col("index").first().over("consequent")
    groups = (
        rules.with_row_index().select(first_with_consequent).to_series().to_numpy(writable=True)
    )
    antecedents, scores = lists.to_csr(rules["antecedent"]), rules[score].to_numpy(writable=True)
    return rules.filter(~find_redundant(antecedents, scores, threads, groups))


def _best_of_each_itemset(rules: pl.DataFrame) -> pl.DataFrame:
    best_first = rules.sort(-pl.col("confidence"), -pl.col("lift"), *TIES)
    return best_first.filter(pl.col("itemset").is_first_distinct()).drop("itemset")
