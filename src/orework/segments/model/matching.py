"""Pairs the segments of two fits, so that a segment can be followed over time."""

import numpy as np

from orework.errors import ParameterError
from orework.kernels.arrays import Floats, Ints
from orework.segments.dataset.encoding import Encoding
from orework.segments.model.partition import Partition

NONE = -1
_FAR = 1e200


def gaps_to(points: Floats, encoding: Encoding, earlier: Partition) -> Floats:
    """The squared distance of each point from each earlier segment's centre."""
    if not encoding.places.keys() & earlier.encoding.places.keys():
        raise ParameterError(
            "The earlier segments were found from other columns, so they cannot be matched.\n"
            "Use the same columns= for both."
        )
    theirs = earlier.points_in(encoding)
    gaps = np.array([encoding.squared_gaps(theirs, point) for point in points])
    return np.nan_to_num(gaps, nan=_FAR, posinf=_FAR)


def counterparts(gaps: Floats) -> Ints:
    """For each row its column, or `NONE`, in the pairing of least cost (the assignment problem)."""
    nearest: Ints = gaps.argmin(axis=1)
    if len(set(nearest)) == len(gaps):
        return nearest  # This is the usual case, and SciPy takes long to import.
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(gaps.round(9))
    found = np.full(len(gaps), NONE)
    found[rows] = columns
    return found


def kept_numbers(gaps: Floats, ranking: Ints) -> Ints:
    """Each centre's number: that of its counterpart, or else a free one in order of `ranking`."""
    numbers = counterparts(gaps)
    is_new = (numbers == NONE) | (numbers >= len(numbers))
    numbers[ranking[is_new[ranking]]] = np.setdiff1d(np.arange(len(numbers)), numbers[~is_new])
    return numbers
