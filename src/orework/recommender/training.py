"""Counts the items, and brings each range of items together with the users who like them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Ints, offsets_of
from orework.recommender import matrices
from orework.recommender.histories import Histories
from orework.recommender.kernels.matrix import Matrix

_BYTES_PER_ENTRY = 16


class Census(NamedTuple):
    """Counts over all users.

    Attributes:
        user_type: The type of the users' ids.
        users: The users.
        pairs: The pairs of user and item that were seen.
        popularity: For each item, the users who like it.
        reach: For each item, the sum of those users' numbers of likes, which its row of C costs.
    """

    user_type: pl.DataType
    users: int
    pairs: int
    popularity: Ints
    reach: Ints


class Shard(NamedTuple):
    """All that the rows of C for some `items` need: X, of only their users, and its transpose."""

    items: Ints
    by_user: Matrix
    by_item: Matrix


@dataclass(frozen=True)
class Training:
    """The likes of all users, ready for any method."""

    census: Census
    shards: Blocks[Shard]
    engine: Engine

    @classmethod
    def of(
        cls, histories: Blocks[Histories], width: int, engine: Engine, *, by_rating: bool = False
    ) -> "Training":
        """Prepare persisted histories over `width` items."""
        threads = engine.threads

        def count(block: Histories) -> tuple[Matrix, Census]:
            likes = block.likes(by_rating=by_rating)
            tallies = matrices.tally(likes, width, threads)
            users = block.users
            return likes, Census(users.dtype, len(users), len(block.seen.columns), *tallies.T)

        def deal(counted: tuple[Matrix, Census]) -> list[tuple[slice, Matrix]]:
            likes = matrices.with_columns_as(counted[0], matrices.column_type(width))
            if len(ranges) == 1:
                return [(ranges[0], likes)]
            return [(items, _users_of(items, likes)) for items in ranges]

        def assemble(pieces: list[tuple[slice, Matrix]]) -> Shard:
            items, by_user = pieces[0][0], matrices.stacked([piece for _, piece in pieces])
            by_item = matrices.transposed(by_user, width, threads)
            return Shard(np.arange(items.start, items.stop), by_user, by_item)

        counted = histories.map(count)
        census = counted.map(lambda pair: pair[1]).reduce(_add)
        # Unpruned rows can outweigh the histories that they are made from.
        entries = census.pairs + (np.minimum(census.reach, width).sum() if by_rating else 0)
        # Ranges of equal cost share out a huge history's work, as it adds to each of its items.
        ranges = slices_by_cost(
            census.reach + 1, engine.shard_count(_BYTES_PER_ENTRY * int(entries))
        )
        return cls(census, counted.regroup(len(ranges), deal).map(assemble), engine)

    @property
    def width(self) -> int:
        return len(self.census.popularity)

    def persisted(self) -> "Training":
        """The same, to be fitted more than once."""
        return replace(self, shards=self.shards.persist())


def _add(parts: list[Census]) -> Census:
    types, *counts = zip(*parts, strict=True)
    return Census(types[0], *(sum(column[1:], column[0]) for column in counts))


def _users_of(items: slice, likes: Matrix) -> Matrix:
    """The rows that have any of these items."""
    before = offsets_of((likes.columns >= items.start) & (likes.columns < items.stop))
    return matrices.only_rows(likes, np.diff(before[likes.offsets]) > 0)
