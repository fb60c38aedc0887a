"""Communities, against SCAN written as Spark SQL joins."""

import math
import operator

import numpy as np
import polars as pl

import orework as ow
from benchmarks.cluster.case import Case, Cost, Race
from benchmarks.cluster.scan_in_sql import scan_in_sql

_GROUP, _EDGES_PER_VERTEX, _PART_ROWS = 25, 10, 1_000_000
_FIXED = {"epsilon": 0.5, "mu": 6}


def generate(rows, skewed):
    """Ten edges a vertex. Four in five fall within groups of 25, whose ids are scattered."""
    random, vertices = np.random.default_rng(0), rows // _EDGES_PER_VERTEX // _GROUP * _GROUP
    ids = random.permutation(vertices)
    for first in range(0, rows, _PART_ROWS):
        sources = random.integers(0, vertices, min(_PART_ROWS, rows - first))
        targets = sources // _GROUP * _GROUP + random.integers(0, _GROUP, len(sources))
        targets[::5] = random.integers(0, vertices, len(targets[::5]))
        sources, targets = ids[sources], ids[targets]
        if skewed:
            sources[::2] = vertices // 2
            targets[::2] = np.arange(first, first + len(sources), 2) // 2
        yield pl.DataFrame({"source": sources, "target": targets})


def mine(spark, folder):
    return ow.find_communities(folder, **_FIXED, engine=spark)


def race(name, rows, **settings):
    return Race(
        f"Communities: {name}",
        "Spark SQL joins",
        rows,
        lambda spark, folder: _checksum(
            ow.find_communities(folder, **settings, engine=spark).to_spark()
        ),
        lambda spark, folder: _checksum(scan_in_sql(spark, folder, **settings)),
        operator.eq,
        3,
    )


def _checksum(table):
    row = "xxhash64(vertex, cast(community as bigint), role)"
    return tuple(table.selectExpr("count(*)", f"bit_xor({row})").first())


def formula(rows, result):
    """For ten edges a vertex and scattered ids. Each doubling of the shards adds ghosts."""
    shards = max(math.ceil(rows / 2**21), 2)
    contractions = max(math.ceil(math.log2(shards / 32)), 0)
    rounds = 15 if shards <= 4 else 19 + 3 * contractions
    return Cost(rounds, (15 + 30 * math.log2(shards)) * rows, (4000 + 2500 * rounds) * shards)


CASE = Case(
    generate,
    16,
    mine,
    formula,
    "One vertex with half of the edges",
    (race("epsilon 0.5, mu 6", 8_000_000, **_FIXED),),
)
