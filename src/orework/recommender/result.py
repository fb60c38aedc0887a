"""What a recommender answers with."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import polars as pl

from orework.engine.run import Run
from orework.plain_text import counted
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
    """

    # The model whose own users these are, from which a report takes its reasons.
    _model: "Recommender | None" = None

    @property
    def headline(self) -> str:
        if not len(self):
            return "No item is left to recommend. Try include_seen=True, or a wider only=."
        return f"{counted(len(self), 'recommendation')}."

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.recommender import charts

        return charts.of_lists(self)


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


class Explanation(Answer):
    """The owned items behind one score, the weightiest first.

    `.table` has `item`, its `label` if the model has labels, the `contribution` that it makes to
    the score, and its `share` of the score.
    """

    @property
    def score(self) -> float:
        """The sum of the contributions."""
        return float(self.table["contribution"].cast(pl.Float64).sum())

    @property
    def headline(self) -> str:
        user, item = self.summary.settings["explain"]
        if self.summary.counts.get("unknown users"):
            return (
                f"The model does not know user {user!r}, who gets only popular items."
                " Check the id, or fit again with this user's rows."
            )
        if not len(self):
            return f"Nothing that user {user!r} has points to {item!r}. Only popularity can."
        owned = counted(len(self), "owned item")
        return f"For user {user!r}, {item!r} scores {self.score:.4g}, from {owned}."

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.recommender import charts

        return charts.of_explanation(self)


class Evaluation(Answer):
    """How well each method finds the items that were held out.

    `.table` has a row for each `method` and a last one for `popular`, with `precision`, `recall`
    and `ndcg`, which are means over the users with a test item, and `coverage`.
    """

    @property
    def headline(self) -> str:
        *methods, popular = self.table["method", "ndcg"].rows()
        name, ndcg = max(methods, key=lambda method: method[1])
        return (
            f"{name} has an nDCG@{self.summary.settings['n']} of {ndcg:.4f}, against"
            f" {popular[1]:.4f} for popularity, over {self.summary.counts['test users']:,} users."
        )

    def _story(self, *, show_customers: bool = False) -> "Story":
        from orework.recommender import charts

        return charts.of_evaluation(self)
