"""The item x item matrix W, and the best cells of X W."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import polars as pl

from orework.engine import Blocks, Engine, Threads
from orework.engine.local import LocalBlocks
from orework.kernels.arrays import offsets_of
from orework.recommender import matrices
from orework.recommender.histories import Query
from orework.recommender.kernels.matrix import ONES, Matrix, Singles
from orework.recommender.kernels.product import SCALED, SUM, Formula, Product
from orework.recommender.product import NO_BAN, multiply

_Numbered: TypeAlias = tuple[int, Any]

_ALL_ITEMS = Formula(SUM)


class Request(NamedTuple):
    """Which items may be offered, and how many. `allowed` has a 1 or 0 for each, or is empty."""

    n: int
    allowed: Singles = ONES
    include_seen: bool = False


class Scored(NamedTuple):
    """A query, and for each of its rows the best items that have a score, best first."""

    query: Query
    best: Matrix


class Weights(Protocol):
    """W, with a row for each owned item and a column for each candidate."""

    @property
    def parts(self) -> Blocks[Matrix]:
        """Matrices that add up to W. No two share a column."""

    def score(self, queries: Blocks[Query], request: Request, engine: Engine) -> Blocks[Scored]:
        """Answer each query. They are blocks of this engine."""


@dataclass(frozen=True)
class HeldWeights:
    """A pruned or small W. The driver holds it, and sends it to the histories."""

    matrix: Matrix

    @property
    def parts(self) -> Blocks[Matrix]:
        return LocalBlocks([self.matrix])

    def score(self, queries: Blocks[Query], request: Request, engine: Engine) -> Blocks[Scored]:
        return queries.map(partial(score_query, self.matrix, request, engine.threads))


@dataclass(frozen=True)
class SpreadWeights:
    """An unpruned W, in parts that never meet. Each query meets each part in a task of its own."""

    parts: Blocks[Matrix]
    part_count: int
    engine: Engine

    @classmethod
    def of(cls, parts: Blocks[Matrix], engine: Engine) -> "SpreadWeights":
        """Compute and keep these parts."""
        parts = parts.persist()
        return cls(parts, parts.map(lambda _: 1).reduce(sum), engine)

    def score(self, queries: Blocks[Query], request: Request, engine: Engine) -> Blocks[Scored]:
        queries, parts, threads = queries.persist(), self.parts, engine.threads
        if engine.name != self.engine.name:
            parts = engine.spread(parts.collect())
        query_count, part_count = queries.map(lambda _: 1).reduce(sum), self.part_count
        grid = [(query, part) for query in range(query_count) for part in range(part_count)]

        def deal(numbered: _Numbered) -> list[_Numbered | None]:
            side = 0 if isinstance(numbered[1], Query) else 1
            return [numbered if pair[side] == numbered[0] else None for pair in grid]

        def score_pair(pieces: list[_Numbered | None]) -> tuple[int, Scored]:
            (home, query), (_, part) = filter(None, pieces)
            return home, score_query(part, request, threads, query)

        def return_home(answer: tuple[int, Scored]) -> list[Scored | None]:
            return [answer[1] if home == answer[0] else None for home in range(query_count)]

        blocks: Blocks[_Numbered] = queries.enumerate()
        pairs = blocks.chain(parts.enumerate()).regroup(len(grid), deal)
        answers = pairs.map(score_pair).regroup(query_count, return_home)
        return answers.map(lambda found: _best_of(list(filter(None, found)), request.n))


def score_query(weights: Matrix, request: Request, threads: Threads, query: Query) -> Scored:
    """Answer one query from one matrix."""
    product = scoring(weights, request, query.seen)
    return Scored(query, multiply(product, query.rows, threads, "Lower n, or name some users."))


def scoring(weights: Matrix, request: Request, seen: Matrix) -> Product:
    """X W, cut to what was requested."""
    formula = Formula(SCALED, ONES, request.allowed) if len(request.allowed) else _ALL_ITEMS
    banned = NO_BAN if request.include_seen else seen
    return Product(seen, weights, banned, formula, weights.row_count, request.n, True)


def _best_of(answers: list[Scored], n: int) -> Scored:
    """One answer from those that the parts gave to the same query."""
    if len(answers) == 1:
        return answers[0]
    bests = [answer.best for answer in answers]
    cells = pl.concat(
        pl.DataFrame(
            {"row": matrices.row_of_each(best), "item": best.columns, "score": best.values}
        )
        for best in bests
    )
    cells = cells.sort("row", -pl.col("score"), "item")
    cells = cells.filter(pl.int_range(pl.len()).over("row") < n)
    lengths = np.minimum(np.sum([best.lengths for best in bests], 0), n)
    entries = (cells[name].to_numpy(writable=True) for name in ("item", "score"))
    return Scored(answers[0].query, Matrix(offsets_of(lengths), *entries))
