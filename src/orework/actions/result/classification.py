"""The result of `classification_rules`."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from orework.actions.algorithm.classification import BYTES_PER_RULE, ClassRules
from orework.actions.dataset.attributes import Attributes
from orework.actions.model import sets
from orework.engine.run import Run
from orework.results.result import Result

if TYPE_CHECKING:
    from orework.reports.story import Story


class ClassificationRules(Result):
    """LERS's rules, by falling confidence and then count.

    `.table` has `rule` (text), `conditions` (a list), `decision`, `kind` (`"certain"` or
    `"possible"`), `count`, `cover` (the rows that meet the conditions), `support` and `confidence`.
    """

    def __init__(self, rules: ClassRules, attributes: Attributes, run: Run) -> None:
        count, metrics = len(rules.metrics), rules.metrics
        with run.summary.phase("finish"):
            keys = sets.sizes(rules.terms), -metrics["count"].to_numpy()
            order = np.lexsort((*keys, -metrics["confidence"].to_numpy()))
            shares = np.array_split(order, run.engine.shard_count(count * BYTES_PER_RULE))
            parts = run.engine.spread([rules.take(share) for share in shares])
            schema = rules.take(order[:0]).to_table(attributes).schema
            super().__init__(parts.map(lambda part: part.to_table(attributes)), schema, count, run)
        certain = int((metrics["confidence"] == 1).sum())
        run.summary.counts |= {"certain rules": certain, "possible rules": count - certain}

    @property
    def headline(self) -> str:
        counts = self.summary.counts
        threshold = (
            f"for at least {self.summary.settings['min_count']:,} of {counts['rows']:,} rows"
        )
        if not len(self):
            return f"No rule holds {threshold}. Try a lower min_support or min_confidence."
        certain, possible = counts["certain rules"], counts["possible rules"]
        return f"{certain:,} certain and {possible:,} possible rules hold {threshold}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        return super().preview(rows)["rule", "kind", "count", "confidence"]

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.actions.charts.classification import of_classification

        return of_classification(self)
