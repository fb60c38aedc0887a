"""Range partitioning of the edges, by the user's own ids.

No stage is spent on numbering the vertices: each shard encodes the ids that it gets, and learns its
place in the whole along with the sizes of its ghosts.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orework.communities.dataset.edges import Edges
from orework.communities.params import WorkSizes
from orework.engine import Threads, ranges
from orework.engine.ranges import Ranges
from orework.kernels.arrays import Codes, Flags
from orework.tables import steps
from orework.tables.ids import (
    Encoded,
    Vocabulary,
    all_whole,
    encode_ids,
    look_up,
    without_dictionary,
)


class Piece(NamedTuple):
    """The edges that a block sends to a `shard`, and the `loops` of supernodes that it drops."""

    shard: int
    edges: pl.DataFrame
    loops: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        narrow = pl.DataFrame(
            [ids.shrink_dtype() if ids.dtype.is_integer() else ids for ids in self.edges]
        )
        return _widen, (self.shard, narrow, self.loops, self.edges.schema)


def _widen(shard: int, edges: pl.DataFrame, loops: int, schema: pl.Schema) -> Piece:
    return Piece(shard, edges.cast(schema), loops)


class Partitioner(NamedTuple):
    """Which shard gets which vertex. It shapes the work, and never the answer.

    Attributes:
        ranges: The ranges of the ids.
        supernodes: The ids of the vertices with too many edges for one shard.
        encoded: The ends of all edges, if they are encoded already. There is then only one shard.
    """

    ranges: Ranges
    supernodes: pl.Series
    encoded: Encoded | None = None

    def split(self, edges: pl.DataFrame) -> list[Piece]:
        """An edge goes to the owners of both ends, but to a supernode's only if both are such."""
        if self.ranges.shards == 1:
            return [Piece(0, edges)]
        edges, loops = self._without_repeats_among_supernodes(_plain(edges))
        first, second = (self.ranges.owners(column) for column in _ends(edges))
        if len(self.supernodes):
            one, other = map(self._are_supernodes, _ends(edges))
            first = np.where(one & ~other, second, first)
            second = np.where(other & ~one, first, second)
        crosses = first != second
        both = pl.concat([edges, edges.filter(crosses)])
        tables = steps.split(both, np.append(first, second[crosses]), self.ranges.shards)
        return [Piece(to, table, loops * (to == 0)) for to, table in enumerate(tables)]

    def encode(self, edges: pl.DataFrame, threads: Threads) -> tuple[Codes, Codes, pl.Series]:
        """The codes of a shard's edges' ends and of all supernodes, and the ids in their order."""
        columns = [*_ends(edges), self.supernodes] if len(self.supernodes) else _ends(edges)
        codes, vocabulary = self.encoded or encode_ids(pl.concat(columns, rechunk=False), threads)
        ids = vocabulary.ids
        if self.ranges.shards > 1 and not self.ranges.as_numbers and all_whole(ids):
            # They order as text after all, because of an id in another shard.
            ids = ids.sort()
            codes = look_up(codes, Vocabulary(ids).encode(vocabulary.ids), threads)
        ends, supernodes = np.split(codes, [2 * len(edges)])
        return ends.reshape(2, -1), np.sort(supernodes), ids

    def _without_repeats_among_supernodes(self, edges: pl.DataFrame) -> tuple[pl.DataFrame, int]:
        """An edge that is often repeated makes supernodes of its ends, and so is thinned here."""
        if not len(self.supernodes):
            return edges, 0
        is_among = np.logical_and(*map(self._are_supernodes, _ends(edges)))
        among = edges.filter(is_among)
        proper = among.filter(pl.col("source") != pl.col("target"))
        return pl.concat([edges.filter(~is_among), proper.group_by("source", "target").sum()]), len(
            among
        ) - len(proper)

    def _are_supernodes(self, ids: pl.Series) -> Flags:
        return ids.is_in(self.supernodes.implode()).to_numpy()


def partitioner_for(
    edges: Edges, shards: int, sizes: WorkSizes, *, with_supernodes: bool
) -> Partitioner:
    """Ranges with about equal numbers of arcs, judged by a sample of the edges."""
    if shards == 1:
        return Partitioner(Ranges(pl.Series()), pl.Series(), edges.encoded)
    share = ranges.sample_share(shards, edges.rows)

    def sample(table: pl.DataFrame) -> tuple[bool, pl.DataFrame]:
        table = _plain(table["source", "target"])
        return all(map(all_whole, table)), ranges.sample(table, share)

    are_whole, samples = zip(*edges.tables.map(sample).collect(), strict=True)
    ends = pl.concat(steps.concat(samples).get_columns()).alias("id")
    least = max(sizes.supernode_share / shards, sizes.supernode_arcs / (2 * edges.rows)) * len(ends)
    supernodes = ends.value_counts().filter(pl.col("count") >= least, with_supernodes)["id"]
    others = ends.filter(~ends.is_in(supernodes.implode()))
    keys = others if len(others) else ends
    return Partitioner(Ranges.of(keys, shards, as_numbers=all(are_whole)), supernodes)


def _ends(edges: pl.DataFrame) -> list[pl.Series]:
    return [edges["source"], edges["target"]]


def _plain(edges: pl.DataFrame) -> pl.DataFrame:
    """Categories as text: their order, and their dictionary, are not those of the ids."""
    return pl.DataFrame(list(map(without_dictionary, edges)))
