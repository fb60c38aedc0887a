"""Detects the layout of baskets for which no column of items was named."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from orework.errors import InputError
from orework.io.columns import Joining, listed
from orework.io.parse.lists import PRINTED_LIST
from orework.io.sniff import basket_rows
from orework.io.sniff.footers import ends_with_totals
from orework.io.sniff.formats import FLAGS, MISSING
from orework.io.sniff.headers import Row, has_index, names_figures
from orework.io.sniff.indexes import saved_index
from orework.io.sniff.lists import sniff_lists
from orework.io.sniff.quoting import HIVE_SEPARATOR

if TYPE_CHECKING:
    from orework.io.read import Source

NAME_THE_COLUMNS = "For order lines, name the columns with basket= and item=."

_IF_ATTRIBUTES = 'If each column is an attribute, pass layout="attributes".'
_IF_LINES = (
    "If each line is a basket, pass header=False; "
    'or, to skip the first, layout="lines" and header=True.'
)
_IF_OTHER = f"For a column of lists, pass only item=. {_IF_ATTRIBUTES} {_IF_LINES}"
_MEASURES_OF_ITEMSETS = {"support", "freq"}
_SETS = {"itemsets", "items"}
_SAMPLED_CELLS = 200_000


class BasketLayout(NamedTuple):
    """Where the items of a basket stand.

    Attributes:
        source: The input, opened again if its layout has changed.
        layout: "lists" in one column, "lines" across the columns, "one-hot" or "attributes".
        columns: The columns that hold or name the items.
        basket: The column of the baskets' ids, if there is one.
        joining: How a cell of text holds its list.
    """

    source: "Source"
    layout: str
    columns: Sequence[str]
    basket: str | None = None
    joining: Joining = Joining()


def sniff_baskets(source: "Source", basket: str | None, leading_id: bool | None) -> BasketLayout:
    """The layout that the options and the first rows give. In doubt, an error names the options."""
    layout = source.reading.get("layout")
    if source.spec and layout in ("one-hot", "attributes"):
        is_open = not {"header", "names"} & source.reading.keys() and basket is None
        if is_open and layout == "one-hot" and basket_rows.may_name_items(source.spec.head[0]):
            source = source.reopen({"header": True})
    elif source.spec and basket is None:
        may_be_table = leading_id is None and (layout is None or source.reading.get("header"))
        if not (may_be_table and _is_plainly_table(table := as_table(source))):
            return _of_text(source, leading_id)
        source = table
    return _of_table(source, basket)


def as_table(source: "Source") -> "Source":
    """Text with `layout="lines"` as a table that has an item in each cell."""
    if not source.spec or source.spec.is_table:
        return source
    return replace(source.reopen({"layout": "table"}), reading=source.reading)


def _is_plainly_table(table: "Source") -> bool:
    """Whether text has a SQL client's rule under its header, or a filled index before its cells."""
    assert table.spec
    rows = table.spec.head
    has_labels = len({*map(len, rows)}) == 1 and all(row[0] for row in rows[1:])
    return "rule" in table.spec.left_out or (has_labels and bool(saved_index(table)))


def _of_table(source: "Source", basket: str | None) -> BasketLayout:
    layout = source.reading.get("layout")
    others = {basket, *saved_index(source)}
    types = {name: dtype for name, dtype in source.schema.items() if name not in others}
    names, lists = list(types), [name for name in types if types[name] in (pl.List, pl.Array)]
    if _MEASURES_OF_ITEMSETS & types.keys() and (lists or _SETS & types.keys()):
        raise InputError(
            f"{source.name} is a table of itemsets, with the columns {listed(names)}.\n"
            "Pass the baskets that they were mined from: one call finds the itemsets and the rules."
        )
    if len(lists) == 1:
        return BasketLayout(source, "lists", lists, basket)
    if len(names) == 1 and (found := sniff_lists(source, names[0], None)):
        return BasketLayout(source, "lists", names, basket, found.joining)
    if not names or any(
        dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration)
        for dtype in types.values()
    ):
        raise _unnamed_columns(source, names, [])
    if layout in (None, "one-hot") and ends_with_totals(names, partial(_first_rows, source, names)):
        source.run.summary.notes.append(
            f"The column {names.pop()!r} sums the others, and is no item."
        )
    if layout in ("one-hot", "attributes", "lines"):
        return BasketLayout(source, layout, names, basket)
    if all(dtype == pl.Boolean for dtype in types.values()):
        return BasketLayout(source, "one-hot", names, basket)
    rows = _first_rows(source, names)
    if basket_rows.are_numbered(names) and _are_padded_baskets(rows):
        return BasketLayout(source, "lines", names, basket)
    if basket_rows.are_counts(rows):
        return BasketLayout(source, "one-hot", names, basket)
    raise _unnamed_columns(source, names, rows)


def _of_text(table: "Source", leading_id: bool | None) -> BasketLayout:
    """Basket lines, unless the text is plainly a table."""
    assert table.spec
    layout, header, rows = table.reading.get("layout"), table.reading.get("header"), table.spec.head
    if layout != "lines" and not leading_id:
        if (
            "names" not in table.reading
            and header is not False
            and basket_rows.is_one_hot(rows, table.spec.has_header)
        ):
            return _of_table(table.reopen({"header": True}), None)
        if _has_numbered_columns(table) and layout is None:
            lines = table.reopen({"layout": "lines", "header": True})
            return BasketLayout(lines, "lists", ["cells"])
    are_itemsets = _MEASURES_OF_ITEMSETS & {*rows[0]} and _SETS & {*rows[0]}
    is_table = layout is None and (header or are_itemsets)
    if layout == "table" or "names" in table.reading or (is_table and header is not False):
        return _of_table(table, None)
    lines = table.reopen({"layout": "lines"})
    assert lines.spec
    body = lines.spec.head[lines.spec.has_header :]
    are_printed = all(re.match(PRINTED_LIST, " ".join(row)) for row in body)
    is_unsplit = lines.spec.separator == " " and (layout is None or header)
    is_one_column = is_unsplit and (spec := as_table(table).spec) and len(spec.columns) == 1
    if not leading_id and (are_printed or is_one_column):
        # A spreadsheet with a basket in each cell of one column saves each line in quotes.
        column = table.reopen(
            {"layout": "table", "separator": HIVE_SEPARATOR, "header": bool(header)}
        )
        found = sniff_lists(column, column.columns[0], None)
        if found and found.joining.separator != " ":
            if layout is None and are_printed and basket_rows.are_order_lines(body):
                raise InputError(
                    f"{table.name} seems to hold order lines, printed as tuples.\n"
                    'Save them as CSV. If each line is a basket, pass layout="lines".'
                )
            _refuse_title(lines)
            return BasketLayout(column, "lists", column.columns[:1], None, found.joining)
    _refuse_doubtful(table, lines, leading_id)
    return BasketLayout(
        lines, "lists", ["rest" if leading_id else "cells"], "first" if leading_id else None
    )


def _has_numbered_columns(table: "Source") -> bool:
    """Whether pandas saved padded baskets, under a header that numbers the columns."""
    assert table.spec
    first, *body = table.spec.head
    if table.reading.get("header") is False or {*map(len, body)} != {len(first)}:
        return False
    is_proven = table.spec.has_header or any(
        cell.lower() in ("", *MISSING) for row in body for cell in row
    )
    return (
        first[0] == "0"
        and basket_rows.are_numbered(first)
        and is_proven
        and _are_padded_baskets(body)
    )


def _are_padded_baskets(rows: Sequence[Row]) -> bool:
    are_flags = all(cell.lower() in FLAGS for row in rows for cell in row if cell)
    has_gaps = any(any(row[row.index("") :]) for row in rows if "" in row)
    has_zeros = any(row.count("0") > 1 for row in rows)
    is_table = basket_rows.repeat_values(rows) or basket_rows.are_order_lines(rows)
    return not (are_flags or has_gaps or has_zeros or is_table)


def _refuse_doubtful(table: "Source", lines: "Source", leading_id: bool | None) -> None:
    """Refuse text that may be something other than basket lines, until an option says."""
    assert table.spec
    assert lines.spec
    head, body = table.spec.head, lines.spec.head[lines.spec.has_header :]
    is_table = basket_rows.are_order_lines(head) or basket_rows.repeat_values(head)
    is_table &= leading_id is None and "layout" not in table.reading
    has_header = basket_rows.starts_with_header(head) or has_index(head)
    has_header |= is_table and table.spec.has_header and names_figures(head)
    if has_header and "header" not in table.reading:
        raise InputError(
            f"{table.name} looks like a table with the header {listed(head[0])}.\n"
            f"{NAME_THE_COLUMNS} {_advice(head[0], head[1:]) or _IF_OTHER}"
        )
    _refuse_title(lines)
    has_ids = basket_rows.counts_lines(body) or (not is_table and basket_rows.start_with_ids(body))
    if leading_id is None and has_ids:
        raise InputError(
            f"The first column of {lines.name} counts the lines, or names them.\n"
            "Pass leading_id=True if it is the basket's id, or leading_id=False if it is an item."
        )
    if is_table and not has_header:
        raise InputError(
            f"{table.name} looks like a table without a header: {listed(head[0])}.\n"
            'For order lines, name the columns by their place, as in basket="column_1" and '
            f'item="column_2". {_advice([], head) or _IF_ATTRIBUTES} '
            'If each line is a basket, pass layout="lines".'
        )


def _refuse_title(lines: "Source") -> None:
    assert lines.spec
    rows = lines.spec.head
    if "header" not in lines.reading and basket_rows.starts_with_title(
        rows, lines.spec.is_first_apart
    ):
        title = listed(list(filter(None, rows[0])))
        raise InputError(f"{lines.name} seems to begin with the title {title}.\n{_IF_LINES}")


def _advice(names: Sequence[str], rows: Sequence[Row]) -> str:
    """The option for a table that has a basket in each row, if its cells show which."""
    if not rows or len({*map(len, rows)}) > 1:
        return ""
    has_ids = len({row[0] for row in rows}) == len(rows)
    if basket_rows.look_like_counts([row[has_ids:] for row in rows]):
        first = names[0] if names and names[0] else "column_1"
        ids = f" and basket={first!r}" * has_ids
        return f'If it has a column of counts for each item, pass layout="one-hot"{ids}.'
    return _IF_ATTRIBUTES * basket_rows.repeat_values(rows)


def _first_rows(source: "Source", names: Sequence[str]) -> list[Row]:
    head = source.head(names).head(max(_SAMPLED_CELLS // len(names), 20))
    cells = (each.fill_nan(None) if each.dtype.is_float() else each for each in head)
    texts = (each.cast(pl.String).str.strip_suffix(".0").fill_null("").to_list() for each in cells)
    return [list(row) for row in zip(*texts, strict=True)]


def _unnamed_columns(source: "Source", names: Sequence[str], rows: Sequence[Row]) -> InputError:
    header = " and header=True" * bool(source.spec and source.spec.has_header)
    advice = _advice(names, rows) or (
        f'{_IF_ATTRIBUTES} With a column of counts for each item, pass layout="one-hot". '
        f'With an item in each cell, pass layout="lines"{header}.'
    )
    return InputError(
        f"{source.name} is a table with the columns {listed(source.columns)}.\n"
        f"{NAME_THE_COLUMNS} For one basket a row, name the list column with item=. "
        f"{advice}"
    )
