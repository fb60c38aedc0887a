"""The recommender's public functions."""

from collections.abc import Iterable
from typing import Unpack

from orework.engine import EngineChoice
from orework.io.params import Reading
from orework.io.read import Data
from orework.orders.dataset import Orders
from orework.orders.labels import Labels
from orework.public import public
from orework.recommender.algorithm.evaluation import evaluate
from orework.recommender.algorithm.splitting import choose_split
from orework.recommender.dataset.loading import load_dataset
from orework.recommender.model.recommender import Recommender
from orework.recommender.model.state import fit_model
from orework.recommender.params import (
    NEIGHBOR_METHODS,
    ColumnParams,
    FitParams,
    LabelParams,
    ListParams,
    SplitParams,
)
from orework.recommender.result import Evaluation, Explanation, Neighbors, Recommendations

__all__ = [
    "Evaluation",
    "Explanation",
    "Neighbors",
    "Recommendations",
    "Recommender",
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
    shrink: float | None = None,
    regularization: float | None = None,
    seed: int = FitParams.seed,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Recommender:
    """Learn which items lead to which, from the items that users have.

    Args:
        data: Rows of user and item, or `Orders`, whose customers are the users. Of a pair's
            ratings the latest counts, or else the best.

    Examples:
        >>> seen = {"who": [1, 1, 2], "sku": ["jam", "tea", "tea"]}
        >>> fit_recommender(seen, user="who", item="sku").recommend().table.rows()
        [(2, 'jam', 1, 1.0, 'model')]
    """
    params = FitParams.of(locals())
    chosen, roles = params.one_method(), (ColumnParams.of(locals()), LabelParams.of(locals()))
    dataset, columns, run = load_dataset(data, *roles, params.min_rating, engine, threads, reading)
    ignore_case = bool(reading.get("ignore_case"))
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
    shrink: float | None = None,
    regularization: float | None = None,
    n: int = ListParams.n,
    test: "Data | None" = None,
    split: str | None = None,
    test_share: float | None = None,
    seed: int = FitParams.seed,
    engine: EngineChoice = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Compare methods, and plain popularity, by how many held-out likes their lists find.

    Each setting goes to the methods that take it. `auto` tunes on the training rows alone.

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
    methods, lists = params.methods(NEIGHBOR_METHODS), ListParams.of(locals())
    roles = ColumnParams.of(locals()), LabelParams()
    dataset, columns, run = load_dataset(
        data, *roles, params.min_rating, engine, threads, reading, test
    )
    how = choose_split(held, params.seed, has_time="time" in columns)
    table = evaluate(dataset, methods, how, lists.n, "time" in columns, params.seed, run)
    return Evaluation.of(table, run)
