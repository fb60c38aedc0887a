"""Gives hubs and outliers the community that their neighbours vote for."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from orework.communities.clusters import label_cores, unlabelled
from orework.communities.kernels import roles
from orework.communities.kernels.clusters import Clusters
from orework.communities.kernels.graph import NONE
from orework.communities.roles import Outcome
from orework.communities.shards import Shard, Shards
from orework.engine import Threads
from orework.tables import steps

# Each wave is a round on Spark, and a long tail would need as many as it has vertices.
WAVES = 4


def assign_all(found: Shards[Outcome]) -> Shards[Outcome]:
    """Label every vertex that has a path to a community.

    In each wave, the vertices with a labelled neighbour are voted on. What is left after the last
    falls into connected pieces, and each of those is voted on as a whole.
    """
    for _ in range(WAVES):
        wave = found.map(partial(_wave, threads=found.engine.threads)).checkpoint()
        labelled, left = wave.add_up(lambda _, state: state[1:])
        if not labelled:
            return found
        found = wave.map(lambda _, state: state[0]).share("labels")
        if not left:
            return found
    return _assign_pieces(found.checkpoint())


def _wave(shard: Shard, outcome: Outcome, threads: Threads) -> tuple[Outcome, int, int]:
    """The outcome after one wave, the own vertices that it labelled, and those that are left."""
    names, places = shard.dense(outcome.labels)
    labels = places.copy()

    def new_worker() -> Callable[[tuple[int, int]], None]:
        votes = np.zeros(len(names), np.int64)
        return lambda task: roles.vote(shard.graph, *task, places, votes, labels)

    threads.map_with(new_worker, shard.tasks)
    roles.translate(labels, names, labels)
    before, after = (np.count_nonzero(each[shard.own] == NONE) for each in (places, labels))
    return outcome._replace(labels=labels), int(before - after), int(after)


def _assign_pieces(found: Shards[Outcome]) -> Shards[Outcome]:
    pieces = label_cores(found.map(_unlabelled_as_cores))
    named = pieces.extract(
        lambda shard, clusters: pl.DataFrame({"piece": clusters.labels[shard.own, 0]}).with_columns(
            shard=shard.number
        )
    )
    both = found.deliver(named).checkpoint()
    ballots = steps.regroup(both.extract(_ballots), ["piece"], found.count)
    return both.deliver(ballots.map(_elect)).map(_join_winners).share("labels")


def _unlabelled_as_cores(shard: Shard, outcome: Outcome) -> Clusters:
    """Clusters whose communities will be the connected pieces without a label."""
    is_left = np.zeros(len(shard.codes), np.uint8)
    is_left[shard.own] = outcome.labels[shard.own] == NONE
    return unlabelled(np.ones(len(shard.graph.neighbors), np.uint8), is_left, settings=1)


def _ballots(shard: Shard, state: tuple[Outcome, pl.DataFrame]) -> pl.DataFrame:
    """Each piece's votes for each label. Every piece here has a row, if only for `NONE`."""
    labels, pieces = state[0].labels, state[1]["piece"].to_numpy()
    starts, arcs = shard.arcs_of(np.flatnonzero(pieces != NONE) + shard.own.start)
    choices = labels[shard.graph.neighbors[arcs]]
    votes = (shard.similarities(starts, arcs) * roles.VOTE_SCALE).astype(np.int64)
    ballots = pl.DataFrame(
        {
            "piece": pieces[starts - shard.own.start],
            "label": choices,
            "votes": votes * (choices != NONE),
        }
    )
    return ballots.group_by("piece", "label").sum().with_columns(shard=shard.number)


def _elect(ballots: pl.DataFrame) -> pl.DataFrame:
    totals = ballots.group_by("piece", "label").agg(pl.sum("votes"))
    winners = totals.sort(-pl.col("votes"), "label").unique("piece", keep="first")
    return ballots.select("piece", "shard").unique().join(winners, on="piece")


def _join_winners(
    shard: Shard, received: tuple[tuple[Outcome, pl.DataFrame], pl.DataFrame]
) -> Outcome:
    (outcome, pieces), winners = received
    labels = outcome.labels.copy()
    elected = pieces["piece"].replace_strict(winners["piece"], winners["label"], default=NONE)
    labels[shard.own] = np.minimum(labels[shard.own], elected.to_numpy())
    return outcome._replace(labels=labels)
