"""GraphML, as NetworkX reads it back."""

from math import inf

import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orework.engine import choose_engine
from orework.engine.run import Run
from orework.errors import OutputError
from orework.results.result import Result

XML_TEXT = st.text(st.sampled_from("&<>\"' \t\r\n]#;") | st.characters(categories=["L", "So"]))
NO_EDGES = pl.DataFrame(schema={"from": pl.String, "to": pl.String})


class Drawing(Result):
    has_graph = True

    def __init__(self, nodes, edges=NO_EDGES):
        engine = choose_engine("local")
        super().__init__(engine.spread([nodes]), nodes.schema, nodes.height, Run(engine))
        self.edges = edges

    def _graph(self):
        return self.table, self.edges


def read_back(result, folder):
    result.write(folder / "out.graphml")
    return nx.read_graphml(folder / "out.graphml")


def test_attributes_keep_their_types_and_nulls_are_left_out(tmp_path):
    nodes = pl.DataFrame(
        {
            "vertex": [-(2**63), 7],
            "group": [3, None],
            "role": pl.Series(["a&b", "hub"], dtype=pl.Enum(["a&b", "hub"])),
            "is_new": [True, False],
            "tags": [[1, 2], None],
        }
    )
    edges = pl.DataFrame({"from": [7, 7], "to": [-(2**63), 7], "weight": [0.1, -inf]})
    graph = read_back(Drawing(nodes, edges), tmp_path)
    assert type(graph) is nx.Graph
    assert dict(graph.nodes(data=True)) == {
        str(-(2**63)): {"group": 3, "role": "a&b", "is_new": True, "tags": "[1,2]"},
        "7": {"role": "hub", "is_new": False},
    }
    assert dict(graph["7"]) == {str(-(2**63)): {"weight": 0.1}, "7": {"weight": -inf}}


@given(ids=st.lists(XML_TEXT.filter(bool), min_size=2, unique=True), name=XML_TEXT)
def test_any_text_stays_text(tmp_path_factory, ids, name):
    nodes = pl.DataFrame({"vertex": ids, f"^{name}$": ids})
    edges = pl.DataFrame({"from": ids[:1], "to": ids[1:2]})
    graph = read_back(Drawing(nodes, edges), tmp_path_factory.getbasetemp())
    assert list(graph.nodes(data=f"^{name}$")) == list(zip(ids, ids, strict=True))
    assert list(graph.edges) == [(ids[0], ids[1])]


def test_an_empty_graph_can_be_read(tmp_path):
    assert len(read_back(Drawing(pl.DataFrame(schema={"vertex": pl.Int64})), tmp_path)) == 0


def test_text_that_xml_cannot_hold_is_refused_and_the_old_file_stays(tmp_path):
    path = tmp_path / "out.graphml"
    path.write_text("earlier")
    with pytest.raises(OutputError, match=r"'a\\x01b' has a control character"):
        Drawing(pl.DataFrame({"vertex": ["fine", "a\x01b"]})).write(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_result_that_is_no_graph_is_refused(tmp_path):
    engine, table = choose_engine("local"), pl.DataFrame({"a": [1]})
    with pytest.raises(OutputError, match="not a graph"):
        Result(engine.spread([table]), table.schema, 1, Run(engine)).write(tmp_path / "a.graphml")
