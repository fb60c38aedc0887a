"""Compares methods with the plain things that a shop could offer instead."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from orework.engine import Blocks
from orework.engine.run import Run
from orework.errors import InputError
from orework.kernels.arrays import Floats, Ints
from orework.recommender.algorithm import fitting, recency, tuning
from orework.recommender.algorithm.measures import Contender, Totals, Trial, margin
from orework.recommender.algorithm.splitting import Fold, RandomSplit, TimeSplit
from orework.recommender.algorithm.weights import BroadcastWeights
from orework.recommender.dataset import matrices
from orework.recommender.dataset.histories import Histories, Query
from orework.recommender.dataset.ratings import Dataset, Ratings
from orework.recommender.kernels.matrix import Matrix
from orework.recommender.params import Method
from orework.summary import Summary

TARGETS = {"new": "new items", "repeat": "repeats", "all": "new items and repeats"}
BASELINES = {
    "buy it again": "a buy-it-again list",
    "recent": "recent best-sellers",
    "popular": "all-time best-sellers",
}


class Verdict(NamedTuple):
    """How a method fares against the strongest baseline.

    Attributes:
        target: The items to find: `new`, `repeat` or `all`.
        method: `auto` if it was tried, or else the best method.
        baseline: The baseline with the best nDCG.
        outcome: `wins` or `loses` if the 95% interval of the gain leaves out zero, or else `ties`.
        ndcg: The method's nDCG.
        baseline_ndcg: The baseline's.
        gain_low: The lower end of that interval.
        gain_high: Its upper end.
        users: The users that were tested.
    """

    target: str
    method: str
    baseline: str
    outcome: Literal["wins", "ties", "loses"]
    ndcg: float
    baseline_ndcg: float
    gain_low: float
    gain_high: float
    users: int

    @property
    def ratio(self) -> float:
        """The method's nDCG over the baseline's."""
        return self.ndcg / self.baseline_ndcg if self.baseline_ndcg else np.inf if self.ndcg else 1


def evaluate(
    trial: Trial, methods: Sequence[Method], include_seen: bool, seed: int, run: Run
) -> tuple[pl.DataFrame, dict[str, Verdict]]:
    """The rows of an `Evaluation`, and the verdict for each target."""
    found: dict[str, dict[str, Totals]] = {it: {} for it in _targets(trial, include_seen, run)}
    field = _Field(trial, seed, run)

    def measure(name: str, contender: Contender) -> None:
        with_seen = [target for target in found if target != "new"]
        without = ["new"] if "new" in found and name != "buy it again" else []
        for targets in filter(None, [without, with_seen]):
            for target, totals in zip(targets, trial.measure(contender, targets), strict=True):
                found[target][name] = totals

    for method in methods:
        with run.summary.phase(method.name):
            measure(method.name, field.fitted(method))
        run.summary.settings |= method.changes
    with run.summary.phase("baselines"):
        for name, contender in field.baselines(with_repeats=list(found) != ["new"]):
            measure(name, contender)
    rows = [_row(target, *each, trial) for target in found for each in found[target].items()]
    verdicts = {target: _verdict(target, totals) for target, totals in found.items()}
    run.summary.counts["test users"] = next(iter(verdicts.values())).users
    return pl.DataFrame(rows), verdicts


class _Field:
    """Makes the contenders of a trial, which share what they can."""

    def __init__(self, trial: Trial, seed: int, run: Run) -> None:
        self._trial, self._seed, self._run = trial, seed, run
        self._train, self._likes = trial.training_part, trial.training()
        self._popularity = self._likes.statistics.popularity

    def fitted(self, method: Method) -> Contender:
        """A method, fitted to the training rows as `fit_recommender` would."""
        trial, train, learnt, filling = self._trial, self._train, None, self._popularity
        if method.by_rating:
            training = trial.training(by_rating=True)
            queries = trial.queries(partial(Ratings.histories, min_rating=None, by_rating=True))
            return Contender(fitting.fit(training, method), queries, training.statistics.popularity)
        if method.name == "auto":
            # Tuning goes by the number of items, to which those of the test rows must not add.
            method, learnt = tuning.choose(train.only_items(trial.is_known), self._seed, self._run)
            filling = recency.filling_order(train, learnt, filling)
        weights = fitting.fit(self._likes, method)
        if learnt is None:
            return Contender(weights, self._plain_queries, filling)
        timed = recency.fit_recency(train, learnt, trial.engine.threads)
        queries = trial.queries(partial(timed.histories, train.min_rating))
        return Contender(timed.weights(weights), queries, filling)

    def baselines(self, *, with_repeats: bool) -> Iterator[tuple[str, Contender]]:
        """Lists that need no weights."""
        width, calendar = len(self._popularity), self._trial.dataset.calendar
        empty = Matrix(np.zeros(width + 1, np.int64), np.empty(0, matrices.column_type(width)))
        nothing, recent = BroadcastWeights(empty), self._popularity
        if calendar and self._train.calendar:
            length, split = calendar.month, self._trial.split
            if isinstance(split, TimeSplit) and not calendar.is_dated:
                length = calendar.last - split.cut
            recent = recency.best_sellers(self._train, length, recent)
        if with_repeats:
            ties = np.unique(recent, return_inverse=True)[1] / (width + 1)
            queries = self._trial.queries(partial(_by_orders, self._train.min_rating, ties))
            yield "buy it again", Contender(nothing, queries, recent)
        if self._train.calendar:
            yield "recent", Contender(nothing, self._plain_queries, recent)
        yield "popular", Contender(nothing, self._plain_queries, self._popularity)

    @cached_property
    def _plain_queries(self) -> Blocks[Query]:
        return self._trial.queries(partial(Ratings.histories, min_rating=self._train.min_rating))


def _by_orders(min_rating: float | None, ties: Floats, block: Ratings) -> Histories:
    """Each user's liked items score their number of orders, and a fraction that breaks ties."""
    users, seen = (plain := block.histories(min_rating)).users, plain.seen
    scores = np.diff(np.flatnonzero(block.pair_edges())) + ties[seen.columns]
    scores *= seen.values if len(seen.values) else 1
    return Histories(users, seen, scores.astype(np.float32))


def _targets(trial: Trial, include_seen: bool, run: Run) -> list[str]:
    """The kinds of items that there are to find, the main one first. The summary counts them."""

    def count(fold: Fold) -> Ints:
        return np.bincount(fold.targets.is_repeat, minlength=2)

    new, repeats = trial.folds.map(count).reduce(partial(np.sum, axis=0)).tolist()
    split, calendar, summary = trial.split, trial.dataset.calendar, run.summary
    if not new + repeats:
        more = {RandomSplit: "Raise test_share", TimeSplit: "Lengthen holdout="}.get(type(split))
        advice = f"{more}, or lower min_rating." if more else "Lower min_rating."
        raise InputError(f"No user has a liked item among the test rows.\n{advice}")
    summary.counts |= {"items": int(trial.is_known.sum()), "new test items": new}
    summary.counts |= {"repeat test items": repeats} if repeats else {}
    summary.settings["n"] = trial.n
    if isinstance(split, RandomSplit):
        summary.settings |= {"split": "random", "seed": split.seed, "test_share": split.share}
    elif split and calendar:
        holdout = calendar.spell_length(calendar.last - split.cut)
        summary.settings |= {"split": "time", "holdout": holdout, "cut": calendar.spell(split.cut)}
    else:
        _note_overlap(trial.dataset, repeats, summary)
    if trial.dataset.min_rating is not None:
        summary.settings["min_rating"] = trial.dataset.min_rating
    return ["all"] * include_seen + ["new"] * (new > 0) + ["repeat"] * (repeats > 0)


def _note_overlap(dataset: Dataset, repeats: int, summary: Summary) -> None:
    """Name the rows of `test=` that are not later. Without times on both sides, any repeat."""
    width = len(dataset.catalogue)

    def has_test_times(block: Ratings) -> bool:
        return bool(np.isfinite(block.times[block.seen.columns >= width]).any())

    how = "come before the last training row"
    if repeats and not (dataset.calendar and dataset.blocks.map(has_test_times).reduce(any)):
        summary.counts["overlapping test rows"], how = repeats, "are training pairs too"
    if overlap := summary.counts.get("overlapping test rows"):
        summary.notes.append(
            f"test= overlaps the training rows: {overlap:,} of its rows {how}, which can flatter"
            " any method."
        )


def _row(target: str, name: str, totals: Totals, trial: Trial) -> dict[str, Any]:
    users, spread = int(totals.users.sum()), margin(totals.ndcg, totals.users)
    return {
        "method": name,
        "precision": totals.hits / trial.n / users,
        "recall": totals.recall / users,
        "ndcg": totals.mean_ndcg,
        "coverage": int(totals.is_offered.sum()) / max(int(trial.is_known.sum()), 1),
        "ndcg_low": max(totals.mean_ndcg - spread, 0.0),
        "ndcg_high": min(totals.mean_ndcg + spread, 1.0),
        "target": target,
        "users": users,
    }


def _verdict(target: str, found: Mapping[str, Totals]) -> Verdict:
    ranked = sorted(found, key=lambda name: -found[name].mean_ndcg)
    method = "auto" if "auto" in found else next(it for it in ranked if it not in BASELINES)
    baseline = next(name for name in ranked if name in BASELINES)
    ours, theirs = found[method], found[baseline]
    gain, spread = ours.mean_ndcg - theirs.mean_ndcg, margin(ours.ndcg - theirs.ndcg, ours.users)
    low, high = max(gain - spread, -1.0), min(gain + spread, 1.0)
    outcome: Any = "wins" if low > 0 else "loses" if high < 0 else "ties"
    means = ours.mean_ndcg, theirs.mean_ndcg
    return Verdict(target, method, baseline, outcome, *means, low, high, int(ours.users.sum()))
