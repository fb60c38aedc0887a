"""Calls every kernel of the recommender miner."""

from functools import partial

import orework
from orework.engine import Engine
from orework.warmup.samples import ITEM_COUNTS, order_lines


def warm_up(engine: Engine) -> None:
    for count in ITEM_COUNTS[1:]:
        lines = order_lines(count)
        fit = partial(orework.fit_recommender, lines, user="order", item="item", engine=engine)
        for model in fit(method="cooccurrence"), fit(rating="stars", discount=0.5, symmetry=0.3):
            model.recommend(1)
            model.recommend([1, -1])
        model.recommend([1, -1], reasons=True)
    lines = order_lines(300)
    orework.evaluate_recommender(lines, user="order", item="item", time="stars", engine=engine)
