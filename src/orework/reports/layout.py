"""Places the nodes of a network. A point is a complex number, and a box is its far corner."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from orework.kernels.arrays import Array, Floats, Ints

Points: TypeAlias = NDArray[np.complex128]

_FILLED_SHARE = 0.36
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_ROUNDS = 200
_GAP = 7


def sketch(count: int, pairs: Array, weights: Floats) -> Points:
    """Rough places, at which linked nodes are near each other."""
    import networkx as nx

    graph = nx.empty_graph(count)
    graph.add_weighted_edges_from(zip(*pairs.T.tolist(), weights.tolist(), strict=True))
    places = nx.spring_layout(graph, seed=0, iterations=80)
    return np.array([complex(*places[node]) for node in range(count)])


def radii(sizes: Array, box: complex, least: Array) -> Floats:
    """Discs whose areas follow these sizes, and leave room for the links between them."""
    unit = np.sqrt(_FILLED_SHARE * box.real * box.imag / np.pi / sizes.sum())
    unit = min(unit, 0.36 * min(box.real, box.imag) / np.sqrt(sizes.max()), 18)
    found: Floats = np.maximum(unit * np.sqrt(sizes), least)
    return found


def pack(rough: Points, discs: Ints, radii: Floats, box: complex) -> Points:
    """The centres of the nodes' discs, spread over the box as in the sketch, and apart."""
    centers: Points = _means(rough, discs)
    centers -= np.average(centers, weights=radii**2)
    # Only the order of the distances is kept, as springs fling loose nodes far out.
    order, areas = np.argsort(np.abs(centers), kind="stable"), (radii + _GAP) ** 2
    reach = np.empty(len(order))
    reach[order] = np.sqrt((np.cumsum(areas[order]) - areas[order] / 2) / areas.sum())
    spread = reach * np.exp(1j * np.angle(centers)) * (len(order) > 1)
    centers = box / 2 + (spread.real * box.real + 1j * spread.imag * box.imag) / 2
    needed = (radii[:, None] + radii + _GAP) * (1 - np.eye(len(radii)))
    yielding = areas / (areas[:, None] + areas)
    for _ in range(_ROUNDS):
        edge = radii + _GAP
        x, y = centers.real.clip(edge, box.real - edge), centers.imag.clip(edge, box.imag - edge)
        centers = x + 1j * y
        apart = centers[:, None] - centers
        overlaps = (needed - np.abs(apart)).clip(0)
        if overlaps.max() < 1:
            break
        centers += (overlaps * yielding * apart / np.abs(apart).clip(1e-9)).sum(axis=1)
    return np.asarray(centers, complex)


def seat(rough: Points, discs: Ints, centers: Points, radii: Floats) -> Points:
    """Each node's place: evenly over its disc, like a sunflower's seeds, and near its sketch."""
    from scipy.optimize import linear_sum_assignment

    places, offsets = centers[discs], rough - _means(rough, discs)[discs]
    for disc in np.flatnonzero(np.bincount(discs) > 1):
        members = np.flatnonzero(discs == disc)
        turns = np.arange(len(members))
        seats = np.sqrt((turns + 0.5) / len(turns)) * np.exp(1j * _GOLDEN_ANGLE * turns)
        _, taken = linear_sum_assignment(np.abs(offsets[members, None] - seats) ** 2)
        places[members] += seats[taken] * radii[disc] * (1 - 0.6 / np.sqrt(len(turns)))
    return places


def _means(points: Points, discs: Ints) -> Points:
    sums = np.bincount(discs, points.real) + 1j * np.bincount(discs, points.imag)
    return np.asarray(sums / np.bincount(discs), complex)
