"""Gives hubs and outliers the community that their neighbours vote for."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from orework.communities.clusters import label_cores, unlabelled
from orework.communities.kernels import roles
from orework.communities.kernels.clusters import Clusters
from orework.communities.kernels.graph import NONE
from orework.communities.questions import Pending, Questions, answer, arbiters_of, ask
from orework.communities.roles import Outcome
from orework.communities.shards import Shard, Shards, distinct
from orework.engine import Threads
from orework.kernels.arrays import Array, Codes, Ints
from orework.tables import steps
from orework.tables.steps import Tables

# Each wave is a round on Spark, and a long tail would need as many as it has vertices.
WAVES = 4

_BALLOT = {"voter": pl.UInt32, "label": pl.UInt32, "votes": pl.Int64}


def assign_all(found: Shards[Outcome]) -> Shards[Outcome]:
    """Label every vertex that has a path to a community.

    In each wave, the vertices with a labelled neighbour are voted on. What is left after the last
    falls into connected pieces, and each of those is voted on as a whole.
    """
    for _ in range(WAVES):
        elected = pl.DataFrame(schema=_BALLOT)
        if found.has_giants:
            found = found.checkpoint()
            elected = _leaders(found.extract(_giants_ballots), found.count).reduce(_best)
        wave = found.map(partial(_wave, elected=elected, threads=found.engine.threads)).checkpoint()
        labelled, left = wave.add_up(lambda _, state: state[1:])
        found = wave.map(lambda _, state: state[0])
        if not labelled:
            return found
        found = found.share("labels")
        if not left:
            return found
    return _assign_pieces(found)


def _wave(
    shard: Shard, outcome: Outcome, elected: pl.DataFrame, threads: Threads
) -> tuple[Outcome, int, int]:
    """The outcome after one wave, the own vertices that it labelled, and those that are left."""
    labels = outcome.labels.copy()

    def new_worker() -> Callable[[tuple[int, int]], None]:
        box = np.empty((4 * shard.task_arcs + 1, 2), np.int64)
        return lambda task: roles.vote(shard.graph, *task, outcome.labels, box, labels)

    threads.map_with(new_worker, shard.tasks)
    labels[shard.giants[elected["voter"].to_numpy()]] = elected["label"].to_numpy()
    before, after = (np.count_nonzero(each[shard.own] == NONE) for each in (outcome.labels, labels))
    return outcome._replace(labels=labels), int(before - after), int(after)


def _giants_ballots(shard: Shard, outcome: Outcome) -> pl.DataFrame:
    """The votes for the giants that have no label. Each is known by its place among the giants."""
    starts, arcs, giants = shard.spokes()
    voters = np.where(outcome.labels[shard.giants][giants] == NONE, giants, NONE)
    return _ballots(shard, starts, arcs, voters, outcome.labels[starts])


def _ballots(shard: Shard, starts: Array, arcs: Ints, voters: Array, labels: Codes) -> pl.DataFrame:
    """The `votes` that some arcs cast for each `voter` and `label`, other than `NONE`."""
    cast = np.flatnonzero((voters != NONE) & (labels != NONE))
    votes = (shard.similarities(starts[cast], arcs[cast]) * roles.VOTE_SCALE).astype(np.int64)
    return _totals(pl.DataFrame([voters[cast], labels[cast], votes], _BALLOT, orient="col"))


def _totals(ballots: pl.DataFrame) -> pl.DataFrame:
    return ballots.group_by("voter", "label").sum()


def _leaders(ballots: Tables, shards: int) -> Tables:
    """A few labels for each voter, among which is its winner. One voter can have very many."""
    totals = steps.shuffle(ballots, ["voter", "label"], shards).map(_totals)
    return totals.map(lambda table: _best([table]))


def _best(totals: list[pl.DataFrame]) -> pl.DataFrame:
    return steps.concat(totals).sort(-pl.col("votes"), "label").unique("voter", keep="first")


def _assign_pieces(found: Shards[Outcome]) -> Shards[Outcome]:
    labelled = label_cores(found.map(_unlabelled_as_cores), settings=1)
    pieces = labelled.map(lambda _, state: (state[0], state[1].labels[:, 0])).checkpoint()
    leaders = _leaders(pieces.extract(_pieces_ballots), found.count)
    # The pieces go to the same arbiters as their leading labels, and are answered with the best.
    parcels = leaders.map(partial(_by_arbiter, shards=found.count))
    asked = ask(pieces, _ask_for_pieces).deliver(parcels)
    return answer(asked.map(_elect)).map(_join_winners).share("labels")


def _unlabelled_as_cores(shard: Shard, outcome: Outcome) -> tuple[Outcome, Clusters]:
    """Clusters whose communities will be the connected pieces without a label."""
    is_left = np.zeros(len(shard.codes), np.uint8)
    is_left[shard.own] = outcome.labels[shard.own] == NONE
    return outcome, unlabelled(np.ones(len(shard.graph.neighbors), np.uint8), is_left, settings=1)


def _pieces_ballots(shard: Shard, state: tuple[Outcome, Codes]) -> pl.DataFrame:
    labels, pieces = state[0].labels, state[1]
    starts, arcs = shard.arcs_of(np.flatnonzero(labels[shard.own] == NONE) + shard.own.start)
    ballots = _ballots(shard, starts, arcs, pieces[starts], labels[shard.graph.neighbors[arcs]])
    if not len(shard.giants):
        return ballots
    starts = shard.starts()
    arcs = np.flatnonzero(shard.has_no_twin(starts))
    starts, giants = starts[arcs], shard.graph.neighbors[arcs]
    return pl.concat([ballots, _ballots(shard, starts, arcs, pieces[giants], labels[starts])])


def _ask_for_pieces(shard: Shard, state: tuple[Outcome, Codes]) -> Questions:
    outcome, pieces = state
    vertices = np.flatnonzero(outcome.labels[shard.own] == NONE) + shard.own.start
    names, places = distinct(pieces[vertices])
    return Questions(
        names[np.newaxis], arbiters_of(names, shard.count), (outcome, vertices, places)
    )


def _by_arbiter(leaders: pl.DataFrame, shards: int) -> list[pl.DataFrame]:
    return steps.split(leaders, arbiters_of(leaders["voter"].to_numpy(), shards), shards)


def _elect(
    _: Shard, state: tuple[tuple[Pending, Codes], list[pl.DataFrame]]
) -> tuple[Pending, Codes]:
    (pending, [pieces]), leaders = state
    winners = _best(leaders)
    elected = pl.Series(pieces).replace_strict(winners["voter"], winners["label"], default=NONE)
    return pending, elected.cast(pl.UInt32).to_numpy()


def _join_winners(_: Shard, answered: tuple[tuple[Outcome, Ints, Codes], Codes]) -> Outcome:
    (outcome, vertices, places), winners = answered
    labels = outcome.labels.copy()
    labels[vertices] = winners[places]
    return outcome._replace(labels=labels)
