"""Values of epsilon in the form in which a kernel compares with them exactly."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np

from orework.communities.kernels.similarity import STEPS, UNSURE, Thresholds

# A squared similarity is a fraction whose denominator is a product of two sizes.
_MAX_DENOMINATOR = 2**62


@lru_cache(maxsize=8)
def thresholds_of(epsilons: Sequence[Fraction]) -> Thresholds:
    """What the kernel needs to compare similarities with these rising values, exactly."""
    bounds = [*(_just_below(epsilon**2) for epsilon in epsilons), Fraction(1)]
    # A step to spare on each side covers the kernel's rounding.
    steps, own = np.arange(STEPS + 1), [int(epsilon**2 * STEPS) for epsilon in epsilons]
    least, most = np.searchsorted(own, steps - 1), np.searchsorted(own, steps + 2)
    least_levels = (least + UNSURE * (most > least)).astype(np.uint8)
    numerators, denominators = np.array([bar.as_integer_ratio() for bar in bounds]).T.copy()
    return Thresholds(numerators, denominators, least_levels)


def _just_below(value: Fraction) -> Fraction:
    """The greatest fraction below `value` whose denominator is at most `_MAX_DENOMINATOR`."""
    nearest = value.limit_denominator(_MAX_DENOMINATOR)
    if nearest < value:
        return nearest
    # Its left neighbour a/b in the Farey sequence has the greatest b with p * b - q * a = 1.
    p, q = nearest.as_integer_ratio()
    b = _MAX_DENOMINATOR - (_MAX_DENOMINATOR - pow(p, -1, q)) % q
    return Fraction((p * b - 1) // q, b)
