"""Refuses text whose columns make no sense as users and items, as a misread gives them."""

from orework.errors import InputError
from orework.io.columns import shown
from orework.io.read import Source
from orework.io.sniff.graph_matrices import holds_flags
from orework.io.sniff.headers import are_rising
from orework.io.sniff.lists import sniff_lists

# Fewer users can have one row each by chance.
_MANY_ROWS = 10


def check_first_columns(source: Source) -> None:
    """Without a header, the first columns may be a saved index or the cells of a matrix."""
    if not source.spec or len(source.spec.columns) < 3:
        return
    if holds_flags(source, source.spec.columns[1]):
        raise InputError(
            f"The second column of {source.name} holds flags or counts, and no items.\n"
            "Pass a matrix as a NumPy array, or name the columns with user= and item=."
        )
    rows = source.spec.head
    # Rows in the order of their items may well begin with all users of the first.
    has_many_items = len({cell for row in rows for cell in row[1:2]}) > 1
    if len(rows) >= _MANY_ROWS and has_many_items and are_rising([row[0] for row in rows]):
        raise InputError(
            f"The first column of {source.name} has a new number in each row.\n"
            'If it numbers the rows, pass user="column_2" and item="column_3", and name any rating'
            ' with rating=. If it holds the users, pass user="column_1" and item="column_2".'
        )


def refuse_lists(source: Source, user: str, item: str) -> None:
    """A row for each user, with a list in its cell, would give each user one item of their own."""
    if not source.spec or source.head([user]).is_duplicated().any():
        return
    lists = sniff_lists(source, item, None)
    if lists and not lists.needs_distinct_ids and "item_separator" not in source.reading:
        raise InputError(
            f"In {source.name}, the cells of {shown(item)} look like lists.\n"
            'Give each user and item a row. If each cell is one item, pass item_separator="".'
        )
