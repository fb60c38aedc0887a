"""From the rows of the input to baskets of item codes, with every item counted."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orework.baskets.dataset.items import Items
from orework.baskets.kernels.counting import count_items
from orework.engine import Engine, Threads
from orework.engine.run import Run
from orework.errors import InputError
from orework.io.read import note_case_variants
from orework.kernels.arrays import Csr, Ints, writable
from orework.lattice.database import Transactions
from orework.orders.dataset import Orders
from orework.tables import lists, steps
from orework.tables.grouping import group
from orework.tables.ids import Vocabulary, encode_ids, look_up
from orework.tables.steps import Tables


class Baskets(NamedTuple):
    """The baskets of a run, ready to be searched."""

    data: Transactions
    items: Items


class BasketBlock(NamedTuple):
    """Whole baskets, encoded with a vocabulary of their own."""

    ids: pl.Series | None
    rows: Csr
    vocabulary: Vocabulary


class _Statistics(NamedTuple):
    """What some baskets hold."""

    vocabulary: Vocabulary
    counts: Ints
    baskets: int
    empty: int


def encode_baskets(read: Orders | Tables, run: Run) -> Baskets:
    """Group, code and count what `read_baskets` gives."""
    threads = run.engine.threads
    tables, items = rows_of(read)

    def code_and_count(table: pl.DataFrame) -> tuple[BasketBlock, _Statistics]:
        block = encode_block(table, items, threads)
        return block._replace(ids=None), _count_items(block, threads)

    encoded = whole_baskets(tables, run.engine).map(code_and_count).persist()
    statistics = encoded.map(lambda pair: pair[1]).reduce(_merge)
    if not statistics.baskets:
        raise InputError("The input has no basket with an item in it.")
    run.summary.leave_out({"baskets with no item": statistics.empty})
    run.summary.counts |= {"baskets": statistics.baskets, "items": len(statistics.vocabulary)}
    vocabulary = statistics.vocabulary
    if items is None:
        note_case_variants(vocabulary.ids, "items", run.summary)
        items = Items(vocabulary)

    def recode(block: BasketBlock) -> Csr:
        if len(block.vocabulary) == len(vocabulary):
            return block.rows
        codes = vocabulary.encode(block.vocabulary.ids)
        return Csr(block.rows.offsets, look_up(block.rows.values, codes, threads))

    blocks = encoded.map(lambda pair: recode(pair[0]))
    return Baskets(Transactions(blocks, statistics.counts, statistics.baskets), items)


def rows_of(read: Orders | Tables) -> tuple[Tables, Items | None]:
    """The rows that make baskets and, if these are order lines, the items that their codes mean."""
    if not isinstance(read, Orders):
        return read, None
    read.require(["basket", "item"], "baskets")
    tables, catalogue = read.select(["basket", "item"])
    return tables, Items(catalogue.vocabulary, catalogue.labels, catalogue.attributes)


def whole_baskets(tables: Tables, engine: Engine) -> Tables:
    """The same rows, with all lines of a basket in one block."""
    shapes = tables.map(lambda table: ("basket" in table.columns, int(table.estimated_size())))
    has_ids, sizes = zip(*shapes.collect(), strict=True)
    shards = engine.shard_count(sum(sizes))
    return steps.shuffle(tables, ["basket"], shards) if has_ids[0] else tables


def encode_block(table: pl.DataFrame, known: Items | None, threads: Threads) -> BasketBlock:
    """Code a block of order lines or of lists. Rows with the same id make one basket."""
    if known is not None:
        codes = writable(table["item"].to_numpy())
        return BasketBlock(*group(table["basket"], codes, threads), known.vocabulary)
    ids = table.get_column("basket", default=None)
    if ids is not None and ids.n_unique() < len(ids):
        merged = table.group_by("basket").agg(pl.col("items").explode(empty_as_null=False))
        return encode_block(merged, None, threads)
    offsets, items = lists.flatten(table["items"])
    codes, vocabulary = encode_ids(items, threads)
    return BasketBlock(ids, Csr(offsets, codes), vocabulary)


def _count_items(block: BasketBlock, threads: Threads) -> _Statistics:
    rows, item_count = block.rows, len(block.vocabulary)

    def count(part: slice) -> tuple[Ints, int]:
        last_seen, counts = np.zeros((2, item_count), np.int64)
        return counts, count_items(rows, part.start, part.stop, last_seen, counts)

    parts = threads.slices(rows.row_count, least=10_000, most=max(1 << 20, item_count))
    counted = threads.map(count, parts)
    counts, empty = np.sum([counts for counts, _ in counted], 0), sum(empty for _, empty in counted)
    return _Statistics(block.vocabulary, counts, rows.row_count - empty, empty)


def _merge(parts: list[_Statistics]) -> _Statistics:
    if len(parts) == 1:
        return parts[0]
    vocabulary = Vocabulary.merge([part.vocabulary for part in parts])
    counts = np.zeros(len(vocabulary), np.int64)
    for part in parts:
        counts[vocabulary.encode(part.vocabulary.ids)] += part.counts
    return _Statistics(
        vocabulary,
        counts,
        sum(part.baskets for part in parts),
        sum(part.empty for part in parts),
    )
