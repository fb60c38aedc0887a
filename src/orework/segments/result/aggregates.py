"""The exact count, mean, median and commonest value of columns, for each segment.

Each block counts its own values. The counts go to shards by ranges of value, so no shard holds a
whole segment, and a median is found by its rank in the one range that holds it.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import polars as pl

from orework.engine import Blocks, Threads
from orework.engine.ranges import Ranges
from orework.kernels.arrays import Array, Ints, offsets_of
from orework.tables import steps
from orework.tables.steps import Tables

# For each column, a table of `segment`, `value` and the `rows` that have both, in order.
ValueCounts: TypeAlias = Mapping[str, pl.DataFrame]

_CELLS_FOR_THREADS = 1 << 18


def aggregate(
    tables: Tables, segment: str, names: Sequence[str], shards: int, threads: Threads
) -> ValueCounts:
    """For each of these columns, a table of `segment` and its figures."""
    counted = tables.map(lambda table: _value_counts(table, segment, names, threads))
    ranges = _by_range(counted, shards).persist().enumerate()

    def summed_up(pair: tuple[int, ValueCounts]) -> ValueCounts:
        return {name: _summed_up(pair[1][name], pair[0]) for name in names}

    parts = ranges.map(summed_up).reduce(_merged)

    def middles(pair: tuple[int, ValueCounts]) -> ValueCounts:
        return {name: _middles(pair[1][name], parts[name], pair[0]) for name in names}

    medians = ranges.map(middles).reduce(_merged)
    return {name: _figures(parts[name], medians[name]) for name in names}


def _value_counts(
    table: pl.DataFrame, segment: str, names: Sequence[str], threads: Threads
) -> ValueCounts:
    table = table.drop_nulls(segment) if table[segment].has_nulls() else table
    segments = table[segment].to_numpy()
    order = segments.astype(np.min_scalar_type(segments.max(initial=0))).argsort(kind="stable")
    bounds = offsets_of(np.bincount(segments))

    def count_values(cells: pl.Series) -> pl.DataFrame:
        if cells.dtype != pl.String:
            return _count_by_sorting(cells, order, bounds)
        pairs = pl.DataFrame({"segment": segments, "value": cells}).drop_nulls()
        counted = pairs.group_by("segment", "value").agg(rows=pl.len().cast(pl.Int64))
        return counted.sort("segment", "value")

    pool = threads if len(table) * len(names) > _CELLS_FOR_THREADS else Threads(1)
    return dict(zip(names, pool.map(count_values, [table[name] for name in names]), strict=True))


def _count_by_sorting(cells: pl.Series, order: Ints, bounds: Ints) -> pl.DataFrame:
    """Segment s has the rows `order[bounds[s] : bounds[s + 1]]`."""
    physical = cells.to_physical()
    if cells.has_nulls():
        is_filled = cells.is_not_null().to_numpy()[order]
        order, bounds = order[is_filled], offsets_of(is_filled)[bounds]
        physical = physical.fill_null(strategy="zero")
    values = physical.to_numpy().take(order)
    if values.itemsize < 4:  # NumPy sorts narrower types without vectors.
        values = values.astype(np.int32)
    for start, stop in pairwise(bounds.tolist()):
        values[start:stop].sort()
    is_first = np.ones(len(values) + 1, np.bool_)
    is_first[1:-1], is_first[bounds] = values[1:] != values[:-1], True
    edges = np.flatnonzero(is_first)
    distinct = pl.Series(values[edges[:-1]])
    if isinstance(cells.dtype, pl.Enum):
        distinct = cells.dtype.categories.gather(distinct)
    segments = np.arange(len(bounds) - 1).repeat(np.diff(edges.searchsorted(bounds)))
    return pl.DataFrame(
        {"segment": segments, "value": distinct.cast(cells.dtype), "rows": np.diff(edges)}
    )


def _merged(parts: Sequence[ValueCounts]) -> ValueCounts:
    return {name: steps.concat([part[name] for part in parts]) for name in parts[0]}


def _by_range(counted: Blocks[ValueCounts], shards: int) -> Blocks[ValueCounts]:
    """Each value in one shard, and after all smaller ones."""
    ranges: dict[str, Ranges] = {}
    if shards > 1:
        counted = counted.persist()
        for name, sample in counted.map(_sample).reduce(_merged).items():
            if len(sample):
                ranges[name] = Ranges.of(sample["value"].to_physical(), shards)

    def cut(name: str, pairs: pl.DataFrame) -> list[pl.DataFrame]:
        if name not in ranges:
            return [pairs] + [pairs.clear()] * (shards - 1)
        return steps.split(pairs, ranges[name].owners(pairs["value"].to_physical()), shards)

    def split(block: ValueCounts) -> list[ValueCounts]:
        cuts = {name: cut(name, pairs) for name, pairs in block.items()}
        return [{name: cuts[name][shard] for name in cuts} for shard in range(shards)]

    def add_up(pieces: list[ValueCounts]) -> ValueCounts:
        if len(pieces) == 1:
            return pieces[0]
        keys = ["segment", "value"]
        return {
            name: pairs.group_by(keys).sum().sort(keys) for name, pairs in _merged(pieces).items()
        }

    return counted.shuffle(shards, split).map(add_up)


def _sample(counted: ValueCounts) -> ValueCounts:
    return {name: steps.sample(pairs) for name, pairs in counted.items()}


def _summed_up(pairs: pl.DataFrame, shard: int) -> pl.DataFrame:
    segments, rows = _arrays(pairs, "segment", "rows")
    firsts, commonest = _firsts_and_commonest(segments, rows)
    values = pairs["value"].to_physical().to_numpy() if _has_mean(pairs) else 0
    return pl.DataFrame(
        {
            "segment": segments[firsts],
            "shard": np.full(len(firsts), shard),
            "count": np.add.reduceat(rows, firsts),
            "total": np.add.reduceat(rows.astype(np.float64) * values, firsts),
            "value": pairs["value"].gather(commonest),
            "rows": rows[commonest],
        }
    )


def _firsts_and_commonest(segments: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Where each of the ordered segments starts, and its first place with the most rows."""
    firsts = np.flatnonzero(np.diff(segments, prepend=-1))
    most = np.maximum.reduceat(rows, firsts).repeat(np.diff(firsts, append=len(rows)))
    peaks = np.flatnonzero(rows == most)
    return firsts, peaks[peaks.searchsorted(firsts)]


def _middles(pairs: pl.DataFrame, parts: pl.DataFrame, shard: int) -> pl.DataFrame:
    """The lower and the upper middle value of each segment, if they lie in this shard."""
    if not _has_mean(pairs):
        return pairs.clear()
    segments, shards, counts = _arrays(parts, "segment", "shard", "count")
    count, before, own = (
        np.bincount(segments, counts * is_counted).astype(np.int64)
        for is_counted in (True, shards < shard, shards == shard)
    )
    ranks = np.array([(count - 1) // 2, count // 2]) - before
    wanted = (offsets_of(own)[:-1] + ranks)[(ranks >= 0) & (ranks < own)]
    return pairs[pairs["rows"].to_numpy().cumsum().searchsorted(wanted, "right")]


def _figures(parts: pl.DataFrame, middles: pl.DataFrame) -> pl.DataFrame:
    # Values rise with the shards, so the first of a segment's commonest is the least.
    order = np.lexsort(_arrays(parts, "shard", "segment"))
    segments, counts, totals, rows = (
        each[order] for each in _arrays(parts, "segment", "count", "total", "rows")
    )
    firsts, commonest = _firsts_and_commonest(segments, rows)
    count, values = np.add.reduceat(counts, firsts), parts["value"].gather(order[commonest])
    figures: dict[str, Array | pl.Series] = {"segment": segments[firsts], "count": count}
    if _has_mean(parts):
        figures |= _averages(np.add.reduceat(totals, firsts) / count, middles)
    figures["commonest"] = values if _has_mean(parts) else values.cast(pl.String)
    figures |= {"commonest_count": rows[commonest], "commonest_share": rows[commonest] / count}
    return pl.DataFrame(figures)


def _averages(means: Array, middles: pl.DataFrame) -> dict[str, Array | pl.Series]:
    """The mean and the median, from each segment's two middle values."""
    values = middles["value"]
    pairs = values.to_physical().to_numpy()[middles["segment"].to_numpy().argsort()].reshape(-1, 2)
    if values.dtype != pl.Datetime:
        return {"mean": means, "median": pairs.mean(axis=1, dtype=np.float64)}
    ticks = {"mean": means.round().astype(np.int64), "median": pairs.sum(axis=1) // 2}
    return {name: pl.Series(each).cast(values.dtype) for name, each in ticks.items()}


def _arrays(table: pl.DataFrame, *names: str) -> list[Array]:
    return [table[name].to_numpy() for name in names]


def _has_mean(pairs: pl.DataFrame) -> bool:
    return not isinstance(pairs["value"].dtype, pl.String | pl.Enum)
