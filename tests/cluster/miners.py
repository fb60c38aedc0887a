"""A small input for each miner, and the tables that it should give on any engine."""

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import orework as ow


def _orders():
    random = np.random.default_rng(0)
    order = np.sort(random.integers(0, 60, 400))
    product = (random.random(400) ** 2 * 9).astype(int) + order % 3 * 5
    return pl.DataFrame({"order": order, "product": [f"item{each}" for each in product]})


def _calls():
    """Four dense groups, a few edges between them, and a path that trails off."""
    random = np.random.default_rng(0)
    one, other = np.triu_indices(40, 1)
    is_edge = random.random(len(one)) < np.where(one % 4 == other % 4, 0.75, 0.02)
    path = np.arange(39, 44)
    return pl.DataFrame({"caller": [*one[is_edge], *path], "called": [*other[is_edge], *path + 1]})


def _customers():
    random = np.random.default_rng(0)
    plan = random.choice(["month", "year"], 300)
    leaves = random.random(300) < np.where(plan == "month", 0.6, 0.1)
    return pl.DataFrame(
        {
            "id": range(300),
            "spend": random.normal(np.arange(300) % 3 * 40, 5).round(2),
            "region": random.choice(["north", "south"], 300),
            "plan": plan,
            "support": random.choice(["none", "basic", "full"], 300),
            "left": np.where(leaves, "yes", "no"),
        }
    )


def baskets(data, engine):
    return ow.association_rules(data, basket="order", item="product", min_count=4, engine=engine)


def recommender(data, engine):
    return ow.fit_recommender(data, user="order", item="product", engine=engine).recommend(n=3)


def communities(data, engine):
    return ow.find_communities(data, source="caller", target="called", engine=engine)


def segments(data, engine):
    return ow.find_segments(data, id="id", columns=["spend", "plan"], k=3, engine=engine)


def actions(data, engine):
    roles = {"target": "left", "undesired": "yes", "desired": "no", "stable": ["region"]}
    return ow.action_rules(data, **roles, flexible=["plan", "support"], min_count=5, engine=engine)


MINERS = {miner.__name__: miner for miner in (baskets, recommender, communities, segments, actions)}
INPUTS = {
    "baskets": _orders(),
    "recommender": _orders(),
    "communities": _calls(),
    "segments": _customers(),
    "actions": _customers(),
}


def assert_as_local(name, table, data=None, *, was_saved=False):
    """Everything is equal, order too, except for the last digits of floats."""
    expected = MINERS[name](INPUTS[name] if data is None else data, "local").table
    assert len(expected) > 2
    if was_saved:  # A file holds Enums as text.
        expected = expected.cast(table.schema)
    assert_frame_equal(table, expected, rel_tol=1e-6, abs_tol=1e-9, categorical_as_str=True)
