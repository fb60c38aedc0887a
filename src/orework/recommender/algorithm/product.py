"""Runs the sparse product on the threads of one block."""

import threading
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from orework import memory
from orework.engine import Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Array, Ints, offsets_of
from orework.recommender.dataset.matrices import close_gaps, one_each, transposed
from orework.recommender.kernels.matrix import Matrix, Singles
from orework.recommender.kernels.product import (
    SUM,
    Formula,
    Product,
    Scratch,
    count_terms,
    multiply_rows,
)
from orework.recommender.kernels.selection import SPAN, padded

NO_BAN = Matrix(np.zeros(1, np.int64), np.empty(0, np.uint32))

_TASK_TERMS = 20_000_000
_LEAST_TASK_TERMS = 300_000
_ROW_TERMS = 500  # What a row costs besides its additions.
_SORTING_TERMS = 40  # What sorting a cell into a long list costs.

_thread = threading.local()
_compiled: dict[object, Callable[..., int]] = {}


def multiply(product: Product, rows: Ints, threads: Threads, advice: str) -> Matrix:
    """Some rows of a product. `advice` says what to change if they cannot fit in memory."""
    narrow = product.right.columns.dtype
    terms = np.empty(len(rows), np.int64)
    threads.map(
        lambda part: count_terms(product.left, rows[part], product.right.offsets, terms[part]),
        threads.slices(len(rows), least=20_000, most=100_000),
    )
    room = offsets_of(np.minimum(terms, product.most))
    memory.require(int(room[-1]) * (narrow.itemsize + 4), "The result", advice)
    lengths = np.empty(len(rows), np.int64)
    columns, values = memory.empty(room[-1], narrow), memory.empty(room[-1], np.float32)

    def compute(part: slice) -> int:
        span = slice(room[part.start], room[part.stop])
        scratch = _scratch(product.width)
        return multiply_rows(
            product, rows[part], scratch, lengths[part], columns[span], values[span]
        )

    sorting = np.diff(room) * _SORTING_TERMS if product.best_first else 0
    parts = _tasks(terms + sorting + _ROW_TERMS, threads)
    starts = [room[part.start] for part in parts]
    entries = close_gaps([columns, values], starts, threads.map(compute, parts))
    return Matrix(offsets_of(lengths), *entries)


def multiply_row(product: Product, row: int, into: Matrix) -> int:
    """Write one row of X W, in less time than `multiply` spends on its plan. Returns its length."""
    scratch, (offsets, columns, values) = _scratch(product.width), into
    arguments = product, np.array([row]), scratch, offsets[1:], columns, values
    # Numba takes longer to tell the arguments' types than to score a short history.
    types = product.left.columns.dtype, columns.dtype
    if (compiled := _compiled.get(types)) is None:
        signature = tuple(map(numba.typeof, arguments))
        compiled = _compiled[types] = cast(Any, multiply_rows).compile(signature)
    return compiled(*arguments)


def best_of_parts(
    parts: Matrix,
    places: Ints,
    width: int,
    most: int,
    best_first: bool,
    threads: Threads,
    advice: str,
) -> Matrix:
    """For each place from 0, the best cells of the rows that belong there and share no column."""
    count = int(places.max(initial=-1)) + 1
    members = transposed(one_each(places), count, threads)
    product = Product(members, parts, NO_BAN, Formula(SUM), width, most, best_first)
    return multiply(product, np.arange(count), threads, advice)


def column_factors(factors: Array) -> Singles:
    """A number for each column, padded as the kernel needs."""
    return np.pad(factors.astype(np.float32), (0, padded(len(factors)) - len(factors)))


def _tasks(costs: Ints, threads: Threads) -> list[slice]:
    total = int(costs.sum())
    shared = min(8 * threads.count, total // _LEAST_TASK_TERMS)
    return slices_by_cost(costs, max(total // _TASK_TERMS, shared, 1))


def _scratch(width: int) -> Scratch:
    """This thread's scratch memory, which it keeps so that a call for one user clears none."""
    scratch: Scratch | None = getattr(_thread, "scratch", None)
    if scratch is None or len(scratch.sums) < width + SPAN:
        types = np.int32, np.uint32, np.int32, np.float32, np.int32, np.int64
        arrays = [memory.empty(padded(width) + SPAN, dtype) for dtype in types]
        scratch = _thread.scratch = Scratch(*arrays)
        scratch.sums[:] = scratch.visited_sums[:] = scratch.visited_factors[:] = 0
    return scratch
