"""Holds some of each user's items out, to measure how well a method finds them again."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks, Threads
from orework.errors import ParameterError
from orework.kernels.arrays import Flags, Ints, Words
from orework.recommender.dataset import matrices
from orework.recommender.dataset.encoding import Dataset, Ratings
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.params import SplitParams

# Users are hashed into this many buckets, whose spread tells a real gain from noise.
BUCKETS = 64
_ROW_BITS = 20  # `Ratings.in_runs` gives far fewer users at a time than these can number.


class Targets(NamedTuple):
    """For each user, the liked items that were held out, ascending, and the user's bucket."""

    liked: Matrix
    buckets: Ints


class Fold(NamedTuple):
    """Some users' rows, split in two."""

    train: Ratings
    answers: Targets


@dataclass(frozen=True)
class Split:
    """Hold out a share of each user's items: the latest, or those that the seed picks."""

    by_time: bool
    share: float
    seed: int


def choose_split(params: SplitParams, seed: int, *, has_time: bool) -> Split | None:
    """The split that the options ask for, or None if they give the test rows."""
    if params.test is not None:
        return None
    by_time = params.split == "time" or (params.split is None and has_time)
    if by_time and not has_time:
        raise ParameterError("A split by time needs the times.\nName their column with time=.")
    return Split(by_time, float(params.test_share or 0.2), seed)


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
    buckets = (_hashes(block.users, 0) % BUCKETS).astype(np.int64)
    return Fold(
        block.only(~is_held), Targets(liked._replace(columns=liked.columns % width), buckets)
    )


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
    draws = pl.Series(pairs).hash(0).to_numpy() >> _ROW_BITS
    # With its row above its draws, one sort of plain numbers orders the items of every user.
    keys = rows.astype(np.uint64) << (64 - _ROW_BITS) | draws
    last_kept = np.sort(keys)[block.seen.offsets[:-1] + kept - 1]
    return np.asarray(keys > last_kept.repeat(lengths))


def _hashes(ids: pl.Series, seed: int) -> Words:
    """A hash that is the same for the number 1 and the text "1"."""
    return ids.cast(pl.String).hash(seed % 2**64).to_numpy()
