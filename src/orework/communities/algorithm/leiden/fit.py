"""From a graph in shards to the Leiden community of each vertex."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from orework.communities.algorithm.leiden.chance import beats_chance
from orework.communities.algorithm.leiden.iterations import AnyLevel, first_iteration, improve
from orework.communities.algorithm.leiden.level import Contraction, Level
from orework.communities.algorithm.leiden.resolution import choose_resolution
from orework.communities.algorithm.leiden.schedule import SERIAL_ARCS, Schedule
from orework.communities.algorithm.leiden.workers import Workers, weighted_graph
from orework.communities.dataset.shards import GraphInfo, GraphShards, Shard
from orework.communities.distributed.contraction import first_level
from orework.communities.distributed.leiden import Labels, ShardedLevel, with_labels
from orework.communities.kernels.graph import NONE
from orework.communities.model import Assignment, LeidenFit, Model
from orework.kernels.arrays import Codes

_TRIED = {"resolution": pl.Float64, "communities": pl.Int64, "modularity": pl.Float64}


def find_labels(
    graph: GraphShards[Any], resolution: float | None, serial_arcs: int = SERIAL_ARCS
) -> tuple[Labels, LeidenFit]:
    """The community of each shard's own vertices. A resolution of None is chosen."""
    optimize = partial(_optimize, resolution=resolution, info=graph.info)
    schedule, threads = Schedule(graph.info.strength, serial_arcs), graph.engine.threads

    def solve_alone(shard: Shard, _: object) -> tuple[Shard, tuple[Codes, LeidenFit]]:
        arcs = weighted_graph(shard.graph.offsets, shard.graph.neighbors, shard.weights)
        first = Contraction(arcs, shard.codes, np.ones(len(shard.codes), np.int64))
        workers = Workers.of(threads, shard.task_size, len(shard.codes))
        return shard.bare(), optimize(Level(first, shard.codes, schedule, workers))

    if graph.count == 1:
        solved = graph.replace(solve_alone).checkpoint()
        [fit] = solved.extract(lambda _, pair: pair[1]).collect()
        return solved.map(lambda _, pair: pair[0]), fit
    level = ShardedLevel(first_level(graph), schedule)
    return level.solve(optimize) if level.fits_one_shard else optimize(level)


def with_communities(model: Model, labels: Labels, fit: LeidenFit) -> Model:
    """SCAN's model with Leiden's communities. The roles stay."""
    return model._replace(shards=with_labels(model.shards, labels).map(_finished), leiden=fit)


def _optimize(level: AnyLevel, resolution: float | None, info: GraphInfo) -> tuple[Any, LeidenFit]:
    if resolution is None:
        first, qualities = choose_resolution(level, info.edges)
    else:
        first, qualities = first_iteration(level, resolution), {}
    solution, tried = improve(level, first), None
    if qualities:
        qualities[solution.resolution] = solution.quality
        rows = [(at, each.communities, each.modularity()) for at, each in sorted(qualities.items())]
        tried = pl.DataFrame(rows, _TRIED, orient="row")
    is_real = beats_chance(level, solution, info.effective_edges)
    fit = LeidenFit(solution.resolution, solution.quality.modularity(), is_real, tried)
    return solution.labels, fit


def _finished(shard: Shard, assignment: Assignment) -> Assignment:
    """A vertex without edges is in no community, and no vertex is in two."""
    labels: Codes = np.where(shard.graph.sizes > 1, assignment.labels, np.uint32(NONE))
    return assignment._replace(labels=labels, is_core=np.ones(len(labels), np.bool_))
