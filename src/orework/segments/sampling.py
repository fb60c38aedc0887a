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


class Customers(NamedTuple):
    """A block of rows with their ids."""

    ids: pl.Series
    rows: Rows


class _Drawn(NamedTuple):
    facts: pl.DataFrame
    picked: Picked

    @classmethod
    def merge(cls, parts: Sequence["_Drawn"]) -> "_Drawn":
        facts, picked = zip(*parts, strict=True)
        return cls(pl.concat(facts), Picked.merge(picked))


def luck(ids: pl.Series, seed: int) -> Floats:
    """A number in [0, 1] for each id. The number 1 and the text "1" get the same."""
    if ids.dtype.is_integer():
        hashes = ids.cast(pl.Int64, wrap_numerical=True).hash(seed)
    else:
        texts = ids.cast(pl.String)
        whole = texts.cast(pl.Int64, strict=False)
        hashes = whole.hash(seed).zip_with(whole.is_not_null(), texts.hash(seed))
    lots: Floats = hashes.to_numpy() * 2.0**-64
    return lots


def draw_sample(
    blocks: Blocks[Customers], share: float, seed: int, encoding: Encoding, threads: Threads
) -> Rows:
    """About this share of all rows, with weights. From a share of 1, all of them."""

    def draw(block: Customers) -> _Drawn:
        odds, lots = np.ones(len(block.ids)), luck(block.ids, seed)
        if share < 1:
            odds = block.rows.nearest(encoding.middle[None]).best
            odds *= share / 2 / (encoding.variance or 1)
            odds += share / 2
        rows = np.flatnonzero(lots <= odds)
        facts = {"lot": lots[rows], "id": block.ids.gather(rows), "odds": odds[rows]}
        return _Drawn(pl.DataFrame(facts), block.rows.pick(rows))

    facts, picked = blocks.map(draw).reduce(_Drawn.merge)
    ordered = facts.with_row_index().sort("lot", "id")
    weights = 1 / ordered["odds"].to_numpy().clip(max=1)
    return Rows.of(picked.at(ordered["index"].to_numpy()), encoding, threads, weights)
