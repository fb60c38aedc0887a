"""Disjoint sets of codes. `parents` starts as 0, 1, 2, ..., and a set's root is its least code."""

from orework.kernels.arrays import Codes
from orework.kernels.bits import swap_if
from orework.kernels.jit import inlined, kernel


@inlined
def find(parents: Codes, code: int) -> int:
    """The root of a code's set. Halves the path to it on the way."""
    parent = parents[code]
    while parents[parent] != parent:
        above = parents[parent]
        parents[code] = above
        code, parent = above, parents[above]
    return parent  # type: ignore[no-any-return]


@inlined
def link(parents: Codes, left: int, right: int) -> tuple[int, int]:
    """Merge two codes' sets. Returns the root that stays and the one that goes, or one root twice.

    Threads may share `parents`: a root changes only atomically, and any other code only ever gets
    one of its ancestors for a parent.
    """
    while True:
        left, right = find(parents, left), find(parents, right)
        stays, goes = min(left, right), max(left, right)
        if stays == goes or swap_if(parents, goes, goes, stays) == goes:
            return stays, goes


@kernel
def unite(parents: Codes, lefts: Codes, rights: Codes) -> None:
    """Merge the sets of each pair."""
    for index in range(len(lefts)):
        link(parents, lefts[index], rights[index])


@kernel
def flatten(parents: Codes) -> None:
    """Point every code at its root. One pass is enough, as a parent is never above its child."""
    for code in range(len(parents)):
        parents[code] = parents[parents[code]]
