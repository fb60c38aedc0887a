"""Makes W by each method."""

from functools import partial

import numpy as np

from orework import memory
from orework.engine import Blocks, Engine, Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Array, offsets_of
from orework.recommender.algorithm import ease
from orework.recommender.algorithm.product import column_factors, multiply
from orework.recommender.algorithm.training import Cells, Rows, Statistics, Training
from orework.recommender.algorithm.weights import BroadcastWeights, PartitionedWeights, Weights
from orework.recommender.dataset import matrices
from orework.recommender.kernels import product as kinds
from orework.recommender.kernels.matrix import ONES, Matrix
from orework.recommender.kernels.product import Formula, Product
from orework.recommender.params import Method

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
        return BroadcastWeights(ease.solve(counts, method.regularization))

    weights = _pruned_rows(training, method)
    if method.prune == "candidate":
        weights = _turned(weights, width, threads)
    if method.name == "rp3beta":
        weights = _as_walk(weights, method, training.engine)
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
    # A discount adds floats in the order of a row, which must not depend on the tiles.
    wanted = Cells(formula, most, _FEWER, alpha, best_first=bool(method.discount))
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


def _as_walk(weights: Matrix, method: Method, engine: Engine) -> Matrix:
    """Scale the rows to the chances of a random walk's step, and sharpen and discount them."""
    matrices.scale_rows_to_one(weights, engine.threads)
    if method.power != 1:
        np.power(weights.values, np.float32(method.power), out=weights.values)
        matrices.scale_rows_to_one(weights, engine.threads)
    return _discounted(weights, method, engine) if method.discount else weights


def _discounted(walk: Matrix, method: Method, engine: Engine) -> Matrix:
    """The best positive cells of W - discount W W, which is (I - discount W) W."""
    width, threads = walk.row_count, engine.threads
    memory.require(3 * (walk.values.nbytes + walk.columns.nbytes), "discount=", _FEWER)

    def discount_rows(rows: slice) -> Matrix:
        starts, items = walk.offsets[:-1], np.arange(width)
        left = Matrix(
            walk.offsets + np.arange(width + 1),
            np.insert(walk.columns.astype(np.uint32), starts, items),
            np.insert(walk.values * np.float32(-method.discount), starts, 1),
        )
        itself, most = matrices.one_each(items), min(method.neighbors, width)
        product = Product(left, walk, itself, Formula(kinds.SUM), width, most, False)
        found = multiply(product, items[rows], threads, _FEWER)
        return matrices.only_entries(found, found.values > 0)

    ranges = slices_by_cost(walk.lengths + 1, engine.shard_count(walk.values.nbytes))
    return matrices.stacked(engine.spread(ranges).map(discount_rows).collect())
