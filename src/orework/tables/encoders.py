"""Dictionary-encodes text ids batch by batch, so that only the distinct ones are ever all held."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels import texts
from orework.kernels.arrays import Array, Codes
from orework.tables.grouping import changes
from orework.tables.ids import encode_ids, fill_text_table, look_up, new_text_table
from orework.tables.views import ViewChunk, gathered, view_chunks

_FIRST_SLOTS = 1 << 18
_NO_ROW = -1


class Dictionary(NamedTuple):
    """Distinct ids in no promised order. If codes were given twice, `merged` has the final ones."""

    ids: pl.Series
    merged: Codes | None = None


class HashEncoder:
    """Keeps a hash table of the ids, and doubles it when it is half full."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._ids = pl.Series("id", [], pl.String)
        self._chunks: list[ViewChunk] = []  # The table points into these.
        self._renew(max(_FIRST_SLOTS, 1 << (4 * texts.BATCH * threads.count).bit_length()))

    def encode(self, ids: pl.Series) -> Codes:
        """The code of each id of a batch that has no nulls."""
        slots, chunks = memory.empty(len(ids), np.uint32), view_chunks(ids)
        while not fill_text_table(chunks, self._table, slots, self._threads):
            self._renew(2 * len(self._codes))
        taken = np.flatnonzero(self._table.rows != _NO_ROW)
        new = gathered(ids, self._table.rows[taken])
        for chunk in view_chunks(new):
            texts.move_keys(chunk.views, chunk.buffers, taken[chunk.rows], self._table.keys)
            self._chunks.append(chunk)
        self._number(taken, len(self._ids))
        self._ids.append(new)
        return look_up(slots, self._codes, self._threads)

    def finish(self) -> Dictionary:
        return Dictionary(self._ids.rechunk())

    def _renew(self, size: int) -> None:
        """Put the ids of earlier batches into a new table."""
        self._table = new_text_table(0, self._threads)  # The old one is not held beside the new.
        self._table, self._codes = new_text_table(size, self._threads), np.empty(size, np.uint32)
        self._table.rows.fill(_NO_ROW)
        slots = memory.empty(len(self._ids), np.uint32)
        self._chunks = view_chunks(self._ids)
        fill_text_table(self._chunks, self._table, slots, self._threads)
        self._number(slots, 0)

    def _number(self, slots: Array, first: int) -> None:
        self._codes[slots] = np.arange(first, first + len(slots), dtype=np.uint32)
        self._table.rows[slots] = _NO_ROW


class RunEncoder:
    """Gives each run of equal ids a code, with no hash table. Exports keep an order's lines so."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._firsts = pl.Series("id", [], pl.String)

    @staticmethod
    def suits(ids: pl.Series, threads: Threads) -> bool:
        """Whether each id of a batch has one run, and the runs are worth it."""
        firsts = ids.filter(changes(ids, threads)) if len(ids) else ids
        return 0 < 3 * len(firsts) <= 2 * len(ids) and firsts.hash().n_unique() == len(firsts)

    def encode(self, ids: pl.Series) -> Codes:
        """The code of each id of a batch that has no nulls."""
        codes = memory.empty(len(ids), np.uint32)
        if len(ids):
            is_new = changes(ids, self._threads)
            is_new[0] = not len(self._firsts) or ids[0] != self._firsts[-1]
            texts.number_runs(is_new, len(self._firsts), codes)
            self._firsts.append(gathered(ids, np.flatnonzero(is_new)))
        return codes

    def finish(self) -> Dictionary:
        # Ids with different hashes differ, and hashes are sorted far faster than text.
        hashes = memory.empty(len(self._firsts), np.uint64)
        self._threads.map(
            lambda part: np.copyto(hashes[part], self._firsts[part].hash().to_numpy()),
            self._threads.slices(len(hashes), least=100_000, most=200_000),
        )
        hashes.sort()
        if not np.any(hashes[1:] == hashes[:-1]):
            return Dictionary(self._firsts)
        merged, vocabulary = encode_ids(self._firsts, self._threads)
        return Dictionary(vocabulary.ids, merged)
