"""The automatic start, and the choice of k."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import orework as ow
from tests.segments import oracle
from tests.segments.samples import blobs, customers

KNOWN = {"s3": (15, 1.68896e13), "s4": (15, 1.57056e13), "a3": (50, 2.89374e10)}
KNOWN["birch1"] = (100, 9.27729e13)


@pytest.mark.parametrize("name", KNOWN)
def test_every_seed_reaches_the_least_known_inertia(public_data, name):
    k, least = KNOWN[name]
    path = public_data / f"customers/known-optimum/{name}.data.gz"
    for seed in range(10):
        assert ow.find_segments(path, k=k, scale="none", seed=seed).inertia <= least * 1.002


@pytest.mark.parametrize("seed", range(8))
def test_a_tiny_table_gets_the_best_of_all_divisions(seed):
    table, _ = blobs(8, 2, 1, seed=seed)
    points = table.to_numpy()
    masks = np.array(list(product(range(3), repeat=8)))[:, None] == np.arange(3)[:, None]
    explained = np.square(masks @ points).sum(axis=2) / masks.sum(axis=2).clip(1)
    least = np.square(points).sum() - explained.sum(axis=1).max()
    assert ow.find_segments(table, k=3, scale="none").inertia == pytest.approx(least)


def test_every_cluster_of_a_grid_is_found():
    group = np.arange(20_000) % 49
    points = np.column_stack(np.divmod(group, 7)) + np.random.default_rng(0).normal(
        0, 0.08, (20_000, 2)
    )
    found = ow.find_segments(pl.DataFrame(points), k=49)
    assert oracle.same_groups(found.table["segment"], group)


def test_a_small_distant_group_is_not_lost_to_the_sample():
    table = pl.concat([blobs(300_000, 2, 1)[0], pl.DataFrame({"x0": [900.0] * 3, "x1": 0.0})])
    for seed in range(3):
        assert ow.find_segments(table, k=3, scale="none", seed=seed).segments["size"][-1] == 3


@pytest.mark.parametrize("rows", [300, 30_000])
def test_order_engine_and_threads_change_nothing(engine, rows):
    table = customers(rows).with_columns(pl.col("age") // 10).drop("turnover")  # Many exact ties.
    usual = ow.find_segments(table, k=4, tol=0.01, threads=1)
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    other = ow.find_segments(shuffled, k=4, tol=0.01, engine=engine)
    assert_frame_equal(usual.table.sort("id"), other.table.sort("id"))
    assert_frame_equal(usual.centers, other.centers)
    assert_frame_equal(usual.segments, other.segments)


def test_many_tasks_and_single_steps_change_nothing():
    table = customers(300_000)
    usual = ow.find_segments(table, max_k=3, threads=1)
    other = ow.find_segments(table, max_k=3, threads=4)
    assert_frame_equal(usual.table, other.table, check_exact=True)
    assert_frame_equal(usual.scores, other.scores)
    # Beyond 300 steps, each is a call of its own.
    few, many = (ow.find_segments(table[:900], k=4, max_iter=steps) for steps in (300, 301))
    assert_frame_equal(few.table, many.table)


def test_a_repeated_id_is_found_across_tasks():
    table = pl.select(id=pl.format("c{}", pl.int_range(200_000)), x=pl.int_range(200_000))
    assert len(ow.find_segments(table, k=1, threads=4)) == 200_000
    for row in range(0, 200_000, 45_000):
        with pytest.raises(ow.InputError, match=f"the id 'c{row}' is repeated"):
            ow.find_segments(pl.concat([table, table[row]]), k=1, threads=4)


def test_a_file_gives_what_the_table_does(tmp_path):
    table = customers(15_000)
    table.write_csv(tmp_path / "customers.csv")
    from_file = ow.find_segments(tmp_path / "customers.csv", k=6).table
    assert_frame_equal(from_file, ow.find_segments(table, k=6).table.cast({"id": pl.String}))


@pytest.mark.parametrize(("groups", "width"), [(2, 2), (3, 10), (5, 3), (7, 4), (10, 6)])
def test_clear_clusters_decide_k(groups, width):
    table, group = blobs(1500, width, groups, apart=12, seed=groups)
    found = ow.find_segments(table, scale="none")
    assert oracle.same_groups(found.table["segment"], group)
    assert found.scores["k"].to_list() == list(range(1, 11))
    assert found.scores["inertia"][groups - 1] == pytest.approx(found.inertia)
    assert any(f"was chosen as {groups}:" in note for note in found.summary.notes)


def test_groups_among_hundreds_of_columns_are_found():
    table, group = blobs(600, 300, 4, apart=0.6)
    found = ow.find_segments(table)
    assert oracle.same_groups(found.table["segment"], group)
    assert found.scores["inertia"][3] == pytest.approx(found.inertia, rel=0.01)
    assert found.segments["is_distinct"].all()
    assert not ow.find_segments(blobs(600, 300, 1)[0], k=4).segments["is_distinct"].any()


def test_without_clusters_k_is_the_elbow():
    found = ow.find_segments(customers(1000), max_k=8)
    assert 3 <= found.k <= 5
    assert len(found.scores) == 8


@pytest.mark.parametrize(
    ("cells", "k"), [([5], 1), ([5, 5, 5], 1), ([1, 2], 2), (["a", "b", "c"] * 9, 3)]
)
def test_very_few_distinct_rows(local_engine, cells, k):
    found = ow.find_segments({"x": cells}, engine=local_engine)
    assert (found.k, found.inertia, len(found.table)) == (k, 0, len(cells))


def test_a_rare_row_outside_the_sample_can_have_its_segment():
    found = ow.find_segments({"x": [0.0, 100.0] * 50_000 + [100.1]}, k=3)
    assert found.segments["size"].to_list() == [50_000, 50_000, 1]


def test_the_marketing_file_needs_no_option(public_data):
    found = ow.find_segments(public_data / "customers/marketing_campaign.csv")
    assert found.table["id"][0] == "5524"
    assert 3 <= found.k <= 6
    assert found.segments["share"].min() > 0.05
    assert found.centers.schema["Dt_Customer"] == pl.Datetime
    assert "Columns left out (constant): 'Z_CostContact', 'Z_Revenue'." in found.summary.notes
