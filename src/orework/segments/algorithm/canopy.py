"""Canopy clustering: one pass that finds starting centres, and their number, from two distances."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from orework.engine import Blocks, Engine, Threads
from orework.errors import LimitError
from orework.kernels.arrays import Floats, Ints, offsets_of
from orework.progress import stop_if_cancelled
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.rows import RowBatch, Rows
from orework.segments.kernels.tiles import TILE

# Longer inputs go in two stages. The blocks are fixed, so that no engine changes the canopies.
BLOCK_ROWS = 100_000
MAX_CANOPIES = 1_000
# From this many rows on, a canopy for nearly every row is as absurd as too many.
_MANY_ROWS, _NEARLY_ALL = 200, 0.9


class Thresholds(NamedTuple):
    """A point joins each canopy nearer than `t1`, and founds one if none is nearer than `t2`."""

    t1: float
    t2: float


class _Piece(NamedTuple):
    """A block's `rows` for a shard. Both that and they start at a place among all rows."""

    shard_start: int
    start: int
    rows: Rows

    def between(self, start: int, stop: int) -> tuple[Rows, int]:
        """Its tiles with the rows between two such places, and how many rows precede those."""
        start, stop = (min(max(at - self.start, 0), self.rows.count) for at in (start, stop))
        skipped = start % TILE
        return self.rows.part(start - skipped, stop), skipped


def find_canopies(
    blocks: Blocks[Rows], thresholds: Thresholds, encoding: Encoding, engine: Engine
) -> Floats:
    """The centres of the canopies, in the order in which they were founded."""
    starts = offsets_of(np.array(blocks.map(lambda rows: rows.count).collect()))
    count, size, threads = int(starts[-1]), BLOCK_ROWS, engine.threads
    stages = -(-count // size)
    most = MAX_CANOPIES if count < _MANY_ROWS else min(MAX_CANOPIES, int(count * _NEARLY_ALL))
    canopies = partial(_canopies, thresholds=thresholds, most=most, encoding=encoding)

    row_bytes = 8 * len(encoding.columns)
    # A shard takes whole stages, and each of its threads one at a time.
    span = size * -(-stages // engine.shard_count(count * row_bytes))
    firsts = range(0, count, span)

    def cut(numbered: tuple[int, Rows]) -> list[_Piece]:
        index, rows = numbered
        start, pieces = int(starts[index]), []
        for first in firsts:
            part, skipped = _Piece(first, start, rows).between(first, first + span)
            pieces.append(_Piece(first, max(first, start) - skipped, part))
        return pieces

    def of_stage(pieces: list[_Piece], first: int) -> Floats:
        rows, skipped = _stage(pieces, first, first + size)
        rows = rows.with_threads(threads if stages == 1 else Threads(1))
        return canopies(
            rows.count - skipped,
            lambda row: rows.nearest(rows.points(np.array([row + skipped]))).best[skipped:],
            lambda members: rows.mean(members + skipped),
        )

    def of_shard(pieces: list[_Piece]) -> Floats:
        own = range(pieces[0].shard_start, min(pieces[0].shard_start + span, count), size)
        return np.concatenate(threads.map(partial(of_stage, pieces), own))

    centers = np.concatenate(blocks.enumerate().shuffle(len(firsts), cut).map(of_shard).collect())
    if stages == 1:
        return centers
    return canopies(
        len(centers),
        lambda row: encoding.squared_gaps(centers, centers[row]),
        lambda rows: centers[rows].mean(axis=0),
    )


def _stage(pieces: list[_Piece], start: int, stop: int) -> tuple[Rows, int]:
    """Like `_Piece.between`, for all pieces. Rows are copied only if several have some."""
    parts = [piece.between(start, stop) for piece in pieces]
    parts = [(rows, skipped) for rows, skipped in parts if rows.count > skipped]
    if len(parts) == 1:
        return parts[0]
    batch = RowBatch.merge([rows.pick(np.arange(skipped, rows.count)) for rows, skipped in parts])
    return Rows.of(batch, parts[0][0].encoding, Threads(1)), 0


def _canopies(
    count: int,
    squared_distances: Callable[[int], Floats],
    mean: Callable[[Ints], Floats],
    *,
    thresholds: Thresholds,
    most: int,
    encoding: Encoding,
) -> Floats:
    """The pass over the points, turned inside out: each founder is compared with all after it."""
    is_covered = np.zeros(count, np.bool_)
    centers: list[Floats] = []
    while not is_covered[founder := int(is_covered.argmin())]:
        stop_if_cancelled()
        if len(centers) == most:
            raise _too_many(thresholds, most, encoding)
        distances = np.sqrt(squared_distances(founder)[founder:])
        distances[0] = 0
        is_covered[founder:] |= distances < thresholds.t2
        centers.append(mean(founder + np.flatnonzero(distances < thresholds.t1)))
    return np.array(centers)


def _too_many(thresholds: Thresholds, most: int, encoding: Encoding) -> LimitError:
    typical = float(f"{(2 * encoding.variance) ** 0.5:.2g}")
    return LimitError(
        f"t2={thresholds.t2:g} gives more than {most:,} canopies: two customers are typically"
        f" {typical:g} apart.\nTry t1={1.5 * typical:g} and t2={typical:g}, or leave out init=."
    )
