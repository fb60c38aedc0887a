"""What a fit finds: the community and the role of each vertex, in the graph's shards."""

from typing import NamedTuple

import polars as pl

from orework.communities.dataset.shards import GraphShards
from orework.kernels.arrays import Bytes, Codes, Flags

ROLES = pl.Enum(["core", "border", "hub", "outlier"])


class Assignment(NamedTuple):
    """What one setting makes of a shard.

    Attributes:
        labels: The community of each vertex, ghosts too, or `NONE`.
        roles: The place in `ROLES` of each own vertex.
        is_core: Whether each vertex, ghosts too, is a core.
        levels: The level of each arc.
        setting: The highest level that is not similar.
    """

    labels: Codes
    roles: Bytes
    is_core: Flags
    levels: Bytes
    setting: int


class LeidenFit(NamedTuple):
    """What Leiden found, beside the labels.

    Attributes:
        resolution: The resolution, given or chosen.
        modularity: The modularity at a resolution of 1.
        beats_chance: Whether a random graph with the same degrees would be divided less well.
        tried: The `communities` and `modularity` at each `resolution`, if it was chosen.
    """

    resolution: float
    modularity: float
    beats_chance: bool
    tried: pl.DataFrame | None


class Model(NamedTuple):
    """A graph's communities.

    Attributes:
        shards: The graph, with each community labelled by the code of a vertex.
        epsilon: SCAN's least similarity of a similar edge.
        mu: SCAN's least size of a core's neighbourhood of similar vertices.
        sweep: The scores of all values of epsilon, if it was chosen.
        is_voted: Whether hubs and outliers have their neighbours' community.
        leiden: If the communities are Leiden's, the rest of what it found.
        is_pruned: Whether the shared neighbours were counted in full only for the similar edges.
    """

    shards: GraphShards[Assignment]
    epsilon: float
    mu: int
    sweep: pl.DataFrame | None
    is_voted: bool = False
    leiden: LeidenFit | None = None
    is_pruned: bool = False
