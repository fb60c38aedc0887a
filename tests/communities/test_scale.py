"""What only large graphs need: supernodes, batches of lists, and many rounds of joining."""

import math
import pickle
import random
from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orework as ow
from orework.communities.algorithm import votes
from orework.communities.params import WorkSizes
from orework.engine.local import LocalBlocks
from tests.communities.oracle import NaiveScan
from tests.communities.stages import find, sharded
from tests.communities.test_scan import EPSILONS, assert_matches, graphs, messy_graph

AS_IF_LARGE = WorkSizes(supernode_arcs=0, batch_shards=0.5, batch_arcs=0, few_requests=4)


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


@settings(max_examples=40)
@given(graphs(), EPSILONS, st.integers(2, 7), st.integers(0, 2), st.integers(2, 5))
def test_matches_brute_force(edges, epsilon, mu, rounds, shards):
    options = {"epsilon": float(Fraction(epsilon)), "mu": mu}
    found = find(edges, sharded(shards), AS_IF_LARGE, **options)
    expected = NaiveScan(edges, epsilon, mu)
    assert_matches(found, expected)
    assert_same_counts(found, ow.find_communities(edges, **options))
    # Few rounds leave more to the vote on whole pieces.
    voted = found._model._replace(shards=votes.assign_all(found._model.shards, rounds))
    assert_matches(ow.Communities(voted, found._run), expected.vote(rounds))


@pytest.mark.parametrize("seed", range(4))
def test_supernodes_of_every_role_in_every_setting(seed):
    edges, sizes = messy_graph(seed, 160), AS_IF_LARGE._replace(supernode_share=0.045)
    for options in [{"mu": 5, "assign_all": True}, {"epsilon": 0.55, "mu": 6}]:
        found = find(edges, sharded(5), sizes, **options)
        expected = NaiveScan(edges, str(found.epsilon), found.mu)
        assert_matches(found, expected.vote(votes.ROUNDS) if "assign_all" in options else expected)
        assert found.sweep.equals(ow.find_communities(edges, **options).sweep)


@pytest.mark.spark
def test_supernodes_and_batches_on_spark(spark_engine):
    sizes = AS_IF_LARGE._replace(few_requests=100, batch_shards=0.2, supernode_share=0.1)
    edges = messy_graph(0, 120)
    edges += [(-1, vertex) for vertex, _ in edges]
    found = find(edges, spark_engine, sizes, epsilon=0.3, mu=4)
    assert found._model.shards.info.has_supernodes
    assert found.table.rows() == NaiveScan(edges, "0.3", 4).table()


@pytest.mark.parametrize("stray", ["7", "x"])
def test_text_ids_order_as_numbers_only_if_all_of_them_are(stray):
    edges = [(str(u), str(v)) for u, v in messy_graph(3, 80)] + [("007", stray), ("-1", "007")]
    for data in [edges, pl.DataFrame(edges, orient="row").cast(pl.Categorical)]:
        found = ow.find_communities(data, epsilon=0.5, engine=sharded(6))
        assert found.table.equals(ow.find_communities(edges, epsilon=0.5).table)


def test_a_long_path_takes_a_logarithmic_number_of_shuffles(shuffles):
    ids = np.random.default_rng(0).permutation(50_000)
    path = {"a": ids[:-1], "b": ids[1:]}
    found = find(path, sharded(8), WorkSizes(few_requests=100), epsilon=0.5)
    assert found.table["community"].value_counts().rows() == [(0, len(ids))]
    assert 16 < len(shuffles) <= 12 + 2 * math.log2(len(ids))


def test_a_small_graph_takes_ten_shuffles(shuffles):
    ow.find_communities(messy_graph(0), epsilon=0.5, engine=sharded(3))
    assert len(shuffles) == 10


@pytest.mark.parametrize("shape", ["star", "wheel", "one edge"])
def test_no_shard_gets_much_of_a_skewed_graph(shuffles, shape):
    ids = np.random.default_rng(0).permutation(60_001)
    hub, leaves = np.full(60_000, ids[0]), ids[1:]
    sources, targets = {
        "star": (hub, leaves),
        "wheel": (np.append(hub, leaves), np.append(leaves, np.roll(leaves, 1))),
        "one edge": (np.append(hub, leaves), np.append(hub * 0 + ids[1], np.roll(leaves, 1))),
    }[shape]
    options = {"data": {"a": sources, "b": targets}, "epsilon": 0.002}
    found = find(**options, engine=sharded(16), sizes=WorkSizes(few_requests=1000))
    edges = found.similarities
    assert max(max(sizes) / sum(sizes) for sizes in shuffles) < 2 / 16
    alone = ow.find_communities(**options)
    assert found.table.equals(alone.table)
    assert edges.equals(alone.similarities)
    assert_same_counts(found, alone)


def test_a_dense_graph_is_sent_in_batches(shuffles):
    rng = random.Random(0)
    edges = [pair for pair in combinations(range(500), 2) if rng.random() < 0.4]
    edges += pairwise(range(500))
    found = find(edges, sharded(32), WorkSizes(batch_arcs=0), epsilon=0.41)
    # All lists that a shard needs at once would be nearly the whole graph, at four bytes an arc.
    assert max(map(max, shuffles)) < 0.5 * 4 * 2 * len(edges)
    assert found.similarities.equals(ow.find_communities(edges, epsilon=0.41).similarities)
