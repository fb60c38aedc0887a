"""Calls every kernel of the recommender miner."""

import orework
from orework.engine import Engine
from orework.warmup.samples import ITEM_COUNTS, order_lines


def warm_up(engine: Engine) -> None:
    for count in ITEM_COUNTS[1:]:
        lines = order_lines(count)
        for method in (
            {"discount": 0.5, "symmetry": 0.3},
            {"method": "cooccurrence"},
            {"shrink": 1},
        ):
            model = orework.fit_recommender(
                lines,
                user="order",
                item="item",
                rating="stars",
                engine=engine,
                **method,  # type: ignore[arg-type]
            )
            model.recommend(1)
            model.recommend([1, -1])
        model.recommend([1, -1], reasons=True)
    columns = {"user": "order", "item": "item", "time": "stars"}
    orework.evaluate_recommender(order_lines(300), **columns, engine=engine)
