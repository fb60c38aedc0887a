"""Calls every kernel of the baskets miner."""

import orework
from orework.engine import Engine
from orework.warmup.samples import ITEM_COUNTS, Crowded, order_lines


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
    crowded = Crowded(engine.threads)
    orework.association_rules(
        order_lines(8), basket="order", item="item", min_count=50, engine=crowded
    )
