"""The last pass: gives each row to its nearest centre, and numbers the segments."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks
from orework.kernels.arrays import Array, Codes, Floats
from orework.segments.algorithm import lloyd
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.points import Customers
from orework.segments.model.matching import gaps_to, kept_numbers
from orework.segments.model.partition import Partition, tasks_of


class Assigned(NamedTuple):
    """A block's rows, and for each centre their number and then their squared distances' sum."""

    ids: pl.Series
    labels: Codes
    distances: Floats
    sums: Floats


def assign_all(
    blocks: Blocks[Customers],
    centers: Floats,
    encoding: Encoding,
    earlier: Partition | None,
) -> tuple[Partition, Blocks[Assigned]]:
    """Give each row to its nearest centre. Numbers go by falling size, or are the `earlier`."""
    while True:
        found = blocks.map(partial(_assigned, centers=centers)).persist()
        sizes, errors = found.map(lambda each: each.sums).reduce(lambda x: np.sum(x, axis=0))
        if not len(empty := np.flatnonzero(sizes == 0)):
            break
        # The row that an empty centre moves onto stays with it, so this ends within k rounds.
        outliers = lloyd.farthest_rows(blocks.map(lambda block: block.rows), centers, len(empty))
        centers = centers.copy()
        centers[empty] = outliers.points
    ranking = np.lexsort([*centers.T[::-1].round(9), -sizes])
    numbers = np.argsort(ranking)
    if earlier is not None:
        numbers = kept_numbers(gaps_to(centers, encoding, earlier), ranking)
    return Partition(encoding, centers, sizes.astype(np.int64), errors, numbers), found


def _assigned(block: Customers, centers: Floats) -> Assigned:
    labels, distances = block.rows.finish(centers)

    def sum_up(rows: slice) -> list[Array]:
        own, k = labels[rows].astype(np.int64), len(centers)
        sums = [np.bincount(own, None, k), np.bincount(own, distances[rows], k)]
        np.sqrt(distances[rows], out=distances[rows])
        return sums

    sums = np.sum(block.rows.run(sum_up, tasks_of(len(labels))), axis=0, dtype=float)
    return Assigned(block.ids, labels, distances, sums)
