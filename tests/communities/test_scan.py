"""SCAN against its definitions."""

import math
import random
from fractions import Fraction
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import orework as ow
from orework.communities.algorithm import votes
from orework.communities.params import WorkSizes
from tests.communities.oracle import NaiveScan
from tests.communities.stages import find, sharded

# Small graphs often have similarities of exactly 0.5, 0.6, 0.75 and 1.
EPSILONS = st.sampled_from(["0.3", "0.5", "0.6", "2/3", "0.7", "0.75", "0.8", "1"])
VERTEX = st.integers(-5, 18)
SEED_GRAPH = [(1, 2), (1, 6), (2, 3), (2, 5), (2, 6), (3, 4), (5, 6), (6, 7), (6, 8)]


@st.composite
def graphs(draw):
    """Overlapping cliques and stray edges, with repeats, reversals and loops."""
    cliques = draw(st.lists(st.lists(VERTEX, min_size=3, max_size=6), max_size=6))
    strays = draw(st.lists(st.tuples(VERTEX, VERTEX), min_size=1, max_size=25))
    return [pair for clique in cliques for pair in combinations(clique, 2)] + strays


def messy_graph(seed, size=240):
    """Loose groups with shuffled ids, random edges between them, and a long tail."""
    rng = random.Random(seed)
    ids = rng.sample(range(10 * size), size + 20)
    groups = [ids[start : start + 9] for start in range(0, size - 8, 8)]
    edges = [pair for group in groups for pair in combinations(group, 2) if rng.random() < 0.6]
    edges += [(rng.choice(ids[:size]), rng.choice(ids[:size])) for _ in range(size // 2)]
    return edges + list(pairwise(ids[size - 1 :]))


def assert_matches(found, expected):
    assert found.table.rows() == expected.table()
    assert found.memberships.rows() == expected.membership_rows()
    assert found.similarities.rows() == expected.edge_rows()


@settings(max_examples=80)
@given(graphs(), EPSILONS, st.integers(2, 6), st.booleans())
@example([(1, 1)], "0.5", 2, True)
def test_matches_brute_force(local_engine, edges, epsilon, mu, assign_all):
    found = ow.find_communities(
        edges, epsilon=float(Fraction(epsilon)), mu=mu, assign_all=assign_all, engine=local_engine
    )
    expected = NaiveScan(edges, epsilon, mu)
    assert_matches(found, expected.vote(votes.ROUNDS) if assign_all else expected)


@settings(max_examples=25)
@given(graphs(), st.none() | st.integers(2, 5))
def test_the_sweep_matches_brute_force_and_its_best_row_is_chosen(local_engine, edges, mu):
    found = ow.find_communities(edges, method="scan", mu=mu, engine=local_engine)
    assert_matches(found, NaiveScan(edges, str(found.epsilon), found.mu))
    assert mu in (None, found.mu)
    graph = nx.Graph([(u, v) for u, v in edges if u != v])
    graph.add_nodes_from(u for u, _ in edges)
    for row in found.sweep.iter_rows(named=True):
        expected = NaiveScan(edges, str(row["epsilon"]), row["mu"])
        parts = [*expected.groups().values(), *([u] for u in graph if u not in expected.label)]
        modularity = nx.community.modularity(graph, parts) if graph.edges else 0
        assert (row["communities"], row["coverage"], row["modularity"]) == pytest.approx(
            (len(expected.groups()), len(expected.label) / len(graph), modularity)
        )
    if found.summary.counts["communities"]:
        tried = found.sweep.filter(pl.col("coverage") > 0)
        highest = tried["modularity"].max()
        best = tried.filter(pl.col("modularity") >= highest - 0.2 * abs(highest))["score"].max()
        assert found.sweep.filter(epsilon=found.epsilon)["score"].item() == best


def test_every_engine_gives_the_exact_answer_with_chosen_settings_and_votes(engine):
    edges = [(f"v{u:04}", f"v{v:04}") for u, v in messy_graph(0)]
    found = ow.find_communities(edges, method="scan", assign_all=True, engine=engine)
    assert_matches(found, NaiveScan(edges, str(found.epsilon), found.mu).vote(votes.ROUNDS))
    assert found.sweep.equals(ow.find_communities(edges).sweep)
    assert found.table["community"].null_count() == 0


@pytest.mark.spark
def test_a_spark_frame_with_ties_at_epsilon(spark):
    edges = messy_graph(1)
    expected = NaiveScan(edges, "0.5", 4)
    assert 0.5 in {value for *_, value in expected.edge_rows()}
    assert {role for *_, role in expected.table()} == {"core", "border", "hub", "outlier"}
    found = ow.find_communities(spark.createDataFrame(edges, "a int, b int"), epsilon=0.5, mu=4)
    assert sorted(map(tuple, found.to_spark().collect())) == expected.table()


@pytest.mark.parametrize("shard_count", [1, 7])
def test_many_tasks_threads_and_shards_change_nothing(shard_count):
    sizes = WorkSizes(task_arcs=40, task_effort=60, thread_pairs=0)
    edges, engine = messy_graph(2, 1000), sharded(shard_count, threads=4)
    found = find(edges, engine, sizes, epsilon=0.6, mu=4, assign_all=True)
    assert_matches(found, NaiveScan(edges, "0.6", 4).vote(votes.ROUNDS))
    assert found.sweep.equals(ow.find_communities(edges, mu=4, threads=1).sweep)


def test_a_border_of_two_communities_makes_its_neighbor_a_hub(local_engine):
    edges = [*combinations(range(5), 2), *combinations(range(5, 10), 2), (10, 4), (10, 5), (10, 11)]
    found = ow.find_communities(edges, epsilon=0.4, mu=5, engine=local_engine)
    assert found.table.rows()[10:] == [(10, 0, "border"), (11, None, "hub")]
    assert found.memberships.rows()[10:] == [(10, 0), (10, 1)]


@pytest.mark.parametrize(
    ("epsilon", "cores"), [(0.7071067811865475, 4), (0.7071067811865476, 0), (1e-300, 4)]
)
def test_epsilon_is_compared_exactly(epsilon, cores):
    star = [(0, 1), (0, 2), (0, 3)]  # Each similarity is the square root of a half.
    found = ow.find_communities(star, epsilon=epsilon)
    assert found.summary.counts["cores"] == cores


def test_the_originals_example_with_the_right_formula():
    found = ow.find_communities(SEED_GRAPH, epsilon=0.7)
    right = [0.7746, 0.7071, 0.5164, 0.7746, 0.7303, 0.8165, 0.7071, 0.5774, 0.5774]
    assert found.similarities["similarity"].round(4).to_list() == right
    assert found.table["community"].to_list() == [0, 0, 1, 1, 0, 0, None, None]
    assert found.overview().rows() == [
        ("0", 4, [1, 2, 5, 6]),
        ("1", 2, [3, 4]),
        ("outliers", 2, [7, 8]),
    ]
    assert repr(found).startswith("2 communities, 0 hubs and 2 outliers among 8 vertices, at eps")


@pytest.mark.parametrize(("size", "inside"), [(20, 0.5), (60, 0.3), (200, 0.1)])
def test_planted_communities_are_found_by_scan_with_no_settings(size, inside):
    graph = nx.planted_partition_graph(8, size, inside, 2 / (8 * size), seed=size)
    found = ow.find_communities(graph, method="scan", assign_all=True).table
    assert adjusted_rand_score(found["vertex"] // size, found["community"].fill_null(-1)) > 0.9


def test_a_long_path_is_one_community_and_a_large_star_is_not_quadratic(local_engine):
    ids = np.random.default_rng(0).permutation(300_000)
    path = ow.find_communities({"a": ids[:-1], "b": ids[1:]}, epsilon=0.5, engine=local_engine)
    assert path.table["community"].value_counts().rows() == [(0, len(ids))]
    star = {"a": ids[1:], "b": np.full(len(ids) - 1, ids[0])}
    found = ow.find_communities(star, epsilon=0.002, mu=3, engine=local_engine)
    assert found.summary.counts["borders"] == len(ids) - 1


@pytest.mark.parametrize(
    ("edges", "options", "advice"),
    [
        (SEED_GRAPH, {"epsilon": 0.9}, "Try a lower epsilon, or"),
        (SEED_GRAPH, {"epsilon": 0.5, "mu": 10**18}, "Try a lower epsilon or mu"),
        (SEED_GRAPH, {"mu": 50, "assign_all": True}, "Try mu=2"),
        ([(1, 1)], {}, "no edges"),
    ],
)
def test_no_community_is_a_result_that_says_what_to_try(tmp_path, edges, options, advice):
    found = ow.find_communities(edges, **options)
    assert set(found.table["role"]) == {"outlier"}
    assert found.memberships.schema == {"vertex": pl.Int64, "community": pl.Int64}
    assert advice in found.headline
    found.write(tmp_path / "out.graphml")
    assert len(nx.read_graphml(tmp_path / "out.graphml")) == len(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 0}, r"epsilon is a similarity in \(0, 1\], but got 0"),
        ({"epsilon": 1.5}, "but got 1.5"),
        ({"epsilon": math.nan}, "but got nan"),
        ({"mu": 1}, "mu is a whole number of at least 2, but got 1"),
        ({"source": "column_1", "target": "Column 1"}, "both name"),
        ({"source": "a", "layout": "adjacency"}, "have no columns"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ow.ParameterError, match=message):
        ow.find_communities(SEED_GRAPH, **options)


@pytest.mark.parametrize("seed", range(3))
def test_chosen_settings_keep_a_large_sparse_community_beside_small_dense_ones(seed):
    sizes = [200] + [20] * 5
    chances = np.where(np.eye(6), [0.12] + [0.6] * 5, 0.003)
    graph = nx.stochastic_block_model(sizes, chances.tolist(), seed=seed)
    found = ow.find_communities(graph, method="scan", assign_all=True).table.sort("vertex")
    assert adjusted_rand_score(np.arange(6).repeat(sizes), found["community"].fill_null(-1)) > 0.9
