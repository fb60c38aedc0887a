"""The result of `action_rules`, and that of validating it."""

from typing import TYPE_CHECKING, Self, Unpack

import numpy as np
import polars as pl

from orework.actions.algorithm.advice import give_advice
from orework.actions.algorithm.validation import recount_on
from orework.actions.model import storage
from orework.actions.model.rules import RuleModel
from orework.actions.params import AdviceParams
from orework.actions.result.advice import Advice
from orework.actions.result.table import RuleTable
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.columns import listed
from orework.io.params import Reading
from orework.io.read import Data, open_source
from orework.plain_text import counted
from orework.public import public
from orework.results.models import Contents, Model, SavedModel

if TYPE_CHECKING:
    from orework.reports.story import Story

# A rule that prunes another ranks above it, so a preview needs to look only at the first rules.
_PREVIEWED = 20_000


class ActionRules(RuleTable, Model):
    """Action rules, by falling uplift or profit.

    `.table` has `rule` (text), `conditions` and `changes` (lists), `before_hits`, `before_cover`,
    `after_hits`, `after_cover`, `count`, `confidence`, the raw `effect`, `uplift`, and the 95%
    interval `effect_low` to `effect_high`. Then come `adjusted_effect`, with the other columns held
    equal, its interval `adjusted_low` to `adjusted_high`, and `overlap`. The adjusted effect is
    null if too few rows are comparable. A value adds `cost` and `profit`, and a vote adds `votes`.
    """

    KIND = "actions"

    @property
    def headline(self) -> str:
        members = self._model.attributes.members
        if not (leaks := [members[at].name for at in self._model.leaks]):
            return self._finding()
        return (
            f"No advice rests on a likely leak of the outcome: {listed(leaks)}. {self._finding()}"
        )

    def _finding(self) -> str:
        target = self._model.attributes.target
        goal = (
            f"from {target.name!r} = {target.values[0]!r} to {target.values[1]!r},"
            f" for at least {self._model.min_count:,} of {self._model.row_count:,} rows"
        )
        if len(self):
            return f"{counted(len(self), 'rule leads', 'rules lead')} {goal}. {self._model.caveat}"
        if "confirmed" in self.summary.counts:
            return "No rule was confirmed on the held-out rows. Try more rows, or fewer columns."
        if self._model.has_confidences:
            return f"No rule leads {goal}. Try a lower min_support or min_confidence."
        alike = ", once the other columns are held equal" * self._model.rules.is_adjusted
        return f"No rule clearly leads {goal}{alike}. To see weaker ones, pass min_confidence=0."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The pruned rules, by falling uplift or profit."""
        first = self._model.rules.take(slice(max(rows, _PREVIEWED)))
        best = first.pruned(self._model.atoms, self._run.engine.threads).take(slice(rows))
        return self._shown(
            best, ["count", "confidence", "effect", "adjusted_effect", "uplift", "profit"]
        )

    @public()
    def validate(
        self,
        data: Data,
        *,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> "Validation":
        """Measure the rules again on rows that they were not mined from.

        Args:
            data: Rows with all columns that were mined. Numbers are cut at the same edges.
        """
        run = self._run.follow_up(data, engine, threads)
        return Validation(recount_on(self._model, open_source(data, run, reading)), run, self)

    @public(AdviceParams)
    def advise(
        self,
        data: Data,
        *,
        id: str | None = None,
        n: int = AdviceParams.n,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> Advice:
        """Each customer's risk, and the best actions from the rules that the customer fits.

        The best rule has the highest `adjusted_low`, or with a value the highest expected profit
        for one customer. A rule is advised only if `adjusted_low` and any profit are above zero,
        and no action is advised twice.

        Args:
            data: A row for each customer. It needs only the columns that the rules test, and
                the risk is the better for each other column that the rules were mined with.
        """
        params = AdviceParams.of(locals())
        run = self._run.follow_up(data, engine, threads)
        advice = give_advice(self._model, open_source(data, run, reading), params)
        return Advice(*advice, run, self._model.caveat, has_own_risk=bool(self._model.risk))

    apply = advise

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.actions.charts.rules import of_rules

        return of_rules(self)

    def _contents(self) -> Contents:
        return storage.to_contents(self._model)

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        return cls(storage.from_saved(saved), run)


class Validation(RuleTable):
    """Rules in their mined order, with the counts and measures of held-out rows.

    `.table` has the columns of the rules, then `mined_effect`, `mined_adjusted_effect`, and
    `confirmed`, which says that `adjusted_low` is above zero here. A measure is null if one side of
    the rule fits no row.
    """

    def __init__(self, model: RuleModel, run: Run, mined: ActionRules) -> None:
        super().__init__(model, run)
        self._mined, self._is_confirmed = mined, model.rules.metrics["confirmed"].to_numpy()
        run.summary.counts["confirmed"] = int(np.count_nonzero(self._is_confirmed))

    @property
    def headline(self) -> str:
        counts = self.summary.counts
        return (
            f"{counts['confirmed']:,} of {len(self):,} rules keep an effect above zero on"
            f" {counts['rows']:,} held-out rows. {self._model.caveat}"
        )

    def preview(self, rows: int = 10) -> pl.DataFrame:
        effect, low, _ = self._model.rules.deciding
        names = ["count", f"mined_{effect}", effect, low, "confirmed"]
        return self._shown(self._model.rules.take(slice(rows)), names)

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.actions.charts.rules import of_validation

        return of_validation(self)

    def confirmed(self) -> ActionRules:
        """The confirmed rules as they were mined, ready to advise with or to save."""
        model, run = self._mined._model, self._mined._run
        run = run.branch()
        run.inputs += self._run.inputs
        run.summary.counts["confirmed"] = self.summary.counts["confirmed"]
        return ActionRules(model._replace(rules=model.rules.where(self._is_confirmed)), run)
