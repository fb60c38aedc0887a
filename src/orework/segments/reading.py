"""Reads the customer table: chooses its id and its columns, and says what it left out."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from orework.errors import InputError, ParameterError
from orework.io.columns import MAX_LEVELS, listed, shown
from orework.io.read import Column, Role, Source
from orework.segments import identity
from orework.segments.facts import Facts, Moments, measure
from orework.segments.features import Encoding
from orework.segments.identity import ID
from orework.tables import steps
from orework.tables.steps import Tables

# Fewer rows can count 1, 2, 3 by chance, and fewer values are a category however short the table.
_MANY = 20
_STRAY_ADVICE = "Correct the cell, leave its row out with where=, or choose columns=."


class Wishes(NamedTuple):
    """The columns that a call's options name, as the source spells them.

    Attributes:
        id: The id, if one was given.
        columns: The columns to use, if they were given.
        named: For each column that another option names, that option.
        categories: The columns that are categories whatever they hold.
        log: The columns whose logarithm is used.
    """

    id: str | None
    columns: Sequence[str] | None
    named: Mapping[str, str]
    categories: Collection[str]
    log: Collection[str]


class Table(NamedTuple):
    """The customers, with a column `ID`; the id's name, if any, and type; the columns to use."""

    tables: Tables
    id: str | None
    id_type: pl.DataType
    facts: Facts


def read_customers(source: Source, wishes: Wishes) -> Table:
    """Read and measure the columns that were asked for, or all that can tell customers apart."""
    is_id_given = wishes.id is not None
    wishes = wishes._replace(id=wishes.id or _evident_id(source, wishes))
    names, left_out = _candidates(source, wishes)
    unused = [name for name in source.columns if name not in names]
    suspects = {} if wishes.id else _id_suspects(unused, source)
    columns = {name: column_for(name, wishes.categories) for name in names} | suspects
    tables = source.read(columns | ({ID: Column(wishes.id, Role.ID)} if wishes.id else {}))
    engine, notes = source.run.engine, source.run.summary.notes
    facts = measure(tables, names, wishes.log, engine.threads)

    free = [] if wishes.columns else [name for name in names if name not in wishes.named]
    doubtful = [name for name in free if len(names) > 1 and _may_be_id(name, facts, source)]
    flaws = identity.find_flaws(tables, [*suspects, *doubtful], facts.rows, engine)
    ids = [name for name in [*suspects, *doubtful] if name not in flaws]
    left_out |= {name: why for name in free if (why := _useless(name, facts))}
    left_out |= {name: "ids" for name in doubtful if name in ids}
    facts = _kept(facts, left_out, source)

    if id_name := wishes.id:
        identity.require_unique(tables, id_name, facts.rows, engine)
        source.note_odd_ids(tables, ID, "customers")
    elif id_name := next(iter(ids), None):
        tables = identity.with_ids(tables, id_name)
    else:
        tables = steps.number_rows(tables, ID)
        why = "".join(f" In column {shown(name)}, {flaws[name]}." for name in suspects)
        notes.append(f"No column is an id, so rows are numbered from 0.{why}")
    if id_name and not is_id_given:
        notes.append(f"Column {shown(id_name)} is taken as the id. To choose another, pass id=.")
    notes += _left_out_notes(left_out, {id_name, *facts.columns})
    id_type = identity.type_of_ids(facts.schema, id_name)
    return Table(tables, id_name, id_type, facts)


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


def _evident_id(source: Source, wishes: Wishes) -> str | None:
    """The first column that is called like an id, if its name says that it is the customer's.

    It is held to the rules of a given id. Row numbers in its place would pass for customers' ids.
    """
    name = next(filter(identity.is_id_name, source.columns), None)
    if name is None or name in wishes.named or name in (wishes.columns or ()):
        return None
    return name if identity.is_own_id_name(name) and is_readable(source.schema[name]) else None


def _candidates(source: Source, wishes: Wishes) -> tuple[list[str], dict[str, str]]:
    """The columns to measure, and the reasons for those that are ruled out unread."""
    for name, option in wishes.named.items():
        if name == wishes.id or name not in (wishes.columns or source.columns):
            raise ParameterError(
                f"{option}= names {shown(name)}, which is not among the columns used.\n"
                "Add it to columns=, or leave it out."
            )
    if wishes.columns:
        return list(wishes.columns), {}
    left_out = {}
    for name, dtype in source.schema.items():
        if name != wishes.id and name not in wishes.named:
            if not is_readable(dtype):
                left_out[name] = "not single values"
            elif identity.is_id_name(name):
                left_out[name] = "ids"
    if not (names := [name for name in source.columns if name not in (wishes.id, *left_out)]):
        raise _nothing_to_use(source)
    return names, left_out


def _id_suspects(names: Sequence[str], source: Source) -> dict[str, Column]:
    """Those that are called as ids are, to be read so that a blank leaves no row out."""
    types = {name: source.schema[name] for name in names if identity.is_id_name(name)}
    return {
        name: Column(name, Role.ANY if dtype.is_numeric() else Role.TEXT)
        for name, dtype in types.items()
        if is_readable(dtype)
    }


def _may_be_id(name: str, facts: Facts, source: Source) -> bool:
    """Whether a column is an id if its values turn out to be distinct."""
    fact, is_first = facts.columns[name], name == source.columns[0]
    if not isinstance(fact, Moments):
        is_distinct = fact is None or (fact.max() == 1 and facts.rows > 2)
        return is_distinct and (is_first or identity.may_be_id_name(name))
    is_counter = is_first and facts.rows > _MANY and fact.is_a_run
    is_plain = facts.schema[name].is_numeric()
    return is_plain and (is_counter or identity.may_be_id_name(name))


def _useless(name: str, facts: Facts) -> str | None:
    fact = facts.columns[name]
    if isinstance(fact, Moments):
        return None if fact.least < fact.greatest else "constant"
    if fact is None:
        return "free text"
    levels, filled = len(fact) - 1, fact[:-1].sum()
    if levels > max(_MANY, filled / 2) or levels == filled > 2:
        return "free text"
    return None if (fact > 0).sum() > 1 else "constant"


def _kept(facts: Facts, left_out: Mapping[str, str], source: Source) -> Facts:
    columns = {name: fact for name, fact in facts.columns.items() if name not in left_out}
    # Customers who are all alike, as a single one is, are still one segment.
    constants = {name: facts.columns[name] for name, why in left_out.items() if why == "constant"}
    if not (columns := columns or constants):
        raise _nothing_to_use(source)
    for name in (name for name, fact in columns.items() if fact is None):
        raise InputError(
            f"Column {shown(name)} has more than {MAX_LEVELS:,} different texts, too many for a"
            " category.\nLeave it out of columns=, or group its values."
        )
    return facts._replace(columns=columns)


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
