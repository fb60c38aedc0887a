"""Codes ids that are too many for the driver, such as vertices, across all blocks.

Each block codes its own ids first. Only the distinct ones travel, to shards that each put a range
of ids in order, and their numbers travel back.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine, Threads
from orework.kernels.arrays import Codes, offsets_of
from orework.tables import steps
from orework.tables.ids import Coded, all_whole, code_ids, look_up, order_keys
from orework.tables.steps import Tables

_SAMPLES_PER_BLOCK = 200


class Numbered(NamedTuple):
    """Tables of UInt32 codes; tables of each `code` and its `id`, in order; and their number."""

    tables: Tables
    ids: Tables
    total: int


def number_ids(tables: Tables, columns: Sequence[str], engine: Engine, shards: int) -> Numbered:
    """Give the ids in these columns one set of codes, in the ids' order. Rows may be reordered."""
    code = partial(_code_block, columns=columns, threads=engine.threads)
    if shards == 1:
        coded = steps.regroup(tables, columns, 1).map(code).persist()
        return Numbered(
            coded.map(lambda block: _table(block.codes, columns)),
            coded.map(lambda block: block.vocabulary.ids.to_frame("id").with_row_index("code")),
            coded.map(lambda block: len(block.vocabulary)).reduce(sum),
        )
    blocks = tables.map(code).persist().enumerate()
    ranges, block_count = _sorted_ranges(blocks, shards)
    starts = offsets_of(np.array(ranges.map(lambda pair: pair[1]["id"].n_unique()).collect()))

    def number(pair: tuple[int, pl.DataFrame]) -> pl.DataFrame:
        codes = pl.col("id").rle_id().cast(pl.Int64) + int(starts[pair[0]])
        return pair[1].with_columns(code=codes.cast(pl.UInt32))

    numbered = ranges.map(number)
    replies: Blocks[Any] = numbered.map(lambda table: table.drop("id"))
    reunited = replies.chain(blocks).regroup(block_count, partial(_to_blocks, count=block_count))
    return Numbered(
        reunited.map(partial(_recode, columns=columns, threads=engine.threads)).persist(),
        numbered.map(lambda table: table.select("code", "id").unique("code", maintain_order=True)),
        int(starts[-1]),
    )


def _code_block(table: pl.DataFrame, columns: Sequence[str], threads: Threads) -> Coded:
    return code_ids(pl.concat((table[column] for column in columns), rechunk=False), threads)


def _table(codes: Codes, columns: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(columns, codes.reshape(len(columns), -1), strict=True)))


def _sorted_ranges(
    blocks: Blocks[tuple[int, Coded]], shards: int
) -> tuple[Blocks[tuple[int, pl.DataFrame]], int]:
    """Ranges of each `id`, its `block` and its `place` there, in order; and the blocks' number."""

    def survey(pair: tuple[int, Coded]) -> tuple[bool, pl.Series]:
        ids = pair[1].vocabulary.ids
        return all_whole(ids), ids.gather_every(len(ids) // _SAMPLES_PER_BLOCK + 1)

    are_whole, samples = zip(*blocks.map(survey).collect(), strict=True)
    keys = order_keys("id", all(are_whole))
    sample = pl.concat(samples).to_frame("id").sort(keys)
    fences = sample[np.arange(1, shards) * len(sample) // shards] if len(sample) else sample

    def split(pair: tuple[int, Coded]) -> list[tuple[int, pl.DataFrame]]:
        ids = pair[1].vocabulary.ids.to_frame("id")
        # Sorted along with the ids, and ahead of equal ones, the fences show where the cuts belong.
        order = pl.concat([fences, ids]).select(pl.arg_sort_by(keys, maintain_order=True))
        places = order.to_series().to_numpy().astype(np.int64) - len(fences)
        ranges, places = np.cumsum(places < 0)[places >= 0], places[places >= 0]
        requests = ids[places].with_columns(block=pair[0], place=places)
        return list(enumerate(steps.split(requests, ranges, shards)))

    def merge(pieces: list[tuple[int, pl.DataFrame]]) -> tuple[int, pl.DataFrame]:
        return pieces[0][0], steps.concat([table for _, table in pieces]).sort(keys)

    return blocks.regroup(shards, split).map(merge).persist(), len(samples)


def _to_blocks(parcel: pl.DataFrame | tuple[int, Coded], count: int) -> Sequence[Any]:
    if isinstance(parcel, pl.DataFrame):
        return steps.split(parcel, parcel["block"].to_numpy(), count)
    return [parcel[1].codes if block == parcel[0] else None for block in range(count)]


def _recode(pieces: list[Any], columns: Sequence[str], threads: Threads) -> pl.DataFrame:
    [places] = [piece for piece in pieces if isinstance(piece, np.ndarray)]
    replies = steps.concat([piece for piece in pieces if isinstance(piece, pl.DataFrame)])
    codes = np.empty(len(replies), np.uint32)
    codes[replies["place"].to_numpy()] = replies["code"].to_numpy()
    return _table(look_up(places, codes, threads), columns)
