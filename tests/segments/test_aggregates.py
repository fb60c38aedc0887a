"""Figures that are put together from ranges of values equal those of the whole."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orework as ow
from orework.engine import Threads
from orework.segments.result.aggregates import aggregate
from tests.segments import oracle

ROWS = st.lists(st.tuples(st.integers(0, 3), st.none() | st.integers(-3, 12)), min_size=1)


@settings(max_examples=30)
@given(ROWS, st.integers(1, 7))
def test_figures_match_brute_force(local_engine, rows, shards):
    table = pl.DataFrame(rows, {"group": pl.Int64, "whole": pl.Int64}, orient="row")
    whole = pl.col("whole")
    table = table.with_columns(real=whole / 3, text=whole.cast(pl.String))
    table = table.with_columns(level=table["text"].cast(pl.Enum(sorted(map(str, range(-3, 13))))))
    blocks = local_engine.spread([table[::2], table.clear(), table[1::2]])
    for name, figures in aggregate(blocks, "group", table.columns[1:], shards, Threads(2)).items():
        groups = table.drop_nulls().partition_by("group")
        assert {row.pop("segment"): row for row in figures.to_dicts()} == {
            group["group"][0]: pytest.approx(oracle.figures(group[name.replace("level", "text")]))
            for group in groups
        }


def test_the_median_of_flags_is_a_share(local_engine):
    table = pl.DataFrame({"group": 0, "flag": [True, False, None, True, False]})
    [figures] = aggregate(local_engine.spread([table]), "group", ["flag"], 2, Threads(1)).values()
    assert figures["mean", "median", "commonest"].rows() == [(0.5, 0.5, False)]


def test_a_related_table_long_enough_to_be_joined_in_parts():
    found = ow.find_segments({"id": range(90), "x": range(90)}, k=1)
    quotes = pl.select(id=pl.int_range(1_100_000) ** 2 % 101, premium=pl.int_range(1_100_000) % 7)
    known = quotes.filter(pl.col("id") < 90)
    assert found.profile(quotes).table["customers", "rows", "premium_mean"].rows() == [
        (known["id"].n_unique(), len(known), pytest.approx(known["premium"].mean()))
    ]
