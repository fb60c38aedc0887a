"""Tells ids and codes from measurements, by a column's name and the form of its first cells.

Neither is enough alone. `phone` may count calls, and a salary can look like a postcode. In doubt a
column is a measurement, because one that is dropped is missed by nobody.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

import polars as pl

from orework.io.columns import cells_of
from orework.io.sniff.roles import propose_roles

Kind = Literal["ids", "codes"]
Head = Callable[[Sequence[str]], pl.DataFrame]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# These match a name's words in lower case, joined by single spaces.
_SUFFIX = " ?(no|nr|num|number|ref|code)"
_BUYER = "(customer|cust|client|user|member)"
_OWNER = f"({_BUYER}|account|acct|policy|card|contract|subscriber|household|order|invoice|row)"
_PLACE = "(store|shop|branch|region|agent|product|item)"
_ID = re.compile(f"id( .*)?|(.* )?(id|key|uuid|guid|({_OWNER}|{_PLACE})id)")
_OWN_ID = re.compile(f"({_BUYER} ?)?id")
_BUYER_KEY = re.compile(f"{_BUYER}( ?id| ?key|{_SUFFIX})|customer|client")
_OWNER_KEY = re.compile(f"(.* )?{_OWNER}{_SUFFIX}|customer|client")
_CODE = re.compile(f"(.* )?({_PLACE}{_SUFFIX}|code)")
_NUMBERED = re.compile("(.* )?(no|nr|num|number|ref|code|index)|user|account|member")
_POSTCODE = re.compile(f"(.* )?(zip|post ?code|postal|plz|pincode)({_SUFFIX})?( \\d)?")
_PHONE = re.compile(
    f"(.* )?((tele|cell)?phone|tel|mobile|cell|fax|msisdn|ssn|iban)({_SUFFIX})?( \\d)?"
)
_ROW_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_0__|level_0|\.\.\.1|_c0")
_MEASURE = re.compile(
    r"\b(age|amount|avg|balance|bill|by|calls|cost|count|days|income|mean|minutes|of|per|price"
    r"|rate|revenue|sales|score|share|spend|spent|sum|total|turnover|value|visits|years)\b"
)
# The median of whole numbers that are postcodes, telephone numbers or long serial numbers.
_LEAST_POSTCODE, _LEAST_PHONE, _LEAST_SERIAL = 1_000, 1_000_000, 10_000
_MOSTLY = 0.9


class _Form(NamedTuple):
    """The filled cells of a column's head, and those as numbers if they mostly are."""

    cells: pl.Series
    numbers: pl.Series | None

    @classmethod
    def of(cls, column: pl.Series) -> "_Form":
        cells = column.drop_nulls().cast(pl.String, strict=False).str.strip_chars()
        numbers = cells.cast(pl.Float64, strict=False).fill_nan(None).drop_nulls()
        return cls(cells, numbers if len(numbers) > len(cells) / 2 else None)

    @property
    def distinct_share(self) -> float:
        return self.cells.n_unique() / max(len(self.cells), 1)

    def is_large(self, least: int) -> bool:
        """Whether they are numbers of at least about this size, or text with digits."""
        if self.numbers is None:
            return bool(self.cells.str.contains(r"\d").sum() > len(self.cells) / 2)
        return bool((self.numbers >= least).sum() > len(self.numbers) / 2)


def sniff_keys(names: Sequence[str], head: Head, unnamed: str | None) -> dict[str, Kind]:
    """The columns that hold ids or codes, with the likeliest ids of the customers first.

    Args:
        names: The columns to judge, whose cells are single values.
        head: Gives the first rows of some columns.
        unnamed: The first column, if the header has a blank for it as that of pandas has.
    """
    patterns = _ID, _OWNER_KEY, _CODE, _NUMBERED, _POSTCODE, _PHONE
    indexes = [name for name in names if name == unnamed or _ROW_INDEX.fullmatch(name)]
    named = [name for name in names if any(each.fullmatch(_words(name)) for each in patterns)]
    suspects = list(dict.fromkeys([*filter(is_id_name, named), *named, *indexes]))
    table = head(suspects) if suspects else pl.DataFrame()
    kinds = {
        name: _kind(_words(name), _Form.of(cells_of(table, name)), name in indexes)
        for name in suspects
    }
    return {name: kind for name, kind in kinds.items() if kind}


def _kind(words: str, form: _Form, is_index: bool) -> Kind | None:
    numbers = form.numbers
    if numbers is not None and (numbers % 1 != 0).any():
        return None
    if _ID.fullmatch(words) and not _MEASURE.fullmatch(words.split()[-1]):
        return "ids"
    if _MEASURE.search(words):
        return None
    if is_index:
        return "ids" if numbers is not None or form.distinct_share == 1 else None
    for pattern, least in ((_POSTCODE, _LEAST_POSTCODE), (_PHONE, _LEAST_PHONE)):
        if pattern.fullmatch(words):
            return "codes" if form.is_large(least) else None
    if _OWNER_KEY.fullmatch(words) and (
        form.distinct_share > 0.5 or form.is_large(_LEAST_POSTCODE)
    ):
        return "ids"
    return None if numbers is None else _kind_of_numbers(words, form, numbers)


def _kind_of_numbers(words: str, form: _Form, numbers: pl.Series) -> Kind | None:
    """`calls_number` may be a count, whose values have many lengths and come in any order."""
    is_serial = form.is_large(_LEAST_SERIAL) and form.cells.str.len_bytes().n_unique() == 1
    may_count = words.endswith(("num", "number", "index", "account"))
    if form.distinct_share == 1 and (is_serial or numbers.is_sorted() or not may_count):
        return "ids"
    return "codes" if is_serial or _CODE.fullmatch(words) else None


def sniff_order_lines(names: Sequence[str], head: Head) -> Mapping[str, str]:
    """The column of each role, if the rows are order lines and not one for each customer."""
    roles = propose_roles(names)
    if (key := roles.get("customer", roles.get("basket"))) is None:
        return {}
    signs = {"item"}
    if _BUYER_KEY.fullmatch(_words(key)) or (key != roles.get("basket") and is_id_name(key)):
        # Beside an id of each row's own, a shared key and a date may be a household and a birthday.
        has_own_id = any(is_own_id_name(name) for name in names if name != key)
        signs |= {"basket", "quantity", "price", "amount"} | (set() if has_own_id else {"time"})
    is_likely = (
        signs & roles.keys() and _Form.of(cells_of(head([key]), key)).distinct_share < _MOSTLY
    )
    return roles if is_likely else {}


def is_id_name(name: str) -> bool:
    """Whether a column is called as only ids are, such as `CustomerID` or `id_client`."""
    return bool(_ID.fullmatch(_words(name)))


def is_own_id_name(name: str) -> bool:
    """Whether a column is called as the customer's own id is, unlike `ShopID`."""
    return bool(_OWN_ID.fullmatch(_words(name)))


def names_a_buyer(name: str) -> bool:
    """Whether a column of ids is by its name that of the customers, such as `CLIENTNUM`."""
    return bool(_BUYER_KEY.fullmatch(_words(name)))


def may_be_id_name(name: str) -> bool:
    """Whether a column is called as ids often are, such as `policy_no`."""
    return bool(_NUMBERED.fullmatch(_words(name)) or _OWNER_KEY.fullmatch(_words(name)))


def is_measure_name(name: str) -> bool:
    """Whether a column is called as a measurement is, such as `age` or `total_spend`."""
    return bool(_MEASURE.search(_words(name)))


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
