"""`find_communities` and its result."""

from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from orework import checks
from orework.communities import sweep, views, votes
from orework.communities.building import build_graph
from orework.communities.clusters import find_clusters
from orework.communities.kernels.graph import NONE
from orework.communities.numbering import number_communities
from orework.communities.reading import Edges, read_edges
from orework.communities.roles import ROLES, Outcome, find_roles
from orework.communities.shards import Shard, Shards
from orework.communities.similarity import with_similarities
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.plain_text import counted
from orework.public import public
from orework.results.result import Result
from orework.tables import steps

_PSCAN_MU = 2
_EXAMPLES = 5


class _Tally(NamedTuple):
    id_type: pl.DataType
    communities: int
    roles: Any
    assigned: int


class Communities(Result):
    """The community and the role of every vertex.

    `.table` has `vertex`, `community` (null if it has none) and `role`, in the order of the ids.
    """

    has_graph = True

    def __init__(self, found: Shards[Outcome], tried: pl.DataFrame | None, run: Run) -> None:
        self._outcomes, self._tried = found, tried
        # Numbering the table needs no arcs, so they stay behind.
        numbered = number_communities(found.replace(_without_arcs)).checkpoint()
        tally = numbered.extract(_tally).reduce(_add_tallies)
        counts = run.summary.counts
        counts["communities"] = tally.communities
        counts |= zip((f"{role}s" for role in ROLES.categories), tally.roles.tolist(), strict=True)
        if run.summary.settings["assign_all"]:
            counts["assigned by vote"] = tally.assigned - counts["cores"] - counts["borders"]
        schema = pl.Schema({"vertex": tally.id_type, "community": pl.Int64(), "role": ROLES})
        super().__init__(numbered.extract(views.vertices), schema, counts["vertices"], run)

    @cached_property
    def _found(self) -> Shards[Outcome]:
        """The graph, with the numbers of the communities as its labels."""
        return number_communities(self._outcomes).checkpoint()

    @property
    def epsilon(self) -> float:
        """The least similarity of a similar edge, as it was given or chosen."""
        return float(self.summary.settings["epsilon"])

    @property
    def mu(self) -> int:
        """The least number of a core's similar neighbours and itself, as it was given or chosen."""
        return int(self.summary.settings["mu"])

    @cached_property
    def memberships(self) -> pl.DataFrame:
        """Each `vertex` with each `community` that it is in. A border can be in several."""
        return self._collect(views.memberships(self._found))

    @cached_property
    def similarities(self) -> pl.DataFrame:
        """Each edge once, in order: its lesser end `source`, its `target` and its `similarity`."""
        advice = "In Python, use .edges().write(path)."
        self._require_room(self.summary.counts["edges"], "The graph has {:,} edges", advice)
        return self.edges().table

    def edges(self) -> Result:
        """The rows of `similarities` as a result of their own, to write or to keep on Spark."""
        ids = self._schema["vertex"]
        schema = pl.Schema({"source": ids, "target": ids, "similarity": pl.Float64()})
        tables = views.all_edges(self._outcomes)
        return Result(tables, schema, self.summary.counts["edges"], self._run)

    @cached_property
    def sweep(self) -> pl.DataFrame:
        """What other values of `epsilon` give with this `mu`, before any vote.

        The columns are `epsilon`, `mu`, `communities`, `coverage` (the share of vertices in one),
        `modularity` (with each other vertex on its own) and the `score` that decides the choice.
        """
        if self._tried is not None:
            return self._tried
        clusters = find_clusters(self._outcomes, sweep.EPSILONS, self.mu)
        return sweep.score_settings(clusters, self.mu, self.summary.counts)

    @property
    def headline(self) -> str:
        counts, how = self.summary.counts, "the chosen " if self._tried is not None else ""
        setting = f"at {how}epsilon {self.epsilon:g} and mu {self.mu}"
        vertices = counted(counts["vertices"], "vertex", "vertices")
        if not counts["communities"]:
            return f"No community among {vertices}, {setting}. {self._advice()}"
        return (
            f"{counted(counts['communities'], 'community', 'communities')},"
            f" {counted(counts['hubs'], 'hub')} and"
            f" {counted(counts['outliers'], 'outlier')} among {vertices}, {setting}."
        )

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
        if self._tried is None:
            lower = "epsilon or mu" if self.mu > _PSCAN_MU else "epsilon"
            return f"Try a lower {lower}, or give neither to have them chosen."
        if self.mu > _PSCAN_MU:
            return f"Try mu={_PSCAN_MU}, or an epsilon below {self.epsilon:g}."
        return f"Try an epsilon below {self.epsilon:g}."

    def _graph(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        return self.table, self.similarities


@public()
def find_communities(
    data: Any,
    *,
    source: str | None = None,
    target: str | None = None,
    epsilon: float | None = None,
    mu: int | None = None,
    assign_all: bool = False,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Communities:
    """Find the groups of vertices that share their neighbours, and the hubs and outliers between.

    This is SCAN. The graph is undirected and simple: repeated and reversed edges merge, and a loop
    only keeps its vertex. Without `epsilon` the settings are chosen, and the summary says which.

    Args:
        data: An edge table; a file of edges, adjacency lists, GML, GraphML or Matrix Market; a
            NetworkX or igraph graph; or a SciPy matrix.
        source: The column of one end of each edge. By default the first.
        target: The column of the other end, or of lists of neighbours. By default the second.
        epsilon: The similarity, in (0, 1], from which an edge is similar. Inclusive and exact.
        mu: How many a core's similar neighbours and itself must number. With `epsilon` alone it is
            2, which is PSCAN.
        assign_all: Also give hubs and outliers the community that their neighbours vote for.
        engine: `"local"`, `"spark"` or a SparkSession. A Spark DataFrame implies Spark.
        threads: The threads for kernels. By default all cores, or on Spark those of a task.
        **reading: How to read a file, and `where=` to keep only some rows.

    Examples:
        >>> calls = pl.DataFrame({"caller": [1, 1, 2, 3], "called": [2, 3, 3, 4]})
        >>> find_communities(calls, epsilon=0.8).table.rows()
        [(1, 0, 'core'), (2, 0, 'core'), (3, 0, 'core'), (4, None, 'outlier')]
    """
    exact = None if epsilon is None else check_epsilon(epsilon)
    mu = None if mu is None else checks.whole_number("mu", mu, least=_PSCAN_MU)
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        edges = read_edges(data, run, source, target, reading)
    found, tried = cluster(edges, exact, mu, run, assign_all=assign_all, with_giants=True)
    with run.summary.phase("finish"):
        return Communities(found, tried, run)


def check_epsilon(epsilon: float) -> Fraction:
    """The exact value of the decimal that the user wrote."""
    return checks.share("epsilon", epsilon, meaning="a similarity")


def cluster(
    edges: Edges,
    epsilon: Fraction | None,
    mu: int | None,
    run: Run,
    *,
    assign_all: bool = False,
    with_giants: bool = False,
) -> tuple[Shards[Outcome], pl.DataFrame | None]:
    """The communities of edges that have been read, and the sweep if one was needed.

    Without `with_giants` each vertex has all its arcs in one shard, as a whole list needs.
    """
    summary, tried, setting = run.summary, None, 0
    with summary.phase("build"):
        graph = build_graph(edges, run, with_giants=with_giants, for_sweep=epsilon is None)
    with summary.phase("compare"):
        graph = with_similarities(graph)
    with summary.phase("cluster"):
        if epsilon is None:
            mu = mu or sweep.choose_mu(summary.counts)
            clusters = find_clusters(graph, sweep.EPSILONS, mu).checkpoint()
            tried = sweep.score_settings(clusters, mu, summary.counts)
            setting = sweep.best_setting(tried)
            epsilon = sweep.EPSILONS[setting]
        else:
            mu = mu or _PSCAN_MU
            clusters = find_clusters(graph, [epsilon], mu)
        found = find_roles(clusters, setting)
    summary.settings |= {"epsilon": float(epsilon), "mu": mu, "assign_all": bool(assign_all)}
    if assign_all:
        with summary.phase("vote"):
            found = votes.assign_all(found)
    return found.checkpoint(), tried


def _without_arcs(shard: Shard, outcome: Outcome) -> tuple[Shard, Outcome]:
    own = shard.own
    return shard.bare(), outcome._replace(
        labels=outcome.labels[own], is_core=outcome.is_core[own], levels=outcome.levels[:0]
    )


def _tally(shard: Shard, outcome: Outcome) -> _Tally:
    labels = outcome.labels[shard.own]
    # One more than `NONE` is zero.
    communities = int((labels + np.uint32(1)).max(initial=0))
    roles = np.array([np.count_nonzero(outcome.roles == role) for role in range(4)])
    return _Tally(shard.ids.dtype, communities, roles, int(np.count_nonzero(labels != NONE)))


def _add_tallies(tallies: list[_Tally]) -> _Tally:
    types, communities, roles, assigned = zip(*tallies, strict=True)
    return _Tally(types[0], max(communities), sum(roles), sum(assigned))
