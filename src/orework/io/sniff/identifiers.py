"""Tells ids and codes from measurements, by a column's name and the form of its first cells.

Neither is enough alone. `phone` may count calls, and a salary can look like a postcode. In doubt a
column is a measurement, because the loss of one does not show in the segments.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

import polars as pl

from orework.io.columns import cells_of
from orework.io.sniff.roles import propose_roles

Kind = Literal["ids", "codes"]
Head = Callable[[Sequence[str]], pl.DataFrame]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# These match a name's words in lower case, joined by single spaces.
_SUFFIX = " ?(no|nr|num|number|nummer|ref|code)"
_BUYER = "(customer|cust|client|user|member|kunden)"
_OWNER = f"({_BUYER}|account|acct|policy|card|contract|subscriber|household|order|invoice|row)"
_PLACE = "(store|shop|branch|region|agent|product|item)"
_ID = re.compile(f"id( .*)?|(.* )?(id|key|uid|uuid|guid|({_OWNER}|{_PLACE})(id|key))")
_OWN_ID = re.compile(f"({_BUYER} ?)?id")
_BUYER_KEY = re.compile(f"{_BUYER}( ?id| ?key|{_SUFFIX})|customer|client")
_OWNER_KEY = re.compile(f"(.* )?{_OWNER}{_SUFFIX}|customer|client")
_CODE = re.compile(f"(.* )?({_PLACE}{_SUFFIX}|code)")
_NUMBERED = re.compile(f"(.* )?(no|nr|num|number|ref|code)|({_OWNER} )?index|user|account|member")
# The number of something, as in `employees_no` and `product_num`, and what an id went through.
_COUNTED = re.compile("(.* )?([a-z]+[^su ]s (no|nr|num|number)|(product|item) ?num(ber)?)")
_ABOUT_AN_ID = re.compile("id .*([^su]s|ed)")
_WHICH = f"({_SUFFIX})?( (\\d|prefix|home|work|office|billing|shipping|primary|secondary))?"
_POSTCODE = re.compile(
    f"(.* |billing|shipping)?(zip|post ?code|postal|plz|postleitzahl|pincode|cep){_WHICH}"
)
# Telephone numbers, and other codes that are as long.
_PHONE = re.compile(
    "(.* )?((tele|cell|home|work|mobile)?phone|tel|telefon[eo]?|mobile|cell|fax|msisdn|whatsapp"
    f"|contact|ssn|iban|passport|(loyalty|credit) card){_WHICH}"
)
_MEASURE = re.compile(
    r"\b(age|amount|avg|balance|bill|by|calls|cost|count|days|income|mean|minutes|of|per|price"
    r"|rate|revenue|sales|score|share|spend|spent|sum|total|turnover|value|visits|years)\b"
)
_FLAGS = ["0", "1", "0.0", "1.0", "false", "true", "no", "yes", "n", "y"]
_DATE = r"^(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./](\d\d|\d{4}))([ T]|$)"
_QUANTITY = (
    r"(?i)^-?\d[\d.,]* ?(k|m|mm|cm|km|mi|ft|g|kg|lbs?|oz|ml|l|kwh|[kmg]b|ms|s|sec|mins?|h|hrs?"
    r"|(second|minute|hour|day|week|month|year|mile|point)s?)$"
)
# The least whole numbers that are postcodes, telephone numbers or long serial numbers.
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

    @property
    def is_flag_or_date(self) -> bool:
        is_flag = self.distinct_share < 1 and self.cells.str.to_lowercase().is_in(_FLAGS).all()
        return bool(len(self.cells) and (is_flag or self.cells.str.contains(_DATE).all()))

    def is_large(self, least: int) -> bool:
        """Whether they are mostly numbers of at least this size, or text with digits."""
        if self.numbers is None:
            return _are_most(self.cells.str.contains(r"\d"))
        return _are_most(self.numbers >= least)

    def is_code(self, least: int) -> bool:
        """Whether nearly all are of about this size or more, and of one or two lengths.

        A code is shorter where it lost a leading zero, and 0 where unknown. Amounts vary more.
        """
        if self.numbers is None:
            # A postcode may be mostly letters, but `Galaxy S21` is no telephone number.
            digits = 1 if least == _LEAST_POSTCODE else len(str(least))
            return _are_most(self.cells.str.count_matches(r"\d") >= digits)
        filled = self.numbers.filter(self.numbers != 0)
        if not self.is_large(least) or (filled >= least / 2).sum() < _MOSTLY * len(filled):
            return False
        counts = filled.abs().log10().floor().alias("length").value_counts(sort=True)["count"]
        return bool(counts.head(2).sum() >= _MOSTLY * len(filled))


def _are_most(flags: pl.Series) -> bool:
    return bool(flags.sum() > len(flags) / 2)


def sniff_keys(names: Sequence[str], head: Head, index: Sequence[str]) -> dict[str, Kind]:
    """The columns that hold ids or codes, with the likeliest ids of the customers first.

    Args:
        names: The columns to judge, whose cells are single values.
        head: Gives the first rows of some columns.
        index: The columns in which pandas or R saved the labels of the rows.
    """
    patterns = _ID, _OWNER_KEY, _CODE, _NUMBERED, _POSTCODE, _PHONE
    indexes = [name for name in names if name in index]
    words = {name: _words(name) for name in names}
    named = [name for name in names if any(each.fullmatch(words[name]) for each in patterns)]
    suspects = list(dict.fromkeys([*filter(is_id_name, named), *named, *indexes]))
    table = head(suspects) if suspects else pl.DataFrame()
    kinds = {
        name: _kind(words[name], _Form.of(cells_of(table, name)), name in indexes)
        for name in suspects
    }
    return {name: kind for name, kind in kinds.items() if kind}


def _kind(words: str, form: _Form, is_index: bool) -> Kind | None:
    numbers = form.numbers
    if form.is_flag_or_date or (numbers is not None and (numbers % 1 != 0).any()):
        return None
    if _ID.fullmatch(words):
        return None if _is_about_an_id(words, form) else "ids"
    if _MEASURE.search(re.sub("^bill (to )?", "", words)):
        return None
    if is_index:
        return "ids" if numbers is not None or form.distinct_share == 1 else None
    for pattern, least in ((_POSTCODE, _LEAST_POSTCODE), (_PHONE, _LEAST_PHONE)):
        if pattern.fullmatch(words):
            return "codes" if form.is_code(least) else None
    if _COUNTED.fullmatch(words) and not form.is_code(_LEAST_SERIAL):
        return None
    # A buyer who is repeated is an error to report, whereas `order_num` may be a count.
    least_share = 0.5 if _BUYER_KEY.fullmatch(words) else _MOSTLY
    if _OWNER_KEY.fullmatch(words) and (
        form.distinct_share > least_share or form.is_large(_LEAST_POSTCODE)
    ):
        return "ids"
    return None if numbers is None else _kind_of_numbers(words, form, numbers)


def _is_about_an_id(words: str, form: _Form) -> bool:
    """Such as `id_score` and `id_checks`, but not `id_clients`, which has no repeats."""
    is_count = form.distinct_share < _MOSTLY and not form.is_large(_LEAST_POSTCODE)
    return bool(
        _MEASURE.fullmatch(words.split()[-1]) or (is_count and _ABOUT_AN_ID.fullmatch(words))
    )


def _kind_of_numbers(words: str, form: _Form, numbers: pl.Series) -> Kind | None:
    """`visit_number` may be a count, whose values have many lengths and come in any order."""
    is_serial = form.is_large(_LEAST_SERIAL) and form.cells.str.len_bytes().n_unique() == 1
    may_count = words.endswith(("num", "number", "index", "account"))
    if form.distinct_share == 1 and (is_serial or numbers.is_sorted() or not may_count):
        return "ids"
    return "codes" if is_serial or _CODE.fullmatch(words) else None


def sniff_quantity(name: str, head: Head) -> str | None:
    """A cell of a column of text, if they are mostly numbers with a unit, such as `12 kg`."""
    cells = _Form.of(cells_of(head([name]), name)).cells
    quantities = cells.filter(cells.str.contains(_QUANTITY))
    return quantities[0] if len(quantities) > _MOSTLY * len(cells) else None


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


def may_be_serials(least: float, greatest: float, rows: int) -> bool:
    """Whether distinct whole numbers in this range are ids, in a column that has no name.

    Measurements would repeat, with odds of over a hundred to one, or would vary more in length.
    """
    return rows**2 > 10 * (greatest - least) or _LEAST_PHONE <= least <= greatest < 10 * least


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
    letters = (x for x in unicodedata.normalize("NFKD", name) if not unicodedata.combining(x))
    return " ".join(_WORD.findall("".join(letters))).lower()
