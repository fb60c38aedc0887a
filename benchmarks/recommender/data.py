"""The inputs, each as a table with the columns `user` and `item`."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import public_data

PUBLIC = ["ml-latest-small", "movietweetings", "Gowalla", "Online Retail"]
# Users, items and rows. Each has a seed of its own, and its rows are shuffled.
GENERATED = {
    "dense": (6_000, 4_000, 1_000_000),
    "power law": (200_000, 50_000, 5_000_000),
    "text ids": (100_000, 20_000, 2_000_000),
    "a million items": (400_000, 1_000_000, 6_000_000),
    "25 million ratings": (160_000, 60_000, 25_000_000),
    "13 million pairs": (400_000, 80_000, 13_000_000),
}


def is_at_hand(name):
    return name not in PUBLIC or public_data() is not None


def load(name):
    if name in GENERATED:
        return generated(name)
    folder = public_data() / "ratings"
    if name == "Gowalla":
        return pl.read_parquet(folder / "gowalla/train.parquet").rechunk()
    if name == "ml-latest-small":
        return pl.read_csv(folder / name / "ratings.csv").select(user="userId", item="movieId")
    if name == "movietweetings":
        lines = (folder / "movietweetings-100k/ratings.dat").read_text().splitlines()
        return pl.DataFrame(
            [line.split("::")[:2] for line in lines], ["user", "item"], orient="row"
        )
    lines = pl.read_csv(public_data() / "baskets/online_retail.csv.gz", infer_schema=False)
    return lines.select(
        user=pl.col("CustomerID").str.strip_suffix(".0"), item="StockCode"
    ).drop_nulls()


def generated(name):
    # NumPy's files load without leaving freed memory behind, which would hide some of a peak.
    path = Path(tempfile.gettempdir(), "orework-bench", f"ratings-1 {name}.npz")
    if not path.exists():
        table = power_law(*GENERATED[name], seed=list(GENERATED).index(name))
        if name == "25 million ratings":
            table = table.with_columns(
                rating=np.random.default_rng(0).integers(1, 11, len(table)) / 2
            )
        path.parent.mkdir(exist_ok=True)
        np.savez(path.with_stem("draft"), **table.to_dict())
        path.with_stem("draft").replace(path)
    table = pl.DataFrame(dict(np.load(path)))
    if name == "text ids":
        return table.select(user=pl.format("u{}", "user"), item=pl.format("sku-{}", "item"))
    return table


def power_law(users, items, rows, seed=0):
    """Distinct pairs. Every item has a user; beyond that, activity and popularity fall by rank."""
    random = np.random.default_rng(seed)

    def draw(count, offset, exponent):
        weights = np.cumsum(np.arange(offset, count + offset) ** -exponent)
        return np.searchsorted(weights, random.random(rows * 3 // 2) * weights[-1])

    drawn = {"user": draw(users, 50, 0.6), "item": draw(items, 10, 0.9)}
    drawn["item"][:items] = np.arange(items)
    pairs = pl.DataFrame(drawn).unique(maintain_order=True).head(rows)
    ids = {
        name: random.permutation(3 * count) for name, count in [("user", users), ("item", items)]
    }
    table = pl.DataFrame({name: ids[name][pairs[name].to_numpy()] for name in ids})
    return table.sample(fraction=1, shuffle=True, seed=seed)
