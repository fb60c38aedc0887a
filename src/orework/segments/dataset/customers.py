"""Reads the customer table: chooses its id and its columns, and says what it left out."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from orework import checks
from orework.errors import InputError, ParameterError
from orework.io.columns import MAX_LEVELS, listed, shown
from orework.io.read import Column, Role, Source
from orework.io.sniff import identifiers
from orework.io.sniff.indexes import saved_index
from orework.segments.dataset import ids
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.ids import ID
from orework.segments.dataset.statistics import Moments, Statistics, measure
from orework.segments.dataset.weights import Weights, parse_weights
from orework.segments.params import ROLES, ColumnParams, Names
from orework.tables import steps
from orework.tables.steps import Tables

# Fewer rows can count 1, 2, 3 by chance, and fewer values are a category however short the table.
_MANY = 20
_STRAY_ADVICE = "Correct the cell, leave its row out with where=, or choose columns=."
_STRAY_ID_ADVICE = "If this column identifies the customers, name it with id=."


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
    if not (is_id_given or options.columns):
        _refuse_order_lines(source)
    options = options._replace(id=options.id or _evident_id(source, options))
    keys = _keys(source, options)
    names, left_out = _candidates(source, options, keys)
    suspects = [] if options.id else [name for name, kind in keys.items() if kind == "ids"]
    columns = {name: column_for(name, options.categories) for name in names}
    columns |= {name: _suspect(name, source) for name in suspects}
    tables = source.read(columns | ({ID: Column(options.id, Role.ID)} if options.id else {}))
    engine, notes = source.run.engine, source.run.summary.notes
    statistics = measure(tables, names, options.log, engine.threads)

    free = [] if options.columns else [name for name in names if name not in options.named]
    unsure = [name for name in free if len(names) > 1 and _may_be_id(name, statistics, source)]
    faults = ids.find_faults(tables, [*suspects, *unsure], statistics.rows, engine)
    left_out |= {name: why for name in free if (why := _useless(name, statistics))}
    _refuse_units([name for name, why in left_out.items() if why == "free text"], source)
    left_out |= {name: "ids" for name in unsure if name not in faults}
    statistics = _kept(statistics, left_out, source)

    id_name = options.id or next((x for x in [*suspects, *unsure] if x not in faults), None)
    if options.id:
        ids.require_unique(tables, options.id, statistics.rows, engine)
        source.note_odd_ids(tables, ID, "customers")
    else:
        tables = ids.with_ids(tables, id_name) if id_name else steps.number_rows(tables, ID)
        source.run.id_forms[ID] = source.run.id_forms.get(id_name or ID, False)
    if not is_id_given:
        notes.append(_note_on_id(id_name, {x: faults[x] for x in suspects if x in faults}, options))
    notes += _left_out_notes(left_out, {id_name, *statistics.columns})
    return Table(tables, id_name, ids.type_of_ids(statistics.schema, id_name), statistics)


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


def _refuse_order_lines(source: Source) -> None:
    if roles := identifiers.sniff_order_lines(source.columns, source.head):
        known = {"customer": "COLUMN", "time": "COLUMN"} | {
            x: repr(roles[x]) for x in ROLES if x in roles
        }
        options = (f"{role}={known[role]}" for role in ROLES if role in known)
        raise InputError(
            f"{source.name} holds order lines, and not a row for each customer:"
            f" {shown(roles.get('customer') or roles['basket'])} is repeated.\n"
            f"To segment the buyers, pass {' '.join(options)}. If each row is a customer, pass id=."
        )


def _keys(source: Source, options: ColumnOptions) -> Mapping[str, str]:
    """The columns of ids and of codes, among those that no option names."""
    taken = {options.id, *options.columns, *options.named}
    if options.id and options.columns:
        return {}
    names = [
        name for name, dtype in source.schema.items() if name not in taken and is_readable(dtype)
    ]
    return identifiers.sniff_keys(names, source.head, saved_index(source))


def _note_on_id(name: str | None, faults: Mapping[str, str], options: ColumnOptions) -> str:
    """Which column is the id, and why others are not. A customer who is repeated is an error."""
    of_buyers = {x: fault for x, fault in faults.items() if identifiers.names_a_buyer(x)}
    for column, fault in of_buyers.items():
        if name is None and fault != ids.BLANKS and not options.columns:
            raise ids.repeat_error(column, fault)
    why = "".join(
        f" In column {shown(x)}, {fault}." for x, fault in (of_buyers if name else faults).items()
    )
    if name is None:
        return f"No column is an id, so rows are numbered from 0.{why}"
    return f"Column {shown(name)} is taken as the id. To choose another, pass id=.{why}"


def _evident_id(source: Source, options: ColumnOptions) -> str | None:
    """The first column that is called like an id, if its name says that it is the customer's.

    It is held to the rules of a given id. Row numbers in its place would pass for customers' ids.
    """
    name = next(filter(identifiers.is_id_name, source.columns), None)
    if name is None or name in options.named or name in options.columns:
        return None
    return name if identifiers.is_own_id_name(name) and is_readable(source.schema[name]) else None


def _candidates(
    source: Source, options: ColumnOptions, keys: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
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
            elif name in keys:
                left_out[name] = keys[name]
    if not (names := [name for name in source.columns if name not in (options.id, *left_out)]):
        raise _nothing_to_use(source)
    return names, left_out


def _suspect(name: str, source: Source) -> Column:
    """How to read a column that may be the id, so that a blank leaves no row out."""
    is_text = identifiers.is_id_name(name) and not source.schema[name].is_numeric()
    return Column(name, Role.TEXT) if is_text else Column(name, Role.ANY, _STRAY_ID_ADVICE)


def _may_be_id(name: str, statistics: Statistics, source: Source) -> bool:
    """Whether a column is an id if its values turn out to be distinct."""
    statistic, is_first = statistics.columns[name], name == source.columns[0]
    if not isinstance(statistic, Moments):
        is_distinct = statistic is None or (statistic.max() == 1 and statistics.rows > 2)
        return is_distinct and (is_first or identifiers.may_be_id_name(name))
    is_unnamed = bool(source.spec) and not source.has_header
    is_serial = is_unnamed and identifiers.may_be_serials(
        statistic.least, statistic.greatest, statistics.rows
    )
    is_counter = is_first and statistics.rows > _MANY and (statistic.is_a_run or is_serial)
    is_plain = statistics.schema[name].is_numeric()
    return is_counter and is_plain and not identifiers.is_measure_name(name)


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


def _refuse_units(texts: Sequence[str], source: Source) -> None:
    """Numbers with a unit are read as text, but they are a measurement and must not be lost."""
    for name in texts:
        if cell := identifiers.sniff_quantity(name, source.head):
            raise InputError(
                f"Column {shown(name)} holds numbers with a unit, such as {shown(cell)}.\n"
                "Remove the unit from its cells, or name the other columns with columns=."
            )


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
    return [
        f"Columns left out ({reason}): {', '.join(map(shown, each))}."
        + " To use them as categories, pass categories=." * (reason == "codes")
        for reason, each in names.items()
    ]


def _nothing_to_use(source: Source) -> InputError:
    return InputError(
        f"{source.name} has only ids and free text: {listed(source.columns)}.\n"
        "Name the columns to use with columns=."
    )
