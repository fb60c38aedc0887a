"""Calls every kernel of the communities miner."""

import numpy as np

import orework
from orework.engine import Engine
from orework.warmup.samples import Crowded, order_lines


def warm_up(engine: Engine) -> None:
    edges = order_lines(300)["order", "item"]
    orework.find_communities(edges, source="order", target="item", assign_all=True, engine=engine)
    orework.find_communities(edges, source="order", target="item", epsilon=0.2, engine=engine)
    star = {"hub": np.zeros(60_000, np.int64), "spoke": np.arange(60_000)}
    crowded = Crowded(engine.threads)
    orework.find_communities(star, source="hub", target="spoke", epsilon=0.5, engine=crowded)
