"""Compares methods on one split."""

from typing import Any

import numpy as np
import polars as pl

from orework.engine.run import Run
from orework.errors import InputError
from orework.recommender.algorithm.measures import Totals, Trial
from orework.recommender.algorithm.splitting import Split, split_ratings
from orework.recommender.algorithm.tuning import choose_method
from orework.recommender.dataset.encoding import Dataset
from orework.recommender.params import Method


def evaluate(
    dataset: Dataset,
    methods: list[Method],
    split: Split | None,
    n: int,
    has_time: bool,
    seed: int,
    run: Run,
) -> pl.DataFrame:
    """The rows of an `Evaluation`."""
    trial = Trial(dataset, split_ratings(dataset, split, run.engine.threads), n, run.engine)
    _record(trial, split, run)
    rows = []
    for chosen in methods:
        with run.summary.phase(chosen.name):
            tuned = chosen
            if chosen.name == "auto":
                by_time = split.by_time if split else has_time
                tuned = choose_method(trial.training_part, by_time, seed, run)
            rows.append(_row(chosen.name, trial.measure(tuned), trial))
        run.summary.settings |= chosen.changes
    return pl.DataFrame([*rows, _row("popular", trial.measure_popularity(), trial)])


def _record(trial: Trial, split: Split | None, run: Run) -> None:
    if not trial.test_users:
        advice = "Raise test_share, or lower min_rating." if split else "Lower min_rating."
        raise InputError(f"No user has a liked item among the test rows.\n{advice}")
    summary = run.summary
    summary.counts |= {"items": int(trial.is_known.sum()), "test users": trial.test_users}
    summary.settings["n"] = trial.n
    if split is not None:
        how = {"split": "time"} if split.by_time else {"split": "random", "seed": split.seed}
        summary.settings |= how | {"test_share": split.share}
    if trial.dataset.min_rating is not None:
        summary.settings["min_rating"] = trial.dataset.min_rating


def _row(name: str, totals: Totals, trial: Trial) -> dict[str, Any]:
    return {
        "method": name,
        "precision": totals.hits / trial.n / totals.users,
        "recall": totals.recall / totals.users,
        "ndcg": totals.mean_ndcg,
        "coverage": np.count_nonzero(totals.is_offered) / np.count_nonzero(trial.is_known),
    }
