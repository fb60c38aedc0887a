"""Steps on a table that is spread over blocks, written once for all engines.

A step brings together the rows that belong together, and leaves the rest to Polars. With one shard
nothing is hashed, cut or copied.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from orework import checks
from orework.engine import Blocks, ranges
from orework.kernels.arrays import Array, offsets_of

Tables: TypeAlias = Blocks[pl.DataFrame]
Keys: TypeAlias = Sequence[str | pl.Expr]

_SAMPLES_PER_BLOCK = 200


def count_rows(tables: Tables) -> int:
    """The number of rows in all blocks."""
    return tables.map(len).reduce(sum)


def schema_of(tables: Tables) -> pl.Schema:
    """The columns that all blocks have."""
    return tables.map(lambda table: table.schema).reduce(lambda schemas: schemas[0])


def shuffle(tables: Tables, by: Keys, shards: int) -> Tables:
    """The same rows in `shards` blocks, with those that agree on `by` together and in order."""
    return tables.shuffle(shards, lambda table: split_by_hash(table, by, shards)).map(concat)


def cogroup(
    left: Tables, right: Tables, on: str, shards: int
) -> Blocks[tuple[pl.DataFrame, pl.DataFrame]]:
    """For each shard, the rows of both sides, with equal values of the column `on` together."""

    def split(side: tuple[bool, pl.DataFrame]) -> list[tuple[bool, pl.DataFrame]]:
        return [(side[0], piece) for piece in split_by_hash(side[1], [on], shards)]

    def pair_up(pieces: list[tuple[bool, pl.DataFrame]]) -> tuple[pl.DataFrame, pl.DataFrame]:
        return (
            concat([piece for is_left, piece in pieces if is_left]),
            concat([piece for is_left, piece in pieces if not is_left]),
        )

    sides = left.map(lambda table: (True, table)).chain(right.map(lambda table: (False, table)))
    return sides.shuffle(shards, split).map(pair_up)


def join(
    left: Tables, right: Tables, on: str, shards: int, how: Literal["inner", "left"] = "inner"
) -> Tables:
    """Join on a column that has the same type on both sides."""
    pairs = cogroup(left, right, on, shards)
    return pairs.map(lambda pair: pair[0].join(pair[1], on=on, how=how, maintain_order="left"))


def sort(tables: Tables, by: Keys, shards: int) -> Tables:
    """The rows in ascending order of `by`, in `shards` blocks. Equal rows keep their order."""
    boundaries = pl.DataFrame()
    if shards > 1:
        tables = tables.persist()
        boundaries = ranges.boundary_rows(tables.map(sample).reduce(concat), by, shards)

    def split(table: pl.DataFrame) -> list[pl.DataFrame]:
        if not len(boundaries):
            return [table] + [table.clear()] * (shards - 1)
        return ranges.split_at(table, boundaries, by)

    return tables.shuffle(shards, split).map(
        lambda pieces: concat(pieces).sort(by, maintain_order=True)
    )


def first_rows(tables: Tables, by: Keys, count: int) -> pl.DataFrame:
    """The first `count` rows in ascending order of `by`, on the driver."""
    count = checks.whole_number("rows", count, least=0)

    def keep_first(parts: list[pl.DataFrame]) -> pl.DataFrame:
        table = concat(parts)
        if len(table) > count:
            # Most rows are ruled out by the first key alone, which is far cheaper than all keys.
            leading = table.select(by[0]).to_series()
            table = table.filter(leading <= leading.bottom_k(max(count, 1)).max())
        return table.sort(by).head(count)

    return tables.map(lambda table: keep_first([table])).reduce(keep_first)


def number_rows(tables: Tables, name: str) -> Tables:
    """Add a first column that counts the rows from 0, across the blocks."""
    numbered = tables.persist().enumerate()
    starts = offsets_of(np.array(numbered.map(lambda pair: len(pair[1])).collect()))

    def add_numbers(pair: tuple[int, pl.DataFrame]) -> pl.DataFrame:
        index, table = pair
        numbers = pl.int_range(starts[index], starts[index + 1], eager=True).alias(name)
        return pl.DataFrame([numbers, *table.get_columns()])

    return numbered.map(add_numbers)


def concat(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The rows of one or more tables, without a copy."""
    return tables[0] if len(tables) == 1 else pl.concat(tables, rechunk=False)


def split_by_hash(table: pl.DataFrame, by: Keys, shards: int) -> list[pl.DataFrame]:
    """One table for each shard. Equal keys of one type meet, whichever block they come from."""
    if shards == 1:
        return [table]
    # A category's hash depends on its block's dictionary, and that of its text does not.
    keys = table.select(by).with_columns(pl.col(pl.Categorical).cast(pl.String))
    return split(table, (keys.hash_rows() % shards).to_numpy(), shards)


def split(table: pl.DataFrame, shard_of_row: Array, shards: int) -> list[pl.DataFrame]:
    """One table for each shard, with the rows in their order."""
    narrow = shard_of_row.astype(np.min_scalar_type(shards))
    grouped = table[np.argsort(narrow, kind="stable")]
    edges = offsets_of(np.bincount(narrow, minlength=shards)).tolist()
    return [grouped[first:last] for first, last in pairwise(edges)]


def sample(table: pl.DataFrame) -> pl.DataFrame:
    """Enough evenly spaced rows of a block to cut all blocks into ranges by."""
    return table.gather_every(len(table) // _SAMPLES_PER_BLOCK + 1)
