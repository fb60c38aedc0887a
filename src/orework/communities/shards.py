"""A graph in shards, and the messages between them.

Each shard owns a range of the vertices, with all their edges. The other ends of those edges are its
*ghosts*. A step works on each shard's own vertices, and then tells other shards what it found out
about their ghosts. One shard has no ghosts, and sends nothing.

A *giant* has too many edges for one shard. Every shard knows it, and its owner holds only its arcs
to other giants. Its other edges are a single arc each, held by the shard of the other end.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Generic, TypeVar, cast

import numpy as np
import polars as pl

from orework.communities.kernels.graph import NONE, Graph
from orework.communities.packing import Packed
from orework.engine import Blocks, Engine, Threads
from orework.kernels.arrays import Array, Codes, Flags, Floats, Ints, offsets_of, ranges, writable
from orework.tables.ids import encode_ids

State = TypeVar("State")
New = TypeVar("New")
Letter = TypeVar("Letter")

# Small enough for a task's lists to stay in the cache, and for Ctrl-C on a dense graph.
_TASK_ARCS = 1 << 16
_TASK_VERTICES = 1 << 17


@dataclass(frozen=True)
class Shard:
    """Some vertices and their ghosts, numbered together from 0 in the order of their ids.

    Attributes:
        number: The shard's place among all.
        codes: Each vertex's code: its place in the whole graph.
        cuts: Shard s owns the vertices from `cuts[s]` to `cuts[s + 1]`.
        fences: The same as codes.
        ids: The ids of its own vertices.
        graph: The arcs of its own vertices. Ghosts have a size, but no arcs.
        giants: All giants of the graph, in order.
        exports: For each other shard, the vertices here that are ghosts there.
    """

    number: int
    codes: Codes
    cuts: Ints
    fences: Ints
    ids: pl.Series
    graph: Graph
    giants: Codes
    exports: list[Codes]

    def __reduce__(self) -> tuple[Any, ...]:
        offsets, *others = self.graph
        graph = Graph(Packed(offsets, rises=True), *map(Packed, others))  # type: ignore[arg-type]
        codes, *exports = (Packed(each, rises=True) for each in [self.codes, *self.exports])
        fields = self.number, codes, self.cuts, self.fences, self.ids, graph, self.giants, exports
        return Shard, fields

    @property
    def count(self) -> int:
        """The number of all shards."""
        return len(self.cuts) - 1

    @property
    def own(self) -> slice:
        return slice(*self.cuts[self.number : self.number + 2].tolist())

    @cached_property
    def tasks(self) -> list[tuple[int, int]]:
        """Ranges of its own vertices, with about equal numbers of arcs."""
        arcs = np.arange(_TASK_ARCS, len(self.graph.neighbors), _TASK_ARCS)
        cuts = np.searchsorted(self.graph.offsets, arcs).tolist()
        return list(pairwise(sorted({self.own.start, *cuts, self.own.stop})))

    @cached_property
    def task_arcs(self) -> int:
        """The most arcs in one of the tasks."""
        offsets = self.graph.offsets
        return max((int(offsets[last] - offsets[first]) for first, last in self.tasks), default=0)

    def bare(self) -> "Shard":
        """Only its own vertices, without arcs."""
        nothing, cuts = np.empty(0, np.uint32), (self.cuts - self.own.start).clip(0, len(self.ids))
        graph = Graph(np.zeros(1, np.int64), nothing, nothing, nothing)
        codes = self.codes[self.own]
        return Shard(self.number, codes, cuts, self.fences, self.ids, graph, nothing, [])

    def owns(self, vertices: Array) -> Flags:
        is_own: Flags = (vertices >= self.own.start) & (vertices < self.own.stop)
        return is_own

    def is_giant(self) -> Flags:
        """For each vertex, whether it is a giant."""
        flags = np.zeros(self.cuts[-1], np.bool_)
        flags[self.giants] = True
        return flags

    def starts(self) -> Codes:
        """The vertex at which each arc starts."""
        return np.repeat(np.arange(self.cuts[-1], dtype=np.uint32), np.diff(self.graph.offsets))

    def arcs_of(self, vertices: Array) -> tuple[Array, Ints]:
        """The start and the position of each arc of these vertices."""
        firsts = self.graph.offsets[vertices]
        lengths = self.graph.offsets[1:][vertices] - firsts
        return np.repeat(vertices, lengths), ranges(firsts, lengths)

    def spokes(self) -> tuple[Codes, Ints, Ints]:
        """The start, the position and the place in `giants` of the end of each arc to a giant.

        The spokes of all shards together have each edge of each giant once.
        """
        arcs = np.flatnonzero(self.is_giant()[self.graph.neighbors])
        return self.starts()[arcs], arcs, np.searchsorted(self.giants, self.graph.neighbors[arcs])

    def has_no_twin(self, starts: Codes) -> Flags:
        """For each arc, whether it is the only one of its edge."""
        is_giant = self.is_giant()
        return is_giant[self.graph.neighbors] & ~is_giant[starts]

    def similarities(self, starts: Array, arcs: Array) -> Floats:
        """The similarity of some arcs, given with their starts."""
        _, neighbors, sizes, shared = self.graph
        products = sizes[starts].astype(np.float64) * sizes[neighbors[arcs]]
        return shared[arcs] / np.sqrt(products)

    def dense(self, labels: Codes) -> tuple[Codes, Codes]:
        """Ascending codes that include all these labels, and the labels as places among them.

        A label is the code of any vertex in the graph, so it may be too large to index with.
        """
        if self.count == 1:
            return self.codes, labels
        names, places = distinct(labels.ravel())
        return names, np.where(labels == NONE, labels, places.reshape(labels.shape))


@dataclass(frozen=True)
class Shards(Generic[State]):
    """All shards of a graph, each with what is known of it so far.

    Attributes:
        blocks: Each shard and its state.
        count: Their number.
        engine: Where they are. Like this whole object, it must stay out of closures.
        has_giants: Whether the graph has any.
        known: The vertices that the shards know, ghosts too, added up.
        waves: The rounds in which the shards lend each other lists.
    """

    blocks: Blocks[tuple[Shard, State]]
    count: int
    engine: Engine
    has_giants: bool = False
    known: int = 0
    waves: int = 1

    def map(self, function: Callable[[Shard, State], New]) -> "Shards[New]":
        """Give each shard a new state."""
        return self.replace(lambda shard, state: (shard, function(shard, state)))

    def replace(self, function: Callable[[Shard, State], tuple[Shard, New]]) -> "Shards[New]":
        """Change the shards themselves too."""
        return self._with(self.blocks.map(lambda pair: function(*pair)))

    def extract(self, function: Callable[[Shard, State], New]) -> Blocks[New]:
        """A block from each shard."""
        return self.blocks.map(lambda pair: function(*pair))

    def checkpoint(self) -> "Shards[State]":
        """Compute the shards only once. Merely persisted, their plan may double at each reuse."""
        return self._with(self.blocks.checkpoint())

    def add_up(self, function: Callable[[Shard, State], Sequence[int]]) -> list[int]:
        """The sums of some numbers that each shard gives."""
        return self.extract(function).reduce(_add_columns)  # type: ignore[return-value]

    def exchange(
        self, write: Callable[[Shard, State], tuple[New, Sequence[Letter]]]
    ) -> "Shards[tuple[New, list[Letter]]]":
        """Each shard keeps a state and writes to every shard. Letters arrive in order of sender."""

        def post(pair: tuple[Shard, State]) -> list[tuple[Any, Letter]]:
            shard, (kept, letters) = pair[0], write(*pair)
            return [
                ((shard, kept) if to == shard.number else None, letter)
                for to, letter in enumerate(letters)
            ]

        return self._with(self.blocks.shuffle(self.count, post).map(_open))

    def share(self, *fields: str) -> "Shards[State]":
        """Fill in the ghosts' rows of these arrays of the state, which is a named tuple."""
        if self.count == 1:
            return self

        def write(shard: Shard, state: Any) -> tuple[Any, list[tuple[Array, ...]]]:
            columns = [exported(shard, getattr(state, field)) for field in fields]
            return state._replace(**dict.fromkeys(fields)), list(zip(*columns, strict=True))

        def read(_: Shard, received: tuple[Any, list[tuple[Array, ...]]]) -> Any:
            # Vertices are in the order of their owners, and so are the letters.
            state, letters = received
            arrays = map(np.concatenate, zip(*letters, strict=True))
            return state._replace(**dict(zip(fields, arrays, strict=True)))

        return self.exchange(write).map(read)

    def deliver(self, parcels: Blocks[list[Letter]]) -> "Shards[tuple[State, list[Letter]]]":
        """Bring each shard its letters from blocks that are no shards: each has one for each."""
        count = self.count

        def post(block: Any) -> list[tuple[Any, Letter | None]]:
            if isinstance(block, list):
                return [(None, letter) for letter in block]
            return [(block if to == block[0].number else None, None) for to in range(count)]

        everything: Blocks[Any] = self.blocks
        return self._with(everything.chain(parcels).shuffle(count, post).map(_open))

    def _with(self, blocks: Blocks[tuple[Shard, New]]) -> "Shards[New]":
        return replace(cast("Shards[New]", self), blocks=blocks)


def exported(shard: Shard, values: Array) -> list[Array]:
    """For each shard, the rows of `values` for the vertices of this one that it knows."""
    return [
        values[shard.own] if to == shard.number else values.take(vertices, axis=0)
        for to, vertices in enumerate(shard.exports)
    ]


def with_arcs(graph: Graph, starts: Codes, is_kept: Flags) -> Graph:
    """The graph with only some of its arcs, and without their counts."""
    offsets = offsets_of(np.bincount(starts[is_kept], minlength=len(graph.sizes)))
    return Graph(offsets, graph.neighbors[is_kept], graph.sizes, np.empty(0, np.uint32))


def distinct(codes: Codes) -> tuple[Codes, Codes]:
    """The distinct codes in order, and the place of each code among them."""
    places, vocabulary = encode_ids(pl.Series(codes), Threads(1))
    return writable(vocabulary.ids.to_numpy()), places


def stretches(length: int) -> list[slice]:
    """Cut a pass over `length` vertices or arcs, for threads and so that Ctrl-C is heard."""
    return Threads(1).slices(length, least=_TASK_VERTICES, most=_TASK_VERTICES)


def _add_columns(rows: Iterable[Sequence[int]]) -> Sequence[int]:
    return [sum(column) for column in zip(*rows, strict=True)]


def _open(pieces: list[tuple[Any, Any]]) -> tuple[Shard, tuple[Any, list[Any]]]:
    [(shard, state)] = [pair for pair, _ in pieces if pair is not None]
    return shard, (state, [letter for _, letter in pieces if letter is not None])
