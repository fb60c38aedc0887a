"""Picks the rules that a headline, a preview or a report may lead with."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from orework.baskets.algorithm import pruning, ranking
from orework.baskets.algorithm.chance import stands_out
from orework.baskets.algorithm.measures import with_baseline
from orework.baskets.model import RuleSet
from orework.baskets.result.comparison import LABELS
from orework.engine import Engine
from orework.lattice.search import Found
from orework.tables.steps import Tables

# A preview is chosen among so many of the best rules. To prune millions would take a minute.
_RULES_TO_VARY, _RULES_TO_PRUNE = 2000, 200_000
_RULES_PER_LOOK = 20_000


@dataclass(frozen=True)
class Highlights:
    """The best of some rules. Nothing is judged or pruned until it is asked for."""

    rules: RuleSet
    engine: Engine

    def best(self, count: int) -> pl.DataFrame:
        """Judged rules in codes, from the best: `count` or more, unless there are too few."""
        rules, most = self.rules, max(count, _RULES_TO_VARY)
        order = pruning.BY_STRENGTH if rules.selection.is_significant else pruning.BY_LEVERAGE
        tables = self._candidates.map(lambda table: table.with_columns(is_real=stands_out()))
        # Those that stand out come first. The cheap key must lead, so each kind is ranked apart.
        real = tables.map(lambda table: table.filter("is_real"))
        best = ranking.best_of_each_group(real, order, most)
        if rules.selection.is_significant or rules.spec.within is not None:
            best = ranking.varied(best)
        if rules.spec.within is not None:
            named = rules.codebook.as_items(best, LABELS, self.engine.threads)
            repeats = named.select(
                pl.col("antecedent").list.contains(pl.col("consequent").list.first())
            )
            best = best.sort(repeats.to_series(), maintain_order=True)
        best = ranking.in_turns(best, rules.group_sizes)
        if len(best) < count:
            rest = tables.map(lambda table: table.remove("is_real"))
            rest_in_order = ranking.best_of_each_group(rest, order, count)
            best = pl.concat([best, ranking.in_turns(rest_in_order, rules.group_sizes)])
        return with_baseline(best, rules.group_sizes)

    @cached_property
    def _candidates(self) -> Tables:
        """The judged rules that a preview may show."""
        rules, engine, found = self.rules, self.engine, self.rules.found
        if rules.selection.is_recounted:
            return found.tables.map(lambda table: table.filter(pl.col("antecedent_count") > 0))
        if rules.selection.is_significant:
            return found.tables
        tables = rules.judged(found.tables, engine.threads)
        if found.rows > _RULES_TO_PRUNE:
            real = tables.map(lambda table: table.filter(stands_out()))
            most = _RULES_TO_PRUNE // rules.codebook.group_count + 1
            best = ranking.best_of_each_group(
                real if self.standing_count else tables, pruning.BY_LEVERAGE, most
            )
            tables, found = engine.spread([best]), Found(tables, len(best))
        if rules.selection.is_pruned:
            return tables.persist()
        return pruning.prune(Found(tables, found.rows), engine).persist()

    @cached_property
    def standing_count(self) -> int:
        """How many rules stand out from chance. Of mined frequent rules, only whether any does."""
        rules, threads, tables = self.rules, self.engine.threads, self.rules.found.tables
        if rules.selection.is_significant or rules.selection.is_recounted:
            return tables.map(lambda table: len(table.filter(stands_out()))).reduce(sum)
        chance = rules.chance

        def has_any(table: pl.DataFrame) -> int:
            pieces = table.iter_slices(_RULES_PER_LOOK)
            judged = (x if "p_value" in x else chance.judged(x, threads) for x in pieces)
            return any(len(piece.filter(stands_out())) for piece in judged)

        return int(tables.map(has_any).reduce(max))
