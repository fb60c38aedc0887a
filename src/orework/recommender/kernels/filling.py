"""Fills short lists with popular items."""

from orework.kernels.arrays import Codes, Flags, Ints, unsigned
from orework.kernels.jit import inlined, kernel
from orework.recommender.kernels.matrix import Matrix, entries


@kernel
def fill_rows(
    best: Matrix, banned: Matrix, rows: Ints, popular: Codes, n: int, taken: Flags, into: Matrix
) -> int:
    """Copy each list of `best`, and fill it up to n with the first popular items that it may have.

    List i must avoid row `rows[i]` of `banned`, unless that has no columns. `taken` is scratch, all
    false. Items that fill a list get a score of zero. Returns the number of entries.
    """
    used = 0
    for index, row in enumerate(rows):
        full = used + n
        for entry in entries(best.offsets, index):
            into.columns[unsigned(used)] = best.columns[entry]
            into.values[unsigned(used)] = best.values[entry]
            used += 1
        if used < full:
            _mark(best, index, taken, True)
            _mark(banned, row, taken, True)
            for item in popular:
                if used == full:
                    break
                if not taken[item]:
                    into.columns[used], into.values[used] = item, 0
                    used += 1
            _mark(best, index, taken, False)
            _mark(banned, row, taken, False)
        into.offsets[index + 1] = used
    return used


@inlined
def _mark(matrix: Matrix, row: int, taken: Flags, mark: bool) -> None:
    if len(matrix.columns):
        for entry in entries(matrix.offsets, row):
            taken[matrix.columns[entry]] = mark
