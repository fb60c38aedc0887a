"""Runs Leiden's kernels on the threads of one process."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from orework import memory
from orework.communities.kernels import leiden as kernels
from orework.communities.kernels.leiden import Accumulator, Partition, Step, WeightedGraph
from orework.engine import Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Array, Codes, Ints, offsets_of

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
        return self._add_up(choose, tasks)

    def contract(self, graph: WeightedGraph, groups: Codes, count: int) -> WeightedGraph:
        """The graph with a vertex for each of `count` groups."""
        firsts = offsets_of(np.bincount(groups, minlength=count))
        members = np.empty(len(groups), np.uint32)
        kernels.group_vertices(groups, firsts[:-1].copy(), members)
        # A task writes from where its arcs would begin if none merged, so nothing is copied.
        degrees = totals_by_label(groups, graph.stops - graph.starts, count)
        starts = offsets_of(degrees)
        arcs = memory.empty(starts[-1], np.uint32), memory.empty(starts[-1], np.int64)
        bounds = np.zeros(count, np.int64), np.zeros(count, np.int64)
        coarse = WeightedGraph(*bounds, *arcs, totals_by_label(groups, graph.strengths, count))

        def contract(task: slice, sums: Accumulator) -> int:
            some = members[firsts[task.start] : firsts[task.stop]]
            return kernels.contract(graph, some, groups, starts[task.start], coarse, sums)

        tasks = self._task_count(starts[-1])
        self._add_up(contract, slices_by_cost(degrees, tasks) if tasks > 1 else [slice(0, count)])
        return coarse

    def _task_count(self, arcs: float) -> int:
        return int(arcs / (2 * self.task_arcs)) + 1

    def _add_up(self, work: Callable[[slice, Accumulator], int], tasks: list[slice]) -> int:
        if len(tasks) == 1:
            return work(tasks[0], self.accumulators[0])
        unused = iter(self.accumulators)

        def new_worker() -> Callable[[slice], int]:
            sums = next(unused)
            return lambda task: work(task, sums)

        return sum(self.threads.map_with(new_worker, tasks))


def weighted_graph(offsets: Ints, neighbors: Codes, weights: Ints) -> WeightedGraph:
    """The graph of these adjacency lists, in which nothing is contracted yet."""
    graph = WeightedGraph(offsets[:-1], offsets[1:], neighbors, weights, np.diff(offsets))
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
