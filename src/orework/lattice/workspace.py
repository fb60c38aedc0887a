"""The memory that the kernels of a search work in, which grows as they ask."""

from typing import NamedTuple

import numpy as np

from orework import memory
from orework.kernels.arrays import Array, Ints, Structs
from orework.kernels.sorter import new_sorter
from orework.lattice import families
from orework.lattice.kernels import state
from orework.lattice.kernels.families import FAMILY, Families
from orework.lattice.kernels.selection import new_batch
from orework.lattice.kernels.state import Arenas, Query, Scratch
from orework.lattice.limits import Monitor
from orework.lattice.pace import Pace

_ARENA_TYPES = Arenas(state.CANDIDATE, np.uint32, np.uint32, np.uint32, np.int64, FAMILY, np.uint32)  # type: ignore[arg-type]


class Remainder(NamedTuple):
    """Some candidates that a node of a paused search has yet to visit.

    Attributes:
        nodes: The stack down to that node. Its paths count from the start of the saved words.
        own: Where the candidates are.
        used: The saved part of each arena that the node needs.
        lengths: How long those arenas were, with the room that was set aside below the node.
    """

    nodes: Structs
    own: slice
    used: dict[str, Array]
    lengths: dict[str, int]


class Workspace:
    """One thread's arenas and scratch."""

    def __init__(self, item_count: int, pace: Pace) -> None:
        self.pace = pace
        self.arenas = Arenas(*(memory.empty(pace.arena_length, dtype) for dtype in _ARENA_TYPES))
        self._first_word = 0  # Words before it are shared with other threads.
        self.scratch = Scratch(
            status=np.zeros(1, state.STATUS),
            needs=np.zeros(len(self.arenas), np.int64),
            nodes=np.zeros(item_count + 2, state.NODE),
            tally=np.zeros(item_count, np.int64),
            touched=np.empty(item_count + 1, np.uint32),
            batch=new_batch(item_count),
            sorter=new_sorter(item_count),
            free_bits=np.empty(32, np.int64),
        )

    @classmethod
    def on_bitsets(cls, item_count: int, words: Ints, row: int, pace: Pace) -> "Workspace":
        """For roots whose bitsets are rows of `words`. It keeps its paths from this row on."""
        space, width = cls(item_count, pace), words.shape[1]
        words[row], space._first_word = -1, row * width
        space.arenas = space.arenas._replace(words=words.ravel())
        space.scratch.nodes["width"][0], space.scratch.nodes["path"][0] = width, row * width
        return space

    def start(self, roots: Structs, own: slice) -> None:
        """Make these `CANDIDATE` structs those of node 0, of which some are to be visited."""
        if len(roots) > len(self.arenas.candidates):
            self._grow("candidates", len(roots))
        self.arenas.candidates[: len(roots)] = roots
        self.scratch.nodes["end"][0] = len(roots)
        self.visit(own)

    def visit(self, own: slice) -> None:
        """Have the kernel visit these roots next."""
        self.scratch.nodes["next"][0], self.scratch.nodes["last"][0] = own.start, own.stop

    @property
    def size(self) -> int:
        """About how many bytes a pause would copy."""
        return sum(part.nbytes for part in self._in_use(self.scratch.status["depth"][0]).values())

    def pause(self, parts: int) -> list[Remainder]:
        """Give up the search. What is left of it comes in order, each level's in so many parts."""
        depth, remainders = self.scratch.status["depth"][0], []
        for level in range(depth, -1, -1):
            nodes = self.scratch.nodes[: level + 1].copy()
            stops = np.append(nodes["last"][0], nodes["end"][1:])
            first = nodes["next"][level]
            left = first + np.flatnonzero(self.arenas.candidates["count"][first : stops[level]])
            if len(left):
                nodes["next"][:level] = stops[:level]
                nodes["path"] -= self._first_word
                used = {name: part.copy() for name, part in self._in_use(level).items()}
                lengths = {name: len(getattr(self.arenas, name)) for name in used}
                runs = np.array_split(left, min(parts, len(left)))
                remainders += [
                    Remainder(nodes, slice(run[0], run[-1] + 1), used, lengths) for run in runs
                ]
        self.scratch.status["depth"] = 0
        return remainders

    def resume(self, remainder: Remainder) -> None:
        """Have the kernel go on with what another workspace of the same shard has left."""
        nodes, own, used, lengths = remainder
        for name, part in used.items():
            if len(getattr(self.arenas, name)) < lengths[name]:
                room = memory.empty(lengths[name], part.dtype)
                self.arenas = self.arenas._replace(**{name: room})
            first = self._first_word if name == "words" else 0
            getattr(self.arenas, name)[first : first + len(part)] = part
        self.scratch.nodes[: len(nodes)] = nodes
        self.scratch.nodes["path"][: len(nodes)] += self._first_word
        self.scratch.status["depth"] = depth = len(nodes) - 1
        self.scratch.nodes["next"][depth] = own.start
        # With no count, a later candidate is passed over, but it still extends the earlier ones.
        self.arenas.candidates["count"][own.stop : nodes["end"][depth]] = 0

    def _in_use(self, depth: int) -> dict[str, Array]:
        node, arenas = self.scratch.nodes[depth], self.arenas
        used = {
            "candidates": arenas.candidates[: node["end"]],
            "trail": arenas.trail[: node["set_end"]],
        }
        if node["width"]:
            return used | {"words": arenas.words[self._first_word : node["path"] + node["width"]]}
        rows, occurrences = node["rows_end"], node["occurrences_end"]
        return used | {"rows": arenas.rows[:rows], "occurrences": arenas.occurrences[:occurrences]}

    def take_output(self, query: Query, monitor: Monitor) -> tuple[Families, int]:
        """The families since the last call, and their number of sets. The monitor is told."""
        depth, _, visits, sets, head_count, item_count = self.scratch.status[0].item()
        self.scratch.status[0] = (depth, 0, 0, 0, 0, 0)
        heads, items = self.arenas.heads, self.arenas.items
        self.arenas = self.arenas._replace(heads=heads[head_count:], items=items[item_count:])
        found = Families(heads[:head_count], items[:item_count])
        monitor.note(sets, visits, found.heads.nbytes + found.items.nbytes)
        if monitor.top is not None:
            monitor.raise_threshold(families.histogram([found], query.sizes))
        return found, sets

    def make_room(self) -> None:
        """Lengthen the arenas that the kernel found too short. Its output must have been taken."""
        for arena in self.scratch.needs.nonzero()[0]:
            self._grow(Arenas._fields[arena], self.scratch.needs[arena])
            self.scratch.needs[arena] = 0

    def _grow(self, name: str, length: int) -> None:
        old = getattr(self.arenas, name)
        outputs = dict(zip(["heads", "items"], self.pace.output_lengths, strict=True))
        new = memory.empty(max(2 * length, outputs.get(name, 0)), old.dtype)
        if name not in outputs:
            new[: len(old)] = old
        self.arenas = self.arenas._replace(**{name: new})
