"""What some users have: the rows of X."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.kernels.arrays import Ints
from orework.recommender.dataset import matrices
from orework.recommender.kernels.matrix import ONES, Matrix
from orework.tables.ids import UNKNOWN, Vocabulary

_USERS_AT_ONCE = 500_000  # Ctrl-C waits for this many to be indexed or looked up.


@dataclass(frozen=True)
class Histories:
    """Users in the order of their ids, each with a row of all items seen, ascending.

    An entry's value is what the item counts for in scores: 0 if it was seen but not liked.
    """

    users: pl.Series
    seen: Matrix

    def likes(self, threads: Threads, *, by_rating: bool) -> Matrix:
        """The entries that count in fitting, as ones. If values are ratings, all of them do."""
        ones = self.seen._replace(values=ONES)
        if by_rating or not len(self.seen.values):
            return ones
        return matrices.only_entries(ones, self.seen.values != 0, threads)

    def in_runs(self, per_user: int = 0) -> Iterator["Histories"]:
        """The same users, few enough at a time to hold this many more items for each."""
        for rows in matrices.runs_of(self.seen, per_user):
            yield Histories(self.users[rows], matrices.rows_of(self.seen, rows))

    def everyone(self) -> "Query":
        """A query for all of these users."""
        return Query(self.seen, np.arange(len(self.users)), self.users)

    def among(self, wanted: pl.Series) -> "Query":
        """A query for the wanted users who are here, tagged with their places among the wanted."""
        known, step = Vocabulary(wanted), max(_USERS_AT_ONCE, len(wanted))
        runs = (self.users.slice(first, step) for first in range(0, len(self.users) + 1, step))
        places = np.concatenate([known.encode(users) for users in runs])
        rows = np.flatnonzero(places != UNKNOWN)
        return Query(self.seen, rows, pl.Series("user", places[rows].astype(np.int64)))

    def row_of(self, user: object) -> int | None:
        """The row of the user with just this id, from an index that is made on first use."""
        return self._rows.get(user)

    @cached_property
    def _rows(self) -> dict[object, int]:
        rows: dict[object, int] = {}
        for first in range(0, len(self.users), _USERS_AT_ONCE):
            users = self.users.slice(first, _USERS_AT_ONCE).to_list()
            rows.update(zip(users, count(first)))
        return rows


class Query(NamedTuple):
    """Some rows of a matrix of histories that are to be scored, and what to know them by."""

    seen: Matrix
    rows: Ints
    tags: Any


NO_ITEMS = Query(matrices.one_each(np.arange(0)), np.arange(0), None)
