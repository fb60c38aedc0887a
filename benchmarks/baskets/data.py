"""The inputs, each as a table of order lines with the columns `basket` and `item`."""

import gzip

import numpy as np
import polars as pl

from benchmarks.timing import public_data

FILES = {
    "mushroom": "mushroom.dat",
    "chess": "chess.dat",
    "connect": "connect.dat.gz",
    "retail": "retail.dat.gz",
    "T10I4D100K": "T10I4D100K.dat.gz",
    "groceries": "groceries.csv",
    "Online Retail": "online_retail.csv.gz",
}
# For `drawn`: the baskets, the items, a basket's mean length, the skew, and whether ids are text.
SHAPES = {
    "names": (300_000, 5000, 8, 0.9, True),
    "long tail": (300_000, 1_000_000, 8, 1.0, False),
    "short baskets": (2_000_000, 2000, 2.5, 0.8, False),
    "long baskets": (20_000, 1000, 40, 0.6, False),
}


def is_at_hand(name):
    return name not in FILES or public_data() is not None


def load(name):
    if name == "shop":
        return shop(1_000_000)
    if name == "survey":
        return survey(100_000)
    if name in SHAPES:
        return drawn(*SHAPES[name])
    path = public_data() / "baskets" / FILES[name]
    if name == "Online Retail":
        lines = pl.read_csv(path, infer_schema=False).filter(pl.col("Quantity").cast(int) > 0)
        return lines.select(basket="InvoiceNo", item="StockCode")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        if name == "groceries":
            baskets = [[item.strip() for item in line.split(",")] for line in file]
        else:
            baskets = [list(map(int, line.split())) for line in file]
    table = pl.DataFrame({"basket": range(len(baskets)), "item": baskets})
    return table.explode("item")


def shop(baskets, length=10, items=20_000, seed=1):
    """Sparse: each basket mixes one of 500 bundles of 3 items with others of falling popularity."""
    random = np.random.default_rng(seed)
    popularity = np.cumsum(1 / np.arange(20, items + 20))
    bundles = random.integers(0, items, (500, 3))
    lines = np.empty((baskets, length), np.int64)
    for part in np.array_split(lines, max(baskets // 100_000, 1)):
        part[:] = np.searchsorted(popularity, random.random(part.shape) * popularity[-1])
        part[:, :3] = bundles[(500 * random.random(len(part)) ** 2).astype(int)]
    ids = random.permutation(10 * items)
    return pl.DataFrame({"basket": np.arange(baskets).repeat(length), "item": ids[lines.ravel()]})


def survey(people, questions=24, seed=2):
    """Dense: five kinds of people answer every question, mostly as their kind does."""
    random = np.random.default_rng(seed)
    usual = random.choice(4, (5, questions), p=[0.6, 0.2, 0.1, 0.1])[random.integers(0, 5, people)]
    answers = np.where(random.random(usual.shape) < 0.8, usual, random.integers(0, 4, usual.shape))
    items = 4 * np.arange(questions) + answers
    return pl.DataFrame({"basket": np.arange(people).repeat(questions), "item": items.ravel()})


def drawn(baskets, items, mean_length, skew, as_text, seed=3):
    """Items fall off as a power of their rank, and a third of a basket's follow the one before."""
    random = np.random.default_rng(seed)
    lengths = random.geometric(1 / mean_length, baskets)
    popularity = np.cumsum(np.arange(5, items + 5) ** -skew)
    ranks = np.searchsorted(popularity, random.random(lengths.sum()) * popularity[-1])
    follows = np.flatnonzero(random.random(len(ranks)) < 1 / 3)
    ranks[follows] = ranks[follows - 1] ^ 1
    item = pl.Series(random.permutation(items)[ranks])
    lines = pl.DataFrame({"basket": np.arange(baskets).repeat(lengths), "item": item})
    return lines.with_columns(item=pl.format("product no. {}", "item")) if as_text else lines


def as_lists(name):
    """One row a basket, with its distinct items in the column `item`."""
    baskets = load(name).group_by("basket", maintain_order=True)
    return baskets.agg(pl.col("item").unique(maintain_order=True)).drop("basket").rechunk()
