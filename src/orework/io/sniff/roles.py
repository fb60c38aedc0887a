"""Guesses from a header which column plays which role in order lines.

The guess is only ever proposed to the user, and never acted on.
"""

import re
from collections.abc import Sequence

_KEY = "(id|no|nr|num|number|code|key)"
_BUYER = "(customer|cust|client|household|member|user|buyer|shopper|account)"
_ORDER = "(invoice|order|basket|transaction|receipt|ticket|bill|cart|session)"
_PRODUCT = "(stock|product|item|article|sku|movie|lineitem)"
# For each role, the patterns of its column's name from the likeliest down. A role that comes
# earlier has the first pick.
_NAMES = {
    "customer": [f"{_BUYER}{_KEY}", _BUYER, f"{_BUYER}?e?mail", f"{_BUYER}name"],
    "basket": [f"{_ORDER}{_KEY}", _ORDER],
    "item": [f"{_PRODUCT}{_KEY}|(lineitem)?sku|ean|upc", _PRODUCT, f"{_PRODUCT}(name|description)"],
    "label": [f"{_PRODUCT}?(description|title)", f"{_PRODUCT}name"],
    "time": [f"{_ORDER}(date|datetime|timestamp|time)", "date|datetime|timestamp|createdat|day"],
    "quantity": [f"{_PRODUCT}?(quantity|qty)(ordered)?", "units|count"],
    "price": [f"(unit|{_PRODUCT})?price(each)?"],
    "amount": ["(line|sales|net)?(amount|total|value)", "sales|revenue"],
    "rating": ["rating|stars"],
    "by": ["(ship|shipping|billing)?country", "region|channel|branch|store"],
}


def propose_roles(columns: Sequence[str]) -> dict[str, str]:
    """The likeliest column for each role that seems to have one.

    Examples:
        >>> propose_roles(["InvoiceNo", "StockCode", "Description", "Unit Price"])
        {'basket': 'InvoiceNo', 'item': 'StockCode', 'label': 'Description', 'price': 'Unit Price'}
    """
    free = {name: re.sub(r"[\W_]", "", name).casefold() for name in columns}
    roles = {}
    for role, patterns in _NAMES.items():
        fits = (name for each in patterns for name, key in free.items() if re.fullmatch(each, key))
        if (name := next(fits, None)) is not None:
            roles[role] = name
            del free[name]
    if "price" in roles:
        roles.pop("amount", None)
    return roles
