"""What only large graphs need: giants, waves of loans, and many rounds of joining."""

import math
import pickle
import random
from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import orework as ow
from orework.communities import components, dividing, questions, similarity, votes
from orework.engine import Threads
from orework.engine.local import LocalBlocks, LocalEngine
from tests.communities.oracle import NaiveScan
from tests.communities.test_communities import EPSILONS, assert_matches, graphs, messy_graph


def sharded(shards):
    return LocalEngine(Threads(1), shards)


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(dividing, "_GIANT_ARCS", 0)
    monkeypatch.setattr(similarity, "_WAVE_SHARDS", 0.5)
    monkeypatch.setattr(similarity, "_LEAST_WAVE_ARCS", 0)
    monkeypatch.setattr(questions, "FEW", 4)


@pytest.fixture
def shuffles(monkeypatch):
    """For each shuffle, the bytes that each shard gets."""
    sizes, shuffle = [], LocalBlocks.shuffle

    def measured(self, shards, split):
        new = shuffle(self, shards, split)
        sizes.append([len(pickle.dumps(block)) for block in new.collect()])
        return new

    monkeypatch.setattr(LocalBlocks, "shuffle", measured)
    return sizes


def assert_same_counts(found, expected):
    assert found.summary.counts == expected.summary.counts
    assert found.summary.left_out == expected.summary.left_out


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(graphs(), EPSILONS, st.integers(2, 7), st.integers(0, 2), st.integers(2, 5))
def test_matches_brute_force(as_if_large, monkeypatch, edges, epsilon, mu, waves, shards):
    monkeypatch.setattr(votes, "WAVES", waves)
    options = {"epsilon": float(Fraction(epsilon)), "mu": mu, "assign_all": waves < 2}
    found = ow.find_communities(edges, **options, engine=sharded(shards))
    expected = NaiveScan(edges, epsilon, mu)
    assert_matches(found, expected.vote(waves) if waves < 2 else expected)
    assert_same_counts(found, ow.find_communities(edges, **options))


@pytest.mark.parametrize("seed", range(4))
def test_giants_of_every_role_in_every_setting(as_if_large, monkeypatch, seed):
    monkeypatch.setattr(dividing, "_GIANT_SHARE", 0.045)
    edges = messy_graph(seed, 160)
    for options in [{"mu": 5, "assign_all": True}, {"epsilon": 0.55, "mu": 6}]:
        found = ow.find_communities(edges, **options, engine=sharded(5))
        expected = NaiveScan(edges, str(found.epsilon), found.mu)
        assert_matches(found, expected.vote(votes.WAVES) if "assign_all" in options else expected)
        assert found.sweep.equals(ow.find_communities(edges, **options).sweep)


@pytest.mark.spark
def test_giants_and_waves_on_spark(spark_engine, as_if_large, monkeypatch):
    monkeypatch.setattr(questions, "FEW", 100)
    monkeypatch.setattr(similarity, "_WAVE_SHARDS", 0.2)
    monkeypatch.setattr(dividing, "_GIANT_SHARE", 0.1)
    edges = messy_graph(0, 120)
    edges += [(-1, vertex) for vertex, _ in edges]
    found = ow.find_communities(edges, epsilon=0.3, mu=4, engine=spark_engine)
    assert found._outcomes.has_giants
    assert found.table.rows() == NaiveScan(edges, "0.3", 4).table()


@pytest.mark.parametrize("stray", ["7", "x"])
def test_text_ids_order_as_numbers_only_if_all_of_them_are(stray):
    edges = [(str(u), str(v)) for u, v in messy_graph(3, 80)] + [("007", stray), ("-1", "007")]
    for data in [edges, pl.DataFrame(edges, orient="row").cast(pl.Categorical)]:
        found = ow.find_communities(data, epsilon=0.5, engine=sharded(6))
        assert found.table.equals(ow.find_communities(edges, epsilon=0.5).table)


def test_a_long_path_takes_a_logarithmic_number_of_rounds(monkeypatch):
    rounds, one_round = [], components._round
    monkeypatch.setattr(questions, "FEW", 100)
    monkeypatch.setattr(
        components, "_round", lambda *shards, **how: rounds.append(1) or one_round(*shards, **how)
    )
    ids = np.random.default_rng(0).permutation(50_000)
    found = ow.find_communities({"a": ids[:-1], "b": ids[1:]}, epsilon=0.5, engine=sharded(8))
    assert found.table["community"].value_counts().rows() == [(0, len(ids))]
    assert 2 < len(rounds) <= math.log2(len(ids))


def test_a_small_graph_takes_ten_shuffles(shuffles):
    ow.find_communities(messy_graph(0), epsilon=0.5, engine=sharded(3))
    assert len(shuffles) == 10


@pytest.mark.parametrize("shape", ["star", "wheel", "one edge"])
def test_no_shard_gets_much_of_a_skewed_graph(monkeypatch, shuffles, shape):
    monkeypatch.setattr(questions, "FEW", 1000)
    ids = np.random.default_rng(0).permutation(60_001)
    hub, leaves = np.full(60_000, ids[0]), ids[1:]
    sources, targets = {
        "star": (hub, leaves),
        "wheel": (np.append(hub, leaves), np.append(leaves, np.roll(leaves, 1))),
        "one edge": (np.append(hub, leaves), np.append(hub * 0 + ids[1], np.roll(leaves, 1))),
    }[shape]
    options = {"data": {"a": sources, "b": targets}, "epsilon": 0.002}
    found = ow.find_communities(**options, engine=sharded(16))
    edges = found.similarities
    assert max(max(sizes) / sum(sizes) for sizes in shuffles) < 2 / 16
    alone = ow.find_communities(**options)
    assert found.table.equals(alone.table)
    assert edges.equals(alone.similarities)
    assert_same_counts(found, alone)


def test_a_dense_graph_is_lent_in_waves(monkeypatch, shuffles):
    monkeypatch.setattr(similarity, "_LEAST_WAVE_ARCS", 0)
    rng = random.Random(0)
    edges = [pair for pair in combinations(range(500), 2) if rng.random() < 0.4]
    edges += pairwise(range(500))
    found = ow.find_communities(edges, epsilon=0.41, engine=sharded(32))
    # All lists that a shard needs at once would be nearly the whole graph, at four bytes an arc.
    assert max(map(max, shuffles)) < 0.5 * 4 * 2 * len(edges)
    assert found.similarities.equals(ow.find_communities(edges, epsilon=0.41).similarities)
