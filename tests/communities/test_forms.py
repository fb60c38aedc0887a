"""Matrices, graph formats and lines that look like something else, and the advice on them."""

import re

import networkx as nx
import numpy as np
import polars as pl
import pytest

import orework as ow

TREES = ["ash", "birch", "cedar", "elm", "fir", "hazel", "oak", "pine"]
GRAPH = nx.barbell_graph(4, 0)
NAMED = nx.relabel_nodes(GRAPH, dict(enumerate(TREES)))
MATRIX = nx.to_numpy_array(GRAPH, dtype=int)
FRAME = nx.to_pandas_adjacency(NAMED, dtype=int)
LINES = "".join(f"{u + 1} {v + 1}\n" for u, v in GRAPH.edges)
HALVES = [0] * 4 + [1] * 4


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "graph").write_text(text)
        return tmp_path / "graph"

    return save


def pairs(found):
    return {frozenset(map(str, pair)) for pair in found.similarities["source", "target"].rows()}


def assert_is(found, graph, offset=0):
    names = {node: str(node + offset if offset else node) for node in graph}
    assert pairs(found) == {frozenset(map(names.get, edge)) for edge in graph.edges}
    assert len(found) == len(graph)


def advised(error):
    """Each option that a message says to pass, as keywords."""
    found = re.findall(r'(\w+)=("[^"]*"|\d+)', str(error.value))
    return [{name: int(value) if value.isdigit() else value.strip('"')} for name, value in found]


MATRICES = {
    "names on both sides": (FRAME.to_csv(), NAMED),
    "a word in the corner": (FRAME.to_csv(index_label="tree", sep="\t"), NAMED),
    "rows in another order": (FRAME[::-1].to_csv(), NAMED),
    "names above": (FRAME.to_csv(index=False), NAMED),
    "blanks for zeros": (FRAME.replace(0, None).to_csv(), NAMED),
    "one triangle": (FRAME.where(np.triu(MATRIX) > 0, 0).to_csv(), NAMED),
    "numbers for names": (nx.to_pandas_adjacency(GRAPH).to_csv(), GRAPH),
    "no names": (FRAME.to_csv(index=False, header=False, sep=" "), GRAPH),
    "weights and no names": ((FRAME * 2.5).to_csv(index=False, header=False), GRAPH),
}


@pytest.mark.parametrize("layout", [None, "matrix"])
@pytest.mark.parametrize("form", MATRICES)
def test_a_matrix_in_text(save, local_engine, form, layout):
    text, graph = MATRICES[form]
    assert_is(ow.find_communities(save(text), layout=layout, engine=local_engine), graph)


@pytest.mark.parametrize(
    ("data", "graph"),
    [
        (FRAME, NAMED),
        (FRAME.astype(bool), NAMED),
        (pl.from_pandas(FRAME.reset_index()), NAMED),
        (nx.to_pandas_adjacency(GRAPH), GRAPH),
        (MATRIX, GRAPH),
        (MATRIX.tolist(), GRAPH),
        (1 - np.eye(3), nx.complete_graph(3)),
    ],
)
def test_a_matrix_in_memory(data, graph):
    assert_is(ow.find_communities(data), graph)


def test_the_cells_of_a_matrix_are_its_weights(save):
    full = FRAME * 30 + 1
    assert ow.find_communities(full).table["community"].to_list() == HALVES
    full.iloc[2, 3] = -1
    with pytest.raises(ow.InputError, match="row 4 has a negative weight"):
        ow.find_communities(save(full.to_csv()))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (FRAME[:-1].to_csv(), {}, "7 rows and 8 columns"),
        (FRAME.set_axis(list("abcdefgh")).to_csv(), {"layout": "matrix"}, "no row for 'ash'"),
        (FRAME.set_axis(list("abcdefgh")).to_csv(index_label="id"), {}, "no row for 'ash'"),
        (FRAME[:5].to_csv(index=False), {}, "holds flags"),
        ("0,1\n1,0\n1,1\n" * 50, {}, "at most two ids"),
        ("graph G {\n a -- b\n}", {}, "a DOT file"),
        ("c a note\np edge 3 2\ne 1 2\ne 2 3\n", {}, "a DIMACS file"),
        ("*Vertices 3\n*Edgeslist\n1 2 3\n", {}, r"section \*edgeslist"),
        ("*Vertices 3\n*Edges\n1 2\n2 4\n", {}, "not all of its edges"),
        (
            "8 13\n" + "".join(" ".join(str(v + 1) for v in GRAPH[u]) + "\n" for u in GRAPH),
            {},
            "METIS",
        ),
    ],
)
def test_what_would_be_misread_is_refused(save, text, options, message):
    with pytest.raises(ow.InputError, match=message):
        ow.find_communities(save(text), **options)


@pytest.mark.parametrize(
    "write", [nx.write_pajek, nx.write_gexf, nx.write_graphml, nx.write_gml, nx.write_edgelist]
)
def test_a_graphs_file_with_its_weights(tmp_path, write):
    full = nx.complete_graph(TREES)
    nx.set_edge_attributes(
        full, {edge: 30.0 if NAMED.has_edge(*edge) else 1.0 for edge in full.edges}, "weight"
    )
    write(full, tmp_path / "graph")
    assert_is(ow.find_communities(tmp_path / "graph"), full)
    for data in (tmp_path / "graph", full):
        assert ow.find_communities(data, weight="weight").table["community"].to_list() == HALVES


def test_pajek_without_labels_and_with_two_sections(save):
    text = f"% a note\n*Network trees\n*Vertices 9\n*Arcs\n{LINES[:8]}*Edges\n{LINES[8:]}"
    assert_is(ow.find_communities(save(text)), nx.compose(GRAPH, nx.empty_graph(9)), offset=1)


@pytest.mark.parametrize(
    "text",
    [
        f"8 13\n{LINES}",
        f"# a note\n13 8\n{LINES}",
        f"8 8 13\n{LINES}",
        "8 13\n" + LINES.replace("\n", " 0.5\n"),
        "8,13\n" + LINES.replace(" ", ","),
        "8 13\n" + "".join(" ".join(str(v + 1) for v in [u, *GRAPH[u]]) + "\n" for u in GRAPH),
    ],
)
def test_a_line_of_counts_is_left_out_if_the_file_proves_it(save, local_engine, text):
    assert_is(ow.find_communities(save(text), engine=local_engine), GRAPH, offset=1)


def test_a_line_of_counts_in_doubt_is_refused_and_both_pieces_of_advice_work(save):
    path = save("7 6\n1 2\n2 3\n3 4\n4 5\n5 6\n1 7\n")
    with pytest.raises(ow.InputError, match="row 1 may count") as error:
        ow.find_communities(path)
    edges = [ow.find_communities(path, **each).summary.counts["edges"] for each in advised(error)]
    assert edges == [6, 7]
    assert ow.find_communities(save(f"8 12\n{LINES}")).summary.counts["edges"] == 14


@pytest.mark.parametrize("header", ["source,target\n", ""])
@pytest.mark.parametrize("padding", [0, 20_000])
def test_an_id_that_begins_with_a_hash_is_no_comment_in_csv(save, header, padding):
    rows = "".join(f"{row},{row + 1}\n" for row in range(1, padding + 4))
    found = ow.find_communities(save(f"{header}{rows}# a note\n#1004,1\n#1004,2\n"))
    assert {frozenset(["#1004", end]) for end in "12"} < pairs(found)
    assert found.summary.counts["edges"] == padding + 5
