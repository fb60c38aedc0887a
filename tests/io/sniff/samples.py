"""A small table for each miner, and the call that mines it."""

import csv
import datetime as dt
import io
import random
from itertools import combinations

import polars as pl

import orework as ow

ITEMS = ["tea", "jam", "whole milk", "crème fraîche", "rye bread", "007", "NA"]
PEOPLE = ["Ann", "Bob", "Cy", "Dörte", "Eve", "Flo", "Gus", "Hal", "Ivy", "Mary Jo"]

_random = random.Random(8)


def _day():
    return dt.date(2024, 1, 1) + dt.timedelta(_random.randrange(300))


def _amount(most):
    return round(_random.uniform(1, most), 2)


TABLES = {
    "orders": pl.DataFrame(
        {"order_id": order, "item": item, "quantity": _random.choice([1.0, 2.5, 1500.25, -1.0])}
        for order in range(1001, 1015)
        for item in _random.sample(ITEMS, _random.randint(2, 4))
    ),
    "ratings": pl.DataFrame(
        {"user_id": user, "item_id": item, "rating": _random.randint(2, 10) / 2, "day": _day()}
        for user in range(17850, 17860)
        for item in _random.sample(ITEMS, 4)
    ),
    "edges": pl.DataFrame(
        {"source": one, "target": other, "weight": _amount(3000)}
        for one, other in [*combinations(PEOPLE[:5], 2), PEOPLE[4:6], *combinations(PEOPLE[5:], 2)]
    ),
    "customers": pl.DataFrame(
        {
            "customer_id": f"C{number:03}",
            "age": _random.randint(18, 80),
            "income": _amount(90_000) - 2000,
            "city": _random.choice(["Köln", "New York", "Paris"]),
            "joined": _day(),
        }
        for number in range(40)
    ).with_columns(pl.col("income").round(2)),
    "decisions": pl.DataFrame(
        {
            "region": _random.choice(["North East", "South"]),
            "plan": plan,
            "fee": _amount(2000),
            "churn": "yes" if _random.random() < (0.8 if plan == "basic" else 0.2) else "no",
        }
        for plan in ["basic", "plus"] * 30
    ),
}
BASKETS = [_random.sample(ITEMS, _random.randint(1, 4)) for _ in range(30)]


def mine(kind, data, **options):
    """The result of the miner that takes this kind of table."""
    match kind:
        case "baskets":
            return ow.frequent_itemsets(data, min_count=1, **options)
        case "orders":
            columns = {"basket": "order_id", "item": "item", "quantity": "quantity"}
            return ow.frequent_itemsets(data, min_count=1, **columns | options)
        case "ratings":
            columns = {"user": "user_id", "item": "item_id", "rating": "rating", "time": "day"}
            return ow.fit_recommender(data, **columns | options).recommend()
        case "edges":
            return ow.find_communities(data, epsilon=0.6, mu=2, **options)
        case "customers":
            return ow.find_segments(data, k=2, **options)
    roles = {"target": "churn", "stable": ["region"], "flexible": ["plan", "fee"]}
    goal = {"undesired": "yes", "desired": "no", "min_count": 2, "min_confidence": 0.3}
    return ow.action_rules(data, **roles | goal | options)


def answer(kind, data, **options):
    """The result's rows, free of the types of ids, the spelling of columns and the last digits."""
    table = mine(kind, data, **options).table.drop("rule", "conditions", "changes", strict=False)
    rows = [
        tuple(round(cell, 6) if isinstance(cell, float) else str(cell) for cell in row)
        for row in table.rows()
    ]
    assert rows
    return sorted(rows) if kind == "decisions" else rows


def as_text(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()
