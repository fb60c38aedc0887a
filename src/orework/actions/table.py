"""The table of a book of rules, which both mined and validated rules show."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from orework import memory
from orework.actions import sets
from orework.actions.plan import Book
from orework.actions.ruleset import RuleSet
from orework.actions.wording import CHANGES, CONDITIONS, Wording
from orework.engine.run import Run
from orework.results.result import Result
from orework.tables import steps

CAVEAT = "Rules are associations: only an experiment can show that a change causes the outcome."

_FIGURES = [
    *("before_hits", "before_cover", "after_hits", "after_cover", "count", "confidence"),
    *("effect", "uplift", "effect_low", "effect_high"),
    *("cost", "profit", "votes", "mined_effect", "confirmed"),
]
# What an atom takes in the text and the lists, if its names are of a usual length.
_BYTES_PER_ATOM = 100


class RuleTable(Result):
    """A result whose rows are a book's rules."""

    def __init__(self, book: Book, run: Run) -> None:
        rules, engine = book.rules, run.engine
        figures, count = rules.figures, len(rules.figures)
        names = [name for name in _FIGURES if name in figures.columns]
        words = {"rule": pl.String(), "conditions": CONDITIONS, "changes": CHANGES}
        schema = pl.Schema(words | {name: figures.schema[name] for name in names})
        atoms, attributes, threads = book.atoms, book.attributes, engine.threads

        def spell_out(part: RuleSet) -> pl.DataFrame:
            wording = Wording(part.atoms(atoms), atoms, attributes)
            columns = wording.sentences(), wording.conditions(), wording.changes()
            return pl.DataFrame(dict(zip(words, columns, strict=True))).hstack(part.figures[names])

        def finish(shard: RuleSet) -> pl.DataFrame:
            advice = "Raise min_support or min_confidence, or pass prune=True or top=."
            memory.require(_size_in_words(shard), "The rules", advice)
            parts = threads.slices(len(shard.figures), least=20_000, most=50_000)
            return steps.concat(threads.map(spell_out, [shard.take(part) for part in parts]))

        shards = engine.shard_count(_size_in_words(rules))
        parts = [rules]
        if shards > 1:
            edges = [count * shard // shards for shard in range(shards + 1)]
            parts = [rules.take(slice(*ends)).compact() for ends in pairwise(edges)]
        with run.summary.phase("finish"):
            super().__init__(engine.spread(parts).map(finish), schema, count, run)
        run.summary.counts["rules"] = count
        self._book = book

    def _shown(self, rules: RuleSet, names: Sequence[str]) -> pl.DataFrame:
        """A few rules as text, with those of these figures that they have."""
        atoms, figures = self._book.atoms, rules.figures
        texts = Wording(rules.atoms(atoms), atoms, self._book.attributes).sentences()
        return figures.select(texts.alias("rule"), *(name for name in names if name in figures))


def _size_in_words(rules: RuleSet) -> int:
    return _BYTES_PER_ATOM * int(sets.sizes(rules.terms, rules.pairs.after).sum())
