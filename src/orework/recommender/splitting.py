"""Holds some of each user's items out, to measure how well a method finds them again."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks, Threads
from orework.kernels.arrays import Flags, Ints, Words
from orework.recommender import matrices
from orework.recommender.coding import Dataset, Ratings
from orework.recommender.kernels.matrix import Matrix

# Users are dealt into this many lots, whose spread tells a real gain from luck.
LOTS = 64
_ROW_BITS = 20  # `Ratings.in_runs` gives far fewer users at a time than these can number.


class Answers(NamedTuple):
    """For each user, the liked items that were held out, ascending, and the user's lot."""

    liked: Matrix
    lots: Ints


class Fold(NamedTuple):
    """Some users' rows, split in two."""

    train: Ratings
    answers: Answers


@dataclass(frozen=True)
class Split:
    """Hold out a share of each user's items: the latest, or those that the seed picks."""

    by_time: bool
    share: float
    seed: int


def split_ratings(dataset: Dataset, split: Split | None, threads: Threads) -> Blocks[Fold]:
    """Split each user's items. With no `split`, the rows of a test table are held out."""
    ids = dataset.catalogue.vocabulary.ids
    hashes = _hashes(ids, split.seed if split else 0)
    fold = partial(_fold, split, hashes, dataset.min_rating)
    return dataset.blocks.flat_map(lambda block: threads.map(fold, [*block.in_runs()])).persist()


def _fold(split: Split | None, hashes: Words, min_rating: float | None, block: Ratings) -> Fold:
    width = len(hashes)
    is_held = block.seen.columns >= width if split is None else _held_out(block, split, hashes)
    liked = block.only(is_held).histories(min_rating).likes(Threads(1), by_rating=False)
    lots = (_hashes(block.users, 0) % LOTS).astype(np.int64)
    return Fold(block.only(~is_held), Answers(liked._replace(columns=liked.columns % width), lots))


def _held_out(block: Ratings, split: Split, item_hashes: Words) -> Flags:
    rows, lengths = matrices.row_of_each(block.seen), block.seen.lengths
    # Every user keeps an item, and the nearest whole number of the others is held out.
    kept = np.maximum(lengths - np.floor(lengths * split.share + 0.5), 1).astype(np.int64)
    if split.by_time:
        table = pl.DataFrame({"row": rows, "time": block.times})
        places = table.select(pl.col("time").rank("ordinal").over("row")).to_series().to_numpy()
        return np.asarray(places > kept.repeat(lengths))
    # Unequal seeds keep a user and an item of the same id from cancelling out.
    pairs = _hashes(block.users, split.seed + 1).repeat(lengths) ^ item_hashes[block.seen.columns]
    luck = pl.Series(pairs).hash(0).to_numpy() >> _ROW_BITS
    # With its row above its luck, one sort of plain numbers orders the items of every user.
    keys = rows.astype(np.uint64) << (64 - _ROW_BITS) | luck
    last_kept = np.sort(keys)[block.seen.offsets[:-1] + kept - 1]
    return np.asarray(keys > last_kept.repeat(lengths))


def _hashes(ids: pl.Series, seed: int) -> Words:
    """A hash that is the same for the number 1 and the text "1"."""
    return ids.cast(pl.String).hash(seed % 2**64).to_numpy()
