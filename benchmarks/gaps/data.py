"""Inputs that no miner was tuned on: text ids, rows in no order, and mixed columns."""

import numpy as np
import polars as pl


def _names(prefix, numbers):
    return prefix + pl.Series(numbers).cast(pl.String)


def _long_ids(numbers):
    """Texts of about 36 characters, as long as UUIDs."""
    hashes = (pl.Series(numbers).hash(seed).cast(pl.String).str.head(17) for seed in (1, 2))
    return next(hashes) + "-" + next(hashes)


def _popular(random, count, size):
    return (count * random.random(size) ** 2.5).astype(np.int64)


def orders(rows):
    random = np.random.default_rng(41)
    order = np.sort(random.integers(0, rows // 6, rows))
    habits = _popular(random, 300, rows // 6)[order] * 12 + random.integers(0, 9, rows)
    product = np.where(random.random(rows) < 0.6, habits, _popular(random, 5000, rows))
    return pl.DataFrame({"order": _long_ids(order), "product": _names("product no. ", product)})


def lines(rows):
    """The orders as two years of a shop's export, with a habit for each customer."""
    random = np.random.default_rng(45)
    order = np.sort(random.integers(0, count := rows // 6, rows))
    buyer = _popular(random, count // 8 + 20, count)[order]
    habits = (buyer + random.integers(0, 3, count)[order]) % 300 * 12 + random.integers(0, 9, rows)
    product = np.where(random.random(rows) < 0.6, habits, _popular(random, 5000, rows))
    seconds = 1_700_000_000 + order * (63_000_000 // count)
    return pl.DataFrame(
        {
            "order": _names("INV-", order),
            "customer": _names("C", buyer),
            "product": _names("product no. ", product),
            "time": pl.from_epoch(pl.Series(seconds)).dt.to_string("%F %T"),
            "quantity": random.integers(1, 6, rows),
            "price": (1 + product % 97) / 4,
            "store": _names("store ", buyer % 40),
        }
    )


def baskets(rows):
    """The orders as lines of numbers."""
    numbers = pl.col("product").str.strip_prefix("product no. ").str.join(" ")
    return orders(rows).group_by("order", maintain_order=True).agg(numbers).select("product")


def ratings(rows):
    random = np.random.default_rng(42)
    users, items = rows // 25, int(10 * rows**0.5)
    user = random.integers(0, users, rows)
    item = (_popular(random, items, rows) + user % 7 * (items // 7)) % items
    columns = {"user": _names("u-", user), "item": _names("SKU", item)}
    return pl.DataFrame(columns | {"rating": random.integers(1, 6, rows)})


def edges(rows):
    random = np.random.default_rng(43)
    vertices = rows // 10
    source = random.integers(0, vertices, rows)
    near = source // 30 * 30 + random.integers(0, 30, rows)
    target = np.where(random.random(rows) < 0.9, near, _popular(random, vertices, rows))
    return pl.DataFrame({"source": _names("+4470", source), "target": _names("+4470", target)})


def customers(rows):
    """A fifth as many rows as the other inputs, as each is five times as wide."""
    random, rows = np.random.default_rng(44), rows // 5
    kind, plan = random.integers(0, 5, rows), random.integers(0, 3, rows)
    support = random.integers(0, 2, rows)
    days = pl.Series(random.integers(15_000, 20_000, rows)).cast(pl.Date)
    columns = {
        "id": _names("C", random.permutation(rows)),
        "spend": random.lognormal(4 + kind / 2, 0.4).round(2),
        "visits": random.poisson(2 + 3 * kind),
        "age": random.integers(18, 85, rows),
        "joined": days,
        "region": _names("region ", (kind + random.integers(0, 9, rows)) % 20),
        "plan": _names("plan ", plan),
        "payment": _names("method ", random.integers(0, 4, rows)),
        "support": np.where(support, "yes", "no"),
        "left": np.where(random.random(rows) < 0.7 - 0.2 * plan - 0.2 * support, "yes", "no"),
    }
    return pl.DataFrame(columns)
