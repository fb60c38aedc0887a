"""How well a partition explains a graph, by the degree-corrected planted partition model."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orework.kernels.arrays import Ints

# Fixed point, so that sums over shards do not depend on their order.
_SQUARE_UNIT, _LOG_UNIT = 2.0**-60, 2.0**-24


class Quality(NamedTuple):
    """The statistics of a partition. Vertices without edges take no part.

    Attributes:
        communities: The number of communities.
        vertices: The number of their vertices.
        inside: The share of the edges' weight that lies inside communities.
        expected: That share in a random graph with the same strengths.
        entropy: The nats that it takes to name a vertex's community.
    """

    communities: int
    vertices: int
    inside: float
    expected: float
    entropy: float

    @classmethod
    def of(cls, sums: Sequence[int], strength: int) -> "Quality":
        """From the `quality_sums` of all communities."""
        communities, vertices, cut, squares, logs = sums
        if not communities:
            return cls(0, 0, 0, 0, 0)
        entropy = math.log(vertices) - logs * _LOG_UNIT / vertices
        return cls(communities, vertices, 1 - cut / strength, squares * _SQUARE_UNIT, entropy)

    def modularity(self, resolution: float = 1) -> float:
        return self.inside - resolution * self.expected

    def saving(self, edges: float, label_cost: float = 1) -> float:
        """By how many nats a vertex the communities shorten a description of the graph.

        That is the model's log-likelihood ratio, less `label_cost` times the cost of the labels.
        Which community has which label is free, and among very small ones that counts.
        """
        gain = edges * surprise(self.inside, self.expected) + math.lgamma(self.communities + 1)
        return gain / max(self.vertices, 1) - label_cost * self.entropy

    def fitted_resolution(self) -> float | None:
        """The resolution at which modularity is this model's likelihood (Newman, 2016)."""
        if not self.expected < self.inside < 1:
            return None
        inside, outside = self.inside / self.expected, (1 - self.inside) / (1 - self.expected)
        return (inside - outside) / math.log(inside / outside)


def quality_sums(volumes: Ints, sizes: Ints, cuts: Ints, strength: int) -> list[int]:
    """What some communities add to `Quality`. `cuts` is the weight of the arcs that leave each."""
    shares, sizes = volumes[volumes > 0] / max(strength, 1), sizes[volumes > 0]
    squares, logs = shares * shares / _SQUARE_UNIT, sizes * np.log(sizes) / _LOG_UNIT
    return [
        len(sizes),
        *(int(each.astype(np.int64).sum()) for each in (sizes, cuts, squares, logs)),
    ]


def surprise(found: float, expected: float) -> float:
    """The relative entropy of a share of edges inside communities, given the share by chance."""
    if found <= expected:
        return 0.0
    outside = (1 - found) * math.log((1 - found) / (1 - expected)) if found < 1 else 0.0
    return found * math.log(found / expected) + outside
