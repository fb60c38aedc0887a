"""The edges of a graph, from each of the forms that it comes in."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.communities.params import EdgeParams
from orework.engine import Engine
from orework.errors import InputError, ParameterError
from orework.io.columns import Joining, find_column
from orework.io.read import Column, EncodedRows, Role, Source
from orework.io.sniff import graphs
from orework.tables import steps
from orework.tables.ids import Encoded, encode_ids
from orework.tables.steps import Tables

_TYPED = Joining()  # For a column that holds lists already.


class Edges(NamedTuple):
    """The edges of a graph, as they were given.

    Attributes:
        tables: Ids of one type in `source` and `target`.
        rows: Their number of rows.
        lone_vertices: How many of the rows are loops that only stand for a vertex.
        are_lists: Whether they come from adjacency lists, where both directions are the rule.
        are_products: Whether they come from order lines, whose ids have been looked at.
        has_weights: Whether the tables have a `weight`, which is never negative.
        weight_unit: What a weight of 1 stands for, once they are whole numbers.
        columns: The columns of the ends, unless it is certain that they hold one kind of thing.
        encoded: If the ends were read as codes: the sources, then the targets, and their ids.
    """

    tables: Tables
    rows: int
    lone_vertices: int = 0
    are_lists: bool = False
    are_products: bool = False
    has_weights: bool = False
    weight_unit: float | None = None
    columns: tuple[str, str] | None = None
    encoded: Encoded | None = None


def matrix_edges(tables: Tables, vertices: int) -> Edges:
    """The cells of a matrix, with a loop for each vertex. They are weights unless all are 1."""
    rows = steps.count_rows(tables)
    if tables.map(lambda table: (table["weight"] != 1).any()).reduce(any):
        return Edges(tables, rows, vertices, are_lists=True, has_weights=True)
    return Edges(tables.map(lambda table: table.drop("weight")), rows, vertices, are_lists=True)


def graph_edges(source: Source, attributes: list[str], weight: str | None) -> Edges:
    """The edges of a `GraphFrame` that has these attributes."""
    if weight is not None and not attributes:
        raise InputError(f"{source.name} has no weights.\nLeave out weight=.")
    if weight is not None:
        weight = find_column(weight, attributes, source.name)
    if weight is None and (advice := graphs.weight_advice(attributes)):
        source.run.summary.notes.append(f"The edges' weights are not used.{advice}")
    ends = {name: Column(name, Role.ID) for name in ("source", "target")}
    tables = _read(source, ends | {"is_lone": Column("is_lone", Role.FLAG)}, weight).tables
    lone = tables.map(lambda table: int(table["is_lone"].sum())).reduce(sum)
    tables, rows = tables.map(lambda table: table.drop("is_lone")), source.run.summary.rows_kept
    return Edges(tables, rows, lone, has_weights=weight is not None)


def table_edges(source: Source, columns: EdgeParams) -> Edges:
    """Edges from two columns. The second may hold lists of neighbours."""
    if columns.weight is not None and source.spec and source.spec.dialect.has_attributes:
        return _with_attribute(
            source.reopen({"layout": "adjacency", "separator": " "}), columns.weight
        )
    weight = None if columns.weight is None else source.resolve(columns.weight)
    start, end = graphs.find_ends(source, columns.source, columns.target, weight)
    if joining := graphs.sniff_neighbors(source, start, end):
        if weight is not None:
            raise ParameterError(f"{end!r} holds lists, which have no weights.\nLeave out weight=.")
        return list_edges(source, start, end, joining)
    ends = {"source": start, "target": end}
    tables, dictionaries = _read(
        source,
        {key: Column(name, Role.ID, dictionary="ends") for key, name in ends.items()},
        weight,
    )
    encoded = None
    if dictionaries:
        tables, encoded = _in_order(tables, dictionaries["source"], source.run.engine)
    return Edges(
        tables.map(_with_one_type),
        source.run.summary.rows_kept,
        has_weights=weight is not None,
        columns=None if graphs.names_ends(start, end) else (start, end),
        encoded=encoded,
    )


def _in_order(tables: Tables, dictionary: pl.Series, engine: Engine) -> tuple[Tables, Encoded]:
    """Give the ends their final codes now, so that those of the reader are not held beside them."""
    [table] = tables.collect()
    ends = pl.concat([table["source"], table["target"]], rechunk=False)
    encoded = encode_ids(ends, engine.threads, dictionary)
    sources, targets = np.split(encoded.codes, 2)
    return engine.spread([table.with_columns(source=sources, target=targets)]), encoded


def _read(source: Source, columns: dict[str, Column], weight: str | None) -> EncodedRows:
    if weight is None:
        return source.read_encoded(columns)
    columns["weight"] = Column(weight, Role.NUMBER)
    return source.read_encoded(
        columns, refuse=_weight_faults(pl.col("weight"), f", column {weight!r}")
    )


def _with_attribute(lines: Source, name: str) -> Edges:
    """Lines such as `1 2 {'weight': 3}`, as NetworkX writes them."""
    attributes = pl.col("rest").list.slice(1).list.join(" ")
    text = attributes.str.extract(rf"(?i)'{pl.escape_regex(name)}': (?:np\.\w+\()?([^,)}}]*)")
    weight = text.cast(pl.Float64, strict=False)
    columns = {"source": Column("first", Role.ID), "rest": Column("rest", Role.IDS)}
    tables = lines.read(columns, refuse=_weight_faults(weight, f", attribute {name!r}"))
    edges = tables.map(
        lambda table: table.select("source", target=pl.col("rest").list.first(), weight=weight)
    )
    return Edges(edges, lines.run.summary.rows_kept, has_weights=True)


def _weight_faults(weight: pl.Expr, where: str) -> dict[str, pl.Expr]:
    """The weights that are errors, for `Source.read`."""
    advice = "Correct it, or leave the row out with where=."
    return {
        f"{where}: the weight is negative.\n{advice}": weight < 0,
        f"{where}: the weight is missing, or no number.\n{advice}": ~weight.is_finite().fill_null(
            False
        ),
    }


def list_edges(source: Source, vertex: str, neighbors: str, joining: Joining = _TYPED) -> Edges:
    """Edges from a column of vertices and one of their neighbours."""
    return edges_of_lists(read_lists(source, vertex, neighbors, joining))


def read_lists(source: Source, vertex: str, neighbors: str, joining: Joining = _TYPED) -> Tables:
    """Each `source` with its list `target`."""
    source.run.summary.settings["layout"] = "adjacency"
    return source.read(
        {"source": Column(vertex, Role.ID), "target": Column(neighbors, Role.IDS, joining=joining)}
    )


def edges_of_lists(lists: Tables) -> Edges:
    """The edges of `read_lists`. An empty list becomes a loop."""

    def count(table: pl.DataFrame) -> Any:
        lengths = table["target"].list.len().cast(pl.Int64)
        return np.array([lengths.clip(1).sum(), (lengths == 0).sum()])

    def pairs(table: pl.DataFrame) -> pl.DataFrame:
        edges = _with_one_type(table.explode("target", empty_as_null=True))
        return edges.with_columns(pl.coalesce("target", "source"))

    rows, lone = lists.map(count).reduce(sum).tolist()
    return Edges(lists.map(pairs), rows, lone, are_lists=True)


def _with_one_type(edges: pl.DataFrame) -> pl.DataFrame:
    """The number 1 and the text "1" are one vertex."""
    types, ends = edges.dtypes[:2], pl.col("source", "target")
    if types[0] == types[1]:
        return edges
    if not all(dtype.is_integer() for dtype in types):
        return edges.with_columns(ends.cast(pl.String))
    return edges.with_columns(
        ends.cast(pl.Int128 if {pl.UInt64(), pl.Int128()} & set(types) else pl.Int64)
    )
