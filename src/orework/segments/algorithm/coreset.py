"""Draws the sample that the search for centres runs on.

A row's random number comes from a hash of its id, and the sample is sorted by it, so neither the
order of the rows nor the engine changes the sample. Rows far from the middle are drawn more often
and count for less (a lightweight coreset), so that a small, distant group is not missed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks, Threads
from orework.kernels.arrays import Floats
from orework.segments.dataset.encoding import Encoding
from orework.segments.dataset.ids import hash_fractions
from orework.segments.dataset.points import Customers
from orework.segments.dataset.rows import RowBatch, Rows

# Whole tiles.
_DRAWN_FROM_AT_ONCE = 1 << 17


class _Drawn(NamedTuple):
    ids: pl.Series
    draws: Floats
    probabilities: Floats
    batch: RowBatch

    @classmethod
    def merge(cls, parts: Sequence["_Drawn"]) -> "_Drawn":
        if len(parts) == 1:
            return parts[0]
        ids, draws, probabilities, batch = zip(*parts, strict=True)
        return cls(
            pl.concat(ids),
            np.concatenate(draws),
            np.concatenate(probabilities),
            RowBatch.merge(batch),
        )


def draw_sample(
    blocks: Blocks[Customers], share: float, seed: int, encoding: Encoding, threads: Threads
) -> Rows:
    """About this share of all rows, with weights. From a share of 1, all of them."""

    def draw(ids: pl.Series, rows: Rows) -> _Drawn:
        probabilities, draws = np.ones(len(ids)), hash_fractions(ids, seed)
        if share < 1:
            probabilities = rows.nearest(encoding.middle[None]).best
            probabilities *= share / 2 / (encoding.variance or 1)
            probabilities += share / 2
        drawn = np.flatnonzero(draws <= probabilities)
        drawn_ids = ids.gather(drawn) if share < 1 else ids
        return _Drawn(drawn_ids, draws[drawn], probabilities[drawn], rows.pick(drawn))

    def draw_from(block: Customers) -> _Drawn:
        def of_part(start: int) -> _Drawn:
            ids = block.ids.slice(start, _DRAWN_FROM_AT_ONCE)
            return draw(ids, block.rows.part(start, start + len(ids)))

        starts = range(0, len(block.ids) or 1, _DRAWN_FROM_AT_ONCE)
        return _Drawn.merge(block.rows.run(of_part, starts))

    ids, draws, probabilities, batch = blocks.map(draw_from).reduce(_Drawn.merge)
    order = draws.argsort()
    if not np.diff(draws[order]).all():  # Such as those of "7" and "07".
        order = np.lexsort([ids.rank().to_numpy(), draws])
    return Rows.of(batch.at(order), encoding, threads, 1 / np.minimum(probabilities[order], 1))
