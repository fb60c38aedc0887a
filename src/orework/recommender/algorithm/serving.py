"""Turns scores into the tables that users get."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from threading import get_ident
from typing import Any

import numpy as np
import polars as pl

from orework import checks, memory
from orework.io.parse.cleaning import may_need_cleaning
from orework.kernels.arrays import Codes, Ints, writable
from orework.orders.catalogue import Catalogue, Ids
from orework.recommender.algorithm.product import NO_BAN, column_factors, multiply_row
from orework.recommender.algorithm.weights import FEWER_ROWS, Request, Scored, scoring
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Histories, Query
from orework.recommender.kernels.filling import fill_rows
from orework.recommender.kernels.matrix import ONES, Matrix
from orework.recommender.kernels.paths import find_reasons
from orework.tables.ids import UNKNOWN

BYTES_PER_ROW = 64

_REASON_COLUMNS = "reason", "reason_label"
_SOURCES = pl.Series("source", ["model", "popular"], pl.Enum(["model", "popular"]))


@dataclass(frozen=True)
class ItemIndex:
    """The items on offer, and a number for each that orders them by popularity."""

    catalogue: Catalogue
    popularity: Ints

    def request(
        self,
        n: int,
        only: Ids | None,
        exclude: Ids | None,
        include_seen: bool = False,
        reasons: bool = False,
    ) -> Request:
        """Check the options that say which items to offer."""
        width = len(self.popularity)
        n = min(checks.whole_number("n", n), width)
        if only is None and exclude is None:
            return Request(n, ONES, include_seen, reasons)
        allowed = np.full(width, only is None)
        if only is not None:
            allowed[self._find("only", only)] = True
        if exclude is not None:
            allowed[self._find("exclude", exclude)] = False
        return Request(n, column_factors(allowed), include_seen, reasons)

    def filled(self, request: Request, scored: Scored) -> Matrix:
        """The scored lists, with the short ones filled from the most popular items."""
        query, best = scored
        room = len(query.rows) * request.n
        memory.require(room * BYTES_PER_ROW, "The result", FEWER_ROWS)
        if len(best.columns) == room:
            return best
        popular = self.popular
        if len(request.allowed):
            popular = popular[request.allowed[popular] != 0]
        banned = NO_BAN if request.include_seen else query.seen
        offsets, taken = np.zeros_like(best.offsets), np.zeros(len(self.popularity), np.bool_)
        into = Matrix(offsets, memory.empty(room, np.uint32), memory.empty(room, np.float32))
        used = fill_rows(best, banned, query.rows, popular, request.n, taken, into)
        return Matrix(offsets, into.columns[:used], into.values[:used])

    def recommendations(
        self, request: Request, weights: Matrix | None, scored: Scored
    ) -> pl.DataFrame:
        """The rows of `Recommendations`, for a query that is tagged with its users.

        With the `weights` that it was scored by, they have their reasons.
        """
        lists, users = self.filled(request, scored), scored.query.tags
        rows, ranks = _places(lists)
        items, scores = self.catalogue.columns(lists.columns), pl.Series("score", lists.values)
        sources = _SOURCES[pl.Series((lists.values == 0).astype(np.uint32))]
        reasons = [] if weights is None else self._reasons(weights, scored.query, lists)
        return pl.DataFrame([users[pl.Series(rows)], *items, ranks, scores, sources, *reasons])

    def _reasons(self, weights: Matrix, query: Query, lists: Matrix) -> list[pl.Series]:
        lists = matrices.with_columns_as(lists, np.uint32)
        best = Matrix(lists.offsets, np.zeros_like(lists.columns), np.zeros_like(lists.values))
        find_reasons(query.seen, query.rows, weights, lists, np.full(weights.row_count, -1), best)
        if len(query.repeats):
            is_own = matrices.are_among(matrices.keys(lists, query.rows), matrices.keys(query.seen))
            best.columns[is_own], best.values[is_own] = lists.columns[is_own], 1
        has_none = np.flatnonzero((best.values == 0) | (lists.values == 0))
        columns = self.catalogue.gather(pl.Series(best.columns).scatter(has_none, None))
        return [it.alias(name) for it, name in zip(columns, _REASON_COLUMNS, strict=False)]

    def one_list(
        self, weights: Matrix, request: Request, user: object, block: Histories
    ) -> pl.DataFrame | None:
        """The same rows for one user, if the block has just that id."""
        row = block.row_of(user)
        return None if row is None else self.list_of(weights, request, block, row)

    def list_of(
        self, weights: Matrix, request: Request, block: Histories, row: int
    ) -> pl.DataFrame:
        """The same for one row of a block. Every microsecond counts."""
        buffer = _output_buffer(get_ident(), request.n, weights.columns.dtype)
        found = multiply_row(scoring(weights, request, block.seen), row, buffer.best)
        if found < request.n:
            query = Query(block.seen, np.array([row]), block.users.slice(row, 1))
            _, items, scores = buffer.best
            best = Matrix(np.array([0, found]), items[:found], scores[:found])
            return self.recommendations(request, None, Scored(query, best))
        buffer.codes[:] = buffer.best.columns
        table = block.users.new_from_index(row, request.n).to_frame()
        rest = buffer.ranks, buffer.scores[buffer.every_row], buffer.sources
        return table.hstack([*self.catalogue.gather(buffer.places), *rest], in_place=True)

    def neighbors(self, scored: Scored) -> pl.DataFrame:
        """The rows of `Neighbors`, for a query with one item in each row."""
        query, best = scored
        memory.require(len(best.columns) * BYTES_PER_ROW, "The result", "Ask for fewer items.")
        rows, ranks = _places(best)
        items = self.catalogue.columns(query.seen.columns[rows])
        neighbors = self.catalogue.columns(best.columns, "neighbor", "neighbor_label")
        return pl.DataFrame([*items, *neighbors, ranks, pl.Series("score", best.values)])

    def contributions(self, scored: Scored) -> pl.DataFrame:
        """The rows of `Explanation`, for a query with one item in each row and one candidate."""
        query, best = scored
        items = self.catalogue.columns(query.seen.columns[best.lengths > 0])
        table = pl.DataFrame([*items, pl.Series("contribution", best.values)])
        contribution = pl.col("contribution")
        table = table.with_columns(share=contribution / contribution.sum())
        return table.sort(contribution, descending=True, maintain_order=True)

    def codes_of(self, names: pl.Series) -> Codes:
        """The item with each id, or else the most popular with that label, or else `UNKNOWN`."""
        codes = self.catalogue.vocabulary.encode(names)
        if self.catalogue.labels is None or not (is_unknown := codes == UNKNOWN).any():
            return codes
        labels, keys = self._by_label, names.filter(is_unknown).cast(pl.String).str.to_lowercase()
        codes[is_unknown] = keys.replace_strict(labels["key"], labels["code"], default=int(UNKNOWN))
        return codes

    def quick_codes(self, names: Iterable[Any]) -> tuple[Codes, int] | None:
        """A few items' distinct codes, ascending, and how many are unknown; or ask `codes_of`."""
        ids, labels = self._dictionaries
        codes, unknown = set(), 0
        for name in names:
            if type(name) is not str and type(name) is not int:
                return None
            code = ids.get(text := str(name))
            if code is not None or (code := labels.get(text.lower())) is not None:
                codes.add(code)
            elif may_need_cleaning(text):
                return None
            else:
                unknown += 1
        return np.array(sorted(codes), np.uint32), unknown

    def _find(self, option: str, names: Ids) -> list[int] | Codes:
        """`Catalogue.find`, with a quick way for a list of exact ids."""
        if type(names) is list and {*map(type, names)} <= {str, int}:
            codes = [self._dictionaries[0].get(str(name), -1) for name in names]
            if -1 not in codes:
                return codes
        return self.catalogue.find(option, names)

    @cached_property
    def _by_label(self) -> pl.DataFrame:
        labels = self.catalogue.labels
        table = pl.DataFrame({"code": self.popular}).with_columns(
            key=pl.lit(None, pl.String) if labels is None else labels[self.popular]
        )
        table = table.with_columns(pl.col("key").str.to_lowercase()).drop_nulls()
        return table.unique("key", keep="first")

    @cached_property
    def _dictionaries(self) -> tuple[dict[str, int], dict[str, int]]:
        ids = self.catalogue.vocabulary.ids.cast(pl.String).to_list()
        return dict(zip(ids, count())), dict(self._by_label["key", "code"].iter_rows())

    @cached_property
    def popular(self) -> Codes:
        """All items, from the most liked down."""
        return np.argsort(-self.popularity, kind="stable").astype(np.uint32)


def _places(lists: Matrix) -> tuple[Codes, pl.Series]:
    """The row of each entry, and its rank there."""
    rows = matrices.row_of_each(lists)
    return rows, pl.Series("rank", np.arange(1, len(rows) + 1) - lists.offsets[rows])


class _OutputBuffer:
    """A thread's room for one list, which NumPy writes and Polars reads in place.

    Making a Series of an array takes longer than scoring a short history. Those that share memory
    with the arrays are only gathered from, which copies, so no table ever changes.
    """

    def __init__(self, n: int, column_type: np.dtype[Any]) -> None:
        self.places = pl.Series(np.zeros(n, np.uint32))
        self.scores = pl.Series("score", np.zeros(n, np.float32))
        self.codes, values = (
            writable(series.to_numpy(allow_copy=False)) for series in (self.places, self.scores)
        )
        self.best = Matrix(np.zeros(2, np.int64), np.zeros(n, column_type), values)
        self.every_row = pl.Series(np.arange(n, dtype=np.uint32))
        self.ranks = pl.Series("rank", np.arange(1, n + 1))
        self.sources = _SOURCES.new_from_index(0, n)


@lru_cache(64)
def _output_buffer(thread: int, n: int, column_type: np.dtype[Any]) -> _OutputBuffer:
    return _OutputBuffer(n, column_type)
