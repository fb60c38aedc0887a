"""Adds the measures to a table of rules."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from orework import memory
from orework.baskets.kernels import measures as kernels
from orework.baskets.kernels.measures import Counts, Measures
from orework.engine import Threads
from orework.kernels.arrays import Floats, Ints, writable

SIDES = ["antecedent", "consequent"]
COUNT_COLUMNS = ["count", "antecedent_count", "consequent_count"]


def with_measures(rules: pl.DataFrame, group_sizes: Ints, threads: Threads) -> pl.DataFrame:
    """Add a column for each of `Measures`."""
    counts = counts_of(rules)
    totals = totals_of(rules, group_sizes) if "group" in rules else group_sizes
    out = Measures(*(memory.empty(len(rules), np.float64) for _ in Measures._fields))
    parts = threads.slices(len(rules), least=50_000, most=5_000_000)
    threads.map(lambda part: kernels.measure(counts, totals, part.start, part.stop, out), parts)
    return rules.with_columns(**out._asdict())


def with_baseline(rules: pl.DataFrame, group_sizes: Ints) -> pl.DataFrame:
    """Add the share of all baskets that hold the consequent."""
    totals = pl.Series(totals_of(rules, group_sizes))
    return rules.with_columns(baseline=(rules["consequent_count"] / totals).fill_nan(None))


def fisher(counts: Counts, totals: Ints, threads: Threads) -> Floats:
    """Fisher's one-sided p-value for each rule among so many baskets, with no correction."""
    return fill(partial(kernels.fisher, counts, totals), len(totals), threads)


def counts_of(rules: pl.DataFrame) -> Counts:
    """The `COUNT_COLUMNS`, for a kernel."""
    return Counts(*(writable(rules[name].to_numpy()) for name in COUNT_COLUMNS))


def totals_of(table: pl.DataFrame, group_sizes: Ints) -> Ints:
    """The number of baskets in each row's group."""
    if "group" in table:
        return group_sizes.take(table["group"].to_numpy())
    return np.full(len(table), group_sizes[0])


def fill(kernel: Callable[[int, int, Floats], None], length: int, threads: Threads) -> Floats:
    """The array that a kernel fills from a first to a last row."""
    out = np.empty(length)
    parts = threads.slices(length, least=5000, most=100_000)
    threads.map(lambda part: kernel(part.start, part.stop, out), parts)
    return out
