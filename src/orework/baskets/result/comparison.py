"""The result of `Rules.compare`."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from orework import checks
from orework.baskets.algorithm import ranking
from orework.baskets.algorithm.comparison import Compared
from orework.baskets.algorithm.measures import SIDES
from orework.baskets.algorithm.scope import FEWEST_BASKETS
from orework.baskets.dataset.groups import split_periods
from orework.baskets.model import RuleSet
from orework.baskets.result import headlines
from orework.engine.run import Run
from orework.plain_text import counted
from orework.results.result import Result

if TYPE_CHECKING:
    from orework.reports.story import Story

LABELS = {"antecedent": "antecedent_labels", "consequent": "consequent_labels"}

_CELLS_TO_VARY = 1000
# A preview goes on with differences that are not clear, down to three standard errors.
_STRENGTH_TO_SHOW = 9
# A last period with less than this share of the baskets of the one before has only just begun.
_SLIVER = 0.25


class Comparison(Result):
    """Each rule in every group.

    `.table` has `antecedent` and `consequent` with their labels, `group`, its number of `baskets`,
    and the rule's `count`, `support`, `confidence`, `lift`, `revenue` and `customers` there.
    `reference_support` and `reference_confidence` are those of all other groups, or of the period
    before. Where a difference is clear, `difference` is "higher" or "lower", or for periods
    "rising" or "falling", and `measure` says whether of "support" or else of "confidence".
    `strength` is the chi-square of that measure, or else of the support, and its `p_value` is
    corrected for all rules and groups.
    """

    def __init__(self, compared: Compared, rules: RuleSet, run: Run) -> None:
        codebook, cells = rules.codebook, compared.cells
        assert codebook.groups is not None
        sides = codebook.items.decode(compared.rules, LABELS, run.engine.threads).rechunk()
        named = cells.drop("rule").with_columns(group=codebook.groups[cells["group"]])
        table = sides[cells["rule"]].hstack(named)
        super().__init__(run.engine.spread([table]), table.schema, len(table), run)
        self._rules, self._sides = rules, compared.rules
        self._clear = cells.filter(pl.col("difference").is_not_null())
        is_near = (pl.col("count") >= FEWEST_BASKETS) & (pl.col("strength") >= _STRENGTH_TO_SHOW)
        self._leading = cells.filter(pl.col("difference").is_not_null() | is_near)
        self._groups = compared.groups
        run.summary.counts |= {"rules": len(sides), "clear differences": len(self._clear)}

    @property
    def headline(self) -> str:
        rules, period = counted(len(self._sides), "rule"), self._rules.spec.scope.every
        if not len(self._sides):
            return "There is no rule to compare. To compare the frequent rules, set min_support."
        if period is not None:
            return self._change(rules, period)
        if np.count_nonzero(self._rules.group_sizes) < 2:
            return "There is only one group, and so nothing to compare it with."
        differing = self._clear["rule"].n_unique()
        where = "between the groups" if len(self._groups) > 1 else "between this group and the rest"
        if not differing:
            return f"None of {rules} differs clearly {where}."
        verb = "differs" if differing == 1 else "differ"
        return f"{differing:,} of {rules} {verb} clearly {where}."

    def _change(self, rules: str, unit: str) -> str:
        """The headline for periods."""
        periods = self._periods
        if not len(shown := periods.filter("has_reference")):
            return f"There is no earlier {unit} to compare with."
        latest = shown.filter(pl.col("place") == pl.col("place").min())
        changes = self._clear.filter(pl.col("group").is_in(latest["group"].implode()))
        rose, fell = (
            changes.filter(difference=x)["rule"].n_unique() for x in ("rising", "falling")
        )
        name, where = latest["period"][0], " in some group" * (len(latest) > 1)
        text = f"Of {rules}, {rose:,} clearly rose in {name} and {fell:,} fell{where},"
        text += f" against the {unit} before."
        for sliver in shown.filter("is_sliver").head(1).rows(named=True):
            baskets = counted(sliver["baskets"], headlines.basket_noun(self._rules.spec))
            text += f" {sliver['period']} has only {baskets}."
        return text

    @cached_property
    def _periods(self) -> pl.DataFrame:
        """For each `group` that is shown, its `period`, and the `place` of that from the latest.

        A last period that `is_sliver` says little, and takes the last place.
        """
        assert self._rules.codebook.groups is not None
        values, names = split_periods(self._rules.codebook.groups)
        columns = {"value": values, "period": names, "baskets": self._rules.group_sizes}
        groups = pl.DataFrame(columns).with_row_index("group").filter(pl.col("baskets") > 0)
        baskets, period = pl.col("baskets"), pl.col("period")
        is_sliver = (period == period.max()) & (baskets < _SLIVER * baskets.shift(1, fill_value=0))
        periods = groups.group_by("period").agg(baskets.sum()).sort("period")
        periods = periods.with_columns(is_sliver=is_sliver)
        periods = periods.sort("is_sliver", "period", descending=[False, True]).with_row_index(
            "place"
        )
        groups = groups.select(
            "group", "period", has_reference=~pl.col("value").is_first_distinct()
        )
        return groups.filter(pl.col("group").is_in(self._groups.tolist())).join(
            periods, on="period"
        )

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The clearest differences: of the latest period, or of each group in turn."""
        best = self._best.head(checks.whole_number("rows", rows, least=0))
        assert self._rules.codebook.groups is not None
        shown = self._rules.codebook.items.shown(best, SIDES)
        shown = shown.with_columns(group=self._rules.codebook.groups[best["group"]])
        totals = [name for name in ("revenue", "customers") if name in shown]
        return shown[
            "group", *SIDES, "count", "difference", "measure", "share", "reference", *totals
        ]

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.baskets.charts.comparison import comparison_story

        rules = self._rules
        codebook = rules.codebook if show_customers else rules.codebook.anonymous()
        return comparison_story(self, codebook)

    def _readable(self) -> pl.DataFrame:
        order = [pl.col("difference").is_null(), -pl.col("strength")]
        return headlines.by_name(self.table.sort(order, maintain_order=True), LABELS)

    @cached_property
    def _best(self) -> pl.DataFrame:
        """Differences in codes, best first, with the `share` and `reference` that differ."""
        apart, by_support = (
            ["group", "is_lower"],
            pl.col("measure").fill_null("support") == "support",
        )
        cells = self._leading.with_columns(
            share=pl.when(by_support).then("support").otherwise("confidence"),
            reference=pl.when(by_support)
            .then("reference_support")
            .otherwise("reference_confidence"),
        )
        is_unclear, is_lower = pl.col("difference").is_null(), pl.col("share") < pl.col("reference")
        order = [
            is_unclear,
            ~by_support,
            -pl.col("strength"),
            -pl.col("confidence"),
            "rule",
            "group",
        ]
        cells = cells.with_columns(is_lower=is_lower).sort(order, nulls_last=True)
        turn = pl.int_range(pl.len()).over(apart)
        cells = cells.filter(turn < _CELLS_TO_VARY)
        best = ranking.varied(cells.hstack(self._sides[cells["rule"]]), apart)
        if self._rules.spec.scope.every is None:
            return best.sort(is_unclear, ~by_support, "is_lower", turn, maintain_order=True)
        best = best.join(self._periods["group", "place"], on="group", maintain_order="left")
        return best.sort(is_unclear, "place", ~by_support, turn, "is_lower", maintain_order=True)
