"""Generated customers."""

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
