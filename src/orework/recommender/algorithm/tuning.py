"""`method="auto"`: chooses a method and its settings on a validation split."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from orework.engine.run import Run
from orework.recommender.algorithm.measures import Totals, Trial
from orework.recommender.algorithm.splitting import Split, split_ratings
from orework.recommender.dataset.encoding import Dataset
from orework.recommender.params import METHODS, Method

_LIST_LENGTH = 20
_VALIDATION_SHARE = 0.15
_MOST_EASE_ITEMS = 5000
_ROUNDS = 2
# The best of many tries always looks a little better than it is.
_STANDARD_ERRORS = 2

# The values to climb through for each setting, in the order in which settings are tried.
_GRID: dict[str, list[Any]] = {
    "alpha": [0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2],
    "beta": [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8],
    "power": [0.5, 0.75, 1.0, 1.3, 1.6, 2.0, 2.5, 3.0],
    "discount": [0.0, 0.2, 0.4, 0.6, 0.8],
    "shrink": [0.0, 3.0, 10.0, 30.0, 100.0],
    "regularization": [3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0],
    "neighbors": [12, 25, 50, 100, 200, 400],
    "prune": ["owned", "candidate"],
}


def choose_method(dataset: Dataset, by_time: bool, seed: int, run: Run) -> Method:
    """The method with the best nDCG, if it beats the default clearly. The summary says which."""
    # Another seed than a test split's, whose picks this one would otherwise continue.
    folds = split_ratings(dataset, Split(by_time, _VALIDATION_SHARE, seed + 2), run.engine.threads)
    trial, default = Trial(dataset, folds, _LIST_LENGTH, run.engine), Method()
    if not trial.test_users:
        run.summary.notes.append("auto kept the default: no user has enough items to validate on.")
        return default
    measure = cache(trial.measure)

    def quality(method: Method) -> float:
        # Rounding lets methods that give the same lists tie, and a tie goes to the earlier.
        return round(measure(method).mean_ndcg, 9)

    rivals = [Method("cosine", prune="candidate"), Method("jaccard"), Method("llr")]
    starts = [default, max(rivals, key=quality)]
    if len(dataset.catalogue) <= _MOST_EASE_ITEMS:
        starts.append(Method("ease"))
    best = max((_climb(start, quality) for start in starts), key=quality)

    is_clear = _beats(measure(best), measure(default))
    verdict = f"chose {best}" if is_clear else "kept the default, as no other was clearly better"
    run.summary.notes.append(
        f"auto tried {measure.cache_info().currsize} settings and {verdict}. Validation"
        f" nDCG@{_LIST_LENGTH}: best {quality(best):.4f}, default {quality(default):.4f}."
    )
    return best if is_clear else default


def _climb(best: Method, quality: Callable[[Method], float]) -> Method:
    """Move one setting at a time up or down its grid, for as long as that helps."""
    settings = [name for name in _GRID if name in METHODS[best.name]]
    for name in settings * _ROUNDS:
        grid = _GRID[name]
        place = grid.index(getattr(best, name))
        for values in (reversed(grid[:place]), grid[place + 1 :]):
            for value in values:
                if quality(tried := replace(best, **{name: value})) <= quality(best):
                    break
                best = tried
            if getattr(best, name) != grid[place]:
                break
    return best


def _beats(one: Totals, other: Totals) -> bool:
    """Whether the gain in nDCG is too steady across the buckets of users to be luck."""
    gains = one.ndcg - other.ndcg
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)))
