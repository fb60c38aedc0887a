"""Counts the items, and computes the best cells of each row of C from its tiles."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine, Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Floats, Ints
from orework.recommender.algorithm.product import NO_BAN, best_of_parts, multiply
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Histories
from orework.recommender.distributed import tiles
from orework.recommender.distributed.tiles import Tile
from orework.recommender.kernels.matrix import ONES, Matrix, Singles
from orework.recommender.kernels.product import Formula, Product
from orework.tables.ids import look_up

_BYTES_PER_CELL = 16


class Statistics(NamedTuple):
    """Counts over all users.

    Attributes:
        user_type: The type of the users' ids.
        users: The users.
        pairs: The pairs of user and item that were seen.
        popularity: For each item, the users who like it.
        reach: For each item, the sum of those users' numbers of likes, which its row of C costs.
        votes: For each item, the sum of 1 / those numbers.
        squared_votes: For each item, the sum of the squares of those shares.
    """

    user_type: pl.DataType
    users: int
    pairs: int
    popularity: Ints
    reach: Ints
    votes: Floats
    squared_votes: Floats

    def scales(self, alpha: float) -> Singles:
        """For each item, a power of two at which its users' rounded votes add up within 31 bits."""
        sums, step = (self.popularity, self.votes, self.squared_votes), min(int(alpha), 1)
        # By Hölder's inequality, the sums at two whole powers bound the sum at one between them.
        totals = sums[step] ** (step + 1.0 - alpha) * sums[step + 1] ** (alpha - step)
        # The margin is irrational, so that no total lies where its last digit would matter.
        room = (2.0**31 - self.popularity) / (np.where(totals, totals, 1) * np.pi / 3)
        scales: Singles = np.ldexp(np.float32(0.5), np.frexp(room)[1])
        return scales


class Cells(NamedTuple):
    """Which cells of C to keep, and as what.

    Attributes:
        formula: What becomes of each cell.
        most: The most cells to keep in a row.
        advice: What to change if they cannot fit in memory.
        alpha: Each user counts as (number of likes) ** -alpha.
        has_diagonal: Whether an item may be its own neighbour.
        best_first: Whether to sort each row.
    """

    formula: Formula
    most: int
    advice: str
    alpha: float = 0.0
    has_diagonal: bool = False
    best_first: bool = False


class Rows(NamedTuple):
    """A row of cells for each of some items, which ascend."""

    items: Ints
    cells: Matrix


@dataclass(frozen=True)
class Training:
    """The likes of all users, ready for any method."""

    statistics: Statistics
    tiles: Blocks[Tile]
    group_count: int
    engine: Engine

    @classmethod
    def of(
        cls, histories: Blocks[Histories], width: int, engine: Engine, *, by_rating: bool = False
    ) -> "Training":
        """Prepare persisted histories over `width` items."""
        threads, narrow = engine.threads, matrices.column_type(width)
        liked = histories.map(lambda block: (block, block.likes(threads, by_rating=by_rating)))
        statistics = liked.map(lambda pair: _count(*pair, width, threads)).reduce(_add)
        # Unpruned rows can outweigh the histories that they are made from.
        cells = int(np.minimum(statistics.reach, width).sum()) if by_rating else 0
        groups = tiles.group_items(statistics.popularity, cells, engine)
        likes = liked.map(lambda pair: matrices.with_columns_as(pair[1], narrow))
        return cls(statistics, tiles.cut(likes, groups, threads), len(groups), engine)

    @property
    def width(self) -> int:
        return len(self.statistics.popularity)

    def persisted(self) -> "Training":
        """The same, to be fitted more than once."""
        return replace(self, tiles=self.tiles.persist())

    def rows(self, wanted: Cells) -> Blocks[Rows]:
        """Every item's row, in order. Each tile offers its best cells, and the best win."""
        threads, width = self.engine.threads, self.width
        scales = self.statistics.scales(wanted.alpha) if wanted.alpha else ONES
        offers = self.tiles.map(partial(_candidates, wanted, scales, threads))
        if self.group_count == 1:
            return offers
        ranges = self._ranges(wanted.most)
        by_range = offers.shuffle(len(ranges), lambda rows: [_within(it, rows) for it in ranges])
        return by_range.map(partial(_best, wanted, width, threads))

    def _ranges(self, most: int) -> list[slice]:
        """Runs of items whose offers fit in a shard. Every tile sends to each, so they are few."""
        groups = self.group_count
        cells = np.minimum(self.statistics.reach, min(groups * most, self.width)) + 1
        # Asked for a multiple, the engine goes by the bytes and hardly by its number of cores.
        shards = self.engine.shard_count(groups * _BYTES_PER_CELL * int(cells.sum()))
        return slices_by_cost(cells, -(-shards // groups))


def _count(block: Histories, likes: Matrix, width: int, threads: Threads) -> Statistics:
    popularity, reach, *votes = matrices.tally(likes, width, threads).T
    counts = len(block.users), len(block.seen.columns)
    return Statistics(block.users.dtype, *counts, popularity.astype(int), reach.astype(int), *votes)


def _add(parts: list[Statistics]) -> Statistics:
    types, *counts = zip(*parts, strict=True)
    return Statistics(types[0], *(sum(column[1:], column[0]) for column in counts))


def _candidates(wanted: Cells, scales: Singles, threads: Threads, tile: Tile) -> Rows:
    left, width = tile.by_item, tile.by_item.row_count
    if wanted.alpha:
        votes = (np.maximum(tile.lengths, 1.0) ** -wanted.alpha).astype(np.float32)
        left = left._replace(values=look_up(left.columns, votes, threads))
    banned = NO_BAN if wanted.has_diagonal else matrices.one_each(np.arange(width))
    cut = width, wanted.most, wanted.best_first
    product = Product(left, tile.by_user, banned, wanted.formula, *cut, scales, tile.copies)
    return Rows(tile.items, multiply(product, tile.items, threads, wanted.advice))


def _within(items: slice, rows: Rows) -> Rows:
    span = slice(*rows.items.searchsorted([items.start, items.stop]))
    return Rows(rows.items[span], matrices.rows_of(rows.cells, span))


def _best(wanted: Cells, width: int, threads: Threads, offers: list[Rows]) -> Rows:
    items, places = np.unique(np.concatenate([it.items for it in offers]), return_inverse=True)
    parts = matrices.stacked([it.cells for it in offers])
    cut = width, wanted.most, wanted.best_first
    return Rows(items, best_of_parts(parts, places, *cut, threads, wanted.advice))
