"""Generated customers, and the public sets where they are at hand."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.timing import public_data

# The number of clusters, and the least inertia that is known, unscaled.
KNOWN_OPTIMA = {
    "s3": (15, 1.68896e13),
    "s4": (15, 1.57056e13),
    "a3": (50, 2.89374e10),
    "birch1": (100, 9.27729e13),
}
_LEVELS = {"vertical": 3, "region": 12, "trade": 40, "channel": 5}


def blobs(rows, width, groups, dtype=np.float64, apart=1.5):
    """Overlapping normal clusters of unequal sizes."""
    random = np.random.default_rng([rows, width, groups])
    group = random.choice(groups, rows, p=random.dirichlet(np.full(groups, 5)))
    centers = random.normal(0, apart, (width, groups)).astype(dtype)
    return pl.DataFrame(
        {
            f"x{at}": center[group] + random.standard_normal(rows, dtype)
            for at, center in enumerate(centers)
        }
    )


def spending(rows, width):
    """Skewed, correlated amounts with no clusters in them."""
    random = np.random.default_rng([rows, width])
    habits = random.standard_normal((rows, 3)) @ random.normal(0, 0.3, (3, width))
    return pl.DataFrame(np.exp(habits + random.normal(3, 0.4, (rows, width))))


def customers(rows, groups=8):
    """Six numbers on different scales and four texts, all of which depend on a hidden group."""
    random = np.random.default_rng([rows, groups])
    group = random.integers(0, groups, rows)
    columns = {
        f"x{at}": (random.normal(0, 1.5, groups)[group] + random.standard_normal(rows)) * 10**at
        for at in range(6)
    }
    for name, levels in _LEVELS.items():
        usual, other = random.integers(0, levels, groups)[group], random.integers(0, levels, rows)
        names = pl.Series([f"{name} {level}" for level in range(levels)])
        columns[name] = names.gather(np.where(random.random(rows) < 0.6, usual, other))
    return pl.DataFrame(columns)


def order_lines(rows, buyers):
    """Two years of a shop's lines in order of time, eight to an order, and 2% of them returns."""
    random = np.random.default_rng([rows, buyers])
    order = np.arange(rows) // 8
    who = (buyers * random.random(order[-1] + 1) ** 2).astype(np.int64)
    seconds = 1_700_000_000 + order * (63_000_000 / order[-1])
    return pl.DataFrame(
        {
            "order": order,
            "customer": who[order],
            "time": pl.from_epoch(pl.Series(seconds.astype(np.int64))),
            "quantity": random.integers(1, 9, rows) * np.where(random.random(rows) < 0.02, -1, 1),
            "price": random.lognormal(1, 1, rows).round(2),
        }
    )


def known(name):
    points = np.loadtxt(public_data() / f"customers/known-optimum/{name}.data.gz")
    return pl.DataFrame(points, ["x", "y"], orient="row")


def motor_policies():
    table = pl.read_csv(public_data() / "customers/datacar.csv.gz", infer_schema_length=None)
    return table["veh_value", "exposure", "claimcst0", "veh_age", "agecat", "veh_body", "area"]


# For each workload, its table and k.
SAME_START = {
    "1M x 16, k 8": (partial(blobs, 1_000_000, 16, 20, np.float32, 0.7), 8),
    "1M x 8, k 64": (partial(blobs, 1_000_000, 8, 20, np.float32), 64),
    "2M x 2, k 16": (partial(blobs, 2_000_000, 2, 20, np.float32), 16),
    "200k x 128, k 8": (partial(blobs, 200_000, 128, 20, np.float32, 0.1), 8),
    "200k x 64, k 256": (partial(blobs, 200_000, 64, 20, np.float32), 256),
    "150k x 48, k 200": (partial(blobs, 150_000, 48, 40, np.float32, 0.7), 200),
    "50k x 384, k 100": (partial(blobs, 50_000, 384, 30, np.float32, 0.3), 100),
    "150k x 48, k 200, no clusters": (partial(blobs, 150_000, 48, 1, np.float32), 200),
}
NUMBER_TABLES = {
    "clusters, 1M x 16, k 8": (partial(blobs, 1_000_000, 16, 8), 8),
    "clusters, 500k x 8, k 50": (partial(blobs, 500_000, 8, 50), 50),
    "clusters, 200k x 64, k 20": (partial(blobs, 200_000, 64, 20, apart=0.5), 20),
    "spending, 1M x 10, k 6": (partial(spending, 1_000_000, 10), 6),
    "spending, 100k x 10, k 12": (partial(spending, 100_000, 10), 12),
}
MIXED_TABLES = {
    "1M x (6 + 4), k 8": (partial(customers, 1_000_000), 8),
    "300k x (6 + 4), k 25": (partial(customers, 300_000, 25), 25),
    "100k x (6 + 4), k 5": (partial(customers, 100_000, 12), 5),
}
SMALL_TABLES = {"2k x (6 + 4), k 4": (partial(customers, 2_000), 4)}
if public_data():
    NUMBER_TABLES["birch1, 100k x 2, k 100"] = (partial(known, "birch1"), 100)
    MIXED_TABLES["motor policies, 68k x (5 + 2), k 6"] = (motor_policies, 6)
    SMALL_TABLES |= {
        "s3, 5k x 2, k 15": (partial(known, "s3"), 15),
        "a3, 7.5k x 2, k 50": (partial(known, "a3"), 50),
    }
