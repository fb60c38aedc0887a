"""The course of Leiden, for a level in one process and for one in shards."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from orework.communities.algorithm.leiden.level import Level
from orework.communities.algorithm.leiden.quality import Quality
from orework.communities.distributed.leiden import ShardedLevel

AnyLevel: TypeAlias = Level | ShardedLevel

_MOST_ROUNDS = 16
# Local moving ends when fewer vertices than this share move. The next level makes up for it.
_SETTLED = 0.03
# Small graphs get more iterations, for as long as their arcs add up to no more than this.
_ITERATED_ARCS = 500_000
_LEAST_ITERATIONS, _MOST_ITERATIONS = 2, 4
# In a large graph, another iteration is not worth its time if so few vertices would move.
_FINAL = 0.003
_SEEDS_PER_ITERATION = 1000


class Solution(NamedTuple):
    """The communities at a resolution. `labels` are in the form of the level that found them."""

    resolution: float
    labels: Any
    quality: Quality


def first_iteration(level: AnyLevel, resolution: float) -> Solution:
    """One iteration, from each vertex on its own."""
    schedule = level.schedule._replace(resolution=resolution)
    return Solution(resolution, *_iterate(level.restarted(None, schedule)))


def first_iteration_and_level(level: AnyLevel) -> tuple[Solution, AnyLevel]:
    """`first_iteration` at the level's own resolution, and the first contraction that it made."""
    if not (coarser := _contracted(level.restarted(None, level.schedule))):
        return first_iteration(level, level.schedule.resolution), level
    coarse, expand = coarser
    labels, quality = _iterate(coarse)
    return Solution(level.schedule.resolution, expand(labels), quality), coarse


def improve(level: AnyLevel, solution: Solution) -> Solution:
    """More iterations, each from the communities of the last. None may lower the modularity."""
    resolution = solution.resolution
    count = min(max(_ITERATED_ARCS // max(level.arcs, 1), _LEAST_ITERATIONS), _MOST_ITERATIONS)
    for iteration in range(1, count):
        seed = iteration * _SEEDS_PER_ITERATION
        schedule = level.schedule._replace(resolution=resolution, seed=seed)
        again = level.restarted(solution.labels, schedule)
        if count == _LEAST_ITERATIONS and again.move(0) <= _FINAL * level.vertices:
            break
        new = Solution(resolution, *_iterate(again))
        solution = max(solution, new, key=lambda each: each.quality.modularity(resolution))
    return solution


def _iterate(level: AnyLevel) -> tuple[Any, Quality]:
    """Move, refine and aggregate until nothing merges.

    The communities are then the vertices of the last level, so each of them is connected.
    """
    labels: Any
    expansions = []
    while True:
        if isinstance(level, ShardedLevel) and level.fits_one_shard:
            labels, quality = level.solve(_iterate)
            break
        if not (coarser := _contracted(level)):
            labels, quality = level.as_communities()
            break
        level, expand = coarser
        expansions.append(expand)
    for expand in reversed(expansions):
        labels = expand(labels)
    return labels, quality


def _contracted(level: AnyLevel) -> tuple[AnyLevel, Callable[[Any], Any]] | None:
    """The next level and how its labels become those of this one, unless nothing merges."""
    for round_number in range(_MOST_ROUNDS):
        if level.move(round_number) <= _SETTLED * level.vertices:
            break
    return level.aggregate() if level.refine() else None
