"""Detects how an input holds a graph: the columns of the ends, a header, and adjacency lists."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from orework.errors import InputError, ParameterError
from orework.io.columns import Joining, listed
from orework.io.sniff.graph_matrices import holds_flags
from orework.io.sniff.headers import Row, counts_up, is_figure, names_figures
from orework.io.sniff.indexes import saved_index
from orework.io.sniff.lists import sniff_lists
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.io.read import Source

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
_OPEN_BRACKET = re.compile(r"[(\[][^)\]]*")
_LIST_MARK = re.compile(r"[,;|(\[{]")
_WEIGHT_NAME = re.compile(r"(?i)weights?|value")
# An edge list seldom has more than two ends, a weight and a time.
_WIDEST_EDGE = 4
_MANY_EDGES = 10
_SAMPLE_ROWS = 100_000


def as_columns(data: Any) -> Any:
    """Pairs, a dict of neighbours or an adjacency frame, as columns. Other input stays."""
    if isinstance(data, Set):  # NetworkX's view of the edges is one, and a mapping too.
        data = list(data)
    if isinstance(data, Mapping) and _is_keyed_by_vertex(data):
        return {"vertex": list(data), "neighbors": [list(row) for row in data.values()]}
    if _is_adjacency_frame(data):
        return data.rename_axis(index=None).reset_index()
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return np.asarray(data)
    if isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple):
        if len(widths := set(map(len, data))) > 1:
            row = next(row for row in data if len(row) == min(widths))
            raise InputError(f"The edge {row!r} has fewer values than others.\nGive all as many.")
        if len(data) == len(data[0]) > 2 and (cells := np.array(data)).dtype.kind in "biuf":
            return cells  # It may be a matrix.
        columns = zip(*data, strict=True)
        return {f"column_{place}": column for place, column in enumerate(columns, 1)}
    return data


def _is_adjacency_frame(data: Any) -> bool:
    """Whether this is a pandas table with the same names, of its own, for its rows and columns."""
    if not hasattr(data, "reset_index") or data.ndim != 2 or len(data) != data.shape[1]:
        return False
    return list(data.columns) != list(range(len(data))) and set(data.index) == set(data.columns)


def _is_keyed_by_vertex(data: Mapping[Any, Any]) -> bool:
    """Whether the keys are vertices: the names of columns are text, and not among the cells."""
    if not all(isinstance(row, list | tuple | Set | Mapping) for row in data.values()):
        return False
    cells = (cell for row in data.values() for cell in islice(row, 100))
    has_names = all(isinstance(key, str) for key in data)
    return not has_names or any(isinstance(cell, str) and cell in data for cell in cells)


def find_ends(
    source: "Source", start: str | None, end: str | None, weight: str | None
) -> tuple[str, str]:
    """The columns of the two ends: as given, or by names such as `source`, or else the first."""
    named = [None if name is None else source.resolve(name) for name in (start, end)]
    if named[0] is not None and named[0] == named[1]:
        raise ParameterError(f"source= and target= both name the column {named[0]!r}.")
    if weight is not None and weight in named:
        raise ParameterError(f"weight= names {weight!r}, which is an end of the edges.")
    if named == [None, None]:
        named = _ends_by_name(source) or named
    others = [name for name in source.columns if name not in (*named, weight)]
    if None in named:
        index = saved_index(source)
        others = [name for name in others if name not in index]
    if len(others) < named.count(None):
        raise InputError(
            f"{source.name} has only the column {listed(others)}, but an edge has two ends."
            + "\nIf the cells are divided in some other way, pass separator=." * bool(source.spec)
        )
    start, end = (others.pop(0) if name is None else name for name in named)
    if named[1] is None:
        _check_guessed_end(source, end)
    if others:
        how, advice = (", without weights", weight_advice(others)) if weight is None else ("", "")
        source.run.summary.notes.append(
            f"Edges go between {start!r} and {end!r}{how}. Not used: {listed(others)}.{advice}"
        )
    return start, end


def _check_guessed_end(source: "Source", end: str) -> None:
    if holds_flags(source, end):
        raise InputError(
            f"The column {end!r} of {source.name} holds flags or counts, and no vertices.\nName the"
            ' ends with source= and target=, or for an adjacency matrix pass layout="matrix".'
        )
    if _WIDEST_EDGE < len(source.columns) > _WIDEST_EDGE * len(source.head([end])):
        raise InputError(
            f"{source.name} has {len(source.columns):,} columns, but hardly any rows.\n"
            "Give each edge a row. If it has one, name the ends with source= and target=."
        )


def sniff_neighbors(source: "Source", start: str, end: str) -> Joining | None:
    """How the cells of `end` hold lists of vertices, or None if each is one."""
    if source.type_of(end) in (pl.List, pl.Array):
        return Joining()
    if not source.spec or source.spec.dialect.has_attributes:
        return None
    starts = set(source.head([start]).to_series().drop_nulls())
    if starts and all(map(_OPEN_BRACKET.fullmatch, starts)):
        raise InputError(f"{source.name} holds printed tuples.\nSave its edges without brackets.")
    # A vertex may itself be called `Lee, Ann` or `(3, 4)`.
    if any(map(_LIST_MARK.search, starts)) and "item_separator" not in source.reading:
        return None
    lists = sniff_lists(source, end, start)
    if lists is None or lists.joining.has_brackets or "item_separator" in source.reading:
        return lists.joining if lists else None
    # A mark within names does not cut out those of other vertices.
    cells = source.head([end]).to_series().drop_nulls().str.split(lists.joining.separator)
    parts = {part.strip() for parts in cells.to_list() if len(parts) > 1 for part in parts}
    return lists.joining if len(parts & starts) > 1 else None


def refuse_edge_ids(source: "Source", start: str, end: str) -> None:
    """The first of two guessed ends may number the edges, if the next two hold one kind of id."""
    columns = list(source.columns)
    names = columns[columns.index(start) :][:3] if start in columns else []
    if len(names) < 3 or names[1] != end or any(source.type_of(x).is_nested() for x in names):
        return
    ids, one, other = (list(map(str, cells)) for cells in source.head(names))
    if not len(set(one)) < len(set(ids)) == len(ids) >= _MANY_EDGES or weight_advice(names[2:]):
        return
    are_shared = 2 * len({*one} & {*other}) >= len({*one, *other})
    if are_shared or (counts_up(ids) and _shapes(one) == _shapes(other)):
        raise InputError(
            f"The column {start!r} of {source.name} may number the edges.\nIf so, pass "
            f'source={end!r} and target={names[2]!r}. If it holds vertices, pass layout="edges".'
        )


def _shapes(cells: Iterable[str]) -> set[str]:
    return {re.sub(r"\d+", "0", cell) for cell in cells}


def weight_advice(columns: Sequence[str]) -> str:
    """What to pass if one of these unused columns is called like a weight."""
    name = next(filter(_WEIGHT_NAME.fullmatch, columns), None)
    return f' To use the weights, pass weight="{name}".' if name else ""


def names_ends(start: str, end: str) -> bool:
    """Whether two columns are called as the ends of edges are."""
    return bool(_START_NAME.fullmatch(start) and _END_NAME.fullmatch(end))


def _ends_by_name(source: "Source") -> list[str | None] | None:
    """The columns that are called as the ends of edges are, wherever they stand."""
    starts, ends = (
        list(filter(each.fullmatch, source.columns)) for each in (_START_NAME, _END_NAME)
    )
    if len(starts) != 1 or len(ends) != 1:
        return None
    firsts = source.columns[len(saved_index(source)) :][:2]
    if [starts[0].lower(), ends[0].lower()] == ["from", "to"] and not {*starts, *ends} & {*firsts}:
        # They may just as well say from when to when.
        raise InputError(
            f"{source.name} has the columns {listed(source.columns)}.\n"
            "Name the two ends of an edge with source= and target=."
        )
    return [*starts, *ends]


def with_header_settled(table: "Source", lines: Sequence[Row]) -> "Source":
    """A first row of words is usually a header in a table, but not among edges between names."""
    assert table.spec
    rows = table.spec.head
    ends, has_no_title = rows[0][:2], table.spec.title_lines == 0
    below = lines[1:] if lines[0][:2] == ends or has_no_title else rows[1:]
    cells = {cell for row in below if row != rows[0] for cell in row}
    numbered = _shapes(cell for cell in cells if not is_figure(cell))
    are_ids = not numbered.isdisjoint(_shapes([*ends, lines[0][0]]))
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


def repeats_a_source(edges: pl.DataFrame) -> bool:
    """Whether two of the first rows begin with one vertex, as no adjacency lists do."""
    return bool(edges["source"].head(_SAMPLE_ROWS).is_duplicated().any())


def are_lists(lines: Tables, *, is_table: bool) -> bool:
    """Whether lines, each a `source` and a list `target`, are adjacency lists rather than edges."""
    statistics = pl.concat(lines.map(_line_statistics).collect())
    lengths = statistics.group_by("length").agg(pl.sum("lines"))
    imbalance = sum(statistics["imbalance"].to_list()) % 2**64
    if statistics["is_unfit"].any() or lengths["length"].to_list() == [1]:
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


def _line_statistics(lines: pl.DataFrame) -> pl.DataFrame:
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
