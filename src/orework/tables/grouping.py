"""Groups the coded values of a block by a column of ids."""

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels import coding
from orework.kernels.arrays import Codes, Csr, Ints, offsets_of, writable
from orework.tables.ids import code_ids

_WORD_SIZED = (pl.Int64, pl.UInt64, pl.Int32, pl.UInt32)
_AT_ONCE = 1 << 22


def group(keys: pl.Series, values: Codes, threads: Threads) -> tuple[pl.Series, Csr]:
    """The distinct keys, and a row of values for each. The rows come in no promised order."""
    # Exports nearly always keep the lines of one key together, and then nothing has to move.
    if (offsets := _runs(keys)) is not None:
        firsts = keys.gather(offsets[:-1])
        if (firsts.dtype.is_integer() and firsts.is_sorted()) or firsts.n_unique() == len(firsts):
            return firsts, Csr(offsets, values)

    groups, vocabulary = code_ids(keys, threads)
    lengths = np.zeros(len(vocabulary), np.int64)
    parts = [slice(at, at + _AT_ONCE) for at in range(0, len(values), _AT_ONCE)]
    for part in parts:
        coding.count_codes(groups[part], lengths)
    grouped = Csr(offsets_of(lengths), memory.empty(len(values), np.uint32))
    ends = grouped.offsets[:-1].copy()
    for part in parts:
        coding.scatter(groups[part], values[part], ends, grouped.values)
    return vocabulary.ids, grouped


def _runs(keys: pl.Series) -> Ints | None:
    """The offsets of the runs of equal keys, unless nearly every key differs from the last."""
    numbers = (
        keys.cast(pl.Int64, wrap_numerical=True)
        if keys.dtype in _WORD_SIZED
        else keys.rle_id().cast(pl.Int64)
    )
    offsets = memory.empty(len(keys) * 3 // 4 + 2, np.int64)
    changes = coding.find_changes(writable(numbers.to_numpy()), offsets[1:-1])
    if changes < 0 or not len(keys):
        return None
    offsets[0], offsets[changes + 1] = 0, len(keys)
    return offsets[: changes + 2]
