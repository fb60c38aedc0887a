"""Leiden against its oracle, its choice of a resolution, and weights."""

from collections import Counter

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import orework as ow
from orework.communities.params import WorkSizes
from orework.engine import Threads
from orework.warmup.samples import Crowded
from tests.communities.oracle import NaiveLeiden
from tests.communities.stages import find, sharded
from tests.communities.test_scan import graphs, messy_graph

SMALL_TASKS = WorkSizes(task_arcs=20, supernode_arcs=0, supernode_share=0.1)
TWO_CLIQUES = [(u, v, 40 * (u // 4 == v // 4)) for u in range(8) for v in range(u)]


def groups_of(found):
    groups = found.table.drop_nulls("community").group_by("community").agg("vertex")
    return sorted(groups["vertex"].to_list())


def naive_groups(edges, resolution, serial_arcs):
    weights = Counter()
    for u, v, *weight in edges:
        pair = min(u, v), max(u, v)
        weights[pair] = weights[pair] + weight[0] if weight else 1
    kept = {pair: weight for pair, weight in weights.items() if weight and pair[0] != pair[1]}
    vertices = {end for pair in weights for end in pair}
    return NaiveLeiden(kept, vertices, resolution, serial_arcs).groups()


def planted(blocks, size, inside, outside):
    rng, vertices = np.random.default_rng(0), blocks * size
    pairs = np.transpose(np.triu_indices(size, 1)) + size * np.arange(blocks)[:, None, None]
    pairs = pairs.reshape(-1, 2)
    strays = rng.integers(0, vertices, (vertices * outside // 2, 2))
    return np.vstack([pairs[rng.random(len(pairs)) < inside], strays])


@settings(max_examples=40)
@given(graphs(), st.sampled_from([0.5, 1, 2.5]), st.sampled_from([0, 30, 10**6]), st.randoms())
def test_matches_its_oracle(edges, resolution, serial_arcs, rng):
    options = {"resolution": resolution, "serial_arcs": serial_arcs}
    if rng.random() < 0.5:
        edges = [(u, v, rng.randrange(6)) for u, v in edges]
        options["weight"] = "column_3"
    found = find(edges, sharded(rng.choice([1, 3]), threads=2), SMALL_TASKS, **options)
    graph = nx.Graph()
    for u, v, *weight in (edge for edge in edges if edge[0] != edge[1] and edge[2:] != (0,)):
        before = graph.get_edge_data(u, v, {}).get("weight", 0)
        graph.add_edge(u, v, weight=before + weight[0] if weight else 1)
    groups, expected = groups_of(found), naive_groups(edges, resolution, serial_arcs)
    assert all(nx.is_connected(graph.subgraph(group)) for group in groups)
    if graph.edges:
        assert found.modularity == pytest.approx(nx.community.modularity(graph, groups), abs=1e-9)
    if groups != expected:  # Of two iterations that tie, rounding may keep either.
        one, other = (
            nx.community.modularity(graph, each, resolution=resolution)
            for each in (groups, expected)
        )
        assert one == pytest.approx(other, abs=1e-12)


@pytest.mark.parametrize(("serial_arcs", "is_weighted"), [(0, False), (300, True), (10**6, True)])
def test_a_graph_that_fits_no_shard_matches_the_oracle(serial_arcs, is_weighted):
    edges = messy_graph(4, 120)
    edges += [(-1, u) for u, _ in edges[::2]] + [(-2, -2)]
    options = {"resolution": 1.5, "serial_arcs": serial_arcs}
    if is_weighted:
        edges, options["weight"] = [(u, v, u * v % 7) for u, v in edges], "column_3"
    found = find(edges, Crowded(Threads(2)), SMALL_TASKS, **options)
    assert found._model.shards.info.has_supernodes
    assert groups_of(found) == naive_groups(edges, 1.5, serial_arcs)
    assert found.similarities.equals(find(edges, sharded(1), SMALL_TASKS, **options).similarities)


@pytest.mark.parametrize("large_edges", [0, 10**6])
def test_shards_and_the_order_of_rows_do_not_change_the_chosen_resolution(monkeypatch, large_edges):
    monkeypatch.setattr("orework.communities.algorithm.leiden.resolution._LARGE_EDGES", large_edges)
    edges = planted(60, 8, 0.8, 1)
    one = find(edges, sharded(1), WorkSizes(), serial_arcs=2000)
    many = find(edges[::-1, ::-1], Crowded(Threads(1)), SMALL_TASKS, serial_arcs=2000)
    assert one.resolution == many.resolution > 1
    assert one.table.equals(many.table)
    given = find(edges, sharded(1), WorkSizes(), serial_arcs=2000, resolution=one.resolution)
    assert one.table.equals(given.table)


def test_every_engine_gives_the_same_answer_with_scans_roles(engine):
    edges = [(f"v{u}", f"v{v}", u % 5 / 3) for u, v in messy_graph(0)]
    found = ow.find_communities(edges, weight="column_3", engine=engine)
    again = ow.find_communities(edges, weight="column_3", resolution=found.resolution, threads=1)
    scan = ow.find_communities(edges, weight="column_3", method="scan")
    assert found.table.equals(again.table)
    assert found.table["role"].equals(scan.table["role"])
    assert (found.method, found.epsilon, found.mu) == ("leiden", scan.epsilon, scan.mu)
    assert found.memberships.equals(found.table["vertex", "community"].drop_nulls())


@pytest.mark.spark
def test_a_level_in_shards_on_spark(spark_engine):
    class NeverFits(type(spark_engine)):
        def shard_count(self, size):
            return 2 if size else 1

    # Pairs settle in two rounds, and then fit a shard.
    edges = [(u, u + 1) for u in range(0, 40, 2)]
    options = {"method": "leiden", "resolution": 1, "epsilon": 0.5, "serial_arcs": 30}
    sizes = WorkSizes(few_requests=100)
    found = find(edges, NeverFits(spark_engine.session), sizes, **options)
    assert groups_of(found) == list(map(list, edges))


@pytest.mark.parametrize(
    ("blocks", "size", "inside", "outside"),
    [(1000, 20, 0.4, 3), (40, 50, 0.2, 8), (3, 300, 0.04, 2)],
)
def test_planted_communities_are_found_with_no_settings(blocks, size, inside, outside):
    found = ow.find_communities(planted(blocks, size, inside, outside))
    assert adjusted_rand_score(found.table["vertex"] // size, found.table["community"]) > 0.95
    assert found.beats_chance


def test_small_cliques_merge_at_a_resolution_of_one_and_not_at_the_chosen():
    ring = nx.ring_of_cliques(30, 5)
    assert ow.find_communities(ring, resolution=1).summary.counts["communities"] < 25
    assert ow.find_communities(ring).summary.counts["communities"] == 30


@pytest.mark.parametrize(("cliques", "size"), [(100, 4), (3000, 4), (1000, 5)])
def test_small_cliques_in_a_long_ring_are_not_paired(cliques, size):
    table = ow.find_communities(nx.ring_of_cliques(cliques, size)).table
    assert table["community"].equals(table["vertex"] // size)


@pytest.mark.parametrize("count", [10, 2000])
def test_disjoint_triangles_beat_chance_and_disjoint_pairs_do_not(count):
    assert ow.find_communities(planted(count, 3, 1, 0), layout="edges").beats_chance
    assert not ow.find_communities(planted(count, 2, 1, 0), layout="edges").beats_chance


def test_a_misspelt_weight_is_offered_only_the_attributes():
    with pytest.raises(ow.InputError, match=r"The closest: 'weight'\.$"):
        ow.find_communities(nx.karate_club_graph(), weight="wieght")


@pytest.mark.parametrize(("vertices", "edges"), [(40, 90), (1000, 1500), (500, 5000)])
def test_the_communities_of_a_random_graph_are_called_chance(vertices, edges):
    graph = nx.gnm_random_graph(vertices, edges, seed=0)
    weights = np.random.default_rng(0).lognormal(0, 2, edges)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    for weight in (None, "weight"):
        found = ow.find_communities(graph, weight=weight)
        assert not found.beats_chance
        assert "not clearly better than those of a random graph" in found.headline
    assert ow.find_communities(nx.karate_club_graph()).beats_chance


def test_a_random_tree_is_called_chance_and_a_chain_of_triangles_is_not():
    for tree in nx.random_labeled_tree(2000, seed=0), nx.barabasi_albert_graph(2000, 1, seed=0):
        assert not ow.find_communities(tree).beats_chance
    assert ow.find_communities(nx.ring_of_cliques(10, 3)).beats_chance


@pytest.mark.parametrize("unit", [1, 1e-300, 1e300])
def test_weights_of_any_size_decide_and_zero_is_no_edge(local_engine, unit):
    edges = [(u, v, weight * float(unit)) for u, v, weight in [*TWO_CLIQUES, (8, 9, 0)]]
    found = ow.find_communities(edges, weight="column_3", engine=local_engine)
    assert found.table["community"].to_list() == [0] * 4 + [1] * 4 + [None] * 2
    assert (found.summary.counts["edges"], found.summary.left_out) == (12, {"weight of 0": 17})


def test_repeated_and_reversed_edges_add_their_weights(local_engine, tmp_path):
    table = pl.DataFrame({"w": [1.0, 2, 0.5, 4, 9], "a": [1, 1, 2, 2, 3], "b": [2, 2, 1, 3, 3]})
    found = ow.find_communities(table, weight="w", engine=local_engine)
    assert found.similarities.drop("similarity").rows() == [(1, 2, 3.5), (2, 3, 4)]
    assert found.summary.left_out == {"self-loops": 1}
    found.write(tmp_path / "graph.graphml")
    assert nx.read_graphml(tmp_path / "graph.graphml").edges["1", "2"]["weight"] == 3.5


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("-1", "is negative"),
        ("heavy", "is not a number"),
        ("", "is missing"),
        ("NaN", "is missing"),
    ],
)
def test_a_bad_weight_names_its_row_and_where_leaves_it_out(tmp_path, local_engine, cell, message):
    (path := tmp_path / "edges.csv").write_text(f"a,b,w\n1,2,3\n\n2,3,1\n3,4,{cell}\n4,1,2\n")
    with pytest.raises(ow.InputError, match=f"(?s)edges.csv, row 5, column 'w'.*{message}.*where="):
        ow.find_communities(path, weight="w", engine=local_engine)
    assert ow.find_communities(path, weight="w", where="a <> 3").summary.counts["edges"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": 0}, "resolution is a finite number above 0, but got 0"),
        ({"resolution": 1, "epsilon": 0.5}, 'pass method="leiden"'),
        ({"method": "louvain"}, "method is one of auto, leiden, scan"),
        ({"source": "column_1", "weight": "column_1"}, "is an end of the edges"),
        ({"weight": "column_3", "layout": "adjacency"}, "Leave out weight="),
        ({"source": "column_1", "basket": "column_1", "item": "column_2"}, "is for edges"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ow.ParameterError, match=message):
        ow.find_communities(TWO_CLIQUES, **options)
