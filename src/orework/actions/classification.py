"""`classification_rules` and its result."""

from dataclasses import replace
from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from orework import checks
from orework.actions import sets
from orework.actions.attributes import Attributes
from orework.actions.cases import Bins, Cases, Choice, Names, read_cases
from orework.actions.request import Confidences, Request, Vote, check_request
from orework.actions.ruleset import RuleSet
from orework.actions.terms import find_terms, lers_rules, term_problem
from orework.actions.vote import hold_vote
from orework.actions.wording import condition_texts, to_lists
from orework.engine import Engine, EngineChoice
from orework.engine.run import Run
from orework.io.params import Reading
from orework.io.read import Data
from orework.kernels.arrays import Codes, Csr
from orework.lattice.bitmaps import Bitmaps
from orework.lattice.problem import Problem
from orework.lattice.threshold import choose_min_count
from orework.public import public
from orework.results.result import Result

_BYTES_PER_RULE = 500
_RULES_AT_A_CHOSEN_COUNT = 5000


class Classified(NamedTuple):
    """Rules in coded form: their terms, their classes' items, and a row of figures for each."""

    terms: Csr
    classes: Codes
    figures: pl.DataFrame

    def take(self, rules: np.ndarray) -> "Classified":
        return Classified(sets.take(self.terms, rules), self.classes[rules], self.figures[rules])

    def to_table(self, attributes: Attributes) -> pl.DataFrame:
        items = attributes.items
        decisions = items["value"].gather(self.classes)
        is_certain = self.figures["confidence"] == 1
        words = {
            "rule": f"{attributes.target.name} = " + decisions + condition_texts(self.terms, items),
            "conditions": to_lists(self.terms, items),
            "decision": decisions,
            "kind": pl.Series(["possible", "certain"]).gather(is_certain.cast(pl.UInt32)),
        }
        return pl.DataFrame(words).hstack(self.figures)


class ClassificationRules(Result):
    """LERS's rules, by falling confidence and then count.

    `.table` has `rule` (text), `conditions` (a list), `decision`, `kind` (`"certain"` or
    `"possible"`), `count`, `cover` (the rows that meet the conditions), `support` and `confidence`.
    """

    def __init__(self, rules: Classified, attributes: Attributes, run: Run) -> None:
        count, figures = len(rules.figures), rules.figures
        with run.summary.phase("finish"):
            keys = sets.sizes(rules.terms), -figures["count"].to_numpy()
            order = np.lexsort((*keys, -figures["confidence"].to_numpy()))
            shares = np.array_split(order, run.engine.shard_count(count * _BYTES_PER_RULE))
            parts = run.engine.spread([rules.take(share) for share in shares])
            schema = rules.take(order[:0]).to_table(attributes).schema
            super().__init__(parts.map(lambda part: part.to_table(attributes)), schema, count, run)
        certain = int((figures["confidence"] == 1).sum())
        run.summary.counts |= {"certain rules": certain, "possible rules": count - certain}

    @property
    def headline(self) -> str:
        counts = self.summary.counts
        bar = f"for at least {self.summary.settings['min_count']:,} of {counts['rows']:,} rows"
        if not len(self):
            return f"No rule holds {bar}. Try a lower min_support or min_confidence."
        certain, possible = counts["certain rules"], counts["possible rules"]
        return f"{certain:,} certain and {possible:,} possible rules hold {bar}."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        return super().preview(rows)["rule", "kind", "count", "confidence"]


@public()
def classification_rules(
    data: Data,
    *,
    target: str,
    columns: Names | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float | None = None,
    max_size: int | None = None,
    bins: Bins | None = None,
    categorical: Names = (),
    max_results: int = checks.DEFAULT_MAX_RESULTS,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> ClassificationRules:
    """Find LERS's rules for every value of the target.

    A rule is certain if all rows that meet its conditions have its decision, and no part of the
    conditions is enough for that. Conditions that leave several decisions give a possible rule for
    each. With no `min_support` or `min_count`, a threshold is chosen, and the summary says which.

    Args:
        data: A row for each case. Blank cells and `?` are missing.
        target: The column of decisions. Rows without one are left out.
        columns: The columns that rules may test. By default all but the target.
        min_support: The share of rows, in (0, 1], that must meet a rule and have its decision.
        min_count: The same, as a number of rows. 1 gives every rule.
        min_confidence: The least share of a rule's rows with its decision. Certain rules have 1.
        max_size: The most conditions in a rule.
        bins: For a column of numbers, the edges of its ranges. By default one with more than 12
            different numbers is cut into four.
        categorical: Columns whose values are taken as they are, though they are numbers or many.
        max_results: Stop with a `LimitError` rather than find more rules than this.
        engine: `"local"`, `"spark"` or a SparkSession. A Spark DataFrame implies Spark.
        threads: The threads for kernels. By default all cores, or on Spark those of a task.
        **reading: How to read a file, and `where=` to keep only some rows.

    Examples:
        >>> plans = {"plan": ["month", "month", "year"], "left": ["yes", "no", "no"]}
        >>> classification_rules(plans, target="left", min_count=1).table["rule", "kind"].row(0)
        ('left = no if plan = year', 'certain')
    """
    request = check_request(
        min_support=min_support,
        min_count=min_count,
        min_confidence=min_confidence,
        max_size=max_size,
        max_results=max_results,
    )
    run = Run.start(data, engine, threads)
    with run.summary.phase("read"):
        cases = read_cases(data, Choice(target, columns, (), categorical, bins), run, reading)
    given = request.threshold.least_count(cases.row_count)
    with run.summary.phase("search"):
        rows = cases.bitmaps(given or 1, run.engine.threads)
        least = float((request.confidences or Confidences()).rule)
        problem = replace(_problem(rows, given or 1, request), min_confidence=least)
        count = given or choose_min_count(rows, problem, run.engine, _RULES_AT_A_CHOSEN_COUNT)
        rules = _find(rows, replace(problem, min_count=count), request, run.engine)
    request.threshold.note(count, cases.row_count, run.summary)
    run.summary.settings["min_confidence"] = least
    return ClassificationRules(rules, cases.attributes, run)


def vote_on_classes(
    cases: Cases, request: Request, vote: Vote, min_count: int, engine: Engine
) -> Classified:
    """The LERS rules that win a vote, with their `votes` and mean `count` and `confidence`."""

    def voter(split: Bitmaps, least_count: int, alone: Engine) -> RuleSet:
        # As a pair of terms, a rule has its class as an after-term that always holds.
        terms, classes, figures = _find(
            split, _problem(split, least_count, request), request, alone
        )
        count, ends = len(figures), Csr(np.arange(len(classes) + 1), classes)
        hits, indexes = pl.col("count"), pl.int_range(count)
        pairs = figures.select(
            before=indexes,
            after=indexes + count,
            before_hits=hits,
            before_cover="cover",
            after_hits=hits,
            after_cover=hits,
            before_desired=hits,
        )
        return RuleSet(sets.concatenate([terms, ends]), pairs)

    least = Confidences((request.confidences or Confidences()).rule)
    rules, _ = hold_vote(cases, vote, voter, min_count, least, engine)
    before, after = (sets.take(rules.terms, index) for index in rules.pairs)
    return Classified(before, after.values, rules.figures["count", "confidence", "votes"])


def _problem(data: Bitmaps, min_count: int, request: Request) -> Problem:
    problem = term_problem(data, data.classes, min_count, request.max_size, request.cap)
    return replace(problem, stops_when_certain=True)


def _find(data: Bitmaps, problem: Problem, request: Request, engine: Engine) -> Classified:
    terms = find_terms(data, problem, engine)
    rules = lers_rules(terms, engine.threads)
    request.cap.check(len(rules))
    request.cap.check_memory(len(rules) * _BYTES_PER_RULE)
    hits, cover = terms.hits[rules], terms.cover[rules]
    figures = {
        "count": hits,
        "cover": cover,
        "support": hits / data.row_count,
        "confidence": hits / cover,
    }
    return Classified(sets.take(terms.sets, rules), terms.classes[rules], pl.DataFrame(figures))
