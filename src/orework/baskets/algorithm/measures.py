"""Adds the measures to a table of rules."""

import numpy as np
import polars as pl

from orework import memory
from orework.baskets.kernels import measures as kernels
from orework.baskets.kernels.measures import Counts, Measures
from orework.engine import Threads
from orework.kernels.arrays import writable
from orework.lattice.search import Found

COUNT_COLUMNS = ["count", "antecedent_count", "consequent_count"]


def measured(rules: Found, basket_count: int, threads: Threads) -> Found:
    """The same rules, with a column for each of `Measures`."""
    return Found(rules.tables.map(lambda x: _with_measures(x, basket_count, threads)), rules.rows)


def _with_measures(rules: pl.DataFrame, basket_count: int, threads: Threads) -> pl.DataFrame:
    counts = _counts(rules)
    out = Measures(*(memory.empty(len(rules), np.float64) for _ in Measures._fields))
    parts = threads.slices(len(rules), least=50_000, most=5_000_000)
    threads.map(
        lambda part: kernels.measure(counts, basket_count, part.start, part.stop, out), parts
    )
    return rules.hstack([pl.Series(name, values) for name, values in out._asdict().items()])


def with_p_value(
    rules: pl.DataFrame, basket_count: int, tests: int, threads: Threads
) -> pl.DataFrame:
    """Add Fisher's one-sided `p_value`, with Bonferroni's correction for this many tests."""
    counts, chances = _counts(rules), np.empty(len(rules))
    parts = threads.slices(len(rules), least=5000, most=50_000)
    threads.map(
        lambda part: kernels.fisher(counts, basket_count, part.start, part.stop, chances), parts
    )
    return rules.with_columns(p_value=np.minimum(chances * tests, 1))


def _counts(rules: pl.DataFrame) -> Counts:
    return Counts(*(writable(rules[name].to_numpy()) for name in COUNT_COLUMNS))
