"""Reads the customer table: chooses its id and its columns, and says what it left out."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from orework import checks
from orework.errors import InputError, ParameterError
from orework.io.columns import MAX_LEVELS, listed, shown
from orework.io.read import Column, Role, Source
from orework.io.sniff import identifiers
from orework.segments.dataset import ids
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.ids import ID
from orework.segments.dataset.statistics import Moments, Statistics, measure
from orework.segments.dataset.weights import Weights, parse_weights
from orework.segments.params import ColumnParams, Names
from orework.tables import steps
from orework.tables.steps import Tables

# Fewer rows can count 1, 2, 3 by chance, and fewer values are a category however short the table.
_MANY = 20
_STRAY_ADVICE = "Correct the cell, leave its row out with where=, or choose columns=."


class ColumnOptions(NamedTuple):
    """`ColumnParams`, with the columns as the source spells them.

    `named` has, for each column that `weights`, `categories` or `log` names, that option.
    """

    id: str | None
    columns: Sequence[str]
    named: Mapping[str, str]
    categories: Collection[str]
    log: Collection[str]
    weights: Weights

    @classmethod
    def of(cls, params: ColumnParams, source: Source) -> "ColumnOptions":
        def resolved(names: Names) -> list[str]:
            return list(dict.fromkeys(map(source.resolve, checks.as_list(names))))

        columns, categories, log = map(resolved, (params.columns, params.categories, params.log))
        if params.columns is not None and not columns:
            raise ParameterError("columns is a list of one or more names, but got none.")
        weights = parse_weights(params.weights, source.resolve)
        by_option = {"weights": [*weights], "categories": categories, "log": log}
        named = {name: option for option, names in by_option.items() for name in names}
        id_name = None if params.id is None else source.resolve(params.id)
        return cls(id_name, columns, named, categories, log, weights)


class Table(NamedTuple):
    """The customers, with a column `ID`; the id's name, if any, and type; the columns to use."""

    tables: Tables
    id: str | None
    id_type: pl.DataType
    statistics: Statistics


def read_customers(source: Source, options: ColumnOptions) -> Table:
    """Read and measure the columns that were asked for, or all that can tell customers apart."""
    is_id_given = options.id is not None
    options = options._replace(id=options.id or _evident_id(source, options))
    names, left_out = _candidates(source, options)
    unused = [name for name in source.columns if name not in names]
    suspects = {} if options.id else _id_suspects(unused, source)
    columns = {name: column_for(name, options.categories) for name in names} | suspects
    tables = source.read(columns | ({ID: Column(options.id, Role.ID)} if options.id else {}))
    engine, notes = source.run.engine, source.run.summary.notes
    statistics = measure(tables, names, options.log, engine.threads)

    free = [] if options.columns else [name for name in names if name not in options.named]
    unsure = [name for name in free if len(names) > 1 and _may_be_id(name, statistics, source)]
    faults = ids.find_faults(tables, [*suspects, *unsure], statistics.rows, engine)
    unique = [name for name in [*suspects, *unsure] if name not in faults]
    left_out |= {name: why for name in free if (why := _useless(name, statistics))}
    left_out |= {name: "ids" for name in unsure if name in unique}
    statistics = _kept(statistics, left_out, source)

    if id_name := options.id:
        ids.require_unique(tables, id_name, statistics.rows, engine)
        source.note_odd_ids(tables, ID, "customers")
    elif id_name := next(iter(unique), None):
        tables = ids.with_ids(tables, id_name)
    else:
        tables = steps.number_rows(tables, ID)
        why = "".join(f" In column {shown(name)}, {faults[name]}." for name in suspects)
        notes.append(f"No column is an id, so rows are numbered from 0.{why}")
    if id_name and not is_id_given:
        notes.append(f"Column {shown(id_name)} is taken as the id. To choose another, pass id=.")
    notes += _left_out_notes(left_out, {id_name, *statistics.columns})
    id_type = ids.type_of_ids(statistics.schema, id_name)
    return Table(tables, id_name, id_type, statistics)


def read_encoded(source: Source, encoding: Encoding, others: Mapping[str, Column]) -> Tables:
    """The columns of an encoding, in the roles that they had when it was learnt, and others."""
    columns = {column.name: Column(column.name, column.role) for column in encoding.columns}
    times = [number.name for number in encoding.numbers if number.kind == "time"]

    def check(table: pl.DataFrame) -> pl.DataFrame:
        for name in times:
            if table.schema[name] != pl.Datetime and table[name].count():
                raise InputError(f"Column {shown(name)} holds numbers, where the model has dates.")
        return table

    return source.read({**columns, **others}).map(check)


def column_for(name: str, categories: Collection[str]) -> Column:
    """How to read a column whose role is left to its cells, unless it is one of `categories`."""
    return Column(name, Role.LEVEL) if name in categories else Column(name, Role.ANY, _STRAY_ADVICE)


def is_readable(dtype: pl.DataType) -> bool:
    """Whether a cell of this type is one value."""
    return not (dtype.is_nested() or dtype.is_object() or dtype == pl.Binary)


def _evident_id(source: Source, options: ColumnOptions) -> str | None:
    """The first column that is called like an id, if its name says that it is the customer's.

    It is held to the rules of a given id. Row numbers in its place would pass for customers' ids.
    """
    name = next(filter(identifiers.is_id_name, source.columns), None)
    if name is None or name in options.named or name in options.columns:
        return None
    return name if identifiers.is_own_id_name(name) and is_readable(source.schema[name]) else None


def _candidates(source: Source, options: ColumnOptions) -> tuple[list[str], dict[str, str]]:
    """The columns to measure, and the reasons for those that are ruled out unread."""
    for name, option in options.named.items():
        if name == options.id or name not in (options.columns or source.columns):
            raise ParameterError(
                f"{option}= names {shown(name)}, which is not among the columns used.\n"
                "Add it to columns=, or leave it out."
            )
    if options.columns:
        return list(options.columns), {}
    left_out = {}
    for name, dtype in source.schema.items():
        if name != options.id and name not in options.named:
            if not is_readable(dtype):
                left_out[name] = "not single values"
            elif identifiers.is_id_name(name):
                left_out[name] = "ids"
    if not (names := [name for name in source.columns if name not in (options.id, *left_out)]):
        raise _nothing_to_use(source)
    return names, left_out


def _id_suspects(names: Sequence[str], source: Source) -> dict[str, Column]:
    """Those that are called as ids are, to be read so that a blank leaves no row out."""
    types = {name: source.schema[name] for name in names if identifiers.is_id_name(name)}
    return {
        name: Column(name, Role.ANY if dtype.is_numeric() else Role.TEXT)
        for name, dtype in types.items()
        if is_readable(dtype)
    }


def _may_be_id(name: str, statistics: Statistics, source: Source) -> bool:
    """Whether a column is an id if its values turn out to be distinct."""
    statistic, is_first = statistics.columns[name], name == source.columns[0]
    if not isinstance(statistic, Moments):
        is_distinct = statistic is None or (statistic.max() == 1 and statistics.rows > 2)
        return is_distinct and (is_first or identifiers.may_be_id_name(name))
    is_counter = is_first and statistics.rows > _MANY and statistic.is_a_run
    is_plain = statistics.schema[name].is_numeric()
    return is_plain and (is_counter or identifiers.may_be_id_name(name))


def _useless(name: str, statistics: Statistics) -> str | None:
    statistic = statistics.columns[name]
    if isinstance(statistic, Moments):
        return None if statistic.least < statistic.greatest else "constant"
    if statistic is None:
        return "free text"
    levels, filled = len(statistic) - 1, statistic[:-1].sum()
    if levels > max(_MANY, filled / 2) or levels == filled > 2:
        return "free text"
    return None if (statistic > 0).sum() > 1 else "constant"


def _kept(statistics: Statistics, left_out: Mapping[str, str], source: Source) -> Statistics:
    columns = {
        name: statistic for name, statistic in statistics.columns.items() if name not in left_out
    }
    # Customers who are all alike, as a single one is, are still one segment.
    constants = {
        name: statistics.columns[name] for name, why in left_out.items() if why == "constant"
    }
    if not (columns := columns or constants):
        raise _nothing_to_use(source)
    for name in (name for name, statistic in columns.items() if statistic is None):
        raise InputError(
            f"Column {shown(name)} has more than {MAX_LEVELS:,} different texts, too many for a"
            " category.\nLeave it out of columns=, or group its values."
        )
    return statistics._replace(columns=columns)


def _left_out_notes(left_out: Mapping[str, str], in_use: Collection[str | None]) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        if name not in in_use:
            names.setdefault(reason, []).append(name)
    return [f"Columns left out ({reason}): {listed(each)}." for reason, each in names.items()]


def _nothing_to_use(source: Source) -> InputError:
    return InputError(
        f"{source.name} has only ids and free text: {listed(source.columns)}.\n"
        "Name the columns to use with columns=."
    )
