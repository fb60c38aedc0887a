"""Every form of one graph gives the same edges."""

import gzip

import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.io
from scipy import sparse

import orework as ow

EDGES = [(1, 2), (1, 6), (2, 3), (2, 5), (2, 6), (3, 4), (5, 6), (6, 7), (6, 8)]
LISTS = {vertex: sorted(others) for vertex, others in nx.Graph(EDGES).adjacency()}
NAMES = dict(enumerate(["ann", "bob", "cy", "di", "ed", "flo", "gus", "hal"], 1))


def edge_lines(pattern, names=None):
    return "".join(pattern.format(*(names[end] if names else end for end in e)) for e in EDGES)


def list_lines(lead, separator, name=str, keep=lambda u, v: True):
    return "".join(
        name(u) + lead + separator.join(name(v) for v in others if keep(u, v)) + "\n"
        for u, others in LISTS.items()
    )


def mine(folder, text, **options):
    (folder / "graph.txt").write_bytes(text.encode())
    return ow.find_communities(folder / "graph.txt", epsilon=0.5, **options)


def edges_of(found):
    return [(str(u), str(v)) for u, v, _ in found.similarities.rows()]


NUMBERED = {
    "spaces": edge_lines("{} {}\n"),
    "tabs and spaces": edge_lines(" {}\t{}\r\n") + "1  2\r\n",
    "comments": "# Nodes: 8, Edges: 9\n%sym\n" + edge_lines('{} {}\n#a, "b c\n  % d\n') + "#",
    "commented header": "#source,target\n" + edge_lines("{},{}\n"),
    "header": "who;whom\n" + edge_lines("{};{}\n# next\n"),
    "saved index": ",a,b\n" + edge_lines("0,{},{}\n"),
    "weights": edge_lines("{} {} 0.5\n"),
    "whole weights": edge_lines("{} {} 6\n"),
    "decimal commas": edge_lines("{} {} 0,5\n"),
    "attributes": edge_lines("{} {} {{}}\n") + "1 2 {'weight': 3, 'kind': 'a b'}\n",
    "lists": list_lines(" ", ","),
    "lists after a tab": "# lists\n" + list_lines("\t", ", "),
    "lists with spaces": list_lines(" ", " "),
    "lists with commas": list_lines(",", ","),
    "lists after a colon": list_lines(": ", " "),
    "lists in one direction": list_lines(" ", " ", keep=int.__lt__),
}
NAMED = {
    "spaces": edge_lines("{} {}\n", NAMES),
    "commas": edge_lines("{},{}\n", NAMES),
    "header": "payer,payee\n" + edge_lines("{},{}\n", NAMES),
    "header with spaces": "source target\n" + edge_lines("{} {}\n# no edge\n", NAMES),
    "lists": list_lines(" ", ",", NAMES.get),
    "lists after a tab": list_lines("\t", ",", NAMES.get),
    "lists with spaces": "# people\n" + list_lines(" ", " ", NAMES.get),
}


@pytest.mark.parametrize("form", NUMBERED)
def test_text_with_numbers(tmp_path, local_engine, form):
    found = mine(tmp_path, NUMBERED[form], engine=local_engine)
    assert edges_of(found) == [(str(u), str(v)) for u, v in EDGES]
    assert len(found) == 8


@pytest.mark.parametrize("form", NAMED)
def test_text_with_names(tmp_path, form):
    assert edges_of(mine(tmp_path, NAMED[form])) == [(NAMES[u], NAMES[v]) for u, v in EDGES]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1 2 3\n2 1 3\n3 1 2\n", {}, "1-2 1-3 2-3"),
        ("1 2 6\n2 3 6\n", {}, "1-2 2-3"),
        ("1 2 6\n2 3 6\n", {"layout": "adjacency"}, "1-2 1-6 2-3 2-6"),
        ("1 2 3\n2 1 3\n3 1 2\n", {"layout": "edges"}, "1-2 1-3"),
        ("1 2,6\n", {}, "1-2 1-6"),
        ("1 2\n2 1 3\n3 2\n", {}, "1-2 2-3"),
        ("a b\nc d\n", {}, "a-b c-d"),
        ("u1,u2\nu3,u4\n", {}, "u1-u2 u3-u4"),
        ("#jazz #soul\n# a note\n#soul funk\n", {}, "#jazz-#soul #soul-funk"),
        ("A a,B\nB b,A a\nC c,B\n", {}, "A a-B A a-B b B-C c"),
        ("007 7\n7 -1\n", {}, "-1-7 007-7"),
    ],
)
def test_the_whole_file_or_an_option_decides(tmp_path, text, options, expected):
    assert " ".join(map("-".join, edges_of(mine(tmp_path, text, **options)))) == expected


@pytest.mark.parametrize(("lead", "separator"), [(" ", " "), (" ", ","), ("\t", ",")])
def test_a_list_far_below_the_head_is_seen(tmp_path, local_engine, lead, separator):
    leaves = [str(leaf) for leaf in range(1, 20_000)]
    text = "".join(f"{leaf}{lead}0\n" for leaf in leaves) + f"0{lead}{separator.join(leaves)}\n"
    counts = mine(tmp_path, text, engine=local_engine).summary.counts
    assert (counts["edges"], counts["edges listed in one direction only"]) == (len(leaves), 0)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("# edges\n1 2\n1 3\n4\n5 6\n", 4),
        ("1 2\n2 3\n3\n4 5\n", 3),
        ("1\n2 3\n3 4\n", 1),
        ("1 2 0.5\n2 3\n3 4 1\n", 2),
        ("1 2 5\n2 3\n3 4 1\n", 2),
        ("a,b\n1,2\n3\n", 3),
        ("ann bob\nbob\ncy di\n", 2),
    ],
)
def test_a_line_with_a_field_too_few_is_named(tmp_path, text, row):
    with pytest.raises(ow.InputError, match=rf"graph.txt, row {row} has \d cell"):
        mine(tmp_path, text)


def test_the_summary_counts_dirty_edges(local_engine, tmp_path):
    table = pl.DataFrame({"a": [1, 1, 2, 2, 9, None], "b": [2, 2, 1, 3, 9, 1], "weight": 1.0})
    summary = ow.find_communities(table, engine=local_engine).summary
    dirt = {"blank a": 1, "self-loops": 1, "repeated edges": 1, "reversed edges": 1}
    assert (summary.rows_read, summary.left_out) == (6, dirt)
    assert (summary.counts["vertices"], summary.counts["edges"]) == (4, 2)
    assert "without weights. Not used: 'weight'" in summary.notes[0]

    summary = mine(tmp_path, "1 2,3,3\n2 1,2\n4\n", engine=local_engine).summary
    assert summary.left_out == {"self-loops": 1, "repeated edges": 1}
    assert (summary.counts["vertices"], summary.counts["edges listed in one direction only"]) == (
        4,
        1,
    )


@pytest.mark.parametrize(
    ("sources", "targets"),
    [
        (pl.Series([2**63 - 1, -(2**63)]), pl.Series([-(2**63), 0])),
        (pl.Series([2**64 - 1, 3], dtype=pl.UInt64), pl.Series([3, 2**63], dtype=pl.UInt64)),
        (pl.Series([1, 2], dtype=pl.Int8), pl.Series([2, 2**40])),
        (pl.Series([1, 2]), pl.Series(["2", "x"])),
        (
            pl.Series(["b", "a"], dtype=pl.Enum(["b", "a"])),
            pl.Series(["a", "c"], dtype=pl.Categorical),
        ),
    ],
)
def test_any_ids(local_engine, sources, targets):
    table = pl.DataFrame({"other": 0, "to": targets, "from": sources})
    found = ow.find_communities(table, source="from", target="to", engine=local_engine)
    assert set(map(frozenset, edges_of(found))) == {
        frozenset(map(str, pair)) for pair in zip(sources, targets, strict=True)
    }
    assert len(found) == 3


def with_a_lone_vertex():
    graph = nx.empty_graph(9)
    graph.add_edges_from(EDGES, weight=2)
    return graph


@pytest.mark.parametrize(
    "convert",
    [
        lambda graph: graph,
        nx.MultiDiGraph,
        nx.to_scipy_sparse_array,
        lambda graph: pytest.importorskip("igraph").Graph.from_networkx(graph),
    ],
    ids=["networkx", "directed", "scipy", "igraph"],
)
def test_other_libraries_graphs(convert):
    found = ow.find_communities(convert(with_a_lone_vertex()))
    assert found.similarities["source", "target"].rows() == EDGES
    assert found.table["vertex"].to_list() == list(range(9))
    assert "self-loops" not in found.summary.left_out
    assert found.summary.notes == [
        'The edges\' weights are not used. To use the weights, pass weight="weight".'
    ]


@pytest.mark.parametrize(
    "data", [np.array(EDGES), pl.DataFrame({"v": list(LISTS), "others": list(LISTS.values())})]
)
def test_an_array_of_pairs_and_a_column_of_lists(data):
    assert ow.find_communities(data).similarities["source", "target"].rows() == EDGES


@pytest.mark.parametrize(
    ("write", "first"),
    [
        (nx.write_gml, 0),
        (nx.write_graphml, 0),
        (lambda graph, file: scipy.io.mmwrite(file, nx.to_scipy_sparse_array(graph)), 1),
    ],
    ids=["gml", "graphml", "mtx"],
)
def test_graph_files_are_told_by_their_content(tmp_path, write, first):
    with gzip.open(tmp_path / "graph", "wb") as file:
        write(with_a_lone_vertex(), file)
    found = ow.find_communities(tmp_path / "graph")
    assert edges_of(found) == [(str(u + first), str(v + first)) for u, v in EDGES]
    assert (len(found), found.summary.left_out) == (9, {})


@pytest.mark.parametrize(("labels", "ids"), [("ab", ["a", "b"]), ("aa", [1, 2])])
def test_gml_may_repeat_an_edge_and_its_labels_are_ids_if_distinct(tmp_path, labels, ids):
    nodes = 'node [ id 1 label "{}" ] node [ id 2 label "{}" ]'.format(*labels)
    found = mine(tmp_path, f'Creator "x"\ngraph [ {nodes} {"edge [ source 1 target 2 ] " * 2}]')
    assert found.table["vertex"].to_list() == ids
    assert found.summary.left_out == {"repeated edges": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph [ edge [ source 1 target 2 ] ]", "cannot be read as GML"),
        ("<graphml><graph>", "cannot be read as GraphML"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n3 1\n", "as Matrix Market"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 1\n", "needs a square one"),
        ("# nothing\n", "has no rows"),
        ("name\nann\nann\n", "only the column"),
    ],
)
def test_what_is_no_graph_is_refused(tmp_path, text, message):
    with pytest.raises(ow.InputError, match=message):
        mine(tmp_path, text)


def test_stored_zeros_are_no_edges():
    matrix = sparse.coo_array(([1, 0], ([0, 1], [1, 2])), shape=(3, 3))
    assert edges_of(ow.find_communities(matrix)) == [("0", "1")]


def test_ids_that_differ_only_by_case_are_reported(local_engine):
    edges = [("Ann", "bob"), ("ann", "Cy")]
    [note] = ow.find_communities(edges, engine=local_engine).summary.notes
    assert note.startswith("2 vertices differ only by case, such as 'Ann' and 'ann'")
    assert len(ow.find_communities(edges, ignore_case=True, engine=local_engine)) == 3


@pytest.mark.parametrize("names", [[1, 2, 3], ["a", "b", "c"]])
def test_a_dict_of_neighbours_and_a_view_of_edges_are_graphs(names):
    graph = nx.complete_graph(names)
    for data in [nx.to_dict_of_lists(graph), graph.adj, graph.edges]:
        found = ow.find_communities(data, epsilon=1)
        assert found.table["vertex", "community"].rows() == [(name, 0) for name in names]
