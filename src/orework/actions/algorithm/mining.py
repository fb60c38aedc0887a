"""Mines action rules from one table, which is the whole input or one split of it."""

import math
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np

from orework.actions.algorithm import pairing
from orework.actions.algorithm.pairing import Batch, Sides
from orework.actions.algorithm.terms import find_terms, term_problem
from orework.actions.dataset.attributes import Attributes
from orework.actions.kernels.pairs import Atoms, Pairs, Terms, filter_pairs
from orework.actions.model import measures, sets
from orework.actions.model.rules import RuleSet
from orework.actions.params import Confidences, SearchParams
from orework.engine import Engine, Threads
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.limits import Cap

# What a rule takes while it is measured and ranked.
_BYTES_PER_RULE = 320


@dataclass(frozen=True)
class Miner:
    """A method, and all that it needs to know apart from the rows and the thresholds."""

    params: SearchParams
    attributes: Attributes
    atoms: Atoms
    cap: Cap

    def mine(
        self, data: Bitmaps, min_count: int, least: Confidences | None, engine: Engine
    ) -> RuleSet:
        """The rules that reach the thresholds, or with no confidences those with a clear effect."""
        threads = engine.threads
        sides = self._find_sides(data, min_count, least or Confidences(), engine)
        terms, batches = sides.terms, pairing.METHODS[self.params.method](sides, self.cap, threads)
        if least is None:
            tried = threads.map(
                lambda batch: filter_pairs(batch(), terms, self.atoms, 0.0, math.inf)[0], batches
            )
            return self._gather(terms, batches, 0.0, measures.critical_g(sum(tried)), threads)
        rules = self._gather(terms, batches, float(least.rule) * (1 - measures.NEAR), 0.0, threads)
        return rules.confident(Confidences(least.rule))

    def _find_sides(
        self, data: Bitmaps, min_count: int, least: Confidences, engine: Engine
    ) -> Sides:
        undesired, desired, other = data.classes
        # A rule's confidence is the product of its terms', so each of them must reach it.
        before = 1 if self.params.method == "aras" else max(least.rule, least.before)
        after = 1 if self.params.method != "aar" else max(least.rule, least.after)
        problem = term_problem(data, data.classes[:2], min_count, self.params)
        terms = find_terms(data, replace(problem, min_confidence=float(min(before, after))), engine)

        shares = terms.hits / terms.cover
        is_flexible = self.attributes.is_flexible[terms.sets.values[terms.sets.offsets[1:] - 1]]
        befores, afters = (
            np.flatnonzero(is_flexible & (terms.classes == outcome) & (shares >= float(threshold)))
            for outcome, threshold in [(undesired, before), (desired, after)]
        )
        if data.item_counts[other] and before < 1:
            terms.desired[befores] = data.count_sets(
                sets.take(terms.sets, befores), engine.threads
            )[:, 1]
        return Sides(terms, befores, afters, self.attributes)

    def _gather(
        self,
        terms: Terms,
        batches: list[Batch],
        min_confidence: float,
        min_g: float,
        threads: Threads,
    ) -> RuleSet:
        lock, total, cap = Lock(), 0, self.cap

        def keep_passing(batch: Batch) -> Pairs:
            nonlocal total
            pairs = batch()
            _, kept = filter_pairs(pairs, terms, self.atoms, min_confidence, min_g)
            with lock:
                total += kept
                cap.check(total)
                cap.check_memory(total * _BYTES_PER_RULE)
            return Pairs(pairs.before[:kept].copy(), pairs.after[:kept].copy())

        found = threads.map(keep_passing, batches)
        return RuleSet.of(terms, Pairs(*map(np.concatenate, zip(*found, strict=True))))
