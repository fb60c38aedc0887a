"""The last pass: gives each row to its nearest centre, and numbers the segments."""

import numpy as np
import polars as pl

from orework.engine import Blocks, Threads
from orework.kernels.arrays import Array, Floats
from orework.segments.algorithm import lloyd
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.points import Customers
from orework.segments.dataset.rows import Nearest
from orework.segments.model.matching import gaps_to, kept_numbers
from orework.segments.model.partition import Partition, tasks_of
from orework.tables.steps import Tables


def assign_all(
    blocks: Blocks[Customers],
    centers: Floats,
    encoding: Encoding,
    earlier: Partition | None,
    threads: Threads,
) -> tuple[Partition, Tables]:
    """Give each row to its nearest centre. Numbers go by falling size, or are the `earlier`."""
    while True:
        found, (sizes, errors) = _nearest_of_all(blocks, centers, threads)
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
    partition = Partition(encoding, centers, sizes.astype(np.int64), errors, numbers)
    return partition, found.map(lambda pair: partition.members(*pair, threads))


def _nearest_of_all(
    blocks: Blocks[Customers], centers: Floats, threads: Threads
) -> tuple[Blocks[tuple[pl.Series, Nearest]], Floats]:
    def sum_up(pair: tuple[pl.Series, Nearest]) -> Floats:
        def of_part(rows: slice) -> list[Array]:
            labels, k = pair[1].labels[rows].astype(np.int64), len(centers)
            return [np.bincount(labels, None, k), np.bincount(labels, pair[1].best[rows], k)]

        sums: Floats = np.sum(threads.map(of_part, tasks_of(len(pair[0]))), axis=0, dtype=float)
        return sums

    found = blocks.map(lambda block: (block.ids, block.rows.nearest(centers))).persist()
    return found, found.map(sum_up).reduce(lambda parts: np.sum(parts, axis=0))
