"""One level of the Leiden hierarchy, as arrays in one process."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from orework import memory, progress
from orework.communities.algorithm.leiden.quality import Quality, quality_sums
from orework.communities.algorithm.leiden.schedule import SUB_ROUNDS, Schedule, sub_rounds_of
from orework.communities.algorithm.leiden.workers import (
    Chooser,
    Workers,
    arc_weights,
    totals_by_label,
)
from orework.communities.kernels import leiden as kernels
from orework.communities.kernels.leiden import Partition, Step, WeightedGraph
from orework.kernels.arrays import Array, Codes, Flags, Ints

_BYTES_PER_ARC = 12


class Contraction(NamedTuple):
    """A graph whose vertices each stand for some of the first level's.

    Attributes:
        graph: The graph.
        codes: For each vertex the code of one that it stands for, in ascending order.
        sizes: For each vertex, how many it stands for.
    """

    graph: WeightedGraph
    codes: Codes
    sizes: Ints


class Level:
    """A contraction and its communities so far. `labels` are below the number of vertices."""

    def __init__(
        self, contraction: Contraction, labels: Codes, schedule: Schedule, workers: Workers
    ) -> None:
        self.contraction, self.schedule, self.workers = contraction, schedule, workers
        graph = self._graph = contraction.graph
        self.vertices, self.arcs = len(labels), len(graph.neighbors)
        self._labels, self._is_active = labels, np.ones(len(labels), np.bool_)

    def restarted(self, labels: Codes | None, schedule: Schedule) -> "Level":
        """This level again, with these communities or with each vertex on its own."""
        start = np.arange(self.vertices, dtype=np.uint32) if labels is None else labels.copy()
        return Level(self.contraction, start, schedule, self.workers)

    def move(self, round_number: int) -> int:
        """One round of local moving. Returns the number of moves."""
        state = self._communities, self._is_active
        if self.arcs <= self.schedule.serial_arcs:
            return self._choose(kernels.choose_communities, self._serial_step, state)
        moves, sub_rounds = 0, sub_rounds_of(self._hashes, round_number)
        for sub_round in range(SUB_ROUNDS):
            step = self._step((sub_rounds == sub_round) & self._is_active)
            self._is_active[step.vertices] = False
            moves += self._choose(kernels.choose_communities, step, state)
            kernels.relabel(step, self._graph.strengths, self._communities)
        return moves

    def refine(self) -> int:
        """Divide each community into connected parts. Returns the number of merges."""
        strengths, (labels, volumes) = self._graph.strengths, self._communities
        parts = self._parts = Partition(np.arange(self.vertices, dtype=np.uint32), strengths.copy())
        if self.arcs <= self.schedule.serial_arcs:
            return self._choose(kernels.choose_parts, self._serial_step, (parts, labels))
        merges, sub_rounds = 0, sub_rounds_of(self._hashes, 0)
        has_company = volumes.take(labels) != strengths
        for sub_round in range(SUB_ROUNDS):
            step = self._step(
                (sub_rounds == sub_round) & (parts.volumes == strengths) & has_company
            )
            vertices = step.vertices.astype(np.intp)
            parts.volumes[vertices] = 0
            merges += self._choose(kernels.choose_parts, step, (parts, labels))
            parts.volumes[vertices] = strengths[vertices]
            kernels.relabel(step, strengths, parts)
        return merges

    def aggregate(self) -> tuple["Level", Callable[[Codes], Codes]]:
        """The level with a vertex for each part, and how its labels become those of this one."""
        memory.trim(_BYTES_PER_ARC * self.arcs)
        leaders, groups = _compacted(self._parts.labels, self.vertices)
        coarse = Contraction(
            self.workers.contract(self._graph, groups, len(leaders)),
            self.contraction.codes[leaders],
            totals_by_label(groups, self.contraction.sizes, len(leaders)),
        )
        _, labels = _compacted(self._communities.labels[leaders], self.vertices)
        level = Level(coarse, labels, self.schedule.of_next_level(), self.workers)
        return level, lambda labels: labels.take(groups)

    def as_communities(self) -> tuple[Codes, Quality]:
        """Each vertex as a community of its own, labelled by its code."""
        (graph, codes, sizes), strength = self.contraction, self.schedule.strength
        sums = quality_sums(graph.strengths, sizes, arc_weights(graph), strength)
        return codes, Quality.of(sums, strength)

    @cached_property
    def _communities(self) -> Partition:
        volumes = totals_by_label(self._labels, self._graph.strengths, self.vertices)
        return Partition(self._labels, volumes)

    @cached_property
    def _hashes(self) -> Codes:
        return self.schedule.hashes(self.contraction.codes)

    @cached_property
    def _serial_step(self) -> Step:
        """Weak vertices go first, by powers of two. That gives a higher modularity, sooner."""
        bits = np.frexp(self._graph.strengths)[1].astype(np.uint8)
        keys = bits * np.uint8(SUB_ROUNDS) + sub_rounds_of(self._hashes, 0)
        order = np.argsort(keys, kind="stable").astype(np.uint32)
        return Step(order, np.empty_like(order), self.schedule.scale, is_serial=True)

    def _step(self, is_due: Flags) -> Step:
        return synchronous_step(is_due, self.schedule)

    def _choose(self, kernel: Chooser, step: Step, state: tuple[Partition, Array]) -> int:
        progress.stop_if_cancelled()
        arcs = self.arcs * len(step.vertices) / self.vertices
        return self.workers.choose(kernel, self._graph, step, state, arcs)


def synchronous_step(is_due: Flags, schedule: Schedule) -> Step:
    """The step in which these vertices choose at once."""
    vertices = np.flatnonzero(is_due).astype(np.uint32)
    return Step(vertices, np.empty_like(vertices), schedule.scale, is_serial=False)


def _compacted(labels: Codes, bound: int) -> tuple[Ints, Codes]:
    """The labels in use, ascending, and the place of each label among them."""
    is_used, indices = np.zeros(bound, np.bool_), labels.astype(np.intp)
    is_used[indices] = True
    used, places = np.flatnonzero(is_used), np.empty(bound, np.uint32)
    places[used] = np.arange(len(used), dtype=np.uint32)
    return used, places[indices]
