"""Cleans ids and other text. A column that is clean already is handed on with no copy."""

import operator
import re
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.io.columns import FAILED_FORMULA, Joining
from orework.io.parse.lists import parse_lists
from orework.io.parts import CellError
from orework.kernels.strings import BLANK, ODD_ID, PADDED, SHORT_WORD, scan_strings
from orework.summary import Summary
from orework.tables.lists import from_arrays
from orework.tables.views import view_chunks

_ONE_THREAD = Threads(1)
_FEW_ROWS = 1 << 18
_EDGES = r"^[\s\x00\x{200b}\x{feff}]+|[\s\x00\x{200b}\x{feff}]+$"
_WIDE_SPACE = r"[\x{a0}\x{2007}\x{202f}]"
_ROUNDED = r"^-?[0-9][.,][0-9]+[eE]\+(1[1-9]|[2-9][0-9])$"
_MAYBE_UNCLEAN = re.compile(r"[^ -~]|^[ #=]|^$| $|\.0$|[eE]\+")
_AS_TEXT = "Its last digits are lost. Export the ids again, as text."
NO_ID = ("na", "null", "\\n", "nan", "none", "n/a", "#n/a", "<na>")


def clean_ids(values: Iterable[object], *, ignore_case: bool = False) -> pl.Series:
    """A user's values, as text that is cleaned as ids are. Compare it with ids cast to String.

    Examples:
        >>> clean_ids([" tea ", 17850.0, "007", 7, ""]).to_list()
        ['tea', '17850', '007', '7', None]
    """
    texts = pl.Series(
        [None if value is None else _spelled(value) for value in values], dtype=pl.String
    )
    return _tidy(texts, is_id=True, lower=ignore_case)


def may_need_cleaning(text: str) -> bool:
    """False if one id is sure to stay as it is: ASCII, with no padding, formula or float."""
    return bool(_MAYBE_UNCLEAN.search(text))


def note_case_variants(ids: pl.Series, noun: str, summary: Summary) -> None:
    """Say in the summary if distinct ids, such as all items, differ only by case, or mean none."""
    if ids.dtype not in (pl.String, pl.Enum, pl.Categorical):
        return
    texts = ids.cast(pl.String)
    lower = texts.str.to_lowercase()
    note_stand_ins(texts.filter(lower.is_in(NO_ID)), noun, summary)
    if lower.n_unique() < len(lower):
        variants = texts.filter(lower.is_duplicated()).sort()
        first, second, *_ = variants.filter(variants.str.to_lowercase() == variants[0].lower())
        summary.notes.append(
            f"{len(variants):,} {noun} differ only by case, such as {first!r} and {second!r}. "
            "To merge them, pass ignore_case=True."
        )


def note_stand_ins(words: pl.Series, noun: str, summary: Summary) -> None:
    """Say in the summary that these ids, which are among `NO_ID`, may mean none."""
    if len(words):
        summary.notes.append(
            f"One of the {noun} is {words[0]!r}. "
            f"If that means none, pass null_values={words.to_list()!r}."
        )


def clean_text(column: pl.Series, threads: Threads = _ONE_THREAD) -> pl.Series:
    """The column as text, trimmed and in Unicode NFC, with null for blanks."""
    texts = _as_text(column)
    return _clean(texts, _scan(texts, threads), is_id=False, lower=False)


def clean_id_column(column: pl.Series, threads: Threads, *, lower: bool) -> pl.Series:
    """Ids with null for blanks. Their type depends on the column's type, not on its values."""
    dtype = column.dtype
    if dtype.is_integer() or dtype.is_temporal() or dtype == pl.Boolean:
        return column
    if dtype.is_float():
        return _whole_numbers(column)
    if isinstance(dtype, pl.Decimal) and dtype.scale == 0 and dtype.precision <= 18:
        return column.cast(pl.Int64)
    if isinstance(dtype, pl.Enum):
        categories = dtype.categories
        is_plain = not lower and not _scan(categories, threads) & ~SHORT_WORD
        if is_plain or _tidy(categories, is_id=True, lower=lower).equals(categories):
            return column
    return clean_text_ids(_as_text(column), threads, lower=lower)[0]


def clean_id_lists(
    column: pl.Series, threads: Threads, *, lower: bool, joining: Joining
) -> pl.Series:
    """Lists of ids without blanks. A missing list is an empty one."""
    if column.dtype in (pl.List, pl.Array):
        lists = column if column.dtype == pl.List else column.arr.to_list()
    else:
        lists = parse_lists(clean_text(column, threads), joining)
    if lists.has_nulls():
        lists = lists.fill_null(pl.Series([[]], dtype=lists.dtype).first())
    ids = lists.explode(empty_as_null=False)
    try:
        cleaned = clean_id_column(ids, threads, lower=lower)
    except CellError as error:
        error.index = int(lists.list.len().cum_sum().search_sorted(error.index, side="right"))
        raise
    if cleaned is not ids:
        lists = cut_into_lists(cleaned, lists.list.len())
    return lists.list.drop_nulls() if cleaned.has_nulls() else lists


def cut_into_lists(values: pl.Series, lengths: pl.Series) -> pl.Series:
    """Lists of these lengths that hold `values`, in order."""
    return from_arrays(np.append(0, lengths.to_numpy().cumsum(dtype=np.int64)), values)


def without_values(cells: pl.Series, values: Sequence[str]) -> pl.Series:
    """The cells with null for those that are written as one of these values. Lists lose them."""
    if isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested():
        return cells.list.eval(pl.element().filter(~_is_one_of(pl.element(), values)))
    if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Enum, pl.Categorical)):
        return cells
    cell = pl.first()
    return cells.to_frame("cell").select(pl.when(~_is_one_of(cell, values)).then(cell)).to_series()


def _is_one_of(cells: pl.Expr, values: Sequence[str]) -> pl.Expr:
    texts = cells.cast(pl.String).str.strip_chars()
    return texts.is_in([*values, *(f"{value}.0" for value in values)])


def clean_text_ids(texts: pl.Series, threads: Threads, *, lower: bool) -> tuple[pl.Series, bool]:
    """Clean ids, and whether one may be a short word such as `NA`, which costs nothing to tell."""
    found = _scan(texts, threads)
    cleaned = _clean(texts, found, is_id=True, lower=lower)
    return cleaned, bool(found & (SHORT_WORD | PADDED))


def _spelled(value: object) -> str:
    """As Polars spells the value in a column that is cast to String."""
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column
    if not (column.dtype.is_nested() or column.dtype.is_object()):
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError:
            pass
    if column.null_count() == len(column):
        return pl.repeat(None, len(column), dtype=pl.String, eager=True)
    index = int(column.is_not_null().arg_true()[0])
    raise CellError(index, column[index : index + 1].to_list()[0], "text or a number")


def _whole_numbers(column: pl.Series) -> pl.Series:
    numbers = column.fill_nan(None)
    # Beyond this limit, neighbouring ids have already been rounded to the same float.
    limit = 2.0 ** (53 if column.dtype == pl.Float64 else 24)
    misfits = ((numbers != numbers.floor()) | (numbers.abs() > limit)).arg_true()
    if len(misfits):
        value = numbers[misfits[0]]
        advice = _AS_TEXT if abs(value) > limit else ""
        raise CellError(misfits[0], value, "text or an exact whole number", advice)
    return numbers.cast(pl.Int64)


def _clean(texts: pl.Series, found: int, *, is_id: bool, lower: bool) -> pl.Series:
    """Clean text in which `_scan` has `found` this. Returns `texts` itself if nothing changes."""
    found &= ~(SHORT_WORD | (0 if is_id else ODD_ID))
    if not lower and found in (0, BLANK):
        return texts.replace("", None) if found else texts
    distinct = texts.unique()
    cleaned = _tidy(distinct, is_id=is_id, lower=lower)
    if found & (ODD_ID | PADDED) and is_id:
        _refuse_lost_ids(texts, distinct)
    changed = cleaned.ne_missing(distinct)
    if not changed.any():
        return texts
    return texts.replace(distinct.filter(changed), cleaned.filter(changed))


def _refuse_lost_ids(texts: pl.Series, distinct: pl.Series) -> None:
    """Ids that a spreadsheet has rounded, or failed to compute, would merge their owners."""
    bare = distinct.str.strip_chars()
    is_lost = bare.str.contains(f"{_ROUNDED}|{FAILED_FORMULA}")
    if is_lost.any():
        index = texts.is_in(distinct.filter(is_lost).implode()).arg_true()[0]
        is_formula = "#" in texts[index]
        advice = "Correct the cell, or leave its row out with where=." if is_formula else _AS_TEXT
        raise CellError(index, texts[index], "an id", advice)


def _tidy(texts: pl.Series, *, is_id: bool, lower: bool) -> pl.Series:
    tidy = pl.first().str.replace_all(_EDGES, "").str.replace_all(_WIDE_SPACE, " ")
    if is_id:
        # Exports write ="007" so that a spreadsheet keeps the zeros.
        tidy = tidy.str.replace(r'^(?:(-?[0-9]+)\.0|="([0-9]+)")$', "$1$2")
    if lower:
        tidy = tidy.str.to_lowercase()
    return texts.to_frame().select(tidy.str.normalize("NFC").replace("", None)).to_series()


def _scan(texts: pl.Series, threads: Threads) -> int:
    """What the kernel finds in the strings. With nothing found, all are clean."""
    parts = view_chunks(texts.drop_nulls() if texts.has_nulls() else texts)
    if len(texts) <= _FEW_ROWS:
        return reduce(operator.or_, (scan_strings(part.views, part.buffers) for part in parts), 0)
    findings = threads.map(lambda part: scan_strings(part.views, part.buffers), parts)
    return reduce(operator.or_, findings, 0)
