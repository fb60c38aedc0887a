"""Reads `labels=`: a table of the items' names and categories, or a mapping of ids to names."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import polars as pl

from orework.checks import is_single
from orework.engine.run import Run
from orework.errors import InputError
from orework.io.read import Column, Data, Role, clean_ids, open_source
from orework.orders.catalogue import Catalogue
from orework.tables import steps
from orework.tables.ids import UNKNOWN

Labels: TypeAlias = "Data | Mapping[str, str] | Mapping[int, str]"


def with_labels(
    catalogue: Catalogue,
    labels: Labels,
    item: str | None,
    label: str | None,
    run: Run,
    reading: Mapping[str, Any],
) -> Catalogue:
    """The same items, with the names and the other columns of a table of labels.

    Args:
        catalogue: The items.
        labels: The table or mapping.
        item: The name of the ids' column in the data. A table without it has its ids first.
        label: The table's column of names. By default the first that holds no ids.
        run: The run, which must not write over the table.
        reading: The options of the data. Those for text and ids hold for the table too.
    """
    ids, names, attributes = _read(labels, item, label, run, reading)
    vocabulary = catalogue.vocabulary
    if (vocabulary.encode(ids) == UNKNOWN).all():
        raise InputError(
            f"labels= has none of the items, such as {vocabulary.ids[0]!r}.\n"
            "Put their ids in its first column, or in one named as in the data."
        )
    counts = pl.DataFrame({"item": ids, "label": names}).with_columns(lines=1)
    rows = pl.DataFrame({"code": vocabulary.encode(ids)}).with_row_index("row")
    codes = pl.select(code=pl.int_range(len(vocabulary), dtype=pl.UInt32))
    first = codes.join(rows.unique("code", keep="first"), "code", "left", maintain_order="left")
    aligned = {name: cells.gather(first["row"]) for name, cells in attributes.items()}
    return replace(catalogue.labelled(vocabulary, counts), attributes=aligned)


def _read(
    labels: Labels, item: str | None, label: str | None, run: Run, reading: Mapping[str, Any]
) -> tuple[pl.Series, pl.Series, dict[str, pl.Series]]:
    """The ids, their names, and each column that does not hold the ids."""
    if isinstance(labels, Mapping) and all(map(is_single, labels.values())):
        ids = clean_ids(labels, ignore_case=bool(reading.get("ignore_case")))
        return ids, pl.Series(list(labels.values()), dtype=pl.String, strict=False), {}
    shared = {option: reading.get(option) for option in ("encoding", "ignore_case")}
    source = open_source(labels, Run(run.engine, inputs=run.inputs), shared)
    is_named = str(item).casefold() in map(str.casefold, source.columns)
    key = source.resolve(item) if is_named else source.columns[0]
    if not (others := [name for name in source.columns if name != key]):
        raise InputError(f"{source.name} has only the column {key!r}.\nLabels need a second one.")
    label = source.resolve(label or others[0])
    flat = [name for name in others if not source.schema[name].is_nested()]
    wanted = {"item": Column(key, Role.ID), "label": Column(label, Role.TEXT)}
    wanted |= {str(place): Column(name, Role.TEXT) for place, name in enumerate(flat)}
    table = steps.concat(source.read(wanted).collect())
    return table["item"], table["label"], {name: table[str(n)] for n, name in enumerate(flat)}
