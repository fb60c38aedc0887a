"""Refuses a table without a header whose first columns make no sense as users and items."""

from orework.errors import InputError
from orework.io.read import Source
from orework.io.sniff.headers import are_rising

# Fewer users can have one row each by chance.
_MANY_ROWS = 10


def refuse_row_numbers(source: Source) -> None:
    """A saved index, or the users of a matrix, would be users who have one item each."""
    if not source.spec or len(source.spec.columns) < 3:
        return
    rows = source.spec.head
    # Rows in the order of their items may well begin with all users of the first.
    has_many_items = len({cell for row in rows for cell in row[1:2]}) > 1
    if len(rows) >= _MANY_ROWS and has_many_items and are_rising([row[0] for row in rows]):
        raise InputError(
            f"The first column of {source.name} has a new number in each row.\n"
            'If it numbers the rows, pass user="column_2" and item="column_3", and name any rating'
            ' with rating=. If it holds the users, pass user="column_1" and item="column_2".'
        )
