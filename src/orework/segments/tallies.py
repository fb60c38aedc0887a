"""The exact count, mean, median and commonest value of columns, for each segment.

Each block counts its own values. The counts go to shards by ranges of value, so no shard holds a
whole segment, and a median is found by its rank in the one range that holds it.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from orework.engine import Blocks
from orework.tables import steps
from orework.tables.steps import Tables

# For each column, a table of `segment`, `value` and the `rows` that have both, in order.
Tallies: TypeAlias = Mapping[str, pl.DataFrame]

_value, _rows = pl.col("value"), pl.col("rows")


def figures_of(tables: Tables, segment: str, names: Sequence[str], shards: int) -> Tallies:
    """For each of these columns, a table of `segment` and its figures."""
    tallies = tables.map(lambda table: _tallies(table, segment, names))
    ranges = _by_range(tallies, shards).persist().enumerate()

    def summed_up(pair: tuple[int, Tallies]) -> Tallies:
        return {name: _summed_up(pair[1][name], pair[0]) for name in names}

    parts = ranges.map(summed_up).reduce(_merged)

    def middles(pair: tuple[int, Tallies]) -> Tallies:
        return {name: _middles(pair[1][name], parts[name], pair[0]) for name in names}

    medians = ranges.map(middles).reduce(_merged)
    return {name: _figures(parts[name], medians[name]) for name in names}


def _tallies(table: pl.DataFrame, segment: str, names: Sequence[str]) -> Tallies:
    ordered = table.drop_nulls(segment).group_by(segment=segment).agg(pl.col(names).sort())
    ordered = ordered.sort("segment")
    return {name: _runs(ordered.select("segment", value=name).explode("value")) for name in names}


def _runs(cells: pl.DataFrame) -> pl.DataFrame:
    cells, segment = cells.drop_nulls(), pl.col("segment")
    is_first = _value.ne_missing(_value.shift()) | segment.ne_missing(segment.shift())
    firsts = cells.select(is_first.arg_true()).to_series()
    lengths = np.diff(firsts.to_numpy().astype(np.int64), append=len(cells))
    return cells[firsts].with_columns(rows=lengths)


def _merged(parts: Sequence[Tallies]) -> Tallies:
    return {name: steps.concat([part[name] for part in parts]) for name in parts[0]}


def _by_range(tallies: Blocks[Tallies], shards: int) -> Blocks[Tallies]:
    """Each value in one shard, and after all smaller ones."""
    fences: dict[str, pl.Series] = {}
    if shards > 1:
        tallies = tallies.persist()
        for name, sample in tallies.map(_sample).reduce(_merged).items():
            values = sample["value"].to_physical().sort()
            fences[name] = values.gather_every(len(values) // shards + 1)[1:]

    def cut(name: str, tally: pl.DataFrame) -> list[pl.DataFrame]:
        if name not in fences:
            return [tally]
        ranges = fences[name].search_sorted(tally["value"].to_physical())
        return steps.split(tally, ranges.to_numpy(), shards)

    def split(block: Tallies) -> list[Tallies]:
        cuts = {name: cut(name, tally) for name, tally in block.items()}
        return [{name: cuts[name][shard] for name in cuts} for shard in range(shards)]

    def add_up(pieces: list[Tallies]) -> Tallies:
        if len(pieces) == 1:
            return pieces[0]
        keys = ["segment", "value"]
        return {
            name: tally.group_by(keys).sum().sort(keys) for name, tally in _merged(pieces).items()
        }

    return tallies.regroup(shards, split).map(add_up)


def _sample(tallies: Tallies) -> Tallies:
    return {name: steps.sample(tally) for name, tally in tallies.items()}


def _summed_up(tally: pl.DataFrame, shard: int) -> pl.DataFrame:
    total = _value.to_physical().cast(pl.Float64).dot(_rows) if _has_mean(tally) else pl.lit(0.0)
    return tally.group_by("segment").agg(
        shard=shard,
        count=_rows.sum(),
        total=total,
        value=_value.filter(_rows == _rows.max()).min(),
        rows=_rows.max(),
    )


def _middles(tally: pl.DataFrame, parts: pl.DataFrame, shard: int) -> pl.DataFrame:
    """The lower and the upper middle value of each segment, if they lie in this shard."""
    if not _has_mean(tally):
        return tally.clear()["segment", "value"]
    count, own = pl.col("count"), pl.col("own")
    before = count.filter(pl.col("shard") < shard).sum()
    shares = parts.group_by("segment").agg(
        rank=pl.concat_list((count.sum() - 1) // 2 - before, count.sum() // 2 - before),
        own=count.filter(pl.col("shard") == shard).sum(),
    )
    wanted = shares.explode("rank").filter(pl.col("rank").is_between(0, own, "left"))
    ends, firsts = (
        tally["rows"].cum_sum(),
        tally["segment"].search_sorted(wanted["segment"], "left"),
    )
    ranks = ends.gather(firsts) - tally["rows"].gather(firsts) + wanted["rank"]
    return tally["segment", "value"][ends.search_sorted(ranks, "right")]


def _figures(parts: pl.DataFrame, middles: pl.DataFrame) -> pl.DataFrame:
    count, dtype = pl.col("count").sum(), parts.schema["value"]
    commonest = _value.filter(_rows == _rows.max()).min()
    figures = parts.group_by("segment").agg(
        count=count,
        mean=pl.col("total").sum() / count,
        commonest=commonest if _has_mean(parts) else commonest.cast(pl.String),
        commonest_count=_rows.max(),
        commonest_share=_rows.max() / count,
    )
    if not _has_mean(parts):
        return figures.drop("mean")
    is_time = dtype == pl.Datetime
    medians = middles.group_by("segment").agg(
        median=(_value if is_time else _value.cast(pl.Float64)).mean()
    )
    mean = pl.col("mean").round().cast(pl.Int64).cast(dtype) if is_time else pl.col("mean")
    return figures.join(medians, "segment").select(
        "segment", "count", mean, "median", pl.col("^commonest.*$")
    )


def _has_mean(tally: pl.DataFrame) -> bool:
    return tally.schema["value"] not in (pl.String, pl.Enum)
