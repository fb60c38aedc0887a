"""Reads baskets in each of the forms that they come in."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework import checks
from orework.engine import Blocks
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.columns import listed
from orework.io.parse.cleaning import cut_into_lists
from orework.io.read import Column, Data, Role, Source, clean_ids, open_source
from orework.io.sniff import baskets as sniff
from orework.io.sniff.formats import FLAGS
from orework.orders.dataset import Orders
from orework.orders.encoding import encode_orders
from orework.orders.params import OrderParams

_NAME_THE_COLUMNS = "For order lines, name the columns with basket= and item=."
_ONE_HOT_CELLS = 1 << 24


def read_baskets(
    data: Data,
    run: Run,
    columns: OrderParams,
    *,
    keep: Sequence[str] = (),
    leading_id: bool | None = None,
    reading: Mapping[str, Any],
) -> Orders | Blocks[pl.DataFrame]:
    """Read order lines, a list column, a one-hot table, basket lines or a list of lists.

    Returns:
        Order lines as `Orders`, with the other columns in `keep`. Every other form as blocks with
        one row a basket: `items`, a list of ids that may be empty or hold repeats, and `basket` if
        rows have an id.
    """
    keys, item = checks.as_list(columns.basket), columns.item
    if (keys or item is not None) and (leading_id or reading.get("layout") == "lines"):
        option = "leading_id=True" if leading_id else 'layout="lines"'
        raise ParameterError(
            f"{option} is for basket lines, which have no columns.\nLeave out basket= and item=."
        )
    source, basket = open_source(data, run, reading), keys[0] if keys else None
    only_for_lines = [name for name in columns.present() if name not in ("basket", "item")]
    only_for_lines += ["by"] * bool(keep)
    if item is not None and (keys or columns.customer is not None):
        if basket is not None and source.resolve(basket) == source.resolve(item):
            raise ParameterError(f"basket= and item= both name the column {item!r}.")
        if not _holds_lists(source, item) and (
            only_for_lines or len(keys) > 1 or not _divider(source, basket, item)
        ):
            return encode_orders(source, columns, keep)
    if only_for_lines or len(keys) > 1:
        option = f"{only_for_lines[0]}=" if only_for_lines else "A basket= of several columns"
        raise ParameterError(f"{option} is for order lines.\n{_NAME_THE_COLUMNS}")
    if item is not None:
        return _lists(source, basket, item)
    if source.spec and basket is None:
        return _unnamed_text(source, leading_id)
    if leading_id:
        raise ParameterError("leading_id=True is for basket lines.\nName the ids with basket=.")
    return _unnamed_table(source, basket)


def _lists(source: Source, basket: str | None, item: str) -> Blocks[pl.DataFrame]:
    advice = "If each row is one item of a basket, name the baskets' column with basket=."
    if divider := _divider(source, basket, item):
        source.run.summary.notes.append(
            f"The cells of {item!r} are split into items at {divider!r}."
        )
    items = Column(item, Role.IDS, "" if basket else advice, divider)
    return source.read(_id(basket) | {"items": items})


def _unnamed_table(source: Source, basket: str | None) -> Blocks[pl.DataFrame]:
    """A table whose items are its only list column, or else the names of its columns."""
    taken = None if basket is None else source.resolve(basket)
    types = {name: dtype for name, dtype in source.schema.items() if name != taken}
    lists = [name for name, dtype in types.items() if dtype in (pl.List, pl.Array)]
    if len(lists) == 1:
        return _lists(source, basket, lists[0])
    if (layout := source.spec) and layout.has_header and not layout.head[0][0]:
        types.pop("column_1", None)  # The index that pandas and R save.
    if lists or not types:
        raise _unnamed_columns(source)
    advice = f"With no item=, a table is one-hot. {_NAME_THE_COLUMNS}"
    flags = {str(place): Column(name, Role.FLAG, advice) for place, name in enumerate(types)}
    items = clean_ids(types, ignore_case=bool(source.reading.get("ignore_case")))
    return source.read(_id(basket) | flags).map(partial(_marked_items, items=items)).persist()


def _unnamed_text(table: Source, leading_id: bool | None) -> Blocks[pl.DataFrame]:
    """Text for which no columns were named: basket lines, unless it is plainly a table."""
    assert table.spec
    layout, header = table.reading.get("layout"), table.reading.get("header")
    if layout != "lines" and not leading_id and sniff.is_one_hot(table.spec.head):
        if table.reading.get("names"):
            return _unnamed_table(table, None)
        if header is False or set(table.spec.head[0]) <= FLAGS.keys():
            raise InputError(
                f"{table.name} looks like a one-hot table without a header.\n"
                'Name its items with names=, or pass layout="lines".'
            )
        return _unnamed_table(table.reopen({"header": True}), None)
    if layout == "table" or table.reading.get("names") or (header and layout is None):
        raise _unnamed_columns(table)
    lines = table.reopen({"layout": "lines"})
    assert lines.spec
    _refuse_doubtful(table, lines, leading_id)
    if len(table.columns) == 1 and lines.spec.separator == " " and not (leading_id or layout):
        # A spreadsheet with a basket in each cell of one column saves each line in quotes.
        column = table.reopen({"header": False})
        if _divider(column, None, "column_1"):
            return _lists(column, None, "column_1")
    return _lists(lines, "first", "rest") if leading_id else _lists(lines, None, "cells")


def _refuse_doubtful(table: Source, lines: Source, leading_id: bool | None) -> None:
    """Refuse text that may be something other than basket lines, until an option says."""
    assert table.spec
    assert lines.spec
    head, body = table.spec.head, lines.spec.head[lines.spec.has_header :]
    has_header, is_open = sniff.starts_with_header(head), "header" not in table.reading
    skip = (
        "If each line is a basket, pass header=False; "
        'or, to skip the first, layout="lines" and header=True.'
    )
    if has_header and is_open:
        raise InputError(
            f"{table.name} looks like a table with the header {listed(head[0])}.\n"
            f"{_NAME_THE_COLUMNS} {skip}"
        )
    if is_open and sniff.starts_with_title(body, lines.spec.is_first_apart):
        title = listed(list(filter(None, body[0])))
        raise InputError(f"{table.name} seems to begin with the title {title}.\n{skip}")
    if leading_id is None and sniff.counts_lines(body):
        raise InputError(
            f"The first column of {lines.name} counts the lines.\n"
            "Pass leading_id=True if it is the basket's id, or leading_id=False if it is an item."
        )
    is_settled = has_header or leading_id is not None or "layout" in table.reading
    if not is_settled and sniff.are_order_lines(head):
        raise InputError(
            f"{table.name} looks like a table without a header: {listed(head[0])}."
            '\nFor order lines, name the columns by their place, as in basket="column_1" and '
            'item="column_2". If each line is a basket, pass layout="lines".'
        )


def _id(basket: str | None) -> dict[str, Column]:
    return {} if basket is None else {"basket": Column(basket, Role.ID)}


def _holds_lists(source: Source, item: str) -> bool:
    name = source.resolve(item)
    if (cells := _head_cells(source, name)) is None:
        return source.schema[name] in (pl.List, pl.Array)
    return bool(cells) and all(cell[0] + cell[-1] == "[]" for cell in cells)


def _divider(source: Source, basket: str | None, item: str) -> str:
    """What stands between items, if each basket has one row and one cell such as `tea,jam`."""
    if not (cells := _head_cells(source, source.resolve(item))) or _holds_lists(source, item):
        return ""
    ids = [] if basket is None else _head_cells(source, source.resolve(basket))
    return sniff.divider_of(cells) if ids is not None and len(set(ids)) == len(ids) else ""


def _head_cells(source: Source, name: str) -> list[str] | None:
    """The first filled cells of a column of delimited text. None for any other column."""
    if not (layout := source.spec) or name not in layout.columns:
        return None
    place = layout.columns.index(name)
    return [row[place] for row in layout.head[layout.has_header :] if any(row[place : place + 1])]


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


def _unnamed_columns(source: Source) -> InputError:
    return InputError(
        f"{source.name} is a table with the columns {listed(source.columns)}.\n"
        f"{_NAME_THE_COLUMNS} For one basket a row, name the list column with item=."
    )
