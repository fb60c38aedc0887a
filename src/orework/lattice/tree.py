"""Searches the branches whose rows are too many for one shard. The rows stay in their blocks.

The driver keeps the tree of sets. In each stage it asks about the nodes that wait, every block
counts them, and the sums decide which nodes wait next. The nodes are those of the depth-first
search, so the results are too, and in the end they are put in its order.
"""

from collections.abc import Callable

import numpy as np

from orework.kernels.arrays import Array, Ints, Structs, offsets_of, ranges
from orework.lattice import families
from orework.lattice.kernels import state
from orework.lattice.kernels.families import Families
from orework.lattice.kernels.state import Query
from orework.lattice.kernels.tree import ASK, ON_THE_WAY, STEP, UNVISITED, open_nodes
from orework.lattice.limits import Monitor
from orework.lattice.problem import Outcome
from orework.lattice.workspace import Workspace

# Given a guide and the number of counts that it asks for, gives those of all rows.
Count = Callable[[Structs, int], Array]

# In a stage, a node takes as much room as a few counts.
_COUNTS_PER_NODE = 4
_NODES_PER_CALL = 100_000
# For the top sets only the most frequent nodes are opened: so many at first, then twice as many.
_FIRST_BEAM = 500


class Tree:
    """The nodes of one search that have been opened, and those that wait."""

    def __init__(self, roots: Structs, first_own: int, query: Query, monitor: Monitor) -> None:
        """Each of the `CANDIDATE` structs is extended by the later ones. Classes come first."""
        self._query, self._monitor, self._space = (
            query,
            monitor,
            Workspace(len(roots), monitor.pace),
        )
        self._space.start(roots, slice(first_own, len(roots)))
        self._nodes["width"][0] = query.are_classes
        # For each node, its parent and its place among the candidates. Node 0 has neither.
        self._parents, self._chosen = np.zeros(1, np.int64), np.full(1, -1)
        self._stages: list[Structs] = []
        self._found: list[Families] = []

    def search(self, roots: Ints, count: Count) -> list[Outcome]:
        """The outcome of each root at these places."""
        waiting = self._asks(np.zeros_like(roots), roots)
        while len(waiting):
            is_asked = self._choose(waiting)
            asks, lengths = waiting[is_asked], _lengths(waiting[is_asked])
            asks["place"], total = offsets_of(lengths)[:-1], int(lengths.sum())
            counts = count(self._guide(asks[lengths > 0]), total) if total else np.zeros(0)
            below = self._open(asks, counts.astype(np.int64))
            waiting = np.concatenate([waiting[~is_asked], below])
            waiting = waiting[self._counts_of(waiting) >= self._monitor.min_count]
        return self._outcomes(roots) if len(roots) else []

    @property
    def _nodes(self) -> Structs:
        return self._space.scratch.nodes

    def _counts_of(self, asks: Structs) -> Ints:
        counts: Ints = self._space.arenas.candidates["count"][asks["chosen"]]
        return counts

    def _asks(self, parents: Ints, chosen: Ints) -> Structs:
        """What these candidates of these nodes must be counted with."""
        query, nodes, asks = self._query, self._nodes, np.zeros(len(chosen), ASK)
        asks["parent"], asks["chosen"], asks["stop"] = parents, chosen, chosen
        asks["first"], asks["end"] = nodes["first"][parents], nodes["end"][parents]
        if query.target == state.ALL or query.are_classes:
            asks["stop"] = nodes["next"][parents]
            sizes = nodes["set_end"][parents] - nodes["set_start"][parents] + 1
            is_full = sizes - nodes["perfect"][parents] >= query.sizes.most
            asks["end"][is_full] = chosen[is_full] + 1
        return asks

    def _choose(self, waiting: Structs) -> Array:
        """Which nodes to open now. The deepest go first, so that few wait."""
        order = np.arange(len(waiting))[::-1]
        if self._monitor.top is not None:
            beam = max(_FIRST_BEAM, self._monitor.top) << min(len(self._stages), 20)
            order = np.argsort(-self._counts_of(waiting), kind="stable")[:beam]
        before = offsets_of(_lengths(waiting)[order] + _COUNTS_PER_NODE)[:-1]
        is_chosen = np.zeros(len(waiting), np.bool_)
        is_chosen[order[before < self._monitor.pace.counts_per_stage]] = True
        return is_chosen

    def _guide(self, asks: Structs) -> Structs:
        """A `STEP` for each candidate of the nodes above those that are asked about."""
        is_above, above = np.zeros(len(self._parents), np.bool_), asks["parent"]
        while len(above := np.unique(above[~is_above[above]])):
            is_above[above], above = True, self._parents[above]
        above = np.flatnonzero(is_above)
        firsts, ends = self._nodes["first"][above], self._nodes["end"][above]
        kept = ranges(firsts, ends - firsts)
        guide = np.zeros(len(kept), STEP)
        guide["item"], guide["place"] = self._space.arenas.candidates["item"][kept], UNVISITED

        def mark(chosen: Ints, place: Ints | int, **bounds: Ints) -> None:
            steps = np.searchsorted(kept, chosen)
            guide["place"][steps] = place
            for name, bound in bounds.items():
                guide[name][steps] = np.searchsorted(kept, bound)

        way = self._chosen[above[1:]]
        mark(way, ON_THE_WAY, first=firsts[1:], stop=ends[1:], end=way + 1)
        mark(asks["chosen"], asks["place"], first=asks["first"], stop=asks["stop"], end=asks["end"])
        return guide

    def _open(self, asks: Structs, counts: Ints) -> Structs:
        """Open and report the nodes, and return those below them."""
        space, known, done = self._space, len(self._parents), 0
        if known + len(asks) >= len(self._nodes):
            nodes = np.resize(self._nodes, 2 * (known + len(asks)))
            space.scratch = space.scratch._replace(nodes=nodes)
        query = self._query._replace(min_count=self._monitor.min_count)
        while done < len(asks):
            some = asks[done : done + _NODES_PER_CALL]
            done += open_nodes(some, counts, query, space.arenas, space.scratch)
            self._found.append(space.take_output(query, self._monitor)[0])
            space.make_room()
        self._stages.append(asks)
        self._parents = np.append(self._parents, asks["parent"][asks["descends"]])
        self._chosen = np.append(self._chosen, asks["chosen"][asks["descends"]])
        new = self._nodes[known : len(self._parents)]
        widths = new["last"] - new["next"]
        below = self._asks(known + np.arange(len(new)).repeat(widths), ranges(new["next"], widths))
        self._monitor.note(0, 0, 2 * (new.nbytes + below.nbytes))
        return below

    def _outcomes(self, roots: Ints) -> list[Outcome]:
        """The families of each root, with each node's before those below it."""
        # One more than the candidates, for node 0, whose place is -1.
        within, next_at = np.zeros((2, self._nodes["end"][len(self._parents) - 1] + 1), np.int64)
        for asks in reversed(self._stages):
            within[asks["chosen"]] += asks["families"]
            np.add.at(within, self._chosen[asks["parent"]], within[asks["chosen"]])
        before, places = offsets_of(within), []
        for asks in self._stages:
            chosen, parents = asks["chosen"], asks["parent"]
            among_siblings = before[chosen] - before[self._nodes["first"][parents]]
            starts = next_at[self._chosen[parents]] + among_siblings
            next_at[chosen] = starts + asks["families"]
            places.append(ranges(starts, asks["families"]))
        order = np.argsort(np.concatenate(places))
        runs = [order[before[root] : before[root + 1]] for root in roots]
        chunks, sizes = families.take(families.concatenate(self._found), runs), self._query.sizes
        ranks = self._space.arenas.candidates["item"][roots].tolist()
        return [
            Outcome(rank, [chunk], families.histogram([chunk], sizes).total)
            for rank, chunk in zip(ranks, chunks, strict=True)
        ]


def _lengths(asks: Structs) -> Ints:
    lengths: Ints = asks["stop"] - asks["first"] + asks["end"] - asks["chosen"] - 1
    return lengths
