"""The similarity of every edge, as the number of vertices that its ends' neighbourhoods share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.communities.kernels import similarity
from orework.communities.kernels.graph import Graph
from orework.communities.kernels.similarity import LOOK_AHEAD, STEPS, Ladder, Scratch
from orework.communities.shards import Shard, Shards, by_shard
from orework.engine import Threads
from orework.kernels.arrays import Codes, Ints, offsets_of
from orework.tables.ids import Vocabulary

# A squared similarity is a fraction whose denominator is a product of two sizes.
_MAX_DENOMINATOR = 2**62


class _Sizes(NamedTuple):
    sizes: Codes


class _Lists(NamedTuple):
    """The codes of the neighbours of a shard's ghosts, for those ghosts that need them."""

    lengths: Ints
    codes: Codes


def with_similarities(shards: Shards[None]) -> Shards[None]:
    """Fill in `graph.shared`.

    An edge between shards is counted where its heavier end is, so only the shorter list travels.
    """
    threads = shards.engine.threads
    if shards.count == 1:
        return shards.replace(lambda shard, _: _with_counts(shard, _count(shard, threads)))
    sized = shards.map(lambda shard, _: _Sizes(shard.graph.sizes)).share("sizes").replace(_lend)
    borrowed = sized.exchange(lambda shard, loans: [_lists(shard, *loan) for loan in loans])
    counted = borrowed.map(partial(_count_with_ghosts, threads=threads))
    return counted.exchange(lambda _, state: state[1]).replace(_add_returns)


@lru_cache(maxsize=8)
def ladder_of(epsilons: Sequence[Fraction]) -> Ladder:
    """What the kernel needs to compare similarities with these rising values, exactly."""
    bars = [*(_just_below(epsilon**2) for epsilon in epsilons), Fraction(1)]
    # A step to spare covers the rounding of the kernel's division.
    passed = [int(epsilon**2 * STEPS) + 2 for epsilon in epsilons]
    floors = np.searchsorted(passed, np.arange(STEPS + 1), side="right").astype(np.uint8)
    numerators, denominators = np.array([bar.as_integer_ratio() for bar in bars]).T.copy()
    return Ladder(numerators, denominators, floors)


def _just_below(value: Fraction) -> Fraction:
    """The greatest fraction below `value` whose denominator is at most `_MAX_DENOMINATOR`."""
    nearest = value.limit_denominator(_MAX_DENOMINATOR)
    if nearest < value:
        return nearest
    # Its left neighbour a/b in the Farey sequence has the greatest b with p * b - q * a = 1.
    p, q = nearest.as_integer_ratio()
    b = _MAX_DENOMINATOR - (_MAX_DENOMINATOR - pow(p, -1, q)) % q
    return Fraction((p * b - 1) // q, b)


def _count(shard: Shard, threads: Threads, graph: Graph | None = None) -> Codes:
    """The counts of the edges whose heavier end is the shard's own. Others are left as zero."""
    if graph is None:
        graph = shard.graph._replace(shared=memory.empty(len(shard.graph.neighbors), np.uint32))

    def new_worker() -> Callable[[tuple[int, int]], None]:
        lists = (memory.empty(shard.task_arcs + LOOK_AHEAD, np.int64) for _ in range(3))
        scratch = Scratch(np.zeros(len(shard.codes) + 1, np.uint8), *lists)
        return lambda task: similarity.count_shared(graph, *task, scratch)

    threads.map_with(new_worker, shard.tasks)
    return graph.shared


def _with_counts(shard: Shard, shared: Codes) -> tuple[Shard, None]:
    return replace(shard, graph=shard.graph._replace(shared=shared)), None


def _lend(shard: Shard, known: _Sizes) -> tuple[Shard, list[tuple[int, Codes]]]:
    """For each shard, the vertices here that have a heavier neighbour there."""
    shard = replace(shard, graph=shard.graph._replace(sizes=known.sizes))
    weights = known.sizes.astype(np.int64) << 32 | np.arange(len(known.sizes))
    starts, ends = shard.starts(), shard.graph.neighbors
    lighter = pl.DataFrame({"vertex": starts, "shard": shard.owners(ends)}).filter(
        weights[starts] < weights[ends], pl.col("shard") != shard.number
    )
    tables = by_shard(lighter.unique().sort("vertex"), len(shard.cuts) - 1)
    return shard, list(enumerate(table["vertex"].to_numpy() for table in tables))


def _lists(shard: Shard, to: int, vertices: Codes) -> _Lists:
    lengths = np.zeros(len(shard.exports[to]), np.int64)
    lengths[np.searchsorted(shard.exports[to], vertices)] = shard.graph.sizes[vertices] - 1
    return _Lists(lengths, shard.codes[shard.graph.neighbors[shard.arcs_of(vertices)[1]]])


# The loans, and for each shard the places in its lists that have a count, with those counts.
_Counted = tuple[tuple[list[tuple[int, Codes]], Codes], list[tuple[Ints, Codes]]]


def _count_with_ghosts(
    shard: Shard, received: tuple[list[tuple[int, Codes]], list[_Lists]], threads: Threads
) -> _Counted:
    loans, borrowed = received
    lengths, lists = map(list, zip(*borrowed, strict=True))
    bounds = offsets_of(np.array([len(codes) for codes in lists]))
    # A vertex that is unknown here is no neighbour of an own one, and becomes the spare mark.
    known = Vocabulary(pl.Series(shard.codes)).encode(pl.Series(np.concatenate(lists)))
    lists = np.split(np.minimum(known, np.uint32(len(shard.codes))), bounds[1:-1])
    lengths[shard.number] = np.diff(shard.graph.offsets)[shard.own]
    lists[shard.number] = shard.graph.neighbors
    neighbors = np.concatenate(lists)
    graph = Graph(
        offsets_of(np.concatenate(lengths)), neighbors, shard.graph.sizes, np.zeros_like(neighbors)
    )
    cuts = np.cumsum([len(each) for each in lists])[:-1]
    counts = np.split(_count(shard, threads, graph), cuts)
    own, counts[shard.number] = counts[shard.number].copy(), np.zeros(0, np.uint32)
    return (loans, own), [(np.flatnonzero(each), each[each > 0]) for each in counts]


def _add_returns(
    shard: Shard, received: tuple[_Counted, list[tuple[Ints, Codes]]]
) -> tuple[Shard, None]:
    ((loans, own), _), returns = received
    shared = own.copy()
    for (_, vertices), (places, counts) in zip(loans, returns, strict=True):
        shared[shard.arcs_of(vertices)[1][places]] = counts
    return _with_counts(shard, shared)
