"""Makes W by each method."""

from functools import partial

import numpy as np

from orework import memory
from orework.engine import Engine, Threads
from orework.engine.threads import slices_by_cost
from orework.kernels.arrays import Array, Ints, offsets_of
from orework.recommender import ease, matrices
from orework.recommender.kernels import product as kinds
from orework.recommender.kernels.matrix import ONES, Matrix
from orework.recommender.kernels.product import Formula, Product
from orework.recommender.methods import Method
from orework.recommender.product import NO_BAN, column_factors, multiply
from orework.recommender.training import Census, Shard, Training
from orework.recommender.weights import HeldWeights, SpreadWeights, Weights
from orework.tables.ids import look_up

_FEWER = "Lower neighbors=."
_PRUNE = 'Keep fewer weights, as with method="rp3beta" and neighbors=100.'


def fit(training: Training, method: Method) -> Weights:
    """The weights of any method but `auto`."""
    threads, width = training.engine.threads, training.width
    if method.name == "cooccurrence":
        parts = training.shards.map(partial(_shares, training.census.reach, threads))
        return SpreadWeights.of(parts, training.engine)
    if method.name == "ease":
        ease.require_memory(width)
        ones = np.ones(width)
        counts = training.shards.map(partial(_unpruned_rows, ones, threads)).collect()
        return HeldWeights(ease.solve(counts, method.regularization))

    formula = _formula(method, training.census)
    rows = training.shards.map(partial(_pruned_rows, method, formula, threads))
    weights = matrices.stacked(rows.collect())
    if method.prune == "candidate":
        weights = _turned(weights, width, threads)
    if method.name == "rp3beta":
        weights = _as_walk(weights, method, training.engine)
    return HeldWeights(weights)


def _formula(method: Method, census: Census) -> Formula:
    """The formula for rows that are owned items, or candidates if those are what is pruned."""
    # An item that nobody likes has no sum to divide.
    users = np.maximum(census.popularity, 1).astype(np.float64)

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
        return formula(kinds.LIKELIHOOD, users, users, census.users)
    if method.shrink:
        return formula(kinds.SHRUNK, np.sqrt(users), np.sqrt(users), method.shrink)
    return formula(kinds.SQUARED_RATIO, 1 / users, users)


def _pruned_rows(method: Method, formula: Formula, threads: Threads, shard: Shard) -> Matrix:
    by_item, width = shard.by_item, shard.by_item.row_count
    if method.name == "rp3beta":
        votes = (np.maximum(shard.by_user.lengths, 1) ** -method.alpha).astype(np.float32)
        by_item = by_item._replace(values=look_up(by_item.columns, votes, threads))
    itself, most = matrices.one_each(np.arange(width)), min(method.neighbors, width)
    product = Product(by_item, shard.by_user, itself, formula, width, most, False)
    rows = multiply(product, shard.items, threads, _FEWER)
    if formula.kind == kinds.SQUARED_RATIO:
        np.sqrt(rows.values, out=rows.values)
    return rows


def _unpruned_rows(factors: Array, threads: Threads, shard: Shard) -> Matrix:
    """A shard's rows of C, diagonal included, each times its item's factor."""
    width = len(factors)
    formula = Formula(kinds.RATIO, factors.astype(np.float32), column_factors(np.ones(width)))
    product = Product(shard.by_item, shard.by_user, NO_BAN, formula, width, width, False)
    return multiply(product, shard.items, threads, _PRUNE)


def _shares(reach: Ints, threads: Threads, shard: Shard) -> Matrix:
    """The columns of W for a shard's items: each is its row of C over that row's sum."""
    rows = _unpruned_rows(1 / np.maximum(reach, 1), threads, shard)
    lengths = np.zeros(len(reach), np.int64)
    lengths[shard.items] = rows.lengths
    return _turned(rows._replace(offsets=offsets_of(lengths)), len(reach), threads)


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
