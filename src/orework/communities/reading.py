"""Reads a graph in each of the forms that it comes in."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.columns import listed
from orework.io.params import ReadParams
from orework.io.read import Column, Role, Source, open_source
from orework.io.read.graphs import GraphFrame
from orework.io.sniff.headers import Row, is_figure, names_figures
from orework.tables.steps import Tables

_LAYOUTS = {"table": "edges", "lines": "adjacency"}
_START_NAME, _END_NAME = (
    re.compile(rf"(?i)({words})[ _]?(node|vertex|user)?[ _]?(id)?")
    for words in ("source|src|from", "target|dst|dest|destination|to")
)
# What people call the two ends.
_ROLE_NAME = re.compile(
    r"(?i)(source|target|src|dst|dest|destination|origin|from|to|start|end|head|tail|parent|child"
    r"|node|vertex|id|name|user|customer|person|member|account|friend|contact|neighbou?r|sender"
    r"|receiver|recipient|(follow|pay|call|referr?)e[er]|buyer|seller)"
    r"[ _]?(node|vertex|user)?[ _]?(id)?[ _]?[12ab]?"
)
# An edge list seldom has more than two ends, a weight and a time.
_WIDEST_EDGE = 4
_SAMPLE_ROWS = 100_000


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


def read_edges(
    data: Any, run: Run, source: str | None, target: str | None, reading: Mapping[str, Any]
) -> Edges:
    """Read an edge table, edge or adjacency lists, a graph's file, or another library's graph."""
    given = ReadParams(layout=reading.get("layout")).layout or ""
    layout = _LAYOUTS.get(given, given)
    has_names = source is not None or target is not None
    if has_names and layout == "adjacency":
        raise ParameterError("Adjacency lists have no columns.\nLeave out source= and target=.")
    opened = open_source(_as_columns(data), run, {**reading, "layout": layout or "edges"})
    if isinstance(opened.origin, GraphFrame):
        return _whole_graph(opened, opened.origin.has_weights)
    if opened.spec and layout == "adjacency":
        return _lists(opened, "first", "rest")
    if opened.spec and not has_names:
        return _unnamed_text(opened, may_be_lists=not layout)
    return _table(opened, source, target)


def _as_columns(data: Any) -> Any:
    """Pairs, or a dict of each vertex's neighbours, as a dict of columns. Other input stays."""
    if isinstance(data, Set):  # NetworkX's view of the edges is one, and a mapping too.
        data = list(data)
    if isinstance(data, Mapping) and _is_keyed_by_vertex(data):
        return {"vertex": list(data), "neighbors": [list(row) for row in data.values()]}
    if isinstance(data, np.ndarray) and data.ndim == 2:
        is_square = len(data) == data.shape[1] > 2
        if data.shape[1] > _WIDEST_EDGE or (is_square and np.isin(data, (0, 1)).all()):
            raise InputError(
                f"The data is an array of shape {data.shape}, not a row for each edge.\n"
                "For an adjacency matrix, pass scipy.sparse.csr_array(data)."
            )
        return {f"column_{place}": column for place, column in enumerate(data.T, 1)}
    if isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple):
        if len(widths := set(map(len, data))) > 1:
            row = next(row for row in data if len(row) == min(widths))
            raise InputError(f"The edge {row!r} has fewer values than others.\nGive all as many.")
        columns = zip(*data, strict=True)
        return {f"column_{place}": column for place, column in enumerate(columns, 1)}
    return data


def _is_keyed_by_vertex(data: Mapping[Any, Any]) -> bool:
    """Whether the keys are vertices: the names of columns are text, and not among the cells."""
    if not all(isinstance(row, list | tuple | Set | Mapping) for row in data.values()):
        return False
    cells = (cell for row in data.values() for cell in islice(row, 100))
    has_names = all(isinstance(key, str) for key in data)
    return not has_names or any(isinstance(cell, str) and cell in data for cell in cells)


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
    """Edges from two columns, by default `source` and `target` or else the first.

    The second may hold lists of neighbours.
    """
    named = [None if name is None else source.resolve(name) for name in (start, end)]
    if named[0] is not None and named[0] == named[1]:
        raise ParameterError(f"source= and target= both name the column {named[0]!r}.")
    if named == [None, None]:
        named = _ends_by_name(source) or named
    others = [name for name in source.columns if name not in named]
    if (layout := source.spec) and layout.has_header and not layout.head[0][0]:
        others = [name for name in others if name != "column_1"]  # The index that pandas saves.
    if len(others) < named.count(None):
        raise InputError(
            f"{source.name} has only the column {listed(source.columns)}, but an edge has two ends."
            + "\nIf the cells are divided in some other way, pass separator=." * bool(layout)
        )
    start, end = (others.pop(0) if name is None else name for name in named)
    if others:
        source.run.summary.notes.append(
            f"Edges go between {start!r} and {end!r}, without weights. Not used: {listed(others)}."
        )
    if source.schema[end] in (pl.List, pl.Array):
        return _lists(source, start, end)
    tables = source.read({"source": Column(start, Role.ID), "target": Column(end, Role.ID)})
    return Edges(tables.map(_with_one_type), source.run.summary.rows_kept)


def _ends_by_name(source: Source) -> list[str | None] | None:
    """The columns that are called as the ends of edges are, wherever they stand."""
    starts, ends = (
        list(filter(each.fullmatch, source.columns)) for each in (_START_NAME, _END_NAME)
    )
    if len(starts) != 1 or len(ends) != 1:
        return None
    if [starts[0].lower(), ends[0].lower()] == ["from", "to"] and not {*starts, *ends} & {
        *source.columns[:2]
    }:
        # They may just as well say from when to when.
        raise InputError(
            f"{source.name} has the columns {listed(source.columns)}.\n"
            "Name the two ends of an edge with source= and target=."
        )
    return [*starts, *ends]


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
        table = _with_header_settled(table, lists.spec.head)
    assert table.spec
    firsts = [row[0] for row in lists.spec.head]
    if not may_be_lists or table.spec.has_header or len(set(firsts)) < len(firsts):
        return _table(table)
    return _edges_or_lists(table, lists)


def _with_header_settled(table: Source, lines: Sequence[Row]) -> Source:
    """A first row of words is usually a header in a table, but not among edges between names."""
    assert table.spec
    rows = table.spec.head
    ends, has_no_title = rows[0][:2], table.spec.title_lines == 0
    below = lines[1:] if lines[0][:2] == ends or has_no_title else rows[1:]
    cells = {cell for row in below if row != rows[0] for cell in row}
    numbered = {re.sub(r"\d+", "0", cell) for cell in cells if not is_figure(cell)}
    are_ids = any(re.sub(r"\d+", "0", end) in numbered for end in [*ends, lines[0][0]])
    are_unseen = not are_ids or (cells.isdisjoint(ends) and len(rows) > 3)
    if not ends[0] or (are_unseen and all(map(_ROLE_NAME.fullmatch, ends))):
        return table
    if sum(map(is_figure, ends)) == 1 or (are_ids and not names_figures([row[2:] for row in rows])):
        return table.reopen({"header": False})
    if names_figures(rows):
        return table
    if len(rows) == 1 or (table.spec.separator == " " and not _hang_together(below)):
        return table.reopen({"header": False})
    if table.spec.separator == " ":
        raise InputError(
            f"The first row of {table.name}, {listed(rows[0])}, shares no vertex with those below."
            "\nPass header=True if it names the columns, or header=False if it is an edge."
        )
    table.run.summary.notes.append(
        f"The first row, {listed(rows[0])}, is the header. If it is an edge, pass header=False."
    )
    return table


def _hang_together(rows: Sequence[Row]) -> bool:
    """Whether nearly every edge shares a vertex with another, so that one that does not is odd."""
    counts = Counter(cell for row in rows for cell in row[:2])
    joined = sum(any(counts[cell] > 1 for cell in row[:2]) for row in rows)
    return len(rows) > 2 and joined >= 0.95 * len(rows)


def _edges_or_lists(table: Source, lists: Source) -> Edges:
    """Read text whose head could be either, in both ways if need be."""
    run, tries = table.run, [Run(table.run.engine), Run(table.run.engine)]
    edges: Edges | InputError
    try:
        edges = _table(replace(table, run=tries[0]))
    except InputError as error:
        edges = error
    if isinstance(edges, InputError) or not edges.tables.map(_repeats_a_source).reduce(any):
        read = _read_lists(replace(lists, run=tries[1]), "first", "rest")
        if _are_lists(read, is_table=isinstance(edges, Edges)):
            edges, tries = _edges_of(read), tries[1:]
    if isinstance(edges, InputError):
        raise edges
    summary, found = run.summary, tries[0].summary
    summary.rows_read, summary.left_out = found.rows_read, found.left_out
    summary.settings |= found.settings
    summary.notes += found.notes
    return edges


def _repeats_a_source(edges: pl.DataFrame) -> bool:
    return bool(edges["source"].head(_SAMPLE_ROWS).is_duplicated().any())


def _are_lists(lines: Tables, *, is_table: bool) -> bool:
    """Whether lines, each a `source` and a list `target`, are adjacency lists rather than edges."""
    surveys = pl.concat(lines.map(_survey).collect())
    lengths = surveys.group_by("length").agg(pl.sum("lines"))
    imbalance = sum(surveys["imbalance"].to_list()) % 2**64
    if surveys["is_unfit"].any() or lengths["length"].to_list() == [1]:
        return False
    if imbalance == 0:
        return True  # Every edge is there in both directions.
    if len(lengths) == 1:
        return bool(lengths["length"].item() >= _WIDEST_EDGE or not is_table)
    # A few short lines among many of one length are more likely mistakes.
    usual, usual_lines = lengths.sort("lines", "length").row(-1)
    odd = int(lengths["lines"].sum()) - usual_lines
    is_a_slip = usual < _WIDEST_EDGE and odd <= max(1, usual_lines // 100)
    return not (is_a_slip and set(lengths["length"]) == {usual, usual - 1})


def _survey(lines: pl.DataFrame) -> pl.DataFrame:
    """The lines of each length, a checksum of the edges' directions, and signs of an edge list."""
    pairs = lines.explode("target", empty_as_null=False)
    forward, backward = (
        pl.DataFrame({"one": pairs[one], "other": pairs[other]}).hash_rows().to_numpy().sum()
        for one, other in [("source", "target"), ("target", "source")]
    )
    has_weights = pairs["target"].str.contains(r"^[-+]?\d*\.\d+([eE][-+]?\d+)?$|^\{").any()
    counts = lines.group_by(length=pl.col("target").list.len()).agg(lines=pl.len().cast(pl.Int64))
    return counts.with_columns(
        imbalance=pl.lit((int(forward) - int(backward)) % 2**64, pl.UInt64) * (pl.row_index() == 0),
        is_unfit=bool(has_weights or lines["source"].is_duplicated().any()),
    )
