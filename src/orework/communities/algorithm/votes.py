"""Gives hubs and outliers the community that their neighbours vote for."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from orework.communities.algorithm.clusters import label_cores, unlabelled
from orework.communities.dataset.shards import GraphShards, Shard, distinct, share
from orework.communities.kernels import roles
from orework.communities.kernels.clusters import Clusters
from orework.communities.kernels.graph import NONE
from orework.communities.model import Assignment
from orework.engine import Threads
from orework.engine.requests import Pending, Requests, answer, ask, key_owners
from orework.kernels.arrays import Array, Codes, Ints
from orework.tables import steps
from orework.tables.steps import Tables

# Each round is a stage on Spark, and a long tail would need as many as it has vertices.
ROUNDS = 4

_VOTES = {"voter": pl.UInt32, "label": pl.UInt32, "votes": pl.Int64}


def assign_all(found: GraphShards[Assignment], rounds: int = ROUNDS) -> GraphShards[Assignment]:
    """Label every vertex that has a path to a community.

    In each round, the vertices with a labelled neighbour are voted on. What is left after the last
    falls into connected pieces, and each of those is voted on as a whole.
    """
    for _ in range(rounds):
        elected = pl.DataFrame(schema=_VOTES)
        if found.info.has_supernodes:
            found = found.checkpoint()
            elected = _leaders(found.extract(_supernodes_votes), found.count).reduce(_best)
        voted = found.map(
            partial(_vote, elected=elected, threads=found.engine.threads)
        ).checkpoint()
        labelled, left = voted.add_up(lambda _, state: state[1:])
        found = voted.map(lambda _, state: state[0])
        if not labelled:
            return found
        found = share(found, "labels")
        if not left:
            return found
    return _assign_pieces(found)


def _vote(
    shard: Shard, assignment: Assignment, elected: pl.DataFrame, threads: Threads
) -> tuple[Assignment, int, int]:
    """The assignment after one round, the own vertices that it labelled, and those left."""
    labels = assignment.labels.copy()

    def new_worker() -> Callable[[tuple[int, int]], None]:
        table = np.empty((4 * shard.task_arcs + 1, 2), np.int64)
        return lambda task: roles.vote(shard.graph, *task, assignment.labels, table, labels)

    threads.map_with(new_worker, shard.tasks)
    labels[shard.supernodes[elected["voter"].to_numpy()]] = elected["label"].to_numpy()
    before, after = (
        np.count_nonzero(each[shard.own] == NONE) for each in (assignment.labels, labels)
    )
    return assignment._replace(labels=labels), int(before - after), int(after)


def _supernodes_votes(shard: Shard, assignment: Assignment) -> pl.DataFrame:
    """The votes for the supernodes that have no label. Each is known by its rank among all."""
    starts, arcs, supernodes = shard.supernode_arcs()
    voters = np.where(assignment.labels[shard.supernodes][supernodes] == NONE, supernodes, NONE)
    return _votes(shard, starts, arcs, voters, assignment.labels[starts])


def _votes(shard: Shard, starts: Array, arcs: Ints, voters: Array, labels: Codes) -> pl.DataFrame:
    """The `votes` that some arcs cast for each `voter` and `label`, other than `NONE`."""
    cast = np.flatnonzero((voters != NONE) & (labels != NONE))
    votes = (shard.similarities(starts[cast], arcs[cast]) * roles.VOTE_SCALE).astype(np.int64)
    return _totals(pl.DataFrame([voters[cast], labels[cast], votes], _VOTES, orient="col"))


def _totals(cast_votes: pl.DataFrame) -> pl.DataFrame:
    return cast_votes.group_by("voter", "label").sum()


def _leaders(cast_votes: Tables, shards: int) -> Tables:
    """A few labels for each voter, among which is its winner. One voter can have very many."""
    totals = steps.shuffle(cast_votes, ["voter", "label"], shards).map(_totals)
    return totals.map(lambda table: _best([table]))


def _best(totals: list[pl.DataFrame]) -> pl.DataFrame:
    return steps.concat(totals).sort(-pl.col("votes"), "label").unique("voter", keep="first")


def _assign_pieces(found: GraphShards[Assignment]) -> GraphShards[Assignment]:
    labelled = label_cores(found.map(_unlabelled_as_cores), settings=1)
    pieces = labelled.map(lambda _, state: (state[0], state[1].labels[:, 0])).checkpoint()
    leaders = _leaders(pieces.extract(_pieces_votes), found.count)
    # The pieces go to the same key owners as their leading labels, and are answered with the best.
    outboxes = leaders.map(partial(_by_owner, shards=found.count))
    asked = ask(pieces, _ask_for_pieces).deliver(outboxes)
    return share(answer(asked.map(_elect)).map(_join_winners), "labels")


def _unlabelled_as_cores(shard: Shard, assignment: Assignment) -> tuple[Assignment, Clusters]:
    """Clusters whose communities will be the connected pieces without a label."""
    is_left = np.zeros(len(shard.codes), np.uint8)
    is_left[shard.own] = assignment.labels[shard.own] == NONE
    return assignment, unlabelled(
        np.ones(len(shard.graph.neighbors), np.uint8), is_left, settings=1
    )


def _pieces_votes(shard: Shard, state: tuple[Assignment, Codes]) -> pl.DataFrame:
    labels, pieces = state[0].labels, state[1]
    starts, arcs = shard.arcs_of(np.flatnonzero(labels[shard.own] == NONE) + shard.own.start)
    cast_votes = _votes(shard, starts, arcs, pieces[starts], labels[shard.graph.neighbors[arcs]])
    if not len(shard.supernodes):
        return cast_votes
    starts = shard.starts()
    arcs = np.flatnonzero(shard.has_no_twin(starts))
    starts, supernodes = starts[arcs], shard.graph.neighbors[arcs]
    return pl.concat([cast_votes, _votes(shard, starts, arcs, pieces[supernodes], labels[starts])])


def _ask_for_pieces(shard: Shard, state: tuple[Assignment, Codes]) -> Requests:
    assignment, pieces = state
    vertices = np.flatnonzero(assignment.labels[shard.own] == NONE) + shard.own.start
    names, places = distinct(pieces[vertices])
    return Requests(
        names[np.newaxis], key_owners(names, shard.count), (assignment, vertices, places)
    )


def _by_owner(leaders: pl.DataFrame, shards: int) -> list[pl.DataFrame]:
    return steps.split(leaders, key_owners(leaders["voter"].to_numpy(), shards), shards)


def _elect(
    _: Shard, state: tuple[tuple[Pending, Codes], list[pl.DataFrame]]
) -> tuple[Pending, Codes]:
    (pending, [pieces]), leaders = state
    winners = _best(leaders)
    elected = pl.Series(pieces).replace_strict(winners["voter"], winners["label"], default=NONE)
    return pending, elected.cast(pl.UInt32).to_numpy()


def _join_winners(_: Shard, answered: tuple[tuple[Assignment, Ints, Codes], Codes]) -> Assignment:
    (assignment, vertices, places), winners = answered
    labels = assignment.labels.copy()
    labels[vertices] = winners[places]
    return assignment._replace(labels=labels)
