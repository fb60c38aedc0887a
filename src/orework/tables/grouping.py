"""Groups the encoded values of a block by a column of ids.

It finds runs of equal keys, or else partitions by radix. Either is several times as fast as Polars'
`group_by` (`benchmarks/reading.py`).
"""

import numpy as np
import polars as pl

from orework import memory
from orework.engine import Threads
from orework.kernels import encoding, partition, texts
from orework.kernels.arrays import Array, Codes, Csr, Flags, Ints, offsets_of, writable
from orework.kernels.partition import Buckets
from orework.tables.ids import encode_ids
from orework.tables.views import view_chunks

_BUCKET_ROWS = 1 << 16
_MOST_BUCKETS = 1 << 10
_SAMPLE_ROWS = 1 << 16


def group(keys: pl.Series, values: Codes, threads: Threads) -> tuple[pl.Series, Csr]:
    """The distinct keys, in no promised order, and a row with the values of each, in theirs."""
    if not len(keys):
        return keys, Csr(np.zeros(1, np.int64), values)
    # Exports nearly always keep the lines of one key together, and then nothing has to move.
    is_likely = len(keys) < 4 * _SAMPLE_ROWS or _runs(keys.head(_SAMPLE_ROWS), threads)
    if is_likely and (runs := _runs(keys, threads)):
        return runs[0], Csr(runs[1], values)
    if span := _narrow_span(keys, threads):
        distinct, rows = _partition(keys, span, values, threads)
        return pl.Series("id", distinct).cast(keys.dtype), rows
    codes, vocabulary = encode_ids(keys, threads)
    return vocabulary.ids, _partition(pl.Series(codes), range(len(vocabulary)), values, threads)[1]


def _runs(keys: pl.Series, threads: Threads) -> tuple[pl.Series, Ints] | None:
    """The key and the offset of each run of equal keys, if it is sure that no key has two runs."""
    is_new, parts = changes(keys, threads), _parts(keys, threads)
    counts = threads.map(lambda part: int(np.count_nonzero(is_new[part])), parts)
    places, offsets = offsets_of(np.array(counts)), memory.empty(sum(counts) + 1, np.int64)

    def list_starts(task: int) -> None:
        part, out = parts[task], offsets[places[task] : places[task + 1]]
        np.add(np.flatnonzero(is_new[part]), part.start, out=out)

    threads.map(list_starts, range(len(parts)))
    offsets[-1] = len(keys)
    firsts = keys.gather(offsets[:-1])
    # Keys with different hashes differ, and hashes are counted far faster than text.
    is_ascending = firsts.dtype.is_integer() and firsts.is_sorted()
    if is_ascending or firsts.hash().n_unique() == len(firsts):
        return firsts, offsets
    return None


def changes(keys: pl.Series, threads: Threads) -> Flags:
    """Whether each key is the first, or differs from the one before."""
    is_new = memory.empty(len(keys), np.bool_)
    if keys.dtype == pl.String:
        tasks = view_chunks(keys)
        threads.map(
            lambda task: texts.mark_changes(task.views, task.buffers, is_new[task.rows]), tasks
        )
        for row in (task.rows.start for task in tasks[1:]):
            is_new[row] = keys[row] != keys[row - 1]
    else:

        def compare(part: slice) -> None:
            earlier, later = keys[part], keys[part.start + 1 : part.stop + 1]
            is_new[1:][part] = (earlier != later).to_numpy()

        threads.map(compare, _parts(keys[1:], threads))
    is_new[0] = True
    return is_new


def _narrow_span(keys: pl.Series, threads: Threads) -> range | None:
    """The range of whole numbers that lie so close that they can stand for their own codes."""
    if not keys.dtype.is_integer() or keys.dtype in (pl.UInt64, pl.Int128, pl.UInt128):
        return None
    bounds = threads.map(lambda part: encoding.extremes(_words(keys, part)), _parts(keys, threads))
    least, greatest = min(low for low, _ in bounds), max(high for _, high in bounds)
    return range(least, greatest + 1) if greatest - least < len(keys) // 2 else None


def _partition(keys: pl.Series, span: range, values: Codes, threads: Threads) -> tuple[Ints, Csr]:
    """The distinct keys, which all lie in `span`, in order, and their rows."""
    wanted = min(max(len(keys) // _BUCKET_ROWS, 1), _MOST_BUCKETS)
    low_bits = min(((len(span) - 1) // wanted).bit_length(), partition.MOST_LOW_BITS)
    bucketed, edges = _to_buckets(keys, span, low_bits, values, threads)

    def sort(bucket: int) -> Array:
        """Returns the length of each row."""
        rows = slice(edges[bucket], edges[bucket + 1])
        lows, out = bucketed.lows[rows], bucketed.values[rows]
        ends = np.zeros(1 + (1 << low_bits), np.int64)
        partition.sort_bucket(Buckets(lows, out.copy()), ends[1:], out)
        lengths = np.diff(ends)
        return lengths.astype(np.min_scalar_type(lengths.max()))

    lengths = threads.map(sort, range(len(edges) - 1))
    firsts = offsets_of(np.array(list(map(np.count_nonzero, lengths))))
    distinct, offsets = memory.empty(firsts[-1], np.int64), memory.empty(firsts[-1] + 1, np.int64)

    def list_rows(bucket: int) -> None:
        rows, lows = slice(*firsts[bucket : bucket + 2]), np.flatnonzero(lengths[bucket] > 0)
        distinct[rows] = lows + (span.start + (bucket << low_bits))
        offsets[1:][rows] = lengths[bucket][lows].cumsum(dtype=np.int64) + edges[bucket]

    offsets[0] = 0
    threads.map(list_rows, range(len(lengths)))
    return distinct, Csr(offsets, bucketed.values)


def _to_buckets(
    keys: pl.Series, span: range, low_bits: int, values: Codes, threads: Threads
) -> tuple[Buckets, list[int]]:
    """The values in buckets, and the offsets of those."""
    parts, buckets = _parts(keys, threads), ((len(span) - 1) >> low_bits) + 1

    def count(part: slice) -> Ints:
        counts = np.zeros(buckets, np.int64)
        partition.count_buckets(_words(keys, part), span.start, low_bits, counts)
        return counts

    # Within a bucket, each part has its own range.
    starts = offsets_of(np.stack(threads.map(count, parts), axis=1).ravel())
    bucketed = Buckets(memory.empty(len(keys), np.uint16), memory.empty(len(keys), np.uint32))

    def fill_buckets(task: tuple[int, slice]) -> None:
        place, part = task
        cursors = starts[place : -1 : len(parts)].copy()
        partition.fill_buckets(
            _words(keys, part), values[part], span.start, low_bits, cursors, bucketed
        )

    threads.map(fill_buckets, list(enumerate(parts)))
    return bucketed, starts[:: len(parts)].tolist()


def _words(keys: pl.Series, part: slice) -> Ints:
    return writable(keys[part].cast(pl.Int64).to_numpy())


def _parts(keys: pl.Series, threads: Threads) -> list[slice]:
    return threads.slices(len(keys), least=200_000, most=1 << 20)
