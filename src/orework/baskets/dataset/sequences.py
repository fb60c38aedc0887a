"""Joins each order with the items of the same customer's later orders, within a span of time."""

from functools import partial

import numpy as np
import polars as pl

from orework import memory
from orework.baskets.dataset.blocks import BasketBlock
from orework.baskets.kernels.sequences import Timeline, list_items
from orework.engine import Blocks, Threads
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.kernels.arrays import Csr, Ints, offsets_of
from orework.plain_text import counted
from orework.tables import steps
from orework.tables.ids import UNKNOWN
from orework.tables.steps import Tables


def with_deadlines(tables: Tables, within: str, column: str) -> Tables:
    """The lines with their `time`, and the `deadline` that is `within` after it, as floats."""
    time, is_number = pl.col("time"), within[-1].isdigit()
    if steps.schema_of(tables)["time"].is_temporal() == is_number:
        holds, advice = ("dates", f'"{within}d"') if is_number else ("plain numbers", "60")
        raise ParameterError(
            f"within= is {within!r}, but {column!r} holds {holds}.\nPass within={advice}, say."
        )
    if is_number:
        deadline = time + float(within)
    else:
        time = time.cast(pl.Datetime("us"))
        time, deadline = time.dt.epoch("us"), time.dt.offset_by(within).dt.epoch("us")
    columns = {"time": time.cast(pl.Float64), "deadline": deadline.cast(pl.Float64)}
    return tables.map(lambda table: table.with_columns(**columns))


def with_later_items(
    blocks: Blocks[BasketBlock], item_count: int, first_order: bool, run: Run
) -> Blocks[BasketBlock]:
    """Each order whose span ends before the data does, with each later item plus `item_count`.

    An order that is nearer to the end would count as followed by less than it will be.
    """
    blocks = blocks.persist()
    end = blocks.map(lambda block: np.max(block.times, initial=-np.inf)).reduce(max)  # type: ignore[arg-type]
    join = partial(_join, item_count=item_count, first_order=first_order, end=end)
    joined = blocks.map(partial(join, threads=run.engine.threads)).persist()
    counts = joined.map(lambda x: (x[0].rows.row_count, *x[1])).collect()
    kept, censored, ungrouped = np.sum(counts, axis=0).tolist()
    if ungrouped:
        if not kept + censored:
            raise ParameterError("No first order has a group.\nLeave out by= or first_order=.")
        run.summary.notes.append(
            f"No rule starts from the {counted(ungrouped, 'order')} without a group."
        )
    if not kept:
        raise ParameterError(
            "within= reaches past the end of the data for every order.\nPass a shorter span."
        )
    if censored:
        run.summary.notes.append(
            f"No rule starts from the {counted(censored, 'order')} whose span of time reaches"
            " past the end of the data."
        )
    return joined.map(lambda pair: pair[0])


def _join(
    block: BasketBlock, *, item_count: int, first_order: bool, end: float, threads: Threads
) -> tuple[BasketBlock, tuple[int, int]]:
    """The block's joined orders, and the numbers that are too near to the end or lack a group."""
    assert block.customers is not None
    assert block.times is not None
    assert block.deadlines is not None
    order = np.lexsort((block.times, block.customers))
    customers = block.customers[order]
    times, deadlines = block.times[order], block.deadlines[order]
    is_start = times == times[np.searchsorted(customers, customers)] if first_order else True
    is_blank = False if block.groups is None else is_start & (block.groups[order] == UNKNOWN)
    is_start ^= is_blank
    starts = np.flatnonzero(is_start & (deadlines <= end))
    timeline = Timeline(order, customers, times, deadlines)
    rows, later_sizes = _rows(block.rows, timeline, starts, item_count, threads)
    groups = None if block.groups is None else block.groups[order[starts]]
    joined = BasketBlock(rows, groups, customers=customers[starts], later_sizes=later_sizes)
    return joined, (int(np.sum(is_start & (deadlines > end))), int(np.sum(is_blank)))


def _rows(
    baskets: Csr, timeline: Timeline, starts: Ints, item_count: int, threads: Threads
) -> tuple[Csr, Ints]:
    """One pass measures the rows, and a second fills them."""
    later_sizes = np.empty(len(starts), np.int64)

    def fill(part: slice, rows: Csr) -> None:
        own, last_seen = Csr(rows.offsets[part], rows.values), np.full(item_count, -1)
        list_items(baskets, timeline, starts[part], last_seen, later_sizes[part], own)

    parts = threads.slices(len(starts), least=1000, most=max(5000, item_count // 50))
    threads.map(partial(fill, rows=Csr(later_sizes, np.empty(0, np.uint32))), parts)
    offsets = offsets_of(np.diff(baskets.offsets)[timeline.baskets[starts]] + later_sizes)
    memory.require(24 * int(offsets[-1]), "The later orders", "Pass a shorter within=.")
    rows = Csr(offsets, memory.empty(offsets[-1], np.uint32))
    threads.map(partial(fill, rows=rows), parts)
    return rows, later_sizes
