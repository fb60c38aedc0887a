"""A graph in shards.

Each shard owns a range of the vertices, with all their edges. The other ends of those edges are its
*ghosts*. A step works on each shard's own vertices, and then tells other shards what it found out
about their ghosts. One shard has no ghosts, and sends nothing.

A *supernode* has too many edges for one shard. Every shard knows it, and its owner holds only its
arcs to other supernodes. Its other edges are a single arc each, held by the shard of the other end.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import polars as pl

from orework import memory
from orework.communities.kernels.graph import NONE, Graph, Span, fill_starts
from orework.communities.params import WorkSizes
from orework.engine import Threads
from orework.engine.messages import Shards
from orework.engine.packing import Packed
from orework.kernels.arrays import Array, Codes, Flags, Floats, Ints, offsets_of, ranges, writable
from orework.tables.ids import encode_ids

State = TypeVar("State")

_CHUNK_LENGTH = 1 << 17


@dataclass(frozen=True)
class Shard:
    """Some vertices and their ghosts, numbered together from 0 in the order of their ids.

    Attributes:
        number: The shard's place among all.
        codes: Each vertex's code: its place in the whole graph.
        cuts: Shard s owns the vertices from `cuts[s]` to `cuts[s + 1]`.
        boundaries: The same cuts, as codes.
        ids: The ids of its own vertices.
        graph: The arcs of its own vertices. Ghosts have a size, but no arcs.
        supernodes: All supernodes of the graph, in order.
        exports: For each other shard, the vertices here that are ghosts there.
        task_size: About how many arcs one call of a kernel covers.
        weights: The weight of each arc as a whole number. Empty if the graph has none.
    """

    number: int
    codes: Codes
    cuts: Ints
    boundaries: Ints
    ids: pl.Series
    graph: Graph
    supernodes: Codes
    exports: list[Codes]
    task_size: int
    weights: Ints

    def __reduce__(self) -> tuple[Any, ...]:
        offsets, *others = self.graph
        graph = Graph(Packed(offsets, rises=True), *map(Packed, others))  # type: ignore[arg-type]
        codes, *exports = (Packed(each, rises=True) for each in [self.codes, *self.exports])
        fields = (
            self.number,
            codes,
            self.cuts,
            self.boundaries,
            self.ids,
            graph,
            self.supernodes,
            exports,
        )
        return Shard, (*fields, self.task_size, Packed(self.weights))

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
        arcs = np.arange(self.task_size, len(self.graph.neighbors), self.task_size)
        cuts = np.searchsorted(self.graph.offsets, arcs).tolist()
        return list(pairwise(sorted({self.own.start, *cuts, self.own.stop})))

    @cached_property
    def task_arcs(self) -> int:
        """The most arcs in one of the tasks."""
        offsets = self.graph.offsets
        return max((int(offsets[last] - offsets[first]) for first, last in self.tasks), default=0)

    def bare(self) -> "Shard":
        """Only its own vertices, without arcs."""
        nothing, codes = np.empty(0, np.uint32), self.codes[self.own]
        return replace(
            self,
            codes=codes,
            cuts=(self.cuts - self.own.start).clip(0, len(codes)),
            graph=Graph(np.zeros(1, np.int64), nothing, nothing, nothing),
            supernodes=nothing,
            exports=[],
            weights=np.empty(0, np.int64),
        )

    def owns(self, vertices: Array) -> Flags:
        is_own: Flags = (vertices >= self.own.start) & (vertices < self.own.stop)
        return is_own

    def owners(self, codes: Array) -> Ints:
        """The shard whose range has each of these codes."""
        return np.searchsorted(self.boundaries[1:], codes, side="right")

    def is_supernode(self) -> Flags:
        """For each vertex, whether it is a supernode."""
        flags = np.zeros(self.cuts[-1], np.bool_)
        flags[self.supernodes] = True
        return flags

    def starts(self) -> Codes:
        """The vertex at which each arc starts."""
        return np.repeat(np.arange(self.cuts[-1], dtype=np.uint32), np.diff(self.graph.offsets))

    def arcs_of(self, vertices: Array) -> tuple[Array, Ints]:
        """The start and the position of each arc of these vertices."""
        firsts = self.graph.offsets[vertices]
        lengths = self.graph.offsets[1:][vertices] - firsts
        return np.repeat(vertices, lengths), ranges(firsts, lengths)

    def supernode_arcs(self) -> tuple[Codes, Ints, Ints]:
        """For each arc to a supernode: its start, its position, and its end in `supernodes`.

        Those of all shards together have each edge of each supernode once.
        """
        arcs = np.flatnonzero(self.is_supernode()[self.graph.neighbors])
        return (
            self.starts()[arcs],
            arcs,
            np.searchsorted(self.supernodes, self.graph.neighbors[arcs]),
        )

    def has_no_twin(self, starts: Codes) -> Flags:
        """For each arc, whether it is the only one of its edge."""
        is_supernode = self.is_supernode()
        return is_supernode[self.graph.neighbors] & ~is_supernode[starts]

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


class GraphInfo(NamedTuple):
    """What the driver knows of the whole graph.

    Attributes:
        sizes: The sizes that shape the work.
        has_supernodes: Whether the graph has any.
        vertices: The number of its vertices.
        edges: The number of its edges.
        strength: The weight of all arcs.
        effective_edges: How many edges of equal weight would vary as much by chance.
        weight_unit: What a weight of 1 stands for, if the graph has weights.
        known: The vertices that the shards know, ghosts too, added up.
        batches: The stages in which the shards send each other adjacency lists.
    """

    sizes: WorkSizes
    has_supernodes: bool = False
    vertices: int = 0
    edges: int = 0
    strength: int = 0
    effective_edges: float = 0
    weight_unit: float | None = None
    known: int = 0
    batches: int = 1


GraphShards: TypeAlias = Shards[Shard, GraphInfo, State]


def share(shards: GraphShards[State], *fields: str) -> GraphShards[State]:
    """Fill in the ghosts' rows of these arrays of the state, which is a named tuple."""
    if shards.count == 1:
        return shards

    def write(shard: Shard, state: Any) -> tuple[Any, list[tuple[Array, ...]]]:
        columns = [exported(shard, getattr(state, field)) for field in fields]
        return state._replace(**dict.fromkeys(fields)), list(zip(*columns, strict=True))

    def read(_: Shard, received: tuple[Any, list[tuple[Array, ...]]]) -> Any:
        # Vertices are in the order of their owners, and so are the messages.
        state, messages = received
        arrays = map(np.concatenate, zip(*messages, strict=True))
        return state._replace(**dict(zip(fields, arrays, strict=True)))

    return shards.exchange(write).map(read)


def exported(shard: Shard, values: Array) -> list[Array]:
    """For each shard, the rows of `values` for the vertices of this one that it knows."""
    return [
        values[shard.own] if to == shard.number else values.take(vertices, axis=0)
        for to, vertices in enumerate(shard.exports)
    ]


def span_of(graph: Graph, task: tuple[int, int]) -> Span:
    """The arcs of a range of vertices."""
    first, stop = (int(graph.offsets[vertex]) for vertex in task)
    starts = memory.empty(stop - first + 1, np.uint32)
    fill_starts(graph.offsets, *task, starts)
    return Span(first, starts[:-1])


def with_arcs(graph: Graph, starts: Codes, is_kept: Flags) -> Graph:
    """The graph with only some of its arcs, and without their counts."""
    offsets = offsets_of(np.bincount(starts[is_kept], minlength=len(graph.sizes)))
    return Graph(offsets, graph.neighbors[is_kept], graph.sizes, np.empty(0, np.uint32))


def distinct(codes: Codes) -> tuple[Codes, Codes]:
    """The distinct codes in order, and the place of each code among them."""
    places, vocabulary = encode_ids(pl.Series(codes), Threads(1))
    return writable(vocabulary.ids.to_numpy()), places


def chunks(length: int) -> list[slice]:
    """Cut a pass over `length` vertices or arcs, for threads and so that Ctrl-C is heard."""
    return Threads(1).slices(length, least=_CHUNK_LENGTH, most=_CHUNK_LENGTH)
