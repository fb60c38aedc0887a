"""The features of a regression: indicators of values, linear splines, and products of these."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from orework import memory
from orework.actions.kernels import design as kernels
from orework.actions.kernels.design import Design, Singles
from orework.kernels.arrays import Floats, Ints, Shorts, offsets_of

# Features are numbered in 16 bits.
MOST_FEATURES = 1 << 16


class Basis(NamedTuple):
    """The features of one column. A code lies `fractions[code]` of the way to the next feature.

    Attributes:
        column: The column's place among the attributes.
        size: The number of features.
        features: Each code's feature.
        fractions: None if each code is wholly in its feature.
    """

    column: int
    size: int
    features: Shorts
    fractions: Singles | None = None


# The tensor product of some columns' bases. That of none is the intercept.
Factor = tuple[Basis, ...]


def size_of(factor: Factor) -> int:
    """The number of a factor's features."""
    return math.prod(basis.size for basis in factor)


def columns_of(factor: Factor) -> set[int]:
    """The columns that a factor reads."""
    return {basis.column for basis in factor}


def first_features(factors: Sequence[Factor]) -> Ints:
    """Where each factor's features start, and where the last one's end."""
    return offsets_of(np.array([size_of(factor) for factor in factors], np.int64))


def build_design(
    factors: Sequence[Factor], codes: Shorts | Mapping[int, Shorts], row_count: int
) -> Design:
    """The design matrix of rows whose cell in column c has the code `codes[c][row]`."""
    widths = [2 ** sum(basis.fractions is not None for basis in factor) for factor in factors]
    firsts = first_features(factors)[:-1].astype(np.uint16).repeat(widths)
    design = Design(np.tile(firsts, (row_count, 1)), np.ones((row_count, len(firsts)), np.float32))
    for factor, first in zip(factors, offsets_of(np.array(widths)).tolist(), strict=False):
        slots, stride = np.array([first]), 1
        for column, size, features, fractions in factor:
            kernels.add_levels(codes[column], features * stride, slots, design)
            if fractions is not None:
                kernels.interpolate(codes[column], fractions, slots, stride, design)
                slots = first + np.arange(2 * len(slots))
            stride *= size
    return design


def half_gram(design: Design, weights: Floats, feature_count: int) -> Floats:
    """With its transpose, the weighted sum of the product of each two features."""
    half = memory.full((feature_count, feature_count), 0)
    kernels.add_half_gram(design, weights, half)
    return half


def multiply(design: Design, coefficients: Floats) -> Floats:
    """Each row's linear predictor."""
    out = np.empty(len(design.features))
    kernels.multiply(design, coefficients, out)
    return out
