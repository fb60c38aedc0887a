"""The search for action rules, without the adjustment. Spark has no peer for it."""

import os

import numpy as np
import polars as pl

import orework as ow
from benchmarks.cluster.case import Case, Cost

_SIZES, _PART_ROWS = [2, 3, 4, 6, 5, 3, 2, 4, 3, 5, 4, 6, 3, 4, 5], 1_000_000
_COLUMNS = [f"c{at}" for at in range(len(_SIZES))]
# What the search comes to, for any large number of rows.
_LONGEST_TERM, _COUNTS = 4, 600_000


def generate(rows, skewed):
    """Independent columns of a few values, so few rows are equal. Every other bears on leaving."""
    random = np.random.default_rng(0)
    effects = [random.normal(0, 0.9 * (at % 2), size) for at, size in enumerate(_SIZES)]
    for first in range(0, rows, _PART_ROWS):
        count = min(_PART_ROWS, rows - first)
        columns = [random.integers(0, size, count, np.int32) for size in _SIZES]
        if skewed:
            columns[0][random.random(count) < 0.9] = 0
        odds = sum(effect[column] for effect, column in zip(effects, columns, strict=True))
        leaves = random.random(count) < 1 / (1 + np.exp(0.7 - odds))
        yield pl.DataFrame(dict(zip(_COLUMNS, columns, strict=True), left=leaves.astype(np.int32)))


def mine(spark, folder):
    roles = {"stable": _COLUMNS[:7], "flexible": _COLUMNS[7:]}
    return ow.action_rules(
        folder,
        target="left",
        undesired=1,
        desired=0,
        **roles,
        min_support=0.01,
        adjust=False,
        engine=spark,
    )


def formula(rows, result):
    # Beside those of the values, there are bitsets for three classes and for the weights.
    bitsets, cores, terms = rows * (sum(_SIZES) + 4) // 8, os.cpu_count(), 50 * len(result)
    if bitsets <= 64 << 20:
        return Cost(9, cores * bitsets, terms)
    return Cost(9 + _LONGEST_TERM, 2 * terms, terms + 4 * _COUNTS * cores)


CASE = Case(generate, 4 * (len(_SIZES) + 1), mine, formula, "A value in 95% of the rows")
