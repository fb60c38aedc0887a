"""The similarity of every edge, as the number of vertices that its ends' neighbourhoods share.

An edge between shards is counted where its heavier end is, so only the shorter list travels. All
those lists can be many times a shard's own size, so they are lent in as many *waves* as it takes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from orework import memory
from orework.communities.kernels import places, similarity
from orework.communities.kernels.graph import Graph
from orework.communities.kernels.similarity import LOOK_AHEAD, Scratch
from orework.communities.packing import Packed
from orework.communities.shards import Shard, Shards
from orework.engine import Threads
from orework.kernels.arrays import Codes, Ints, offsets_of, writable
from orework.progress import stop_if_cancelled
from orework.tables import lists

# In one wave a shard lends, and borrows, up to this many times the arcs of an average shard.
_WAVE_SHARDS = 8
_LEAST_WAVE_ARCS = 4_000_000
_WAVES_PER_PLAN = 8
_EFFORT = 1 << 24
# The weight of a vertex whose list is not at hand. No other vertex finds it lighter.
_ABSENT = 2**31 - 1


class Loans(NamedTuple):
    """What a shard has to lend.

    Attributes:
        vertices: For each shard, the vertices here that have a heavier neighbour there.
        loads: What this shard adds to the arcs that each shard holds, lends and borrows.
    """

    vertices: list[Codes]
    loads: Ints

    def __reduce__(self) -> tuple[Any, ...]:
        return Loans, ([Packed(each, rises=True) for each in self.vertices], self.loads)

    @staticmethod
    def waves(loads: Ints) -> int:
        """The number of waves for the sum of all shards' loads."""
        room = max(_WAVE_SHARDS * loads[0].mean(), _LEAST_WAVE_ARCS, 1)
        return max(int(np.ceil(loads[1:].max() / room)), 1)


class _Lists(NamedTuple):
    """The codes of some vertices, the lengths of their lists, and the codes in those."""

    vertices: Codes
    lengths: Codes
    neighbors: Codes

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lists, (Packed(self.vertices, rises=True), *map(Packed, self[1:]))


class _Counts(NamedTuple):
    """What is to be added to some spots in lists that were lent."""

    spots: Codes
    counts: Codes

    def __reduce__(self) -> tuple[Any, ...]:
        return _Counts, (Packed(self.spots, rises=True), Packed(self.counts))


class _Counting(NamedTuple):
    """A shard's loans, its arcs' counts so far, and the counts that it owes to each shard."""

    loans: list[Codes]
    shared: Codes
    owed: list[_Counts]

    def __reduce__(self) -> tuple[Any, ...]:
        loans = [Packed(loan, rises=True) for loan in self.loans]
        return _Counting, (loans, Packed(self.shared), self.owed)


_Letter = tuple[_Lists, _Counts]
_NOTHING = np.empty(0, np.uint32)


def loans_of(shard: Shard) -> Loans:
    """The lists that other shards need. Giants count as the lightest, and are lent to all."""
    loads = np.zeros((3, shard.count), np.int64)
    if shard.count == 1:
        return Loans([], loads)
    weights = _weights(shard).astype(np.int64) << 32 | np.arange(len(shard.codes))
    starts, ends = shard.starts(), shard.graph.neighbors
    arcs = np.flatnonzero((weights[starts] < weights[ends]) & ~shard.owns(ends))
    shards = np.arange(shard.count) << 32
    to_all = np.add.outer(np.delete(shards, shard.number), shard.giants[shard.owns(shard.giants)])
    keys = np.sort(np.append(shards.repeat(np.diff(shard.cuts))[ends[arcs]] | starts[arcs], to_all))
    keys = keys[np.diff(keys, prepend=-1) != 0]
    vertices = np.split(keys.astype(np.uint32), np.searchsorted(keys, shards[1:]))
    degrees = np.diff(shard.graph.offsets)
    loads[2] = [degrees[each].sum() for each in vertices]
    loads[:2, shard.number] = len(ends), loads[2].sum()
    return Loans(vertices, loads)


def with_similarities(shards: Shards[Loans]) -> Shards[None]:
    """Fill in `graph.shared`."""
    threads, waves = shards.engine.threads, shards.waves
    if shards.count == 1:
        return shards.replace(partial(_count_alone, threads=threads))
    counting = shards.map(_start)
    # Each wave's letters carry the counts of the wave before, so a last one has only counts.
    for wave in range(waves + 1):
        letters = counting.exchange(partial(_lend, wave=wave, waves=waves))
        counting = letters.map(partial(_borrow, wave=wave, waves=waves, threads=threads))
        if (wave + 1) % _WAVES_PER_PLAN == 0:
            counting = counting.checkpoint()
    return counting.replace(lambda shard, state: _with_counts(shard, state.shared))


def _count_alone(shard: Shard, _: Loans, threads: Threads) -> tuple[Shard, None]:
    graph = shard.graph._replace(shared=memory.empty(len(shard.graph.neighbors), np.uint32))
    _count(shard, graph, graph.sizes, threads)
    return _with_counts(shard, graph.shared)


def _with_counts(shard: Shard, shared: Codes) -> tuple[Shard, None]:
    return replace(shard, graph=shard.graph._replace(shared=shared)), None


def _count(shard: Shard, graph: Graph, rivals: Codes, threads: Threads) -> None:
    """Count the edges whose heavier end is the shard's own."""

    def count(task: tuple[int, int], scratch: Scratch) -> None:
        arcs = similarity.list_lighter(graph, rivals, *task, scratch)
        vertex, done = task[0], 0
        while done < arcs:
            stop_if_cancelled()
            vertex, done = similarity.count_shared(graph, vertex, done, arcs, _EFFORT, scratch)

    def new_worker() -> Callable[[tuple[int, int]], None]:
        room = (memory.empty(shard.task_arcs + LOOK_AHEAD, np.int64) for _ in range(3))
        return partial(count, scratch=Scratch(np.zeros(len(shard.codes) + 1, np.uint8), *room))

    threads.map_with(new_worker, shard.tasks)
    if len(shard.giants):
        spokes = np.full(len(shard.codes) + 1, -1)
        for task in shard.tasks:
            similarity.count_for_giants(graph, rivals, *task, spokes)


def _weights(shard: Shard) -> Codes:
    weights = shard.graph.sizes.copy()
    weights[shard.giants] = 0
    return weights


def _start(shard: Shard, loans: Loans) -> _Counting:
    return _Counting(loans.vertices, _NOTHING, [_Counts(_NOTHING, _NOTHING)] * shard.count)


def _lend(shard: Shard, state: _Counting, wave: int, waves: int) -> tuple[_Counting, list[_Letter]]:
    if wave == waves:
        lent = [_Lists(_NOTHING, _NOTHING, _NOTHING)] * shard.count
    else:
        degrees = np.diff(shard.graph.offsets).astype(np.uint32)
        rows = lists.from_arrays(shard.graph.offsets, shard.codes[shard.graph.neighbors]).to_arrow()
        lent = [
            _Lists(shard.codes[vertices], degrees[vertices], rows.take(vertices).values.to_numpy())
            for vertices in (loan[wave::waves].copy() for loan in state.loans)
        ]
    return state._replace(owed=[]), list(zip(lent, state.owed, strict=True))


def _borrow(
    shard: Shard, received: tuple[_Counting, list[_Letter]], wave: int, waves: int, threads: Threads
) -> _Counting:
    state, letters = received
    borrowed, returned = zip(*letters, strict=True)
    shared = state.shared.copy() if wave else np.zeros(len(shard.graph.neighbors), np.uint32)
    if wave:
        for loan, (spots, counts) in zip(state.loans, returned, strict=True):
            shared[_arcs_at(shard, loan[wave - 1 :: waves], spots)] += counts
    if wave == waves:
        return _Counting([], shared, [])
    graph, rivals = _with_borrowed_lists(shard, list(borrowed))
    if wave:  # The edges within the shard belong to the first wave.
        rivals[shard.own] = _ABSENT
    _count(shard, graph, rivals, threads)
    parts = np.split(graph.shared, graph.offsets[shard.cuts[1:-1]])
    shared += parts[shard.number]
    parts[shard.number] = _NOTHING
    return _Counting(state.loans, shared, list(map(_not_zero, parts)))


def _with_borrowed_lists(shard: Shard, borrowed: list[_Lists]) -> tuple[Graph, Codes]:
    """The graph in which some ghosts have arcs too, and what each vertex weighs as a rival."""
    lengths, weights = np.diff(shard.graph.offsets), _weights(shard)
    rivals = np.full_like(weights, _ABSENT)
    ghosts = np.searchsorted(shard.codes, np.concatenate([each.vertices for each in borrowed]))
    lengths[ghosts] = np.concatenate([each.lengths for each in borrowed])
    rivals[ghosts], rivals[shard.own] = weights[ghosts], weights[shard.own]
    offsets = offsets_of(lengths)
    neighbors = np.empty(offsets[-1], np.uint32)
    parts = np.split(neighbors, offsets[shard.cuts[1:-1]])
    parts[shard.number][:] = shard.graph.neighbors
    index = np.zeros((shard.fences[-1] >> 5) + 1, np.int64)
    places.index_codes(shard.codes, index)
    for each, part in zip(borrowed, parts, strict=True):
        # A vertex that is unknown here is no neighbour of an own one, and becomes the spare mark.
        places.find_places(writable(each.neighbors), index, len(shard.codes), part)
    return Graph(offsets, neighbors, weights, np.zeros(len(neighbors), np.uint32)), rivals


def _not_zero(counts: Codes) -> _Counts:
    spots = np.flatnonzero(counts != 0)
    return _Counts(spots.astype(np.uint32), counts[spots])


def _arcs_at(shard: Shard, vertices: Codes, spots: Codes) -> Ints:
    """The arcs at these spots of the lists of these vertices, laid end to end."""
    firsts = shard.graph.offsets[vertices]
    offsets = offsets_of(shard.graph.offsets[1:][vertices] - firsts)
    counts = np.diff(np.searchsorted(spots, offsets.astype(np.uint32)))
    return (firsts - offsets[:-1]).repeat(counts) + spots
