"""Divides the edges between shards, by ranges of the user's own ids.

No round is spent on numbering the vertices: each shard codes the ids that it gets, and learns its
place in the whole along with the sizes of its ghosts.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.communities.reading import Edges
from orework.engine import Threads
from orework.kernels.arrays import Array, Codes, Flags
from orework.tables import steps
from orework.tables.ids import Vocabulary, all_whole, encode_ids, look_up

_SAMPLES_PER_SHARD = 250
# A giant has at least this share of a shard's arcs, and enough for its extra rounds to pay.
_GIANT_SHARE = 0.25
_GIANT_ARCS = 50_000


class Piece(NamedTuple):
    """The edges that a block sends to a `shard`, and how many `loops` of giants it kept back."""

    shard: int
    edges: pl.DataFrame
    loops: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        narrow = pl.DataFrame(
            [ids.shrink_dtype() if ids.dtype.is_integer() else ids for ids in self.edges]
        )
        return _widen, (self.shard, narrow, self.loops, self.edges.dtypes[0])


def _widen(shard: int, edges: pl.DataFrame, loops: int, dtype: pl.DataType) -> Piece:
    return Piece(shard, edges.cast(dtype), loops)


class Division(NamedTuple):
    """Which shard gets which vertex. It shapes the work, and never the answer.

    Attributes:
        fences: For each shard but the first, the key at which its range begins.
        as_numbers: Whether all ids are text that spells whole numbers, and so orders like them.
        giants: The ids of the vertices with too many edges for one shard.
    """

    fences: pl.Series
    as_numbers: bool
    giants: pl.Series

    @property
    def shards(self) -> int:
        return len(self.fences) + 1

    def owners(self, ids: pl.Series) -> Array:
        """The shard that owns each of these vertices."""
        return self.fences.search_sorted(_keys(ids, self.as_numbers), side="right").to_numpy()

    def split(self, edges: pl.DataFrame) -> list[Piece]:
        """An edge goes to the owners of both its ends, but to a giant's only from another giant."""
        if self.shards == 1:
            return [Piece(0, edges)]
        edges, loops = self._without_repeats_among_giants(_plain(edges))
        first, second = (self.owners(column) for column in edges)
        if len(self.giants):
            one, other = map(self._are_giants, edges)
            first = np.where(one & ~other, second, first)
            second = np.where(other & ~one, first, second)
        crosses = first != second
        both = pl.concat([edges, edges.filter(crosses)])
        tables = steps.split(both, np.append(first, second[crosses]), self.shards)
        return [Piece(to, table, loops * (to == 0)) for to, table in enumerate(tables)]

    def code(self, edges: pl.DataFrame, threads: Threads) -> tuple[Codes, Codes, pl.Series]:
        """The codes of a shard's edges' ends and of all giants, and the ids in their order."""
        columns = [*edges, self.giants] if len(self.giants) else edges.get_columns()
        codes, vocabulary = encode_ids(pl.concat(columns, rechunk=False), threads)
        ids = vocabulary.ids
        if self.shards > 1 and not self.as_numbers and all_whole(ids):
            # They order as text after all, because of an id in another shard.
            ids = ids.sort()
            codes = look_up(codes, Vocabulary(ids).encode(vocabulary.ids), threads)
        ends, giants = np.split(codes, [2 * len(edges)])
        return ends.reshape(2, -1), np.sort(giants), ids

    def _without_repeats_among_giants(self, edges: pl.DataFrame) -> tuple[pl.DataFrame, int]:
        """An edge that is repeated very often makes giants of its ends, and so is thinned here."""
        if not len(self.giants):
            return edges, 0
        is_among = np.logical_and(*map(self._are_giants, edges))
        among = edges.filter(is_among)
        proper = among.filter(pl.col("source") != pl.col("target"))
        return pl.concat([edges.filter(~is_among), proper.unique()]), len(among) - len(proper)

    def _are_giants(self, ids: pl.Series) -> Flags:
        return ids.is_in(self.giants.implode()).to_numpy()


def divide(edges: Edges, shards: int, *, with_giants: bool) -> Division:
    """Ranges with about equal numbers of arcs, judged by a sample of the edges."""
    if shards == 1:
        return Division(pl.Series(), False, pl.Series())
    share = min(shards * _SAMPLES_PER_SHARD / edges.rows, 1)

    def survey(table: pl.DataFrame) -> tuple[bool, pl.DataFrame]:
        table = _plain(table)
        return all(map(all_whole, table)), table.sample(int(np.ceil(share * len(table))), seed=0)

    are_whole, samples = zip(*edges.tables.map(survey).collect(), strict=True)
    sample = steps.concat(samples)
    ends = pl.concat(sample.get_columns()).alias("id")
    least = max(_GIANT_SHARE * len(ends) / shards, _GIANT_ARCS * len(sample) / edges.rows)
    giants = ends.value_counts().filter(pl.col("count") >= least, with_giants)["id"]
    others = ends.filter(~ends.is_in(giants.implode()))
    keys = _keys(others if len(others) else ends, all(are_whole)).sort()
    return Division(keys.gather(np.arange(1, shards) * len(keys) // shards), all(are_whole), giants)


def _keys(ids: pl.Series, as_numbers: bool) -> pl.Series:
    return ids.cast(pl.Int128) if as_numbers else ids


def _plain(edges: pl.DataFrame) -> pl.DataFrame:
    """Categories as text: their order, and their dictionary, are not those of the ids."""
    return edges.cast(pl.String) if edges.dtypes[0] in (pl.Enum, pl.Categorical) else edges
