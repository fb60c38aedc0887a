"""A result's rows in the form that spreadsheets, pandas and SQL tables suit: flat and plain."""

from collections.abc import Mapping

import polars as pl

JOINT = " + "

# For each column of ids in a result, the roles that they may have been read in.
_READ_AS = {
    **dict.fromkeys(["item", "neighbor", "reason"], ("item",)),
    **dict.fromkeys(["id", "user"], ("id", " id", "user", "customer")),
    **dict.fromkeys(["vertex", "source", "target"], ("source", "item")),
    "basket": ("basket", "basket_0"),
}


def flattened(table: pl.DataFrame) -> pl.DataFrame:
    """The same rows with plain text for categories, and each list as text such as `tea + jam`."""
    return pl.DataFrame(list(map(_flat, table)))


def with_numbers(table: pl.DataFrame, id_forms: Mapping[str, bool]) -> pl.DataFrame:
    """The same rows, with numbers for the ids that `Run.id_forms` marks, unless two would merge."""

    def is_numeric(column: str) -> bool:
        forms = [id_forms[role] for role in _READ_AS.get(column, ()) if role in id_forms]
        return bool(forms) and forms[0]

    return pl.DataFrame([_as_numbers(ids) if is_numeric(ids.name) else ids for ids in table])


def _flat(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Enum | pl.Categorical):
        return column.cast(pl.String)
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        texts = column.rename("cells").cast(pl.List(pl.String))
        return texts.list.join(JOINT).rename(column.name)
    return column


def _as_numbers(ids: pl.Series) -> pl.Series:
    if ids.dtype not in (pl.String, pl.Enum, pl.Categorical):
        return ids
    # An Enum lists the ids of the whole input, and one of those may be no number.
    known = ids.dtype.categories if isinstance(ids.dtype, pl.Enum) else ids.unique().drop_nulls()
    numbers = known.cast(pl.String).cast(pl.Int64, strict=False)
    if numbers.has_nulls() or numbers.n_unique() < len(known):
        return ids
    return ids.cast(pl.String).cast(pl.Int64)
