"""LERS: the certain and possible rules for each value of the target."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from orework.actions.algorithm.terms import (
    cap_of,
    find_terms,
    lers_rules,
    term_problem,
    threshold_of,
)
from orework.actions.algorithm.vote import hold_vote
from orework.actions.dataset.attributes import Attributes
from orework.actions.dataset.table import DecisionTable
from orework.actions.model import sets
from orework.actions.model.rules import RuleSet
from orework.actions.model.text import condition_texts, to_lists
from orework.actions.params import Confidences, SearchParams, ThresholdParams
from orework.engine import Engine
from orework.engine.run import Run
from orework.kernels.arrays import Codes, Csr
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.problem import Problem
from orework.lattice.threshold import choose_min_count

BYTES_PER_RULE = 500
_RULES_AT_A_CHOSEN_COUNT = 5000


class ClassRules(NamedTuple):
    """Rules in encoded form: their terms, their classes' items, and a row of metrics for each."""

    terms: Csr
    classes: Codes
    metrics: pl.DataFrame

    def take(self, rules: np.ndarray) -> "ClassRules":
        return ClassRules(sets.take(self.terms, rules), self.classes[rules], self.metrics[rules])

    def to_table(self, attributes: Attributes) -> pl.DataFrame:
        items = attributes.items
        decisions = items["value"].gather(self.classes)
        is_certain = self.metrics["confidence"] == 1
        words = {
            "rule": f"{attributes.target.name} = " + decisions + condition_texts(self.terms, items),
            "conditions": to_lists(self.terms, items),
            "decision": decisions,
            "kind": pl.Series(["possible", "certain"]).gather(is_certain.cast(pl.UInt32)),
        }
        return pl.DataFrame(words).hstack(self.metrics)


def find_classes(dataset: DecisionTable, params: ThresholdParams, run: Run) -> ClassRules:
    """The rules for every value of the target."""
    threshold, least = threshold_of(params), float(params.min_confidence or 0)
    given = threshold.least_count(dataset.row_count)
    with run.summary.phase("search"):
        rows = dataset.bitmaps(given or 1, run.engine.threads)
        problem = replace(_problem(rows, given or 1, params), min_confidence=least)
        count = given or choose_min_count(rows, problem, run.engine, _RULES_AT_A_CHOSEN_COUNT)
        rules = _find(rows, replace(problem, min_count=count), params, run.engine)
    threshold.note(count, dataset.row_count, run.summary)
    run.summary.settings["min_confidence"] = least
    return rules


def vote_on_classes(
    dataset: DecisionTable, params: SearchParams, min_count: int, engine: Engine
) -> ClassRules:
    """The LERS rules that win a vote, with their `votes` and mean `count` and `confidence`."""

    def voter(split: Bitmaps, least_count: int, alone: Engine) -> RuleSet:
        # As a pair of terms, a rule has its class as an after-term that always holds.
        terms, classes, metrics = _find(split, _problem(split, least_count, params), params, alone)
        count, ends = len(metrics), Csr(np.arange(len(classes) + 1), classes)
        hits, indexes = pl.col("count"), pl.int_range(count)
        pairs = metrics.select(
            before=indexes,
            after=indexes + count,
            before_hits=hits,
            before_cover="cover",
            after_hits=hits,
            after_cover=hits,
            before_desired=hits,
        )
        return RuleSet(sets.concatenate([terms, ends]), pairs)

    least = Confidences((params.confidences or Confidences()).rule)
    rules, _ = hold_vote(dataset, params, voter, min_count, least, engine)
    before, after = (sets.take(rules.terms, index) for index in rules.pairs)
    return ClassRules(before, after.values, rules.metrics["count", "confidence", "votes"])


def _problem(data: Bitmaps, min_count: int, params: ThresholdParams) -> Problem:
    problem = term_problem(data, data.classes, min_count, params)
    return replace(problem, stops_when_certain=True)


def _find(data: Bitmaps, problem: Problem, params: ThresholdParams, engine: Engine) -> ClassRules:
    terms = find_terms(data, problem, engine)
    rules = lers_rules(terms, engine.threads)
    cap_of(params).check(len(rules))
    cap_of(params).check_memory(len(rules) * BYTES_PER_RULE)
    hits, cover = terms.hits[rules], terms.cover[rules]
    metrics = {
        "count": hits,
        "cover": cover,
        "support": hits / data.row_count,
        "confidence": hits / cover,
    }
    return ClassRules(sets.take(terms.sets, rules), terms.classes[rules], pl.DataFrame(metrics))
