"""Automatic scaling, the figures that readers see, and the verdict on the segments."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from tests.segments import oracle
from tests.segments.samples import blobs, customers


def two_groups(rows=300):
    random, group = np.random.default_rng(0), np.arange(rows) % 2
    table = {"age": random.normal(30 + 30 * group, 3), "spend": random.normal(80 + 500 * group, 9)}
    return pl.DataFrame(table), group


def long_tails(rows=3000):
    random = np.random.default_rng(0)
    size = random.normal(size=rows)
    spend, visits = (np.exp(1.2 * size + random.normal(mean, 0.5, rows)) for mean in (6, 1))
    return pl.DataFrame({"spend": spend, "visits": visits.round() + 1})


@pytest.mark.parametrize("rows", [40, 300, 30_000])
def test_stray_values_get_no_segment(local_engine, rows):
    table, group = two_groups(rows)
    table[2, "spend"], table[5, "age"] = 7e6, -999
    found = ow.find_segments(table, engine=local_engine)
    assert found.k == 2
    assert oracle.same_groups(np.delete(found.table["segment"], [2, 5]), np.delete(group, [2, 5]))
    assert any("Stray values" in x and "'age', 'spend'" in x for x in found.summary.notes)


def test_long_tails_give_segments_of_useful_sizes_in_any_currency():
    table = long_tails()
    assert ow.find_segments(table, k=4, scale="standard").segments["share"].min() < 0.01
    found = ow.find_segments(table, k=4)
    assert found.segments["share"].min() > 0.08
    assert any("logarithm in 'spend', 'visits'" in note for note in found.summary.notes)
    in_millions = ow.find_segments(table.with_columns(pl.col("spend") / 1e6), k=4)
    assert_frame_equal(in_millions.table, found.table)


def test_columns_with_neither_fault_are_scaled_as_standard_does():
    table = blobs(2000, 3, 4)[0].with_columns(
        elite=100 + 900 * (np.arange(2000) % 12 == 0) + np.arange(2000) % 7
    )
    auto, standard = (ow.find_segments(table, k=5, scale=x) for x in ("auto", "standard"))
    assert_frame_equal(auto.table, standard.table, check_exact=True)


def test_a_column_that_is_nearly_always_zero_is_not_stretched():
    table, group = two_groups()
    table = table.with_columns(refund=np.where(np.arange(300) < 3, np.arange(300) * 50.0 + 9, 0))
    assert oracle.same_groups(ow.find_segments(table).table["segment"], group)


@pytest.mark.parametrize(
    "options", [{}, {"scale": "standard", "log": ["spend"]}, {"scale": "robust"}]
)
def test_every_figure_is_a_plain_mean_or_median_of_the_members(local_engine, options, tmp_path):
    table = long_tails(900).with_columns(age=customers(900)["turnover"].log())
    ow.find_segments(table, k=3, max_iter=1, **options, engine=local_engine).save(
        tmp_path / "model"
    )
    found = ow.load(tmp_path / "model")
    members = table.group_by(found.table["segment"])
    assert_frame_equal(found.means, members.mean().sort("segment"))
    medians = members.median().sort("segment")["spend"]
    richest = medians.arg_max()
    assert f"high spend (median {medians[richest]:.0f})" in found.segments["description"][richest]
    assert (
        f"spend   median {medians[richest]:.0f}  [all: median {table['spend'].median():.0f}]"
        in found.dump()
    )
    assert f"{medians[richest]:.0f} (all: {table['spend'].median():.0f})" in found._repr_html_()
    if not options:
        assert_frame_equal(found.centers["spend", "visits"], found.means["spend", "visits"])


def test_planted_groups_are_a_finding():
    found = ow.find_segments(blobs(3000, 5, 4)[0])
    assert found.segments["stability", "is_distinct"].rows() == [(1, True)] * 4
    assert "are a finding" in found._repr_html_()


def test_a_group_that_is_cut_in_two_is_not():
    random = np.random.default_rng(0)
    groups = [random.normal(at, spread, (1000, 5)) for at, spread in [(0, 1), (9, 1), (30, 2)]]
    found = ow.find_segments(pl.DataFrame(np.vstack(groups)), k=4)
    assert found.segments["is_distinct"].to_list() == [True, True, False, False]
    assert found.segments["stability"][2:].max() < 0.9 < found.segments["stability"][:2].min()
    assert found.verdict.startswith("Segments 0 and 1 stand apart.")


@pytest.mark.parametrize(
    "table",
    [
        long_tails(),
        blobs(2000, 8, 1)[0],
        pl.DataFrame(np.random.default_rng(0).random((2000, 2))),
        pl.DataFrame(np.random.default_rng(0).choice(["a", "b"], (2000, 3)).tolist(), orient="row"),
    ],
    ids=["one long cloud", "normal", "uniform", "independent categories"],
)
def test_segments_of_noise_are_a_convention(table):
    found = ow.find_segments(table, k=4)
    assert not found.segments["is_distinct"].any()
    assert "a convention, not a finding" in found._repr_html_()
