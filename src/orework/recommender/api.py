"""The recommender's public functions."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Unpack

from orework.engine import EngineChoice
from orework.io.params import Reading
from orework.io.read import Data
from orework.orders.dataset import Orders
from orework.orders.labels import Labels
from orework.public import public
from orework.recommender.algorithm.evaluation import Verdict
from orework.recommender.algorithm.measures import Trial
from orework.recommender.algorithm.splitting import choose_split
from orework.recommender.dataset.loading import Input, load_dataset, start_run
from orework.recommender.model.recommender import Recommender
from orework.recommender.model.state import fit_model
from orework.recommender.params import (
    ColumnParams,
    FitParams,
    LabelParams,
    ListParams,
    SplitParams,
)
from orework.recommender.result import Audience, Evaluation, Explanation, Neighbors, Recommendations

__all__ = [
    "Audience",
    "Evaluation",
    "Explanation",
    "Neighbors",
    "Recommendations",
    "Recommender",
    "Verdict",
    "evaluate_recommender",
    "fit_recommender",
]


@public(ColumnParams, LabelParams, FitParams)
def fit_recommender(
    data: "Data | Orders",
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    min_rating: float | None = None,
    labels: "Labels | None" = None,
    label: str | None = None,
    method: str | None = None,
    neighbors: int | None = None,
    prune: str | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    power: float | None = None,
    discount: float | None = None,
    symmetry: float | None = None,
    shrink: float | None = None,
    regularization: float | None = None,
    seed: int = FitParams.seed,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Recommender:
    """Learn which items lead to which, from the items that users have.

    By default the method and its settings are chosen by validation. With a `time`, the model then
    also lets old purchases fade, follows trends, and ranks repeats for `include_seen=True`.

    Args:
        data: Rows of user and item, or `Orders`, whose customers are the users. Of a pair's
            ratings the latest counts, or else the best.

    Examples:
        >>> seen = {"who": [1, 1, 2], "sku": ["jam", "tea", "tea"]}
        >>> fit_recommender(seen, user="who", item="sku").recommend().table.rows()
        [(2, 'jam', 1, 1.0, 'model')]
    """
    params = FitParams.of(locals())
    given = Input(data, ColumnParams.of(locals()), reading, LabelParams.of(locals()))
    chosen, (given, run) = params.one_method(), start_run(given, params, engine, threads)
    dataset, columns = load_dataset(given, params, run, needs_ages=chosen.name == "auto")
    ignore_case = bool(given.reading.get("ignore_case"))
    return Recommender(fit_model(dataset, chosen, params.seed, columns, ignore_case, run), run)


@public(ColumnParams, FitParams, ListParams, SplitParams)
def evaluate_recommender(
    data: "Data | Orders",
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    min_rating: float | None = None,
    method: str | Iterable[str] | None = None,
    neighbors: int | None = None,
    prune: str | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    power: float | None = None,
    discount: float | None = None,
    symmetry: float | None = None,
    shrink: float | None = None,
    regularization: float | None = None,
    n: int = ListParams.n,
    include_seen: bool = ListParams.include_seen,
    test: "Data | Orders | None" = None,
    holdout: str | timedelta | float | None = None,
    split: str | None = None,
    test_share: float | None = None,
    seed: int = FitParams.seed,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Compare methods and plain baselines, by how many held-out likes their lists find.

    With a `time`, the test is the last 30 days. New items and repeats are measured apart, and with
    `include_seen=True` together too. Each setting goes to the methods that take it. `auto` tunes
    on the training rows alone.

    Args:
        data: Rows of user and item, or `Orders`.

    Examples:
        >>> seen = {"user": [1, 1, 2, 3, 4], "item": ["jam", "tea", "tea", "oats", "oats"]}
        >>> later = {"user": [2], "item": ["jam"]}
        >>> found = evaluate_recommender(seen, test=later, method="cosine", n=1)
        >>> found.table["method", "recall"].rows()
        [('cosine', 1.0), ('popular', 0.0)]
    """
    params, held = FitParams.of(locals()), SplitParams.of(locals())
    methods, lists = params.methods(), ListParams.of(locals())
    given = Input(data, ColumnParams.of(locals()), reading, test=test)
    given, run = start_run(given, params, engine, threads)
    dataset, _ = load_dataset(given, params, run)
    trial = Trial(dataset, choose_split(held, params.seed, dataset), lists.n, run.engine)
    return Evaluation.of_trial(trial, methods, lists.include_seen, params.seed, run)
