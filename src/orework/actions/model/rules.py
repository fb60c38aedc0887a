"""Action rules in encoded form, as the driver holds them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from orework import memory
from orework.actions.dataset.attributes import Attributes
from orework.actions.kernels.pairs import Atoms, Pairs, Terms, write_atoms
from orework.actions.model import measures, sets
from orework.actions.model.measures import COUNTS
from orework.actions.model.risk import DeferredRisk
from orework.actions.params import Confidences
from orework.engine import Threads
from orework.engine.local import LocalEngine
from orework.kernels.arrays import Csr, Flags, Ints, offsets_of, writable
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.search import Found
from orework.lattice.trie import find_redundant
from orework.tables import steps

RAW = "effect", "effect_low", "effect_high"
ADJUSTED = "adjusted_effect", "adjusted_low", "adjusted_high"


class RuleSet(NamedTuple):
    """Terms, and a row for each rule: the indexes `before` and `after`, its `COUNTS`, and more."""

    terms: Csr
    metrics: pl.DataFrame

    @classmethod
    def of(cls, terms: Terms, pairs: Pairs) -> "RuleSet":
        """The rules that these pairs of terms make."""
        before, after = pairs
        counts = [
            *(column[index] for index in pairs for column in (terms.hits, terms.cover)),
            terms.desired[before],
        ]
        metrics = {"before": before, "after": after} | dict(zip(COUNTS, counts, strict=True))
        return cls(terms.sets, pl.DataFrame(metrics))

    @property
    def pairs(self) -> Pairs:
        return Pairs(*(writable(self.metrics[side].to_numpy()) for side in Pairs._fields))

    @property
    def is_adjusted(self) -> bool:
        return "adjusted_effect" in self.metrics

    @property
    def deciding(self) -> tuple[str, str, str]:
        """The columns of the effect that rules are judged by, and of its interval."""
        return ADJUSTED if self.is_adjusted else RAW

    def take(self, rules: Ints | slice) -> "RuleSet":
        """Some of the rules."""
        return RuleSet(self.terms, self.metrics[rules])

    def where(self, is_kept: Flags) -> "RuleSet":
        """The rules that pass a test."""
        return self if is_kept.all() else RuleSet(self.terms, self.metrics.filter(is_kept))

    def confident(self, least: Confidences) -> "RuleSet":
        """The rules that reach these confidences."""
        if not any(least):
            return self
        counts, rules = measures.counts(self.metrics), np.arange(len(self.metrics))
        return self.where(measures.are_confident(counts, least, rules))

    def measured(self, row_count: int, value: float | None) -> "RuleSet":
        """The same rules with their measures."""
        return RuleSet(self.terms, measures.measure(self.metrics, row_count, value))

    def compact(self) -> "RuleSet":
        """The same rules, without the terms that none of them uses."""
        is_used = np.zeros(self.terms.row_count, np.bool_)
        before, after = self.pairs
        is_used[before] = is_used[after] = True
        numbers = np.cumsum(is_used) - 1
        metrics = self.metrics.with_columns(before=numbers[before], after=numbers[after])
        return RuleSet(sets.take(self.terms, np.flatnonzero(is_used)), metrics)

    def atoms(self, known: Atoms) -> Csr:
        """Each rule's atoms, in the order of their attributes."""
        pairs = self.pairs
        offsets = offsets_of(sets.sizes(self.terms, pairs.after))
        atoms = Csr(offsets, memory.empty(offsets[-1], np.uint32))
        write_atoms(pairs, self.terms, known, atoms.values)
        return atoms

    def recounted(self, data: Bitmaps, threads: Threads) -> "RuleSet":
        """The rules with the counts of these rows. Of the other metrics, votes and costs stay."""
        rules = self.compact()
        before, after = rules.pairs
        undesired, desired, other = data.count_sets(rules.terms, threads).T
        cover = undesired + desired + other
        counts = undesired[before], cover[before], desired[after], cover[after], desired[before]
        kept = rules.metrics.select(pl.col("^(before|after|votes|cost)$"))
        return rules._replace(metrics=kept.hstack(list(map(pl.Series, COUNTS, counts))))

    def ranked(self, top: int | None) -> "RuleSet":
        """By falling profit, or else uplift. Null is last, and fewer atoms break a tie."""
        score = self.metrics["profit" if "profit" in self.metrics.columns else "uplift"]
        sizes, here = sets.sizes(self.terms, self.pairs.after), LocalEngine(Threads(1))
        keys = pl.DataFrame(
            {
                "loss": -score.fill_null(-np.inf).to_numpy(),
                "size": sizes,
                "rule": np.arange(len(sizes)),
            }
        )
        in_order = Found(here.spread([keys]), len(keys)).sorted(["loss", "size"], here).tables
        order = steps.concat(in_order.collect())[:top]["rule"]
        pieces = [self.metrics[rules] for rules in order.get_chunks() or [order]]
        return RuleSet(self.terms, steps.concat(pieces).rechunk())

    def pruned(self, known: Atoms, threads: Threads) -> "RuleSet":
        """Without the rules for which one with only some of their atoms has as great an effect."""
        effects = self.metrics[self.deciding[0]].fill_null(-2).to_numpy(writable=True)
        return self.where(~find_redundant(self.atoms(known), effects, threads))


def encode_actions(rules: Csr, known: Atoms) -> tuple[Ints, Csr]:
    """For rules given as their atoms, the number of each one's action, and the actions' changes."""
    is_change = known.before != known.after
    return sets.encode(rules, np.where(is_change, np.arange(len(is_change)), -1))


class RuleModel(NamedTuple):
    """Measured rules, best first, and all that it takes to describe, validate and apply them.

    Attributes:
        rules: The rules.
        attributes: What their items stand for.
        atoms: Their conditions and changes.
        row_count: The rows that they were counted on.
        value: The worth of a desired outcome.
        min_count: The support that they had to reach.
        has_confidences: Whether they were kept for their confidence, and not for their effect.
        leaks: The attributes that are not held equal, and whose rules have no adjusted effect.
        risk: The customers' risk. Rules that are not adjusted have none.
    """

    rules: RuleSet
    attributes: Attributes
    atoms: Atoms
    row_count: int
    value: float | None
    min_count: int
    has_confidences: bool
    leaks: Sequence[int] = ()
    risk: DeferredRisk | None = None

    @property
    def caveat(self) -> str:
        """What the effects cannot show."""
        limit = "Columns that were not given cannot be adjusted for"
        limit = limit if self.rules.is_adjusted else "Rules are associations"
        return f"{limit}: only an experiment can show that a change causes the outcome."
