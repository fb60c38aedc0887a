"""The memory that the kernels of a search work in, which grows as they ask."""

import numpy as np

from orework import memory
from orework.kernels.arrays import Ints, Structs
from orework.kernels.sorter import new_sorter
from orework.lattice import families
from orework.lattice.kernels import state
from orework.lattice.kernels.families import FAMILY, Families
from orework.lattice.kernels.state import Arenas, Query, Scratch
from orework.lattice.limits import Watch

_ARENA_TYPES = Arenas(state.CANDIDATE, np.uint32, np.uint32, np.uint32, np.int64, FAMILY, np.uint32)  # type: ignore[arg-type]
_FIRST_LENGTH = 1 << 16
_OUTPUT_LENGTHS = {"heads": 1 << 16, "items": 1 << 19}


class Workspace:
    """One thread's arenas and scratch."""

    def __init__(self, item_count: int) -> None:
        self.arenas = Arenas(*(memory.empty(_FIRST_LENGTH, dtype) for dtype in _ARENA_TYPES))
        self.scratch = Scratch(
            status=np.zeros(1, state.STATUS),
            needs=np.zeros(len(self.arenas), np.int64),
            nodes=np.zeros(item_count + 2, state.NODE),
            tally=np.zeros(item_count, np.int64),
            touched=np.empty(item_count + 1, np.uint32),
            sorter=new_sorter(item_count),
            free_bits=np.empty(32, np.int64),
        )

    @classmethod
    def on_bitsets(cls, item_count: int, words: Ints, row: int) -> "Workspace":
        """For roots whose bitsets are rows of `words`. It keeps its paths from this row on."""
        space, width = cls(item_count), words.shape[1]
        words[row] = -1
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

    def take_output(self, query: Query, watch: Watch) -> tuple[Families, int]:
        """The families since the last call, and their number of sets. The watch is told."""
        depth, _, visits, sets, head_count, item_count = self.scratch.status[0].item()
        self.scratch.status[0] = (depth, 0, 0, 0, 0, 0)
        heads, items = self.arenas.heads, self.arenas.items
        self.arenas = self.arenas._replace(heads=heads[head_count:], items=items[item_count:])
        found = Families(heads[:head_count], items[:item_count])
        watch.note(sets, visits, found.heads.nbytes + found.items.nbytes)
        if watch.top is not None:
            watch.raise_threshold(families.tally([found], query.sizes))
        return found, sets

    def make_room(self) -> None:
        """Lengthen the arenas that the kernel found too short. Its output must have been taken."""
        for arena in self.scratch.needs.nonzero()[0]:
            self._grow(Arenas._fields[arena], self.scratch.needs[arena])
            self.scratch.needs[arena] = 0

    def _grow(self, name: str, length: int) -> None:
        old = getattr(self.arenas, name)
        new = memory.empty(max(2 * length, _OUTPUT_LENGTHS.get(name, 0)), old.dtype)
        if name not in _OUTPUT_LENGTHS:
            new[: len(old)] = old
        self.arenas = self.arenas._replace(**{name: new})
