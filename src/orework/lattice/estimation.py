"""Predicts that a search will pass its limits, from probes that visit a random few of its nodes.

A probe enters each node with one probability, so it meets a node at depth d with that probability
to the power d. Weighted by the inverse, as in Knuth's estimate of a tree's size, what it finds is
on average what the whole search would find, or less if the probe is cut short. Each probe then
updates an e-value for the hypothesis that the search is within the limit. If it is, the e-value
does not grow on average, and by Ville's inequality it reaches `_CERTAIN` for at most one in that
many searches, whatever the rows are.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Floats, Ints

_CERTAIN = 1e15
_FUTILE = 0.1
_MOST_PROBES = 300
_FIRST_CHANCE = 1 / 1024


class Sample(NamedTuple):
    """The sets that a probe found at each depth from 1, and its visits there."""

    sets: Ints
    visits: Ints


# Takes the chance, a seed, and the number of visits at which to stop.
Probe = Callable[[float, int, int], Sample]


def exceeds_limits(
    probe: Probe, most_sets: int, most_visits: int, effort: int
) -> tuple[bool, bool]:
    """Whether the sets are sure to be too many, and the visits. A probe makes about `effort`."""
    limits, e_values = np.array([float(most_sets), float(most_visits)]), np.ones(2)
    chance, is_tuned = _FIRST_CHANCE, False
    for seed in np.random.default_rng(0).integers(1 << 62, size=_MOST_PROBES).tolist():
        sample = probe(chance, seed, 2 * effort)
        if is_tuned:
            e_values *= (1 + _estimate(sample, chance) / limits) / 2
        if e_values.max() >= _CERTAIN or e_values.max() < _FUTILE:
            break
        # Visits grow about as the chance to the power of their depth.
        visits, depth = int(sample.visits.sum()), int(sample.visits.argmax()) + 1
        is_tuned = is_tuned or 4 * visits > effort
        chance = min(chance * min((effort / (visits + 1)) ** (0.5 / depth), 2), 1)
    return bool(e_values[0] >= _CERTAIN), bool(e_values[1] >= _CERTAIN)


def _estimate(sample: Sample, chance: float) -> Floats:
    # To count a rare find for less than it stands for errs on the safe side.
    powers = np.minimum(-np.log2(chance) * np.arange(1, len(sample.sets) + 1), 200)
    totals: Floats = np.array(sample) @ np.exp2(powers)
    return totals
