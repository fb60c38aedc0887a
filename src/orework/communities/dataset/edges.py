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
    """

    tables: Tables
    rows: int
    lone_vertices: int = 0
    are_lists: bool = False


def read_edges(data: GraphData, run: Run, columns: EdgeParams, reading: Mapping[str, Any]) -> Edges:
    """Read an edge table, edge or adjacency lists, a graph's file, or another library's graph."""
    source, target = columns.source, columns.target
    given = ReadParams(layout=reading.get("layout")).layout or ""
    layout = _LAYOUTS.get(given, given)
    has_names = source is not None or target is not None
    if has_names and layout == "adjacency":
        raise ParameterError("Adjacency lists have no columns.\nLeave out source= and target=.")
    opened = open_source(graphs.as_columns(data), run, {**reading, "layout": layout or "edges"})
    if isinstance(opened.origin, GraphFrame):
        return _whole_graph(opened, opened.origin.has_weights)
    if opened.spec and layout == "adjacency":
        return _lists(opened, "first", "rest")
    if opened.spec and not has_names:
        return _unnamed_text(opened, may_be_lists=not layout)
    return _table(opened, source, target)


def _whole_graph(source: Source, has_weights: bool) -> Edges:
    ends = {name: Column(name, Role.ID) for name in ("source", "target")}
    tables = source.read(ends | {"is_lone": Column("is_lone", Role.FLAG)})
    lone = tables.map(lambda table: int(table["is_lone"].sum())).reduce(sum)
    if has_weights:
        source.run.summary.notes.append("The edges' weights are not used.")
    return Edges(
        tables.map(lambda table: table.drop("is_lone")), source.run.summary.rows_kept, lone
    )


def _table(source: Source, start: str | None = None, end: str | None = None) -> Edges:
    """Edges from two columns. The second may hold lists of neighbours."""
    start, end = graphs.find_ends(source, start, end)
    if source.schema[end] in (pl.List, pl.Array):
        return _lists(source, start, end)
    tables = source.read({"source": Column(start, Role.ID), "target": Column(end, Role.ID)})
    return Edges(tables.map(_with_one_type), source.run.summary.rows_kept)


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
    types = edges.dtypes
    if types[0] == types[1]:
        return edges
    if all(dtype.is_integer() for dtype in types):
        return edges.cast(pl.Int128 if {pl.UInt64(), pl.Int128()} & set(types) else pl.Int64)
    return edges.cast(pl.String)


def _unnamed_text(table: Source, *, may_be_lists: bool) -> Edges:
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
        return _table(table)
    return _edges_or_lists(table, lists)


def _edges_or_lists(table: Source, lists: Source) -> Edges:
    """Read text whose head could be either, in both ways if need be."""
    run, tries = table.run, [Run(table.run.engine), Run(table.run.engine)]
    edges: Edges | InputError
    try:
        edges = _table(replace(table, run=tries[0]))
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
    summary.notes += found.notes
    return edges
