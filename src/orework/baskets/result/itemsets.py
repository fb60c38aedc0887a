"""The result of `frequent_itemsets`."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from orework import checks, memory
from orework.baskets.algorithm import ranking
from orework.baskets.algorithm.itemsets import FoundSets, best_first
from orework.baskets.algorithm.measures import totals_of
from orework.baskets.dataset.encoding import Baskets
from orework.baskets.model import TOTALS
from orework.baskets.params import ItemsetParams
from orework.baskets.result import headlines
from orework.engine import Threads
from orework.engine.run import Run
from orework.kernels.arrays import Ints
from orework.plain_text import counted
from orework.results.result import Result

if TYPE_CHECKING:
    from orework.reports.story import Story

LABELS = {"items": "labels"}


class Itemsets(Result):
    """Frequent itemsets.

    `.table` has `items` (ascending), their `labels` if there are any, `count` and `support`. The
    options add `group`, `revenue` and `customers`.

    Attributes:
        passes: With `algorithm="apriori"`, a row for each `size` of set: how many sets are
            `possible`, were `joined`, were left as `candidates` after pruning, and were `frequent`.
    """

    def __init__(self, sets: FoundSets, baskets: Baskets, params: ItemsetParams, run: Run) -> None:
        found, self._min_counts, self.passes = sets
        codebook, sizes, threads = baskets.codebook, baskets.group_sizes, run.engine.threads
        has = {"revenue": baskets.money_scale is not None, "customers": baskets.has_customers}
        schema = codebook.schema(LABELS) | {"count": pl.Int64(), "support": pl.Float64()}
        schema |= {name: dtype for name, dtype in TOTALS.items() if has[name]}

        def finish(table: pl.DataFrame) -> pl.DataFrame:
            supported = _with_support(table, sizes, threads)
            return codebook.decode(supported, LABELS, threads)[list(schema)]

        with run.summary.phase("finish"):
            super().__init__(found.tables.map(finish), pl.Schema(schema), found.rows, run)
        run.summary.counts["itemsets"] = found.rows
        self._encoded, self._codebook, self._group_sizes = found.tables, codebook, sizes
        self._spec, self._params, self._order = baskets.spec, params, best_first(baskets)

    @property
    def headline(self) -> str:
        share, kind = self._params.min_support, f"{self._params.kind} ".removeprefix("all ")
        baskets = headlines.all_baskets(int(self._group_sizes.sum()), self._codebook, self._spec)
        support = None if share is None else float(share)
        least = headlines.threshold(int(self._min_counts.min()), support, self._codebook, baskets)
        if not len(self):
            advice = "Try a lower min_support, or other sizes."
            return f"No {kind}itemset of the sizes asked for is in {least}. {advice}"
        found = counted(len(self), f"{kind}itemset is", f"{kind}itemsets are")
        return f"{found} in {least}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The sets that earn most, or else the most frequent. With groups, those of each."""
        best = self._codebook.shown(self._best(checks.whole_number("rows", rows, least=0)), LABELS)
        return best.select(name for name in self._schema if name != "labels")

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.baskets.charts.itemsets import itemsets_story

        codebook = self._codebook if show_customers else self._codebook.anonymous()
        return itemsets_story(self, codebook)

    def _readable(self) -> pl.DataFrame:
        order = ["group"] * ("group" in self._schema) + self._order[:-1]
        return headlines.by_name(self.table.sort(order, maintain_order=True), LABELS)

    def _best(self, count: int, min_size: int = 1) -> pl.DataFrame:
        """The best sets of at least this size, in codes."""
        tables = self._encoded
        if min_size > 1:
            tables = tables.map(lambda table: table.filter(pl.col("items").list.len() >= min_size))
        best = ranking.best_of_each_group(tables, self._order, count)
        best = ranking.in_turns(best, self._group_sizes).head(count)
        return _with_support(best, self._group_sizes, Threads(1))


def _with_support(sets: pl.DataFrame, group_sizes: Ints, threads: Threads) -> pl.DataFrame:
    """NumPy's division is correctly rounded, so 7 of 25 is 0.28. Polars multiplies by 1 / total."""
    counts, shares = sets["count"].to_numpy(), memory.empty(len(sets), np.float64)
    totals = np.broadcast_to(
        totals_of(sets, group_sizes) if "group" in sets else group_sizes, len(sets)
    )
    parts = threads.slices(len(sets), least=200_000, most=20_000_000)
    threads.map(lambda part: np.divide(counts[part], totals[part], out=shares[part]), parts)
    return sets.with_columns(support=shares)
