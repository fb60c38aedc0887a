"""Holds some rows out, to measure how well a method finds them again."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from orework.engine import Blocks, Threads
from orework.errors import InputError, ParameterError
from orework.kernels.arrays import Flags, Ints, Words
from orework.recommender.dataset import matrices
from orework.recommender.dataset.calendar import DAY, Calendar
from orework.recommender.dataset.ratings import NO_NUMBERS, Dataset, Ratings, hash_ids
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.params import SplitParams

# Users are hashed into this many buckets, whose spread gives the intervals.
BUCKETS = 256

_ROW_BITS = 20  # `Ratings.in_runs` gives far fewer users at a time than these can number.
_SAMPLED_TIMES = 1_000_000


class Targets(NamedTuple):
    """For each user, the liked items that were held out, ascending, and the user's bucket.

    `is_repeat` tells for each entry whether the user had the item in the training rows too.
    """

    liked: Matrix
    is_repeat: Flags
    buckets: Ints

    def of_kind(self, target: str) -> Matrix:
        """The `new` items, the `repeat` ones, or `all`."""
        if target == "all":
            return self.liked
        return matrices.only_entries(self.liked, self.is_repeat == (target == "repeat"))


class Fold(NamedTuple):
    """Some users' rows, split in two."""

    train: Ratings
    targets: Targets


@dataclass(frozen=True)
class RandomSplit:
    """Hold out the share of each user's items that the seed picks."""

    share: float
    seed: int


@dataclass(frozen=True)
class TimeSplit:
    """Hold out all that comes after one time."""

    cut: float


# With None, the rows of a test table are held out.
Split: TypeAlias = RandomSplit | TimeSplit | None


def choose_split(params: SplitParams, seed: int, dataset: Dataset) -> Split:
    """The split that the options ask for."""
    calendar = dataset.calendar
    if params.test is not None:
        return None
    if params.split == "random" or not (calendar or params.split or params.holdout):
        return RandomSplit(float(params.test_share or 0.2), seed)
    if calendar is None:
        raise ParameterError("A split by time needs the times.\nName their column with time=.")
    if not calendar.span:
        raise InputError('All rows have the same time, so none is later.\nPass split="random".')
    if params.test_share is not None:
        [block] = dataset.sample(_SAMPLED_TIMES)[0].blocks.collect()
        times = np.append(block.times, calendar.first).clip(calendar.first, calendar.last)
        return TimeSplit(float(np.quantile(times, 1 - float(params.test_share), method="lower")))
    return TimeSplit(calendar.last - _length(params.holdout, calendar))


def split_ratings(dataset: Dataset, split: Split, threads: Threads) -> Blocks[Fold]:
    """Each block of users, in runs, as its training rows and its targets."""
    seed = split.seed if isinstance(split, RandomSplit) else 0
    fold = partial(
        _fold, split, hash_ids(dataset.catalogue.vocabulary.ids, seed), dataset.min_rating
    )
    return dataset.blocks.flat_map(lambda block: threads.map(fold, [*block.in_runs()])).persist()


def _length(holdout: object, calendar: Calendar) -> float:
    if holdout is None:
        return calendar.month
    if isinstance(holdout, timedelta) and not calendar.is_dated:
        raise ParameterError(
            "The times are plain numbers, with no known unit.\n"
            f"Give holdout= in their unit, as in holdout={calendar.month:.3g}."
        )
    if isinstance(holdout, timedelta):
        length = holdout.total_seconds()
    else:
        assert isinstance(holdout, float)
        length = holdout * DAY if calendar.is_dated else holdout
    if length > calendar.span:
        raise ParameterError(
            f"The rows span {calendar.spell_length(calendar.span)}, so holding out"
            f" {calendar.spell_length(length)} leaves none to train on.\nShorten holdout=."
        )
    return length


def _fold(split: Split, item_hashes: Words, min_rating: float | None, block: Ratings) -> Fold:
    width = len(item_hashes)
    if isinstance(split, RandomSplit):
        block = block.latest()._replace(times=NO_NUMBERS)
        is_held = _picked(block, split, item_hashes)
    else:
        is_held = block.seen.columns >= width if split is None else block.times > split.cut
    train, liked = block.only(~is_held), block.only(is_held).latest().liked(min_rating).seen
    liked = liked._replace(columns=liked.columns % width)
    is_repeat = np.zeros(len(liked.columns), np.bool_)
    if not isinstance(split, RandomSplit):
        is_repeat = matrices.are_among(matrices.keys(liked), matrices.keys(train.seen))
    buckets = (hash_ids(block.users, 0) % BUCKETS).astype(np.int64)
    return Fold(train, Targets(liked, is_repeat, buckets))


def _picked(block: Ratings, split: RandomSplit, item_hashes: Words) -> Flags:
    rows, lengths = matrices.row_of_each(block.seen), block.seen.lengths
    # Every user keeps an item, and the nearest whole number of the others is held out.
    kept = np.maximum(lengths - np.floor(lengths * split.share + 0.5), 1).astype(np.int64)
    # Unequal seeds keep a user and an item of the same id from cancelling out.
    pairs = hash_ids(block.users, split.seed + 1).repeat(lengths) ^ item_hashes[block.seen.columns]
    draws = pl.Series(pairs).hash(0).to_numpy() >> _ROW_BITS
    # With its row above its draw, one sort of plain numbers orders the items of every user.
    keys = rows.astype(np.uint64) << (64 - _ROW_BITS) | draws
    last_kept = np.sort(keys)[(block.seen.offsets[:-1] + kept - 1).repeat(lengths)]
    return np.asarray(keys > last_kept)
