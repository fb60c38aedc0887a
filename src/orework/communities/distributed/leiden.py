"""One level of the Leiden hierarchy in several shards, for as long as it does not fit one.

It takes the same steps as a `Level`, with the same kernels. A label is the code of a vertex, and
the shard whose range has that code adds up the label's volume. A sub-round takes three shuffles:
two for the volumes, and one for the new labels of the ghosts.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from orework.communities.algorithm.leiden.level import Contraction, Level, synchronous_step
from orework.communities.algorithm.leiden.quality import Quality, quality_sums
from orework.communities.algorithm.leiden.schedule import SUB_ROUNDS, Schedule, sub_rounds_of
from orework.communities.algorithm.leiden.workers import (
    Chooser,
    Workers,
    arc_weights,
    totals_by_label,
)
from orework.communities.dataset.shards import GraphShards, Shard, distinct, share
from orework.communities.distributed.contraction import Vertices, beside, contracted, graph_of
from orework.communities.kernels import leiden as kernels
from orework.communities.kernels.leiden import Partition, WeightedGraph
from orework.engine import Threads
from orework.engine.requests import Pending, Requests, answer, ask
from orework.kernels.arrays import Array, Codes, Flags, Ints, offsets_of

Report = TypeVar("Report")
# The label of each shard's own vertices.
Labels = GraphShards[Codes]

# A level fits one shard if it has up to four times the arcs that a shard of SCAN is made for.
_BYTES_PER_ARC = 4


class ShardedLevel:
    """A contraction in shards that hold whole adjacency lists, and its communities so far."""

    def __init__(self, shards: GraphShards[Vertices], schedule: Schedule) -> None:
        self._shards, self.schedule = shards.checkpoint(), schedule
        self.vertices, self.arcs = self._shards.add_up(
            lambda shard, _: (shard.own.stop - shard.own.start, len(shard.graph.neighbors))
        )

    @property
    def fits_one_shard(self) -> bool:
        engine = self._shards.engine
        least = engine.shard_count(0)
        is_small = engine.shard_count(least * self.arcs * _BYTES_PER_ARC) == least
        return is_small or bool(self.arcs <= self.schedule.serial_arcs)

    def restarted(self, labels: Labels | None, schedule: Schedule) -> "ShardedLevel":
        """This level again, with these communities or with each vertex on its own."""
        if labels is not None:
            return ShardedLevel(with_labels(self._shards, labels), schedule)
        alone = self._shards.map(
            lambda shard, state: state._replace(labels=shard.codes, is_active=state.strengths > 0)
        )
        return ShardedLevel(alone, schedule)

    def move(self, round_number: int) -> int:
        """One round of local moving. Returns the number of moves."""
        return self._round(_move, "labels", round_number)

    def refine(self) -> int:
        """Divide each community into connected parts. Returns the number of merges."""
        self._shards = self._shards.map(lambda shard, state: state._replace(parts=shard.codes))
        return self._round(_refine, "parts", 0)

    def aggregate(self) -> tuple["ShardedLevel", Callable[[Labels], Labels]]:
        """The level with a vertex for each part, and how its labels become those of this one."""
        parts = self._shards.replace(lambda shard, state: (shard.bare(), state.parts[shard.own]))
        level = ShardedLevel(contracted(self._shards), self.schedule.of_next_level())
        return level, partial(_labels_of_parts, parts.checkpoint())

    def as_communities(self) -> tuple[Labels, Quality]:
        """Each vertex as a community of its own, labelled by its code."""
        strength = self.schedule.strength

        def sums(shard: Shard, state: Vertices) -> list[int]:
            cuts = arc_weights(graph_of(shard, state))
            return quality_sums(state.strengths, state.sizes, cuts, strength)

        codes = self._shards.replace(lambda shard, _: (shard.bare(), shard.codes[shard.own]))
        return codes, Quality.of(self._shards.add_up(sums), strength)

    def solve(self, solver: Callable[[Level], tuple[Codes, Report]]) -> tuple[Labels, Report]:
        """Bring the level to one task, and there find each vertex's label and a small report."""
        shards, schedule, threads = self._shards, self.schedule, self._shards.engine.threads

        def solve(pieces: list[tuple[Shard, Vertices]]) -> tuple[list[Codes], Report]:
            labels, report = solver(_as_one(pieces, schedule, threads))
            lengths = [shard.own.stop - shard.own.start for shard, _ in pieces]
            return np.split(labels, np.cumsum(lengths)[:-1]), report

        solved = shards.blocks.shuffle(1, lambda pair: [pair]).map(solve).checkpoint()
        [report] = solved.map(lambda pair: pair[1]).collect()
        bare = shards.replace(lambda shard, _: (shard.bare(), None))
        return bare.deliver(solved.map(lambda pair: pair[0])).map(lambda _, got: got[1][0]), report

    def _round(self, choose: Callable[..., Vertices], field: str, round_number: int) -> int:
        shards = self._shards.map(lambda _, state: state._replace(changes=0))
        for sub_round in range(SUB_ROUNDS):
            turn = _SubRound(self.schedule, round_number, sub_round, shards.engine.threads)
            asked = ask(shards, partial(_ask_for_volumes, field=field))
            closing = turn if field == "parts" else None
            answered = answer(asked.map(partial(_add_volumes, closing=closing)))
            shards = share(answered.map(partial(choose, turn=turn)), field)
            shards = shards.map(_wake) if field == "labels" else shards
        self._shards = shards.checkpoint()
        [changes] = self._shards.add_up(lambda _, state: [state.changes])
        return int(changes)


def with_labels(shards: GraphShards[Any], labels: Labels) -> GraphShards[Any]:
    """Replace the `labels` of each state, those of ghosts too."""
    both = beside(shards, labels)

    def put(shard: Shard, pair: tuple[Any, Codes]) -> Any:
        new = np.empty_like(shard.codes)
        new[shard.own] = pair[1]
        return pair[0]._replace(labels=new)

    return share(both.map(put), "labels")


class _SubRound(NamedTuple):
    schedule: Schedule
    round_number: int
    number: int
    threads: Threads

    def is_due(self, shard: Shard) -> Flags:
        """For each vertex, whether it is the shard's own and has its turn."""
        sub_rounds = sub_rounds_of(self.schedule.hashes(shard.codes), self.round_number)
        is_due: Flags = (sub_rounds == self.number) & shard.owns(np.arange(len(shard.codes)))
        return is_due

    def choose(
        self,
        kernel: Chooser,
        shard: Shard,
        graph: WeightedGraph,
        is_due: Flags,
        state: tuple[Partition, Array],
    ) -> tuple[Codes, int]:
        """The partition's labels after these vertices have chosen, and how many have changed."""
        step, labels = synchronous_step(is_due, self.schedule), state[0].labels.copy()
        workers = Workers.of(self.threads, shard.task_size, len(labels))
        changes = workers.choose(kernel, graph, step, state, len(graph.neighbors) / SUB_ROUNDS)
        labels[step.vertices] = step.chosen
        return labels, changes


# A shard's state, the labels that it knows, and the place of each vertex's label among those.
_Asking = tuple[Vertices, Codes, Codes]


def _ask_for_volumes(shard: Shard, state: Vertices, field: str) -> Requests:
    """Each label that the shard knows, with what its own vertices add to the volume."""
    names, places = distinct(getattr(state, field))
    volumes = totals_by_label(places, state.strengths, len(names))
    return Requests(np.array([names, volumes]), shard.owners(names), (state, names, places))


def _add_volumes(
    shard: Shard, asked: tuple[Pending, Ints], closing: _SubRound | None
) -> tuple[Pending, Ints]:
    """In refinement, a part is closed with a volume of 0 if its only vertex is about to choose."""
    pending, (labels, volumes) = asked
    if closing is None:
        names, places = distinct(labels.astype(np.uint32))
        return pending, totals_by_label(places, volumes, len(names))[places]
    places = np.searchsorted(shard.codes, labels).astype(np.uint32)
    totals = totals_by_label(places, volumes, len(shard.codes))
    totals[closing.is_due(shard) & (totals == pending.kept[0].strengths)] = 0
    return pending, totals[places]


def _move(shard: Shard, answered: tuple[_Asking, Ints], turn: _SubRound) -> Vertices:
    (state, names, places), volumes = answered
    is_due = turn.is_due(shard) & state.is_active
    # The kernel's flags would only tell of this shard's moves, so `_wake` sets them for all.
    unused = np.ones_like(is_due)
    graph, partition = graph_of(shard, state), Partition(places, volumes)
    labels, moves = turn.choose(
        kernels.choose_communities, shard, graph, is_due, (partition, unused)
    )
    return state._replace(
        labels=names[labels],
        parts=state.labels,
        is_active=state.is_active & ~is_due,
        changes=state.changes + moves,
    )


def _wake(shard: Shard, state: Vertices) -> Vertices:
    """Activate the vertices that moved, and their neighbours outside their new community."""
    before, ends = state.parts, shard.graph.neighbors
    has_moved = state.labels != before
    arcs = np.flatnonzero(has_moved[ends])
    starts, is_active = shard.starts()[arcs], state.is_active | has_moved
    is_active[starts[before[starts] != state.labels[ends[arcs]]]] = True
    return state._replace(is_active=is_active, parts=before[:0])


def _refine(shard: Shard, answered: tuple[_Asking, Ints], turn: _SubRound) -> Vertices:
    (state, names, places), volumes = answered
    is_due = turn.is_due(shard) & (volumes[places] == 0)
    graph, parts = graph_of(shard, state), Partition(places, volumes)
    labels, merges = turn.choose(kernels.choose_parts, shard, graph, is_due, (parts, state.labels))
    return state._replace(parts=names[labels], changes=state.changes + merges)


def _labels_of_parts(parts: Labels, coarse: Labels) -> Labels:
    """Each vertex asks for the label of its part, which is a vertex of the coarser level."""

    def request(shard: Shard, pair: tuple[Codes, tuple[Codes, Codes]]) -> Requests:
        return Requests(pair[0][np.newaxis], shard.owners(pair[0]), pair[1])

    def look_up(_: Shard, asked: tuple[Pending, Codes]) -> tuple[Pending, Codes]:
        pending, [wanted] = asked
        codes, labels = pending.kept
        return pending._replace(kept=None), labels[np.searchsorted(codes, wanted)]

    both = beside(parts, coarse.map(lambda shard, labels: (shard.codes, labels)))
    return answer(ask(both, request).map(look_up)).map(lambda _, got: got[1]).checkpoint()


def _as_one(pieces: list[tuple[Shard, Vertices]], schedule: Schedule, threads: Threads) -> Level:
    def joined(column: Callable[[Shard, Vertices], Array]) -> Array:
        return np.concatenate([column(shard, state)[shard.own] for shard, state in pieces])

    codes = joined(lambda shard, _: shard.codes)
    offsets = offsets_of(joined(lambda shard, _: np.diff(shard.graph.offsets)))
    ends = [
        codes.searchsorted(each.codes).astype(np.uint32)[each.graph.neighbors] for each, _ in pieces
    ]
    weights = np.concatenate([shard.weights for shard, _ in pieces])
    strengths = joined(lambda _, state: state.strengths)
    graph = WeightedGraph(offsets, np.concatenate(ends), weights, strengths)
    contraction = Contraction(graph, codes, joined(lambda _, state: state.sizes))
    _, labels = distinct(joined(lambda _, state: state.labels))
    workers = Workers.of(threads, pieces[0][0].task_size, len(codes))
    return Level(contraction, labels, schedule, workers)
