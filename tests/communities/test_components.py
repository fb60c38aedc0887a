import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orework.communities.components import connected_components
from orework.tables.numbering import number_ids

EDGES = {"source": pl.Int64, "target": pl.Int64}


def naive_components(edges):
    label = {vertex: vertex for edge in edges for vertex in edge}
    while any(label[u] != label[v] for u, v in edges):
        for u, v in edges:
            label[u] = label[v] = min(label[u], label[v])
    return label


def labels_of(components):
    table = pl.concat(components.tables.collect())
    assert table["vertex"].is_unique().all()
    return dict(table.iter_rows())


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(-20, 20), st.integers(-20, 20)), max_size=40))
def test_components_match_brute_force(local_engine, edges):
    table = pl.DataFrame(edges, EDGES, orient="row")
    blocks = local_engine.spread([table[::2], table[1::2]])
    found = connected_components(blocks, local_engine, edges_per_shard=2)
    assert labels_of(found) == naive_components(edges)


def test_a_long_path_takes_a_logarithmic_number_of_rounds(engine):
    length = 200_000
    path = pl.DataFrame({"source": np.arange(length), "target": np.arange(1, length + 1)})
    others = pl.DataFrame({"source": [-1, -3], "target": [-2, -3]})
    found = connected_components(engine.spread([path, others]), engine, edges_per_shard=5000)
    assert labels_of(found) == dict.fromkeys(range(length + 1), 0) | {-1: -2, -2: -2, -3: -3}
    assert found.rounds <= math.log2(length / 5000) + 1
    assert found.rounds > 0 or engine.shard_count(0) == 1


@pytest.mark.parametrize(
    ("ids", "ordered"), [("10 9 -1 007", "-1 007 9 10"), ("b 10 9 a", "10 9 a b")]
)
def test_text_ids_get_dense_codes_in_their_order(engine, ids, ordered):
    a, b, c, d = ids.split()
    edges = pl.DataFrame({"source": [a, b, d], "target": [b, c, a]})
    blocks = engine.spread([edges[:1], edges[:0], edges[1:]])
    tables, numbers, total = number_ids(blocks, ["source", "target"], engine, engine.shard_count(0))
    assert total == 4
    assert pl.concat(numbers.collect()).rows() == list(enumerate(ordered.split()))
    decoded = [
        tuple(ordered.split()[code] for code in row) for row in pl.concat(tables.collect()).rows()
    ]
    assert sorted(decoded) == sorted(edges.rows())
