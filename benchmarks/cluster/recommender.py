"""The recommender, against the joins in Spark SQL that give the same lists."""

import math

import numpy as np
import polars as pl

import orework as ow
from benchmarks.cluster.case import Case, Cost, Race

_ITEMS, _ROWS_PER_USER, _PART_ROWS = 10_000, 25, 2_000_000
_NEIGHBORS, _N, _LEAST_LIKE = 100, 10, 3
_SHARD_BYTES = 64 << 20
_COLUMNS = {"user": "user", "item": "item", "rating": "rating", "time": "time"}

# The joins after the first shuffle stay within a user's partition, or broadcast the small side.
_SEEN = """
    SELECT user, item, max_by(rating, struct(time, rating)) >= {least} AS liked
    FROM (SELECT /*+ REPARTITION(user) */ * FROM {lines}) GROUP BY user, item
"""
_LISTS = """
    WITH likes AS (SELECT user, item FROM {seen} WHERE liked),
    fans AS (SELECT item, count(*) AS p FROM likes GROUP BY item),
    pairs AS (
        SELECT one.item AS a, other.item AS b, count(*) AS c
        FROM likes one JOIN likes other ON one.user = other.user AND one.item < other.item
        GROUP BY one.item, other.item),
    ranked AS (
        SELECT /*+ BROADCAST(owned, offered) */ a, b, c / sqrt(owned.p * offered.p) AS weight,
            row_number() OVER (PARTITION BY a ORDER BY c * c / offered.p DESC, b) AS place
        FROM (SELECT stack(2, a, b, b, a) AS (a, b), c FROM pairs)
        JOIN fans owned ON owned.item = a JOIN fans offered ON offered.item = b),
    weights AS (SELECT a, b, weight FROM ranked WHERE place <= {neighbors}),
    scores AS (
        SELECT /*+ BROADCAST(weights) */ user, b AS item, sum(weight) AS score
        FROM likes JOIN weights ON item = a GROUP BY user, b),
    lists AS (
        SELECT /*+ SHUFFLE_HASH(seen) */ user, item, score,
            row_number() OVER (PARTITION BY user ORDER BY score DESC, item) AS rank
        FROM scores LEFT ANTI JOIN {seen} seen USING (user, item))
    SELECT * FROM lists WHERE rank <= {n}
"""


def generate(rows, skewed):
    """A log of ratings from 1 to 5, in the order of time. Popularity falls with an item's rank."""
    random = np.random.default_rng(0)
    chances = np.cumsum(np.arange(10, _ITEMS + 10) ** -0.9)
    for first in range(0, rows, _PART_ROWS):
        times = np.arange(first, min(first + _PART_ROWS, rows))
        users = (random.random(len(times)) ** 1.25 * (rows // _ROWS_PER_USER)).astype(int)
        items = np.searchsorted(chances, random.random(len(times)) * chances[-1])
        if skewed:
            lots = random.random(len(times))
            users[lots < 0.5], items[lots > 0.75] = -1, 0
        ratings = random.integers(1, 6, len(times)).astype(float)
        yield pl.DataFrame({"user": users, "item": items, "rating": ratings, "time": times})


def mine(spark, folder, method="rp3beta"):
    model = ow.fit_recommender(folder, **_COLUMNS, method=method, engine=spark)
    return model.recommend(n=_N).following(model)


def ours(spark, folder):
    return _digest(mine(spark, folder, "cosine").to_spark().where("source = 'model'"))


def joins(spark, folder):
    # Without this, Spark would shuffle again for the join on both user and item.
    spark.conf.set(setting := "spark.sql.requireAllClusterKeysForCoPartition", False)
    seen = spark.sql(_SEEN, lines=spark.read.parquet(folder), least=_LEAST_LIKE).cache()
    try:
        return _digest(spark.sql(_LISTS, seen=seen, neighbors=_NEIGHBORS, n=_N))
    finally:
        seen.unpersist()
        spark.conf.unset(setting)


def _digest(lists):
    return lists.selectExpr("count(*)", "sum(score / rank)", "sum(item / rank)").first()


def agree(one, other):
    """The same rows. A few near-ties may swap, as one side adds in 32 bits and the other in 64."""
    tolerances = 0, 1e-6, 1e-3
    return all(
        math.isclose(*pair, rel_tol=tolerance)
        for *pair, tolerance in zip(one, other, tolerances, strict=True)
    )


def formula(rows, result):
    users, items, likes = (result.summary.counts[name] for name in ("users", "items", "likes"))
    groups = max(2, math.ceil(16 * likes / _SHARD_BYTES - 1))
    weights = 6 * items * _NEIGHBORS
    tiles = 3 * likes * min(groups, likes / users)
    counts = 32 * items * min(math.ceil(32 * rows / _SHARD_BYTES), 32)
    # The times take one round more than the 11 of plain ratings.
    return Cost(12, 12 * rows + tiles + groups * weights, weights + counts)


CASE = Case(
    generate,
    32,
    mine,
    formula,
    "A user with half of the rows, and an item with a quarter",
    (
        Race(
            f"Recommender: cosine, {_NEIGHBORS} neighbours, top {_N} for all",
            "Spark SQL joins",
            1_200_000,
            ours,
            joins,
            agree,
            3,
        ),
    ),
)
