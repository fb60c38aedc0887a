"""Graphs as GraphML, which Gephi, Cytoscape, NetworkX and igraph open."""

from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import polars as pl

from orework.errors import OutputError
from orework.tables.sinks.text import flat_columns, write_rows

# A parser would turn tabs and line ends into spaces, unless they are written as references.
_ESCAPES = {mark: f"&#{ord(mark)};" for mark in '&<>"\t\n\r'}
_NOT_IN_XML = r"[\x00-\x08\x0B\x0C\x0E-\x1F\uFFFE\uFFFF]"
_INFINITIES = {"inf": "Infinity", "-inf": "-Infinity"}  # As both Java and Python read them.


class GraphTables(NamedTuple):
    """An undirected graph. Each column after the ids is an attribute, left out where it is null.

    Attributes:
        nodes: One row for each node. The first column is its id, which no other node has.
        edges: One row for each edge. The first two columns are the ids of its ends.
    """

    nodes: pl.DataFrame
    edges: pl.DataFrame


class _Element(NamedTuple):
    """The rows of one kind of XML element, whose first columns become its XML attributes."""

    tag: str
    id_names: Sequence[str]
    rows: pl.DataFrame

    def attributes(self) -> list[tuple[int, str, pl.DataType]]:
        """The position, name and type of each column after the ids."""
        columns = [(index, *column) for index, column in enumerate(self.rows.schema.items())]
        return columns[len(self.id_names) :]

    def key(self, index: int) -> str:
        return f"{self.tag[0]}{index}"


def write_graphml(graph: GraphTables, file: BinaryIO) -> None:
    """Write a graph, with one line for each node and each edge."""
    elements = [
        _Element("node", ["id"], _flat(graph.nodes)),
        _Element("edge", ["source", "target"], _flat(graph.edges)),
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
    """The table with only numbers, truth values and text, all of which XML can hold."""
    columns = [
        column if _type_name(column.dtype) != "string" else column.cast(pl.String)
        for column in table.select(flat_columns(table.schema))
    ]
    # Renamed, because Polars reads a name such as `^total$` as a pattern.
    cells = [column.rename("") for column in columns if column.dtype == pl.String]
    for text in [pl.Series(table.columns), *cells]:
        if unfit := text.filter(text.str.contains(_NOT_IN_XML)).head(1).to_list():
            raise OutputError(
                f"{unfit[0]!r} has a control character, which GraphML cannot hold.\n"
                "Write a .parquet or .csv file."
            )
    return pl.DataFrame(columns)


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
    types = element.rows.dtypes
    pieces = [pl.lit(f"<{element.tag}")]
    for index, name in enumerate(element.id_names):
        pieces += [pl.lit(f' {name}="'), _text(index, types[index]), pl.lit('"')]
    pieces.append(pl.lit(">"))
    for index, _, dtype in element.attributes():
        opening = pl.lit(f'<data key="{element.key(index)}">')
        pieces.append(pl.concat_str(opening, _text(index, dtype), pl.lit("</data>")))
    return pl.concat_str(*pieces, pl.lit(f"</{element.tag}>"), ignore_nulls=True)


def _text(index: int, dtype: pl.DataType) -> pl.Expr:
    text = pl.nth(index).cast(pl.String)
    if dtype == pl.String:
        return text.str.replace_many(_ESCAPES)
    return text.replace(_INFINITIES) if dtype.is_float() else text
