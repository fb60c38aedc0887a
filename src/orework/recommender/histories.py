"""What some users have: the rows of X."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.kernels.arrays import Ints
from orework.recommender import matrices
from orework.recommender.kernels.matrix import ONES, Matrix
from orework.tables.ids import UNKNOWN, Vocabulary


@dataclass(frozen=True)
class Histories:
    """Users in the order of their ids, each with a row of all items seen, ascending.

    An entry's value is what the item counts for in scores: 0 if it was seen but not liked.
    """

    users: pl.Series
    seen: Matrix

    def likes(self, *, by_rating: bool) -> Matrix:
        """The entries that count in fitting, as ones. If values are ratings, all of them do."""
        ones = self.seen._replace(values=ONES)
        if by_rating or not len(self.seen.values):
            return ones
        return matrices.only_entries(ones, self.seen.values != 0)

    def everyone(self) -> "Query":
        """A query for all of these users."""
        return Query(self.seen, np.arange(len(self.users)), self.users)

    def among(self, wanted: pl.Series) -> "Query":
        """A query for the wanted users who are here, tagged with their places among the wanted."""
        rows = Vocabulary(self.users).encode(wanted)
        places = np.flatnonzero(rows != UNKNOWN)
        return Query(self.seen, rows[places].astype(np.int64), pl.Series("user", places))

    def just(self, user: object) -> "Query":
        """Like `everyone`, for the user with exactly this id, or for nobody. It takes no scan."""
        ids, rows = self._index
        if len(ids) and type(user) is type(ids[0]):
            place = bisect_left(ids, user)  # type: ignore[call-overload]
            if place < len(ids) and ids[place] == user:
                return Query(self.seen, rows[place : place + 1], ids.slice(place, 1))
        return Query(self.seen, rows[:0], ids.clear())

    @cached_property
    def _index(self) -> tuple[pl.Series, Ints]:
        """The ids as Python orders them, which for text is not as numbers, and their rows."""
        rows = self.users.arg_sort()
        return self.users[rows], rows.to_numpy().astype(np.int64)


class Query(NamedTuple):
    """Some rows of a matrix of histories that are to be scored, and what to know them by."""

    seen: Matrix
    rows: Ints
    tags: Any
