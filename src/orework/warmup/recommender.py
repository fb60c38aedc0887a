"""Calls every kernel of the recommender miner."""

import orework
from orework.engine import Engine
from orework.warmup.samples import ITEM_COUNTS, order_lines


def warm_up(engine: Engine) -> None:
    for count in ITEM_COUNTS[1:]:
        for method in ("rp3beta", "cosine", "cooccurrence"):
            model = orework.fit_recommender(
                order_lines(count),
                user="order",
                item="item",
                rating="stars",
                method=method,
                engine=engine,
            )
            model.recommend(1)
            model.recommend([1, -1])
    orework.evaluate_recommender(order_lines(300), user="order", item="item", engine=engine)
