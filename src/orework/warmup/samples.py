"""The inputs of the small jobs."""

import numpy as np
import polars as pl

from orework.engine.local import LocalEngine

# Codes take 8, 16 or 32 bits, by the number of items.
ITEM_COUNTS = (8, 300, 66_000)


class Crowded(LocalEngine):
    """Takes the steps that a cluster needs for data that fits no shard."""

    def shard_count(self, size: int) -> int:
        return 3 if size else 2


def order_lines(items: int) -> pl.DataFrame:
    """Shuffled order lines, in which a few items are common and the rest are bought once."""
    random = np.random.default_rng(0)
    item = np.append(random.integers(0, 8, 3000), np.arange(items))
    order = random.integers(0, len(item) // 6, len(item))
    return pl.DataFrame({"order": order, "item": item, "stars": 1 + order % 5})


def customer_table() -> pl.DataFrame:
    random, rows = np.random.default_rng(0), 40_000
    columns = {name: random.choice(["a", "b"], rows) for name in ("trade", "plan", "left")}
    return pl.DataFrame(columns | {"spend": random.random(rows), "age": np.arange(rows) % 4})
