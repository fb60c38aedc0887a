"""Finds the columns of users, items and ratings in an input, and reads them."""

from collections.abc import Collection, Iterable, Mapping, Sized
from typing import TypeAlias

import numpy as np
import polars as pl

from orework.checks import is_single
from orework.engine.run import Run
from orework.errors import InputError, ParameterError
from orework.io.columns import listed
from orework.io.params import Reading
from orework.io.read import Column, Data, EncodedRows, Role, Source, matrices, open_source
from orework.io.sniff.ratings import is_rating_matrix, usual_columns
from orework.recommender.dataset.checks import check_first_columns, refuse_lists
from orework.tables.steps import Tables

History: TypeAlias = "Data | Iterable[str | int] | Mapping[str, float] | Mapping[int, float]"
# For each role that is filled, the name of its column.
Columns: TypeAlias = dict[str, str]

_TYPES = {
    "user": Role.ID,
    "item": Role.ID,
    "rating": Role.NUMBER,
    "time": Role.TIME,
    "quantity": Role.NUMBER,
    "label": Role.TEXT,
}


def open_ratings(data: Data, run: Run, reading: Reading) -> Source:
    """Open a table of ratings, or a matrix with a row for each user and a column for each item."""
    is_dense = isinstance(data, np.ndarray) and is_rating_matrix(data, reading.get("layout"))
    if is_dense or matrices.is_sparse(data):
        data = matrices.as_ratings(data)
    return open_source(data, run, reading)


def find_columns(source: Source, given: Columns) -> Columns:
    """The given columns, and the usual ones for the rest. A role that is named "" has none."""
    usual = _usual(source, given)
    if {"user", "item"} & given.keys():
        usual = {role: name for role, name in usual.items() if role == "rating"}
    elif not source.has_header:
        check_first_columns(source)
    if guessed := {role: name for role, name in usual.items() if role not in given}:
        source.run.summary.settings |= guessed
    columns = {role: name for role, name in (usual | given).items() if name != ""}
    if not {"user", "item"} <= columns.keys():
        raise _name_them(source, "user= and item=")
    refuse_lists(source, source.resolve(columns["user"]), source.resolve(columns["item"]))
    return columns


def read_lines(source: Source, columns: Columns) -> Tables:
    """Blocks with `item`, and those of `user`, `rating`, `time` and `label` that are named."""
    return read_encoded_lines(source, columns, ()).tables


def read_encoded_lines(source: Source, columns: Columns, encoded: Collection[str]) -> EncodedRows:
    """The same, in which the ids of some roles may be codes."""
    named = {role: source.resolve(name) for role, name in columns.items()}
    if named.get("user") == named["item"]:
        raise ParameterError(f"user= and item= both name the column {columns['item']!r}.")
    leave_out = {}
    if "quantity" in named:
        leave_out["returns"] = pl.col("quantity") <= 0
    if "rating" in named:
        leave_out[f"blank {named['rating']}"] = pl.col("rating").is_null()
    wanted = {
        role: Column(name, _TYPES[role], dictionary=role * (role in encoded))
        for role, name in named.items()
    }
    lines, dictionaries = source.read_encoded(wanted, leave_out)
    if "user" in named:
        source.note_odd_ids(lines, "user", "users", dictionaries.get("user"))
    return EncodedRows(lines.map(lambda table: table.drop("quantity", strict=False)), dictionaries)


def read_history(
    history: History, fitted: Columns, given: Columns, run: Run, reading: Reading
) -> tuple[Tables, Columns]:
    """New users' lines and their columns. The items of one user, who is given the id 0, will do."""
    if _is_keyed_by_id(history):
        assert isinstance(history, Mapping)
        history = {"item": list(history), "rating": list(history.values())}
        fitted = given = {"item": "item", "rating": "rating"}
    elif _is_list_of_ids(history):
        assert isinstance(history, Iterable)
        history = {"item": list(history)}
        fitted = given = {"item": "item"}
    source = open_ratings(history, run, reading)
    columns = _columns_like(fitted, source, given)
    if "user" in columns:
        return read_lines(source, columns), columns
    if len(source.columns) > len(columns):
        # A column that is left over may tell users apart, and they must not be merged.
        raise _name_them(source, "user=", "For one user, pass only the items and ratings.")
    lines = read_lines(source, columns)
    return lines.map(lambda table: table.with_columns(user=pl.lit(0, pl.Int64))), columns


def is_empty(history: History) -> bool:
    """Whether this is one user's history, with no item in it."""
    is_of_one_user = _is_keyed_by_id(history) or _is_list_of_ids(history)
    return is_of_one_user and isinstance(history, Sized) and not len(history)


def _columns_like(fitted: Columns, source: Source, given: Columns) -> Columns:
    """The columns of more rows: those given, and else the fit's or the usual ones if present."""
    names = set(map(str.casefold, source.columns))
    present = {role: name for role, name in fitted.items() if name.casefold() in names} | given
    usual = {role: name for role, name in _usual(source, present).items() if role in fitted}
    columns = {role: name for role, name in (usual | present).items() if name != ""}
    source.run.summary.settings |= columns
    if "item" not in columns:
        raise _name_them(source, "user= and item=")
    is_left_over = "user" in columns and len(source.columns) > len(columns)
    if "rating" in fitted and "rating" not in usual | present and is_left_over:
        # One of the others may be the rating, and a dislike must not count as a like.
        raise _name_them(source, "rating=", "If every row is a like, pass only users and items.")
    return columns


def _usual(source: Source, named: Columns) -> Columns:
    """The usual columns. One that is named for another role is not taken as the rating too."""
    usual = usual_columns(source.columns, has_header=source.has_header)
    if usual.get("rating", "").casefold() in map(str.casefold, named.values()):
        usual.pop("rating", None)
    return usual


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
