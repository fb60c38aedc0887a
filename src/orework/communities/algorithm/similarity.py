"""The similarity of every edge, as the number of vertices that its ends' neighbourhoods share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from orework import memory
from orework.communities.dataset.ghosts import ListExports
from orework.communities.dataset.shards import GraphShards, Shard, State, span_of
from orework.communities.distributed.similarity import count_in_batches
from orework.communities.kernels import similarity
from orework.communities.kernels.graph import Graph
from orework.communities.kernels.probing import PROBED
from orework.communities.kernels.similarity import LOOK_AHEAD, Scratch
from orework.engine import Threads
from orework.kernels.arrays import Codes
from orework.progress import stop_if_cancelled

# No rounding of floats may give up an edge that is exactly as similar as it must be.
_ROUNDED_DOWN = 1 - 1e-9


def with_similarities(shards: GraphShards[ListExports], least: float = 0) -> GraphShards[Any]:
    """Fill in `graph.shared`. One shard leaves it too low below the `least` similarity."""
    if shards.count == 1:
        return counted_alone(shards, least)
    count = partial(_count, threads=shards.engine.threads, effort=shards.info.sizes.task_effort)
    counted = count_in_batches(shards, count)
    return counted.replace(lambda shard, shared: (_with_shared(shard, shared), None))


def counted_alone(shards: GraphShards[State], least: float = 0) -> GraphShards[State]:
    """`with_similarities` for one shard, which keeps its state."""
    threads, effort = shards.engine.threads, shards.info.sizes.task_effort

    def count(bare: Shard, state: State) -> tuple[Shard, State]:
        shared = memory.empty(len(bare.graph.neighbors), np.uint32)
        if least:
            parts = threads.slices(len(shared), least=1 << 20, most=1 << 24)
            threads.map(lambda part: shared[part].fill(0), parts)
        shard = _with_shared(bare, shared)
        _count(shard, shard.graph, shard.graph.sizes, threads, effort, least * _ROUNDED_DOWN)
        return shard, state

    return shards.replace(count)


def _with_shared(shard: Shard, shared: Codes) -> Shard:
    return replace(shard, graph=shard.graph._replace(shared=shared))


def _count(
    shard: Shard,
    graph: Graph,
    end_weights: Codes,
    threads: Threads,
    effort: int,
    least: float = 0.0,
) -> None:
    """Count the edges whose heavier end is the shard's own."""
    if len(graph.neighbors) < PROBED:  # The kernel reads whole blocks.
        graph = graph._replace(neighbors=np.pad(graph.neighbors, (0, PROBED)))

    def count(task: tuple[int, int], scratch: Scratch) -> None:
        span = span_of(graph, task)
        arcs, done = similarity.list_lighter(graph, end_weights, span, least, scratch), 0
        while done < arcs:
            stop_if_cancelled()
            done = similarity.count_shared(graph, span, least, done, arcs, effort, scratch)

    def new_worker() -> Callable[[tuple[int, int]], None]:
        room = (memory.empty(shard.task_arcs + LOOK_AHEAD, kind) for kind in ("u4", "i8", "i8"))
        return partial(count, scratch=Scratch(np.zeros(len(shard.codes) + 1, np.uint8), *room))

    threads.map_with(new_worker, shard.tasks)
    if len(shard.supernodes):
        arc_to = np.full(len(shard.codes) + 1, -1)
        for task in shard.tasks:
            similarity.count_for_supernodes(graph, end_weights, *task, arc_to)
