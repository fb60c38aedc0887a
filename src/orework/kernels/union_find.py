"""Disjoint sets of codes. `parents` starts as 0, 1, 2, ..., and a set's root is its least code."""

from orework.kernels.arrays import Codes
from orework.kernels.jit import helper, kernel


@helper
def find(parents: Codes, code: int) -> int:
    """The root of a code's set. Halves the path to it on the way."""
    while parents[code] != code:
        parents[code] = parents[parents[code]]
        code = parents[code]
    return code


@kernel
def unite(parents: Codes, lefts: Codes, rights: Codes) -> None:
    """Merge the sets of each pair."""
    for index in range(len(lefts)):
        left, right = find(parents, lefts[index]), find(parents, rights[index])
        parents[max(left, right)] = min(left, right)


@kernel
def flatten(parents: Codes) -> None:
    """Point every code at its root. One pass is enough, as a parent is never above its child."""
    for code in range(len(parents)):
        parents[code] = parents[parents[code]]
