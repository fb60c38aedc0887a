"""Contracts a graph in shards. A part stays with the owner of the vertex that it is named after."""

from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from orework.communities.algorithm.leiden.workers import weighted_graph
from orework.communities.dataset.shards import GraphShards, Shard, State, distinct, share
from orework.communities.kernels.graph import Graph
from orework.communities.kernels.leiden import WeightedGraph
from orework.kernels.arrays import Codes, Flags, Ints, offsets_of
from orework.tables import steps

Other = TypeVar("Other")
_NO_CODES = np.empty(0, np.uint32)


class Vertices(NamedTuple):
    """What Leiden knows of a shard's vertices, ghosts too.

    Attributes:
        strengths: Each one's strength, or 0 for a ghost.
        sizes: How many vertices of the first level each stands for.
        labels: Each one's community.
        is_active: Whether each may gain by a move.
        parts: Each one's part in refinement. In local moving, its label before the sub-round.
        changes: The moves or merges of its own vertices in this round.
    """

    strengths: Ints
    sizes: Ints
    labels: Codes
    is_active: Flags
    parts: Codes = _NO_CODES
    changes: int = 0


def first_level(graph: GraphShards[State]) -> GraphShards[Vertices]:
    """Each vertex on its own, with all its arcs in its owner's shard."""

    def alone(shard: Shard, _: object) -> tuple[Shard, Vertices]:
        offsets, neighbors, *_ = shard.graph
        strengths = weighted_graph(offsets, neighbors, shard.weights).strengths
        state = Vertices(strengths, np.ones_like(strengths), shard.codes, strengths > 0)
        arcs = Graph(offsets, neighbors, _NO_CODES, _NO_CODES)
        return replace(shard, ids=shard.ids.clear(), graph=arcs), state

    level = graph.replace(alone)
    if not graph.info.has_supernodes:
        return level
    whole = contracted(level.map(lambda shard, state: state._replace(parts=shard.codes)))
    return whole.replace(alone)


def graph_of(shard: Shard, state: Vertices) -> WeightedGraph:
    """The shard as the kernels see it."""
    offsets, neighbors, *_ = shard.graph
    return WeightedGraph(offsets, neighbors, shard.weights, state.strengths)


def contracted(shards: GraphShards[Vertices]) -> GraphShards[Vertices]:
    """The graph with a vertex for each part."""
    return share(shards.exchange(_send_parts).replace(_receive_parts), "labels")


def beside(
    shards: GraphShards[State], others: GraphShards[Other]
) -> GraphShards[tuple[State, Other]]:
    """Each shard's state, and that of the shard with the same number among `others`."""

    def outbox(shard: Shard, state: Other) -> list[Other | None]:
        return [state if to == shard.number else None for to in range(shard.count)]

    delivered = shards.deliver(others.extract(outbox))
    return delivered.map(lambda _, got: (got[0], got[1][0]))  # type: ignore[arg-type,return-value]


_Message = tuple[pl.DataFrame, pl.DataFrame]


def _send_parts(shard: Shard, state: Vertices) -> tuple[None, list[_Message]]:
    starts, own = shard.starts(), shard.own
    columns = {"part": state.parts[starts], "end": state.parts[shard.graph.neighbors]}
    weights = shard.weights if len(shard.weights) else np.ones(len(starts), np.int64)
    arcs = pl.DataFrame(columns | {"weight": weights})
    twins = arcs.filter(shard.has_no_twin(starts)).select(part="end", end="part", weight="weight")
    members = pl.DataFrame(
        {
            "part": state.parts[own],
            "label": state.labels[own],
            "strength": state.strengths[own],
            "size": state.sizes[own],
        }
    )
    tables = _merged(members, pl.concat([arcs, twins]).filter(pl.col("part") != pl.col("end")))
    pieces = (
        steps.split(each, shard.owners(each["part"].to_numpy()), shard.count) for each in tables
    )
    return None, list(zip(*pieces, strict=True))


def _merged(members: pl.DataFrame, arcs: pl.DataFrame) -> _Message:
    return members.group_by("part", "label").sum(), arcs.group_by("part", "end").sum()


def _receive_parts(shard: Shard, received: tuple[None, list[_Message]]) -> tuple[Shard, Vertices]:
    members, arcs = (
        each.sort("part") for each in _merged(*map(steps.concat, zip(*received[1], strict=True)))
    )
    columns = [members["part"], arcs["part"], arcs["end"]]
    codes, places = distinct(pl.concat(columns).to_numpy())
    own, starts, ends = np.split(places, [len(members), len(members) + len(arcs)])
    offsets = offsets_of(np.bincount(starts, minlength=len(codes)))
    owners = shard.owners(codes)[ends]
    coarse = replace(
        shard,
        codes=codes,
        cuts=np.searchsorted(codes, shard.boundaries),
        graph=Graph(offsets, ends, _NO_CODES, _NO_CODES),
        weights=arcs["weight"].to_numpy(writable=True),
        supernodes=_NO_CODES,
        exports=_exports(starts, owners, shard.count),
    )
    strengths, sizes = np.zeros((2, len(codes)), np.int64)
    labels = np.empty_like(codes)
    strengths[own], sizes[own], labels[own] = members["strength", "size", "label"]
    return coarse, Vertices(strengths, sizes, labels, strengths > 0)


def _exports(starts: Codes, owners: Ints, shards: int) -> list[Codes]:
    """For each shard, the vertices that have an arc into it."""
    keys = pl.Series(owners << 32 | starts).unique().sort().to_numpy()
    return np.split(keys.astype(np.uint32), np.searchsorted(keys, np.arange(1, shards) << 32))
