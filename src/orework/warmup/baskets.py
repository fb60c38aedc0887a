"""Calls every kernel of the baskets miner."""

import polars as pl

import orework
from orework.engine import Engine
from orework.warmup.samples import ITEM_COUNTS, Crowded, order_lines


def _in_groups(lines: pl.DataFrame, engine: Engine) -> None:
    order = pl.col("order")
    lines = lines.with_columns(who=order % 50, store=order % 2, day=order)
    shop = orework.read_orders(
        lines, basket="order", item="item", customer="who", time="day", price="stars", engine=engine
    )
    for within in (None, 60):
        rules = orework.association_rules(
            shop, by="store", within=within, min_count=20, max_size=2, p_value=True
        )
        rules.compare()
        rules.validate(shop)


def warm_up(engine: Engine) -> None:
    for count in ITEM_COUNTS:
        lines = order_lines(count)
        orework.frequent_itemsets(
            lines, basket="order", item="item", min_count=1, max_size=2, engine=engine
        )
    lines = order_lines(300)
    for least in (1, 20):
        orework.frequent_itemsets(
            lines, basket="order", item="item", min_count=least, algorithm="apriori", engine=engine
        )
    rules = orework.association_rules(
        lines,
        basket="order",
        item="item",
        min_count=20,
        max_consequent=2,
        p_value=True,
        engine=engine,
    )
    rules.apply(lines, basket="order", item="item")
    # Only a bundle leads to the test of longer rules.
    bundles = [[first, first + 1, first + 2] for first in range(0, 30, 3)] * 30
    orework.association_rules(bundles, engine=engine)
    for count in (*ITEM_COUNTS[:2], 200):
        _in_groups(order_lines(count), engine)
    crowded = Crowded(engine.threads)
    orework.association_rules(
        order_lines(8), basket="order", item="item", min_count=50, engine=crowded
    )
