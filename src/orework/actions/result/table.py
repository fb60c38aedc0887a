"""The table of action rules, which both mined and validated rules show."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from orework import memory
from orework.actions.model import sets
from orework.actions.model.rules import RuleModel, RuleSet
from orework.actions.model.text import CHANGES, CONDITIONS, RuleText
from orework.engine.run import Run
from orework.results.result import Result
from orework.tables import steps

_METRICS = [
    *("before_hits", "before_cover", "after_hits", "after_cover", "count", "confidence"),
    *("effect", "uplift", "effect_low", "effect_high"),
    *("adjusted_effect", "adjusted_low", "adjusted_high", "overlap"),
    *("cost", "profit", "votes", "mined_effect", "mined_adjusted_effect", "confirmed"),
]
# What an atom takes in the text and the lists, if its names are of a usual length.
_BYTES_PER_ATOM = 100


class RuleTable(Result):
    """A result whose rows are a model's rules."""

    def __init__(self, model: RuleModel, run: Run) -> None:
        rules, engine = model.rules, run.engine
        metrics, count = rules.metrics, len(rules.metrics)
        names = [name for name in _METRICS if name in metrics.columns]
        words = {"rule": pl.String(), "conditions": CONDITIONS, "changes": CHANGES}
        schema = pl.Schema(words | {name: metrics.schema[name] for name in names})
        atoms, attributes, threads = model.atoms, model.attributes, engine.threads

        def spell_out(part: RuleSet) -> pl.DataFrame:
            text = RuleText(part.atoms(atoms), atoms, attributes)
            columns = text.sentences(), text.conditions(), text.changes()
            return pl.DataFrame(dict(zip(words, columns, strict=True))).hstack(part.metrics[names])

        def finish(shard: RuleSet) -> pl.DataFrame:
            advice = "Raise min_support or min_confidence, or pass prune=True or top=."
            memory.require(_size_in_words(shard), "The rules", advice)
            parts = threads.slices(len(shard.metrics), least=20_000, most=50_000)
            return steps.concat(threads.map(spell_out, [shard.take(part) for part in parts]))

        shards = engine.shard_count(_size_in_words(rules))
        parts = [rules]
        if shards > 1:
            edges = [count * shard // shards for shard in range(shards + 1)]
            parts = [rules.take(slice(*ends)).compact() for ends in pairwise(edges)]
        with run.summary.phase("finish"):
            super().__init__(engine.spread(parts).map(finish), schema, count, run)
        run.summary.counts["rules"] = count
        self._model = model

    def _shown(self, rules: RuleSet, names: Sequence[str]) -> pl.DataFrame:
        """A few rules as text, with those of these metrics that they have."""
        atoms, metrics = self._model.atoms, rules.metrics
        texts = RuleText(rules.atoms(atoms), atoms, self._model.attributes).sentences()
        return metrics.select(texts.alias("rule"), *(name for name in names if name in metrics))


def _size_in_words(rules: RuleSet) -> int:
    return _BYTES_PER_ATOM * int(sets.sizes(rules.terms, rules.pairs.after).sum())
