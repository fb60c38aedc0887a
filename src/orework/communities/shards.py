"""A graph in shards, and the messages between them.

Each shard owns a range of the vertices, with all their edges. The other ends of those edges are its
*ghosts*. A step works on each shard's own vertices, and then tells other shards what it found out
about their ghosts. One shard has no ghosts, and sends nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from orework.communities.kernels.graph import NONE, Graph
from orework.engine import Blocks, Engine
from orework.kernels.arrays import Array, Codes, Floats, Ints, offsets_of
from orework.tables import steps

State = TypeVar("State")
New = TypeVar("New")
Letter = TypeVar("Letter")

# Small enough for a task's lists to stay in the cache, and for Ctrl-C on a dense graph.
_TASK_ARCS = 1 << 16


@dataclass(frozen=True)
class Shard:
    """Some vertices and their ghosts, numbered together from 0 in the order of their ids.

    Attributes:
        number: The shard's place among all.
        codes: Each vertex's code in the whole graph.
        cuts: Shard s owns the vertices from `cuts[s]` to `cuts[s + 1]`.
        ids: The ids of its own vertices.
        graph: The arcs of its own vertices. Ghosts have a size, but no arcs.
    """

    number: int
    codes: Codes
    cuts: Ints
    ids: pl.Series
    graph: Graph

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

    @cached_property
    def exports(self) -> list[Codes]:
        """For each other shard, the vertices here that are ghosts there. For this one, its own."""
        ends = pl.DataFrame({"vertex": self.starts(), "shard": self.owners(self.graph.neighbors)})
        exports = by_shard(ends.unique().sort("vertex"), len(self.cuts) - 1)
        vertices = [table["vertex"].to_numpy() for table in exports]
        vertices[self.number] = np.arange(self.own.start, self.own.stop, dtype=np.uint32)
        return vertices

    def starts(self) -> Codes:
        """The vertex at which each arc starts."""
        return np.repeat(np.arange(len(self.codes), dtype=np.uint32), np.diff(self.graph.offsets))

    def owners(self, vertices: Array) -> Array:
        """The shard that owns each of these vertices."""
        shards = np.arange(len(self.cuts) - 1, dtype=np.uint32)
        return np.repeat(shards, np.diff(self.cuts))[vertices]

    def arcs_of(self, vertices: Array) -> tuple[Array, Ints]:
        """The start and the position of each arc of these vertices."""
        firsts = self.graph.offsets[vertices]
        lengths = self.graph.offsets[1:][vertices] - firsts
        offsets = offsets_of(lengths)
        positions = np.repeat(firsts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return np.repeat(vertices, lengths), positions

    def similarities(self, starts: Array, arcs: Array) -> Floats:
        """The similarity of some arcs, given with their starts."""
        _, neighbors, sizes, shared = self.graph
        products = sizes[starts].astype(np.float64) * sizes[neighbors[arcs]]
        return shared[arcs] / np.sqrt(products)

    def dense(self, labels: Codes) -> tuple[Codes, Codes]:
        """Ascending codes that include all these labels, and the labels as places among them.

        A label is the code of any vertex in the graph, so it may be too large to index with.
        """
        if len(self.cuts) == 2:
            return self.codes, labels
        flat = pl.Series(labels.ravel())
        names = flat.unique().sort()
        places = flat.replace_strict(names, pl.int_range(len(names), dtype=pl.UInt32, eager=True))
        dense = np.where(labels == NONE, labels, places.to_numpy().reshape(labels.shape))
        return names.to_numpy(writable=True), dense.astype(np.uint32)


@dataclass(frozen=True)
class Shards(Generic[State]):
    """All shards of a graph, each with what is known of it so far.

    Attributes:
        blocks: Each shard and its state.
        fences: Shard s owns the codes from `fences[s]` to `fences[s + 1]`.
        engine: Where they are. Like this whole object, it must stay out of closures.
    """

    blocks: Blocks[tuple[Shard, State]]
    fences: Ints
    engine: Engine

    @property
    def count(self) -> int:
        return len(self.fences) - 1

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
        """Compute the shards and keep them. Merely persisted, their plan doubles at each reuse."""
        return self._with(self.blocks.checkpoint())

    def add_up(self, function: Callable[[Shard, State], Sequence[int]]) -> list[int]:
        """The sums of some numbers that each shard gives."""
        return [sum(column) for column in zip(*self.extract(function).collect(), strict=True)]

    def exchange(
        self, write: Callable[[Shard, State], Sequence[Letter]]
    ) -> "Shards[tuple[State, list[Letter]]]":
        """Each shard writes a letter to every shard, and gets its own in the order of senders."""

        def post(pair: tuple[Shard, State]) -> list[tuple[Any, Letter]]:
            letters = enumerate(write(*pair))
            return [(pair if to == pair[0].number else None, letter) for to, letter in letters]

        return self._with(self.blocks.regroup(self.count, post).map(_open))

    def share(self, *fields: str) -> "Shards[State]":
        """Fill in the ghosts' rows of these arrays of the state, which is a named tuple."""
        if self.count == 1:
            return self

        def write(shard: Shard, state: State) -> list[list[Array]]:
            return [[getattr(state, field)[rows] for field in fields] for rows in shard.exports]

        def read(_: Shard, received: tuple[Any, list[list[Array]]]) -> Any:
            # Vertices are in the order of their owners, and so are the letters.
            state, letters = received
            arrays = map(np.concatenate, zip(*letters, strict=True))
            return state._replace(**dict(zip(fields, arrays, strict=True)))

        return self.exchange(write).map(read)

    def deliver(self, tables: steps.Tables) -> "Shards[tuple[State, pl.DataFrame]]":
        """Bring each shard the rows that name it in their column `shard`."""
        count = self.count

        def post(block: Any) -> list[tuple[Any, pl.DataFrame | None]]:
            if isinstance(block, pl.DataFrame):
                return [(None, rows) for rows in by_shard(block, count)]
            return [(block if to == block[0].number else None, None) for to in range(count)]

        everything: Blocks[Any] = self.blocks
        opened = self._with(everything.chain(tables).regroup(count, post).map(_open))
        return opened.map(lambda _, received: (received[0], steps.concat(received[1])))

    def _with(self, blocks: Blocks[tuple[Shard, New]]) -> "Shards[New]":
        return Shards(blocks, self.fences, self.engine)


def by_shard(table: pl.DataFrame, shards: int) -> list[pl.DataFrame]:
    """The rows for each shard, by their column `shard`."""
    return [table] if shards == 1 else steps.split(table, table["shard"].to_numpy(), shards)


def owners_of(codes: Array, fences: Ints) -> Ints:
    """The shard that owns each of these codes."""
    return np.searchsorted(fences[1:], codes, side="right")


def _open(pieces: list[tuple[Any, Any]]) -> tuple[Shard, tuple[Any, list[Any]]]:
    [(shard, state)] = [pair for pair, _ in pieces if pair is not None]
    return shard, (state, [letter for _, letter in pieces if letter is not None])
