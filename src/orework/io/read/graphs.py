"""Origins that are whole graphs: files in a graph's format, and other libraries' objects."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from io import BytesIO
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import polars as pl

from orework.errors import InputError
from orework.io.files import File
from orework.io.limits import MOST_IMPLIED
from orework.io.parts import MEMORY
from orework.io.read.frames import Frame, loaded
from orework.io.sniff.file_formats import Format
from orework.kernels.arrays import Array

FORMATS = {
    Format.GML: "GML",
    Format.GRAPHML: "GraphML",
    Format.GEXF: "GEXF",
    Format.PAJEK: "Pajek",
    Format.MATRIX_MARKET: "Matrix Market",
}

# An edge that lacks an attribute has None, and weighs 1, as in all of these formats.
Attributes = Mapping[str, Callable[[], Array | Sequence[object]]]


class GraphFrame(Frame):
    """A graph as the columns `source`, `target` and `is_lone`, and one for each edge attribute.

    A vertex without edges has a row with itself at both ends, and only there `is_lone` is true.

    Args:
        ids: The vertices.
        ends: A row for each edge, with the places of its ends in `ids`.
        attributes: For each attribute, what gives its values. They are seldom asked for.
    """

    def __init__(self, ids: pl.Series, ends: Array, attributes: Attributes) -> None:
        ends = ends.reshape(-1, 2)
        lone = np.flatnonzero(np.bincount(ends.ravel(), minlength=len(ids)) == 0)
        sources, targets = (ids.gather(np.append(side, lone)) for side in ends.T)
        is_lone = np.arange(len(sources)) >= len(ends)
        self._table = pl.DataFrame({"source": sources, "target": targets, "is_lone": is_lone})
        self.attributes = {name: at for name, at in attributes.items() if name not in self._table}
        self.columns = [*self._table.columns, *self.attributes]

    def select(self, columns: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame(
            {
                name: self._table[name] if name in self._table else self._values(name)
                for name in columns
            }
        )

    def _values(self, attribute: str) -> pl.Series:
        """Anything but floats is given as text, so that the reader can name a misfit."""
        values = self.attributes[attribute]()
        if not isinstance(values, np.ndarray):
            values = ["1" if value is None else str(value) for value in values]
        column = pl.Series(values)
        return column.extend_constant(
            1 if column.dtype.is_numeric() else "1", len(self._table) - len(column)
        )


def in_memory(data: Any) -> GraphFrame | None:
    """The origin for a NetworkX or igraph graph or a SciPy matrix, and None for anything else."""
    if (networkx := loaded("networkx")) and isinstance(data, networkx.Graph):
        return _of_networkx(data, list(data))
    if (igraph := loaded("igraph")) and isinstance(data, igraph.Graph):
        names = data.vs["name"] if "name" in data.vs.attributes() else range(data.vcount())
        attributes = {
            name: partial(data.es.get_attribute_values, name) for name in data.es.attributes()
        }
        return GraphFrame(_ids(names), np.array(data.get_edgelist(), np.int64), attributes)
    if (sparse := loaded("scipy.sparse")) and sparse.issparse(data):
        return _of_matrix(data, MEMORY, first_id=0)
    return None


def from_files(name: str, files: Sequence[File], kind: Format, encoding: str | None) -> GraphFrame:
    """Parse a file in one of `FORMATS`, in this process."""
    if len(files) > 1:
        raise InputError(f"{name} holds {len(files)} files of whole graphs.\nName one of them.")
    with files[0].open_text(encoding) as stream:
        content = stream.read()
        text = content.decode("utf-8-sig") if kind in (Format.GML, Format.PAJEK) else ""
    try:
        if kind is Format.MATRIX_MARKET:
            graph = _of_matrix_market(content, name)
        else:
            graph = _parsed(kind, content, text)
    except InputError:
        raise
    # The parsers let whatever goes wrong in a damaged file escape as it is.
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        ParseError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{name} cannot be read as {FORMATS[kind]}: {error}") from error
    graph.name = name
    return graph


def _parsed(kind: Format, content: bytes, text: str) -> GraphFrame:
    import networkx as nx

    try:
        if kind is Format.GRAPHML:
            graph = nx.read_graphml(BytesIO(content), force_multigraph=True)
        elif kind is Format.GML:
            # Many published files repeat an edge, which NetworkX allows only in a multigraph.
            text = re.sub(r"(?m)^([ \t]*graph\s*\[)", r"\1 multigraph 1 ", text, count=1)
            graph = nx.parse_gml(text, label=None)
        else:
            graph = nx.read_gexf(BytesIO(content)) if kind is Format.GEXF else _pajek_graph(text)
    except nx.NetworkXError as error:
        raise ValueError(str(error)[:200]) from error
    labels = [str(label or "").strip() or label for _, label in graph.nodes(data="label")]
    are_names = not {None, ""} & set(labels) and len(set(map(str, labels))) == len(labels)
    return _of_networkx(graph, labels if are_names and kind is not Format.GRAPHML else list(graph))


def _pajek_graph(text: str) -> Any:
    """NetworkX needs a line for each vertex, merges equal labels, and misreads other sections."""
    import networkx as nx

    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "%"]
    marks = [at for at, line in enumerate(lines) if line[0] == "*"]
    count, labels, rows = 0, {}, []
    for first, last in pairwise([*marks, len(lines)]):
        (section, *figures), body = lines[first].lower().split(), lines[first + 1 : last]
        if section == "*vertices":
            count, cells = int(figures[0]), [shlex.split(line) for line in body]
            labels = {row[0]: row[1] for row in cells if len(row) > 1}
        elif section in ("*edges", "*arcs"):
            rows += body
        elif section != "*network":
            raise ValueError(f"it has a section {section}.\nSave it with *Edges or *Arcs only.")
    if count > MOST_IMPLIED + len(text):
        raise ValueError(f"it declares {count:,} vertices, far more than it holds.")
    vertices = [f"{number} {number}" for number in range(1, count + 1)]
    graph = nx.parse_pajek([f"*vertices {count}", *vertices, "*edges", *rows])
    if len(graph) != count or graph.number_of_edges() != len(rows):
        raise ValueError(f"not all of its edges join two of its {count:,} vertices.")
    nx.set_node_attributes(graph, labels, "label")
    return graph


def _of_networkx(graph: Any, ids: Sequence[Any]) -> GraphFrame:
    places = {node: place for place, node in enumerate(graph)}
    ends = np.fromiter((places[end] for edge in graph.edges() for end in edge), np.int64)
    names = {name for *_, data in graph.edges(data=True) for name in data if isinstance(name, str)}

    def values(name: str) -> list[object]:
        return [value for *_, value in graph.edges(data=name)]

    return GraphFrame(_ids(ids), ends, {name: partial(values, name) for name in sorted(names)})


def _of_matrix_market(content: bytes, name: str) -> GraphFrame:
    from scipy import io, sparse

    rows, columns, entries, *_, symmetry = io.mminfo(BytesIO(content))
    if max(rows, columns) > MOST_IMPLIED + len(content) or entries > len(content):
        raise InputError(
            f"{name} declares {rows:,} by {columns:,} cells and {entries:,} entries, far more than "
            "it holds.\nCorrect its line of sizes, or save the graph as an edge list."
        )
    matrix = sparse.coo_array(io.mmread(BytesIO(content), spmatrix=False))
    is_mirrored = symmetry != "general"
    return _of_matrix(sparse.tril(matrix) if is_mirrored else matrix, name, first_id=1)


def _of_matrix(matrix: Any, name: str, first_id: int) -> GraphFrame:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{name} is a matrix of shape {matrix.shape}.\n"
            "A graph needs a square one, with a row and a column for each vertex."
        )
    cells = matrix.tocoo()
    is_edge = cells.data != 0
    ids = pl.int_range(first_id, first_id + matrix.shape[0], eager=True)
    ends = np.column_stack([cells.row[is_edge], cells.col[is_edge]])
    weights = cells.data[is_edge]
    has_weights = weights.dtype.kind != "c" and (weights != 1).any()
    return GraphFrame(ids, ends, {"weight": lambda: weights.astype(float)} if has_weights else {})


def _ids(nodes: Sequence[Any]) -> pl.Series:
    """Whole numbers if all nodes are such, or else each node's text."""
    if all(isinstance(node, int | np.integer) and -(2**63) <= node < 2**63 for node in nodes):
        return pl.Series(np.array(nodes, np.int64))
    return pl.Series([str(node) for node in nodes])
