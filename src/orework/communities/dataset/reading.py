"""Opens a graph, settles which form it has, and reads it in that form."""

import traceback
from collections.abc import Callable, Mapping, Set
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from orework.communities.dataset.edges import (
    Edges,
    edges_of_lists,
    graph_edges,
    list_edges,
    matrix_edges,
    read_lists,
    table_edges,
)
from orework.communities.dataset.matrices import read_matrix
from orework.communities.params import EdgeParams
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.params import ReadParams
from orework.io.read import Data, Source, open_source
from orework.io.read.graphs import GraphFrame
from orework.io.sniff import graph_counts, graphs
from orework.io.sniff.basket_rows import repeat_values
from orework.io.sniff.graph_matrices import sniff_matrix
from orework.kernels.arrays import Array

if TYPE_CHECKING:
    import networkx as nx
    from scipy.sparse import sparray, spmatrix

_LAYOUTS = {"table": "edges", "lines": "adjacency"}

GraphData: TypeAlias = "Data | nx.Graph | sparray | spmatrix | Array | Set[Any] | Mapping[Any, Any]"


def read_edges(data: GraphData, run: Run, columns: EdgeParams, reading: Mapping[str, Any]) -> Edges:
    """Read an edge table, edge or adjacency lists, a graph's file, or another library's graph."""
    given = ReadParams(layout=reading.get("layout")).layout or ""
    layout = _LAYOUTS.get(given, given)
    _check_layout(layout, columns)
    opened = open_source(graphs.as_columns(data), run, {**reading, "layout": layout or "edges"})
    if isinstance(opened.origin, GraphFrame):
        return graph_edges(opened, list(opened.origin.attributes), columns.weight)
    if opened.spec and layout == "adjacency":
        return list_edges(opened, "first", "rest")
    is_unnamed = columns.source is None and columns.target is None
    if (
        is_unnamed
        and layout in ("", "matrix")
        and (spec := sniff_matrix(opened, is_sure=bool(layout)))
    ):
        return matrix_edges(*read_matrix(opened, spec))
    if opened.spec and is_unnamed:
        edges = _below_counts(opened, columns, may_be_lists=not layout and columns.weight is None)
    else:
        edges = table_edges(opened, columns)
    if given == "edges":
        return edges._replace(columns=None)
    if is_unnamed and edges.columns:
        graphs.refuse_edge_ids(opened, *edges.columns)
    return edges


def _check_layout(layout: str, columns: EdgeParams) -> None:
    if layout not in ("", "edges", "adjacency", "matrix"):
        raise ParameterError(
            f"The layout of a graph is edges, adjacency or matrix, but got {layout!r}."
        )
    for name in columns.present():
        if layout == "adjacency":
            raise ParameterError(f"Adjacency lists have no columns.\nLeave out {name}=.")
        if layout == "matrix" and name != "weight":
            raise ParameterError(f"A matrix has no columns of ends.\nLeave out {name}=.")


def _below_counts(table: Source, columns: EdgeParams, *, may_be_lists: bool) -> Edges:
    """Text for which no columns were named, without its first line if that counts the others."""
    lists = table.reopen({"layout": "adjacency"})
    assert lists.spec
    counts, line = graph_counts.leading_counts(lists.spec.head), lists.spec.title_lines + 1
    if not counts or {"skip_rows", "header"} & table.reading.keys():
        return _unnamed_text(table, columns, may_be_lists=may_be_lists)
    edges, trial = _attempt(
        table, partial(_unnamed_text, columns=columns, may_be_lists=may_be_lists)
    )
    if isinstance(edges, InputError) or graph_counts.may_count(counts, trial.summary.rows_kept):
        below = replace(
            lists, run=Run(trial.engine), reading={**lists.reading, "where": None}
        ).reopen({"skip_rows": line})
        if graph_counts.is_count_line(below, counts, line):
            table.run.summary.notes.append(f"Row {line} counts the vertices and the edges.")
            return _unnamed_text(
                table.reopen({"skip_rows": line}), columns, may_be_lists=may_be_lists
            )
    return _adopt(edges, trial, table.run)


def _unnamed_text(table: Source, columns: EdgeParams, *, may_be_lists: bool) -> Edges:
    """Edges, unless the whole of the text shows lists."""
    lists = table.reopen({"layout": "adjacency"})
    assert table.spec
    assert lists.spec
    if may_be_lists and lists.spec.dialect.are_lists:
        return list_edges(lists, "first", "rest")
    if table.spec.has_header and not {"header", "names"} & table.reading.keys():
        table = graphs.with_header_settled(table, lists.spec.head)
    assert table.spec
    firsts = [row[0] for row in lists.spec.head]
    has_repeats = len(set(firsts)) < len(firsts) or repeat_values(lists.spec.head)
    if not may_be_lists or table.spec.has_header or has_repeats:
        return table_edges(table, columns)
    return _edges_or_lists(table, lists)


def _edges_or_lists(table: Source, lists: Source) -> Edges:
    """Read text whose head could be either, in both ways if need be."""
    edges, trial = _attempt(table, partial(table_edges, columns=EdgeParams()))
    if isinstance(edges, InputError) or not edges.tables.map(graphs.repeats_a_source).reduce(any):
        other = Run(trial.engine)
        read = read_lists(replace(lists, run=other), "first", "rest")
        if graphs.are_lists(read, is_table=isinstance(edges, Edges)):
            edges, trial = edges_of_lists(read), other
    return _adopt(edges, trial, table.run)


def _attempt(source: Source, read: Callable[[Source], Edges]) -> tuple[Edges | InputError, Run]:
    """Read on a run of its own, so that a form which is then rejected leaves no trace."""
    trial = Run(source.run.engine)
    try:
        return read(replace(source, run=trial)), trial
    except InputError as error:
        traceback.clear_frames(error.__traceback__)  # They hold the rows that were read.
        return error, trial


def _adopt(edges: Edges | InputError, trial: Run, run: Run) -> Edges:
    if isinstance(edges, InputError):
        raise edges
    summary, found = run.summary, trial.summary
    summary.rows_read, summary.left_out = found.rows_read, found.left_out
    summary.settings |= found.settings
    summary.reading |= found.reading
    summary.notes += found.notes
    return edges
