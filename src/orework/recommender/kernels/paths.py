"""Follows the paths of two steps through W, for only the cells that are asked for."""

import numpy as np

from orework.kernels.arrays import Ints, unsigned
from orework.kernels.jit import kernel
from orework.recommender.kernels.matrix import Matrix, Singles, entries
from orework.recommender.kernels.product import prefetch_row

_AHEAD = 2


@kernel
def discount_rows(
    walk: Matrix, first: int, last: int, discount: float, sums: Singles, into: Singles
) -> None:
    """Write W - discount W W for the cells that W has in rows first..last. No other is positive.

    `sums` is scratch, with a cell for each column. Only those that a row has just set are read.
    """
    used = unsigned(0)
    for row in range(first, last):
        for entry in entries(walk.offsets, row):
            sums[walk.columns[entry]] = walk.values[entry]
        for entry in entries(walk.offsets, row):
            if entry + unsigned(_AHEAD) < unsigned(walk.offsets[row + 1]):
                prefetch_row(walk, walk.columns[entry + unsigned(_AHEAD)])
            factor = walk.values[entry] * np.float32(-discount)
            for step in entries(walk.offsets, walk.columns[entry]):
                sums[walk.columns[step]] += factor * walk.values[step]
        for entry in entries(walk.offsets, row):
            into[used] = sums[walk.columns[entry]]
            used += unsigned(1)


@kernel
def find_reasons(
    seen: Matrix, rows: Ints, weights: Matrix, lists: Matrix, places: Ints, best: Matrix
) -> None:
    """For each entry of `lists`, the item of row `rows[i]` of `seen` that adds most to its score.

    `best` has an entry for each, whose value starts at zero and stays so if nothing adds to it.
    `places` is scratch, with -1 for each item.
    """
    for index, row in enumerate(rows):
        for entry in entries(lists.offsets, index):
            places[lists.columns[entry]] = entry
        for owned in entries(seen.offsets, row):
            factor = seen.values[owned] if len(seen.values) else np.float32(1)
            for step in entries(weights.offsets, seen.columns[owned]):
                place = places[weights.columns[step]]
                if place >= 0 and factor * weights.values[step] > best.values[place]:
                    best.values[place] = factor * weights.values[step]
                    best.columns[place] = seen.columns[owned]
        for entry in entries(lists.offsets, index):
            places[lists.columns[entry]] = -1
