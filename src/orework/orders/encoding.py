"""From an opened input to `Orders`: reads each role's column, and dictionary-encodes the items."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from orework import checks
from orework.engine import Threads
from orework.errors import ParameterError
from orework.io.read import Column, Role, Source, note_case_variants
from orework.kernels.arrays import Codes
from orework.orders.catalogue import Catalogue, add_labels, count_labels
from orework.orders.dataset import Orders
from orework.orders.labels import with_labels
from orework.orders.params import OrderParams
from orework.tables.ids import Vocabulary, encode_ids, look_up, with_nulls
from orework.tables.steps import Tables

_TYPES = {
    "customer": Role.ID,
    "item": Role.ID,
    "time": Role.TIME,
    "quantity": Role.NUMBER,
    "price": Role.NUMBER,
    "amount": Role.NUMBER,
    "label": Role.TEXT,
}


class _Items(NamedTuple):
    """The items of some lines, and how many lines give each of their labels."""

    vocabulary: Vocabulary
    labels: pl.DataFrame | None


def encode_orders(
    source: Source,
    params: OrderParams,
    keep: str | Sequence[str] | None = (),
    *,
    daily_baskets: bool = True,
) -> Orders:
    """Read the columns that have a role, and those in `keep`. None keeps all of them.

    Without `daily_baskets`, lines that name no order get no `basket`, whose keys are slow to make.
    """
    named = _named(source, params)
    keys = {
        f"basket_{n}": source.resolve(name) for n, name in enumerate(checks.as_list(params.basket))
    }
    _check_roles(named, list(keys.values()))
    others = source.columns if keep is None else map(source.resolve, checks.as_list(keep))
    kept = {
        name: f"kept_{n}" for n, name in enumerate(others) if keep or name not in named.values()
    }
    columns = {key: Column(name, Role.ID, may_be_blank=True) for key, name in keys.items()}
    columns |= {
        key: Column(name, _TYPES[key], may_be_blank=True, may_be_encoded=key == "label")
        for key, name in named.items()
    }
    columns |= {key: Column(name, Role.RAW, may_be_encoded=True) for name, key in kept.items()}
    for key in columns.keys() & {"item", *(keys if len(keys) == 1 else ())}:
        columns[key] = columns[key]._replace(dictionary=key)
    tables, dictionaries = source.read_encoded(columns)
    tables = tables.map(partial(_derived, list(keys), daily_baskets))
    basket_ids = dictionaries.get("basket_0")
    if len(keys) == 1:
        source.note_odd_ids(tables, "basket", "baskets", basket_ids)
    if "customer" in named:
        source.note_odd_ids(tables, "customer", "customers")
    catalogue = Catalogue(Vocabulary(pl.Series("id", [], pl.String)))
    if "item" in named:
        threads = source.run.engine.threads
        tables, catalogue = _with_item_codes(tables, dictionaries.get("item"), threads)
        note_case_variants(catalogue.vocabulary.ids, "items", source.run.summary)
    if params.labels is not None:
        catalogue = with_labels(
            catalogue, params.labels, params.item, params.label, source.run, source.reading
        )
    if "customer" in named:
        kept.setdefault(named["customer"], "customer")
    roles = _roles(named, list(keys.values()), daily_baskets)
    ignore_case = bool(source.reading.get("ignore_case"))
    return Orders(
        tables.persist(), catalogue, roles, kept, source.run, params, ignore_case, basket_ids
    )


def _named(source: Source, params: OrderParams) -> dict[str, str]:
    """The input's column for each role but `basket`."""
    given = {role: name for role, name in params.present().items() if role in _TYPES}
    if (params.label is not None or params.labels is not None) and params.item is None:
        raise ParameterError("Labels are the names of items.\nName their column with item=.")
    if params.labels is not None:
        given.pop("label", None)
    return {role: source.resolve(name) for role, name in given.items()}


def _check_roles(named: Mapping[str, str], basket: Sequence[str]) -> None:
    if not basket and "customer" not in named:
        raise ParameterError("Order lines need basket= or customer=.")
    for role, names in {"basket": basket, "customer": [named.get("customer")]}.items():
        if "item" in named and named["item"] in names:
            raise ParameterError(f"{role}= and item= both name the column {named['item']!r}.")


def _roles(named: Mapping[str, str], basket: Sequence[str], daily_baskets: bool) -> dict[str, str]:
    """The roles that `_derived` leaves, each with the name of its source."""
    roles = {"amount" if role == "price" else role: name for role, name in named.items()}
    roles.pop("label", None)
    if not basket and daily_baskets and "time" in named:
        basket = [named["customer"], named["time"]]
    return ({"basket": " or ".join(basket)} if basket else {}) | roles


def _derived(keys: Sequence[str], daily_baskets: bool, table: pl.DataFrame) -> pl.DataFrame:
    """Add `basket`, `amount` and `is_return`, and drop the columns that only served for them."""
    derived = {"is_return": pl.lit(False)}
    if "price" in table:
        derived["amount"] = pl.col("price") * (pl.col("quantity") if "quantity" in table else 1)
    if "quantity" in table:
        derived["is_return"] = (pl.col("quantity") <= 0).fill_null(False)
    elif "price" in table or "amount" in table:
        derived["is_return"] = (derived.get("amount", pl.col("amount")) < 0).fill_null(False)
    if keys:
        derived["basket"] = _joined([pl.col(key) for key in keys])
    elif daily_baskets and "time" in table:
        # A time that is a plain number has no known unit, so each value is a day of its own.
        day = pl.col("time").dt.date() if table["time"].dtype.is_temporal() else pl.col("time")
        derived["basket"] = _joined([pl.col("customer"), day])
    return table.with_columns(**derived).drop("price", *keys, strict=False)


def _joined(parts: Sequence[pl.Expr]) -> pl.Expr:
    """One key from several, as `a|b`. Escaping keeps different keys apart."""
    if len(parts) == 1:
        return parts[0]
    texts = (part.cast(pl.String).str.replace_many(["\\", "|"], ["\\\\", "\\|"]) for part in parts)
    return pl.concat_str(texts, separator="|")


def _with_item_codes(
    tables: Tables, dictionary: pl.Series | None, threads: Threads
) -> tuple[Tables, Catalogue]:
    """Each block encodes its own items, and then takes the codes of the merged vocabulary."""

    def encode(table: pl.DataFrame) -> tuple[pl.DataFrame, Codes, _Items]:
        codes, vocabulary = encode_ids(table["item"].drop_nulls(), threads, dictionary)
        # The name on a return is often a remark, such as "damaged".
        labels = (
            count_labels(table["item", "label", "is_return"].remove("is_return"), dictionary)
            if "label" in table
            else None
        )
        is_known = pl.when(pl.col("item").is_not_null()).then(True)
        rest = table.drop("label", strict=False).with_columns(item=is_known)
        return rest, codes, _Items(vocabulary, labels)

    encoded = tables.map(encode).persist()
    vocabulary, labels = encoded.map(lambda block: block[2]).reduce(_merge)

    def recode(block: tuple[pl.DataFrame, Codes, _Items]) -> pl.DataFrame:
        table, codes, own = block
        if len(own.vocabulary) != len(vocabulary):
            codes = look_up(codes, vocabulary.encode(own.vocabulary.ids), threads)
        return table.with_columns(item=with_nulls(codes, table["item"]))

    return encoded.map(recode), Catalogue.labelled(vocabulary, labels)


def _merge(parts: list[_Items]) -> _Items:
    vocabulary = Vocabulary.merge([part.vocabulary for part in parts])
    return _Items(vocabulary, add_labels([part.labels for part in parts]))
