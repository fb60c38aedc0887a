"""Reads a graph in each of the forms that it comes in."""

from collections.abc import Mapping, Set
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from orework.communities.params import EdgeParams
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.params import ReadParams
from orework.io.read import Column, Data, Role, Source, open_source
from orework.io.read.graphs import GraphFrame
from orework.io.sniff import graphs
from orework.kernels.arrays import Array
from orework.tables.steps import Tables

if TYPE_CHECKING:
    import networkx as nx
    from scipy.sparse import sparray, spmatrix

_LAYOUTS = {"table": "edges", "lines": "adjacency"}

GraphData: TypeAlias = "Data | nx.Graph | sparray | spmatrix | Array | Set[Any] | Mapping[Any, Any]"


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
    """

    tables: Tables
    rows: int
    lone_vertices: int = 0
    are_lists: bool = False
    are_products: bool = False
    has_weights: bool = False
    weight_unit: float | None = None
    columns: tuple[str, str] | None = None


def read_edges(data: GraphData, run: Run, columns: EdgeParams, reading: Mapping[str, Any]) -> Edges:
    """Read an edge table, edge or adjacency lists, a graph's file, or another library's graph."""
    given = ReadParams(layout=reading.get("layout")).layout or ""
    layout = _LAYOUTS.get(given, given)
    if layout == "adjacency":
        for name in columns.present():
            raise ParameterError(f"Adjacency lists have no columns.\nLeave out {name}=.")
    opened = open_source(graphs.as_columns(data), run, {**reading, "layout": layout or "edges"})
    if isinstance(opened.origin, GraphFrame):
        return _whole_graph(opened, list(opened.origin.attributes), columns.weight)
    if opened.spec and layout == "adjacency":
        return _lists(opened, "first", "rest")
    if opened.spec and columns.source is None and columns.target is None:
        edges = _unnamed_text(opened, columns, may_be_lists=not layout and columns.weight is None)
    else:
        edges = _table(opened, columns)
    return edges._replace(columns=None) if given == "edges" else edges


def _whole_graph(source: Source, attributes: list[str], weight: str | None) -> Edges:
    if weight is not None and not attributes:
        raise InputError(f"{source.name} has no weights.\nLeave out weight=.")
    if weight is None and (advice := graphs.weight_advice(attributes)):
        source.run.summary.notes.append(f"The edges' weights are not used.{advice}")
    ends = {name: Column(name, Role.ID) for name in ("source", "target")}
    tables = _read(source, ends | {"is_lone": Column("is_lone", Role.FLAG)}, weight)
    lone = tables.map(lambda table: int(table["is_lone"].sum())).reduce(sum)
    tables, rows = tables.map(lambda table: table.drop("is_lone")), source.run.summary.rows_kept
    return Edges(tables, rows, lone, has_weights=weight is not None)


def _table(source: Source, columns: EdgeParams) -> Edges:
    """Edges from two columns. The second may hold lists of neighbours."""
    if columns.weight is not None and source.spec and source.spec.dialect.has_attributes:
        return _with_attribute(
            source.reopen({"layout": "adjacency", "separator": " "}), columns.weight
        )
    weight = None if columns.weight is None else source.resolve(columns.weight)
    start, end = graphs.find_ends(source, columns.source, columns.target, weight)
    if source.schema[end] in (pl.List, pl.Array):
        if weight is not None:
            raise ParameterError(f"{end!r} holds lists, which have no weights.\nLeave out weight=.")
        return _lists(source, start, end)
    tables = _read(
        source, {"source": Column(start, Role.ID), "target": Column(end, Role.ID)}, weight
    )
    return Edges(
        tables.map(_with_one_type),
        source.run.summary.rows_kept,
        has_weights=weight is not None,
        columns=None if graphs.names_ends(start, end) else (start, end),
    )


def _read(source: Source, columns: dict[str, Column], weight: str | None) -> Tables:
    if weight is None:
        return source.read(columns)
    columns["weight"] = Column(weight, Role.NUMBER)
    return source.read(columns, refuse=weight_faults(pl.col("weight"), f", column {weight!r}"))


def _with_attribute(lines: Source, name: str) -> Edges:
    """Lines such as `1 2 {'weight': 3}`, as NetworkX writes them."""
    attributes = pl.col("rest").list.slice(1).list.join(" ")
    text = attributes.str.extract(rf"(?i)'{pl.escape_regex(name)}': (?:np\.\w+\()?([^,)}}]*)")
    weight = text.cast(pl.Float64, strict=False)
    columns = {"source": Column("first", Role.ID), "rest": Column("rest", Role.IDS)}
    tables = lines.read(columns, refuse=weight_faults(weight, f", attribute {name!r}"))
    edges = tables.map(
        lambda table: table.select("source", target=pl.col("rest").list.first(), weight=weight)
    )
    return Edges(edges, lines.run.summary.rows_kept, has_weights=True)


def weight_faults(weight: pl.Expr, where: str) -> dict[str, pl.Expr]:
    """The weights that are errors, for `Source.read`."""
    advice = "Correct it, or leave the row out with where=."
    return {
        f"{where}: the weight is negative.\n{advice}": weight < 0,
        f"{where}: the weight is missing, or no number.\n{advice}": ~weight.is_finite().fill_null(
            False
        ),
    }


def _lists(source: Source, vertex: str, neighbors: str) -> Edges:
    return _edges_of(_read_lists(source, vertex, neighbors))


def _read_lists(source: Source, vertex: str, neighbors: str) -> Tables:
    source.run.summary.settings["layout"] = "adjacency"
    return source.read({"source": Column(vertex, Role.ID), "target": Column(neighbors, Role.IDS)})


def _edges_of(lists: Tables) -> Edges:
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


def _unnamed_text(table: Source, columns: EdgeParams, *, may_be_lists: bool) -> Edges:
    """Text for which no columns were named: edges, unless the whole of it shows lists."""
    lists = table.reopen({"layout": "adjacency"})
    assert table.spec
    assert lists.spec
    if may_be_lists and lists.spec.dialect.are_lists:
        return _lists(lists, "first", "rest")
    if table.spec.has_header and not {"header", "names"} & table.reading.keys():
        table = graphs.with_header_settled(table, lists.spec.head)
    assert table.spec
    firsts = [row[0] for row in lists.spec.head]
    if not may_be_lists or table.spec.has_header or len(set(firsts)) < len(firsts):
        return _table(table, columns)
    return _edges_or_lists(table, lists)


def _edges_or_lists(table: Source, lists: Source) -> Edges:
    """Read text whose head could be either, in both ways if need be."""
    run, tries = table.run, [Run(table.run.engine), Run(table.run.engine)]
    edges: Edges | InputError
    try:
        edges = _table(replace(table, run=tries[0]), EdgeParams())
    except InputError as error:
        edges = error
    if isinstance(edges, InputError) or not edges.tables.map(graphs.repeats_a_source).reduce(any):
        read = _read_lists(replace(lists, run=tries[1]), "first", "rest")
        if graphs.are_lists(read, is_table=isinstance(edges, Edges)):
            edges, tries = _edges_of(read), tries[1:]
    if isinstance(edges, InputError):
        raise edges
    summary, found = run.summary, tries[0].summary
    summary.rows_read, summary.left_out = found.rows_read, found.left_out
    summary.settings |= found.settings
    summary.reading |= found.reading
    summary.notes += found.notes
    return edges
