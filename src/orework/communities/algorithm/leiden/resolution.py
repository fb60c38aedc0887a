"""Chooses the resolution of modularity.

At 1, small communities of a large graph merge (Fortunato and Barthélemy, 2007). Newman's fixed
point (2016) parts them, but also splits real communities ever more finely, as the likelihood always
gains by that. So it only proposes each step, and the description length decides.
"""

from orework.communities.algorithm.leiden.iterations import AnyLevel, Solution, first_iteration
from orework.communities.algorithm.leiden.quality import Quality

_MOST_STEPS = 6
_LEAST_STEP = 1.25
_COARSE = 0.5
# Real communities are uneven inside, so that parts of them pay for their labels at the plain cost.
LABEL_COST = 1.5
# Parting two communities that were merged cuts hardly any edges: less than this share for each nat.
_CLEAN_CUT = 0.05
# A graph with weak communities collapses at a low resolution, and is then short to describe.
_KEPT_MODULARITY = 0.8


def choose_resolution(level: AnyLevel, edges: int) -> tuple[Solution, dict[float, Quality]]:
    """The first iteration at the best resolution, and the quality at each that was tried."""
    best = plain = first_iteration(level, 1.0)
    tried = {1.0: plain.quality}
    for _ in range(_MOST_STEPS):
        fitted = best.quality.fitted_resolution()
        if fitted is None or fitted < _LEAST_STEP * best.resolution:
            break
        # Two digits are easy to pass again.
        finer = first_iteration(level, float(f"{fitted:.2g}"))
        tried[finer.resolution] = finer.quality
        if not _is_worth_splitting(best.quality, finer.quality, edges):
            break
        best = finer
    if best is plain:
        coarse = first_iteration(level, _COARSE)
        tried[_COARSE] = coarse.quality
        is_sound = coarse.quality.modularity() >= _KEPT_MODULARITY * plain.quality.modularity()
        if is_sound and not _is_worth_splitting(coarse.quality, plain.quality, edges, ties=True):
            best = coarse
    return best, tried


def _is_worth_splitting(coarse: Quality, fine: Quality, edges: int, *, ties: bool = False) -> bool:
    is_clean = coarse.inside - fine.inside < _CLEAN_CUT * coarse.inside * (
        fine.entropy - coarse.entropy
    )
    cost = 1 if is_clean and not ties else LABEL_COST
    gain = fine.saving(edges, cost) - coarse.saving(edges, cost)
    return gain >= 0 if ties else gain > 0
