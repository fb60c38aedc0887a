"""Guesses from a header which column plays which role, in order lines and in a table of outcomes.

The guess is only ever proposed to the user, or is a reason to refuse. No column is read on it.
"""

import re
from collections.abc import Sequence

import polars as pl

_KEY = "(id|no|nr|num|number|code|key)"
_BUYER = "(customer|cust|client|household|member|user|buyer|shopper|account)"
_ORDER = "(invoice|order|basket|transaction|receipt|ticket|bill|cart|session)"
_PRODUCT = "((stock|prod(uct)?|(line)?item|article|sku|movie|film|book|song|track)s?)"
# For each role, the patterns of its column's name from the likeliest down. A role that comes
# earlier has the first pick.
_NAMES = {
    "customer": [f"{_BUYER}{_KEY}", _BUYER, f"{_BUYER}?e?mail", f"{_BUYER}name"],
    "basket": [f"{_ORDER}{_KEY}", _ORDER],
    "item": [
        f"{_PRODUCT}{_KEY}|(lineitem)?sku|ean|upc|isbn|asin",
        _PRODUCT,
        f"{_PRODUCT}(name|description)",
    ],
    "label": [f"{_PRODUCT}?(description|title)", f"{_PRODUCT}name"],
    "time": [f"{_ORDER}(date|datetime|timestamp|time)", "date|datetime|timestamp|createdat|day"],
    "quantity": [f"{_PRODUCT}?(quantity|qty)(ordered)?", "units|count"],
    "price": [f"(unit|{_PRODUCT})?price(each)?"],
    "amount": ["(line|sales|net)?(amount|total|value)", "sales|revenue"],
    "rating": ["rating|stars"],
    "by": ["(ship|shipping|billing)?country", "region|channel|branch|store"],
}
_OUTCOMES = [
    "(is|has)?(churn(ed)?|left|exited|attrition(flag)?|cancell?ed)",
    "outcome|status|target",
]
_FIXED = r"gender|sex|age|senior\w*|partner|dependents|marital\w*|country|region|area|tenure"
_MOST_LEVELS = 6


def propose_roles(columns: Sequence[str]) -> dict[str, str]:
    """The likeliest column for each role that seems to have one.

    Examples:
        >>> propose_roles(["InvoiceNo", "StockCode", "Description", "Unit Price"])
        {'basket': 'InvoiceNo', 'item': 'StockCode', 'label': 'Description', 'price': 'Unit Price'}
    """
    free = {name: _key(name) for name in columns}
    roles = {}
    for role, patterns in _NAMES.items():
        fits = (name for each in patterns for name, key in free.items() if re.fullmatch(each, key))
        if (name := next(fits, None)) is not None:
            roles[role] = name
            del free[name]
    if "price" in roles:
        roles.pop("amount", None)
    return roles


def names_products(column: str) -> bool:
    """Whether a column is called like one of products, such as `StockCode`."""
    return bool(propose_roles([column]).keys() & {"item", "label"})


def names_buyers(column: str) -> bool:
    """Whether a column is called like one of customers or of orders."""
    return bool(propose_roles([column.removesuffix("s")]).keys() & {"customer", "basket"})


def propose_decisions(head: pl.DataFrame) -> dict[str, str]:
    """The options of action rules, from the first rows, if a column looks like a way of leaving.

    The rarer of its two values is the undesired one. Columns of a few values are flexible, unless
    their names say who the customer is.
    """
    cells = {column.name: column.cast(pl.String) for column in head if not column.dtype.is_nested()}
    levels = {name: column.drop_nulls().n_unique() for name, column in cells.items()}
    two = [name for name, count in levels.items() if count == 2]
    target = next(
        (name for each in _OUTCOMES for name in two if re.fullmatch(each, _key(name))), None
    )
    if target is None:
        return {}
    undesired, desired = (
        cells[target].drop_nulls().rename("value").value_counts().sort("count", "value")["value"]
    )
    others = [name for name in levels if name != target and "," not in name]
    stable = [name for name in others if re.fullmatch(_FIXED, _key(name))]
    flexible = [name for name in others if name not in stable and 1 < levels[name] <= _MOST_LEVELS]
    lists = {
        role: ",".join(names)
        for role, names in {"stable": stable, "flexible": flexible}.items()
        if names
    }
    return {"target": target, "undesired": undesired, "desired": desired, **lists}


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
