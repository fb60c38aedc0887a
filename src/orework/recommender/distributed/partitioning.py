"""Range-partitions encoded lines by user, so that shards hold whole users in the order of ids."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from orework.engine import ranges
from orework.tables import steps
from orework.tables.ids import all_whole
from orework.tables.steps import Tables

_Step = Callable[[pl.DataFrame], pl.DataFrame]


class UserSample(NamedTuple):
    """The users of some lines, and whether all users are text that spells whole numbers."""

    ids: pl.Series
    as_numbers: bool


def sample_users(share: float, lines: pl.DataFrame) -> UserSample:
    """The users of about this share of the lines."""
    users = lines.select("user") if share else lines.select("user").clear()
    return UserSample(ranges.sample(users, share)["user"], all_whole(users["user"]))


def merge(samples: list[UserSample]) -> UserSample:
    """One sample from those of several blocks."""
    return UserSample(pl.concat(it.ids for it in samples), all(it.as_numbers for it in samples))


def by_user(lines: Tables, users: UserSample, shards: int, distinct: _Step) -> Tables:
    """Ranges of users that share the sampled lines evenly. `distinct` drops a table's repeats."""
    sample = users.ids
    skewed = sample.value_counts().filter(pl.col("count") > ranges.SAMPLES_PER_SHARD // 2)["user"]
    if len(skewed):
        lines = _deduplicated(lines, skewed, shards, distinct)
        sample = pl.concat([sample.filter(~sample.is_in(skewed.implode())), skewed])
    owners = ranges.Ranges.of(sample, shards, as_numbers=users.as_numbers).owners
    pieces = lines.shuffle(shards, lambda table: steps.split(table, owners(table["user"]), shards))
    return pieces.map(steps.concat)


def _deduplicated(lines: Tables, users: pl.Series, shards: int, distinct: _Step) -> Tables:
    """The lines without these users' repeats, which all shards share the work of dropping.

    One id for all guests may own most lines, but it is left with a bounded number for each item.
    """
    is_theirs = pl.col("user").is_in(users.implode())
    theirs = lines.map(lambda table: distinct(table.filter(is_theirs)))
    theirs = steps.shuffle(theirs, ["user", "item"], shards).map(distinct)
    return lines.map(lambda table: table.remove(is_theirs)).chain(theirs)
