"""Canopy clustering: one pass that finds starting centres, and their number, from two distances.

The pass looks sequential, but only a row that no founder covers can change anything. So each round
brings the first uncovered rows to the driver, which goes on with the pass over just those, and the
blocks then drop the rows that the new founders cover. The canopies are those of the one pass.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from orework.engine import Blocks, Threads
from orework.errors import LimitError
from orework.kernels.arrays import Floats, Ints, offsets_of
from orework.progress import stop_if_cancelled
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.rows import RowBatch, Rows

MAX_CANOPIES = 1_000
# From this many rows on, a canopy for nearly every row is as absurd as too many.
_MANY_ROWS, _NEARLY_ALL = 200, 0.9
_CELLS_A_ROUND = 1 << 17
# Whole tiles.
_ROWS_A_TASK = 1 << 15


class Thresholds(NamedTuple):
    """A point joins each canopy nearer than `t1`, and founds one if none is nearer than `t2`."""

    t1: float
    t2: float


class _Placed(NamedTuple):
    """Rows, with their ascending places in the input."""

    places: Ints
    rows: Rows


def find_canopies(
    blocks: Blocks[Rows], thresholds: Thresholds, encoding: Encoding, threads: Threads
) -> Floats:
    """The centres of the canopies, in the order in which they were founded."""
    starts = offsets_of(np.array(blocks.map(lambda rows: rows.count).collect()))
    count = int(starts[-1])
    most = MAX_CANOPIES if count < _MANY_ROWS else min(MAX_CANOPIES, int(count * _NEARLY_ALL))
    placed = blocks.enumerate().map(
        lambda pair: _Placed(np.arange(starts[pair[0]], starts[pair[0] + 1]), pair[1])
    )
    uncovered, places, founders = placed, list[int](), list[Floats]()
    while len((first := _first_rows(uncovered, encoding, threads)).places):
        new = _founders(first.rows, thresholds.t2, most + 1 - len(places))
        places += first.places[new].tolist()
        founders.append(first.rows.points(new))
        if len(places) > most:
            raise _too_many(thresholds, most, encoding)
        drop = partial(_uncovered, founders=founders[-1], t2=thresholds.t2, after=first.places[-1])
        uncovered = uncovered.map(drop).checkpoint()
    add_up = partial(_sums, founders=np.concatenate(founders), places=places, t1=thresholds.t1)
    sums: Floats = placed.map(add_up).reduce(lambda parts: np.sum(parts, axis=0))
    return sums[:, :-1] / sums[:, -1:]


def _first_rows(blocks: Blocks[_Placed], encoding: Encoding, threads: Threads) -> _Placed:
    count = max(_CELLS_A_ROUND // len(encoding.columns), MAX_CANOPIES)

    def of_block(block: _Placed) -> tuple[Ints, RowBatch]:
        return block.places[:count], block.rows.pick(np.arange(min(count, len(block.places))))

    def merge(parts: Sequence[tuple[Ints, RowBatch]]) -> tuple[Ints, RowBatch]:
        places = np.concatenate([places for places, _ in parts])
        first = places.argsort(kind="stable")[:count]
        return places[first], RowBatch.merge([batch for _, batch in parts]).at(first)

    places, batch = blocks.map(of_block).reduce(merge)
    return _Placed(places, Rows.of(batch, encoding, threads))


def _founders(rows: Rows, t2: float, most: int) -> Ints:
    """The pass over some rows, turned inside out: each founder is compared with all of them."""
    is_covered, founders = np.zeros(rows.count, np.bool_), list[int]()
    while len(founders) < most and not is_covered[founder := int(is_covered.argmin())]:
        stop_if_cancelled()
        is_covered |= np.sqrt(rows.nearest(rows.points(np.array([founder]))).best) < t2
        is_covered[founder] = True
        founders.append(founder)
    return np.array(founders)


def _uncovered(block: _Placed, founders: Floats, t2: float, after: int) -> _Placed:
    places, rows = block
    kept = np.flatnonzero((np.sqrt(rows.nearest(founders).best) >= t2) & (places > after))
    return _Placed(places[kept], Rows.of(rows.pick(kept), rows.encoding, rows.threads))


def _sums(block: _Placed, founders: Floats, places: Sequence[int], t1: float) -> Floats:
    """For each canopy the sum of its members, and then their number. None precedes its founder."""

    def of_part(start: int) -> Floats:
        own = block.places[start : start + _ROWS_A_TASK]
        rows, sums = block.rows.part(start, start + len(own)), []
        for founder, place in zip(founders, places, strict=True):
            stop_if_cancelled()
            is_near = np.sqrt(rows.nearest(founder[None]).best) < t1
            sums.append(rows.sum(np.flatnonzero(is_near & (own > place) | (own == place))))
        return np.array(sums)

    starts = range(0, len(block.places) or 1, _ROWS_A_TASK)
    total: Floats = np.sum(block.rows.run(of_part, starts), axis=0)
    return total


def _too_many(thresholds: Thresholds, most: int, encoding: Encoding) -> LimitError:
    typical = float(f"{(2 * encoding.variance) ** 0.5:.2g}")
    return LimitError(
        f"t2={thresholds.t2:g} gives more than {most:,} canopies: two customers are typically"
        f" {typical:g} apart.\nTry t1={1.5 * typical:g} and t2={typical:g}, or leave out init=."
    )
