"""The encoded input: each user's items, with their ratings and times."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Blocks
from orework.engine.local import LocalBlocks
from orework.kernels.arrays import Flags, Floats, Words, offsets_of
from orework.orders.catalogue import Catalogue
from orework.recommender.dataset import matrices
from orework.recommender.dataset.calendar import Calendar
from orework.recommender.dataset.histories import Histories
from orework.recommender.kernels.matrix import Matrix

NO_NUMBERS: Floats = np.empty(0)

_USUAL_LIST = 20
# A user's cost is the square of this, so one id for all guests would outweigh any sample.
_MOST_SAMPLED_ENTRIES = 20_000


class Ratings(NamedTuple):
    """Some users' items, ascending. `ratings` and `times` have a cell for each entry, or none.

    With `times`, an item has an entry for each order that held it, from the earliest.
    """

    users: pl.Series
    seen: Matrix
    ratings: Floats = NO_NUMBERS
    times: Floats = NO_NUMBERS

    def only(self, is_kept: Flags) -> "Ratings":
        """The same users with some of their entries."""
        if is_kept.all():
            return self
        ratings, times = (cells.compress(is_kept) if len(cells) else cells for cells in self[2:])
        return Ratings(self.users, matrices.only_entries(self.seen, is_kept), ratings, times)

    def only_users(self, is_kept: Flags) -> "Ratings":
        """Some of the users."""
        lengths = self.seen.lengths
        _, seen, ratings, times = self.only(is_kept.repeat(lengths))
        seen = seen._replace(offsets=offsets_of(lengths[is_kept]))
        return Ratings(self.users.filter(is_kept), seen, ratings, times)

    def in_runs(self) -> Iterator["Ratings"]:
        """The same users, a few at a time."""
        for rows in matrices.runs_of(self.seen, _USUAL_LIST):
            span = slice(self.seen.offsets[rows.start], self.seen.offsets[rows.stop])
            seen = matrices.rows_of(self.seen, rows)
            yield Ratings(self.users[rows], seen, self.ratings[span], self.times[span])

    def pair_edges(self) -> Flags:
        """Whether a new pair of user and item begins at each entry, and one more True."""
        items = self.seen.columns
        edges = np.ones(len(items) + 1, np.bool_)
        np.not_equal(items[1:], items[:-1], out=edges[1:-1])
        edges[self.seen.offsets] = True
        return edges

    def latest(self) -> "Ratings":
        """The last entry of each pair."""
        return self.only(self.pair_edges()[1:]) if len(self.times) else self

    def liked(self, min_rating: float | None) -> "Ratings":
        """The entries that reach the rating."""
        is_rated = min_rating is not None and len(self.ratings)
        return self.only(self.ratings >= (min_rating or 0)) if is_rated else self

    def histories(self, min_rating: float | None, *, by_rating: bool = False) -> Histories:
        """Each item weighs its last rating if `by_rating`, or else 1 if that is a like, or 0."""
        users, seen, ratings, _ = self.latest()
        if not len(ratings) or (min_rating is None and not by_rating):
            return Histories(users, seen)
        weights = memory.empty(len(ratings), np.float32)
        weights[:] = ratings if by_rating else ratings >= (min_rating or 0)
        return Histories(users, seen._replace(values=weights))


@dataclass(frozen=True)
class Dataset:
    """All users' ratings.

    Attributes:
        blocks: Whole users, in the order of their ids.
        catalogue: The items.
        min_rating: The least rating that is a like, or None if all are.
        calendar: The span of the times, if there are any.
    """

    blocks: Blocks[Ratings]
    catalogue: Catalogue
    min_rating: float | None = None
    calendar: Calendar | None = None

    def histories(self, *, by_rating: bool) -> Blocks[Histories]:
        """The rows of X, with every like counted alike."""
        min_rating = self.min_rating
        return self.blocks.map(lambda block: block.histories(min_rating, by_rating=by_rating))

    def only_items(self, is_kept: Flags) -> "Dataset":
        """The same ratings with a smaller catalogue, which must keep every item that they hold."""
        codes = (np.cumsum(is_kept) - 1).astype(np.uint32)

        def recoded(block: Ratings) -> Ratings:
            return block._replace(seen=block.seen._replace(columns=codes[block.seen.columns]))

        catalogue = self.catalogue.only(is_kept)
        return replace(self, blocks=self.blocks.map(recoded), catalogue=catalogue)

    def entry_count(self) -> int:
        """The entries of all users."""
        return self.blocks.map(lambda block: len(block.seen.columns)).reduce(sum)

    def sample(self, most_entries: int) -> tuple["Dataset", float]:
        """Whole users with about this many entries, on the driver, and the share that was drawn.

        Users are drawn by their ids, so every engine draws the same.
        """
        share = min(most_entries / max(self.entry_count(), 1), 1)
        users, seen, *numbers = zip(*self.blocks.map(partial(_drawn, share)).collect(), strict=True)
        block = Ratings(pl.concat(users), matrices.stacked(seen), *map(np.concatenate, numbers))
        return replace(self, blocks=LocalBlocks([block])), share


def hash_ids(ids: pl.Series, seed: int) -> Words:
    """A hash that is the same for the number 1 and the text "1"."""
    return ids.cast(pl.String).hash(seed % 2**64).to_numpy()


def _drawn(share: float, block: Ratings) -> Ratings:
    is_drawn = block.seen.lengths <= _MOST_SAMPLED_ENTRIES
    if share < 1:
        is_drawn &= hash_ids(block.users, 0) * 2.0**-64 <= share
    return block.only_users(is_drawn)
