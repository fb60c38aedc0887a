"""Chooses the resolution of modularity.

At 1, small communities of a large graph merge (Fortunato and Barthélemy, 2007). Newman's fixed
point (2016) parts them, but also splits real communities ever more finely, as the likelihood always
gains by that. So it only proposes each step, and the description length decides.
"""

from orework.communities.algorithm.leiden.iterations import (
    AnyLevel,
    Solution,
    first_iteration,
    first_iteration_and_level,
)
from orework.communities.algorithm.leiden.quality import Quality

_MOST_STEPS = 8
# Each step is a whole iteration, so a large graph takes only those that promise much.
_LEAST_STEP, _LEAST_LARGE_STEP, _LARGE_EDGES = 1.25, 2, 500_000
_COARSE = 0.5
# Real communities are uneven inside, so that their parts pay for labels at the plain cost. The two
# costs differ, so that a resolution of 1 stays unless another is clearly better.
_COST_TO_SPLIT, _COST_TO_MERGE = 2, 1.5
# Parting communities that were merged cuts hardly any edges: less than this share of those inside
# for each nat of the labels, or at most so many edges for each new community.
_CLEAN_SHARE, _CLEAN_EDGES = 0.05, 2
# A graph with weak communities collapses at a low resolution, and is then short to describe.
_KEPT_MODULARITY = 0.8


def choose_resolution(level: AnyLevel, edges: int) -> tuple[Solution, dict[float, Quality]]:
    """The first iteration at the best resolution, and the quality at each that was tried."""
    plain, parts = first_iteration_and_level(level)
    # In a large graph the first level takes most of the time, and hardly depends on the resolution.
    is_large = edges > _LARGE_EDGES
    best, tried = _search(parts if is_large else level, plain, edges)
    del parts
    if is_large and best is not plain:
        best = first_iteration(level, best.resolution)
    return best, tried


def _search(level: AnyLevel, plain: Solution, edges: int) -> tuple[Solution, dict[float, Quality]]:
    best, tried, least_step = plain, {plain.resolution: plain.quality}, _LEAST_STEP
    for _ in range(_MOST_STEPS):
        if (proposal := _proposal(best, edges, least_step)) is None:
            break
        finer = first_iteration(level, float(f"{proposal:.2g}"))  # Easy to pass again.
        tried[finer.resolution] = finer.quality
        if not _is_worth_splitting(best.quality, finer.quality, edges):
            break
        best, least_step = finer, _LEAST_LARGE_STEP if edges > _LARGE_EDGES else _LEAST_STEP
    if best is plain:
        coarse = first_iteration(level, _COARSE)
        tried[_COARSE] = coarse.quality
        best = coarse if _is_worth_merging(coarse.quality, plain.quality, edges) else plain
    return best, tried


def _proposal(best: Solution, edges: int, least_step: float) -> float | None:
    """The next resolution to try, if there is one that is so many times higher."""
    fitted, least = best.quality.fitted_resolution(), least_step * best.resolution
    if fitted is None or fitted >= least:
        return fitted
    # The fixed point can rest where one edge still holds two halves of a community together.
    parting = _LEAST_STEP * 2 / (edges * best.quality.expected**2)
    return max(parting, least) if parting > best.resolution > 1 else None


def _is_worth_splitting(coarse: Quality, fine: Quality, edges: int) -> bool:
    cost = 1 if _is_clean_cut(coarse, fine, edges) else _COST_TO_SPLIT
    return fine.saving(edges, cost) > coarse.saving(edges, cost)


def _is_worth_merging(coarse: Quality, fine: Quality, edges: int) -> bool:
    return (
        coarse.modularity() >= _KEPT_MODULARITY * fine.modularity()
        and not _is_clean_cut(coarse, fine, edges)
        and coarse.saving(edges, _COST_TO_MERGE) > fine.saving(edges, _COST_TO_MERGE)
    )


def _is_clean_cut(coarse: Quality, fine: Quality, edges: int) -> bool:
    cut = coarse.inside - fine.inside
    is_small = cut < _CLEAN_SHARE * coarse.inside * (fine.entropy - coarse.entropy)
    return is_small or cut * edges <= _CLEAN_EDGES * (fine.communities - coarse.communities)
