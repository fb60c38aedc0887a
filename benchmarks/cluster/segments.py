"""Segments, against MLlib's KMeans."""

import numpy as np
import polars as pl

import orework as ow
from benchmarks.cluster.case import Case, Cost, Race

_WIDTH, _K, _PART_ROWS = 15, 12, 500_000
_COLUMNS = [f"x{at}" for at in range(_WIDTH)]


def generate(rows, skewed):
    """Overlapping clusters of unequal sizes."""
    random = np.random.default_rng(0)
    centers, shares = random.normal(0, 1, (_WIDTH, _K)), random.dirichlet(np.full(_K, 5))
    if skewed:
        shares = 0.1 * shares + 0.9 * (np.arange(_K) == 0)
    for first in range(0, rows, _PART_ROWS):
        ids = np.arange(first, min(first + _PART_ROWS, rows))
        points = centers[:, random.choice(_K, len(ids), p=shares)]
        points += random.standard_normal(points.shape)
        yield pl.DataFrame({"id": ids, **dict(zip(_COLUMNS, points, strict=True))})


def mine(spark, folder):
    return ow.find_segments(folder, k=_K, scale="none", engine=spark)


def mllib(spark, folder):
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler

    rows = VectorAssembler(inputCols=_COLUMNS, outputCol="features").transform(
        spark.read.parquet(folder)
    )
    # KMeans caches its input by itself.
    return KMeans(k=_K, seed=0).fit(rows.select("features")).summary.trainingCost


def formula(rows, result):
    return Cost(8 + result.summary.counts["steps"], 4 * rows, 10_000 * 8 * (_WIDTH + 3))


CASE = Case(
    generate,
    8 * (_WIDTH + 1),
    mine,
    formula,
    "A segment with 90% of the rows",
    (
        Race(
            f"Segments: {_WIDTH} columns, k {_K}",
            "MLlib's KMeans",
            8_000_000,
            lambda spark, folder: mine(spark, folder).inertia,
            mllib,
            lambda ours, theirs: ours <= theirs,
            2,
        ),
    ),
)
