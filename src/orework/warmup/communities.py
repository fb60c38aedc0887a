"""Calls every kernel of the communities miner."""

import numpy as np

import orework
from orework.engine import Engine
from orework.warmup.samples import Crowded, order_lines


def warm_up(engine: Engine) -> None:
    lines = order_lines(300)
    edges = lines.select(source="order", target="item")
    orework.find_communities(edges, method="scan", assign_all=True, engine=engine)
    orework.find_communities(edges, epsilon=0.2, engine=engine)
    orework.find_communities(lines, basket="order", item="item", engine=engine)
    # Weak communities are held against a rewired copy of their graph.
    orework.find_communities(np.random.default_rng(0).integers(0, 50, (200, 2)), engine=engine)
    # Only in a large graph do the vertices move in sub-rounds.
    pairs = np.arange(540_000).reshape(-1, 2)
    orework.find_communities(pairs, method="leiden", resolution=1, epsilon=0.5, engine=engine)
    star = {"hub": np.zeros(60_000, np.int64), "leaf": np.arange(60_000)}
    crowded = Crowded(engine.threads)
    orework.find_communities(star, source="hub", target="leaf", epsilon=0.5, engine=crowded)
