"""Refuses baskets that make no sense to mine, as a misread input gives them."""

import polars as pl

from orework.errors import InputError
from orework.io.columns import listed, shown
from orework.io.sniff.formats import FLAGS, MISSING

# Fewer baskets than these can be so by chance, unless their items look like lists.
_MANY_BASKETS = 20
_FEW_BASKETS = 5
_LIST_MARK = r"[^\w .-]"


def check_baskets(
    items: pl.Series, baskets: int, purchases: int, *, is_listed: bool, may_be_single: bool
) -> None:
    """Check the distinct items, the number of baskets, and the sum of their sizes.

    Python lists (`is_listed`) were not parsed, so only items that look joined are a sign there.
    Baskets `may_be_single` items if the user has said that no cell holds several.
    """
    if len(items) < 2 or baskets < _FEW_BASKETS:
        return
    if baskets >= _MANY_BASKETS and not items.dtype.is_integer() and _are_flags(items):
        raise InputError(
            f"The only items are {listed(items.to_list())}, which are flags.\n"
            'If the table has a column for each item, pass layout="one-hot" and no item=.'
        )
    if purchases > baskets or may_be_single:
        return
    texts = items.cast(pl.String)
    joined = texts.filter(texts.str.contains(_LIST_MARK))
    if len(joined) or (baskets >= _MANY_BASKETS and not is_listed):
        example = shown(joined[0] if len(joined) else texts[0])
        raise InputError(
            f"All {baskets:,} baskets hold one item, such as {example}.\n"
            "If that is several items, say what divides them: with item_separator= in a column, "
            "or separator= in basket lines. For order lines, basket= must name the order. "
            'If each basket does hold one item, pass item_separator="".'
        )


def refuse_rows_of_flags(lists: pl.Series, name: str) -> None:
    """Check the first lists of an input: a one-hot table has names for its items, and they none."""
    if len(lists) < 3 or lists[0] is None or len({*map(str, lists[0][:9].drop_nulls())}) > 2:
        return
    lengths = lists.list.len() if lists.dtype == pl.List else lists.arr.len()
    if lengths[0] > 2 and lengths.n_unique() == 1:
        values = lists.explode().drop_nulls()
        if not values.dtype.is_nested() and values.n_unique() == 2 and _are_flags(values.unique()):
            raise InputError(
                f"{name} holds rows of flags, not lists of items.\n"
                "Pass them as a table with a column for each item, or as a NumPy array."
            )


def _are_flags(items: pl.Series) -> bool:
    few = items.head(len(FLAGS) + len(MISSING)).cast(pl.String)
    return {*FLAGS, *MISSING}.issuperset(map(str.lower, few.to_list()))
