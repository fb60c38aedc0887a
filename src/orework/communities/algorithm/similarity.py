"""The similarity of every edge, as the number of vertices that its ends' neighbourhoods share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from orework import memory
from orework.communities.dataset.ghosts import ListExports
from orework.communities.dataset.shards import GraphShards, Shard, span_of
from orework.communities.distributed.similarity import count_in_batches
from orework.communities.kernels import similarity
from orework.communities.kernels.graph import Graph
from orework.communities.kernels.probing import PROBED
from orework.communities.kernels.similarity import LOOK_AHEAD, Scratch
from orework.engine import Threads
from orework.kernels.arrays import Codes
from orework.progress import stop_if_cancelled


def with_similarities(shards: GraphShards[ListExports]) -> GraphShards[None]:
    """Fill in `graph.shared`."""
    count = partial(_count, threads=shards.engine.threads, effort=shards.info.sizes.task_effort)

    def count_alone(shard: Shard, _: ListExports) -> Codes:
        graph = shard.graph._replace(shared=memory.empty(len(shard.graph.neighbors), np.uint32))
        count(shard, graph, graph.sizes)
        return graph.shared

    counted = shards.map(count_alone) if shards.count == 1 else count_in_batches(shards, count)
    return counted.replace(
        lambda shard, shared: (replace(shard, graph=shard.graph._replace(shared=shared)), None)
    )


def _count(shard: Shard, graph: Graph, end_weights: Codes, threads: Threads, effort: int) -> None:
    """Count the edges whose heavier end is the shard's own."""
    if len(graph.neighbors) < PROBED:  # The kernel reads whole blocks.
        graph = graph._replace(neighbors=np.pad(graph.neighbors, (0, PROBED)))

    def count(task: tuple[int, int], scratch: Scratch) -> None:
        span = span_of(graph, task)
        arcs, done = similarity.list_lighter(graph, end_weights, span, scratch), 0
        while done < arcs:
            stop_if_cancelled()
            done = similarity.count_shared(graph, span, done, arcs, effort, scratch)

    def new_worker() -> Callable[[tuple[int, int]], None]:
        room = (memory.empty(shard.task_arcs + LOOK_AHEAD, kind) for kind in ("u4", "i8", "i8"))
        return partial(count, scratch=Scratch(np.zeros(len(shard.codes) + 1, np.uint8), *room))

    threads.map_with(new_worker, shard.tasks)
    if len(shard.supernodes):
        arc_to = np.full(len(shard.codes) + 1, -1)
        for task in shard.tasks:
            similarity.count_for_supernodes(graph, end_weights, *task, arc_to)
