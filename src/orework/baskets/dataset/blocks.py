"""Blocks of whole baskets, and the steps that make them from any form of input."""

from typing import NamedTuple, TypeVar

import polars as pl

from orework.engine import Blocks, Engine, Threads
from orework.kernels.arrays import Codes, Csr, Floats, Ints
from orework.tables import lists, steps
from orework.tables.ids import Encoded, Vocabulary, encode_ids, look_up
from orework.tables.steps import Tables

Rest = TypeVar("Rest")

ANONYMOUS = -1


class BasketBlock(NamedTuple):
    """Whole baskets. If they have customers, the block has all baskets of each.

    Attributes:
        rows: The item codes of each basket, in any order and with repeats.
        groups: The group of each basket. Until later orders are joined, it may be `UNKNOWN`.
        amounts: The money on each value of `rows`, in fixed point.
        customers: A number for each basket's customer that holds in this block, or `ANONYMOUS`.
        times: The time of each basket.
        deadlines: The last time at which an order counts as following each basket.
        later_sizes: How many of each row's distinct codes stand for items of later orders.
    """

    rows: Csr
    groups: Codes | None = None
    amounts: Ints | None = None
    customers: Ints | None = None
    times: Floats | None = None
    deadlines: Floats | None = None
    later_sizes: Ints | None = None

    def with_codes(self, codes: Codes) -> "BasketBlock":
        """The same baskets, with another code for each value."""
        return self._replace(rows=Csr(self.rows.offsets, codes))


def whole_baskets(tables: Tables, engine: Engine) -> Tables:
    """The same rows, with all those of a basket in one block."""
    shapes = tables.map(lambda table: ("basket" in table.columns, int(table.estimated_size())))
    has_ids, sizes = zip(*shapes.collect(), strict=True)
    shards = engine.shard_count(sum(sizes))
    return steps.shuffle(tables, ["basket"], shards) if has_ids[0] else tables


def encode_lists(table: pl.DataFrame, threads: Threads) -> tuple[pl.Series | None, Ints, Encoded]:
    """The ids, offsets and items of a block of lists. Rows with the same id make one basket."""
    ids = table.get_column("basket", default=None)
    if ids is not None and ids.n_unique() < len(ids):
        table = table.group_by("basket").agg(pl.col("items").explode(empty_as_null=False))
        ids = table["basket"]
    offsets, items = lists.flatten(table["items"])
    return ids, offsets, encode_ids(items, threads)


def with_shared_codes(
    blocks: Blocks[tuple[Rest, Encoded]], threads: Threads
) -> tuple[Blocks[tuple[Rest, Codes]], Vocabulary]:
    """Replace each block's own codes with those of the vocabulary of all blocks."""
    kept = blocks.persist()
    vocabulary = kept.map(lambda block: block[1].vocabulary).reduce(Vocabulary.merge)

    def recode(block: tuple[Rest, Encoded]) -> tuple[Rest, Codes]:
        rest, (codes, own) = block
        if len(own) == len(vocabulary):
            return rest, codes
        return rest, look_up(codes, vocabulary.encode(own.ids), threads)

    return kept.map(recode), vocabulary
