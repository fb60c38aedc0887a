"""Turns the Python values that a driver gives into columns, a whole column at a time."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from orework.errors import LimitError
from orework.io.columns import name_columns, shown
from orework.io.databases.widening import stack
from orework.io.parse.cleaning import cut_into_lists

MOST_FIELDS = 5_000

# With these bounds any two decimal columns, and any Int64, fit in one of 38 digits.
_MOST_PLACES = 18
_MOST_WHOLE_DIGITS = 20


def from_rows(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> pl.DataFrame:
    """The table of a query's rows. Repeated names are made distinct."""
    # No row is kept, or the garbage collector would take longer over them than all the rest.
    cells = list(chain.from_iterable(rows))
    columns = (cells[place :: len(names)] for place in range(len(names)))
    return _side_by_side(list(map(_columns, name_columns(names), columns)))


def from_documents(documents: Sequence[Mapping[str, Any] | None], name: str = "") -> pl.DataFrame:
    """A column for each dotted path. A path that leads through an array gives lists."""
    filled = [document or {} for document in documents]
    keys = dict.fromkeys(chain.from_iterable(filled))
    check_fields(keys)
    fields = [
        _columns(f"{name}.{key}" if name else key, [document.get(key) for document in filled])
        for key in keys
    ]
    return _side_by_side(fields) if fields else _columns(name or "_id", [None] * len(filled))


def check_fields(names: Collection[str]) -> None:
    """Refuse documents that use values as the names of fields, before they fill the memory."""
    if len(names) > MOST_FIELDS:
        raise LimitError(
            f"The documents have over {MOST_FIELDS:,} fields, such as {shown([*names][-1])}, and "
            "each would be a column.\nChoose some with a $project stage in query=."
        )


def exact_numbers(texts: pl.Series) -> pl.Series:
    """Decimal numbers that are spelled out, in the plainest type that keeps their digits."""
    if texts.null_count() == len(texts):
        return pl.repeat(None, len(texts), eager=True)
    lengths, points = texts.str.len_bytes(), texts.str.find(".", literal=True)
    places, digits = (
        int(each.to_numpy().max())
        for each in ((lengths - points - 1).fill_null(0), points.fill_null(lengths).fill_null(0))
    )
    if not places and digits > _MOST_WHOLE_DIGITS:
        return texts  # Only ids are this long, and a float would merge them.
    fits = places <= _MOST_PLACES and digits <= _MOST_WHOLE_DIGITS
    for dtype in [pl.Int64()] * (not places) + [pl.Decimal(38, places)] if fits else []:
        if (numbers := texts.cast(dtype, strict=False)).null_count() == texts.null_count():
            return numbers
    return texts.cast(pl.Float64)


def _columns(name: str, values: Sequence[Any]) -> pl.DataFrame:
    """One column, or several if the values are documents."""
    kinds = set(map(type, values)) - {NoneType}
    if len(kinds) > 1:
        return _mixed(name, values)
    kind = kinds.pop() if kinds else NoneType
    if issubclass(kind, dict):
        return from_documents(values, name)
    if issubclass(kind, list):
        return _lists(name, values)
    convert = next((each for base, each in _CONVERTERS.items() if issubclass(kind, base)), _texts)
    return convert(values).to_frame(name)


def _mixed(name: str, values: Sequence[Any]) -> pl.DataFrame:
    places: dict[type, list[int]] = {}
    for place, kind in enumerate(map(type, values)):
        places.setdefault(kind, []).append(place)
    stacked = stack([_columns(name, [values[at] for at in each]) for each in places.values()])
    return stacked[np.argsort(np.concatenate(list(places.values())))]


def _lists(name: str, values: Sequence[Any]) -> pl.DataFrame:
    lengths = pl.Series([None if each is None else len(each) for each in values], dtype=pl.Int64)
    elements = _columns(name, list(chain.from_iterable(filter(None, values))))
    return pl.select(
        pl.when(lengths.is_not_null())
        .then(cut_into_lists(column, lengths.fill_null(0)))
        .alias(column.name)
        for column in elements
    )


def _side_by_side(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    columns = [column for table in tables for column in table]
    return pl.DataFrame(
        dict(zip(name_columns(each.name for each in columns), columns, strict=True))
    )


def _texts(values: Sequence[Any], spell: Callable[[Any], str] = str) -> pl.Series:
    return pl.Series([None if each is None else spell(each) for each in values], dtype=pl.String)


def _integers(values: Sequence[Any]) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.Int64)
    except (TypeError, OverflowError):
        return exact_numbers(_texts(values, "{:d}".format))


def _binary(values: Sequence[Any]) -> pl.Series:
    return pl.Series([None if each is None else bytes(each) for each in values], dtype=pl.Binary)


def _datetimes(values: Sequence[Any]) -> pl.Series:
    if any(each.tzinfo for each in filter(None, values)):
        values = [each and each.astimezone(dt.UTC).replace(tzinfo=None) for each in values]
    return pl.Series(values, dtype=pl.Datetime("us"))


def _typed(dtype: pl.DataType) -> Callable[[Sequence[Any]], pl.Series]:
    return lambda values: pl.Series(values, dtype=dtype)


# A subclass comes before its base. Whatever is not here, such as a UUID, becomes text.
_CONVERTERS: dict[type, Callable[[Sequence[Any]], pl.Series]] = {
    NoneType: _typed(pl.Null()),
    str: _typed(pl.String()),
    bool: _typed(pl.Boolean()),
    int: _integers,
    float: _typed(pl.Float64()),
    Decimal: lambda values: exact_numbers(_texts(values, "{:f}".format)),
    dt.datetime: _datetimes,
    dt.date: _typed(pl.Date()),
    dt.timedelta: _typed(pl.Duration("us")),
    **dict.fromkeys((bytes, bytearray, memoryview), _binary),
}
