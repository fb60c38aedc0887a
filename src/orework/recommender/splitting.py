"""Holds some of each user's items out, to measure how well a method finds them again."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks
from orework.kernels.arrays import Flags, Ints, Words
from orework.recommender import matrices
from orework.recommender.coding import Dataset, Ratings
from orework.recommender.kernels.matrix import Matrix

# Users are dealt into this many lots, whose spread tells a real gain from luck.
LOTS = 64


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


def split_ratings(dataset: Dataset, split: Split | None) -> Blocks[Fold]:
    """Split each user's items. With no `split`, the rows of a test table are held out."""
    ids = dataset.catalogue.vocabulary.ids
    hashes = _hashes(ids, split.seed if split else 0)
    runs = dataset.blocks.flat_map(Ratings.in_runs)
    return runs.map(partial(_fold, split, hashes, dataset.min_rating)).persist()


def _fold(split: Split | None, hashes: Words, min_rating: float | None, block: Ratings) -> Fold:
    width = len(hashes)
    is_held = block.seen.columns >= width if split is None else _held_out(block, split, hashes)
    liked = block.only(is_held).histories(min_rating).likes(by_rating=False)
    lots = (_hashes(block.users, 0) % LOTS).astype(np.int64)
    return Fold(block.only(~is_held), Answers(liked._replace(columns=liked.columns % width), lots))


def _held_out(block: Ratings, split: Split, item_hashes: Words) -> Flags:
    rows, lengths = matrices.row_of_each(block.seen), block.seen.lengths
    if split.by_time:
        keys = pl.Series(block.times)
    else:
        # Unequal seeds keep a user and an item of the same id from cancelling out.
        pairs = _hashes(block.users, split.seed + 1)[rows] ^ item_hashes[block.seen.columns]
        keys = pl.Series(pairs).hash(0)
    table = pl.DataFrame({"row": rows, "key": keys})
    places = table.select(pl.col("key").rank("ordinal").over("row")).to_series().to_numpy()
    # Every user keeps an item, and the nearest whole number of the others is held out.
    kept = np.maximum(lengths - np.floor(lengths * split.share + 0.5), 1)
    is_held: Flags = places > kept[rows]
    return is_held


def _hashes(ids: pl.Series, seed: int) -> Words:
    """A hash that is the same for the number 1 and the text "1"."""
    return ids.cast(pl.String).hash(seed % 2**64).to_numpy()
