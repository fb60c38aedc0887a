"""The result of `ActionRules.advise`."""

from typing import TYPE_CHECKING

import polars as pl

from orework.actions.model.text import CAVEAT
from orework.results.result import Result

if TYPE_CHECKING:
    from orework.reports.story import Story


class Advice(Result):
    """The best actions for each customer that a rule fits, in the order of the input.

    `.table` has `id`, `rank` (from 1), `action` (the changes), `rule`, and the rule's `risk` (the
    share of such customers with the undesired outcome), `effect`, `effect_low` and `effect_high`.
    If the rules have a value, `cost` and the expected `profit` for this one customer follow.
    """

    @property
    def headline(self) -> str:
        counts = self.summary.counts
        if not len(self):
            return (
                "No rule that promises a gain fits any customer. Rules of a lower min_support fit"
                " more, and a rule gains nothing if its cost outweighs its effect."
            )
        return f"Advice for {counts['advised']:,} of {counts['customers']:,} customers. {CAVEAT}"

    def preview(self, rows: int = 10) -> pl.DataFrame:
        return super().preview(rows).drop("rule", "effect_low", "effect_high")

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.actions import charts

        return charts.of_advice(self, show_customers)
