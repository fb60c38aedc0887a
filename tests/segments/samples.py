"""Generated customers."""

from datetime import datetime, timedelta
from itertools import product

import numpy as np
import polars as pl

TRADES = ["Baker", "Carpenter", "Plumber", "Roofer", None]


def blobs(rows, width, groups, *, apart=6.0, seed=0):
    """A table of normal clusters, and each row's cluster."""
    random = np.random.default_rng(seed)
    group = np.arange(rows) % groups
    points = random.normal(0, apart, (groups, width))[group] + random.normal(size=(rows, width))
    return pl.DataFrame(points, [f"x{at}" for at in range(width)], orient="row"), group


def customers(rows, seed=0):
    """Ids, numbers with gaps, a rare flag and two categories."""
    random = np.random.default_rng(seed)
    turnover = pl.Series(random.lognormal(10, 0.5, rows))
    return pl.DataFrame(
        {
            "id": random.permutation(rows) * 7,
            "turnover": turnover.set(pl.Series(random.random(rows) < 0.05), None),
            "age": random.normal(45, 10, rows),
            "claims": random.poisson(1, rows),
            "vip": (np.arange(rows) % 17 == 0).astype(int),
            "trade": pl.Series(TRADES).gather(random.permutation(rows) % len(TRADES)),
            "channel": np.where(np.arange(rows) % 9 == 1, "phone", "web"),
        }
    )


# For each kind of buyer: the days on which they may order, their orders, price and own product.
BUYERS = {
    "loyal big spenders": ((0, 365), 40, 90, "caviar"),
    "lapsed big spenders": ((0, 100), 12, 400, "truffle"),
    "lapsed one-time buyers": ((0, 100), 1, 10, None),
    "new customers": ((355, 365), 1, 10, None),
}
LINES = {"customer": "who", "basket": "order", "time": "when", "quantity": "units", "price": "each"}


def order_lines(seed=0):
    """A year of a shop's lines, some of them returns. A customer's id begins with their kind."""
    random, rows = np.random.default_rng(seed), []
    for (kind, (days, orders, price, own)), count in zip(
        BUYERS.items(), [30, 30, 150, 150], strict=True
    ):
        for number, order in product(range(count), range(orders)):
            when = datetime(2024, 1, 1, 9) + timedelta(int(random.integers(*days)), hours=order % 9)
            head = f"{kind}:{number}", f"{kind}:{number}:{order}", when
            items = [own or "bread", *random.choice(["bread", "milk", "tea", "jam"], 2)]
            rows += [(*head, item, 2, round(price * random.uniform(0.8, 1.2), 2)) for item in items]
            if own and random.random() < 0.1:
                rows.append((head[0], f"C{head[1]}", when + timedelta(1), own, -1, float(price)))
    table = pl.DataFrame(rows, ["who", "order", "when", "item", "units", "each"], orient="row")
    return table.sort("when", maintain_order=True)
