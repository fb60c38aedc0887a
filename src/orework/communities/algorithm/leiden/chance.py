"""Whether communities are more than chance. Leiden finds some in any graph, also a random one."""

import math

import numpy as np

from orework.communities.algorithm.leiden.iterations import (
    AnyLevel,
    Solution,
    first_iteration,
    improve,
)
from orework.communities.algorithm.leiden.level import Level
from orework.communities.algorithm.leiden.workers import weighted_graph
from orework.communities.dataset.adjacency import neighbor_lists
from orework.communities.kernels.clusters import find_cycles
from orework.kernels.arrays import Codes, Flags, offsets_of

# The modularities of random graphs with m edges have a deviation of about 0.15 / sqrt(m).
_DEVIATIONS, _LEAST_MARGIN = 0.5, 0.01
# Fewer than one random graph in twenty saves this many nats.
_LEAST_NATS = 3


def beats_chance(level: AnyLevel, solution: Solution, effective_edges: float) -> bool:
    """Whether a random graph with the same degrees, and as connected, would be divided less well.

    No partition of one shortens its description. That test is strict, so a small graph that fails
    it is held against a rewired copy of itself.
    """
    if solution.quality.communities < 2:
        return False
    if solution.quality.saving(effective_edges) * solution.quality.vertices > _LEAST_NATS:
        return True
    if not isinstance(level, Level) or level.arcs > level.schedule.serial_arcs:
        return False
    rewired = _rewired(level)
    random = improve(rewired, first_iteration(rewired, solution.resolution)).quality
    margin = _LEAST_MARGIN + _DEVIATIONS / math.sqrt(effective_edges)
    gain = solution.quality.modularity(solution.resolution) - random.modularity(solution.resolution)
    return gain > margin


def _rewired(level: Level) -> Level:
    """The configuration model: the ends of all edges are paired at random, and so are weights."""
    (graph, codes, _), workers = level.contraction, level.workers
    random = np.random.default_rng(0)
    starts = codes.repeat(np.diff(graph.offsets))
    ends = random.permutation(starts).reshape(2, -1)
    _connect(ends, len(codes), int((~_cycles(starts, graph.neighbors, len(codes))[0]).sum()))
    weights = random.permutation(np.sort(graph.weights)[::2])
    lists = neighbor_lists(ends, weights, len(codes), workers.threads, workers.task_arcs)
    new = weighted_graph(offsets_of(lists.degrees), lists.neighbors, lists.weights)
    schedule = level.schedule._replace(strength=int(new.strengths.sum()))
    return Level(level.contraction._replace(graph=new), codes.copy(), schedule, workers)


def _connect(ends: Codes, vertices: int, forest_edges: int) -> None:
    """Swap ends of edges to join components, until a spanning forest has up to so many edges.

    Rewiring breaks a sparse graph into crumbs and a denser rest, which any tree would beat.
    """
    closes, roots = _cycles(ends[0], ends[1], vertices)
    components = roots[ends[0]]
    main = np.bincount(components[closes], minlength=1).argmax()
    spare = np.flatnonzero(closes & (components == main))
    names, firsts = np.unique(components, return_index=True)
    others = np.sort(firsts[names != main])[: max(forest_edges - int((~closes).sum()), 0)]
    spare, others = spare[: len(others)], others[: len(spare)]
    ends[1, spare], ends[1, others] = ends[1, others], ends[1, spare]


def _cycles(lefts: Codes, rights: Codes, vertices: int) -> tuple[Flags, Codes]:
    """Whether each edge closes a cycle, and each vertex's component."""
    closes, roots = np.empty(len(lefts), np.bool_), np.arange(vertices, dtype=np.uint32)
    find_cycles(roots, lefts, rights, closes)
    return closes, roots
