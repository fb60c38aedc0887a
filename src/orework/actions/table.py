"""The table of a book of rules, which both mined and validated rules show."""

from collections.abc import Sequence

import polars as pl

from orework.actions.mining import BYTES_PER_RULE
from orework.actions.plan import Book
from orework.actions.ruleset import RuleSet
from orework.actions.wording import CHANGES, CONDITIONS, Wording
from orework.tables.result import Result
from orework.tables.run import Run

CAVEAT = "Rules are associations: only an experiment can show that a change causes the outcome."

_FIGURES = [
    *("before_hits", "before_cover", "after_hits", "after_cover", "count", "confidence"),
    *("effect", "uplift", "effect_low", "effect_high"),
    *("cost", "profit", "votes", "mined_effect", "confirmed"),
]


class RuleTable(Result):
    """A result whose rows are a book's rules."""

    def __init__(self, book: Book, run: Run) -> None:
        rules, engine = book.rules, run.engine
        figures, count = rules.figures, len(rules.figures)
        names = [name for name in _FIGURES if name in figures.columns]
        words = {"rule": pl.String(), "conditions": CONDITIONS, "changes": CHANGES}
        schema = pl.Schema(words | {name: figures.schema[name] for name in names})
        shards = engine.shard_count(count * BYTES_PER_RULE)
        parts = [rules]
        if shards > 1:
            edges = [count * shard // shards for shard in range(shards + 1)]
            parts = [rules.take(slice(*edges[at : at + 2])).compact() for at in range(shards)]
        atoms, attributes = book.atoms, book.attributes

        def finish(part: RuleSet) -> pl.DataFrame:
            wording = Wording(part.atoms(atoms), atoms, attributes)
            columns = wording.sentences(), wording.conditions(), wording.changes()
            return pl.DataFrame(dict(zip(words, columns, strict=True))).hstack(part.figures[names])

        with run.summary.phase("finish"):
            super().__init__(engine.spread(parts).map(finish), schema, count, run)
        run.summary.counts["rules"] = count
        self._book = book

    def _shown(self, rules: RuleSet, names: Sequence[str]) -> pl.DataFrame:
        """A few rules as text, with those of these figures that they have."""
        atoms, figures = self._book.atoms, rules.figures
        texts = Wording(rules.atoms(atoms), atoms, self._book.attributes).sentences()
        return figures.select(texts.alias("rule"), *(name for name in names if name in figures))
