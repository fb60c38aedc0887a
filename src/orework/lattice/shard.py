"""Rows that are in one place, ready to be searched or to be counted for a tree."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from orework.engine import Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Codes, Ints, Structs
from orework.lattice import bitmaps, database
from orework.lattice.estimation import Sample
from orework.lattice.kernels import state
from orework.lattice.kernels.search import advance
from orework.lattice.kernels.state import Database, Query
from orework.lattice.kernels.tree import UNVISITED, follow
from orework.lattice.limits import Monitor
from orework.lattice.pace import Pace
from orework.lattice.problem import Outcome
from orework.lattice.scheduler import Scheduler
from orework.lattice.workspace import Workspace
from orework.progress import stop_if_cancelled

_TASKS_PER_THREAD = 8
_DEEPEST_SAMPLE = 200


def new_roots(counts: Ints) -> Structs:
    """A `CANDIDATE` struct for each rank."""
    roots = np.zeros(len(counts), state.CANDIDATE)
    roots["item"], roots["count"] = np.arange(len(counts)), counts
    return roots


class Shard(NamedTuple):
    """Rows or bitsets, for one search or one count.

    Attributes:
        rows: The rows, which are empty if there are bitsets.
        roots: For each rank, its count in all shards, and where its rows or its bitset are.
        new_space: Gives a thread its workspace.
        threads: The threads that work on the shard.
    """

    rows: Database
    roots: Structs
    new_space: Callable[[], Workspace]
    threads: Threads

    @classmethod
    def of_rows(cls, pieces: list[Codes], counts: Ints, threads: Threads, pace: Pace) -> "Shard":
        """From packed rows, and the count of each rank."""
        rows, offsets = database.index(database.concatenate(pieces, threads), len(counts), threads)
        roots = new_roots(counts)
        roots["start"], roots["stop"] = offsets[:-1], offsets[1:]
        return cls(rows, roots, partial(Workspace, len(roots), pace), threads)

    @classmethod
    def of_bitsets(
        cls,
        pieces: list[Ints],
        counts: Ints,
        places: Codes,
        depth: int,
        threads: Threads,
        pace: Pace,
    ) -> "Shard":
        """From blocks of `Bitmaps`, each rank's count and bitset, and the bitsets on one path."""
        # Threads share the bitsets, and each keeps its paths in spare rows of its own.
        words, roots = bitmaps.join(pieces, spare=depth * threads.count), new_roots(counts)
        roots["start"] = (places.astype(np.int64) + 1) * words.shape[1]
        spare_rows = list(range(len(pieces[0]), len(words), depth))

        def new_space() -> Workspace:
            return Workspace.on_bitsets(len(roots), words, spare_rows.pop(), pace)

        return cls(Database(*np.empty((2, 0), np.uint32)), roots, new_space, threads)

    def search(self, tasks: Sequence[slice], query: Query, monitor: Monitor) -> list[Outcome]:
        """The outcome of each run of roots. The shard must have all of their rows."""
        # Shared bitsets have no spare rows for a probe's paths.
        probe = None if query.are_classes else partial(self._probe, tasks, query)
        scheduler = Scheduler(
            self.rows, self.roots, query, monitor, self.new_space, probe, self.threads
        )
        return scheduler.search(tasks)

    def _probe(
        self, tasks: Sequence[slice], query: Query, chance: float, seed: int, most_visits: int
    ) -> Sample:
        """Search these runs of roots in part, and keep nothing but the number of sets."""
        space, roots = self.new_space(), np.concatenate([self.roots[task] for task in tasks])
        space.start(roots, slice(0, len(roots)))
        status, nodes = space.scratch.status, space.scratch.nodes[:_DEEPEST_SAMPLE]
        status["random"], query = seed, query._replace(chance=chance)
        while not advance(self.rows, query, space.arenas, space.scratch, query.descent):
            if status["nodes"][0] > most_visits:
                break
            stop_if_cancelled()
            status["heads"] = status["items"] = 0
            space.make_room()
        return Sample(nodes["sets_below"], nodes["visits_below"])

    def counts_for(self, guide: Structs, length: int) -> Codes:
        """The `length` counts that a tree's guide asks for. Its first steps are the roots."""
        counts, is_visited = np.zeros(length, np.uint32), guide["place"] != UNVISITED

        def new_worker() -> Callable[[slice], None]:
            space, homes = self.new_space(), self.roots["start"].copy()
            space.start(self.roots[guide["item"]], slice(0, 0))

            def count_task(task: slice) -> None:
                space.visit(task)
                while not follow(self.rows, guide, homes, counts, space.arenas, space.scratch):
                    stop_if_cancelled()
                    space.make_room()

            return count_task

        parts = _TASKS_PER_THREAD * self.threads.count
        self.threads.map_with(new_worker, slices_by_cost(is_visited[: len(self.roots)], parts))
        return counts
