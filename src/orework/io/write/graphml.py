"""Graphs as GraphML, which Gephi, Cytoscape, NetworkX and igraph open."""

from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import polars as pl

from orework.errors import OutputError
from orework.io.write.text import flat_columns, write_rows

# A parser would turn tabs and line ends into spaces, unless they are written as references.
_ESCAPES = {mark: f"&#{ord(mark)};" for mark in '&<>"\t\n\r'}
_NOT_IN_XML = r"[\x00-\x08\x0B\x0C\x0E-\x1F\uFFFE\uFFFF]"
_INFINITIES = {"inf": "Infinity", "-inf": "-Infinity"}  # As both Java and Python read them.


class GraphTables(NamedTuple):
    """An undirected graph. Each column after the ids is an attribute, left out where it is null.

    Attributes:
        nodes: One row for each node. The first column is its id, which no other node has.
        edges: One row for each edge. The first two columns are the ids of its nodes.
    """

    nodes: pl.DataFrame
    edges: pl.DataFrame


class _Element(NamedTuple):
    """The rows of one kind of XML element, whose first columns become its XML attributes.

    `has_marks` says for each column whether any of its cells must be respelled.
    """

    tag: str
    id_names: Sequence[str]
    rows: pl.DataFrame
    has_marks: Sequence[bool]

    def attributes(self) -> list[tuple[int, str, pl.DataType]]:
        """The position, name and type of each column after the ids."""
        columns = [(index, *column) for index, column in enumerate(self.rows.schema.items())]
        return columns[len(self.id_names) :]

    def key(self, index: int) -> str:
        return f"{self.tag[0]}{index}"


def write_graphml(graph: GraphTables, file: BinaryIO) -> None:
    """Write a graph, with one line for each node and each edge."""
    nodes, edges = map(_flat, graph)
    node_marks = list(map(_has_marks, nodes))
    # The ends are ids of nodes, which are far fewer to look at.
    edge_marks = [node_marks[0]] * 2 + list(map(_has_marks, edges.get_columns()[2:]))
    elements = [
        _Element("node", ["id"], nodes, node_marks),
        _Element("edge", ["source", "target"], edges, edge_marks),
    ]
    head = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *(key for element in elements for key in _keys(element)),
        '<graph edgedefault="undirected">\n',
    ]
    file.write("\n".join(head).encode())
    for element in elements:
        write_rows(element.rows, [_line(element)], file, quote_style="never")
    file.write(b"</graph>\n</graphml>\n")


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    """The table with only numbers, truth values and text."""
    _refuse_controls(pl.Series(table.columns))
    return pl.DataFrame(
        [
            column if _type_name(column.dtype) != "string" else column.cast(pl.String)
            for column in table.select(flat_columns(table.schema))
        ]
    )


def _has_marks(column: pl.Series) -> bool:
    """Whether a column has a cell that cannot be written as it is."""
    cells = column.rename("")  # Polars reads a name such as `^total$` as a pattern.
    if cells.dtype != pl.String:
        return cells.dtype.is_float() and cells.is_infinite().any()
    marked = cells.filter(cells.str.contains(f"[{''.join(_ESCAPES)}]|{_NOT_IN_XML}"))
    _refuse_controls(marked)
    return len(marked) > 0


def _refuse_controls(texts: pl.Series) -> None:
    if unfit := texts.filter(texts.str.contains(_NOT_IN_XML)).head(1).to_list():
        raise OutputError(
            f"{unfit[0]!r} has a control character, which GraphML cannot hold.\n"
            "Write a .parquet or .csv file."
        )


def _type_name(dtype: pl.DataType) -> str:
    if dtype.is_integer():
        return "long"
    if dtype.is_float():
        return "double"
    return "boolean" if dtype == pl.Boolean else "string"


def _keys(element: _Element) -> list[str]:
    return [
        f'<key id="{element.key(index)}" for="{element.tag}"'
        f' attr.name="{name.translate(str.maketrans(_ESCAPES))}" attr.type="{_type_name(dtype)}"/>'
        for index, name, dtype in element.attributes()
    ]


def _line(element: _Element) -> pl.Expr:
    """One pattern for the whole line, as each further step would copy all of its text."""
    cells = [_text(element, index) for index in range(element.rows.width)]
    pattern = f"<{element.tag}" + "".join(f' {name}="{{}}"' for name in element.id_names) + ">"
    for index, _, _ in element.attributes():
        data = f'<data key="{element.key(index)}">{{}}</data>'
        if element.rows.to_series(index).has_nulls():
            data, cells[index] = "{}", pl.format(data, cells[index]).fill_null("")
        pattern += data
    return pl.format(f"{pattern}</{element.tag}>", *cells)


def _text(element: _Element, index: int) -> pl.Expr:
    text = pl.nth(index).cast(pl.String)
    if not element.has_marks[index]:
        return text
    is_float = element.rows.dtypes[index].is_float()
    return text.replace(_INFINITIES) if is_float else text.str.replace_many(_ESCAPES)
