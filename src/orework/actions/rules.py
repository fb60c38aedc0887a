"""`action_rules`, its result, and the result of validating that."""

from copy import deepcopy
from typing import Self, Unpack

import numpy as np
import polars as pl

from orework import checks
from orework.actions import storing
from orework.actions.advice import Advice, give_advice
from orework.actions.cases import Bins, Choice, Names, read_cases
from orework.actions.changes import Costs, Limits
from orework.actions.plan import Book, find_rules
from orework.actions.request import Vote, check_flexible, check_request
from orework.actions.table import CAVEAT, RuleTable
from orework.actions.validation import recount_on
from orework.engine import EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.read import Data
from orework.plain_text import counted
from orework.public import public
from orework.results.models import Contents, Model, SavedModel

# A rule that prunes another ranks above it, so a preview needs to look only at the first rules.
_PREVIEWED = 20_000


class ActionRules(RuleTable, Model):
    """Action rules, by falling uplift or profit.

    `.table` has `rule` (text), `conditions` and `changes` (lists), `before_hits`, `before_cover`,
    `after_hits`, `after_cover`, `count`, `confidence`, `effect`, `uplift`, and the 95% interval
    `effect_low` to `effect_high`. A value adds `cost` and `profit`, and a vote adds `votes`.
    """

    KIND = "actions"

    @property
    def headline(self) -> str:
        target, settings = self._book.attributes.target, self.summary.settings
        goal = (
            f"from {target.name!r} = {target.values[0]!r} to {target.values[1]!r},"
            f" for at least {settings['min_count']:,} of {self._book.row_count:,} rows"
        )
        if len(self):
            return f"{counted(len(self), 'rule leads', 'rules lead')} {goal}. {CAVEAT}"
        if "confirmed" in self.summary.counts:
            return "No rule was confirmed on the held-out rows. Try more rows, or fewer columns."
        if "min_confidence" in settings:
            return f"No rule leads {goal}. Try a lower min_support or min_confidence."
        return f"No rule clearly leads {goal}. To see weaker ones, pass min_confidence=0."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The pruned rules, by falling uplift or profit."""
        first = self._book.rules.take(slice(max(rows, _PREVIEWED)))
        best = first.pruned(self._book.atoms, self._run.engine.threads).take(slice(rows))
        return self._shown(best, ["count", "confidence", "effect", "uplift", "profit"])

    @public()
    def validate(
        self,
        data: Data,
        *,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> "Validation":
        """Count the rules again on rows that they were not mined from.

        Args:
            data: Rows with the same attributes and target. Numbers are cut at the same edges.
            engine: Where the work runs. By default, where the rules were found.
            threads: The threads for kernels.
            **reading: How to read a file, and `where=` to keep only some rows.
        """
        run = self._run.follow_up(data, engine, threads)
        return Validation(recount_on(self._book, data, run, reading), run, self)

    @public()
    def advise(
        self,
        data: Data,
        *,
        id: str | None = None,
        n: int = 1,
        engine: EngineChoice = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> Advice:
        """The best actions for each customer, from the rules whose before-side the customer fits.

        The best rule has the highest `effect_low`, or with a value the highest expected profit for
        one customer. A rule with no effect or profit is never advised, and no action twice.

        Args:
            data: A row for each customer. It needs only the columns that the rules test.
            id: The column that identifies a customer. Without one, rows are numbered from 0.
            n: The most actions for one customer.
            engine: Where the work runs. By default, where the rules were found.
            threads: The threads for kernels.
            **reading: How to read a file, and `where=` to keep only some rows.
        """
        n = checks.whole_number("n", n)
        run = self._run.follow_up(data, engine, threads)
        return give_advice(self._book, data, id, n, run, reading)

    apply = advise

    def _contents(self) -> Contents:
        return storing.to_contents(self._book)

    @classmethod
    def _restore(cls, saved: SavedModel, run: Run) -> Self:
        return cls(storing.from_saved(saved), run)


class Validation(RuleTable):
    """Rules in their mined order, with the counts and measures of held-out rows.

    `.table` has the columns of the rules, then `mined_effect`, and `confirmed`, which says that
    `effect_low` is above zero here. A measure is null if one side of the rule fits no row.
    """

    def __init__(self, book: Book, run: Run, mined: ActionRules) -> None:
        super().__init__(book, run)
        self._mined, self._is_confirmed = mined, book.rules.figures["confirmed"].to_numpy()
        run.summary.counts["confirmed"] = int(np.count_nonzero(self._is_confirmed))

    @property
    def headline(self) -> str:
        counts = self.summary.counts
        return (
            f"{counts['confirmed']:,} of {len(self):,} rules keep an effect above zero on"
            f" {counts['rows']:,} held-out rows. {CAVEAT}"
        )

    def preview(self, rows: int = 10) -> pl.DataFrame:
        names = ["count", "mined_effect", "effect", "effect_low", "confirmed"]
        return self._shown(self._book.rules.take(slice(rows)), names)

    def confirmed(self) -> ActionRules:
        """The confirmed rules as they were mined, ready to advise with or to save."""
        book, run = self._mined._book, self._mined._run
        run = Run(run.engine, deepcopy(run.summary), run.inputs + self._run.inputs)
        run.summary.counts["confirmed"] = self.summary.counts["confirmed"]
        return ActionRules(book._replace(rules=book.rules.where(self._is_confirmed)), run)


@public()
def action_rules(
    data: Data,
    *,
    target: str,
    undesired: object,
    desired: object,
    stable: Names = (),
    flexible: Names,
    method: str = "aar",
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float | None = None,
    min_before_confidence: float | None = None,
    min_after_confidence: float | None = None,
    max_size: int | None = None,
    keep: bool = True,
    bins: Bins | None = None,
    categorical: Names = (),
    allow: Limits | None = None,
    forbid: Limits | None = None,
    costs: Costs | None = None,
    value: float | None = None,
    prune: bool = False,
    top: int | None = None,
    vote: int | None = None,
    recount: bool = True,
    shuffle: bool = True,
    vote_support: str = "scaled",
    seed: int = 0,
    max_results: int = checks.DEFAULT_MAX_RESULTS,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> ActionRules:
    """Find the changes that go with the desired outcome in place of the undesired one.

    A rule compares the rows that fit it before its changes with those that fit it after them.
    Thresholds are inclusive. With no support, one is chosen, and the summary says which. With no
    confidence, the rules are kept whose effect is clearly above zero, given how many were tried.

    Args:
        data: A row for each case. Blank cells and `?` are missing.
        target: The column of outcomes. Rows without one are left out.
        undesired: The outcome to move away from.
        desired: The outcome to move to.
        stable: The columns that rules may test but not change.
        flexible: The columns that rules may change.
        method: `"aar"` for all rules; `"aras"` or `"sargs"` for those built on certain rules.
        min_support: The share of rows, in (0, 1], that must fit each side and have its outcome.
        min_count: The same, as a number of rows.
        min_confidence: The least product of the two confidences below.
        min_before_confidence: The least share of undesired outcomes among the rows before.
        min_after_confidence: The least share of desired outcomes among the rows after.
        max_size: The most conditions and changes in a rule.
        keep: Whether a flexible column may also be a condition, and so keep its value.
        bins: For a column of numbers, the edges of its ranges. By default one with more than 12
            different numbers is cut into four.
        categorical: Columns whose values are taken as they are, though they are numbers or many.
        allow: For a flexible column, or `"*"` for all, the only changes to consider: a value to
            change to, `"a -> b"`, an order such as `"a -> b -> c"`, `"up"`, `"down"`, or a list.
        forbid: The changes never to consider, in the same form.
        costs: The cost of a change for one row, under a key such as `"plan"`, `"plan:plus"` or
            `"plan:basic -> plus"`. The narrowest key counts, and other changes are free.
        value: The worth of one more desired outcome. With it, rules rank by expected profit.
        prune: Drop a rule when one with only some of its parts has as great an effect.
        top: Keep only so many of the best rules.
        vote: Mine this many splits, each on its own, and keep the rules that most of them find.
        recount: Count a vote's winners on all rows, and apply the thresholds again.
        shuffle: Deal the rows to the splits at random, not in consecutive runs.
        vote_support: `"scaled"` to hold the splits' mean support times their number against the
            threshold, or `"literal"` for the mean itself.
        seed: The seed of the shuffle.
        max_results: Stop with a `LimitError` rather than find more rules than this.
        engine: `"local"`, `"spark"` or a SparkSession. A Spark DataFrame implies Spark.
        threads: The threads for kernels. By default all cores, or on Spark those of a task.
        **reading: How to read a file, and `where=` to keep only some rows.

    Examples:
        >>> plans = {"plan": ["month", "month", "year", "year"], "left": ["yes", "no", "no", "no"]}
        >>> rules = action_rules(
        ...     plans, target="left", undesired="yes", desired="no", flexible=["plan"],
        ...     min_count=1, min_confidence=0.5,
        ... )
        >>> rules.table["rule", "count", "confidence", "effect"].rows()
        [('plan: month -> year', 1, 0.5, 0.5)]
    """
    check_flexible(flexible)
    request = check_request(
        method=method,
        min_support=min_support,
        min_count=min_count,
        min_confidence=min_confidence,
        min_before_confidence=min_before_confidence,
        min_after_confidence=min_after_confidence,
        max_size=max_size,
        keep=keep,
        allow=allow,
        forbid=forbid,
        costs=costs,
        value=value,
        prune=prune,
        top=top,
        max_results=max_results,
        vote=Vote.from_options(vote, recount, shuffle, vote_support, seed),
    )
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        choice = Choice(target, () if stable is None else stable, flexible, categorical, bins)
        cases = read_cases(data, choice, run, reading).with_outcome(undesired, desired)
    return ActionRules(find_rules(cases, request, run), run)
