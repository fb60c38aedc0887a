"""Parses lists as JSON, Python, NumPy, R, Spark and PostgreSQL print them."""

import json
import re
from contextlib import suppress

import polars as pl

from orework.io.columns import Joining
from orework.io.parts import CellError
from orework.tables import lists

# Both Python and Polars can match it. The groups hold what is between the brackets.
PRINTED_LIST = (
    r"(?s)^(?:array\(\[(.*)\](?:,\s*dtype=[^)]*)?\)|(?:frozen)?set\((?:\{(.*)\})?\)"
    r"|(?:c|list|List|WrappedArray|ArraySeq)\((.*)\)|(?:character|integer|numeric)\(0\)"
    r"|\[(.*)\]|\{(.*)\}|\((.*)\))$"
)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NUMPY_SCALAR = rf"np\.\w+\(({_QUOTED}|[^()]*)\)"
# NumPy puts only spaces between its values, which are quoted or numbers.
_SPACED = rf"^\s*(?:(?:{_QUOTED}|[-+\d.eE]+|nan|None)\s+)+(?:{_QUOTED}|[-+\d.eE]+|nan|None)\s*$"
_NULLS = ["NULL", "null", "None", "nan", "NaN", "NA", "<NA>"]
_HEX = "[0-9a-fA-F]"
_ESCAPE = rf"(?s)((?:\\u{_HEX}{{4}})+)|\\x({_HEX}{{2}})|\\U(000{_HEX}{{5}})|\\(.)"
_MAPPING = rf"^\{{\s*(?:(?:{_QUOTED})\s*:|\d+: )"
_CUT_SHORT = r"(^|[\s,])\.\.\.([\s,]|$)"


def parse_lists(cells: pl.Series, joining: Joining) -> pl.Series:
    """Clean cells of text as lists of text, whose values may still be padded."""
    if not joining.has_brackets:
        return cells.str.split(joining.separator)
    if joining.separator == "," and cells.str.starts_with("[").all():
        with suppress(pl.exceptions.PolarsError):
            return cells.str.json_decode(pl.List(pl.String))
    inner, is_list = _inner(cells, joining)
    mark = "".join(rf"\x{{{ord(each):x}}}" for each in joining.separator)
    text = pl.first()
    tokens = (
        pl.when(~is_list)
        .then(pl.concat_list(text))
        .when(text.str.contains(_SPACED))
        .then(text.str.extract_all(rf"{_QUOTED}|\S+"))
        .otherwise(text.str.extract_all(rf"\s*(?:{_QUOTED})\s*(?:[{mark}]|$)|[^{mark}]+"))
    )
    offsets, values = lists.flatten(inner.to_frame().select(tokens.fill_null([])).to_series())
    return lists.from_arrays(offsets, _unquoted(values, joining.separator))


def _inner(cells: pl.Series, joining: Joining) -> tuple[pl.Series, pl.Series]:
    """What stands between the brackets of each cell, and whether it has any."""
    is_list = cells.str.contains(PRINTED_LIST)
    inner = cells.str.replace(PRINTED_LIST, "$1$2$3$4$5$6").str.replace_all(_NUMPY_SCALAR, "$1")
    bare = inner.str.replace_all(_QUOTED, "").set(~is_list.fill_null(True), "")
    # R prints a run of whole numbers as 1:3.
    is_single = ~cells.str.contains(r"^\d+:\d+$") & joining.may_be_bare
    is_unfit = ~(is_list | is_single | cells.is_in(_NULLS)) | bare.str.contains(r"(^|,)\s*[\[{]")
    for misfits, expected, advice in (
        (is_unfit, 'a list such as ["tea", "jam"]', ""),
        (cells.str.contains(_MAPPING), "a list", "Save the items alone, or as order lines."),
        (
            bare.str.contains(_CUT_SHORT),
            "a whole list",
            "Save the lists again, as JSON or Parquet.",
        ),
    ):
        if misfits.any():
            index = misfits.arg_true()[0]
            raise CellError(index, cells[index], expected, advice)
    return inner, is_list


def _unquoted(tokens: pl.Series, separator: str) -> pl.Series:
    values = tokens.str.strip_suffix(separator).str.strip_chars()
    is_quoted = values.str.contains(rf"(?s)^(?:{_QUOTED})$")
    texts = values.str.slice(1).str.head(-1).zip_with(is_quoted, values)
    escaped = texts.filter(is_quoted & texts.str.contains("\\", literal=True)).unique()
    if len(escaped):
        texts = texts.replace(escaped, pl.Series(map(_unescaped, escaped))).zip_with(
            is_quoted, texts
        )
    return texts.set(values.is_in(_NULLS).fill_null(False), None)


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[1]:
            return str(json.loads(f'"{escape[1]}"')).encode(errors="replace").decode()
        if digits := escape[2] or escape[3]:
            return chr(int(digits, 16))
        return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[4], escape[4])

    return re.sub(_ESCAPE, character, text)
