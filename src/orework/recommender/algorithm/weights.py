"""The item x item matrix W, and the best cells of X W."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from orework.engine import Blocks, Engine, Threads, moved
from orework.engine.local import LocalBlocks
from orework.recommender.algorithm.product import NO_BAN, best_of_parts, multiply
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Query
from orework.recommender.kernels.matrix import ONES, Matrix, Singles
from orework.recommender.kernels.product import SCALED, SUM, Formula, Product

_Numbered: TypeAlias = tuple[int, Any]

FEWER_ROWS = "Lower n, or name some users."

_ALL_ITEMS = Formula(SUM)


class Request(NamedTuple):
    """Which items may be offered, and how many. `allowed` has a 1 or 0 for each, or is empty."""

    n: int
    allowed: Singles = ONES
    include_seen: bool = False
    reasons: bool = False


class Scored(NamedTuple):
    """A query, and for each of its rows the best items that have a score, best first."""

    query: Query
    best: Matrix


class _Answer(NamedTuple):
    """What one part of W, which has `width` items, offers to the query of this number."""

    home: int
    query: Query | None
    best: Matrix
    width: int


class Weights(Protocol):
    """W, with a row for each owned item and a column for each candidate."""

    @property
    def parts(self) -> Blocks[Matrix]:
        """Matrices that add up to W. No two share a column."""

    def score(self, queries: Blocks[Query], request: Request, engine: Engine) -> Blocks[Scored]:
        """Answer each query. They are blocks of this engine."""


@dataclass(frozen=True)
class BroadcastWeights:
    """A pruned or small W. The driver holds it, and sends it to the histories."""

    matrix: Matrix

    @property
    def parts(self) -> Blocks[Matrix]:
        return LocalBlocks([self.matrix])

    def score(self, queries: Blocks[Query], request: Request, engine: Engine) -> Blocks[Scored]:
        return queries.map(partial(score_query, self.matrix, request, engine.threads))


@dataclass(frozen=True)
class PartitionedWeights:
    """An unpruned W, in parts that never meet. Each query meets each part in a task of its own."""

    parts: Blocks[Matrix]
    part_count: int
    engine: Engine

    @classmethod
    def of(cls, parts: Blocks[Matrix], engine: Engine) -> "PartitionedWeights":
        """Compute and keep these parts."""
        parts = parts.persist()
        return cls(parts, parts.map(lambda _: 1).reduce(sum), engine)

    def score(self, queries: Blocks[Query], request: Request, engine: Engine) -> Blocks[Scored]:
        queries, threads = queries.persist(), engine.threads
        parts = moved(self.parts, self.engine, engine)
        query_count, part_count = queries.map(lambda _: 1).reduce(sum), self.part_count
        grid = [(query, part) for query in range(query_count) for part in range(part_count)]

        def route(numbered: _Numbered) -> list[_Numbered | None]:
            side = 0 if isinstance(numbered[1], Query) else 1
            return [numbered if pair[side] == numbered[0] else None for pair in grid]

        def score_pair(pieces: list[_Numbered | None]) -> _Answer:
            (home, query), (index, part) = filter(None, pieces)
            best = score_query(part, request, threads, query).best
            # The query itself goes home only once.
            return _Answer(home, None if index else query, best, part.row_count)

        def return_home(answer: _Answer) -> list[_Answer | None]:
            return [answer if home == answer.home else None for home in range(query_count)]

        blocks: Blocks[_Numbered] = queries.enumerate()
        pairs = blocks.chain(parts.enumerate()).shuffle(len(grid), route)
        answers = pairs.map(score_pair).shuffle(query_count, return_home)
        return answers.map(lambda found: _best_of(list(filter(None, found)), request.n, threads))


def score_query(weights: Matrix, request: Request, threads: Threads, query: Query) -> Scored:
    """Answer one query from one matrix. Seen items score their `repeats`, if it has those."""
    has_own_scores = request.include_seen and len(query.repeats)
    plain = request._replace(include_seen=False) if has_own_scores else request
    best = multiply(scoring(weights, plain, query.seen), query.rows, threads, FEWER_ROWS)
    if has_own_scores:
        own = query.seen._replace(values=query.repeats)
        own = matrices.with_columns_as(own, matrices.column_type(weights.row_count))
        # Each row of the left side picks one row of `own`, and bans nothing.
        picking = scoring(own, request, matrices.one_each(query.rows))
        picking = picking._replace(width=weights.row_count)
        repeats = multiply(picking, np.arange(len(query.rows)), threads, FEWER_ROWS)
        best = best_of_all([best, repeats], weights.row_count, request.n, threads)
    return Scored(query, best)


def best_of_all(parts: list[Matrix], width: int, most: int, threads: Threads) -> Matrix:
    """The best cells in each row of the sum of matrices, best first."""
    places = np.tile(np.arange(parts[0].row_count), len(parts))
    return best_of_parts(matrices.stacked(parts), places, width, most, True, threads, FEWER_ROWS)


def scoring(weights: Matrix, request: Request, seen: Matrix) -> Product:
    """X W, cut to what was requested."""
    formula = Formula(SCALED, ONES, request.allowed) if len(request.allowed) else _ALL_ITEMS
    banned = NO_BAN if request.include_seen else seen
    return Product(seen, weights, banned, formula, weights.row_count, request.n, True)


def _best_of(answers: list[_Answer], n: int, threads: Threads) -> Scored:
    """One answer from those that the parts gave to the same query, in the order of the parts."""
    _, query, best, width = answers[0]
    assert query is not None
    if len(answers) > 1:
        best = best_of_all([answer.best for answer in answers], width, n, threads)
    return Scored(query, best)
