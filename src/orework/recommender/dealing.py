"""Deals the coded lines into shards of whole users, in the order of their ids."""

import numpy as np
import polars as pl

from orework.tables import steps
from orework.tables.steps import Tables

SAMPLES_PER_SHARD = 200


def sample_of(users: pl.Series, share: float) -> pl.Series:
    """The users of about this share of the lines. It shapes the shards, and never a result."""
    # Every k-th line would miss a user who comes at a steady beat.
    return users.sample(int(np.ceil(len(users) * min(share, 1))), seed=0)


def by_user(lines: Tables, sample: pl.Series, as_numbers: bool, shards: int) -> Tables:
    """Ranges of users that share the sampled lines evenly."""
    counts = sample.alias("user").value_counts()
    crowding = counts.filter(pl.col("count") > SAMPLES_PER_SHARD // 2)["user"]
    if len(crowding):
        lines = _thinned(lines, crowding, shards)
        sample = pl.concat([sample.filter(~sample.is_in(crowding.implode())), crowding])
    fences = _keys(sample, as_numbers).sort().gather(np.arange(1, shards) * len(sample) // shards)

    def split(table: pl.DataFrame) -> list[pl.DataFrame]:
        places = fences.search_sorted(_keys(table["user"], as_numbers), side="right")
        return steps.split(table, places.to_numpy(), shards)

    return lines.shuffle(shards, split).map(steps.concat)


def _keys(users: pl.Series, as_numbers: bool) -> pl.Series:
    return users.cast(pl.Int128) if as_numbers else users


def _thinned(lines: Tables, users: pl.Series, shards: int) -> Tables:
    """The lines without these users' repeats, which all shards share the work of dropping.

    One id for all guests may own most lines, but it is left with at most one for each item.
    """
    is_theirs = pl.col("user").is_in(users.implode())
    theirs = lines.map(lambda table: _without_repeats(table.filter(is_theirs)))
    thinned = steps.shuffle(theirs, ["user", "item"], shards).map(_without_repeats)
    return lines.map(lambda table: table.remove(is_theirs)).chain(thinned)


def _without_repeats(table: pl.DataFrame) -> pl.DataFrame:
    """Keep the lines that `merge_repeats` would: the latest, and of those the best rated."""
    ranks = [pl.col(name).to_physical().cast(float) for name in ("time", "rating") if name in table]
    return (table.sort(ranks) if ranks else table).unique(["user", "item"], keep="last")
