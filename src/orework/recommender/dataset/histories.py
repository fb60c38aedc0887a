"""What some users have: the rows of X."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.engine import Threads
from orework.kernels.arrays import Ints
from orework.recommender.dataset import matrices
from orework.recommender.kernels.matrix import ONES, Matrix, Singles
from orework.tables.ids import UNKNOWN, Vocabulary

_USERS_AT_ONCE = 500_000  # Ctrl-C waits for this many to be indexed or looked up.


@dataclass(frozen=True)
class Histories:
    """Users in the order of their ids, each with a row of all items seen, ascending.

    An entry's value is what the item counts for in scores: 0 if it was seen but not liked.
    `repeats` has each entry's own score for lists that include seen items, or is empty.
    """

    users: pl.Series
    seen: Matrix
    repeats: Singles = field(default_factory=lambda: ONES)

    def likes(self, threads: Threads, *, by_rating: bool) -> Matrix:
        """The entries that count in fitting, as ones. If values are ratings, all of them do."""
        ones = self.seen._replace(values=ONES)
        if by_rating or not len(self.seen.values):
            return ones
        return matrices.only_entries(ones, self.seen.values != 0, threads)

    def in_runs(self, per_user: int = 0) -> Iterator["Histories"]:
        """The same users, few enough at a time to hold this many more items for each."""
        return map(self.part, matrices.runs_of(self.seen, per_user))

    def part(self, rows: slice) -> "Histories":
        """A run of the users."""
        repeats = self.repeats[self.seen.offsets[rows.start] : self.seen.offsets[rows.stop]]
        return Histories(self.users[rows], matrices.rows_of(self.seen, rows), repeats)

    def everyone(self) -> "Query":
        """A query for all of these users."""
        return Query(self.seen, np.arange(len(self.users)), self.users, self.repeats)

    def item_by_item(self, candidate: int) -> "Query":
        """One user's items, each in a row of its own. An item with its own score stands alone."""
        _, items, values = self.seen
        is_own = (items == candidate) if len(self.repeats) else np.zeros(len(items), np.bool_)
        if is_own.any():
            seen = Matrix(np.arange(2), items[is_own], values[is_own])
            return Query(seen, np.arange(1), None, self.repeats[is_own])
        return Query(Matrix(np.arange(len(items) + 1), items, values), np.arange(len(items)), None)

    def among(self, wanted: pl.Series) -> "Query":
        """A query for the wanted users who are here, tagged with their places among the wanted."""
        known, step = Vocabulary(wanted), max(_USERS_AT_ONCE, len(wanted))
        runs = (self.users.slice(first, step) for first in range(0, len(self.users) + 1, step))
        places = np.concatenate([known.encode(users) for users in runs])
        rows = np.flatnonzero(places != UNKNOWN)
        tags = pl.Series("user", places[rows].astype(np.int64))
        return Query(self.seen, rows, tags, self.repeats)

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
    repeats: Singles = ONES


NO_HISTORY = Matrix(np.zeros(2, np.int64), np.empty(0, np.uint32))
