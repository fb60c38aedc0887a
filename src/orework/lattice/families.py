"""Counts the sets that families stand for, and writes them out as tables."""

from functools import partial

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels.arrays import Flags, Ints, offsets_of, ranges
from orework.lattice.kernels import families as kernels
from orework.lattice.kernels.families import Families, Sets, Sizes
from orework.lattice.limits import Cap, Histogram
from orework.tables import lists

# What a result's row takes, and each item in it, once the ids are decoded.
_BYTES_PER_SET = 80
_BYTES_PER_ITEM = 12
_LEAST_ITEMS_TO_SHARE = 200_000


def histogram(chunks: list[Families], sizes: Sizes) -> Histogram:
    """How many of the sets have each count."""
    parts = [Histogram(chunk.heads["count"], _count_sets(chunk, sizes)[0]) for chunk in chunks]
    return Histogram.merge([Histogram.of_nothing(), *parts])


def select(chunk: Families, is_kept: Flags) -> Families:
    """Some of the families."""
    return Families(chunk.heads[is_kept], chunk.items[np.repeat(is_kept, chunk.heads["size"])])


def concatenate(chunks: list[Families]) -> Families:
    """The families of one or more chunks."""
    return Families(*(np.concatenate(column) for column in zip(*chunks, strict=True)))


def take(chunk: Families, runs: list[Ints]) -> list[Families]:
    """For each array of indexes, those families in that order."""
    sizes = chunk.heads["size"].astype(np.int64)
    starts = offsets_of(sizes)
    return [
        Families(chunk.heads[run], chunk.items[ranges(starts[run], sizes[run])]) for run in runs
    ]


def to_table(
    chunks: list[Families],
    sizes: Sizes,
    code_count: int,
    cap: Cap,
    threads: Threads,
    *,
    as_rules: bool = False,
) -> pl.DataFrame:
    """A row for each set: `items`, a list of codes, and `count`.

    For rules, `items` is the antecedent, and `cover` and `consequent` follow.
    """
    code_type = np.min_scalar_type(code_count)
    is_long = sum(len(chunk.heads) for chunk in chunks) >= _LEAST_ITEMS_TO_SHARE
    measures = (threads if is_long else Threads(1)).map(partial(_count_sets, sizes=sizes), chunks)
    rows = offsets_of(np.array([sets.sum() for sets, _ in measures], np.int64))
    cells = offsets_of(np.array([items for _, items in measures], np.int64))
    cap.check_memory(int(rows[-1]) * _BYTES_PER_SET + int(cells[-1]) * _BYTES_PER_ITEM)
    out = Sets(
        offsets=memory.empty(rows[-1] + 1, np.int64),
        items=memory.empty(cells[-1], code_type),
        counts=memory.empty(rows[-1], np.int64),
    )
    out.offsets[rows] = cells
    more = {"cover": np.dtype(np.int64), "consequent": code_type} if as_rules else {}
    columns = {name: memory.empty(rows[-1], dtype) for name, dtype in more.items()}

    def write(index: int) -> None:
        chunk = chunks[index]
        own = out._replace(items=out.items[: cells[index + 1]])
        kernels.expand(chunk, sizes, np.empty(code_count, np.bool_), own, rows[index])
        for name, column in columns.items():
            column[rows[index] : rows[index + 1]] = chunk.heads[name].repeat(measures[index][0])

    sharing = threads if cells[-1] >= _LEAST_ITEMS_TO_SHARE else Threads(1)
    sharing.map(write, np.argsort(-np.diff(cells)).tolist())
    items = lists.from_arrays(out.offsets, out.items)
    return pl.DataFrame({"items": items, "count": out.counts, **columns})


def _count_sets(chunk: Families, sizes: Sizes) -> tuple[Ints, int]:
    sets = np.empty(len(chunk.heads), np.int64)
    return sets, kernels.count_sets(chunk.heads, sizes, sets)
