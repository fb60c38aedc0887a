"""Reads baskets in each of the forms that they come in."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework.engine import Blocks
from orework.errors import InputError, ParameterError
from orework.tables.run import Run
from orework.tables.sources import Column, Data, Role, Source, clean_ids, open_source
from orework.tables.sources.cleaning import cut_into_lists
from orework.tables.sources.columns import listed
from orework.tables.sources.layout import Row, is_figure, names_figures
from orework.tables.sources.spellings import FLAGS

_NAME_THE_COLUMNS = "For order lines, name the columns with basket= and item=."
# Fewer rows than these can look like a count of lines, or like a table, by chance.
_LEAST_COUNTED_ROWS = 3
_LEAST_TABLE_ROWS = 20
_ONE_HOT_CELLS = 1 << 24


def read_baskets(
    data: Data,
    run: Run,
    *,
    basket: str | None = None,
    item: str | None = None,
    label: str | None = None,
    quantity: str | None = None,
    leading_id: bool | None = None,
    reading: Mapping[str, Any],
) -> Blocks[pl.DataFrame]:
    """Read order lines, a list column, a one-hot table, basket lines or a list of lists.

    Returns:
        Blocks in one of two shapes. Order lines have `basket` and `item`, and `label` if it was
        asked for; returns and blank ids are left out. Every other form has one row a basket:
        `items`, a list of ids that may be empty or hold repeats, and `basket` if rows have an id.
    """
    has_names = basket is not None or item is not None
    if has_names and (leading_id or reading.get("layout") == "lines"):
        option = "leading_id=True" if leading_id else 'layout="lines"'
        raise ParameterError(
            f"{option} is for basket lines, which have no columns.\nLeave out basket= and item=."
        )
    source = open_source(data, run, reading)
    if basket is not None and item is not None:
        if source.resolve(basket) == source.resolve(item):
            raise ParameterError(f"basket= and item= both name the column {item!r}.")
        if not _holds_lists(source, item):
            return _order_lines(source, basket, item, label, quantity)
    if label is not None or quantity is not None:
        option = "label" if label is not None else "quantity"
        raise ParameterError(f"{option}= is for order lines.\n{_NAME_THE_COLUMNS}")
    if item is not None:
        return _lists(source, basket, item)
    if source.layout and basket is None:
        return _unnamed_text(source, leading_id)
    if leading_id:
        raise ParameterError("leading_id=True is for basket lines.\nName the ids with basket=.")
    return _unnamed_table(source, basket)


def _order_lines(
    source: Source, basket: str, item: str, label: str | None, quantity: str | None
) -> Blocks[pl.DataFrame]:
    columns = {"basket": Column(basket, Role.ID), "item": Column(item, Role.ID)}
    if label is not None:
        columns["label"] = Column(label, Role.TEXT)
    if quantity is None:
        return source.read(columns)
    columns["quantity"] = Column(quantity, Role.NUMBER)
    lines = source.read(columns, leave_out={"returns": pl.col("quantity") <= 0})
    return lines.map(lambda block: block.drop("quantity"))


def _lists(source: Source, basket: str | None, item: str) -> Blocks[pl.DataFrame]:
    advice = "If each row is one item of a basket, name the baskets' column with basket=."
    return source.read(_id(basket) | {"items": Column(item, Role.IDS, "" if basket else advice)})


def _unnamed_table(source: Source, basket: str | None) -> Blocks[pl.DataFrame]:
    """A table whose items are its only list column, or else the names of its columns."""
    taken = None if basket is None else source.resolve(basket)
    types = {name: dtype for name, dtype in source.schema.items() if name != taken}
    lists = [name for name, dtype in types.items() if dtype in (pl.List, pl.Array)]
    if len(lists) == 1:
        return _lists(source, basket, lists[0])
    if (layout := source.layout) and layout.has_header and not layout.head[0][0]:
        types.pop("column_1", None)  # The index that pandas and R save.
    if lists or not types:
        raise _unnamed_columns(source)
    advice = f"With no item=, a table is one-hot. {_NAME_THE_COLUMNS}"
    flags = {str(place): Column(name, Role.FLAG, advice) for place, name in enumerate(types)}
    items = clean_ids(types, ignore_case=bool(source.reading.get("ignore_case")))
    return source.read(_id(basket) | flags).map(partial(_marked_items, items=items)).persist()


def _unnamed_text(table: Source, leading_id: bool | None) -> Blocks[pl.DataFrame]:
    """Text for which no columns were named: basket lines, unless it is plainly a table."""
    assert table.layout
    layout, header = table.reading.get("layout"), table.reading.get("header")
    if layout != "lines" and not leading_id and _is_one_hot(table.layout.head):
        if table.reading.get("names"):
            return _unnamed_table(table, None)
        if header is False or set(table.layout.head[0]) <= FLAGS.keys():
            raise InputError(
                f"{table.name} looks like a one-hot table without a header.\n"
                'Name its items with names=, or pass layout="lines".'
            )
        return _unnamed_table(table.reopen({"header": True}), None)
    if layout == "table" or table.reading.get("names") or (header and layout is None):
        raise _unnamed_columns(table)
    lines = table.reopen({"layout": "lines"})
    assert lines.layout
    if header is None and _starts_with_header(table.layout.head):
        raise InputError(
            f"{table.name} looks like a table with the header {listed(table.layout.head[0])}.\n"
            f"{_NAME_THE_COLUMNS} If each line is a basket, pass header=False; "
            'or, to skip the first, layout="lines" and header=True.'
        )
    if leading_id is None and _counts_lines(lines.layout.head[lines.layout.has_header :]):
        raise InputError(
            f"The first column of {lines.name} counts the lines.\n"
            "Pass leading_id=True if it is the basket's id, or leading_id=False if it is an item."
        )
    return _lists(lines, "first", "rest") if leading_id else _lists(lines, None, "cells")


def _id(basket: str | None) -> dict[str, Column]:
    return {} if basket is None else {"basket": Column(basket, Role.ID)}


def _holds_lists(source: Source, item: str) -> bool:
    name = source.resolve(item)
    if not (layout := source.layout) or name not in layout.columns:
        return source.schema[name] in (pl.List, pl.Array)
    place = layout.columns.index(name)
    cells = [row[place] for row in layout.head[layout.has_header :] if any(row[place : place + 1])]
    return bool(cells) and all(cell[0] + cell[-1] == "[]" for cell in cells)


def _marked_items(block: pl.DataFrame, items: pl.Series) -> pl.DataFrame:
    """The baskets of a one-hot table whose flags are in the order of `items`."""
    flags = block.drop("basket", strict=False).fill_null(False)
    lists = [pl.Series(dtype=pl.List(pl.String))]
    for rows in flags.iter_slices(_ONE_HOT_CELLS // flags.width + 1):
        marks = rows.to_numpy(order="c")
        marked = items.gather(np.flatnonzero(marks) % flags.width)
        lists.append(cut_into_lists(marked, pl.Series(np.count_nonzero(marks, axis=1))))
    ids = {"basket": block["basket"]} if "basket" in block else {}
    return pl.DataFrame(ids | {"items": pl.concat(lists)})


def _is_one_hot(rows: Sequence[Row]) -> bool:
    """Whether the rows below the first are all as wide as it is, and hold only flags."""
    first, *body = rows
    has_index = not first[0]
    cells = {cell.lower() for row in body for cell in row[has_index:]} - {""}
    if not cells or not cells <= FLAGS.keys() or any(len(row) != len(first) for row in body):
        return False
    # `0 1` and `f t` can be baskets. Rows of three flags cannot, for they name an item twice.
    has_repeats = len(first) - has_index > 2 and len(body) > 1 and len(cells) <= 2
    has_names = len(first) > 1 and not any(is_figure(cell) or cell in FLAGS for cell in first)
    return has_repeats or (has_names and cells <= {"0", "1", "true", "false"})


def _starts_with_header(rows: Sequence[Row]) -> bool:
    """Whether the first row is words that never recur, above rows that fit under them."""
    first, *body = rows
    names = set(first) - {""}
    body = [row for row in body if row != first]
    if len(names) < 2 or any(map(is_figure, names)) or any(names & set(row) for row in body):
        return False
    if sum(any(row[len(first) :]) for row in body) > len(body) / 4:
        return False
    if len(body) >= _LEAST_TABLE_ROWS:
        return True
    if any(len(row) != len(first) for row in body):
        return False
    # In a table values repeat down a column, and stay in it. In baskets they wander.
    columns = [set(column) for column in zip(*body, strict=True)]
    distinct = sum(map(len, columns))
    stay = len(body) > 2 and len(set().union(*columns)) == distinct < len(body) * len(first)
    return stay or names_figures(rows)


def _counts_lines(rows: Sequence[Row]) -> bool:
    firsts = [row[0] for row in rows]
    return len(rows) >= _LEAST_COUNTED_ROWS and any(
        firsts == [str(start + index) for index in range(len(rows))] for start in (0, 1)
    )


def _unnamed_columns(source: Source) -> InputError:
    return InputError(
        f"{source.name} is a table with the columns {listed(source.columns)}.\n"
        f"{_NAME_THE_COLUMNS} For one basket a row, name the list column with item=."
    )
