"""Reads baskets in each of the forms that they come in."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework import checks
from orework.baskets.dataset.checks import refuse_rows_of_flags
from orework.engine import Blocks
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.columns import Joining, cells_of, listed
from orework.io.parse.cleaning import cut_into_lists, without_values
from orework.io.read import Column, Data, Role, Source, clean_ids, matrices, open_source
from orework.io.read.frames import Frame
from orework.io.sniff.baskets import NAME_THE_COLUMNS, BasketLayout, as_table, sniff_baskets
from orework.io.sniff.lists import doubtful_lists, find_padding, may_be_padded, sniff_lists
from orework.orders.dataset import Orders
from orework.orders.encoding import encode_orders
from orework.orders.params import OrderParams
from orework.tables import steps
from orework.tables.steps import Tables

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
    """Read order lines, a list column, basket lines, a matrix, or a table with a basket a row.

    Returns:
        Order lines as `Orders`, with the other columns in `keep`. Every other form as blocks with
        one row a basket: `items`, a list of ids that may be empty or hold repeats, and `basket` if
        rows have an id.
    """
    keys, item, layout = checks.as_list(columns.basket), columns.item, reading.get("layout")
    _check_options(bool(keys), item is not None, leading_id, layout)
    source = open_source(
        matrices.as_baskets(data) if matrices.is_sparse(data) else data, run, reading
    )
    if keys and source.spec and layout == "lines":
        source = as_table(source)
        if source.spec and len({*map(len, source.spec.head)}) > 1:
            raise ParameterError("Basket lines have no columns.\nFor ids, pass leading_id=True.")
    basket = source.resolve(keys[0]) if keys else None
    only_for_lines = [f"{name}=" for name in columns.present() if name not in ("basket", "item")]
    only_for_lines += ["by="] * bool(keep) + ["A basket= of several columns"] * (len(keys) > 1)
    lists = None
    if item is not None:
        if basket == (item := source.resolve(item)):
            raise ParameterError(f"basket= and item= both name the column {item!r}.")
        lists = sniff_lists(source, item, basket, may_be_joined=not only_for_lines)
        if lists is None and (keys or columns.customer is not None):
            orders = encode_orders(source, columns, keep)
            run.summary.reading |= {"item_separator": ""} if source.spec else {}
            return orders
    if only_for_lines:
        raise ParameterError(f"{only_for_lines[0]} is for order lines.\n{NAME_THE_COLUMNS}")
    if item is not None:
        spec = BasketLayout(source, "lists", [item], basket, lists.joining if lists else Joining())
        tables = _read_lists(spec)
        if basket and lists and lists.needs_distinct_ids and _repeat_an_id(tables, run):
            raise doubtful_lists(source.name, item, lists.joining.separator)
        return tables
    if leading_id and not source.spec:
        raise ParameterError("leading_id=True is for basket lines.\nName the ids with basket=.")
    spec = sniff_baskets(source, basket, leading_id)
    if spec.layout == "one-hot" and not basket and _is_matrix(data):
        matrix = open_source(matrices.as_baskets(data), run, reading)
        return matrix.read({"items": Column("items", Role.IDS)})
    return _read_lists(spec) if spec.layout == "lists" else _read_table(spec)


def _check_options(
    has_basket: bool, has_item: bool, leading_id: bool | None, layout: object
) -> None:
    if (has_item and layout in ("lines", "one-hot", "attributes")) or (
        (has_item or has_basket) and leading_id
    ):
        option = "leading_id=True" if leading_id else f'layout="{layout}"'
        unwanted = "basket= and item=" if leading_id else "item="
        raise ParameterError(f"{option} is for basket lines or rows.\nLeave out {unwanted}.")


def _is_matrix(data: object) -> bool:
    return isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf"


def _read_lists(spec: BasketLayout) -> Tables:
    """Baskets that are the lists of one column."""
    source, [name], summary = spec.source, spec.columns, spec.source.run.summary
    advice = "If each row is one item of a basket, name the baskets' column with basket=."
    advice += " If a cell holds several, say what divides them with item_separator=."
    items = Column(name, Role.IDS, "" if spec.basket else advice, spec.joining)
    tables = source.read(_id(spec.basket) | {"items": items})
    if source.spec and not source.spec.is_table:
        summary.reading["leading_id"] = name == "rest"
        if not may_be_padded(source.spec.head[source.spec.has_header :]):
            return tables
    elif source.type_of(name) not in (pl.List, pl.Array):
        summary.reading["item_separator"] = spec.joining.separator
    elif isinstance(source.origin, Frame):
        refuse_rows_of_flags(cells_of(source.head([name]), name), source.name)
    else:
        return tables
    return _without_padding(tables, source)


def _read_table(spec: BasketLayout) -> Tables:
    """Baskets that are the rows of a table."""
    source, names = spec.source, spec.columns
    role = {"one-hot": Role.COUNT, "lines": Role.ID, "attributes": Role.TEXT}[spec.layout]
    advice = "If the column holds the baskets' ids, name it with basket=." * (role is Role.COUNT)
    cells = {
        str(at): Column(name, role, advice, may_be_blank=True) for at, name in enumerate(names)
    }
    tables = source.read(_id(spec.basket) | cells)
    source.run.summary.reading["layout"] = spec.layout
    ignore_case = bool(source.reading.get("ignore_case"))
    if spec.layout == "one-hot":
        items = clean_ids(names, ignore_case=ignore_case)
        return tables.map(partial(_marked_items, items=items)).persist()
    if spec.layout == "lines":
        lines = tables.map(partial(_in_lists, [pl.col(key) for key in cells]))
        return _without_padding(lines.persist(), source)
    values = [f"{name}=" + pl.col(key) for key, name in zip(cells, names, strict=True)]
    values = [each.str.to_lowercase() for each in values] if ignore_case else values
    return tables.map(partial(_in_lists, values)).persist()


def _in_lists(values: Sequence[pl.Expr], block: pl.DataFrame) -> pl.DataFrame:
    items = pl.concat_list(values).list.drop_nulls()
    return block.select(*["basket"] * ("basket" in block), items=items)


def _without_padding(tables: Tables, source: Source) -> Tables:
    if "null_values" in source.reading:
        return tables
    if not (padding := find_padding(tables.map(lambda table: table["items"]))):
        return tables
    summary = source.run.summary
    summary.notes.append(f"{listed(padding)} fills up the shorter baskets, and is no item.")
    summary.reading["null_values"] = [*summary.reading.get("null_values", ()), *padding]
    return tables.map(
        lambda table: table.with_columns(items=without_values(table["items"], padding))
    ).persist()


def _repeat_an_id(tables: Tables, run: Run) -> bool:
    ids = tables.map(lambda table: table.select("basket"))
    together = steps.shuffle(ids, ["basket"], run.engine.shard_count(0))
    return together.map(lambda table: table.n_unique() < len(table)).reduce(any)


def _id(basket: str | None) -> dict[str, Column]:
    return {} if basket is None else {"basket": Column(basket, Role.ID)}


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
