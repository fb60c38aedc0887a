"""Draws the sample that the search for centres runs on.

A row's luck comes from a hash of its id, and the sample is sorted by it, so neither the order of
the rows nor the engine changes the sample. Rows far from the middle are drawn more often and count
for less (a lightweight coreset), so that a small, distant group is not missed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks, Threads
from orework.kernels.arrays import Floats
from orework.segments.features import Encoding
from orework.segments.rows import Picked, Rows

# Whole tiles.
_DRAWN_FROM_AT_ONCE = 1 << 17


class Customers(NamedTuple):
    """A block of rows with their ids."""

    ids: pl.Series
    rows: Rows


class _Drawn(NamedTuple):
    ids: pl.Series
    lots: Floats
    odds: Floats
    picked: Picked

    @classmethod
    def merge(cls, parts: Sequence["_Drawn"]) -> "_Drawn":
        if len(parts) == 1:
            return parts[0]
        ids, lots, odds, picked = zip(*parts, strict=True)
        return cls(pl.concat(ids), np.concatenate(lots), np.concatenate(odds), Picked.merge(picked))


def luck(ids: pl.Series, seed: int) -> Floats:
    """A number in [0, 1] for each id. The number 1 and the text "1" get the same."""
    if ids.dtype.is_integer():
        hashes = ids.cast(pl.Int64, wrap_numerical=True).hash(seed)
    else:
        texts = ids.cast(pl.String)
        whole = texts.cast(pl.Int64, strict=False)
        hashes = texts.hash(seed)
        if whole.count():
            hashes = whole.hash(seed).zip_with(whole.is_not_null(), hashes)
    lots: Floats = hashes.to_numpy() * 2.0**-64
    return lots


def draw_sample(
    blocks: Blocks[Customers], share: float, seed: int, encoding: Encoding, threads: Threads
) -> Rows:
    """About this share of all rows, with weights. From a share of 1, all of them."""

    def draw(ids: pl.Series, rows: Rows) -> _Drawn:
        odds, lots = np.ones(len(ids)), luck(ids, seed)
        if share < 1:
            odds = rows.nearest(encoding.middle[None]).best
            odds *= share / 2 / (encoding.variance or 1)
            odds += share / 2
        drawn = np.flatnonzero(lots <= odds)
        drawn_ids = ids.gather(drawn) if share < 1 else ids
        return _Drawn(drawn_ids, lots[drawn], odds[drawn], rows.pick(drawn))

    def draw_from(block: Customers) -> _Drawn:
        def of_part(start: int) -> _Drawn:
            ids = block.ids.slice(start, _DRAWN_FROM_AT_ONCE)
            return draw(ids, block.rows.part(start, start + len(ids)))

        starts = range(0, len(block.ids) or 1, _DRAWN_FROM_AT_ONCE)
        return _Drawn.merge(block.rows.run(of_part, starts))

    ids, lots, odds, picked = blocks.map(draw_from).reduce(_Drawn.merge)
    order = lots.argsort()
    if not np.diff(lots[order]).all():  # Such as those of "7" and "07".
        order = np.lexsort([ids.rank().to_numpy(), lots])
    return Rows.of(picked.at(order), encoding, threads, 1 / np.minimum(odds[order], 1))
