"""The communities of a graph."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from orework.communities.algorithm import sweep
from orework.communities.algorithm.clusters import find_clusters
from orework.communities.algorithm.numbering import number_communities
from orework.communities.algorithm.similarity import counted_alone
from orework.communities.dataset.shards import GraphShards, Shard
from orework.communities.kernels.graph import NONE
from orework.communities.model import ROLES, Assignment, Model
from orework.communities.params import LEAST_MU
from orework.communities.result import views
from orework.engine.run import Run
from orework.kernels.arrays import Ints
from orework.plain_text import counted
from orework.results.result import Result
from orework.tables import steps

if TYPE_CHECKING:
    from orework.reports.story import Story

_EXAMPLES = 5


class _Tally(NamedTuple):
    id_type: pl.DataType
    communities: int
    roles: Ints
    assigned: int


class Communities(Result):
    """The community and the role of every vertex.

    `.table` has `vertex`, `community` (null if it has none) and `role`, in the order of the ids.
    """

    has_graph = True

    def __init__(self, model: Model, run: Run) -> None:
        self._model = model
        # Numbering the table needs no arcs, so they stay behind.
        numbered = number_communities(model.shards.replace(_without_arcs)).checkpoint()
        tally = numbered.extract(_tally).reduce(_add_tallies)
        counts = run.summary.counts
        counts["communities"] = tally.communities
        counts |= zip((f"{role}s" for role in ROLES.categories), tally.roles.tolist(), strict=True)
        if model.is_voted:
            counts["assigned by vote"] = tally.assigned - counts["cores"] - counts["borders"]
        schema = pl.Schema({"vertex": tally.id_type, "community": pl.Int64(), "role": ROLES})
        super().__init__(numbered.extract(views.vertices), schema, counts["vertices"], run)

    @cached_property
    def _found(self) -> GraphShards[Assignment]:
        """The graph, with the numbers of the communities as its labels."""
        return number_communities(self._model.shards).checkpoint()

    @cached_property
    def _compared(self) -> GraphShards[Assignment]:
        """The graph, with the similarity of every edge."""
        shards = self._model.shards
        return counted_alone(shards).checkpoint() if self._model.is_pruned else shards

    @property
    def method(self) -> str:
        """What found the communities: `"leiden"` or `"scan"`. The roles are always SCAN's."""
        return "leiden" if self._model.leiden else "scan"

    @property
    def resolution(self) -> float | None:
        """Leiden's resolution, as it was given or chosen. None with SCAN."""
        return self._model.leiden.resolution if self._model.leiden else None

    @property
    def modularity(self) -> float | None:
        """The modularity of Leiden's communities, with weights and at a resolution of 1."""
        return self._model.leiden.modularity if self._model.leiden else None

    @property
    def beats_chance(self) -> bool | None:
        """Whether Leiden divides the graph clearly better than a random one. None with SCAN."""
        return self._model.leiden.beats_chance if self._model.leiden else None

    @property
    def epsilon(self) -> float:
        """The least similarity of a similar edge, as it was given or chosen."""
        return self._model.epsilon

    @property
    def mu(self) -> int:
        """The least number of a core's similar neighbours and itself, as it was given or chosen."""
        return self._model.mu

    @cached_property
    def memberships(self) -> pl.DataFrame:
        """Each `vertex` with each `community` that it is in. In SCAN a border can be in several."""
        return self._collect(views.memberships(self._found))

    @cached_property
    def similarities(self) -> pl.DataFrame:
        """Each edge once, in order: its lesser end `source`, its `target` and its `similarity`.

        With `weight=` there is also its `weight`.
        """
        advice = "In Python, use .edges().write(path)."
        self._require_room(self.summary.counts["edges"], "The graph has {:,} edges", advice)
        return self.edges().table

    def edges(self) -> Result:
        """The rows of `similarities` as a result of their own, to write or to keep on Spark."""
        ids = self._schema["vertex"]
        schema = pl.Schema({"source": ids, "target": ids, "similarity": pl.Float64()})
        if self._model.shards.info.weight_unit is not None:
            schema["weight"] = pl.Float64()
        tables = views.all_edges(self._compared)
        return Result(tables, schema, self.summary.counts["edges"], self._run)

    @cached_property
    def sweep(self) -> pl.DataFrame:
        """What SCAN gives at other values of `epsilon` with this `mu`, before any vote.

        The columns are `epsilon`, `mu`, `communities`, `coverage` (the share of vertices in one),
        `modularity` (with each other vertex on its own) and the `score` that decides the choice.
        """
        if self._model.sweep is not None:
            return self._model.sweep
        clusters = find_clusters(self._compared, sweep.EPSILONS, self.mu)
        return sweep.score_settings(clusters, self.mu)

    @property
    def headline(self) -> str:
        counts, leiden = self.summary.counts, self._model.leiden
        vertices = counted(counts["vertices"], "vertex", "vertices")
        if not counts["communities"]:
            return f"No community among {vertices}, {self._setting()}. {self._advice()}"
        is_doubtful = leiden and not leiden.beats_chance and counts["communities"] > 1
        return (
            f"{counted(counts['communities'], 'community', 'communities')},"
            f" {counted(counts['hubs'], 'hub')} and"
            f" {counted(counts['outliers'], 'outlier')} among {vertices}, {self._setting()}."
        ) + (" They are not clearly better than those of a random graph." if is_doubtful else "")

    def _setting(self) -> str:
        if leiden := self._model.leiden:
            return (
                f"at {'the chosen ' * (leiden.tried is not None)}resolution {leiden.resolution:g}"
            )
        how = "the chosen " * (self._model.sweep is not None)
        return f"at {how}epsilon {self.epsilon:g} and mu {self.mu}"

    def overview(self, rows: int = 15) -> pl.DataFrame:
        """The `size` and first `vertices` of the largest communities, the hubs and the outliers."""

        def groups(table: pl.DataFrame) -> pl.DataFrame:
            community, role = pl.col("community"), pl.col("role").to_physical().cast(pl.Int64)
            places = [
                table.filter(community < rows).select("vertex", place=community),
                table.filter(pl.col("role") > "border").select("vertex", place=rows + role),
            ]
            examples = pl.col("vertex").head(_EXAMPLES)
            return pl.concat(places).group_by("place").agg(size=pl.len(), vertices=examples)

        parts = steps.concat(self._tables.map(groups).collect())
        examples = pl.col("vertices").explode(empty_as_null=False).head(_EXAMPLES)
        merged = parts.group_by("place").agg(pl.sum("size"), examples).sort("place")
        roles = {str(rows + place): f"{role}s" for place, role in enumerate(ROLES.categories)}
        names = pl.col("place").cast(pl.String).replace(roles)
        return merged.select(names.alias("community"), "size", "vertices")

    def _advice(self) -> str:
        if not self.summary.counts["edges"]:
            return "The graph has no edges: check the columns that source= and target= name."
        if self._model.sweep is None:
            lower = "epsilon or mu" if self.mu > LEAST_MU else "epsilon"
            return f"Try a lower {lower}, or give neither to have them chosen."
        if self.mu > LEAST_MU:
            return f"Try mu={LEAST_MU}, or an epsilon below {self.epsilon:g}."
        return f"Try an epsilon below {self.epsilon:g}."

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.communities.charts import network

        return network.story(self, show_customers=show_customers)

    def _graph(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        return self.table, self.similarities

    def _readable(self) -> pl.DataFrame:
        return self.table.sort("community", "role", nulls_last=True, maintain_order=True)


def _without_arcs(shard: Shard, assignment: Assignment) -> tuple[Shard, Assignment]:
    own = shard.own
    return shard.bare(), assignment._replace(
        labels=assignment.labels[own], is_core=assignment.is_core[own], levels=assignment.levels[:0]
    )


def _tally(shard: Shard, assignment: Assignment) -> _Tally:
    labels = assignment.labels[shard.own]
    # One more than `NONE` is zero.
    communities = int((labels + np.uint32(1)).max(initial=0))
    roles = np.array([np.count_nonzero(assignment.roles == role) for role in range(4)])
    return _Tally(shard.ids.dtype, communities, roles, int(np.count_nonzero(labels != NONE)))


def _add_tallies(tallies: list[_Tally]) -> _Tally:
    types, communities, roles, assigned = zip(*tallies, strict=True)
    return _Tally(types[0], max(communities), np.sum(roles, axis=0), sum(assigned))
