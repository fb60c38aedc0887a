"""Itemsets, against MLlib's FPGrowth."""

import os

import numpy as np
import polars as pl

import orework as ow
from benchmarks.cluster.case import Case, Cost, Race

_LENGTH, _ITEMS, _BUNDLES, _PART_BASKETS = 10, 20_000, 500, 200_000
_SUPPORT = 0.001


def generate(rows, skewed):
    """Order lines. A basket mixes a bundle of 3 items with others of falling popularity."""
    random = np.random.default_rng(0)
    popularity = np.cumsum(1 / np.arange(20, _ITEMS + 20))
    bundles = random.integers(0, _ITEMS, (_BUNDLES, 3))
    for first in range(0, rows // _LENGTH, _PART_BASKETS):
        ids = np.arange(first, min(first + _PART_BASKETS, rows // _LENGTH))
        items = np.searchsorted(popularity, random.random((len(ids), _LENGTH)) * popularity[-1])
        items[:, :3] = bundles[(_BUNDLES * random.random(len(ids)) ** 2).astype(int)]
        if skewed:
            items[random.random(len(ids)) < 0.9, -1] = _ITEMS
        yield pl.DataFrame({"basket": ids.repeat(_LENGTH), "item": items.ravel()})


def mine(spark, folder):
    return ow.frequent_itemsets(
        folder, basket="basket", item="item", min_support=_SUPPORT, engine=spark
    )


def ours(spark, folder):
    return _digest(mine(spark, folder).to_spark(), "count")


def mllib(spark, folder):
    from pyspark.ml.fpm import FPGrowth
    from pyspark.sql.functions import collect_set

    baskets = spark.read.parquet(folder).groupBy("basket").agg(collect_set("item").alias("items"))
    # FPGrowth caches its input by itself.
    return _digest(FPGrowth(minSupport=_SUPPORT).fit(baskets).freqItemsets, "freq")


def _digest(itemsets, count):
    """The number of sets, and a hash of them all with their counts."""
    return tuple(
        itemsets.selectExpr("count(*)", f"bit_xor(xxhash64(sort_array(items), {count}))").first()
    )


def formula(rows, result):
    """The bytes of the two shuffles are those after compression."""
    shards = max(os.cpu_count(), -(-16 * rows // (64 << 20)))
    merged_by_driver = shards if shards <= 32 else -(-shards // 32)
    shuffled = 5 * rows + 0.4 * (_LENGTH + 5) * rows
    # The largest branch is that of the commonest bundle, with about 7 cells a basket.
    is_large = 4 * 7 * rows / _LENGTH * _BUNDLES**-0.5 > 8 << 20
    rounds = 11 + is_large * result.table["items"].list.len().max()
    return Cost(rounds, shuffled, 18 * result.summary.counts["items"] * merged_by_driver)


CASE = Case(
    generate,
    16,
    mine,
    formula,
    "An item in 90% of the baskets",
    (
        Race(
            f"Itemsets: baskets of {_LENGTH} items, support {_SUPPORT}",
            "MLlib's FPGrowth",
            3_000_000,
            ours,
            mllib,
            lambda ours, theirs: ours == theirs,
            3,
        ),
    ),
)
