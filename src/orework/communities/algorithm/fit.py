"""The stages from a graph to its communities."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from orework import memory
from orework.communities.algorithm import sweep, votes
from orework.communities.algorithm.clusters import find_clusters
from orework.communities.algorithm.leiden.fit import find_labels, with_communities
from orework.communities.algorithm.leiden.schedule import SERIAL_ARCS
from orework.communities.algorithm.roles import find_roles
from orework.communities.algorithm.similarity import with_similarities
from orework.communities.dataset.ghosts import ListExports
from orework.communities.dataset.shards import GraphShards
from orework.communities.distributed.leiden import Labels
from orework.communities.model import LeidenFit, Model
from orework.communities.params import LEAST_MU, CommunityParams
from orework.engine import Threads
from orework.summary import Summary

# What the build, or Leiden, leaves freed.
_BYTES_PER_EDGE = 16


def fit(
    graph: GraphShards[ListExports],
    params: CommunityParams,
    summary: Summary,
    serial_arcs: int = SERIAL_ARCS,
) -> Model:
    """SCAN for the roles, and for the communities unless Leiden finds them.

    The phases and settings go to `summary`.
    """
    settings: dict[str, object] = {"method": "scan"}
    if params.takes_leiden:
        model = _leiden_and_scan(graph, params, summary, serial_arcs)
        assert model.leiden
        settings = {"method": "leiden", "resolution": model.leiden.resolution}
    else:
        model = _scan(graph, params, summary)
    if params.assign_all and not params.takes_leiden:
        with summary.phase("vote"):
            model = model._replace(shards=votes.assign_all(model.shards), is_voted=True)
    if graph.info.weight_unit is not None and not params.takes_leiden:
        summary.notes.append('SCAN ignores the size of a weight. To use it, pass method="leiden".')
    summary.settings |= settings | {"epsilon": model.epsilon, "mu": model.mu}
    summary.settings["assign_all"] = params.assign_all
    return model._replace(shards=model.shards.checkpoint())


def _leiden_and_scan(
    graph: GraphShards[ListExports], params: CommunityParams, summary: Summary, serial_arcs: int
) -> Model:
    def leiden() -> tuple[Labels, LeidenFit]:
        memory.trim(_BYTES_PER_EDGE * graph.info.edges)
        with summary.phase("leiden"):
            return find_labels(graph, params.resolution, serial_arcs)

    # In a small graph Leiden takes one thread, so SCAN runs beside it.
    is_small = graph.count == 1 and 2 * graph.info.edges <= serial_arcs
    jobs: list[Callable[[], Any]] = [leiden, partial(_scan, graph, params, summary)]
    found, model = (graph.engine.threads if is_small else Threads(1)).map(lambda job: job(), jobs)
    return with_communities(model, *found)


def _scan(graph: GraphShards[ListExports], params: CommunityParams, summary: Summary) -> Model:
    """SCAN (Xu, Yuruk, Feng and Schweiger, 2007)."""
    memory.trim(_BYTES_PER_EDGE * graph.info.edges)
    # Votes weigh every edge. Otherwise it only matters that an edge is not similar, as in pSCAN.
    least = 0 if params.assign_all or graph.count > 1 else float(params.epsilon or 0)
    with summary.phase("compare"):
        compared = with_similarities(graph, least)
    with summary.phase("cluster"):
        return _cluster(compared, params)._replace(is_pruned=least > 0)


def _cluster(graph: GraphShards[None], params: CommunityParams) -> Model:
    if params.epsilon is not None:
        mu = params.mu or LEAST_MU
        clusters = find_clusters(graph, [Fraction(params.epsilon)], mu)
        return Model(find_roles(clusters, 0), float(params.epsilon), mu, None)
    mu = params.mu or sweep.choose_mu(graph.info.vertices, graph.info.edges)
    clusters = find_clusters(graph, sweep.EPSILONS, mu).checkpoint()
    tried = sweep.score_settings(clusters, mu)
    setting = sweep.best_setting(tried)
    return Model(find_roles(clusters, setting), float(sweep.EPSILONS[setting]), mu, tried)
