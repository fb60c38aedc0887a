"""Detects lists of items: printed or joined in a cell of text, or padded to one length."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks
from orework.errors import InputError
from orework.io.columns import Joining, cells_of, shown
from orework.io.parse.lists import PRINTED_LIST
from orework.io.sniff.formats import MISSING
from orework.tables.lists import flatten

if TYPE_CHECKING:
    from orework.io.read import Source

# Hive divides the values of an array with the first.
_SEPARATORS = "\x02,;| "
_LIST = re.compile(PRINTED_LIST)
# A name between two tags, such as `[A1] desk [oak]`.
_TAGGED = re.compile(r"""\[[^]['"]*\].|\([^)('"]*\).""")
_PADDING = {*MISSING, "-1", "0"}


class ListSpec(NamedTuple):
    """How a column holds lists, and whether that is only right if no basket has a second row."""

    joining: Joining
    needs_distinct_ids: bool = False


def sniff_lists(
    source: "Source", item: str, basket: str | None, *, may_be_joined: bool = True
) -> ListSpec | None:
    """How the cells of a column hold lists, or None if each is one item."""
    dtype, given = source.type_of(item), source.reading.get("item_separator")
    if dtype in (pl.List, pl.Array):
        return ListSpec(Joining())
    if given == "" or dtype not in (pl.String, pl.Enum, pl.Categorical):
        return None
    head = source.head([item] if basket is None else [item, basket])
    texts = cells_of(head, item).cast(pl.String).str.strip_chars().drop_nulls().unique()
    cells = [cell for cell in texts.to_list() if cell and cell.lower() not in MISSING]
    if joining := _printed(cells, given):
        return ListSpec(joining)
    if given:
        return ListSpec(Joining(given, has_brackets=False))
    mark, is_proven = _separator_of(cells) if may_be_joined else ("", False)
    if mark and (basket is None or not cells_of(head, basket).drop_nulls().is_duplicated().any()):
        return ListSpec(Joining(mark, has_brackets=False), not is_proven)
    if is_proven:
        raise doubtful_lists(source.name, item, mark)
    return None


def doubtful_lists(name: str, item: str, separator: str) -> InputError:
    """The error for cells that look like whole baskets, although a basket has several rows."""
    return InputError(
        f"In {name}, the cells of {shown(item)} look like lists, but some baskets have several "
        f'rows.\nPass item_separator={separator!r} to split them, or item_separator="" if each '
        "cell is one item."
    )


def may_be_padded(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first lines are of one length, or one ends in two words for a missing value."""
    filled = [list(filter(None, row)) for row in rows]
    ends = (row[-1].lower() for row in filled if len(row) > 1 and row[-2] == row[-1])
    return len({*map(len, filled)}) < 2 or any(end in MISSING for end in ends)


def find_padding(lists: Blocks[pl.Series]) -> list[str]:
    """The values, such as `NaN`, that fill up shorter lists to one length, or to several."""
    lengths, lasts = zip(*lists.map(_lengths_and_lasts).collect(), strict=True)
    are_even = len(set().union(*lengths)) == 1
    suspects = sorted(x for x in set().union(*lasts) if are_even or x.lower() in MISSING)
    if not suspects or lists.map(len).reduce(sum) < 2:
        return []
    found = []
    for value in suspects:
        places = lists.map(partial(_places_of, value)).collect()
        is_inside, repeats = map(any, zip(*places, strict=True))
        if not are_even:
            found += [value] * (repeats and not is_inside)
        elif value.lower() in MISSING:
            found += [value] * (repeats or not is_inside)
        elif not is_inside and (repeats or value != "0"):
            found.append(value)
    return found


def _printed(cells: Sequence[str], given: str | None) -> Joining | None:
    """Brackets alone do not make a list of `{6F9619FF-8B86}` or `(unknown)`."""
    lists = [cell for cell in cells if _LIST.match(cell) and not _TAGGED.match(cell)]
    is_r = any(cell.startswith("c(") for cell in lists)
    is_plain = given or any(re.search(r"^\[|[,'\"]|^\{[^-]*\}$", cell) for cell in lists)
    if lists and is_plain and (is_r or len(lists) == len(cells)):
        return Joining(given or ",", may_be_bare=is_r)
    return None


def _separator_of(cells: Collection[str]) -> tuple[str, bool]:
    """The mark at which cells such as `tea,jam` may split, and whether the parts prove it."""
    text = "".join(cells)
    for mark in (mark for mark in _SEPARATORS if mark in text):
        if mark == " " and not "".join(text.split()).isdecimal():
            continue
        lists = [[item.strip() for item in cell.split(mark)] for cell in cells]
        long = [items for items in lists if len(items) > 1]
        # The parts of a name such as `Shirt, red` keep their places. Items do not.
        firsts = {items[0] for items in lists}
        moving = firsts & {item for items in long for item in items[1:]}
        if 2 * len(long) > len(lists) and 4 * len(moving) > len(firsts):
            return mark, True
        if 4 * len(long) > len(lists) and len({*map(len, lists)}) > 1:
            return mark, False
    return "", False


def _lengths_and_lasts(lists: pl.Series) -> tuple[set[int], set[str]]:
    offsets, values = flatten(lists)
    lengths = np.diff(offsets)
    ends = {int(lengths.min()), int(lengths.max())} if len(lengths) else set()
    # A number pads only lists of one length.
    if max(ends, default=0) < 2 or (len(ends) > 1 and values.dtype.is_integer()):
        return ends, set()
    lasts = values.gather(offsets[1:][lengths > 0] - 1)
    if lasts.dtype == pl.String:
        lasts = lasts.filter(lasts.str.len_bytes().to_numpy() <= max(map(len, _PADDING)))
    texts = lasts.unique().cast(pl.String).to_list() if len(lasts) else []
    return ends, {text for text in texts if text.lower() in _PADDING}


def _places_of(value: str, lists: pl.Series) -> tuple[bool, bool]:
    """Whether another value follows this one in any list, and whether a list has it twice."""
    offsets, values = flatten(lists)
    marks = values == int(value) if values.dtype.is_integer() else values.cast(pl.String) == value
    places = marks.arg_true().to_numpy()
    stops = offsets[np.searchsorted(offsets, places, "right")]
    is_followed = (places + 1 < stops) & (np.diff(places, append=0) != 1)
    return bool(is_followed.any()), bool((np.diff(stops) == 0).any())
