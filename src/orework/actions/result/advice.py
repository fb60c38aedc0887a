"""The result of `ActionRules.advise`."""

from typing import TYPE_CHECKING

import polars as pl

from orework.engine.run import Run
from orework.results.result import Result
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.reports.story import Story


class Advice(Result):
    """Each customer's risk and best actions, in the order of the input.

    `.table` has `id`, `rank` (from 1), `action` (the changes), `rule`, `risk` (the customer's own
    chance of the undesired outcome), and the rule's raw and adjusted effects with their intervals.
    If the rules have a value, `cost` and the expected `profit` for this one customer follow. A
    customer whom no rule fits has one row, with only `id` and `risk`.

    From rules that were not adjusted, such a customer has no row, and `risk` is the rule's.
    """

    def __init__(
        self,
        tables: Tables,
        schema: pl.Schema,
        rows: int,
        run: Run,
        caveat: str,
        *,
        has_own_risk: bool,
    ) -> None:
        super().__init__(tables, schema, rows, run)
        self._caveat, self._has_own_risk = caveat, has_own_risk

    @property
    def headline(self) -> str:
        counts = self.summary.counts
        if not counts["advised"]:
            risk = ", so each has only a risk" * self._has_own_risk
            return (
                f"No rule that promises a gain fits any customer{risk}. Rules of a lower"
                " min_support fit more, and a rule gains nothing if its cost outweighs its effect."
            )
        advised = f"Advice for {counts['advised']:,} of {counts['customers']:,} customers."
        return f"{advised} {self._caveat}"

    def preview(self, rows: int = 10) -> pl.DataFrame:
        return super().preview(rows).drop(pl.selectors.matches("^rule$|_low$|_high$"))

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.actions.charts.advice import of_advice

        return of_advice(self, show_customers)
