"""Lloyd's steps and canopies, against the oracle and scikit-learn."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans

import orework as ow
from orework.engine.run import Run
from orework.io.read import open_source
from orework.segments.algorithm import canopy
from orework.segments.dataset.points import encode_customers
from orework.segments.params import ColumnParams
from tests.segments import oracle
from tests.segments.samples import blobs, customers

WEIGHTS = {"turnover": 0.5, "claims": 3, "trade": 2, "trade:Carpenter": 5, "channel:phone": 0}


def check_against_oracle(table, k, steps, engine, scale, weights):
    points = oracle.encode(table.drop("id"), scale, weights)
    labels, distances = oracle.lloyd(points, points[:k], steps)
    options = {"scale": scale, "weights": weights, "max_iter": steps, "tol": 0, "engine": engine}
    found = ow.find_segments(table, id="id", init=table.head(k), **options)
    assert found.table["id"].to_list() == table["id"].to_list()
    assert oracle.same_groups(found.table["segment"], labels)
    assert found.table["distance"].to_numpy() == pytest.approx(distances, rel=1e-6, abs=1e-6)
    assert found.inertia == pytest.approx(np.square(distances).sum())
    sizes = np.bincount(found.table["segment"]).tolist()
    assert sizes == sorted(sizes, reverse=True) == found.segments["size"].to_list()


@settings(max_examples=20)
@given(st.integers(30, 400), st.integers(1, 9), st.integers(0, 12), st.booleans())
def test_steps_on_mixed_columns_match_the_oracle(local_engine, rows, k, steps, is_scaled):
    scale, weights = ("standard", WEIGHTS) if is_scaled else ("none", {"turnover": 1e-8})
    check_against_oracle(customers(rows, seed=rows), k, steps, local_engine, scale, weights)


def test_steps_match_the_oracle_on_every_engine(engine):
    check_against_oracle(customers(500), 5, 3, engine, "standard", WEIGHTS)


@pytest.mark.parametrize(
    ("rows", "width", "k"), [(150_000, 2, 30), (20_000, 40, 7), (900, 1, 65), (6000, 30, 70)]
)
def test_long_runs_agree_with_scikit_learn(local_engine, rows, width, k):
    table, _ = blobs(rows, width, 5, apart=1)
    theirs = KMeans(k, init=table.head(k).to_numpy(), max_iter=40, tol=0).fit(table.to_numpy())
    options = {"init": table.head(k), "max_iter": 40, "tol": 0, "scale": "none"}
    ours = ow.find_segments(table, **options, engine=local_engine)
    assert oracle.same_groups(ours.table["segment"], theirs.labels_)
    assert ours.inertia == pytest.approx(theirs.inertia_, rel=1e-9)
    centers = ours.centers.drop("segment").sort("x0").to_numpy()
    assert centers == pytest.approx(
        theirs.cluster_centers_[theirs.cluster_centers_[:, 0].argsort()]
    )


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("apart", [0, 1, 3000])
def test_wide_tables_with_many_centres_match_the_oracle(local_engine, dtype, apart):
    # Far-apart clusters leave a dot product no digits for what lies within one.
    table = blobs(701, 25, 7, apart=apart)[0].cast(dtype)
    points = table.to_numpy().astype(float)
    labels, _ = oracle.lloyd(points, points[:35], 9)
    options = {"init": table.head(35), "max_iter": 9, "tol": 0, "scale": "none"}
    found = ow.find_segments(table, **options, engine=local_engine)
    assert oracle.same_groups(found.table["segment"], labels)


@pytest.mark.parametrize(("dtype", "unit"), [(np.float32, 1), (np.float64, 1e60)])
@pytest.mark.parametrize(("width", "k"), [(3, 9), (70, 37)])
def test_bounds_change_no_label_and_no_digit_even_among_ties(dtype, unit, width, k):
    random = np.random.default_rng(width)
    table = pl.DataFrame(random.integers(3, size=(1500, width)).astype(dtype) * unit)
    options = {"init": table.unique(maintain_order=True).head(k), "tol": 0, "scale": "none"}
    for steps in (1, 12):
        found = ow.find_segments(table, max_iter=steps, **options)
        assert found.table.equals(found.predict(table).table["id", "segment", "distance"])


def test_more_levels_than_16_bits_can_number():
    levels = pl.int_range(9_500, eager=True).cast(pl.String)
    table = pl.DataFrame({name: levels.shuffle(at) for at, name in enumerate("abcdefg")})
    options = {"columns": table.columns, "categories": table.columns, "scale": "none"}
    found = ow.find_segments(table, init=table.head(1), max_iter=0, **options)
    assert found.table["distance"].to_list() == pytest.approx([0] + [14**0.5] * 9_499)


def test_tol_means_what_it_does_in_scikit_learn():
    table, _ = blobs(5000, 3, 4, apart=1)
    theirs = KMeans(6, init=table.head(6).to_numpy(), tol=1e-3).fit(table.to_numpy())
    ours = ow.find_segments(table, init=table.head(6).to_numpy(), tol=1e-3, scale="none")
    assert ours.summary.counts["steps"] == theirs.n_iter_


def test_float32_far_from_the_origin_is_accurate():
    table = blobs(5000, 3, 4, apart=2)[0].select(pl.all() + 1e5).cast(pl.Float32)
    points = table.to_numpy().astype(float)
    labels, distances = oracle.lloyd(points, points[:4], 10)
    found = ow.find_segments(table, init=table.head(4), max_iter=10, tol=0, scale="none")
    assert oracle.same_groups(found.table["segment"], labels)
    assert found.table["distance"].to_numpy() == pytest.approx(distances, abs=1e-4)


@pytest.mark.parametrize("steps", [0, 1, 300])
def test_no_segment_is_empty(local_engine, steps):
    table = {"x": [0, 0, 0, 1, 5, 5, 9, 9]}
    options = {"init": {"x": [0, 0, 100, 200]}, "max_iter": steps, "engine": local_engine}
    assert ow.find_segments(table, **options).table["segment"].n_unique() == 4


@pytest.mark.parametrize(("dtype", "value"), [(pl.Float64, 1e200), (pl.Float32, -1e30)])
def test_a_value_that_has_no_distance_is_refused(local_engine, dtype, value):
    table = pl.DataFrame({"x": [1, 2, 50, 60]}, {"x": dtype})
    found, far = ow.find_segments(table, k=2, engine=local_engine), {"x": [3.0, None, value]}
    message = re.escape(f"Column 'x' has the value {value:g}, which is too far")
    with pytest.raises(ow.InputError, match=message):
        found.predict(far)
    with pytest.raises(ow.InputError, match=message):
        ow.find_segments(table, init=far, engine=local_engine)
    assert ow.find_segments(table, k=2, scale="robust").predict(far).table["distance"].max() < 9


def canopy_centers(points, t1, t2, engine):
    """The centres that the steps start from."""
    table = pl.DataFrame(points, orient="row")
    source = open_source(table, Run(engine), {})
    dataset = encode_customers(source, ColumnParams(columns=table.columns, scale="none"), None)
    blocks = dataset.blocks.map(lambda block: block.rows)
    found = canopy.find_canopies(
        blocks, canopy.Thresholds(t1, t2), dataset.encoding, engine.threads
    )
    return found + np.mean(points, axis=0)


def test_the_canopies_of_three_points(local_engine):
    options = {"init": "canopy", "t1": 3, "t2": 1.5, "scale": "none", "max_iter": 0}
    found = ow.find_segments({"x": [0, 1, 2]}, **options, engine=local_engine)
    assert found.centers["x"].to_list() == [1, 2]


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=80),
    st.integers(1, 5),
    st.integers(0, 3),
)
def test_canopies_match_the_oracle_also_at_exactly_a_threshold(local_engine, points, t2, more):
    centers = canopy_centers(points, t2 + more, t2, local_engine)
    assert centers == pytest.approx(oracle.canopies(points, t2 + more, t2), abs=1e-6)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_canopies_that_take_many_rounds_are_those_of_one_pass(engine, is_sorted):
    # So many columns leave room for only 1,000 rows in a round.
    points = np.pad(blobs(3300, 2, 6)[0].to_numpy(), [(0, 0), (0, 130)])
    points = points[points[:, 0].argsort()] if is_sorted else points
    expected = oracle.canopies(points[:, :2], 5, 3)
    assert canopy_centers(points, 5, 3, engine)[:, :2] == pytest.approx(expected, abs=1e-6)


def test_canopies_find_every_planted_group_of_a_long_table(local_engine):
    group = np.random.default_rng(0).integers(24, size=250_000)
    points = 4 * np.column_stack(np.divmod(group, 6)) + np.random.default_rng(1).random(
        (250_000, 2)
    )
    options = {"init": "canopy", "t1": 4, "t2": 2.5, "scale": "none", "max_iter": 0}
    assert ow.find_segments(pl.DataFrame(points), **options, engine=local_engine).k == 24


def test_absurdly_many_canopies_stop_with_advice_that_works():
    table = customers(3000)
    with pytest.raises(ow.LimitError, match=r"more than 1,000 canopies.*\nTry t1=4.5 and t2=3,"):
        ow.find_segments(table, init="canopy", t1=0.1, t2=0.05)
    assert 2 <= ow.find_segments(table, init="canopy", t1=4.5, t2=3).k <= 50
