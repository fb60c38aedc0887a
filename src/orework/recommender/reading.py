"""Reads rows of users and items, and the labels of items."""

import re
from collections.abc import Iterable, Mapping, Sized
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeAlias

import polars as pl

from orework.checks import is_single
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.columns import listed
from orework.io.read import Column, Data, Role, Source, clean_ids, open_source
from orework.tables import steps
from orework.tables.steps import Tables

Labels: TypeAlias = "Data | Mapping[Any, str]"
History: TypeAlias = "Data | Iterable[Any] | Mapping[Any, float]"

_ROLES = {
    "user": Role.ID,
    "item": Role.ID,
    "rating": Role.NUMBER,
    "time": Role.TIME,
    "quantity": Role.NUMBER,
    "label": Role.TEXT,
}
_USUAL_NAMES = {
    "user": re.compile(r"(user|customer)[ _]?(id)?", re.IGNORECASE),
    "item": re.compile(r"(item|product|movie)[ _]?(id)?", re.IGNORECASE),
    "rating": re.compile(r"rating", re.IGNORECASE),
}


@dataclass(frozen=True)
class Columns:
    """The name of the column that plays each part, if any does."""

    user: str | None = None
    item: str | None = None
    rating: str | None = None
    time: str | None = None
    quantity: str | None = None
    label: str | None = None

    @property
    def named(self) -> dict[str, str]:
        return {part: name for part, name in asdict(self).items() if name is not None}

    def in_source(self, source: Source) -> "Columns":
        """These columns. If neither user nor item is named, the source's usual ones are added."""
        columns = self
        if self.user is None and self.item is None:
            columns = Columns(**_unnamed(source, self) | self.named)
            source.run.summary.settings |= columns.named
        if columns.user is None or columns.item is None:
            raise _name_them(source, "user= and item=")
        return columns

    def again_in(self, source: Source, given: "Columns") -> "Columns":
        """The columns of more rows: those given, and else these or the usual ones if present."""
        present = {}
        for part, name in replace(self, label=None).named.items():
            if any(name.casefold() == column.casefold() for column in source.columns):
                present[part] = name
        unnamed = _unnamed(source, Columns(**present | given.named))
        usual = {part: name for part, name in unnamed.items() if part in self.named}
        columns = Columns(**usual | present | given.named)
        source.run.summary.settings |= columns.named
        if columns.item is None:
            raise _name_them(source, "user= and item=")
        is_left_over = columns.user is not None and len(source.columns) > len(columns.named)
        if self.rating is not None and columns.rating is None and is_left_over:
            # One of the others may be the rating, and a dislike must not count as a like.
            raise _name_them(
                source, "rating=", "If every row is a like, pass only users and items."
            )
        return columns


def read_lines(source: Source, columns: Columns) -> Tables:
    """Blocks with `item`, and those of `user`, `rating`, `time` and `label` that are named."""
    named = {part: source.resolve(name) for part, name in columns.named.items()}
    if named.get("user") == named["item"]:
        raise ParameterError(f"user= and item= both name the column {columns.item!r}.")
    leave_out = {}
    if "quantity" in named:
        leave_out["returns"] = pl.col("quantity") <= 0
    if "rating" in named:
        leave_out[f"blank {named['rating']}"] = pl.col("rating").is_null()
    wanted = {part: Column(name, _ROLES[part]) for part, name in named.items()}
    lines = source.read(wanted, leave_out)
    if "user" in named:
        source.note_odd_ids(lines, "user", "users")
    return lines.map(lambda table: table.drop("quantity", strict=False))


def read_history(
    history: History, fitted: Columns, given: Columns, run: Run, reading: Mapping[str, Any]
) -> Tables:
    """Like `read_lines`, for new users. The items of one user, who is given the id 0, will do."""
    if _is_keyed_by_id(history):
        assert isinstance(history, Mapping)
        history = {"item": list(history), "rating": list(history.values())}
        fitted = given = Columns(item="item", rating="rating")
    elif _is_list_of_ids(history):
        assert isinstance(history, Iterable)
        history = {"item": list(history)}
        fitted = given = Columns(item="item")
    source = open_source(history, run, reading)
    columns = fitted.again_in(source, given)
    if columns.user is not None:
        return read_lines(source, columns)
    if len(source.columns) > len(columns.named):
        # A column that is left over may tell users apart, and they must not be merged.
        raise _name_them(source, "user=", "For one user, pass only the items and ratings.")
    return read_lines(source, columns).map(
        lambda table: table.with_columns(user=pl.lit(0, pl.Int64))
    )


def is_empty(history: History) -> bool:
    """Whether this is one user's history, with no item in it."""
    is_of_one_user = _is_keyed_by_id(history) or _is_list_of_ids(history)
    return is_of_one_user and isinstance(history, Sized) and not len(history)


def read_labels(
    labels: Labels, columns: Columns, run: Run, reading: Mapping[str, Any]
) -> pl.DataFrame:
    """The `item` and `label` in a table or mapping of labels, on the driver."""
    if _is_keyed_by_id(labels):
        assert isinstance(labels, Mapping)
        ids = clean_ids(labels, ignore_case=bool(reading.get("ignore_case")))
        names = pl.Series(list(labels.values()), dtype=pl.String, strict=False)
        return pl.DataFrame({"item": ids, "label": names})
    shared = {option: reading.get(option) for option in ("encoding", "ignore_case")}
    source = open_source(labels, Run(run.engine, inputs=run.inputs), shared)
    is_named = _has_header(source) and str(columns.item).casefold() in map(
        str.casefold, source.columns
    )
    item = source.resolve(columns.item) if is_named else source.columns[0]
    label = columns.label or next((name for name in source.columns if name != item), None)
    if label is None:
        raise InputError(f"{source.name} has only the column {item!r}.\nLabels need a second one.")
    wanted = {"item": Column(item, Role.ID), "label": Column(label, Role.TEXT)}
    return steps.concat(source.read(wanted).collect())


def _unnamed(source: Source, named: Columns) -> dict[str, str]:
    """The usual columns. One that is named for another part is not taken as the rating too."""
    usual = _usual(source)
    if usual.get("rating", "").casefold() in map(str.casefold, named.named.values()):
        usual.pop("rating", None)
    return usual


def _usual(source: Source) -> dict[str, str]:
    """Without a header, the first two or three columns. With one, those of the usual names."""
    if not _has_header(source):
        parts = ["item"] if len(source.columns) == 1 else _USUAL_NAMES
        return dict(zip(parts, source.columns, strict=False))
    found = {}
    for part, pattern in _USUAL_NAMES.items():
        if len(names := [name for name in source.columns if pattern.fullmatch(name)]) == 1:
            found[part] = names[0]
    return found


def _has_header(source: Source) -> bool:
    return source.spec is None or source.spec.has_header or "names" in source.reading


def _name_them(source: Source, options: str, more: str = "") -> InputError:
    if source.spec and source.spec.has_header and not more:
        more = "If its first row is data, pass header=False."
    advice = f"Name the right ones with {options}. {more}".strip()
    return InputError(f"{source.name} has the columns {listed(source.columns)}.\n{advice}")


def _is_keyed_by_id(data: object) -> bool:
    return isinstance(data, Mapping) and all(map(is_single, data.values()))


def _is_list_of_ids(data: object) -> bool:
    if isinstance(data, list | tuple | set | frozenset | range):
        return all(map(is_single, data))
    return isinstance(data, pl.Series) or getattr(data, "ndim", None) == 1
