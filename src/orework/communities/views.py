"""A shard's findings as tables with the user's ids. Shard after shard, their rows are in order."""

from typing import Any

import numpy as np
import polars as pl

from orework.communities.kernels.graph import NONE
from orework.communities.roles import ROLES, Outcome
from orework.communities.shards import Shard, Shards
from orework.kernels.arrays import Array, Codes, Ints
from orework.tables.sources.cleaning import cut_into_lists


def vertices(shard: Shard, outcome: Outcome) -> pl.DataFrame:
    """Each own `vertex`, its `community` and its `role`."""
    labels = pl.Series(outcome.labels[shard.own])
    return pl.DataFrame(
        {
            "vertex": shard.ids,
            "community": labels.cast(pl.Int32, strict=False).cast(pl.Int64),  # `NONE` is too large.
            "role": pl.Series(outcome.roles).cat.to(ROLES),
        }
    )


def memberships(shard: Shard, outcome: Outcome) -> pl.DataFrame:
    """Each own `vertex` with each `community` that it is in."""
    members = np.flatnonzero(outcome.labels[shard.own] != NONE) + shard.own.start
    borders, arcs = shard.arcs_of(members[~outcome.is_core[members]])
    cores = shard.graph.neighbors[arcs]
    counts = outcome.is_core[cores] & (outcome.levels[arcs] > outcome.setting)
    pairs = pl.DataFrame(
        {
            "vertex": np.append(members, borders[counts]) - shard.own.start,
            "community": outcome.labels[np.append(members, cores[counts])].astype(np.int64),
        }
    )
    ordered = pairs.unique().sort(pl.all())
    return ordered.with_columns(vertex=shard.ids.gather(ordered["vertex"]))


def with_ids(shards: Shards[Any]) -> Shards[tuple[Any, pl.Series]]:
    """Add to each shard's state the ids of all its vertices, ghosts too."""
    if shards.count == 1:
        return shards.map(lambda shard, state: (state, shard.ids))
    letters = shards.exchange(
        lambda shard, _: [shard.ids.gather(rows - shard.own.start) for rows in shard.exports]
    )
    return letters.map(lambda _, received: (received[0], pl.concat(received[1])))


def ordered_arcs(shard: Shard, starts: Codes, is_wanted: Array) -> tuple[Codes, Ints]:
    """The start and the position of the wanted arcs, in order of their start and then their end."""
    arcs = np.flatnonzero(is_wanted)
    starts = starts[arcs]
    order = np.argsort(starts.astype(np.int64) << 32 | shard.graph.neighbors[arcs])
    return starts[order], arcs[order]


def edges(
    shard: Shard, state: tuple[Outcome, pl.Series], *, only_similar: bool = False
) -> pl.DataFrame:
    """The `source`, `target` and `similarity` of each edge whose lesser end is the shard's own."""
    (outcome, ids), starts = state, shard.starts()
    is_wanted = starts < shard.graph.neighbors
    if only_similar:
        is_wanted &= outcome.levels > outcome.setting
    starts, arcs = ordered_arcs(shard, starts, is_wanted)
    return pl.DataFrame(
        {
            "source": ids.gather(starts),
            "target": ids.gather(shard.graph.neighbors[arcs]),
            "similarity": shard.similarities(starts, arcs),
        }
    )


def neighbors(shard: Shard, ids: pl.Series, is_wanted: Array) -> pl.DataFrame:
    """Each own `vertex`, and the list of its `neighbors` along the wanted arcs."""
    starts, arcs = ordered_arcs(shard, shard.starts(), is_wanted)
    lengths = np.bincount(starts, minlength=len(shard.codes))[shard.own]
    ends = ids.gather(shard.graph.neighbors[arcs])
    return pl.DataFrame(
        {"vertex": shard.ids, "neighbors": cut_into_lists(ends, pl.Series(lengths))}
    )
