"""Drives the search kernel on one thread: feeds it roots and memory, and takes its output."""

import numpy as np

from orework import memory
from orework.engine.threads import stop_if_cancelled
from orework.kernels.arrays import Ints, Structs
from orework.kernels.sorter import new_sorter
from orework.lattice import families
from orework.lattice.kernels import state
from orework.lattice.kernels.families import FAMILY, Families
from orework.lattice.kernels.search import advance
from orework.lattice.kernels.state import Arenas, Database, Query, Scratch
from orework.lattice.limits import Watch

_ARENA_TYPES = Arenas(state.CANDIDATE, np.uint32, np.uint32, np.uint32, np.int64, FAMILY, np.uint32)  # type: ignore[arg-type]
_FIRST_LENGTH = 1 << 16
_OUTPUT_LENGTHS = {"heads": 1 << 16, "items": 1 << 19}


class Searcher:
    """Called with `CANDIDATE` structs of roots, it returns their families and number of sets."""

    def __init__(self, database: Database, query: Query, watch: Watch) -> None:
        self._database, self._query, self._watch = database, query, watch
        item_count = len(query.codes)
        self._arenas = Arenas(*(memory.empty(_FIRST_LENGTH, dtype) for dtype in _ARENA_TYPES))
        self._scratch = Scratch(
            status=np.zeros(1, state.STATUS),
            needs=np.zeros(len(self._arenas), np.int64),
            nodes=np.zeros(item_count + 2, state.NODE),
            tally=np.zeros(item_count, np.int64),
            touched=np.empty(item_count + 1, np.uint32),
            sorter=new_sorter(item_count),
            free_bits=np.empty(32, np.int64),
        )

    def __call__(self, roots: Structs) -> tuple[list[Families], int]:
        return self.search(roots, slice(0, len(roots)))

    def start_from_bitsets(self, words: Ints, width: int, path: int) -> None:
        """Take each root's `start` as its bitset in `words`, and keep the paths from `path` on."""
        words[path : path + width] = -1
        self._arenas = self._arenas._replace(words=words)
        self._scratch.nodes["width"][0], self._scratch.nodes["path"][0] = width, path

    def search(self, roots: Structs, own: slice) -> tuple[list[Families], int]:
        """Search from some of the roots. With bitsets, the later ones extend them."""
        if len(roots) > len(self._arenas.candidates):
            self._grow("candidates", len(roots))
        self._arenas.candidates[: len(roots)] = roots
        top = self._scratch.nodes[0]
        top["next"], top["last_root"], top["end"] = own.start, own.stop, len(roots)
        found, sets, is_done = [], 0, False
        while not is_done:
            stop_if_cancelled()
            query = self._query._replace(min_count=self._watch.min_count)
            is_done = advance(self._database, query, self._arenas, self._scratch)
            sets += int(self._scratch.status["sets"][0])
            found.append(self._take_output())
            for arena in self._scratch.needs.nonzero()[0]:
                self._grow(Arenas._fields[arena], self._scratch.needs[arena])
                self._scratch.needs[arena] = 0
        return [chunk for chunk in found if len(chunk.heads)], sets

    def _take_output(self) -> Families:
        depth, visits, sets, head_count, item_count = self._scratch.status[0].item()
        self._scratch.status[0] = (depth, 0, 0, 0, 0)
        heads, items = self._arenas.heads, self._arenas.items
        self._arenas = self._arenas._replace(heads=heads[head_count:], items=items[item_count:])
        found = Families(heads[:head_count], items[:item_count])
        self._watch.note(sets, visits, found.heads.nbytes + found.items.nbytes)
        if self._watch.top is not None:
            self._watch.raise_threshold(families.tally([found], self._query.sizes))
        return found

    def _grow(self, name: str, length: int) -> None:
        old = getattr(self._arenas, name)
        # What the output arenas held has been taken. The others hold the stack.
        new = memory.empty(max(2 * length, _OUTPUT_LENGTHS.get(name, 0)), old.dtype)
        if name not in _OUTPUT_LENGTHS:
            new[: len(old)] = old
        self._arenas = self._arenas._replace(**{name: new})
