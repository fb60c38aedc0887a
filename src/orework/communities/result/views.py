"""A shard's findings as tables with the user's ids. Shard after shard, their rows are in order."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from orework.communities.dataset.shards import GraphShards, Shard, chunks
from orework.communities.kernels.graph import NONE
from orework.communities.model import ROLES, Assignment
from orework.io.parse.cleaning import cut_into_lists
from orework.kernels.arrays import Array, Codes, Flags, Ints, sorted_distinct
from orework.tables import steps
from orework.tables.categories import as_categories
from orework.tables.steps import Tables, concat


def vertices(shard: Shard, assignment: Assignment) -> pl.DataFrame:
    """Each own `vertex`, its `community` and its `role`."""
    labels = assignment.labels[shard.own]
    parts = np.packbits(labels != NONE, bitorder="little"), labels.astype(np.int64)
    communities = pa.Array.from_buffers(pa.int64(), len(labels), list(map(pa.py_buffer, parts)))
    return pl.DataFrame(
        {
            "vertex": shard.ids,
            "community": pl.Series(communities),
            "role": as_categories(pl.Series(assignment.roles), ROLES),
        }
    )


def memberships(found: GraphShards[Assignment]) -> Tables:
    """Each `vertex` with each `community` that it is in."""
    of_supernodes = pl.DataFrame(schema={"supernode": pl.Int64, "community": pl.Int64})
    if found.info.has_supernodes:  # A border has fewer than mu similar neighbours.
        of_supernodes = found.extract(_supernodes_communities).reduce(
            lambda parts: concat(parts).unique()
        )
    return found.extract(partial(_memberships, of_supernodes=of_supernodes))


def _supernodes_communities(shard: Shard, assignment: Assignment) -> pl.DataFrame:
    starts, arcs, supernodes = shard.supernode_arcs()
    counts = (
        _leads_to_core(assignment, arcs, starts) & ~assignment.is_core[shard.supernodes][supernodes]
    )
    communities = assignment.labels[starts[counts]].astype(np.int64)
    return pl.DataFrame({"supernode": supernodes[counts], "community": communities}).unique()


def _leads_to_core(assignment: Assignment, arcs: Ints, ends: Codes) -> Flags:
    return assignment.is_core[ends] & (assignment.levels[arcs] > assignment.setting)


def _memberships(shard: Shard, assignment: Assignment, of_supernodes: pl.DataFrame) -> pl.DataFrame:
    supernodes, theirs = (
        shard.supernodes[of_supernodes["supernode"].to_numpy()],
        of_supernodes["community"].to_numpy(),
    )

    def rows(first: int, last: int) -> pl.DataFrame:
        members = np.flatnonzero(assignment.labels[first:last] != NONE) + first
        borders, arcs = shard.arcs_of(members[~assignment.is_core[members]])
        cores = shard.graph.neighbors[arcs]
        counts, is_here = (
            _leads_to_core(assignment, arcs, cores),
            (first <= supernodes) & (supernodes < last),
        )
        vertices = np.concatenate([members, borders[counts], supernodes[is_here]]) - shard.own.start
        labels = np.append(assignment.labels[np.append(members, cores[counts])], theirs[is_here])
        pairs = sorted_distinct(vertices << 32 | labels)
        return pl.DataFrame({"vertex": shard.ids.gather(pairs >> 32), "community": pairs & NONE})

    return concat([rows(*task) for task in shard.tasks or [(0, 0)]])


def with_ids(shards: GraphShards[Any]) -> GraphShards[tuple[Any, pl.Series]]:
    """Add to each shard's state the ids of all its vertices, ghosts too."""

    def write(shard: Shard, state: Any) -> tuple[Any, list[pl.Series]]:
        messages = [shard.ids.gather(rows - shard.own.start) for rows in shard.exports]
        messages[shard.number] = shard.ids
        return state, messages

    if shards.count == 1:
        return shards.map(lambda shard, state: (state, shard.ids))
    return shards.exchange(write).map(lambda _, state: (state[0], pl.concat(state[1]).rechunk()))


def all_edges(found: GraphShards[Assignment]) -> Tables:
    """The `source`, `target`, `similarity` and perhaps `weight` of each edge, in order."""
    named, unit = with_ids(found), found.info.weight_unit
    if not found.info.has_supernodes:
        return named.extract(partial(edges, unit=unit))
    unordered = named.extract(partial(_edges_with_codes, unit=unit))
    return steps.sort(unordered, ["codes"], found.count).map(lambda table: table.drop("codes"))


def _edges_with_codes(
    shard: Shard, state: tuple[Assignment, pl.Series], unit: float | None
) -> pl.DataFrame:
    starts = shard.starts()
    arcs = np.flatnonzero((starts < shard.graph.neighbors) | shard.has_no_twin(starts))
    starts, ends = starts[arcs], shard.graph.neighbors[arcs]
    lesser, greater = np.minimum(starts, ends), np.maximum(starts, ends)
    table = _edge_table(shard, state[1], starts, arcs, unit)
    return table.with_columns(
        codes=shard.codes[lesser].astype(np.int64) << 32 | shard.codes[greater]
    )


def _edge_table(
    shard: Shard, ids: pl.Series, starts: Array, arcs: Ints, unit: float | None
) -> pl.DataFrame:
    ends = shard.graph.neighbors[arcs]
    table = pl.DataFrame(
        {
            "source": ids.gather(np.minimum(starts, ends)),
            "target": ids.gather(np.maximum(starts, ends)),
            "similarity": shard.similarities(starts, arcs),
        }
    )
    return table if unit is None else table.with_columns(weight=shard.weights[arcs] * unit)


def edges(
    shard: Shard,
    state: tuple[Assignment, pl.Series],
    *,
    only_similar: bool = False,
    unit: float | None = None,
) -> pl.DataFrame:
    """The edges whose lesser end is the shard's own, in order, in a graph without supernodes."""
    assignment, ids = state

    def is_wanted(starts: Array, arcs: Ints) -> Flags:
        is_similar = assignment.levels[arcs] > assignment.setting if only_similar else True
        return (starts < shard.graph.neighbors[arcs]) & is_similar

    return concat(
        [
            _edge_table(shard, ids, starts, arcs, unit)
            for starts, arcs in _ordered_arcs(shard, is_wanted)
        ]
    )


def neighbors(shard: Shard, ids: pl.Series, is_wanted: Array) -> pl.DataFrame:
    """Each own `vertex`, and its `neighbors` along the wanted arcs. It needs whole lists."""
    lengths, ends = np.zeros(len(shard.codes), np.int64), []
    for starts, arcs in _ordered_arcs(shard, lambda _, arcs: is_wanted[arcs]):
        np.add.at(lengths, starts, 1)
        ends.append(ids.gather(shard.graph.neighbors[arcs]))
    lists = cut_into_lists(pl.concat(ends), pl.Series(lengths[shard.own]))
    return pl.DataFrame({"vertex": shard.ids, "neighbors": lists})


def _ordered_arcs(
    shard: Shard, is_wanted: Callable[[Array, Ints], Flags]
) -> Iterator[tuple[Array, Ints]]:
    """Task by task, the start and the position of the wanted arcs, by their start and their end."""
    for first, last in shard.tasks or [(0, 0)]:
        starts, arcs = shard.arcs_of(np.arange(first, last))
        wanted = is_wanted(starts, arcs)
        starts, arcs = starts[wanted], arcs[wanted]
        order = np.argsort(starts << 32 | shard.graph.neighbors[arcs])
        for part in chunks(len(order)):
            yield starts[order[part]], arcs[order[part]]
