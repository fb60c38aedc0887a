"""Sets up the test of a model on its own users, from which a report takes its headline."""

from dataclasses import replace

import numpy as np
import polars as pl

from orework.engine import Engine
from orework.errors import InputError, LimitError
from orework.recommender.algorithm.measures import Trial
from orework.recommender.algorithm.splitting import choose_split
from orework.recommender.dataset.calendar import without_misdated
from orework.recommender.dataset.histories import Histories
from orework.recommender.dataset.ratings import Dataset, Ratings
from orework.recommender.kernels.matrix import ONES
from orework.recommender.model.state import Fitted
from orework.recommender.params import Method, SplitParams
from orework.summary import Summary

# These keep the test to seconds. EASE's time grows with the cube of the items.
_MOST_ENTRIES = 2_000_000
_MOST_EASE_ITEMS = 5000


def own_trial(fitted: Fitted, n: int, engine: Engine) -> tuple[Trial, Method, float]:
    """A trial on a sample of the users, the method that stands for the model, and their share."""
    if fitted.method.name == "ease" and len(fitted.index.catalogue) > _MOST_EASE_ITEMS:
        raise LimitError("A second fit of EASE takes long. evaluate_recommender makes one.")
    sample, share = _rows(fitted).sample(_MOST_ENTRIES)
    if sample.calendar and not fitted.is_auto:  # Its fit had no need to look for misdated rows.
        times = sample.blocks.map(
            lambda it: pl.DataFrame({"time": it.times[np.isfinite(it.times)]})
        )
        sample = replace(sample, calendar=without_misdated(sample.calendar, times, Summary()))
    # With times, auto does more than choose a method, even if it learns no trends.
    method = Method("auto") if fitted.is_auto and fitted.timed_rows else fitted.method
    return Trial(sample, choose_split(SplitParams(), 0, sample), n, engine), method, share


def _rows(fitted: Fitted) -> Dataset:
    if fitted.timed_rows:
        return fitted.timed_rows
    if "time" in fitted.columns:
        raise InputError("A saved model keeps no times to test on. evaluate_recommender can.")
    least = None if fitted.method.by_rating else 1
    return Dataset(fitted.histories.map(_as_ratings), fitted.index.catalogue, least)


def _as_ratings(block: Histories) -> Ratings:
    ratings = block.seen.values.astype(np.float64)
    return Ratings(block.users, block.seen._replace(values=ONES), ratings)
