"""Guesses from a column's name whether it holds ids."""

import re

_ID_WORDS = {"id", "key", "uuid", "guid", "customerid", "custid", "clientid", "userid"}
_OWN_ID = re.compile("(customer|cust|client|user|member)?id")
_LIKELY_WORDS = {"no", "nr", "number", "code", "ref", "index"}
_LIKELY_NAMES = {"customer", "client", "user", "account", "member"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def is_id_name(name: str) -> bool:
    """Whether a column is called as only ids are, such as `CustomerID` or `id_client`."""
    words = _words(name)
    return words[:1] == ["id"] or bool(_ID_WORDS & set(words[-1:]))


def is_own_id_name(name: str) -> bool:
    """Whether a column is called as the customer's own id is, unlike `ShopID`."""
    return bool(_OWN_ID.fullmatch("".join(_words(name))))


def may_be_id_name(name: str) -> bool:
    """Whether a column is called as ids often are, such as `policy_no`."""
    return name.lower() in _LIKELY_NAMES or bool(_LIKELY_WORDS & set(_words(name)[-1:]))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
