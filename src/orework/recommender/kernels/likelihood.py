"""Dunning's log-likelihood ratio, in arithmetic that compiles to vector instructions."""

from typing import Any

import numpy as np

from orework.kernels.jit import inlined

_EXPONENT_SHIFT = 23
_LN_2 = np.float32(np.log(2))
# Twice the series of atanh(v) / v - 1, over v². Its next term is below a float's last digit.
_THIRD, _FIFTH, _SEVENTH, _NINTH = (np.float32(2 / power) for power in (3, 5, 7, 9))


@inlined
def likelihood_ratio(both: Any, one: Any, other: Any, users: float) -> Any:
    """G² for `both` users in common, of `one` and of `other`. The counts are 32-bit floats."""
    each, everyone = np.float32(1 / users), np.float32(users)
    # All four cells are this far from what chance gives. In doubles the difference is exact.
    gap = np.float32(np.float64(both) * users - np.float64(one) * np.float64(other)) * each
    not_one, not_other = everyone - one, everyone - other
    # Sums in these pairs keep the ties of a table that is flipped or turned.
    alike = _deviance(both, one * other * each, gap) + _deviance(
        not_one - (other - both), not_one * not_other * each, gap
    )
    unlike = _deviance(one - both, one * not_other * each, -gap) + _deviance(
        other - both, not_one * other * each, -gap
    )
    return np.float32(2) * (alike + unlike) if gap else np.float32(0)


@inlined
def _deviance(seen: Any, expected: Any, gap: Any) -> Any:
    """seen ln(seen / expected) - gap, which is never negative, so that no sum cancels.

    The logarithm is that of a power of two, read off the floats' exponents, plus 2 atanh(v) for
    the rest of the quotient, whose v is small.
    """
    bits = np.float32(expected).view(np.int32)
    distance = np.int32(np.float32(seen).view(np.int32) - bits)
    doublings = np.int32(np.int32(distance + (1 << _EXPONENT_SHIFT - 1)) >> _EXPONENT_SHIFT)
    near = np.int32(bits + (doublings << _EXPONENT_SHIFT)).view(np.float32)
    v = (seen - near if doublings else gap) / (seen + near)
    square = v * v
    tail = v * square * (_THIRD + square * (_FIFTH + square * (_SEVENTH + square * _NINTH)))
    far = seen * (np.float32(doublings) * _LN_2 + (v + v)) - gap
    return seen * tail + (far if doublings else gap * v) if seen > 0 else expected
