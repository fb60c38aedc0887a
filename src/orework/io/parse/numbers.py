"""Parses numbers as people write them. A cell that does not fit gives null."""

import re

import polars as pl

_SIGNS = "$€£¥₹₩₽₺₪฿₫₱₦"
_CODES = r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|MXN|kr\.?|zł|Kč"
_CURRENCY = rf"[A-Z]{{0,2}}[{_SIGNS}]"
_BEFORE = rf"(?:{_CURRENCY}\s*|(?:{_CODES})\s+)"
_AFTER = rf"(?:\s*(?:{_CURRENCY}|%)|\s+(?:{_CODES}))"
_UNIT = rf"{_CURRENCY}|%|{_CODES}"
_FULL_WIDTH = {chr(ord(each) + 0xFEE0): each for each in "0123456789.,-+%"}
_DIGITS = r"(\d{1,3}([.,'\u2019\s]\d{2,3})*[.,'\u2019\s]\d{3}|\d+)([.,\uff0e]\d*)?|[.,]\d+"
# A number in any of the formats. Both Python and Polars can match it.
NUMBER_LIKE = rf"^[-+(\u2212]?{_BEFORE}?[-(]?({_DIGITS})([eE][-+]?\d+)?[-)]?{_AFTER}?[-)]?$"


def may_be_number(text: str) -> bool:
    return re.match(NUMBER_LIKE, text) is not None


def units_of(numbers: pl.Series) -> pl.Series:
    """The currency or % of each number, or else a blank. A zero needs none, and has null."""
    units = numbers.str.extract(_UNIT, 0).fill_null("")
    return units.set(~numbers.str.contains("[1-9]"), None)


def parse_numbers(cells: pl.Series, mark: str) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False) if mark == "." else None
    if numbers is None or numbers.null_count() > cells.null_count():
        numbers = _normalize(cells, mark).cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _normalize(cells: pl.Series, mark: str) -> pl.Series:
    """Numbers with a unit, thousands marks or an accountant's minus, as a program writes them."""
    if cells.str.contains(r"[^-+0-9.,() ]").any():
        cells = _without_units(cells)
    thousands = rf"[{',' if mark == '.' else '.'}'\x{{2019}}\s]"
    digits = rf"(\d*|[1-9]\d{{0,2}}({thousands}\d{{2,3}})*{thousands}\d{{3}})"
    signed = pl.first().str.replace(r"^\((.+)\)$|^(.+)-$|^\x{2212}(.+)$", "-$1$2$3")
    fits = signed.str.contains(rf"^[-+]?{digits}([{mark}]\d*)?([eE][-+]?\d+)?$")
    plain = signed.str.replace_all(thousands, "").str.replace(mark, ".", literal=True)
    return cells.to_frame().select(pl.when(fits).then(plain)).to_series()


def _without_units(cells: pl.Series) -> pl.Series:
    """A percentage becomes the share that a spreadsheet holds for it."""
    text = pl.first().str.replace_many(_FULL_WIDTH).str.replace(r"([0-9])\s*%([-)]?)$", "${1}e-2$2")
    bare = text.str.replace(rf"^([-+(\u2212]?){_BEFORE}", "$1").str.replace(
        rf"{_AFTER}([-)]?)$", "$1"
    )
    return cells.to_frame().select(bare).to_series()
