"""Runs Leiden's kernels on the threads of one process."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from orework import memory
from orework.communities.kernels import leiden as kernels
from orework.communities.kernels.leiden import Accumulator, Partition, Step, WeightedGraph
from orework.engine import Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Array, Codes, Ints, offsets_of

Outcome = TypeVar("Outcome")
Chooser = Callable[[WeightedGraph, Step, Partition, Array, Accumulator], int]


@dataclass(frozen=True)
class Workers:
    """Threads with an accumulator each. A task has up to twice `task_arcs`."""

    threads: Threads
    task_arcs: int
    accumulators: list[Accumulator]

    @classmethod
    def of(cls, threads: Threads, task_arcs: int, vertices: int) -> "Workers":
        """Workers for graphs of up to so many vertices."""
        accumulators = [
            Accumulator(np.zeros(vertices, np.int64), np.empty(vertices, np.uint32))
            for _ in range(threads.count)
        ]
        return cls(threads, task_arcs, accumulators)

    def choose(
        self,
        kernel: Chooser,
        graph: WeightedGraph,
        step: Step,
        state: tuple[Partition, Array],
        arcs: float,
    ) -> int:
        """Run `choose_communities` or `choose_parts` on a step that has about so many arcs."""
        count, length = 1 if step.is_serial else self._task_count(arcs), len(step.vertices)

        def choose(part: slice, sums: Accumulator) -> int:
            some = Step(step.vertices[part], step.chosen[part], step.scale, step.is_serial)
            return kernel(graph, some, *state, sums)

        tasks = [slice(length * at // count, length * (at + 1) // count) for at in range(count)]
        return sum(self._map(choose, tasks))

    def contract(self, graph: WeightedGraph, groups: Codes, count: int) -> WeightedGraph:
        """The graph with a vertex for each of `count` groups."""
        firsts = offsets_of(np.bincount(groups, minlength=count))
        members = np.empty(len(groups), np.uint32)
        kernels.group_vertices(groups, firsts[:-1].copy(), members)
        arcs = totals_by_label(groups, np.diff(graph.offsets), count)
        degrees, strengths = np.zeros_like(arcs), totals_by_label(groups, graph.strengths, count)

        # Only the pages that are written take memory.
        ends, weights = (memory.empty(len(graph.neighbors), kind) for kind in (np.uint32, np.int64))
        starts, used = offsets_of(arcs), 0

        def contract(task: slice, sums: Accumulator, shift: int) -> slice:
            some, start = (
                members[firsts[task.start] : firsts[task.stop]],
                starts[task.start] - shift,
            )
            room = WeightedGraph(degrees, ends[start:], weights[start:], strengths)
            return slice(start, start + kernels.contract(graph, some, groups, room, sums))

        # A task writes where its arcs would begin if none merged. After some, the gaps are closed.
        tasks, step = slices_by_cost(arcs, self._task_count(starts[-1])), 16 * self.threads.count
        for first in range(0, len(tasks), step):
            work = partial(contract, shift=starts[tasks[first].start] - used)
            for written in self._map(work, tasks[first : first + step]):
                place = slice(used, used := used + written.stop - written.start)
                ends[place], weights[place] = ends[written], weights[written]
        return WeightedGraph(offsets_of(degrees), ends[:used], weights[:used], strengths)

    def _task_count(self, arcs: float) -> int:
        return int(arcs / (2 * self.task_arcs)) + 1

    def _map(
        self, work: Callable[[slice, Accumulator], Outcome], tasks: list[slice]
    ) -> list[Outcome]:
        if len(tasks) == 1:
            return [work(tasks[0], self.accumulators[0])]
        unused = iter(self.accumulators)

        def new_worker() -> Callable[[slice], Outcome]:
            sums = next(unused)
            return lambda task: work(task, sums)

        return self.threads.map_with(new_worker, tasks)


def weighted_graph(offsets: Ints, neighbors: Codes, weights: Ints) -> WeightedGraph:
    """The graph of these adjacency lists, in which nothing is contracted yet."""
    graph = WeightedGraph(offsets, neighbors, weights, np.diff(offsets))
    return graph._replace(strengths=arc_weights(graph)) if len(weights) else graph


def arc_weights(graph: WeightedGraph) -> Ints:
    """The weight of each vertex's arcs."""
    totals = np.empty_like(graph.strengths)
    kernels.add_weights(graph, totals)
    return totals


def totals_by_label(labels: Codes, values: Ints, count: int) -> Ints:
    """The sum of the values of each label below `count`."""
    totals = np.zeros(count, np.int64)
    kernels.add_by_label(labels, values, totals)
    return totals
