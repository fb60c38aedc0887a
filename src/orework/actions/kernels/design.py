"""Builds a sparse design matrix, and takes the products that a regression needs."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from orework.actions.kernels.vectors import FLOATS, add_floats
from orework.kernels.arrays import Floats, Ints, Shorts, signed, unsigned
from orework.kernels.jit import inlined, kernel

Singles: TypeAlias = NDArray[np.float32]


class Design(NamedTuple):
    """A matrix in ELLPACK form: row r has `values[r, s]` in column `features[r, s]`."""

    features: Shorts
    values: Singles


@kernel
def add_levels(codes: Shorts, offsets: Shorts, slots: Ints, design: Design) -> None:
    """Move each row's entries in these slots on by the offset of its code."""
    for slot in slots:
        for row in range(len(codes)):
            design.features[row, unsigned(slot)] += offsets[codes[row]]


@kernel
def interpolate(codes: Shorts, fractions: Singles, slots: Ints, stride: int, out: Design) -> None:
    """Split each entry of these slots: its code's fraction moves `stride` features on.

    The new entries take the slots that follow the last of them.
    """
    for slot in slots:
        for row in range(len(codes)):
            moved = out.values[row, slot] * fractions[codes[row]]
            out.features[row, slot + len(slots)] = out.features[row, slot] + stride
            out.values[row, slot + len(slots)] = moved
            out.values[row, slot] -= moved


@kernel
def add_by_code(codes: Shorts, amounts: Floats, totals: Floats) -> None:
    """Add each row's amount to the total of its code."""
    for row in range(len(codes)):
        totals[codes[row]] += amounts[row]


@kernel
def add_half_gram(design: Design, weights: Floats, half: Floats) -> None:
    """Add to `half` a matrix that, with its transpose, makes the weighted Gram matrix."""
    features, values = design
    for row in range(len(weights)):
        for slot in range(features.shape[1]):
            feature, value = features[row, slot], weights[row] * values[row, slot]
            for earlier in range(slot):
                half[feature, features[row, earlier]] += value * values[row, earlier]
            half[feature, feature] += value * values[row, slot] / 2


@kernel
def write_covariances(half: Floats, means: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    """From half of the mean products of the features, the covariances of some with some."""
    for down, row in enumerate(rows):
        for across, column in enumerate(columns):
            one, other = unsigned(row), unsigned(column)
            out[down, across] = half[one, other] + half[other, one] - means[one] * means[other]


@kernel
def multiply(design: Design, coefficients: Floats, out: Floats) -> None:
    """Write the product of the matrix and a vector."""
    for row in range(len(out)):
        total = 0.0
        for slot in range(design.features.shape[1]):
            total += design.values[row, slot] * coefficients[design.features[row, slot]]
        out[row] = total


@kernel
def add_products(design: Design, weights: Floats, coefficients: Singles, out: Singles) -> None:
    """Add the weighted product of the design and a matrix whose width is a multiple of `FLOATS`."""
    width = out.shape[1]
    for lane in range(0, width, FLOATS):
        for row in range(len(weights)):
            for slot in range(design.features.shape[1]):
                start = signed(design.features[row, slot]) * width + lane
                scale = np.float32(weights[row]) * design.values[row, slot]
                add_floats(out, row * width + lane, coefficients, start, scale)


@kernel
def sum_by_cell(codes: Shorts, sizes: Ints, triples: Ints, amounts: Singles, out: Singles) -> None:
    """For each triple of columns, sum the rows of `amounts` in each cell of its cross table.

    The tables follow each other in `out`. The width of both matrices is a multiple of `FLOATS`.
    """
    start = 0
    for index in range(len(triples)):
        first, second, third = triples[index, 0], triples[index, 1], triples[index, 2]
        columns = codes[first], codes[second], codes[third]
        _sum_table(columns, sizes[second], sizes[third], amounts, out, start)
        start += sizes[first] * sizes[second] * sizes[third]


@inlined
def _sum_table(
    columns: tuple[Shorts, Shorts, Shorts],
    height: int,
    depth: int,
    amounts: Singles,
    out: Singles,
    start: int,
) -> None:
    width, (first, second, third) = amounts.shape[1], columns
    for lane in range(0, width, FLOATS):
        for row in range(len(amounts)):
            cell = start + (first[row] * height + second[row]) * depth + third[row]
            add_floats(out, cell * width + lane, amounts, row * width + lane, np.float32(1))
