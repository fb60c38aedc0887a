"""The stages from a graph to its communities."""

from fractions import Fraction

from orework.communities.algorithm import sweep, votes
from orework.communities.algorithm.clusters import find_clusters
from orework.communities.algorithm.leiden.fit import with_leiden_labels
from orework.communities.algorithm.leiden.schedule import SERIAL_ARCS
from orework.communities.algorithm.roles import find_roles
from orework.communities.algorithm.similarity import with_similarities
from orework.communities.dataset.ghosts import ListExports
from orework.communities.dataset.shards import GraphShards
from orework.communities.model import Model
from orework.communities.params import LEAST_MU, CommunityParams
from orework.summary import Summary


def fit(
    graph: GraphShards[ListExports],
    params: CommunityParams,
    summary: Summary,
    serial_arcs: int = SERIAL_ARCS,
) -> Model:
    """SCAN for the roles, and for the communities unless Leiden finds them.

    The phases and settings go to `summary`.
    """
    with summary.phase("compare"):
        compared = with_similarities(graph)
    with summary.phase("cluster"):
        model = _scan(compared, params)
    settings: dict[str, object] = {"method": "scan"}
    if params.takes_leiden:
        with summary.phase("leiden"):
            shards, leiden = with_leiden_labels(model.shards, params.resolution, serial_arcs)
        model = model._replace(shards=shards, leiden=leiden)
        settings = {"method": "leiden", "resolution": leiden.resolution}
    elif params.assign_all:
        with summary.phase("vote"):
            model = model._replace(shards=votes.assign_all(model.shards), is_voted=True)
    if graph.info.weight_unit is not None and not params.takes_leiden:
        summary.notes.append('SCAN ignores the size of a weight. To use it, pass method="leiden".')
    summary.settings |= settings | {"epsilon": model.epsilon, "mu": model.mu}
    summary.settings["assign_all"] = params.assign_all
    return model._replace(shards=model.shards.checkpoint())


def _scan(graph: GraphShards[None], params: CommunityParams) -> Model:
    """SCAN (Xu, Yuruk, Feng and Schweiger, 2007)."""
    if params.epsilon is not None:
        mu = params.mu or LEAST_MU
        clusters = find_clusters(graph, [Fraction(params.epsilon)], mu)
        return Model(find_roles(clusters, 0), float(params.epsilon), mu, None)
    mu = params.mu or sweep.choose_mu(graph.info.vertices, graph.info.edges)
    clusters = find_clusters(graph, sweep.EPSILONS, mu).checkpoint()
    tried = sweep.score_settings(clusters, mu)
    setting = sweep.best_setting(tried)
    return Model(find_roles(clusters, setting), float(sweep.EPSILONS[setting]), mu, tried)
