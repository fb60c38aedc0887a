"""What a recommender answers with."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import polars as pl

from orework.engine.run import Run
from orework.plain_text import counted
from orework.recommender.algorithm.evaluation import BASELINES, TARGETS, Verdict, evaluate
from orework.recommender.algorithm.measures import Trial
from orework.recommender.algorithm.splitting import Split
from orework.recommender.algorithm.weights import Request
from orework.recommender.dataset.calendar import Calendar
from orework.recommender.params import Method
from orework.results.result import Result
from orework.tables import steps
from orework.tables.steps import Tables

if TYPE_CHECKING:
    from orework.recommender.model.recommender import Recommender
    from orework.reports.story import Story


class Answer(Result):
    """A result whose schema is looked up only if needed: that takes longer than serving a user."""

    def __init__(self, tables: Tables, rows: int, run: Run) -> None:
        self._tables, self._rows, self._run = tables, rows, run

    @classmethod
    def of(cls, table: pl.DataFrame, run: Run) -> Self:
        """An answer that is on the driver already."""
        answer = cls(run.engine.spread([table]), table.height, run)
        answer.table = table
        return answer

    @cached_property
    def _schema(self) -> pl.Schema:  # type: ignore[override]
        return steps.schema_of(self._tables)

    def following(self, fit: Result) -> Self:
        """This result, with one summary for the fit that it came from and for itself."""
        first, second = fit.summary, self.summary
        self._run.summary = replace(
            first,
            counts=first.counts | second.counts,
            settings=first.settings | second.settings,
            seconds=first.seconds | second.seconds,
        )
        return self


class Recommendations(Answer):
    """Each user's list, best first.

    `.table` has `user`, `item`, its `label` if the model has labels, `rank` (from 1), `score`, and
    `source`: `model`, or `popular` for an item that fills a short list, whose score is 0.

    With `reasons=True` it also has `reason` and its `reason_label`: the user's item that adds most
    to the score. That is the item itself for a repeat, and null for a popular item.
    """

    # The model whose own users these are, and what it was asked, for a report's test and reasons.
    _model: "Recommender | None" = None
    _request: Request

    @property
    def headline(self) -> str:
        if not len(self):
            return "No item is left to recommend. Try include_seen=True, or a wider only=."
        return f"{counted(len(self), 'recommendation')}."

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.recommender import charts

        return charts.of_lists(self, show_customers)


class Neighbors(Answer):
    """Each item's nearest items, best first.

    `.table` has `item`, `neighbor`, `rank` (from 1) and `score`, which is the weight that owning
    the item gives to the neighbour. If the model has labels, `label` and `neighbor_label` too.
    """

    @property
    def headline(self) -> str:
        if not len(self):
            return "No similar item was found."
        return f"{counted(len(self), 'similar item')}."

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.recommender import charts

        return charts.of_neighbors(self)


class Audience(Answer):
    """The users to whom an item is best offered. `.table` has `user`, `rank` and `score`."""

    _item: object

    @property
    def headline(self) -> str:
        item = self._item
        if not len(self):
            return f"No user has anything that points to {item!r}. Try include_seen=True."
        return f"The {counted(len(self), 'user')} to whom {item!r} is best offered."

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.recommender import charts

        return charts.of_audience(self, show_customers)


class Explanation(Answer):
    """The owned items behind one score, the weightiest first.

    `.table` has `item`, its `label` if the model has labels, the `contribution` that it makes to
    the score, and its `share` of the score. A repeat is explained by the item itself.
    """

    _item: object
    _subject = "this cart"

    @property
    def score(self) -> float:
        """The sum of the contributions."""
        return float(self.table["contribution"].cast(pl.Float64).sum())

    @property
    def headline(self) -> str:
        return self._sentence(self._subject)

    def _sentence(self, subject: str) -> str:
        item = self._item
        if self.summary.counts.get("unknown users"):
            return (
                f"The model does not know {subject}, who gets only popular items."
                " Check the id, or fit again with this user's rows."
            )
        if not len(self):
            return f"Nothing that {subject} has points to {item!r}. Only popularity can."
        owned = counted(len(self), "owned item")
        return f"For {subject}, {item!r} scores {self.score:.4g}, from {owned}."

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.recommender import charts

        is_named = show_customers or self._subject == Explanation._subject
        return charts.of_explanation(self, self._subject if is_named else "this user")


class Evaluation(Answer):
    """How well each method finds the items that were held out.

    `.table` has a row for each `target` and `method`. The target is `new` items, `repeat`
    purchases, or `all`. After the methods come the baselines: `buy it again`, `recent` best-sellers
    and the most `popular` items. `precision`, `recall` and `ndcg` are means over the `users` with a
    target, `ndcg_low` and `ndcg_high` a 95% interval, and `coverage` the share of items offered.

    Attributes:
        verdicts: For each target, the `Verdict` against the strongest baseline.
    """

    verdicts: dict[str, Verdict]
    _n: int
    _split: Split
    _calendar: Calendar | None
    _share = 1.0  # Of the users. A report tests a sample of them.

    @classmethod
    def of_trial(
        cls, trial: Trial, methods: Sequence[Method], include_seen: bool, seed: int, run: Run
    ) -> Self:
        """Evaluate these methods."""
        table, verdicts = evaluate(trial, methods, include_seen, seed, run)
        found = cls.of(table, run)
        found.verdicts, found._n = verdicts, trial.n
        found._split, found._calendar = trial.split, trial.dataset.calendar
        return found

    @property
    def verdict(self) -> Verdict:
        """The verdict on new items, or with `include_seen=True` on all."""
        return next(iter(self.verdicts.values()))

    @property
    def headline(self) -> str:
        sentences = list(map(self._sentence, self.verdicts.values()))
        if overlap := self.summary.counts.get("overlapping test rows"):
            sentences.append(f"The training rows overlap {counted(overlap, 'test row')}.")
        return " ".join(sentences)

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """All rows, with the main measures."""
        return self.table.select("target", "method", "^ndcg.*$", "precision", "recall", "coverage")

    def _sentence(self, verdict: Verdict) -> str:
        verb = {"wins": "beats", "ties": "is not clearly apart from", "loses": "loses to"}
        return (
            f"On {TARGETS[verdict.target]}, {verdict.method} {verb[verdict.outcome]}"
            f" {BASELINES[verdict.baseline]}: nDCG@{self._n} {verdict.ndcg:.4f}"
            f" against {verdict.baseline_ndcg:.4f}, over {counted(verdict.users, 'user')}."
        )

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.recommender import charts

        return charts.of_evaluation(self)
