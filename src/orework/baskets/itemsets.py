"""`frequent_itemsets` and its result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Unpack

import numpy as np
import polars as pl

from orework import checks, memory
from orework.baskets import apriori, scope
from orework.baskets.dataset.encoding import Baskets, code_baskets
from orework.baskets.dataset.forms import read_baskets
from orework.engine import EngineChoice, Threads
from orework.engine.run import Run
from orework.errors import ParameterError
from orework.io.params import Reading
from orework.io.read import Data
from orework.lattice import search
from orework.lattice.kernels.families import Sizes
from orework.lattice.limits import Cap
from orework.lattice.problem import ANY_SIZE, Problem
from orework.lattice.search import Found
from orework.lattice.threshold import Threshold
from orework.lattice.top import TOP_ORDER, find_top
from orework.orders.catalogue import Ids
from orework.orders.params import OrderParams
from orework.plain_text import counted
from orework.public import public
from orework.results.result import Result
from orework.tables import steps

Kind = Literal["all", "closed", "maximal"]
Algorithm = Literal["auto", "apriori"]


class Itemsets(Result):
    """Frequent itemsets.

    `.table` has `items` (ascending), `labels` if asked for, `count`, `support`.

    Attributes:
        passes: With `algorithm="apriori"`, a row for each `size` of set: how many sets are
            `possible`, were `joined`, were left as `candidates` after pruning, and were `frequent`.
    """

    def __init__(
        self, found: Found, baskets: Baskets, run: Run, passes: pl.DataFrame | None = None
    ) -> None:
        items, basket_count, threads = baskets.items, baskets.data.row_count, run.engine.threads

        def finish(table: pl.DataFrame) -> pl.DataFrame:
            supported = table.with_columns(support=_shares(table["count"], basket_count, threads))
            return items.decode(supported, {"items": "labels"}, threads)

        with run.summary.phase("finish"):
            tables = found.tables.map(finish)
        schema = items.schema({"items": "labels"}) | {"count": pl.Int64, "support": pl.Float64}
        super().__init__(tables, pl.Schema(schema), found.rows, run)
        run.summary.counts["itemsets"] = found.rows
        self.passes = passes
        self._coded, self._items, self._basket_count = found.tables, items, basket_count

    @property
    def headline(self) -> str:
        least = f"at least {self.summary.settings['min_count']:,} of {self._basket_count:,} baskets"
        kind = f"{self.summary.settings['kind']} ".removeprefix("all ")
        if not len(self):
            advice = "Try a lower min_support, or other sizes."
            return f"No {kind}itemset of the sizes asked for is in {least}. {advice}"
        found = counted(len(self), f"{kind}itemset is", f"{kind}itemsets are")
        return f"{found} in {least}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The most frequent itemsets."""
        best = steps.first_rows(self._coded, TOP_ORDER, rows)
        support = _shares(best["count"], self._basket_count, Threads(1))
        return self._items.shown(best, ["items"]).with_columns(support=support)


@public()
def frequent_itemsets(
    data: Data,
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    label: str | None = None,
    quantity: str | None = None,
    leading_id: bool | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    top: int | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    kind: Kind = "all",
    algorithm: Algorithm = "auto",
    exclude: Ids | None = None,
    sort: bool = False,
    max_results: int = checks.DEFAULT_MAX_RESULTS,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Itemsets:
    """Find the sets of items that often share a basket.

    With no `min_support`, `min_count` or `top`, a threshold is chosen that gives a readable number
    of sets, and the summary says which.

    Args:
        data: Order lines, one row a basket, or a file of basket lines.
        basket: The column that identifies the basket. Repeated lines count once.
        item: The column of items, or of lists of items.
        label: A column of display names. Each item gets its commonest one.
        quantity: A column of quantities. Lines of zero or less are returns, and are left out.
        leading_id: Whether each basket line starts with the basket's id.
        min_support: The share of baskets, in (0, 1], that a set must reach. Inclusive.
        min_count: The same, as a number of baskets.
        top: Keep only this many of the most frequent sets, sorted. Ties go to the shorter set,
            then to the smaller ids.
        min_size: The fewest items in a set.
        max_size: The most items in a set. Larger sets still decide what is closed or maximal.
        kind: `"all"`; `"closed"` for sets that no superset equals in count; or `"maximal"` for
            sets with no frequent superset.
        algorithm: `"auto"` is the fastest. `"apriori"` finds the same sets level by level, and
            reports its `.passes`.
        exclude: Items to leave out of the search. Their baskets still count.
        sort: Order the rows as `top` does. They have a reproducible order in any case.
        max_results: Stop with a `LimitError` rather than give more sets than this.
        engine: `"local"`, `"spark"` or a SparkSession. A Spark DataFrame implies Spark.
        threads: The threads for kernels. By default all cores, or on Spark those of a task.
        **reading: How to read a file, and `where=` to keep only some rows.

    Examples:
        >>> sales = pl.DataFrame({"order": [1, 1, 2], "sku": ["jam", "tea", "tea"]})
        >>> frequent_itemsets(sales, basket="order", item="sku", min_support=1).table.rows()
        [(['tea'], 2, 1.0)]
    """
    threshold = Threshold.from_options(min_support, min_count, "baskets")
    problem = itemset_problem(kind, min_size, max_size, max_results)
    algorithm = checks.one_of("algorithm", algorithm, ("auto", "apriori"))
    if top is not None and (top := checks.whole_number("top", top)) > problem.cap.results:
        raise ParameterError(
            f"top is at most max_results, {problem.cap.results:,}, but got {top:,}."
        )

    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        columns = OrderParams(basket=basket, item=item, label=label, quantity=quantity)
        tables = read_baskets(data, run, columns, leading_id=leading_id, reading=reading)
        baskets = scope.without(code_baskets(tables, run), exclude)
    run.summary.settings |= {"kind": problem.target, "algorithm": algorithm}
    if top is not None and problem.target != "maximal":
        # The threshold of the top sets is only a bound, and is found along with them.
        problem = replace(problem, min_count=threshold.least_count(baskets.data.row_count) or 1)
        problem = replace(
            problem, cap=replace(problem.cap, advice="Set min_support, or lower min_size")
        )
        with run.summary.phase("search"):
            best = find_top(baskets.data, problem, run.engine, top)
        least = int(best["count"][-1]) if len(best) else problem.min_count
        threshold = Threshold(None, least)
        if algorithm == "auto":
            scope.with_threshold(problem, threshold, baskets, run)
            return Itemsets(Found(run.engine.spread([best]), len(best)), baskets, run)
        longest = max(best["items"].list.len().to_list(), default=problem.sizes.least)
        problem = replace(problem, sizes=Sizes(problem.sizes.least, longest))

    problem = scope.with_threshold(problem, threshold, baskets, run)
    with run.summary.phase("search"):
        passes = None
        if algorithm == "apriori":
            found, passes = apriori.find(baskets.data, problem, run.engine)
        else:
            found = search.find(baskets.data, problem, run.engine)
        if top is not None:
            best = steps.first_rows(found.tables, TOP_ORDER, top)
            found = Found(run.engine.spread([best]), len(best))
        elif sort:
            found = found.sorted(TOP_ORDER, run.engine)
    return Itemsets(found, baskets, run, passes)


def itemset_problem(kind: Kind, min_size: int, max_size: int | None, max_results: int) -> Problem:
    """Check the options that say which itemsets are wanted. The threshold is set later."""
    kind = checks.one_of("kind", kind, ("all", "closed", "maximal"))
    least = checks.whole_number("min_size", min_size)
    most = ANY_SIZE if max_size is None else checks.whole_number("max_size", max_size, least=least)
    advice = "Raise min_support, or set max_size"
    advice += ' or top=100, or use kind="closed"' if kind == "all" else ""
    cap = Cap(checks.whole_number("max_results", max_results), "itemsets", advice)
    return Problem(kind, 1, Sizes(least, most), cap)


def _shares(counts: pl.Series, total: int, threads: Threads) -> pl.Series:
    """NumPy's division is correctly rounded, so 7 of 25 is 0.28. Polars multiplies by 1 / total."""
    values, shares = counts.to_numpy(), memory.empty(len(counts), np.float64)
    parts = threads.slices(len(values), least=200_000, most=20_000_000)
    threads.map(lambda part: np.divide(values[part], total, out=shares[part]), parts)
    return pl.Series(shares)
