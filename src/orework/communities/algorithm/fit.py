"""The stages from a graph to its communities."""

from fractions import Fraction

from orework.communities.algorithm import sweep, votes
from orework.communities.algorithm.clusters import find_clusters
from orework.communities.algorithm.roles import find_roles
from orework.communities.algorithm.similarity import with_similarities
from orework.communities.dataset.ghosts import ListExports
from orework.communities.dataset.shards import GraphShards
from orework.communities.model import Model
from orework.communities.params import LEAST_MU, CommunityParams
from orework.summary import Summary


def fit(graph: GraphShards[ListExports], params: CommunityParams, summary: Summary) -> Model:
    """SCAN (Xu, Yuruk, Feng and Schweiger, 2007). The phases and settings go to `summary`."""
    with summary.phase("compare"):
        compared = with_similarities(graph)
    with summary.phase("cluster"):
        model = _scan(compared, params)
    if params.assign_all:
        with summary.phase("vote"):
            model = model._replace(shards=votes.assign_all(model.shards), is_voted=True)
    summary.settings |= {"epsilon": model.epsilon, "mu": model.mu, "assign_all": params.assign_all}
    return model._replace(shards=model.shards.checkpoint())


def _scan(graph: GraphShards[None], params: CommunityParams) -> Model:
    if params.epsilon is not None:
        mu = params.mu or LEAST_MU
        clusters = find_clusters(graph, [Fraction(params.epsilon)], mu)
        return Model(find_roles(clusters, 0), float(params.epsilon), mu, None)
    mu = params.mu or sweep.choose_mu(graph.info.vertices, graph.info.edges)
    clusters = find_clusters(graph, sweep.EPSILONS, mu).checkpoint()
    tried = sweep.score_settings(clusters, mu)
    setting = sweep.best_setting(tried)
    return Model(find_roles(clusters, setting), float(sweep.EPSILONS[setting]), mu, tried)
