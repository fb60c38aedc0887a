"""Lays the segments' centres, and a sample of their customers, on a plane."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from orework.kernels.arrays import Floats, Ints
from orework.segments.dataset.encoding import Encoding

if TYPE_CHECKING:
    from orework.segments.result.segments import Segments

_SAMPLE = 1200
_MOST_COORDINATES = 200
# The centres decide the plane. The customers only fill in what one or two centres leave open.
_SAMPLE_WEIGHT = 0.1
# Differences up to this share of the widest spread between centres keep their proportions.
_BOUND = 0.7


class Map(NamedTuple):
    """Places on the plane.

    Attributes:
        centers: Those of the segments.
        customers: Those of the sample, which is empty if the customer table is not at hand.
        segments: The segment of each of the sample.
        axes: For each direction, the columns that change most along it, with whether they rise.
    """

    centers: Floats
    customers: Floats
    segments: Ints
    axes: list[list[tuple[str, bool]]]


def map_of(found: "Segments") -> Map:
    """The plane on which the centres lie farthest apart."""
    partition, encoding = found._partition, found._partition.encoding
    shares = partition.sizes[partition.order] / len(found)
    points, segments = _sample(found)
    middle, roots = shares @ partition.points[partition.order], np.sqrt(encoding.metric)
    centers, points = ((x - middle) * roots for x in (partition.points[partition.order], points))
    # Far-off values are drawn in, or a few customers would squeeze all others into a corner.
    bound = _BOUND * np.sqrt(shares @ np.square(centers)).max() or 1
    centers, points = (np.arcsinh(x / bound) for x in (centers, points))
    mean = shares @ centers
    centers, points = centers - mean, points - mean
    spread = np.vstack(
        [centers * np.sqrt(shares)[:, None], points * _SAMPLE_WEIGHT / np.sqrt(len(points) or 1)]
    )
    kept = np.argsort(-np.square(spread).sum(axis=0).round(9), kind="stable")[:_MOST_COORDINATES]
    # An SVD of so small a matrix would spend its time waking the threads of BLAS.
    scatter = np.einsum("ri,rj->ij", spread[:, kept], spread[:, kept])
    found_axes = np.linalg.eigh(scatter).eigenvectors.T[::-1][:2]
    plane = np.zeros((2, len(middle)))
    plane[: len(found_axes), kept] = found_axes.round(9)
    plane *= np.where(plane.max(axis=1) >= -plane.min(axis=1), 1, -1)[:, None]
    names = _coordinates(encoding)
    axes = [
        [(names[at], axis[at] > 0) for at in np.argsort(-abs(axis), kind="stable")[:2] if axis[at]]
        for axis in plane
    ]
    return Map((centers @ plane.T).round(6), (points @ plane.T).round(6), segments, axes)


def _coordinates(encoding: Encoding) -> list[str]:
    levels = (
        f"{category.name} {level or '(blank)'}"
        for category in encoding.categories
        for level in [*category.levels, "(unseen)"]
    )
    return [*(number.name for number in encoding.numbers), *levels]


def _sample(found: "Segments") -> tuple[Floats, Ints]:
    """The points and the segments of some customers. A saved model has none."""
    partition = found._partition
    if found._members is None:
        return np.empty((0, len(partition.encoding.metric))), np.empty(0, np.int64)
    rows = found._members.sample(np.full(found.k, _SAMPLE / len(found)))
    labels = rows.nearest(partition.points).labels
    return rows.points(np.arange(rows.count)), partition.numbers.take(labels)
