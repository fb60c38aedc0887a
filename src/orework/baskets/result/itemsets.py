"""The result of `frequent_itemsets`."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from orework import memory
from orework.baskets.algorithm.itemsets import FoundSets
from orework.baskets.dataset.encoding import Baskets
from orework.engine import Threads
from orework.engine.run import Run
from orework.lattice.top import TOP_ORDER
from orework.plain_text import counted
from orework.results.result import Result
from orework.tables import steps

if TYPE_CHECKING:
    from orework.reports.story import Story


class Itemsets(Result):
    """Frequent itemsets.

    `.table` has `items` (ascending), `labels` if asked for, `count`, `support`.

    Attributes:
        passes: With `algorithm="apriori"`, a row for each `size` of set: how many sets are
            `possible`, were `joined`, were left as `candidates` after pruning, and were `frequent`.
    """

    def __init__(self, sets: FoundSets, baskets: Baskets, run: Run) -> None:
        found, self._problem, self.passes = sets
        items, basket_count, threads = baskets.items, baskets.data.row_count, run.engine.threads

        def finish(table: pl.DataFrame) -> pl.DataFrame:
            supported = table.with_columns(support=_shares(table["count"], basket_count, threads))
            return items.decode(supported, {"items": "labels"}, threads)

        with run.summary.phase("finish"):
            tables = found.tables.map(finish)
        schema = items.schema({"items": "labels"}) | {"count": pl.Int64, "support": pl.Float64}
        super().__init__(tables, pl.Schema(schema), found.rows, run)
        run.summary.counts["itemsets"] = found.rows
        self._encoded, self._items, self._basket_count = found.tables, items, basket_count

    @property
    def headline(self) -> str:
        least = f"at least {self._problem.min_count:,} of {self._basket_count:,} baskets"
        kind = f"{self._problem.target} ".removeprefix("all ")
        if not len(self):
            advice = "Try a lower min_support, or other sizes."
            return f"No {kind}itemset of the sizes asked for is in {least}. {advice}"
        found = counted(len(self), f"{kind}itemset is", f"{kind}itemsets are")
        return f"{found} in {least}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The most frequent itemsets."""
        best = steps.first_rows(self._encoded, TOP_ORDER, rows)
        support = _shares(best["count"], self._basket_count, Threads(1))
        return self._items.shown(best, ["items"]).with_columns(support=support)

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.baskets import charts

        return charts.itemsets_story(self)


def _shares(counts: pl.Series, total: int, threads: Threads) -> pl.Series:
    """NumPy's division is correctly rounded, so 7 of 25 is 0.28. Polars multiplies by 1 / total."""
    values, shares = counts.to_numpy(), memory.empty(len(counts), np.float64)
    parts = threads.slices(len(values), least=200_000, most=20_000_000)
    threads.map(lambda part: np.divide(values[part], total, out=shares[part]), parts)
    return pl.Series(shares)
