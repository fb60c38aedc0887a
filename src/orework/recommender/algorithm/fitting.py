"""Makes W by each method."""

from functools import partial

import numpy as np

from orework import memory
from orework.engine import Blocks, Engine, Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Array, offsets_of
from orework.recommender.algorithm import ease
from orework.recommender.algorithm.product import column_factors
from orework.recommender.algorithm.training import Cells, Rows, Statistics, Training
from orework.recommender.algorithm.weights import (
    BroadcastWeights,
    PartitionedWeights,
    Weights,
    best_of_all,
)
from orework.recommender.dataset import matrices
from orework.recommender.kernels import product as kinds
from orework.recommender.kernels.matrix import ONES, Matrix
from orework.recommender.kernels.paths import discount_rows
from orework.recommender.kernels.product import Formula
from orework.recommender.params import Method

# How much a popular item's weights count when they are followed backwards.
_REVERSE_POPULARITY = 0.8
_TASK_STEPS = 20_000_000

_FEWER = "Lower neighbors=."
_PRUNE = 'Keep fewer weights, as with method="rp3beta" and neighbors=100.'


def fit(training: Training, method: Method) -> Weights:
    """The weights of any method but `auto`."""
    threads, width = training.engine.threads, training.width
    if method.name == "cooccurrence":
        shares = _unpruned_rows(training, 1 / np.maximum(training.statistics.reach, 1))
        return PartitionedWeights.of(
            shares.map(partial(_as_columns, width, threads)), training.engine
        )
    if method.name == "ease":
        ease.require_memory(width)
        counts = [rows.cells for rows in _unpruned_rows(training, np.ones(width)).collect()]
        return BroadcastWeights(ease.solve(counts, method.regularization, training.engine.threads))

    weights = _pruned_rows(training, method)
    if method.prune == "candidate":
        weights = _turned(weights, width, threads)
    if method.name == "rp3beta":
        walk = _as_walk(weights, method.power, threads)
        weights = _discounted(walk, method, training.engine) if method.discount else walk
        if method.symmetry:
            weights = _symmetrized(weights, walk, method, training)
    return BroadcastWeights(weights)


def _formula(method: Method, statistics: Statistics) -> Formula:
    """The formula for rows that are owned items, or candidates if those are what is pruned."""
    # An item that nobody likes has no sum to divide.
    users = np.maximum(statistics.popularity, 1).astype(np.float64)

    def formula(kind: int, rows: Array, columns: Array, constant: float = 0) -> Formula:
        return Formula(kind, rows.astype(np.float32), column_factors(columns), float(constant))

    if method.name == "rp3beta":
        # The owned item's own factor cancels when its row is scaled. It matters only to pruning.
        if method.prune == "owned":
            return formula(kinds.RATIO, ONES, users**method.beta)
        return formula(kinds.RATIO, users**-method.beta, users**method.alpha)
    if method.name == "jaccard":
        return formula(kinds.JACCARD, users, users)
    if method.name == "llr":
        return formula(kinds.LIKELIHOOD, users, users, statistics.users)
    if method.shrink:
        return formula(kinds.SHRUNK, np.sqrt(users), np.sqrt(users), method.shrink)
    return formula(kinds.SQUARED_RATIO, 1 / users, users)


def _pruned_rows(training: Training, method: Method) -> Matrix:
    formula, most = _formula(method, training.statistics), min(method.neighbors, training.width)
    alpha = method.alpha if method.name == "rp3beta" else 0
    # Both settings add floats in the order of a row, which must not depend on the tiles.
    wanted = Cells(
        formula, most, _FEWER, alpha, best_first=bool(method.discount or method.symmetry)
    )
    weights = matrices.stacked([rows.cells for rows in training.rows(wanted).collect()])
    if formula.kind == kinds.SQUARED_RATIO:
        np.sqrt(weights.values, out=weights.values)
    return weights


def _unpruned_rows(training: Training, factors: Array) -> Blocks[Rows]:
    """The rows of C, diagonal included, each times its item's factor."""
    width = training.width
    formula = Formula(kinds.RATIO, factors.astype(np.float32), column_factors(np.ones(width)))
    return training.rows(Cells(formula, width, _PRUNE, has_diagonal=True))


def _as_columns(width: int, threads: Threads, rows: Rows) -> Matrix:
    """The square matrix that has only these items' rows, as its columns."""
    lengths = np.zeros(width, np.int64)
    lengths[rows.items] = rows.cells.lengths
    return _turned(rows.cells._replace(offsets=offsets_of(lengths)), width, threads)


def _turned(square: Matrix, width: int, threads: Threads) -> Matrix:
    memory.require(10 * len(square.columns), "The weights", _PRUNE)
    turned = matrices.transposed(square, width, threads)
    return matrices.with_columns_as(turned, matrices.column_type(width))


def _as_walk(weights: Matrix, power: float, threads: Threads) -> Matrix:
    """Scale the rows to the chances of a random walk's step, and sharpen them."""
    matrices.scale_rows_to_one(weights, threads)
    if power != 1:
        np.power(weights.values, np.float32(power), out=weights.values)
        matrices.scale_rows_to_one(weights, threads)
    return weights


def _discounted(walk: Matrix, method: Method, engine: Engine) -> Matrix:
    """The best positive cells of W - discount W W."""
    memory.require(3 * (walk.values.nbytes + walk.columns.nbytes), "discount=", _FEWER)
    width, threads = walk.row_count, engine.threads
    ranges = slices_by_cost(walk.lengths + 1, engine.shard_count(walk.values.nbytes))
    parts = engine.spread(ranges).map(partial(_discount_range, walk, method.discount, threads))
    found = matrices.stacked(parts.collect())
    if method.prune == "candidate":  # Only then can a row have more than its neighbours.
        return best_of_all([found], width, min(method.neighbors, width), threads)
    return found


def _discount_range(walk: Matrix, discount: float, threads: Threads, rows: slice) -> Matrix:
    def compute(part: slice) -> Matrix:
        first, last = rows.start + part.start, rows.start + part.stop
        cells = matrices.rows_of(walk, slice(first, last))
        cells = cells._replace(values=np.empty_like(cells.values))
        sums = np.zeros(walk.row_count, np.float32)
        discount_rows(walk, first, last, discount, sums, cells.values)
        return matrices.only_entries(cells, cells.values > 0)

    costs = walk.lengths[rows] ** 2 + 1
    tasks = slices_by_cost(costs, int(costs.sum()) // _TASK_STEPS + threads.count)
    return matrices.stacked(threads.map(compute, tasks))


def _symmetrized(forward: Matrix, walk: Matrix, method: Method, training: Training) -> Matrix:
    """A mix of each item's weights and of the walk's steps that lead to it, both scaled to 1."""
    threads, width = training.engine.threads, training.width
    backward = _turned(walk, width, threads)
    factors = (training.statistics.popularity**_REVERSE_POPULARITY).astype(np.float32)
    backward.values[:] *= factors[backward.columns]
    for side, share in [(forward, 1 - method.symmetry), (backward, method.symmetry)]:
        matrices.scale_rows_to_one(side, threads)
        side.values[:] *= np.float32(share)
    return best_of_all([forward, backward], width, min(method.neighbors, width), threads)
