"""Groups the coded values of a block by a column of ids."""

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels import coding
from orework.kernels.arrays import Codes, Csr, offsets_of
from orework.tables.ids import code_ids


def group(keys: pl.Series, values: Codes, threads: Threads) -> tuple[pl.Series, Csr]:
    """The distinct keys, and a row of values for each. The rows come in no promised order."""
    # Exports nearly always keep the lines of one key together, and then nothing has to move.
    is_new = keys[1:] != keys[:-1]
    if 0 < len(keys) > 1.25 * is_new.sum():
        offsets = np.concatenate([[-1], is_new.arg_true().to_numpy(), [len(keys) - 1]]) + 1
        firsts = keys.gather(offsets[:-1])
        if (firsts.dtype.is_integer() and firsts.is_sorted()) or firsts.n_unique() == len(firsts):
            return firsts, Csr(offsets, values)

    groups, vocabulary = code_ids(keys, threads)
    lengths = np.zeros(len(vocabulary), np.int64)
    coding.count_codes(groups, lengths)
    grouped = Csr(offsets_of(lengths), memory.empty(len(values), np.uint32))
    coding.scatter(groups, values, grouped.offsets[:-1].copy(), grouped.values)
    return vocabulary.ids, grouped
