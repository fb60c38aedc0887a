"""Calls every kernel of the actions miner."""

from functools import partial

import polars as pl

import orework
from orework.engine import Engine
from orework.warmup.samples import Crowded, customer_table


def warm_up(engine: Engine) -> None:
    _actions(engine)
    _actions(Crowded(engine.threads))


def _actions(engine: Engine) -> None:
    customers = customer_table()
    mine = partial(
        orework.action_rules,
        target="left",
        undesired="a",
        desired="b",
        stable=["trade", "age"],
        flexible=["plan", "spend"],
        min_count=1,
        engine=engine,
    )
    rules = mine(customers, min_confidence=0.1)
    rules.advise(customers)
    rules.validate(customers)
    mine(customers, vote=3)
    mine(customers, adjust=False)
    mine(pl.concat([customers] * 3), max_size=1)  # More rows than the regressions' sample.
    mine(customers.head(20), method="aras", min_confidence=0.1)
