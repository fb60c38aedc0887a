"""The sparse product behind every neighbour method and all scoring.

Each row of `left @ right` is added up in a dense array, put through a formula, and cut to its best
cells. If `right` holds only ones, the sums are in fixed point: counts are then exact, and no sum
depends on the order of its terms, and so on how users were divided between shards.
"""

from typing import Any, NamedTuple

import numpy as np

from orework.kernels.arrays import Array, Codes, Ints, signed, unsigned
from orework.kernels.bits import prefetch
from orework.kernels.jit import inlined, kernel, subroutine
from orework.recommender.kernels import selection
from orework.recommender.kernels.likelihood import likelihood_ratio
from orework.recommender.kernels.matrix import ONES, Matrix, Singles, entries
from orework.recommender.kernels.selection import NOTHING, grade_of, padded

# What becomes of a sum s, with its row's factor r, its column's factor c and a constant k.
# The first two take a `right` that has values, and the others one that has only ones.
SUM = 0  # s
SCALED = 1  # s c
RATIO = 2  # r s / c
SQUARED_RATIO = 3  # r s s / c
SHRUNK = 4  # s / (r c + k)
JACCARD = 5  # s / (r + c - s)
LIKELIHOOD = 6  # Dunning's ratio for s users in common, of r and c, among k.

# The copies of rows that each stand only for themselves.
SINGLE: Codes = np.empty(0, np.uint32)

# Reading a cell by its column costs as much as scanning this many.
_SCAN_GAIN = 6
# The greatest grade of each group of cells gives a threshold that few besides the best cells reach.
_LEAST_GROUPS = 256
_AHEAD = 4


class Formula(NamedTuple):
    """One of the kinds above. Factors that it does not use may be left out."""

    kind: int
    row_factors: Singles = ONES
    column_factors: Singles = ONES
    constant: float = 0.0


class Product(NamedTuple):
    """What to compute: for each row, the `most` greatest cells that are not zero or banned.

    Attributes:
        left: Its entries of zero are skipped.
        right: It has `width` columns.
        banned: For each row of `left`, the columns to leave out. With no columns, none.
        formula: What becomes of each sum.
        width: The number of columns of the product.
        most: The most cells to keep in a row.
        best_first: Whether to sort them.
        scales: In fixed point, what 1 is in each row: a power of two. If left out, 1.
        copies: In fixed point, how many times each row of `right` counts.
    """

    left: Matrix
    right: Matrix
    banned: Matrix
    formula: Formula
    width: int
    most: int
    best_first: bool
    scales: Singles = ONES
    copies: Codes = SINGLE


class Scratch(NamedTuple):
    """A thread's memory. `sums` has a cell for each column, and is all zero between rows."""

    sums: Array
    visited: Codes
    visited_sums: Array
    visited_factors: Singles
    maxima: Array
    keys: Ints


@kernel
def count_terms(left: Matrix, rows: Ints, right_offsets: Ints, terms: Ints) -> None:
    """The number of additions behind each of these rows of the product."""
    for index, row in enumerate(rows):
        terms[index] = _terms(left, row, right_offsets)


@kernel
def multiply_rows(
    product: Product, rows: Ints, scratch: Scratch, lengths: Ints, columns: Array, values: Singles
) -> int:
    """Write these rows of the product one after another, and return the number of entries."""
    used, keys = 0, scratch.keys
    for index, row in enumerate(rows):
        found = _find_candidates(product, row, scratch)
        if found > product.most:
            selection.keep_best(keys, found, product.most)
            found = product.most
        if product.best_first:
            selection.sort_falling(keys, found)
        for place in range(unsigned(found)):
            columns[unsigned(used) + place] = selection.column_of(keys[place])
            values[unsigned(used) + place] = selection.value_of(keys[place])
        lengths[index] = found
        used += found
    return used


@inlined
def _terms(left: Matrix, row: int, right_offsets: Ints) -> int:
    terms = 0
    for entry in entries(left.offsets, row):
        if _factor(left, entry):
            inner = signed(left.columns[entry])
            terms += right_offsets[unsigned(inner + 1)] - right_offsets[unsigned(inner)]
    return terms


@inlined
def _factor(matrix: Matrix, entry: int) -> Any:
    return matrix.values[entry] if len(matrix.values) else np.float32(1)


@subroutine
def _find_candidates(product: Product, row: int, scratch: Scratch) -> int:
    """Fill `scratch.keys` with a row's best cells and a few more, and return their number."""
    terms = _terms(product.left, row, product.right.offsets)
    if not terms:
        return 0
    scale = np.float64(product.scales[row]) if len(product.scales) else 1.0
    sums, factors = scratch.sums, product.formula.column_factors
    is_sparse = terms * _SCAN_GAIN < product.width
    _add_up(product, row, scale, sums, scratch.visited, is_sparse)
    if is_sparse:
        _read_visited(scratch, terms, factors)
        sums, factors = scratch.visited_sums, scratch.visited_factors
    count = padded(terms if is_sparse else product.width)
    groups = min(max(padded(3 * product.most), _LEAST_GROUPS), count)
    _grade(product.formula, row, 1 / scale, sums, factors, count, scratch.maxima[:groups])
    threshold = NOTHING + 1
    if groups > product.most:
        threshold = selection.find_threshold(scratch.maxima, groups, product.most, threshold)
    columns = scratch.visited[: count if is_sparse else 0]
    return selection.take_keys(sums, count, columns, threshold, product.most, scratch.keys)


@subroutine
def _add_up(
    product: Product, row: int, scale: float, sums: Array, visited: Codes, is_sparse: bool
) -> None:
    left, right, floats = product.left, product.right, sums.view(np.float32)
    visits, end = unsigned(0), unsigned(left.offsets[row + 1])
    for entry in entries(left.offsets, row):
        if entry + unsigned(_AHEAD) < end:
            prefetch_row(right, left.columns[entry + unsigned(_AHEAD)])
        factor, inner = _factor(left, entry), left.columns[entry]
        if not factor:
            continue
        first, last = unsigned(right.offsets[inner]), unsigned(right.offsets[inner + 1])
        if is_sparse:
            for place in range(last - first):
                visited[visits + place] = right.columns[first + place]
            visits += last - first
        if not len(right.values):
            term = max(np.int32(factor * scale + 0.5), np.int32(1))
            if len(product.copies):
                term = np.int32(term * product.copies[inner])
            for place in range(first, last):
                sums[right.columns[place]] += term
        elif last - first == product.width:
            for column in range(last - first):
                floats[column] += factor * right.values[first + column]
        else:
            for place in range(first, last):
                floats[right.columns[place]] += factor * right.values[place]
    if len(product.banned.columns):
        for entry in entries(product.banned.offsets, row):
            sums[product.banned.columns[entry]] = 0


@inlined
def prefetch_row(matrix: Matrix, row: int) -> None:
    """Start to load the head of a row."""
    first = matrix.offsets[row]
    prefetch(matrix.columns, first)
    prefetch(matrix.columns, first + 32)
    if len(matrix.values):
        prefetch(matrix.values, first)
        prefetch(matrix.values, first + 16)


@subroutine
def _read_visited(scratch: Scratch, visits: int, factors: Singles) -> None:
    """Move each visited column's sum to its first visit. Its later visits find a zero."""
    for visit in range(unsigned(visits)):
        column = scratch.visited[visit]
        scratch.visited_sums[visit], scratch.sums[column] = scratch.sums[column], 0
        if len(factors):
            scratch.visited_factors[visit] = factors[column]


@subroutine
def _grade(
    formula: Formula,
    row: int,
    unit: float,
    sums: Array,
    factors: Singles,
    count: int,
    maxima: Array,
) -> None:
    """Turn sums into grades, and note the greatest of each group. Groups interleave."""
    for group in range(len(maxima)):
        maxima[group] = NOTHING
    row_factor = formula.row_factors[row] if len(formula.row_factors) else np.float32(1)
    given = (np.float32(unit), row_factor, formula.constant)
    # With the kind as a constant, each call compiles to a vector loop of its own.
    if formula.kind == SUM:
        _grade_as(SUM, given, sums, factors, count, maxima)
    elif formula.kind == SCALED:
        _grade_as(SCALED, given, sums, factors, count, maxima)
    elif formula.kind == RATIO:
        _grade_as(RATIO, given, sums, factors, count, maxima)
    elif formula.kind == SQUARED_RATIO:
        _grade_as(SQUARED_RATIO, given, sums, factors, count, maxima)
    elif formula.kind == SHRUNK:
        _grade_as(SHRUNK, given, sums, factors, count, maxima)
    elif formula.kind == JACCARD:
        _grade_as(JACCARD, given, sums, factors, count, maxima)
    else:
        _grade_as(LIKELIHOOD, given, sums, factors, count, maxima)


@inlined
def _grade_as(
    kind: int, given: Any, sums: Array, factors: Singles, count: int, maxima: Array
) -> None:
    start = unsigned(0)
    while start < count:
        for group in range(min(unsigned(len(maxima)), unsigned(count) - start)):
            cell = sums[start + group]
            factor = np.float32(1) if kind == SUM else factors[start + group]
            grade = grade_of(_value(kind, given, cell, factor))
            sums[start + group] = grade = grade if cell else np.int32(NOTHING)
            maxima[group] = max(maxima[group], grade)
        start += unsigned(len(maxima))


@inlined
def _value(kind: int, given: Any, cell: Any, column_factor: Any) -> Any:
    if kind <= SCALED:
        return np.int32(cell).view(np.float32) * column_factor
    unit, row_factor, constant = given
    total = np.float32(cell) * unit
    # Each quotient is rounded once before it is scaled, so that equal ratios tie exactly.
    if kind == RATIO:
        return total / column_factor * row_factor
    if kind == SQUARED_RATIO:
        return total * total / column_factor * row_factor
    if kind == SHRUNK:
        return total / (row_factor * column_factor + np.float32(constant))
    if kind == JACCARD:
        return total / (row_factor + column_factor - total)
    return likelihood_ratio(total, row_factor, column_factor, constant)
